package scenario_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// fare has the checkers report on every check.
func (w *world) fare(passes bool) {
	for _, c := range w.HealthChecks() {
		w.SetHealth(c.ID, passes)
	}
}

// allChecksPass has the checkers report on each check as soon as it is asked about.
func (w *world) allChecksPass() {
	w.Before(sim.Match{Op: sim.OpCheckStatus}, func() { w.fare(true) })
}

func TestACheckThatNeverPassedTakesNoTraffic(t *testing.T) {
	for name, before := range map[string][]string{"a member": {weighted}, "a simple record": nil} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				app := checked("app", "")
				b := w.sidecarWith(readable(), "b", before...)
				b.settle(app)
				for range 2 {
					b.restart(weighted, blueCheck)
					b.keepSyncing(2, app)
					require.Empty(t, w.checkOf(w.zone, "app", "b"))
					w.fare(false)
					b.keepSyncing(30, app)
					require.Empty(t, w.checkOf(w.zone, "app", "b"))
					b.shows(false, "https://blue.example.net/healthz has never passed (Failure: Connection timed out)")
				}
				w.fare(true)
				b.keepSyncing(3, app)
				require.Equal(t, "blue.example.net", w.checkOf(w.zone, "app", "b"))
				b.shows(true)
			})
		})
	}
}

func TestAMemberKeepsItsCheckUntilTheNextHasPassed(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecarWith(readable(), "b", weighted, "--health-check-annotation-limit=2")
		b.settle(checked("app", "https://one.example.net"))
		w.fare(true)
		b.keepSyncing(30, checked("app", "https://tow.example.net"))
		require.Equal(t, "one.example.net", w.checkOf(w.zone, "app", "b"))
		b.shows(false, "it keeps the check that it has")
		w.deletedNoCheckInUse()
	})
}

func TestAFailingCheckIsAProblem(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		k := readable()
		wanted := append(many("app", 50, ip1), checked("own", "https://own.example.net"))
		b := w.sidecarWith(k, "b", weighted, blueCheck, "--health-check-annotation-limit=1", "--interval=1h")
		b.Start()
		b.settle(wanted...)
		w.fare(true)
		w.Reset()
		b.keepSyncing(60, wanted...)
		b.shows(true)
		require.LessOrEqual(t, w.Requests("", sim.OpCheckStatus), 2*13)

		w.fare(false)
		time.Sleep(6 * time.Minute) // with no sync
		require.EqualValues(t, 2, b.metric("problems", "unhealthy"))
		b.shows(false, "mend what answers at https://blue.example.net/healthz", "own.example.com")
		w.fare(true)
		time.Sleep(2 * time.Minute)
		b.shows(true)
		require.Equal(t, []string{"ingress/shop/app Route53Unhealthy", "ingress/shop/app Route53Resolved"}, k.events)
	})
}

func TestWithoutTheRightToAskACheckIsAttached(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.Inject(sim.Match{Op: sim.OpCheckStatus}, sim.Fault{Err: sim.ErrAccessDenied})
		b := w.sidecarWith(readable(), "b", weighted)
		b.settle(checked("app", ""))
		b.restart(blueCheck)
		b.keepSyncing(2, checked("app", ""))
		require.Equal(t, "blue.example.net", w.checkOf(w.zone, "app", "b"))
		b.shows(true, "route53:GetHealthCheckStatus")
	})
}

func TestSoakManyChecksAreWatchedWithinTheLimit(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.RateLimits(true)
		wanted := many("app", 150, ip1)
		for i, e := range wanted {
			e.SetProviderSpecificProperty("webhook/health-check", fmt.Sprintf("https://lb%d.example.net", i))
		}
		b := w.sidecar("b", weighted, "--health-check-annotation-limit=200")
		b.keepSyncing(6, wanted...)
		w.fare(true)
		b.keepSyncing(6, wanted...)
		b.shows(true)
		w.fare(false)
		b.restart()
		b.keepSyncing(5, wanted...)
		require.EqualValues(t, 150, b.metric("problems", "unhealthy"))
		b.shows(false)
		require.LessOrEqual(t, w.Throttled("", sim.OpCheckStatus), 4, "only a new process starts with a full bucket")
	})
}

func TestAThrottledCreateOfACheckSlowsNoRecord(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.Inject(sim.Match{Op: sim.OpCreateCheck}, sim.Fault{Err: sim.ErrThrottling})
		b := w.sidecarWith(readable(), "b", weighted, blueCheck)
		b.keepSyncing(10, checked("app", ""))
		require.Greater(t, b.metric("throttles_total", "CreateHealthCheck"), 5.0)
		began := time.Now()
		for range 40 {
			_, err := b.Store.Clients()[0].Zones(t.Context())
			require.NoError(t, err)
		}
		require.Zero(t, time.Since(began), "the burst is whole")
	})
}
