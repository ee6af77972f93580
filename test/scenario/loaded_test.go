package scenario_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// loadedAfter waits, with no controller at work, and demands an answer of /debug/loaded.
func (c *cluster) loadedAfter(d time.Duration, status int, text string) {
	c.w.t.Helper()
	time.Sleep(d)
	answer := get(c.Webhook(), "/debug/loaded")
	require.Contains(c.w.t, answer.Body.String(), text)
	require.Equal(c.w.t, status, answer.Code, answer.Body.String())
}

func TestLoadedWaitsForWhatMayPass(t *testing.T) {
	const role = "arn:aws:iam::222222222222:role/dns"
	faults := map[string]sim.Fault{"throttled": {Err: sim.ErrThrottling}, "down": {Err: sim.ErrUnavailable}, "silent": {Hang: true}}
	for name, fault := range faults {
		for op, progress := range map[sim.Op]string{sim.OpListZones: "have not been listed with", sim.OpListSets: "zones read: 1 of 2"} {
			t.Run(name+" "+string(op), func(t *testing.T) {
				storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
					w.AddZone("sub.example.com", sim.Account("other", "dns"))
					mend := w.Inject(sim.Match{Actor: "dns", Op: op}, fault)
					b := w.sidecar("b", "--aws-zone-role=sub.example.com="+role)
					b.loadedAfter(0, http.StatusServiceUnavailable, "have not been listed")
					b.Store.Start()
					b.loadedAfter(2*time.Minute, http.StatusServiceUnavailable, progress)
					require.Equal(t, http.StatusOK, get(b.Health(), "/readyz").Code, "one zone is enough for that")
					require.Len(t, b.problems(), 1)
					mend()
					b.loadedAfter(time.Minute, http.StatusOK, "zones read: 2 of 2")
					require.Empty(t, b.problems())
					require.Equal(t, 1, w.Requests("b", sim.OpListZones), "the healthy account was listed again")
				})
			})
		}
	}
}

func TestLoadedDoesNotWaitForADenial(t *testing.T) {
	for _, op := range []sim.Op{sim.OpListZones, sim.OpListSets} {
		t.Run(string(op), func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(_ *testing.T, w *world) {
				mend := w.Inject(sim.Match{Op: op}, sim.Fault{Err: sim.ErrAccessDenied})
				b := w.sidecar("b")
				b.Store.Start()
				b.loadedAfter(time.Second, http.StatusOK, "a read has failed")
				mend()
				b.loadedAfter(time.Minute, http.StatusOK, "zones read: 1 of 1\n")
			})
		})
	}
}

func TestAThrottledScanKeepsItsPages(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.seed("app", 400, "b")
		var mend func()
		w.BetweenPages(w.zone, func() {
			if mend == nil {
				mend = w.Inject(sim.Match{}, sim.Fault{Err: sim.ErrThrottling})
			}
		})
		b := w.sidecar("b")
		b.Store.Start()
		b.loadedAfter(3*time.Minute, http.StatusServiceUnavailable, "of 802")
		b.reports("zone_unreadable", "throttled")
		mend()
		b.loadedAfter(10*time.Second, http.StatusOK, "zones read: 1 of 1\n")
		require.Equal(t, 3, w.Requests("", sim.OpListSets)-w.Throttled("", sim.OpListSets))
		require.Empty(t, b.problems())
	})
}
