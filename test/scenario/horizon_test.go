package scenario_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// horizon is the endpoint of the host app, from an object that names a zone.
func horizon(zone, object, recordType, target string, options ...string) *endpoint.Endpoint {
	return ep("app", recordType, target,
		append(options, "resource=ingress/shop/"+object, "webhook/aws-hosted-zone-id="+zone)...)
}

// answers returns a zone's records, without their claims.
func (w *world) answers(zone string) []string {
	return slices.DeleteFunc(w.contents(zone), func(set string) bool { return strings.Contains(set, "claim(") })
}

func TestEachHorizonGetsItsOwnAnswer(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		outer, inner := horizon(w.zone, "outer", "CNAME", elb), horizon(" "+strings.ToLower(private), "inner", "CNAME", elb2)
		b := w.sidecar("b")
		b.settle(outer, inner)
		require.ElementsMatch(t, []string{"app A alias " + elb, "app AAAA alias " + elb}, w.answers(w.zone))
		require.ElementsMatch(t, []string{"app A alias " + elb2, "app AAAA alias " + elb2}, w.answers(private))
		require.Empty(t, b.problems())
		explained := status.Explain(full("app"), b.Provider.Dump(status.DumpFilter{Name: full("app")})).Verdicts
		require.Contains(t, explained, "app.example.com A in "+private+" is ours, and ingress/shop/inner wants it.")

		w.Reset()
		b.restart()
		changes, err := b.try(outer, inner)
		require.NoError(t, err)
		require.Equal(t, &plan.Changes{}, changes, "a restart is quiet")

		b.settle(outer, horizon(private, "inner", "A", ip1))
		require.Equal(t, []string{"app A 192.0.2.1"}, w.answers(private))
		b.settle(outer)
		require.Empty(t, w.contents(private))
		for _, batch := range w.Commits() {
			require.Equal(t, private, batch.ZoneID, "the other horizon is never written")
		}
		require.Empty(t, b.problems())
	})
}

func TestASetIdentifierWithNoRoutingOnlyTellsHorizonsApart(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		b := w.sidecar("b")
		b.settle(horizon(w.zone, "outer", "A", ip1, "id=public"), horizon(private, "inner", "A", ip2, "id=private"))
		w.holds("app A 192.0.2.1", "a-app claim(b)")
		require.Equal(t, []string{"app A 192.0.2.2"}, w.answers(private))

		b.settle(horizon(w.zone, "outer", "A", ip1, "id=public", "webhook/aws-weight=5"))
		b.settle(horizon(w.zone, "outer", "A", ip1, "id=public"))
		require.Equal(t, []string{"app A 192.0.2.1 id=public weight=5"}, w.answers(w.zone), "a member keeps its routing")
	})
}

func TestTheDeleteOfOneHorizonIsHeld(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private, k := w.AddZone("example.com", sim.Private()), newKubernetes("uid")
		k.ingress("outer", "app", "A", ip1)
		k.ingress("inner", "app", "A", ip2)
		outer, inner := horizon(w.zone, "outer", "A", ip1), horizon(private, "inner", "A", ip2)
		b := w.sidecarWith(k, "b")
		b.settle(outer, inner)
		for _, wanted := range [][]*endpoint.Endpoint{{outer}, {outer}, {outer, inner}, {outer}} {
			b.sync(wanted...)
			require.Equal(t, []string{"app A 192.0.2.2"}, w.answers(private))
			require.Equal(t, len(wanted) == 1, len(b.faults()) == 1, "%v", b.faults())
			b.restart()
		}
		b.sync(outer)
		require.Equal(t, []any{private, "ingress/shop/inner"}, []any{b.faults()[0].Zone, b.faults()[0].Resource})

		delete(k.hosts, "ingress/shop/outer")
		b.sync()
		require.Empty(t, w.answers(w.zone), b.faults())
		require.Equal(t, []string{"app A 192.0.2.2"}, w.answers(private), "the other object's end does not end the hold")
		_, err := b.Provider.ApproveDeletes("")
		require.NoError(t, err)
		b.settle()
		require.Empty(t, w.contents(private))
	})
}

func TestAMistakeInOneHorizonLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		broken func(zone string) *endpoint.Endpoint
		reason string
	}{
		"no such zone": {func(string) *endpoint.Endpoint { return horizon("ZTYPO", "inner", "A", ip2) }, "no zone with that id"},
		"not an id":    {func(string) *endpoint.Endpoint { return horizon("my zone", "inner", "CNAME", elb) }, "id of a hosted zone"},
		"a bad target": {func(zone string) *endpoint.Endpoint { return horizon(zone, "inner", "A", "10.1") }, "10.1"},
	} {
		t.Run(name, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				private := w.AddZone("example.com", sim.Private())
				b := w.sidecar("b")
				b.settle(horizon(w.zone, "outer", "A", ip1), horizon(private, "inner", "A", ip2))
				for range 2 {
					b.restart()
					for range 3 {
						_, _ = b.try(horizon(w.zone, "outer", "A", ip3), c.broken(private))
					}
					require.Equal(t, []string{"app A 192.0.2.3"}, w.answers(w.zone))
					require.Equal(t, []string{"app A 192.0.2.2"}, w.answers(private))
					b.reports("invalid", c.reason)
					require.False(t, slices.ContainsFunc(b.faults(), func(p status.Problem) bool {
						return p.Zone == w.zone || p.Cause == "unapplied"
					}), "%v", b.faults())
				}
			})
		})
	}
}

func TestAnObjectWithNoZoneCannotJoinASplitHorizon(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		b := w.sidecar("b")
		b.settle(horizon(w.zone, "outer", "A", ip1), horizon(private, "inner", "A", ip2),
			ep("app", "A", ip3, "resource=service/shop/third"), ep("app", "TXT", "both"))
		require.ElementsMatch(t, []string{"app A 192.0.2.1", `app TXT "both"`}, w.answers(w.zone))
		require.ElementsMatch(t, []string{"app A 192.0.2.2", `app TXT "both"`}, w.answers(private))
		b.reports("invalid", "name its zone")
	})
}

func TestHorizonsStayApartWhileTheirObjectsCannotBeRead(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		k := &objects{settings: map[string]map[string]string{
			"ingress/a/outer": {"aws/hosted-zone-id": w.zone}, "ingress/a/inner": {"aws/hosted-zone-id": private},
		}}
		outer := ep("app", "CNAME", "outer.example.org", "resource=ingress/a/outer")
		inner := ep("app", "CNAME", "inner.example.org", "resource=ingress/a/inner")
		b := w.sidecarWith(k, "b", "--policy=upsert-only")
		b.settle(outer, inner)
		clear(k.settings)
		b.restart()
		inner.Targets[0] = "moved.example.org"
		b.settle(outer, inner)
		require.Equal(t, []string{"app CNAME moved.example.org"}, w.answers(private))
		for range 2 {
			_, _ = b.try(inner)
		}
		require.Equal(t, []string{"app CNAME outer.example.org"}, w.answers(w.zone), "the private answer is not published")
	})
}

// Objects come, go, change and swap zones, with restarts between. Each zone ends with
// its own object's answer, and one whose object has not changed is not written.
func TestSoakRandomHorizons(t *testing.T) {
	for seed := range uint64(25) {
		storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
			r := rand.New(rand.NewPCG(seed, 0))
			zones := []string{w.zone, w.AddZone("example.com", sim.Private()), w.AddZone("example.com", sim.Private())}
			b, wanted := w.sidecar("b"), map[string]*endpoint.Endpoint{}
			for step := range 15 {
				changed := map[string]bool{}
				for range 1 + r.IntN(2) {
					zone, other := zones[r.IntN(3)], zones[r.IntN(3)]
					changed[zone] = true
					switch was, object := wanted[zone], fmt.Sprint(step, zone); {
					case was != nil && r.IntN(3) == 0:
						delete(wanted, zone)
					case was != nil && wanted[other] == nil:
						was.SetProviderSpecificProperty("webhook/aws-hosted-zone-id", other)
						wanted[other], changed[other] = was, true
						delete(wanted, zone)
					case r.IntN(2) == 0:
						wanted[zone] = horizon(zone, object, "A", fmt.Sprint("192.0.2.", step))
					default:
						wanted[zone] = horizon(zone, object, "CNAME", fmt.Sprint("t", step, ".example.org"))
					}
				}
				if r.IntN(3) == 0 {
					b.restart()
				}
				var all []*endpoint.Endpoint
				for _, zone := range zones {
					if wanted[zone] != nil {
						all = append(all, wanted[zone])
					}
				}
				w.Reset()
				b.sync(all...)
				b.settle(all...)
				for _, zone := range zones {
					want := []string{}
					if e := wanted[zone]; e != nil {
						want = append(want, "app "+e.RecordType+" "+e.Targets[0])
					}
					require.Equal(t, want, w.answers(zone), "seed %d, step %d", seed, step)
				}
				for _, batch := range w.Commits() {
					require.True(t, changed[batch.ZoneID], "seed %d, step %d", seed, step)
				}
				require.Empty(t, b.problems(), "seed %d, step %d", seed, step)
			}
		})
	}
}

func TestWebhookAliasChoosesTheFormOfOneRecord(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "CNAME", elb), ep("v4", "CNAME", elb), ep("other", "CNAME", elb))
		wanted := []*endpoint.Endpoint{
			ep("app", "CNAME", elb, "webhook/alias= False", "alias=true"), ep("v4", "CNAME", elb, "webhook/alias=a"),
			ep("other", "CNAME", elb),
		}
		b.settle(wanted...)
		want := []string{"app CNAME " + elb, "v4 A alias " + elb, "other A alias " + elb, "other AAAA alias " + elb}
		require.ElementsMatch(t, want, w.answers(w.zone))

		wanted[0] = ep("app", "CNAME", elb, "webhook/alias=cname")
		b.refused("invalid", `webhook-alias is "cname"; it must be true, false, A or AAAA`, wanted...)
		require.ElementsMatch(t, want, w.answers(w.zone))
	})
}

func TestSoakThousandsOfHorizonsWithARestartAndANameThatKeepsFailing(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		const names = 2000
		private := w.AddZone("example.com", sim.Private())
		wanted := []*endpoint.Endpoint{horizon(w.zone, "outer", "A", ip1), horizon(private, "inner", "A", "10.1")}
		for i := range names {
			for zone, target := range map[string]string{w.zone: ip1, private: ip2} {
				wanted = append(wanted, ep(fmt.Sprint("n", i), "A", target,
					fmt.Sprint("resource=ingress/", zone, "/n", i), "webhook/aws-hosted-zone-id="+zone))
			}
		}
		b := w.sidecar("b")
		for round := range 6 {
			_, _ = b.try(wanted...)
			if round == 0 {
				b.restart()
			}
			time.Sleep(time.Minute)
		}
		require.Len(t, w.answers(w.zone), names+1)
		require.Len(t, w.answers(private), names)
		require.NotContains(t, strings.Join(w.answers(w.zone), " "), ip2)
		require.Len(t, b.problems(), 1)
		require.Equal(t, []string{private, "ingress/shop/inner"}, []string{b.problems()[0].Zone, b.problems()[0].Resource})
	})
}
