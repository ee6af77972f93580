package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	dnsplan "sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const ip = "192.0.2.1"

// unreachable is a Kubernetes whose objects cannot be read.
type unreachable struct{}

func (unreachable) EventsErr() error { return nil }

func (unreachable) ClusterUID(context.Context) (string, error) { return "", nil }

func (unreachable) Examine(context.Context, kube.Question) kube.Finding { return kube.CannotTell }

func (unreachable) Event(_, _, _, _ string) {}
func (unreachable) Settings(context.Context, kube.Ref) (map[string]string, error) {
	return nil, errors.New("timeout")
}

// start returns a provider of owner b, over a simulator whose zone example.com has the sets.
func start(t testing.TB, sets []sim.RecordSet, flags ...string) (*provider.Provider, *sim.Sim) {
	aws := sim.New(sim.Options{})
	aws.AddHealthCheck("h")
	aws.Put(aws.AddZone("example.com"), sets...)
	cfg, err := config.ParseServe(append(flags, "--txt-owner-id=b", "--take-over-annotation=all")...)
	require.NoError(t, err)
	s, err := sidecar.New(t.Context(), cfg, sidecar.World{
		Objects: unreachable{},
		Connect: func(context.Context, route53.Identity) (route53.API, error) { return aws.Client("b"), nil },
	})
	require.NoError(t, err)
	t.Cleanup(s.Store.Close)
	return s.Provider, aws
}

// run is a subtest on virtual time.
func run(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func ep(name, recordType, targets string, options ...string) *endpoint.Endpoint {
	e := harness.Endpoint(name+".example.com", recordType, targets, options...)
	e.Labels[endpoint.OwnerLabelKey] = "b"
	return e
}

// owned returns an A record, and its claim unless the owner is "".
func owned(name, owner string) []sim.RecordSet {
	sets := []sim.RecordSet{sim.Set(name+".example.com", "A", 300, ip)}
	if owner != "" {
		sets = append(sets, sim.Set("a-"+name+".example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=`+owner+`"`))
	}
	return sets
}

func brief(endpoints []*endpoint.Endpoint) string {
	var out []string
	for _, e := range endpoints {
		text := strings.TrimSuffix(e.DNSName, ".example.com") + " " + e.RecordType + " owner=" + e.Labels[endpoint.OwnerLabelKey]
		for _, p := range e.ProviderSpecific {
			text += " " + p.Name + "=" + p.Value
		}
		out = append(out, text)
	}
	return strings.Join(out, "; ")
}

func records(t *testing.T, p *provider.Provider) string {
	body, err := p.Records(t.Context())
	require.NoError(t, err)
	var endpoints []*endpoint.Endpoint
	require.NoError(t, json.Unmarshal(body, &endpoints))
	return brief(endpoints)
}

func causes(p *provider.Provider) (out []plan.Cause) {
	for _, problem := range p.Dump(status.DumpFilter{}).Problems {
		out = append(out, problem.Cause)
	}
	return out
}

func TestRecords(t *testing.T) {
	for name, c := range map[string]struct{ owner, flag, want string }{
		"ours":                       {"b", "--adopt=never", "app A owner=b"},
		"foreign":                    {"a", "--adopt=always", "app A owner=a"},
		"unowned":                    {"", "--adopt=never", "app A owner="},
		"hidden, to be adopted":      {"", "--adopt=always", ""},
		"hidden, to be taken over":   {"a", "--take-over-from=a", ""},
		"marked, to get our cluster": {"b", "--cluster-id=blue", "app A owner=b webhook/route53-rewrite=true"},
		"filtered out":               {"b", "--exclude-domains=app.example.com", ""},
	} {
		run(t, name, func(t *testing.T) {
			p, _ := start(t, owned("app", c.owner), c.flag)
			require.Equal(t, c.want, records(t, p))
		})
	}
}

func TestAListThatIsTooLargeIsAProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := start(t, owned("app", "b"), "--max-body-size=20")
		_, err := p.Records(t.Context())
		require.ErrorContains(t, err, "--domain-filter")
		require.Equal(t, []plan.Cause{plan.CauseTooLarge}, causes(p))
	})
}

func TestAdjust(t *testing.T) {
	member := sim.Weighted(sim.Set("member.example.com", "A", 300, ip), "x", 9)
	member.HealthCheckId = new("h")
	for name, c := range map[string]struct {
		in   *endpoint.Endpoint
		want string
	}{
		"null":                     {nil, ""},
		"a name is respelled":      {ep("APP", "a", ip), "app A owner=b"},
		"half of an in-zone pair":  {ep("www", "CNAME", "app.example.com", "alias=true"), "www A owner=b alias=true aws/evaluate-target-health=true"},
		"a pin to an unknown zone": {ep("app", "A", ip, "aws/hosted-zone-id=Z1"), "app A owner=b aws/hosted-zone-id=Z1"},
		"a needless take-over":     {ep("app", "A", ip, "webhook/take-over-from=a"), "app A owner=b"},
		"stored settings stay":     {ep("member", "A", ip, "id=x", "resource=ingress/ns/x"), "member A owner=b aws/health-check-id=h aws/weight=9"},
		"from routed to simple":    {ep("member", "A", ip, "resource=ingress/ns/x"), "member A owner=b"},
	} {
		run(t, name, func(t *testing.T) {
			p, _ := start(t, append(owned("app", "b"), member))
			require.Equal(t, c.want, brief(adjust(t, p, []*endpoint.Endpoint{c.in})))
		})
	}
}

func TestWhatRoute53WouldRejectIsNotSent(t *testing.T) {
	for name, bad := range map[string]*endpoint.Endpoint{
		"a check with no routing": ep("app", "A", ip, "aws/health-check-id=h"),
		"an unchecked PRIMARY":    ep("app", "A", ip, "id=x", "aws/failover=PRIMARY"),
		"a DNAME":                 ep("app", "DNAME", "a.test"),
		"a wildcard NS":           ep("*", "NS", "ns.test"),
	} {
		run(t, name, func(t *testing.T) {
			p, aws := start(t, owned("app", "b"))
			err := p.Apply(t.Context(), &dnsplan.Changes{Create: adjust(t, p, []*endpoint.Endpoint{bad, ep("good", "A", ip)})})
			require.ErrorIs(t, err, provider.ErrRefused)
			require.Equal(t, []plan.Cause{plan.CauseInvalid}, causes(p))
			require.Len(t, aws.Batches(), 1)
			require.Equal(t, "app A owner=b; good A owner=b", records(t, p))
		})
	}
}

func TestTheAnswerNamesTheFirstRefusalByKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := start(t, owned("app", "a"))
		err := p.Apply(t.Context(), &dnsplan.Changes{Create: []*endpoint.Endpoint{ep("zebra", "A", "bad"), ep("app", "A", ip)}})
		require.ErrorContains(t, err, "2 refused, among them app.example.com A")
	})
}

func TestHeldDeletesGoOnceApproved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, aws := start(t, owned("app", "b"), "--deletion-guard-names=0")
		changes := &dnsplan.Changes{Delete: []*endpoint.Endpoint{ep("app", "A", ip)}}
		require.NoError(t, p.Apply(t.Context(), changes))
		require.Len(t, aws.Batches(), 1, "the stamp")
		require.Contains(t, records(t, p), "app A owner=b")
		require.Equal(t, []plan.Cause{plan.CauseHeld}, causes(p))

		_, err := p.ApproveDeletes(p.Dump(status.DumpFilter{}).Hold.ID)
		require.NoError(t, err)
		require.NoError(t, p.Apply(t.Context(), changes))
		require.Empty(t, records(t, p))
	})
}

// BenchmarkSync adjusts 2,000 names and lists them. What is wanted changes each time, so the list is built again.
func BenchmarkSync(b *testing.B) {
	var sets []sim.RecordSet
	var wanted []*endpoint.Endpoint
	for i := range 2000 {
		name := fmt.Sprint("n", i)
		sets, wanted = append(sets, owned(name, "b")...), append(wanted, ep(name, "A", ip))
	}
	p, _ := start(b, sets, "--aws-zones-cache-duration=1h")
	for i := 0; b.Loop(); i++ {
		adjust(b, p, append([]*endpoint.Endpoint{ep(fmt.Sprint("new", i), "CNAME", "lb.us-east-1.elb.amazonaws.com")}, wanted...))
		_, err := p.Records(b.Context())
		require.NoError(b, err)
	}
}

func adjust(t testing.TB, p *provider.Provider, endpoints []*endpoint.Endpoint) (adjusted []*endpoint.Endpoint) {
	answer, err := p.Adjust(t.Context(), textsOf(t, endpoints))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(answer, &adjusted))
	return adjusted
}
