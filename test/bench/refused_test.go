package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	refusedNames   = 2_000
	refusingDomain = "example.org"
	// standingSets is the size of the refusing zone.
	standingSets = 1_000
)

// refusal is a reason for which Route 53 refuses new names in one zone.
type refusal struct {
	name, text   string
	full, denied bool
	// healthCheck, if not nil, numbers the unknown health check of the i-th name.
	healthCheck func(i int) int
}

var refusals = []refusal{
	{name: "quota", text: "the zone is at its quota", full: true},
	{name: "one-check", text: "they share an unknown health check", healthCheck: func(int) int { return 0 }},
	{name: "many-checks", text: "each has its own unknown health check", healthCheck: func(i int) int { return i }},
	{name: "denied", text: "their zone denies writes", denied: true},
}

// refusing is a cluster that has just come to want names that are refused. The counts start from there.
type refusing struct {
	*cluster
	refusal
	zone string
	// last is a name that it owns. It sorts after all the others, and is the first that is wanted.
	last host
}

func (w *world) refusing(s side, r refusal) refusing {
	last := host{name: "zz-old." + refusingDomain, resource: "ingress/zz/old", target: "192.0.2.1"}
	hosts, quota := append([]host{last}, hostsFilling(owner, refusingDomain, standingSets-4)...), 1_000_000
	if r.full {
		quota = standingSets
	}
	zone := w.AddZone(refusingDomain, sim.Quota(quota))
	w.Put(zone, setsOf(owner, hosts)...)
	require.Equal(w.t, standingSets, w.Snapshot(zone).Len())
	if r.denied {
		w.Inject(sim.Match{Op: sim.OpChange, ZoneID: zone}, sim.Fault{Err: sim.ErrAccessDenied})
	}
	w.Latency(latency)
	c := w.start(s, owner, endpointsOf(hosts))
	c.tick()
	require.Zero(w.t, c.failures+w.Requests("", sim.OpChange), "the zone is not what the controller wants")
	w.Reset()
	for i := range refusedNames {
		ep := c.want([]host{newHost(owner, refusingDomain, 1_000_000+i)})[0]
		if r.healthCheck != nil {
			ep.SetIdentifier = owner
			ep.SetProviderSpecificProperty("aws/weight", "1")
			ep.SetProviderSpecificProperty("aws/health-check-id", fmt.Sprintf("00000000-0000-0000-0000-%012d", r.healthCheck(i)))
		}
	}
	return refusing{c, r, zone, last}
}

// wantHealthy wants one change that can land: an update in a full zone, a new
// name outside a denied one, and otherwise a new name among the refused.
func (c refusing) wantHealthy() host {
	h := host{name: "zz-new." + refusingDomain, resource: "ingress/zz/new", target: "198.51.100.1"}
	switch {
	case c.full:
		h.name, h.resource, c.wanted = c.last.name, c.last.resource, c.wanted[1:]
	case c.denied:
		h.name = "zz-new." + domain
	}
	c.want([]host{h})
	return h
}

// behindRefused follows a healthy change that is wanted once the refused ones have stood for so many syncs.
func behindRefused(t *testing.T, s side, r refusal, stood int) landing {
	return simulate(t, limited, func(w *world) landing {
		c := w.refusing(s, r)
		for range stood {
			c.tick()
		}
		result := c.await(w.watch(c.wantHealthy()), 10*interval)
		require.LessOrEqual(w.t, w.Snapshot(c.zone).Len(), standingSets+2, "names that should be refused have landed")
		return result
	})
}

// standingRefused counts the requests of the hour after the refused names appear.
func standingRefused(t *testing.T, s side, r refusal) int {
	return simulate(t, limited, func(w *world) int {
		c, counted := w.refusing(s, r), make(chan int, 1)
		time.AfterFunc(time.Hour, func() { counted <- w.requests() }) // a sync may be under way then
		for end := time.Now().Add(time.Hour); time.Now().Before(end); {
			c.tick()
		}
		require.Positive(w.t, w.Requests("", sim.OpChange), "nothing was tried")
		require.Empty(w.t, w.Commits())
		return <-counted
	})
}
