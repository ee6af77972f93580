package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// TestPriceOfCaching checks the bounds of docs/design/performance.md, in syncs of a minute.
func TestPriceOfCaching(t *testing.T) {
	t.Parallel()
	h := hostsFilling(owner, domain, 2)[0]
	remove := func(w *world) { w.Remove(w.zone, setsOf(owner, []host{h})...) }
	for name, tc := range map[string]struct {
		sets, syncs int
		busy        bool
		edit        func(*world)
	}{
		"removed":                {sets: 10, syncs: 2, edit: remove},
		"removed in a busy zone": {sets: 1_800, syncs: 3, busy: true, edit: remove}, // 2, and a spacing of one minute
		"edited in place":        {sets: 10, syncs: 11, edit: func(w *world) { w.Put(w.zone, sim.Set(h.name, "A", 300, "198.51.100.1")) }},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Options{}, func(w *world) any {
				w.Latency(latency)
				c := w.running(withSidecar, tc.sets)
				if tc.busy {
					w.Put(w.zone, setsOf("green", newHosts("green", 0, 1))...)
					require.NoError(w.t, c.sync())
					time.Sleep(interval / 2)
				}
				tc.edit(w)
				for range tc.syncs {
					c.tick()
				}
				stored, _ := w.Get(w.zone, h.name, "A", "")
				require.Equal(w.t, []string{h.target}, sim.Values(stored))
				return nil
			})
		})
	}
}

// TestSoakPriceOfReadingInTurn changes every claim that keeps us from a name, so that one of them is the last to have its turn.
func TestSoakPriceOfReadingInTurn(t *testing.T) {
	t.Parallel()
	simulate(t, limited, func(w *world) any {
		w.Latency(latency)
		sh := sharing{sets: largeZone, held: 200, nested: true}
		c := w.start(withSidecar, owner, sh.store(w))
		c.holdBack()
		c.tick()
		c.side = unplanned
		c.tick()

		held := sh.hosts(someHosts("green", sh.held))
		for i := range held {
			held[i].resource = "ingress/renamed/app"
		}
		w.Put(w.zone, setsOf("green", held)...)
		for range 3 {
			c.tick()
		}
		c.Store.Read(func(snap consistency.Snapshot) {
			for _, h := range held {
				claim := "a-"
				if h.alias {
					claim = "cname-"
				}
				require.Contains(w.t, fmt.Sprint(snap.Zones[0].At(claim + h.name)[0].Values), h.resource, h.name)
			}
		})
		return nil
	})
}
