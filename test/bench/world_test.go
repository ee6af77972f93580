package bench

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	// interval is the controller's default --interval, and timeout the time after which it gives up on a webhook and exits.
	interval = time.Minute
	timeout  = 15 * time.Second
	latency  = 150 * time.Millisecond
	owner    = "blue"
)

// side is what stands between a cluster and Route 53.
type side int

const (
	inTree side = iota
	withSidecar
	// unplanned is the sidecar behind a controller that lists the records without reading
	// them, and creates what is new. It costs Route 53 the same, and a test far less time.
	unplanned
)

// world is a simulator on virtual time.
type world struct {
	*sim.Sim
	t    *testing.T
	zone string
}

// simulate returns what a scenario measures in a new world, whose one zone is empty.
func simulate[T any](t *testing.T, options sim.Options, scenario func(*world) T) (result T) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Sim: sim.New(options), t: t}
		w.zone = w.AddZone(domain, sim.Quota(1_000_000))
		result = scenario(w)
	})
	return result
}

// fill stores so many sets of an owner, and returns the endpoints that ask for them.
func (w *world) fill(owner string, sets int) []*endpoint.Endpoint {
	hosts := hostsFilling(owner, domain, sets)
	w.Put(w.zone, setsOf(owner, hosts)...)
	return endpointsOf(hosts)
}

func (w *world) requests() int { return w.Requests("", "") }

// missing counts the endpoints for which the zone holds no A record.
func (w *world) missing(endpoints []*endpoint.Endpoint) (n int) {
	for _, ep := range endpoints {
		if _, ok := w.Get(w.zone, ep.DNSName, "A", ""); !ok {
			n++
		}
	}
	return n
}

// cluster is a controller and its provider.
type cluster struct {
	*harness.Controller
	*sidecar.Sidecar
	w      *world
	side   side
	client *struct{ route53.API }
	every  time.Duration // the controller's --interval

	wanted  []*endpoint.Endpoint
	created int // of wanted, by an unplanned controller

	syncs, failures int
	slowest         time.Duration // of the sidecar's answers
}

func controllerConfig(owner string) *externaldns.Config {
	cfg := harness.ControllerConfig(owner)
	cfg.AWSBatchChangeInterval = time.Second
	return cfg
}

// start starts a cluster. What it wants is stored already. The flags are the
// sidecar's; without one, the controller gets --migrate-from-txt-owner from them.
func (w *world) start(s side, owner string, wanted []*endpoint.Endpoint, flags ...string) *cluster {
	c := &cluster{w: w, side: s, every: interval, wanted: slices.Clip(wanted), created: len(wanted)}
	serve, err := config.ParseServe(append([]string{"--txt-owner-id=" + owner}, flags...)...)
	require.NoError(w.t, err)
	cfg := controllerConfig(owner)
	var p provider.Provider
	if s == inTree {
		cfg.TXTOwnerOld = serve.MigrateFromTXTOwner
		p, err = harness.InTree(w.t.Context(), cfg, withRetries(w.Client(owner)))
		require.NoError(w.t, err)
	} else {
		p = c.startSidecar(serve)
	}
	c.Controller, err = harness.NewController(cfg, p)
	require.NoError(w.t, err)
	return c
}

func (c *cluster) startSidecar(cfg *config.Serve) provider.Provider {
	t, owner := c.w.t, cfg.TXTOwnerID
	var err error
	c.client = &struct{ route53.API }{c.w.Client(owner)}
	c.Sidecar, err = sidecar.New(t.Context(), cfg, sidecar.World{
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return c.client, nil },
		Random:  seeded(owner),
	})
	require.NoError(t, err)
	t.Cleanup(c.Store.Close)
	c.Store.Start()
	handler := c.Webhook()
	return &harness.Webhook{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		handler.ServeHTTP(w, r)
		c.slowest = max(c.slowest, time.Since(began))
	})}
}

func seeded(text string) func() float64 {
	var seed [32]byte
	var mu sync.Mutex
	copy(seed[:], text)
	random := rand.New(rand.NewChaCha8(seed))
	return func() float64 {
		mu.Lock()
		defer mu.Unlock()
		return random.Float64()
	}
}

// running returns a cluster that owns so many sets and synced an interval ago. The counts start from there.
func (w *world) running(s side, sets int) *cluster {
	c := w.start(s, owner, w.fill(owner, sets))
	require.NoError(w.t, c.sync())
	require.Empty(w.t, w.Batches(), "the zone is not what the controller wants")
	time.Sleep(interval)
	w.Reset()
	return c
}

func (c *cluster) want(hosts []host) []*endpoint.Endpoint {
	endpoints := endpointsOf(hosts)
	c.wanted = append(c.wanted, endpoints...)
	return endpoints
}

func (c *cluster) sync() (err error) {
	if c.side == unplanned {
		err = c.syncUnplanned()
	} else {
		_, err = c.Sync(c.w.t.Context(), c.wanted...)
	}
	if c.syncs++; err != nil {
		c.failures++
	}
	return err
}

func (c *cluster) syncUnplanned() error {
	ctx, answer := c.w.t.Context(), httptest.NewRecorder()
	answer.Body = nil
	if c.Webhook().ServeHTTP(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, "/records", nil)); answer.Code != http.StatusOK {
		return &harness.StatusError{Status: answer.Code}
	}
	news := c.wanted[c.created:]
	if c.created = len(c.wanted); len(news) == 0 {
		return nil
	}
	return c.Registry.ApplyChanges(ctx, &plan.Changes{Create: news})
}

// tick syncs, and waits until the controller would do so again.
func (c *cluster) tick() {
	next := time.Now().Add(c.every)
	_ = c.sync() // it is counted
	time.Sleep(time.Until(next))
}

// syncUntilSuccess returns once a sync has succeeded. Each failure costs an interval.
func (c *cluster) syncUntilSuccess() {
	const patience = 30
	for next := time.Now().Add(interval); c.sync() != nil; next = time.Now().Add(interval) {
		require.Less(c.w.t, c.failures, patience, "the syncs keep failing")
		time.Sleep(time.Until(next))
	}
}
