package bench

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const takenNames = 5_000

// retargeted returns the names as another cluster would want them.
func retargeted(hosts []host) []host {
	hosts = slices.Clone(hosts)
	for i := range hosts {
		hosts[i].target = "198.51.100.1"
	}
	return hosts
}

type takeOverResult struct{ all, unrelated landing }

// takeOver takes 5,000 names from green, in a zone of 40,000 sets. One more name is wanted from the third sync on.
func takeOver(t *testing.T, s side, patience time.Duration) takeOverResult {
	return simulate(t, limited, func(w *world) takeOverResult {
		theirs := newHosts("green", 0, takenNames)
		w.Put(w.zone, setsOf("green", theirs)...)
		w.fill("red", 40_000-2*takenNames)
		w.Latency(latency)
		c := w.start(s, owner, nil, "--migrate-from-txt-owner=green")
		if s != inTree { // which keeps nothing, and would delete what it is to take and does not want yet
			c.syncUntilSuccess()
		}
		c.every = 10 * time.Second

		taken := retargeted(theirs)
		c.want(taken)
		all := w.watch(taken...)
		c.tickFor(all)
		c.tickFor(all)
		added := host{name: "zz-new." + domain, resource: "ingress/zz/new", target: "198.51.100.1"}
		c.want([]host{added})
		unrelated := w.watch(added)
		for (!all.result().landed || !unrelated.result().landed) && time.Since(all.began) < patience {
			c.tickFor(all, unrelated)
		}
		return takeOverResult{all.result(), unrelated.result()}
	})
}

// lastReleased wants 2,000 of green's names, and follows the last of them once green has let it go.
// A sidecar releases it, which leaves the count of sets as it was. The in-tree provider can only delete it.
func lastReleased(t *testing.T, s side) landing {
	return simulate(t, limited, func(w *world) landing {
		theirs := newHosts("green", 0, 2_000)
		slices.SortFunc(theirs, func(a, b host) int { return strings.Compare(a.name, b.name) })
		w.Put(w.zone, setsOf("green", theirs)...)
		w.Latency(latency)
		ours, last := retargeted(theirs), len(theirs)-1
		c := w.start(s, owner, endpointsOf(ours))
		c.tick()
		c.tick()
		require.Empty(w.t, w.Commits())

		require.NoError(w.t, w.start(s, "green", endpointsOf(theirs[:last]), "--delete-grace=1h").sync())
		require.Len(w.t, w.Commits(), 1, "green did not let the name go")
		result := c.await(w.watch(ours[last]), 15*interval)
		require.LessOrEqual(w.t, len(w.Commits()), 2, "more than the one name was written")
		return result
	})
}
