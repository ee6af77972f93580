package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first run")
	runs      = flag.Int("runs", 50, "the number of runs")
	allInTree = flag.Bool("in-tree", false, "put every cluster on the in-tree provider, and count what that does")
	only      = flag.String("only", "", "fail only on the offences that start with this text, such as no-theft")
	keepGoing = flag.Bool("keep-going", false, "list the seed of each failure instead of shrinking the first")
	show      = flag.Bool("show", false, "print the transcript of every run")

	total counts
)

func TestMain(m *testing.M) {
	harness.Isolate()
	_ = os.Unsetenv("AWS_CA_BUNDLE") // no run uses TLS, and each in-tree provider would parse the bundle
	runtime.GOMAXPROCS(1)            // goroutines then run in nearly the same order each time
	debug.SetGCPercent(600)
	code := m.Run()
	if total.runs > 0 {
		fmt.Println(total)
	}
	os.Exit(code)
}

func TestSimulate(t *testing.T) {
	for n := range uint64(*runs) {
		s := generate(*firstSeed + n)
		if *allInTree {
			s = s.inTreeOnly()
		}
		r := run(t, s)
		if total.add(r); *show {
			fmt.Printf("seed %d\n%s%s", s.seed, &s, r.transcript())
		}
		if (n+1)%10000 == 0 {
			fmt.Printf("%d runs, %d with violations\n", n+1, total.failed)
		}
		i := slices.IndexFunc(r.violations, func(v violation) bool { return strings.HasPrefix(string(v.offence), *only) })
		if i < 0 {
			continue
		}
		fmt.Printf("seed %d: %s\n", s.seed, r.violations[i])
		if t.Fail(); !*keepGoing {
			s, r = shrink(t, s, r, r.violations[i].offence)
			fmt.Printf("\n%s\n%s\nreplay: make simulate SEED=%d RUNS=1\n", &s, r.transcript(), s.seed)
			return
		}
	}
}

// inTreeOnly gives the in-tree provider the same schedule. It has no cluster id, so twins get an owner id each.
func (s schedule) inTreeOnly() schedule {
	s = s.clone()
	for i, c := range s.clusters {
		s.clusters[i] = spec{name: c.name, owner: c.name, inTree: true}
	}
	for i := range s.steps {
		if s.steps[i].do == doUpgrade {
			s.steps[i].do = doCrash
		}
	}
	return s
}
