//go:build compat

package compat

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// syncs is how many syncs any change is given, and how many must stay quiet.
const syncs = 3

// world is one simulated zone, example.com, and the settings that all who write to it share.
type world struct {
	*sim.Sim
	t         *testing.T
	url, zone string
	key       string // encrypts claims, unless it is empty
	prefix    string
}

func newWorld(t *testing.T) *world {
	w := &world{Sim: sim.New(sim.Options{}), t: t}
	w.zone = w.AddZone("example.com")
	server := httptest.NewServer(w.Handler())
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *world) env() []string {
	env := append(harness.AWSEnv(w.url, "webhook"), "EXTERNAL_DNS_TXT_PREFIX="+w.prefix)
	if w.key != "" {
		env = append(env, "EXTERNAL_DNS_TXT_ENCRYPT_ENABLED=true", "EXTERNAL_DNS_TXT_ENCRYPT_AES_KEY="+w.key)
	}
	return env
}

func (w *world) controllerConfig(owner string) *externaldns.Config {
	cfg := harness.ControllerConfig(owner)
	cfg.TXTPrefix, cfg.TXTEncryptEnabled, cfg.TXTEncryptAESKey = w.prefix, w.key != "", w.key
	return cfg
}

// repair runs one of a tree's commands that write.
func (w *world) repair(tr *tree, args ...string) {
	w.t.Helper()
	nobody := httptest.NewServer(http.NotFoundHandler()) // or it would call whoever has the default port
	defer nobody.Close()
	_, err := run(scratch, w.env(), tr.webhook(w.t), append(args, "--yes", "--listen-address="+nobody.Listener.Addr().String())...)
	require.NoError(w.t, err)
}

// sets returns the zone's records and its claims. The only TXT record that a test wants is at txtName.
func (w *world) sets() (records, claims []sim.RecordSet) {
	for _, set := range w.Sets(w.zone) {
		switch {
		case set.Type == "NS" || set.Type == "SOA":
		case set.Type == "TXT" && *set.Name != sim.Canonical(txtName):
			claims = append(claims, set)
		default:
			records = append(records, set)
		}
	}
	return records, claims
}

func (w *world) contents() []string {
	records, claims := w.sets()
	return format(slices.Concat(records, claims))
}

func format(sets []sim.RecordSet) (lines []string) {
	for _, set := range sets {
		lines = append(lines, sim.Format(set))
	}
	return lines
}

// cluster is a tree's binary, and a controller in front of it.
type cluster struct {
	*process.Sidecar
	t          *testing.T
	webhook    *harness.Webhook
	controller *harness.Controller
}

func (w *world) start(tr *tree, owner string, flags ...string) *cluster {
	t := w.t
	t.Helper()
	p, err := process.Start(tr.webhook(t), w.env(), append([]string{
		"--txt-owner-id=" + owner, "--listen-address=127.0.0.1:0", "--health-address=127.0.0.1:0", "--log-format=json",
	}, flags...)...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("the log of %s:\n%s", tr.name, p.Log())
		}
	})
	var serving struct{ Listen, Health string }
	servingLine := regexp.MustCompile(`.*"msg":"serving".*`)
	require.NoError(t, p.Await("serving", func() bool { return json.Unmarshal([]byte(servingLine.FindString(p.Log())), &serving) == nil }))
	c := &cluster{t: t, Sidecar: &process.Sidecar{Process: p, Address: serving.Listen, HealthAddress: serving.Health}}
	require.NoError(t, p.AwaitURL(c.HealthURL()+"/readyz"))
	c.webhook = &harness.Webhook{Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.Address})}
	c.controller, err = harness.NewController(w.controllerConfig(owner), c.webhook)
	require.NoError(t, err)
	return c
}

func (c *cluster) sync(wanted ...*endpoint.Endpoint) {
	c.t.Helper()
	_, err := c.controller.Sync(c.t.Context(), wanted...)
	require.NoError(c.t, err)
}

func (c *cluster) settle(wanted ...*endpoint.Endpoint) {
	c.t.Helper()
	for range syncs {
		c.sync(wanted...)
	}
}

// stop waits for any batch in flight.
func (c *cluster) stop() {
	c.t.Helper()
	require.NoError(c.t, c.Stop())
}

// listed returns the owner that the controller is shown for each record.
func (c *cluster) listed() (owners []string) {
	c.t.Helper()
	endpoints, err := c.webhook.Records(c.t.Context())
	require.NoError(c.t, err)
	for _, ep := range endpoints {
		owners = append(owners, ep.Labels[endpoint.OwnerLabelKey])
	}
	return owners
}

// standings returns each record's state and holder, and whether it is released, as an operator is shown them.
func (c *cluster) standings() (standings []string) {
	c.t.Helper()
	text, err := process.Get(c.URL() + "/debug/dump")
	require.NoError(c.t, err)
	var dump struct {
		Zones []struct {
			Records []struct {
				State, Owner string
				Claims       json.RawMessage
			}
		}
	}
	require.NoError(c.t, json.Unmarshal([]byte(text), &dump))
	require.Len(c.t, dump.Zones, 1)
	for _, r := range dump.Zones[0].Records {
		standing := r.State + " " + r.Owner
		if strings.Contains(string(r.Claims), `"released":`) {
			standing += " released"
		}
		standings = append(standings, standing)
	}
	return standings
}
