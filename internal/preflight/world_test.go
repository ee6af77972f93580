package preflight_test

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	m.Run()
}

// Whatever must not be posted holds one of the secrets.
const (
	zoneName = "hush.example"
	zoneID   = "ZHUSH1"
	caller   = "arn:aws:iam::123456789012:user/hush"
	role     = "arn:aws:iam::210987654321:role/hush"
)

var secrets = []string{"hush", "123456789012", "210987654321", "arn:", "preflight-", "zsim"}

// world is a zone in use, on virtual time.
type world struct {
	*sim.Sim
	t *testing.T
	// proxy, if not nil, stands between preflight and the simulator.
	proxy  func(route53.API) route53.API
	adjust func(*preflight.Options)
}

func inWorld(t *testing.T, options sim.Options, tell func(*testing.T, *world), zone ...sim.ZoneOption) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{Sim: sim.New(options), t: t, adjust: func(*preflight.Options) {}}
		w.AddZone(zoneName, append(zone, sim.ID(zoneID))...)
		const claim = `"heritage=external-dns,external-dns/owner=hush"`
		w.Put(zoneID,
			sim.Set("app.shop."+zoneName, "A", 300, "192.0.2.1"), sim.Set("a-app.shop."+zoneName, "TXT", 300, claim),
			sim.Set("*."+zoneName, "A", 300, "192.0.2.1"), sim.Set("preflight-tool."+zoneName, "A", 47, "192.0.2.1"),
			sim.Set("_claim-a-0123456789abcdef."+zoneName, "TXT", 47, claim), sim.Set("_guard-peaks-0123456789abcdef."+zoneName, "TXT", 300, `"names=3"`))
		tell(t, w)
	})
}

// outcome is a run's report and error, and its table.
type outcome struct {
	*preflight.Report
	err  error
	text string
}

func (w *world) run(flags ...string) outcome { return w.runUntil(w.t.Context(), flags...) }

// runUntil takes the sidecar's flags. It demands of every run that its JSON can be posted.
func (w *world) runUntil(ctx context.Context, flags ...string) (o outcome) {
	w.t.Helper()
	cfg, err := config.ParseServe(flags...)
	require.NoError(w.t, err)
	opts := preflight.Options{
		Zone: zoneID, Types: []string{"A", "AAAA", "CNAME"}, Write: true, Claims: true,
		Naming: cfg.Naming, Zones: cfg.Zones, AWS: cfg.AWS, Owner: "hush", Cluster: "hush",
		Connect: func(_ context.Context, id route53.Identity) (route53.API, error) {
			client := w.Client(cmp.Or(id.Role, caller))
			if w.proxy != nil {
				return w.proxy(client), nil
			}
			return client, nil
		},
	}
	w.adjust(&opts)
	if o.Report, o.err = preflight.Run(ctx, opts); o.Report == nil {
		require.Error(w.t, o.err)
		return o
	}
	posted, err := json.Marshal(o.Report)
	require.NoError(w.t, err)
	for _, secret := range secrets {
		require.NotContains(w.t, strings.ToLower(string(posted)), secret)
	}
	var text strings.Builder
	text.WriteString(display.Text(o, false))
	o.text = text.String()
	return o
}

// runClean also demands that the zone ends as it began.
func (w *world) runClean(flags ...string) outcome {
	w.t.Helper()
	before := w.contents()
	o := w.run(flags...)
	require.Equal(w.t, before, w.contents())
	return o
}

func (w *world) contents() (sets []string) {
	for _, s := range w.Sets(zoneID) {
		sets = append(sets, sim.Format(s))
	}
	return sets
}

func (o outcome) with(status preflight.Status) (names []string) {
	for _, c := range o.Checks {
		if c.Status == status {
			names = append(names, c.Name)
		}
	}
	return names
}

func (o outcome) check(name string) preflight.Check {
	return o.Checks[slices.IndexFunc(o.Checks, func(c preflight.Check) bool { return c.Name == name })]
}

func (o outcome) passes(t *testing.T) {
	t.Helper()
	require.NoError(t, o.err)
	require.Equal(t, preflight.Passed, o.Result, o.text)
	require.True(t, o.OK())
}

// written returns the name of every change that was sent.
func (w *world) written() (names []string) {
	for _, batch := range w.Batches() {
		for _, c := range batch.Changes {
			names = append(names, sim.Canonical(*c.ResourceRecordSet.Name))
		}
	}
	return names
}
