package bench

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
)

// holdBack waits as the chart makes the controller wait: until the sidecar has read the zones, and at most five minutes.
func (c *cluster) holdBack() {
	const pause, limit = 250 * time.Millisecond, 5 * time.Minute
	for began := time.Now(); c.side != inTree && time.Since(began) < limit; time.Sleep(pause) {
		answer := httptest.NewRecorder()
		if c.Webhook().ServeHTTP(answer, httptest.NewRequestWithContext(c.w.t.Context(), http.MethodGet, "/debug/loaded", nil)); answer.Code == http.StatusOK {
			return
		}
	}
}

// heldBackStart is a cold start with the controller held back. The time counts from the sidecar's start.
func heldBackStart(t *testing.T, s side, zones, sets int) progress {
	return simulate(t, limited, func(w *world) progress {
		wanted := w.fillZones(zones, sets)
		w.Latency(latency)
		began, c := time.Now(), w.start(s, owner, wanted)
		c.holdBack()
		c.syncUntilSuccess()
		require.Empty(w.t, w.Batches(), "a sync saw only part of the records")
		return progress{synced: time.Since(began), slowest: c.slowest, failures: c.failures, requests: w.requests()}
	})
}

// fleet is several clusters of one account, with equal shares of one zone. Each adds a name on every third sync.
type fleet struct {
	clusters, syncs int
	// sets is the size of the zone, if that is not largeZone.
	sets int
	// apart is the time between the starts of two clusters.
	apart time.Duration
	// heldBack makes each controller wait for its sidecar, and inStep for the next whole minute after that.
	heldBack, inStep bool
}

type fleetResult struct {
	requests, throttled, syncs, failures, missing int
	// started is when every cluster had begun to sync.
	started time.Duration
}

func (f fleet) run(t *testing.T, s side) fleetResult {
	return simulate(t, limited, func(w *world) (result fleetResult) {
		w.Latency(latency)
		owners, wanted := make([]string, f.clusters), make([][]*endpoint.Endpoint, f.clusters)
		for i := range owners {
			owners[i] = fmt.Sprintf("cluster-%02d", i)
			wanted[i] = w.fill(owners[i], cmp.Or(f.sets, largeZone)/f.clusters)
		}
		var wg sync.WaitGroup
		began, clusters, started := time.Now(), make([]*cluster, f.clusters), make([]time.Duration, f.clusters)
		for i, owner := range owners {
			c := w.start(s, owner, wanted[i])
			clusters[i] = c
			wg.Go(func() {
				if f.heldBack {
					c.holdBack()
				}
				if f.inStep {
					time.Sleep(interval - time.Since(began)%interval)
				}
				started[i] = time.Since(began)
				for n := range f.syncs {
					if n > 0 && (n+i)%3 == 0 {
						c.want(newHosts(owner, n, 1))
					}
					c.tick()
				}
			})
			time.Sleep(f.apart)
		}
		wg.Wait()
		result = fleetResult{requests: w.requests(), throttled: w.Throttled("", ""), started: slices.Max(started)}
		for _, c := range clusters {
			result.syncs, result.failures, result.missing = result.syncs+c.syncs, result.failures+c.failures, result.missing+w.missing(c.wanted)
		}
		return result
	})
}

func fleetRows() []stressRow {
	together := func(name, work, target string, s side, f fleet) stressRow {
		f.heldBack = true
		return stressRow{name: name, work: work, target: target, long: true, measure: func(t *testing.T) measured {
			in, ours := f.run(t, inTree), f.run(t, s)
			return measured{in.String(), ours.String() + "; all read in " + duration(ours.started), ratio(ours.requests, in.requests), ours.failures+ours.missing == 0}
		}}
	}
	start := func(name, work string, zones, sets int, target float64) stressRow {
		return stressRow{name: name, work: work, target: atMost(target) + ", none failed", long: true, measure: func(t *testing.T) measured {
			p := both(func(s side) progress { return heldBackStart(t, s, zones, sets) })
			in, ours := p.inTree, p.sidecar
			return measured{in.outcome(), ours.outcome(), ratio(ours.synced, in.synced), within(ours.synced, in.synced, target) && ours.failures == 0}
		}}
	}
	return []stressRow{
		start("start/sets", "First successful sync on 100,000 sets, controller held back", 1, 100_000, heldBackTarget),
		start("start/zones", "The same on 500 zones of 40 sets", 500, 40, bigStartTarget),
		together("fleet/20", "20 clusters started at once on 10,000 sets, controllers held back, for 10 syncs", "no failed sync", withSidecar, fleet{clusters: 20, syncs: 10}),
		together("fleet/200", "The same with 200 clusters on 1,000 sets, for 5 syncs", "", unplanned, fleet{clusters: 200, sets: 1_000, syncs: 5}),
	}
}

func TestSoakHeldBackControllerLosesNoSync(t *testing.T) {
	t.Parallel()
	// Twenty scans of 3,000 sets take the account longer than a request may last.
	f := fleet{clusters: 20, sets: 3_000, syncs: 1}
	require.Positive(t, f.run(t, unplanned).failures)

	// In step, the clusters' writes and the rescans that those cause fall together too.
	f.heldBack, f.inStep, f.syncs = true, true, 5
	got := f.run(t, unplanned)
	require.Zero(t, got.failures+got.missing)
}
