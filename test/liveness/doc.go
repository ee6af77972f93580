// Package liveness runs one sidecar in large random worlds, on the Route 53
// simulator and on virtual time. Package simulation checks that nothing wrong
// is written; this one, that what can be written is, and that the rest is reported.
//
// A seed decides the zones, the names, the interval, the latency and the time of a
// restart. The order of goroutines is not part of it. A name has a plain,
// a weighted or a latency A record, or is an alias with an A and an AAAA.
//
// The checker reads only the simulator and the dump. A change is due if it is
// wanted and nothing refuses it. A name that its holder has let go is due
// five syncs later. The checker knows these offences:
//
//   - stall: a change was due throughout a sync interval that made no progress.
//   - unfinished: a change that can land has not, by the end of the run.
//   - unreported: a record is not as wanted after two syncs, and has no fault.
//   - cause: a fault names nothing that stood in its record's way, or says that it
//     only waits though its zone has denied a write, or another owner has it for good.
//   - stale: a record has been as wanted for two syncs, and has a fault.
//   - late: an answer took as long as the controller's timeout.
//
// Progress is that a record becomes as wanted. The search for a culprit counts
// too, as long as it narrows: a batch is sent that holds a due change, or a name that IAM
// denies, with fewer changes than any batch that this process sent it in before.
// No other refused name counts, because its action or health check tells it from the healthy ones.
//
// Intervals without progress are allowed only while:
//
//   - the zones of all due changes have not been read yet, and each interval reads a page;
//   - together they are shorter than ten calls, plus the time that the change limit needs,
//     from the start of the first, to admit a batch of 1,000 changes. That is 10 s at most.
//
// Reading a zone again, or a name, is no excuse.
package liveness
