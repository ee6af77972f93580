package scenario_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestSoakZonesThatDenyWritesAreOneLine(t *testing.T) {
	for _, names := range []int{100, 1000} {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			var wanted []*endpoint.Endpoint
			for z := range 10 {
				w.AddZone(fmt.Sprintf("z%d.org", z))
				for i := range names {
					wanted = append(wanted, ep(fmt.Sprintf("n%d.z%d.org", i, z), "A", ip1))
				}
			}
			w.RateLimits(true)
			w.Latency(150 * time.Millisecond)
			w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrAccessDenied})
			b := w.sidecar("b")
			b.keepSyncing(3, wanted...)
			text := b.shows(false, "10 zones", fmt.Sprintf("and %d more", len(wanted)-1), "allow route53:ChangeResourceRecordSets")
			require.Equal(t, 1, strings.Count(text, "\nrejected "), text)
			require.NotContains(t, text, "queued")
		})
	}
}

func TestNoCauseHidesAnother(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		wanted := []*endpoint.Endpoint{ep("zzz", "A", "nonsense")}
		for i := range 200 {
			prefix := fmt.Sprintf("o%d-", i)
			w.seed(prefix, 2, fmt.Sprint("owner", i))
			wanted = append(wanted, many(prefix, 2, ip2)...)
		}
		b := w.sidecar("b")
		b.keepSyncing(2, wanted...)
		b.shows(false, "nonsense", "and 176 more (--all lists them)")
		require.Equal(t, 400, strings.Count(display.Text(b.Provider.Status(t.Context()), true), "\nforeign "))
	})
}

func TestTheLastTagsStand(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.zone = w.AddZone("example.com", sim.Private(), sim.Tag("team", "dns"))
		b := w.sidecar("b", "--aws-zone-tags=team=dns")
		b.settle(ep("app", "A", ip1))
		mend := w.Inject(sim.Match{Op: sim.OpListTags}, sim.Fault{Err: sim.ErrAccessDenied})
		time.Sleep(6 * time.Minute)
		b.settle(ep("app", "A", ip2))
		require.Empty(t, b.problems())
		b.keepSyncing(10, ep("app", "A", ip3))
		b.shows(false, "route53:ListTagsForResources")
		w.holds("app A 192.0.2.3", "a-app claim(b)")
		mend()
		b.keepSyncing(2, ep("app", "A", ip3))
		b.shows(true)
	})
}

func TestAGuardrailIsNamed(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.RemoveZone(w.zone)
		w.zone = w.AddZone("example.com", sim.ActiveRecordCheck())
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		w.Resolve(full("app"), "A")
		b.refused("rejected", "guardrail ACTIVE_RECORD_CHECK keeps a record while anyone queries it")
		b.keepSyncing(60)
		w.holds()
		b.shows(true)
	})
}

func TestAZoneOfCloudMapIsLeftOut(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddZone("example.com", sim.Private(), sim.CloudMap())
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		w.holds("app A 192.0.2.1", "a-app claim(b)")
		require.NotContains(t, b.shows(true, "belongs to servicediscovery.amazonaws.com"), "IAM")
	})
}

func TestAnAliasToAnAddressIsAPlainRecord(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1, "alias=true"), ep("app", "AAAA", "2001:db8::1", "alias=true"))
		w.holds("app A 192.0.2.1", "a-app claim(b)", "app AAAA 2001:db8::1", "aaaa-app claim(b)")
		b.shows(true, "no alias can point")
	})
}

func TestRivalObjectsAreBothNamed(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "CNAME", elb, "resource=service/a/one"), ep("app", "CNAME", elb2, "resource=service/b/two"))
		explained := status.Explain(full("app"), b.Provider.Dump(status.DumpFilter{Name: full("app")}))
		require.Contains(t, explained.Verdicts[0], "service/a/one and service/b/two want it, with different values")
		b.shows(true, "only one gets it")
		b.settle(ep("app", "CNAME", elb, "resource=service/a/one"), ep("app", "CNAME", elb, "resource=service/b/two"))
		require.Empty(t, b.problems())
	})
}

func TestAnAliasIsAnnouncedOnce(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddZone("example.com", sim.Private())
		k := readable()
		b := w.sidecarWith(k, "b", "--events-emit=RecordReady")
		b.settle(ep("app", "CNAME", elb, "resource=ingress/shop/app"), checked("plain", ""))
		require.Equal(t, []string{"ingress/shop/app RecordReady"}, k.events)
		b.restart()
		w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrAccessDenied})
		b.refused("rejected", "", ep("app", "CNAME", elb2, "resource=ingress/shop/app"), checked("plain", ""))
		require.NotContains(t, k.events[1:], "ingress/shop/app RecordReady")
	})
}

func TestTheEndOfAProblemIsAnEvent(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		k := readable()
		b := w.sidecarWith(k, "b")
		b.refused("invalid", "aws-weight", checked("app", "", "id=b", "webhook/aws-weight=lots"))
		b.settle(checked("app", "", "id=b", "webhook/aws-weight=1"))
		require.Equal(t, []string{"ingress/shop/app Route53Invalid", "ingress/shop/app Route53Resolved"}, k.events)
	})
}

func TestAWildcardSettlesBesideItsNamesake(t *testing.T) {
	for _, kind := range [][]string{{"A", ip1, ip2, ip3}, {"CNAME", elb, elb2, "lb-3.us-east-1.elb.amazonaws.com"}} {
		star, namesake, moved := ep("*.x", kind[0], kind[1]), ep("any.x", kind[0], kind[2]), ep("*.x", kind[0], kind[3])
		for _, steps := range [][][]*endpoint.Endpoint{
			{{star, namesake}, {moved, namesake}, {star}},
			{{star}, {star, namesake}, {namesake}},
			{{namesake}, {star, namesake}, {moved}, {moved, namesake}},
		} {
			story(t, func(t *testing.T, w *world) {
				b := w.sidecar("b", "--txt-wildcard-replacement=any", "--deletion-guard-percent=100")
				for _, wanted := range steps {
					b.keepSyncing(3, wanted...)
					b.restart()
					w.Reset()
					b.keepSyncing(3, wanted...)
					w.wrote()
					require.Empty(t, b.problems())
				}
				b.settle()
				w.holds()
			})
		}
	}
}

func TestAFixIsSpeltAsTheChartsValue(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 1, "green")
		b := w.sidecar("b", "--chart")
		b.sync(many("app", 1, ip2)...)
		require.Equal(t, 1, b.logged("set `takeOverFrom: [green]` or run `webhook transfer --from=green app00000.example.com`"))
	})
}
