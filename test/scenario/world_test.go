// Package scenario_test tells short stories. Each runs the sidecar behind
// external-dns's registry and planner, with the real SDK speaking HTTP to the
// simulator, on virtual time.
package scenario_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	goleak.VerifyTestMain(m)
}

const (
	elb     = "lb-1.us-east-1.elb.amazonaws.com"
	elb2    = "lb-2.us-east-1.elb.amazonaws.com"
	elbZone = "Z35SXDOTRQ7X7K"
	ip1     = "192.0.2.1"
	ip2     = "192.0.2.2"
	ip3     = "192.0.2.3"
)

// world is a simulator with the zone example.com.
type world struct {
	*sim.Sim
	t    *testing.T
	zone string
	pipe *harness.Pipe

	readings sim.Readings
}

// story runs under both readings of everything that AWS leaves unspecified.
func story(t *testing.T, tell func(*testing.T, *world)) {
	t.Helper()
	opposite := sim.OppositeReadings()
	opposite.OneValuePerWeightedSet, opposite.StaleRecordCount, opposite.DeletedCursorFails = false, false, false // told apart
	for name, readings := range map[string]sim.Readings{"likely": {}, "opposite": opposite} {
		t.Run(name, func(t *testing.T) { storyUnder(t, readings, tell) })
	}
}

func storyUnder(t *testing.T, readings sim.Readings, tell func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Sim: sim.New(sim.Options{Readings: readings}), t: t, readings: readings}
		w.zone, w.pipe = w.AddZone("example.com"), harness.NewPipe(w.Handler())
		t.Cleanup(w.pipe.Shutdown)
		tell(t, w)
	})
}

// full completes a short name: "app" is app.example.com, and "@" the apex.
func full(name string) string {
	switch {
	case name == "@":
		return "example.com"
	case strings.Contains(strings.ToLower(name), ".com") || strings.Contains(name, ".org"):
		return name
	}
	return name + ".example.com"
}

func ep(name, recordType, targets string, options ...string) *endpoint.Endpoint {
	return harness.Endpoint(full(name), recordType, targets, options...)
}

func many(prefix string, n int, target string) []*endpoint.Endpoint {
	var out []*endpoint.Endpoint
	for i := range n {
		out = append(out, ep(fmt.Sprintf("%s%05d", prefix, i), "A", target))
	}
	return out
}

func set(name, recordType string, values ...string) sim.RecordSet {
	return sim.Set(full(name), recordType, 300, values...)
}

func alias(name, recordType, target string) sim.RecordSet {
	return sim.Alias(full(name), recordType, target, elbZone, true)
}

func claimOf(owner string, labels ...string) string {
	labels = append(labels, "owner="+owner)
	slices.Sort(labels)
	return `"heritage=external-dns,external-dns/` + strings.Join(labels, ",external-dns/") + `"`
}

func claim(name, owner string, labels ...string) sim.RecordSet {
	return set(name, "TXT", claimOf(owner, labels...))
}

func (w *world) put(sets ...sim.RecordSet) { w.Put(w.zone, sets...) }

// seed stores n A records with claims of an owner, as the in-tree provider would.
func (w *world) seed(prefix string, n int, owner string) {
	var sets []sim.RecordSet
	for i := range n {
		name := fmt.Sprintf("%s%05d", prefix, i)
		sets = append(sets, set(name, "A", ip1), claim("a-"+name, owner))
	}
	w.put(sets...)
}

var (
	claimText = regexp.MustCompile(`"heritage=external-dns,([^"]*)"`)
	noise     = regexp.MustCompile(`external-dns/|,?external-dns/(revision|resource)=[^,]*`)
	stamp     = regexp.MustCompile(`released=[^,]*`)
	digest    = regexp.MustCompile(`^(_claim-[a-z]+)-[0-9a-f]{16}`)
)

// short spells a set briefly, like "app A 192.0.2.1" or "a-app claim(b)".
func short(s sim.RecordSet) string {
	name := strings.ReplaceAll(sim.Canonical(*s.Name), `\052`, "*")
	name = digest.ReplaceAllString(strings.TrimSuffix(strings.TrimSuffix(name, "."), ".example.com"), "$1")
	values := sim.Values(s)
	slices.Sort(values)
	data := claimText.ReplaceAllStringFunc(strings.Join(values, " "), func(text string) string {
		labels := noise.ReplaceAllString(claimText.FindStringSubmatch(text)[1], "")
		return "claim(" + stamp.ReplaceAllString(strings.Replace(labels, "owner=", "", 1), "released") + ")"
	})
	if s.AliasTarget != nil {
		data = "alias " + strings.TrimSuffix(*s.AliasTarget.DNSName, ".")
	}
	if !strings.HasPrefix(data, "claim(") {
		data = string(s.Type) + " " + data
	}
	if s.SetIdentifier != nil {
		data += " id=" + *s.SetIdentifier
	}
	if s.Weight != nil {
		data += fmt.Sprintf(" weight=%d", *s.Weight)
	}
	if ttl := aws.ToInt64(s.TTL); s.TTL != nil && ttl != 300 {
		data += fmt.Sprintf(" ttl=%d", ttl)
	}
	return name + " " + data
}

func (w *world) contents(zone string) []string {
	out := []string{}
	for _, s := range w.Sets(zone) {
		if s.Type != "SOA" && (s.Type != "NS" || !strings.Contains(sim.Values(s)[0], "route53sim")) {
			out = append(out, short(s))
		}
	}
	return out
}

// holds demands that the zone holds exactly these sets.
func (w *world) holds(want ...string) {
	w.t.Helper()
	require.ElementsMatch(w.t, want, w.contents(w.zone))
}

// wrote demands that exactly these batches landed since the last call. Changes are separated by "; ".
func (w *world) wrote(want ...string) {
	w.t.Helper()
	var got []string
	for _, batch := range w.Commits() {
		var changes []string
		for _, c := range batch.Changes {
			changes = append(changes, string(c.Action)+" "+short(*c.ResourceRecordSet))
		}
		got = append(got, strings.Join(changes, "; "))
	}
	w.Reset()
	require.Equal(w.t, want, got)
}

type lockedBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

// cluster is a controller, with a sidecar or the in-tree provider.
type cluster struct {
	*harness.Controller
	*sidecar.Sidecar
	w       *world
	hook    *harness.Webhook
	log     lockedBuffer
	flags   []string
	objects provider.Objects
}

// sidecar starts a cluster. The flags that both containers have go to both.
func (w *world) sidecar(owner string, flags ...string) *cluster {
	return w.sidecarWith(nil, owner, flags...)
}

func (w *world) sidecarWith(objects provider.Objects, owner string, flags ...string) *cluster {
	w.t.Helper()
	c := &cluster{w: w, hook: &harness.Webhook{}, objects: objects}
	cfg := c.restart(append([]string{"--txt-owner-id=" + owner}, flags...)...)
	c.reconfigure(func(to *externaldns.Config) {
		*to = *harness.ControllerConfig(owner)
		to.TXTPrefix, to.TXTSuffix, to.TXTWildcardReplacement = cfg.TXTPrefix, cfg.TXTSuffix, cfg.TXTWildcardReplacement
		to.TXTEncryptEnabled, to.TXTEncryptAESKey, to.Registry = cfg.TXTEncryptEnabled, cfg.TXTEncryptAESKey, cfg.Registry
	})
	return c
}

// reconfigure restarts the controller alone.
func (c *cluster) reconfigure(change func(*externaldns.Config)) {
	cfg := &externaldns.Config{}
	if c.Controller != nil {
		cfg = c.Config
	}
	change(cfg)
	var err error
	c.Controller, err = harness.NewController(cfg, c.hook)
	require.NoError(c.w.t, err)
}

// restart replaces the sidecar with one that has these flags too.
func (c *cluster) restart(flags ...string) *config.Serve {
	t := c.w.t
	t.Helper()
	if c.Sidecar != nil {
		c.Close()
	}
	c.flags = append(c.flags, flags...)
	cfg, err := config.ParseServe(c.flags...)
	require.NoError(t, err)
	c.Sidecar, err = sidecar.New(t.Context(), cfg, sidecar.World{
		Connect: func(_ context.Context, id route53.Identity) (route53.API, error) {
			return c.w.pipe.SDK(cmp.Or(id.Role[strings.LastIndex(id.Role, "/")+1:], cfg.TXTOwnerID, "plain")), nil
		},
		Log: slog.New(slog.NewTextHandler(&c.log, nil)), Objects: c.objects,
	})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	c.hook.Handler = c.Webhook()
	return cfg
}

func (w *world) inTree(owner string, changes ...func(*externaldns.Config)) *cluster {
	cfg := harness.ControllerConfig(owner)
	for _, change := range changes {
		change(cfg)
	}
	p, err := harness.InTree(w.t.Context(), cfg, w.pipe.SDK(owner))
	require.NoError(w.t, err)
	controller, err := harness.NewController(cfg, p)
	require.NoError(w.t, err)
	return &cluster{Controller: controller, w: w}
}

// try syncs once, a second after the last time, and lets any rescan end.
func (c *cluster) try(wanted ...*endpoint.Endpoint) (*plan.Changes, error) {
	time.Sleep(time.Second)
	changes, err := c.Sync(c.w.t.Context(), wanted...)
	synctest.Wait()
	return changes, err
}

func (c *cluster) sync(wanted ...*endpoint.Endpoint) {
	c.w.t.Helper()
	_, err := c.try(wanted...)
	require.NoError(c.w.t, err)
}

// settle syncs, and demands that the next sync plans nothing.
func (c *cluster) settle(wanted ...*endpoint.Endpoint) {
	c.w.t.Helper()
	c.sync(wanted...)
	changes, err := c.try(wanted...)
	require.NoError(c.w.t, err)
	require.Equal(c.w.t, &plan.Changes{}, changes, "the controller is not quiet")
}

// refused syncs, and demands a 500 and a problem with this cause and text.
func (c *cluster) refused(cause, text string, wanted ...*endpoint.Endpoint) {
	c.w.t.Helper()
	_, err := c.try(wanted...)
	requireStatus(c.w.t, http.StatusInternalServerError, err)
	c.reports(cause, text)
}

// create sends creates as a controller with an out-of-date list would.
func (c *cluster) create(endpoints ...*endpoint.Endpoint) error {
	return c.Registry.ApplyChanges(c.w.t.Context(), &plan.Changes{Create: endpoints})
}

// rescan makes the sidecar see an edit that the count of sets does not betray.
func (c *cluster) rescan() {
	time.Sleep(10 * time.Minute)
	_, err := c.hook.Records(c.w.t.Context())
	require.NoError(c.w.t, err)
	synctest.Wait()
}

func requireStatus(t *testing.T, status int, err error) {
	t.Helper()
	var answer *harness.StatusError
	require.ErrorAs(t, err, &answer)
	require.Equal(t, status, answer.Status, answer.Body)
}

func (c *cluster) problems() []status.Problem {
	return c.Provider.Dump(status.DumpFilter{Summary: true}).Problems
}

// faults leaves out the notices.
func (c *cluster) faults() []status.Problem {
	return slices.DeleteFunc(c.problems(), func(p status.Problem) bool { return p.Cause == "notice" })
}

func (c *cluster) reports(cause, text string) {
	c.w.t.Helper()
	require.True(c.w.t, slices.ContainsFunc(c.problems(), func(p status.Problem) bool {
		return string(p.Cause) == cause && strings.Contains(p.Reason, text)
	}), "no %s problem with %q among %#v", cause, text, c.problems())
}

// logged counts the log lines that hold the text.
func (c *cluster) logged(text string) int {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return strings.Count(c.log.String(), text)
}

// metric sums the series of a metric that have the given label value, or all of them.
func (c *cluster) metric(name string, label ...string) (sum float64) {
	families, err := c.Metrics.Registry.Gather()
	require.NoError(c.w.t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			matches := len(label) == 0
			for _, pair := range m.GetLabel() {
				matches = matches || slices.Contains(label, pair.GetValue())
			}
			if matches && family.GetName() == metrics.Prefix+name {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	return sum
}
