package bench

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func requireUnavailable(t *testing.T, err error) {
	t.Helper()
	var answer *harness.StatusError
	require.ErrorAs(t, err, &answer)
	require.Equal(t, http.StatusServiceUnavailable, answer.Status, answer.Body)
}

func TestScanOutlastsDeadlineAndKeepsItsProgress(t *testing.T) {
	t.Parallel()
	simulate(t, sim.Options{}, func(w *world) any {
		const pages = 20
		w.ShortPages(10)
		w.Latency(time.Second)
		c := w.start(withSidecar, owner, w.fill(owner, pages*10-2))
		requireUnavailable(w.t, c.sync())
		requireUnavailable(w.t, c.sync())
		require.NoError(w.t, c.sync())
		require.Equal(w.t, pages, w.Requests("", sim.OpListSets))
		require.Empty(w.t, w.Batches())
		return nil
	})
}

func TestWriteOutlastsDeadlineAndIsAppliedOnce(t *testing.T) {
	t.Parallel()
	// Three batches, of which the first is in flight at the deadline. The controller
	// returns during that one, during a later one, or after the last.
	const names, flight = 600, 12 * time.Second
	for _, pause := range []time.Duration{0, 10 * time.Second, interval} {
		for name, slow := range map[string]sim.Fault{"slow to land": {Delay: flight}, "slow to answer": {ReplyDelay: flight}} {
			t.Run(name+", next sync after "+pause.String(), func(t *testing.T) {
				simulate(t, sim.Options{}, func(w *world) any {
					c := w.running(withSidecar, 0)
					added := c.want(newHosts(owner, 0, names))
					stop := w.Inject(sim.Match{Op: sim.OpChange}, slow)
					requireUnavailable(w.t, c.sync())
					time.Sleep(pause)
					if stop(); pause == interval {
						require.Zero(w.t, w.missing(added), "the work did not go on")
					}
					require.NoError(w.t, c.sync())
					time.Sleep(interval)

					changes := 0
					for _, batch := range w.Batches() {
						require.NoError(w.t, batch.Err, "a change was sent again")
						changes += len(batch.Changes)
					}
					require.Equal(w.t, 2*names, changes)
					require.Zero(w.t, w.missing(added))
					return nil
				})
			})
		}
	}
}

func TestWriteGoesAheadOfRescans(t *testing.T) {
	t.Parallel()
	simulate(t, limited, func(w *world) any {
		// Short pages make rescans of several small zones want far more requests than the account has.
		zones := []string{w.zone}
		for _, name := range []string{"a", "b", "c", "d", "e", "f", "g"} {
			zones = append(zones, w.AddZone(name+".example.org"))
		}
		c := w.running(withSidecar, 0)
		for _, z := range w.Zones() {
			w.Put(z.ID, setsOf("green", hostsFilling("green", z.Name, 100))...)
		}
		w.ShortPages(3)
		require.NoError(w.t, c.sync())
		time.Sleep(5 * time.Second)

		var pages atomic.Int32
		w.Before(sim.Match{Op: sim.OpListSets, Continues: true}, func() { pages.Add(1) })
		ahead := int32(-1)
		w.Before(sim.Match{Op: sim.OpChange}, func() { ahead = pages.Load() })
		added := c.want(newHosts(owner, 0, 1))
		require.NoError(w.t, c.sync())
		require.Zero(w.t, w.missing(added))
		require.LessOrEqual(w.t, ahead, int32(1), "pages of the rescans went ahead of the write")

		time.Sleep(interval)
		require.Greater(w.t, int(pages.Load()), 10*len(zones), "the rescans were not under way")
		require.Zero(w.t, w.Throttled("", ""))
		return nil
	})
}
