package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first run")
	runs      = flag.Int("runs", 50, "the number of runs")
	accidents = flag.Bool("accidents", false, "draw the schedules that test the deletion guard, protection, pins and the journal")
	mixed     = flag.Bool("namings", false, "give the clusters different claim prefixes and suffixes")
	canaries  = flag.Bool("canaries", false, "make most records weighted, and drain and retire clusters")
	allInTree = flag.Bool("in-tree", false, "put every cluster on the in-tree provider, and count what that does")
	only      = flag.String("only", "", "fail only on the offences that start with this text, such as no-theft")
	keepGoing = flag.Bool("keep-going", false, "list the seed of each failure instead of shrinking the first")
	shrinks   = flag.Bool("shrink", true, "shrink and print the first failure")
	show      = flag.Bool("show", false, "print the transcript of every run")
	workers   = flag.Int("workers", runtime.GOMAXPROCS(0), "the number of runs at a time, each on a core")

	total counts
	heap  heapWatch
)

// runsAtOnce is the most runs between two looks at their results and at the heap.
const runsAtOnce = 500

func TestMain(m *testing.M) {
	harness.Isolate()
	collectAtAFixedSize()
	code := m.Run()
	if total.runs > 0 {
		fmt.Printf("%s; memory: %d MiB at the peak, %d MiB live at the end\n", total, heap.peak/mebibyte, heap.last/mebibyte)
	}
	os.Exit(code)
}

func TestSimulate(t *testing.T) {
	require.Positive(t, *workers, "-workers")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(*workers))
	for done := 0; done < *runs; {
		n := min(*runs-done, *runs/4+1, runsAtOnce)
		if !tallyRuns(t, *firstSeed+uint64(done), n) {
			return
		}
		done += n
		heap.check(t)
	}
	require.Empty(t, total.overCeiling(), "too many runs are at these limits")
}

func scheduleOf(seed uint64) schedule {
	draw := generate
	if *accidents {
		draw = generateAccidents
	}
	if *mixed {
		draw = generateNamings
	}
	if *canaries {
		draw = generateCanaries
	}
	if *allInTree {
		return draw(seed).inTreeOnly()
	}
	return withKubernetes(draw(seed))
}

// replayOf returns the command that draws the same schedule.
func replayOf(seed uint64) string {
	target := "simulate"
	switch {
	case *canaries:
		return fmt.Sprintf("go test ./test/simulation -run 'TestSimulate$' -canaries -seed=%d -runs=1", seed)
	case *mixed:
		target = "namings"
	case *accidents:
		target = "accidents"
	}
	return fmt.Sprintf("make %s SEED=%d RUNS=1", target, seed)
}

// failure returns the index of the first violation that -only lets through, or -1.
func (r result) failure() int {
	return slices.IndexFunc(r.violations, func(v violation) bool { return strings.HasPrefix(string(v.offence), *only) })
}

// runSeeds shares n seeds among the workers. Without -keep-going, it may leave out those after a failure.
func runSeeds(t *testing.T, first uint64, n int) []result {
	results := make([]result, n)
	var taken atomic.Int64
	var wg sync.WaitGroup
	for range *workers {
		wg.Go(func() {
			for i := taken.Add(1) - 1; i < int64(n); i = taken.Add(1) - 1 {
				if results[i] = run(t, scheduleOf(first+uint64(i))); !*show {
					results[i].lines = nil // a failure is played again
				}
				if results[i].failure() >= 0 && !*keepGoing {
					taken.Store(int64(n))
				}
			}
		})
	}
	wg.Wait()
	return results
}

// tallyRuns runs n seeds and adds them up in order, so that the output does not depend on the workers. It reports whether to go on.
func tallyRuns(t *testing.T, first uint64, n int) bool {
	for i, r := range runSeeds(t, first, n) {
		seed := first + uint64(i)
		if total.add(r); *show {
			fmt.Printf("seed %d\n%s%s", seed, new(scheduleOf(seed)), r.transcript())
		}
		if total.runs%10000 == 0 {
			fmt.Printf("%d runs, %d with violations\n", total.runs, total.failed)
		}
		if *keepGoing && len(r.counts.limits) > 0 {
			fmt.Printf("seed %d is at a limit: %s\n", seed, list(r.counts.limits))
		}
		found := r.failure()
		if found < 0 {
			continue
		}
		fmt.Printf("seed %d: %s\n", seed, r.violations[found])
		if t.Fail(); !*keepGoing && !*shrinks {
			return false
		} else if !*keepGoing {
			s := shrink(t, scheduleOf(seed), r.violations[found].offence)
			fmt.Printf("\n%s\n%s\nreplay: %s\n", &s, run(t, s).transcript(), replayOf(seed))
			heap.check(t)
			return false
		}
	}
	return true
}

// inTreeOnly gives the in-tree provider the same schedule, less the commands. It has no cluster id, so twins get an owner id each.
func (s schedule) inTreeOnly() schedule {
	s = s.clone()
	for i, c := range s.clusters {
		s.clusters[i] = spec{name: c.name, owner: c.name, inTree: true}
	}
	s.steps = slices.DeleteFunc(s.steps, func(st step) bool { return st.do == doCommand })
	for i := range s.steps {
		if s.steps[i].do == doUpgrade {
			s.steps[i].do = doCrash
		}
	}
	return s
}
