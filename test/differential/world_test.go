package differential

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	upstream "sigs.k8s.io/external-dns/provider"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	// These are defaults: the command line is parsed later.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

const (
	owner  = "blue"
	aesKey = "0123456789abcdef0123456789abcdef"

	publicZone  = "ZPUBLIC"
	privateZone = "ZPRIVATE"
	childZone   = "ZCHILD"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	require.TestingT
	Helper()
	Cleanup(func())
	Context() context.Context
}

// setup is what stays the same for both providers.
type setup struct {
	// Flags are the sidecar's. The controller gets those that it has too.
	Flags []string
	// SplitHorizon adds a private example.com, and Child a public sub.example.com.
	SplitHorizon, Child bool
	// DefaultTypes makes the controller manage only A, AAAA and CNAME, as it does by default.
	DefaultTypes bool
}

// world is one Route 53. It must be used inside a synctest bubble.
type world struct {
	*sim.Sim
	t     tester
	setup setup
	flags *config.Serve
}

func newWorld(t tester, s setup) *world {
	flags, err := config.ParseServe(append([]string{"--txt-owner-id=" + owner}, s.Flags...)...)
	require.NoError(t, err)
	w := &world{Sim: sim.New(sim.Options{}), t: t, setup: s, flags: flags}
	w.AddHealthCheck(healthChecks...)
	w.AddZone("example.com", sim.ID(publicZone))
	if s.SplitHorizon {
		w.AddZone("example.com", sim.ID(privateZone), sim.Private())
	}
	if s.Child {
		w.AddZone("sub.example.com", sim.ID(childZone))
	}
	return w
}

func (w *world) controllerConfig() *externaldns.Config {
	cfg, f := harness.ControllerConfig(owner), w.flags
	cfg.TXTPrefix, cfg.TXTSuffix, cfg.TXTWildcardReplacement = f.TXTPrefix, f.TXTSuffix, f.TXTWildcardReplacement
	cfg.TXTEncryptEnabled, cfg.TXTEncryptAESKey = f.TXTEncryptEnabled, f.TXTEncryptAESKey
	cfg.AWSPreferCNAME, cfg.AWSEvaluateTargetHealth = f.AWSPreferCNAME, f.AWSEvaluateTargetHealth
	if w.setup.DefaultTypes {
		cfg.ManagedDNSRecordTypes = []string{"A", "AAAA", "CNAME"}
	}
	return cfg
}

// driver names a provider and, for the sidecar, how the aws/* properties reach it.
type driver string

const (
	inTree    driver = "in-tree"
	recovered driver = "sidecar, recovering aws-*"
	renamed   driver = "sidecar, with webhook-aws-*"
)

// cluster is a controller and its provider.
type cluster struct {
	*harness.Controller
	w       *world
	driver  driver
	objects objects
	stop    func()
	// problems is nil for the in-tree provider.
	problems func() []status.Problem
}

func (w *world) start(d driver) *cluster {
	c := &cluster{w: w, driver: d, objects: objects{}, stop: func() {}}
	var p upstream.Provider
	var err error
	if d == inTree {
		p, err = harness.InTree(w.t.Context(), w.controllerConfig(), w.Client(owner))
		require.NoError(w.t, err)
	} else {
		s, err := sidecar.New(w.t.Context(), w.flags, sidecar.World{
			Connect: func(context.Context, route53.Identity) (route53.API, error) { return w.Client(owner), nil },
			Objects: c.objects,
		})
		require.NoError(w.t, err)
		p, c.stop = &harness.Webhook{Handler: s.Webhook()}, s.Store.Close
		c.problems = func() []status.Problem { return s.Provider.Dump(status.DumpFilter{Summary: true}).Problems }
		w.t.Cleanup(c.stop)
	}
	c.Controller, err = harness.NewController(w.controllerConfig(), p)
	require.NoError(w.t, err)
	return c
}

// objects stands for Kubernetes: it holds the aws/* properties that the controller stripped.
type objects map[kube.Ref]map[string]string

func (o objects) Settings(_ context.Context, ref kube.Ref) (map[string]string, error) {
	ref.Targets = ""
	return o[ref], nil
}

func (objects) EventsErr() error { return nil }

func (objects) ClusterUID(context.Context) (string, error) { return "", nil }

func (objects) Examine(context.Context, kube.Question) kube.Finding { return kube.CannotTell }

func (objects) Event(string, string, string, string) {}

// deliver does to the aws/* properties what happens to them on their way to this cluster's provider.
func (c *cluster) deliver(wanted []*endpoint.Endpoint) []*endpoint.Endpoint {
	if c.driver == inTree {
		return wanted
	}
	clear(c.objects)
	var out []*endpoint.Endpoint
	for _, ep := range wanted {
		sent, stripped := ep.DeepCopy(), map[string]string{}
		sent.ProviderSpecific = nil
		for _, p := range ep.ProviderSpecific {
			switch setting, isAWS := strings.CutPrefix(p.Name, "aws/"); {
			case !isAWS:
				sent.SetProviderSpecificProperty(p.Name, p.Value)
			case c.driver == renamed:
				sent.SetProviderSpecificProperty("webhook/aws-"+setting, p.Value)
			default:
				stripped[p.Name] = p.Value
			}
		}
		c.objects[kube.Ref{Resource: ep.Labels[endpoint.ResourceLabelKey], DNSName: ep.DNSName, RecordType: ep.RecordType, SetIdentifier: ep.SetIdentifier}] = stripped
		out = append(out, sent)
	}
	return out
}

// sync syncs once, a minute after the last time, and reports whether anything was planned.
func (c *cluster) sync(wanted ...*endpoint.Endpoint) (planned bool, err error) {
	time.Sleep(time.Minute)
	changes, err := c.Sync(c.w.t.Context(), c.deliver(wanted)...)
	synctest.Wait()
	return changes.HasChanges(), err
}

// settle demands that one sync does it all, with no batch rejected, and that the next plans nothing.
func (c *cluster) settle(wanted ...*endpoint.Endpoint) {
	t := c.w.t
	t.Helper()
	c.w.Reset()
	_, err := c.sync(wanted...)
	require.NoError(t, err, "%s: %v", c.driver, c.w.Batches())
	require.Len(t, c.w.Commits(), len(c.w.Batches()), "%s had a batch rejected: %v", c.driver, c.w.Batches())
	c.rests(wanted...)
}

// rests demands that a sync plans nothing and writes nothing.
func (c *cluster) rests(wanted ...*endpoint.Endpoint) {
	t := c.w.t
	t.Helper()
	c.w.Reset()
	planned, err := c.sync(wanted...)
	require.NoError(t, err, "%s: %v", c.driver, c.w.Batches())
	require.False(t, planned, "%s is not at rest: %v", c.driver, c.w.Batches())
	require.Empty(t, c.w.Batches())
}

// contents lists every set but the zones' own. Claims are decrypted and lose the
// labels that differ on every write, values are sorted, and nothing else is respelled.
func (w *world) contents() []string {
	out := []string{}
	for _, zone := range w.Zones() {
		for _, set := range w.Sets(zone.ID) {
			if sim.Canonical(*set.Name) == sim.Canonical(zone.Name) && (set.Type == "SOA" || set.Type == "NS") {
				continue
			}
			values := sim.Values(set)
			for i, value := range values {
				values[i] = plainClaim(value)
			}
			slices.Sort(values)
			set.ResourceRecords = sim.Set("", "", 0, values...).ResourceRecords
			out = append(out, zone.ID+" "+sim.Format(set))
		}
	}
	return out
}

func plainClaim(value string) string {
	labels, err := endpoint.NewLabelsFromString(value, []byte(aesKey))
	if err != nil {
		return value
	}
	_, encrypted := labels["txt-encryption-nonce"]
	delete(labels, "revision")
	text := strings.NewReplacer("heritage=external-dns,", "", "external-dns/", "").Replace(labels.SerializePlain(false))
	if encrypted {
		return fmt.Sprintf("encrypted(%s)", text)
	}
	return fmt.Sprintf("claim(%s)", text)
}
