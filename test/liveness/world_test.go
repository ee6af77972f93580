package liveness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	us, giver, holder        = "blue", "green", "red"
	oldTarget, newTarget     = "192.0.2.1", "192.0.2.2"
	oldBalancer, newBalancer = "old-1.us-east-1.elb.amazonaws.com", "new-1.us-east-1.elb.amazonaws.com"
	// balancerZone is the hosted zone of that region's load balancers.
	balancerZone = "Z35SXDOTRQ7X7K"
)

// world plays a script: Route 53, the other owners, and our controller with its sidecar.
type world struct {
	*sim.Sim
	*script
	t          *testing.T
	random     func() float64
	controller *harness.Controller
	sidecar    *sidecar.Sidecar
	denials    []func()

	// sync numbers the latest sync, from 1. told counts those in which this process heard what is wanted.
	sync, told int
	slowest    time.Duration
}

func newWorld(t *testing.T, seed uint64) *world {
	s := generate(seed)
	w := &world{Sim: sim.New(s.options), script: s, t: t}
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 1))
	w.random = func() float64 {
		mu.Lock()
		defer mu.Unlock()
		return random.Float64()
	}
	for _, z := range w.zones {
		w.addZone(z)
	}
	w.denials = append(w.denials, w.Restrict(us, sim.Policy{Names: []string{"*-allowed.*"}}))
	w.Latency(w.latency)
	var err error
	w.controller, err = harness.NewController(harness.ControllerConfig(us), &harness.Webhook{Handler: w})
	require.NoError(t, err)
	return w
}

func (w *world) addZone(z *zone) {
	var sets []sim.RecordSet
	for i := range z.others {
		sets = append(sets, (&name{host: fmt.Sprintf("n%04x-other.%s", i<<16/z.others, z.name), shape: plain}).stored(holder)...)
	}
	owners := map[fate]string{updated: us, deleted: us, takenOver: giver, held: holder, released: holder, vacated: holder}
	for _, n := range w.names {
		if n.zone == z && n.fate != created {
			sets = append(sets, n.stored(owners[n.fate])...)
		}
	}
	quota := 1_000_000
	if z.full {
		quota = 2 + len(sets)
	}
	z.id = w.AddZone(z.name, sim.Quota(quota))
	w.Put(z.id, sets...)
	if z.denied {
		w.denials = append(w.denials, w.Inject(sim.Match{Op: sim.OpChange, ZoneID: z.id}, sim.Fault{Err: sim.ErrAccessDenied}))
	}
}

func (w *world) wanted() (endpoints []*endpoint.Endpoint) {
	for _, n := range w.names {
		if n.target(w.sync) != "" {
			endpoints = append(endpoints, n.wanted(w.sync))
		}
	}
	return endpoints
}

// isAsWanted reports whether the zone holds what the latest sync wants of a name.
func (w *world) isAsWanted(n *name) bool {
	zone, target := w.Snapshot(n.zone.id), n.target(w.sync)
	return !slices.ContainsFunc(n.types(), func(recordType string) bool {
		set, _ := zone.Get(n.host, recordType, n.setID())
		claim, _ := zone.Get(n.claimName(recordType), "TXT", n.setID())
		ours := strings.Contains(strings.Join(sim.Values(claim), ""), "external-dns/owner="+us)
		if target != "" {
			return !ours || targetOf(set) != target
		}
		return ours || n.fate == deleted && set.Name != nil
	})
}

// startSidecar replaces the sidecar. The deletion guard is off, so that every delete can land.
func (w *world) startSidecar() {
	if w.sidecar != nil {
		w.sidecar.Store.Close()
	}
	cfg, err := config.ParseServe("--txt-owner-id="+us, "--take-over-from="+giver, "--deletion-guard-percent=100")
	require.NoError(w.t, err)
	w.sidecar, err = sidecar.New(w.t.Context(), cfg, sidecar.World{
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return w.Client(us), nil },
		Random:  w.random,
	})
	require.NoError(w.t, err)
	w.t.Cleanup(w.sidecar.Store.Close)
	w.sidecar.Store.Start()
	w.told = 0
}

// ServeHTTP hands the controller's requests to the sidecar that runs now.
func (w *world) ServeHTTP(answer http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/adjustendpoints" {
		w.told++
	}
	began := time.Now()
	w.sidecar.Webhook().ServeHTTP(answer, r)
	w.slowest = max(w.slowest, time.Since(began))
}

// advance does what the script has for the time before the next sync.
func (w *world) advance() {
	if w.sync++; w.sync == 1 || w.sync == w.restart {
		w.startSidecar()
	}
	if w.sync == w.mend {
		for _, stop := range w.denials {
			stop()
		}
	}
	for _, n := range w.names {
		switch {
		case w.sync == w.mend && n.healthCheck != "":
			w.AddHealthCheck(n.healthCheck)
		case w.sync == n.freed && n.fate == released:
			w.Put(n.zone.id, n.stored(holder, "released=2100-01-01T00:00:00Z")...)
		case w.sync == n.freed:
			w.Remove(n.zone.id, n.stored(holder)...)
		}
	}
}

// tick syncs, whatever comes of it, and waits until the controller would do so again.
func (w *world) tick(interval time.Duration) {
	next := time.Now().Add(interval)
	_, _ = w.controller.Sync(w.t.Context(), w.wanted()...)
	time.Sleep(time.Until(next))
}
