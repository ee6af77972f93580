// Package bench measures the sidecar beside external-dns's in-tree provider, on
// the Route 53 simulator. Its ordinary tests assert request counts, which are
// deterministic. TestTable, which make bench runs, also measures time and memory,
// and prints the tables of docs/design/performance.md.
//
// TestSoakStress asserts the rows about refused and contested names. To see one of them:
//
//	go test ./test/bench -v -run TestSoakStress/take-over -args -long
package bench
