package scenario_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// crowded stores names that b shares with a, and makes reading all of them take five syncs.
func crowded(w *world) (wanted []*endpoint.Endpoint) {
	for i := range 50 {
		name := fmt.Sprintf("app%05d", i)
		for _, owner := range []string{"a", "b"} {
			w.put(sim.Weighted(set(name, "A", ip1), owner, 1), sim.Weighted(claim("a-"+name, owner), owner, 1))
		}
		wanted = append(wanted, ep(name, "A", ip1, "id=b", "aws/weight=1"))
	}
	w.Inject(sim.Match{}, sim.Fault{Delay: 150 * time.Millisecond, PageSize: 2})
	return wanted
}

func (c *cluster) startReading() {
	c.Store.Start()
	time.Sleep(time.Minute)
	c.w.Reset()
}

func TestRereadsThatOutlastASyncGoOnAndEnd(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		wanted, b := crowded(w), w.sidecar("b")
		b.startReading()
		w.put(sim.Weighted(set("app00049", "A", ip3), "b", 1)) // the last to be read
		b.sync(wanted...)
		require.Empty(t, w.Batches(), "one sync was enough to read them all")
		for range 12 {
			b.sync(wanted...)
		}
		require.Contains(t, w.contents(w.zone), "app00049 A 192.0.2.1 id=b weight=1")
		w.Reset()
		b.sync(wanted...)
		require.Equal(t, 1, w.Requests("", ""))
	})
}

func TestABacklogOfRereadsDelaysNothingElse(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.put(set("zz", "A", ip1), claim("a-zz", "a"))
		wanted, b := append(crowded(w), ep("zz", "A", ip2)), w.sidecar("b")
		b.startReading()
		b.sync(wanted...)
		b.sync(wanted...)
		w.put(claim("a-zz", "b", "cluster=pending")) // the count of sets does not move
		b.sync(wanted...)
		require.Contains(t, w.contents(w.zone), "zz A 192.0.2.2")
	})
}

func TestARescanEndsABacklogOfRereads(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		wanted, b := crowded(w), w.sidecar("b")
		b.startReading()
		b.sync(wanted...)
		b.sync(wanted...)
		time.Sleep(11 * time.Minute)
		w.Reset()
		b.sync(wanted...)
		require.Equal(t, 1, w.Requests("", ""))
	})
}
