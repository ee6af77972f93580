// Package simulation tries to break the rules of docs/design/rules.md. Each run puts two
// to five clusters on one simulated Route 53, on virtual time: the real sidecar or
// the in-tree provider, behind external-dns's real registry and planner.
//
// A seed gives a schedule of wishes, hand edits, repair commands and restarts, and
// the faults of every request. A checker that shares no code with the sidecar judges each batch
// by rules 1 to 3, each answer by rule 5, and the end of the run by rule 4. A
// failure is shrunk and printed as a transcript.
//
//	make simulate SEED=1 RUNS=300
//	make accidents SEED=1 RUNS=200
//	make mutate
//
// The second draws another family of schedules, with small thresholds, mass deletes,
// approvals, protection, pins and undos. marks_test.go judges the records that are held,
// protected or pinned, promises_test.go the deletes that must be held whether or not a
// stamp has landed, and journal_test.go the journal.
//
// A few breaches are beyond any batch to prevent. limits_test.go recognises each,
// the last line counts them apart, and a TestLimit shows how each comes about.
//
// Run n has the seed SEED+n. A seed always gives the same transcript: order_test.go
// says how, and TestSoakReplay checks it.
package simulation
