package liveness

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first run")
	runs      = flag.Uint64("runs", 1, "the number of runs")
)

// patience is how long changes that can land are waited for after the last event.
const patience = time.Hour

func TestMain(m *testing.M) {
	harness.Isolate()
	os.Exit(m.Run())
}

func TestLiveness(t *testing.T) {
	for i := range *runs {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newChecker(newWorld(t, seed))
				t.Log(c.script)
				c.run()
				for _, kind := range slices.Sorted(maps.Keys(c.offences)) {
					t.Errorf("%s: %s", kind, c.offences[kind])
				}
				if t.Failed() {
					t.Logf("to repeat it: make liveness SEED=%d RUNS=1", seed)
				}
			})
		})
	}
}

// run plays the script, waits for what can land, and gives the faults two syncs to end.
func (c *checker) run() {
	for c.sync < lastEvent {
		c.step(c.interval)
	}
	for end := time.Now().Add(patience); len(c.outstanding(c.canLand)) > 0 && c.offences["stall"] == ""; {
		if left := c.outstanding(c.canLand); time.Now().After(end) {
			c.offend("unfinished", "%d changes have not landed %s after the last event, such as %s", len(left), patience, left[0])
			return
		}
		// Waiting for a retry takes fewer syncs at the default interval.
		if c.sync > lastEvent+noticeSyncs && len(c.outstanding(c.isDue)) == 0 {
			c.step(time.Minute)
		} else {
			c.step(c.interval)
		}
	}
	c.step(c.interval)
	c.step(c.interval)
}
