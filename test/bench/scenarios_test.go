package bench

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The most that the sidecar may cost, as a share of what the in-tree provider does.
const (
	idleHourTarget  = 0.15
	oneNameTarget   = 0.2
	neighbourTarget = 0.25
	badNameTarget   = 0.15
	bigStartTarget  = 1
	manyZonesTarget = 0.5
	fleetTarget     = 0.25
	standingTarget  = 0.1
	weightedTarget  = 0.05
	heldTarget      = 0.35
	heldBackTarget  = 0.7
)

// takeOverTarget is the most that a take-over may last, as a multiple of what the change limit allows.
const takeOverTarget = 1.5

const largeZone = 10_000

var limited = sim.Options{RateLimits: true}

// idle counts the requests of so many intervals in which nothing changes.
func idle(t *testing.T, s side, syncs int) int {
	return simulate(t, sim.Options{}, func(w *world) int {
		c := w.running(s, largeZone)
		for range syncs {
			c.tick()
		}
		require.Zero(w.t, c.failures)
		require.Empty(w.t, w.Batches())
		return w.requests()
	})
}

// oneName counts the requests of a sync that creates one name, and of all that follows within its interval.
func oneName(t *testing.T, s side) int {
	return simulate(t, sim.Options{}, func(w *world) int {
		c := w.running(s, largeZone)
		added := c.want(newHosts(owner, 0, 1))
		c.tick()
		require.Zero(w.t, c.failures+w.missing(added))
		return w.requests()
	})
}

// afterNeighbour times a sync that creates one name, in a zone to which another cluster has just added one.
func afterNeighbour(t *testing.T, s side) time.Duration {
	return simulate(t, limited, func(w *world) time.Duration {
		w.Latency(latency)
		c := w.running(s, largeZone)
		w.Put(w.zone, setsOf("green", newHosts("green", 0, 1))...)
		added, began := c.want(newHosts(owner, 0, 1)), time.Now()
		require.NoError(w.t, c.sync())
		require.Zero(w.t, w.missing(added))
		return time.Since(began)
	})
}

// badName counts the requests for 300 new names in a zone of so many sets. One
// is weighted and has an unknown health check, which Route 53 rejects without naming the record.
func badName(t *testing.T, s side, sets int) int {
	return simulate(t, sim.Options{}, func(w *world) int {
		c := w.running(s, sets)
		added := c.want(newHosts(owner, 0, 300))
		added[0].SetIdentifier = owner
		added[0].SetProviderSpecificProperty("aws/weight", "1")
		added[0].SetProviderSpecificProperty("aws/health-check-id", "00000000-0000-0000-0000-000000000000")
		c.tick()
		require.Equal(w.t, 1, w.missing(added))
		return w.requests()
	})
}

// progress is how a piece of work went that may outlast a sync.
type progress struct {
	// done is when Route 53 had answered the last request that the work needs, and synced when a sync had succeeded.
	done, synced time.Duration
	// slowest is the longest that the controller waited for the sidecar.
	slowest            time.Duration
	failures, requests int
}

// follow syncs until that succeeds. The work is done with the last request of the given kind in that time.
func (c *cluster) follow(op sim.Op) progress {
	var mu sync.Mutex
	var done time.Duration
	began := time.Now()
	stop := c.w.Inject(sim.Match{Op: op}, sim.Fault{After: func() {
		mu.Lock()
		defer mu.Unlock()
		done = time.Since(began) + latency/2
	}})
	defer stop()
	c.syncUntilSuccess()
	mu.Lock()
	defer mu.Unlock()
	return progress{done: done, synced: time.Since(began), slowest: c.slowest, failures: c.failures, requests: c.w.requests()}
}

// fillZones makes so many zones, each with so many of our sets, and returns the endpoints that ask for them.
func (w *world) fillZones(zones, sets int) []*endpoint.Endpoint {
	wanted := w.fill(owner, sets)
	for i := 1; i < zones; i++ {
		name := fmt.Sprintf("team-%d.example.org", i)
		hosts := hostsFilling(owner, name, sets)
		w.Put(w.AddZone(name), setsOf(owner, hosts)...)
		wanted = append(wanted, endpointsOf(hosts)...)
	}
	return wanted
}

// coldStart starts a controller and its provider at one instant, on zones that hold so many of its sets each.
func coldStart(t *testing.T, s side, zones, sets int) progress {
	return simulate(t, limited, func(w *world) progress {
		wanted := w.fillZones(zones, sets)
		w.Latency(latency)
		result := w.start(s, owner, wanted).follow(sim.OpListSets)
		require.Empty(w.t, w.Batches(), "a sync saw only part of the records")
		return result
	})
}

// manyNames adds 2,000 names at once to a large zone.
func manyNames(t *testing.T, s side) progress {
	return simulate(t, limited, func(w *world) progress {
		w.Latency(latency)
		c := w.running(s, largeZone)
		added := c.want(newHosts(owner, 0, 2_000))
		result := c.follow(sim.OpChange)
		require.Zero(w.t, w.missing(added))
		return result
	})
}
