// Package differential compares the sidecar with external-dns's in-tree AWS
// provider, of the version in go.mod. Both run in process behind the real
// registry and planner, against the simulator.
//
// The property test gives them generated endpoints and demands equal zones. Each
// intended difference is a named example, and a row in docs/design/in-tree.md. For a longer search:
//
//	go test ./test/differential -run TestSoakEqualZones -rapid.seed=7 -rapid.checks=5000
package differential
