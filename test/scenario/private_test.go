package scenario_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	inner       = "10.0.0.1"
	onlyPrivate = "exists only in a private zone"
)

// splitStory adds a private example.com to the public one.
func splitStory(t *testing.T, tell func(t *testing.T, w *world, private string)) {
	t.Helper()
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) { tell(t, w, w.AddZone("example.com", sim.Private())) })
}

// leaveDB stores db as the in-tree provider would.
func (w *world) leaveDB(zone, owner string) {
	w.Put(zone, set("db", "A", inner), claim("a-db", owner))
}

func (w *world) holdsIn(zone string, want ...string) {
	w.t.Helper()
	require.ElementsMatch(w.t, want, w.contents(zone))
}

func inZone(id string) string { return "webhook/aws-hosted-zone-id=" + id }

func TestAPrivateRecordStaysPrivate(t *testing.T) {
	for name, zones := range map[string]int{"one private zone": 1, "two": 2} {
		t.Run(name, func(t *testing.T) {
			splitStory(t, func(t *testing.T, w *world, private string) {
				w.leaveDB(private, "b")
				last := private
				if zones > 1 {
					last = w.AddZone("example.com", sim.Private())
				}
				b := w.sidecar("b")
				for _, db := range []*endpoint.Endpoint{
					ep("db", "A", inner), ep("db", "A", ip2), ep("db", "CNAME", elb), ep("db", "CNAME", "db.example.org"),
					ep("db", "A", inner, "id=b", "aws/weight=1"), ep("db", "A", inner),
				} {
					b.settle(db)
					b.restart()
					b.settle(db)
					b.settle(db)
					w.holds()
					require.NotEmpty(t, w.contents(last))
					b.reports("notice", onlyPrivate)
					for _, p := range b.problems() {
						require.EqualValues(t, "notice", p.Cause, p.Reason)
					}
				}
				w.holdsIn(last, "db A 10.0.0.1", "a-db claim(b)")
				b.settle()
				w.holdsIn(private)
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestAnObjectDecidesOnAPrivateRecord(t *testing.T) {
	splitStory(t, func(t *testing.T, w *world, private string) {
		w.leaveDB(private, "b")
		b := w.sidecar("b")
		b.settle(ep("db", "A", inner, inZone(private)))
		w.wrote()
		require.Empty(t, b.problems())

		b.sync(ep("db", "A", inner, inZone(w.zone)))
		w.holds("db A 10.0.0.1", "a-db claim(b)")
		b.settle(ep("db", "A", inner, inZone(w.zone)))
		b.settle(ep("db", "A", inner))
		w.holdsIn(private, w.contents(w.zone)...)
		require.Empty(t, b.problems())

		b.settle(ep("db", "A", inner, inZone(private)))
		b.restart()
		b.settle(ep("db", "A", inner))
		w.holds()
	})
}

func TestATakenOrStampedRecordStaysPrivate(t *testing.T) {
	for flag, owner := range map[string]string{"--take-over-from=a": "a", "--cluster-id=blue": "b", "--registry=noop": "b"} {
		t.Run(flag, func(t *testing.T) {
			splitStory(t, func(t *testing.T, w *world, private string) {
				w.leaveDB(private, owner)
				b := w.sidecar("b", flag)
				b.settle(ep("db", "A", ip2))
				b.settle(ep("db", "A", ip2))
				require.Contains(t, w.contents(private), "db A 192.0.2.2")
				w.holds()
			})
		})
	}
}

func TestTheSuccessorOfATakenRecordStaysPrivate(t *testing.T) {
	splitStory(t, func(t *testing.T, w *world, private string) {
		w.leaveDB(private, "a")
		w.sidecar("b", "--take-over-from=a", "--cluster-weight=1").settle(ep("db", "A", ip2))
		require.Contains(t, w.contents(private), "db A 192.0.2.2 id=b weight=1")
		w.holds()
	})
}

func TestAPrivateRecordDoesNotSucceedAnothersPublicOne(t *testing.T) {
	splitStory(t, func(_ *testing.T, w *world, private string) {
		w.leaveDB(private, "b")
		w.put(set("db", "A", ip1), claim("a-db", "a"))
		b := w.sidecar("b")
		b.refused("foreign", "owned by a", ep("db", "A", ip2))
		w.Remove(w.zone, set("db", "A", ip1), claim("a-db", "a"))
		b.rescan()
		b.settle(ep("db", "A", ip2))
		w.holds()
	})
}

func TestAFailedPublicWriteIsCompleted(t *testing.T) {
	for name, c := range map[string]struct {
		flags   []string
		restart bool
	}{"after a restart": {restart: true}, "with no claims": {flags: []string{"--registry=noop"}}} {
		t.Run(name, func(t *testing.T) {
			splitStory(t, func(t *testing.T, w *world, private string) {
				second := w.AddZone("example.com", sim.Private())
				mend := w.Inject(sim.Match{Op: sim.OpChange, ZoneID: w.zone}, sim.Fault{Err: sim.ErrAccessDenied})
				b := w.sidecar("b", c.flags...)
				b.refused("rejected", "IAM policy", ep("app", "A", ip1))
				b.refused("rejected", "IAM policy", ep("app", "A", ip2))
				w.holds()
				mend()
				if c.restart {
					b.restart()
				}
				time.Sleep(time.Hour)
				b.settle(ep("app", "A", ip2))
				require.Contains(t, w.contents(w.zone), "app A 192.0.2.2")
				w.holdsIn(private, w.contents(w.zone)...)
				w.holdsIn(second, w.contents(w.zone)...)
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestNothingIsPublishedBesideAnUnreadPrivateZone(t *testing.T) {
	for name, hide := range map[string]func(*world) (private string, mend func(), flags []string){
		"a zone": func(w *world) (string, func(), []string) {
			private := w.AddZone("example.com", sim.Private())
			return private, w.Deny(private), nil
		},
		"an account": func(w *world) (string, func(), []string) {
			private := w.AddZone("example.com", sim.Private(), sim.Account("other", "dns"))
			mend := w.Inject(sim.Match{Actor: "dns"}, sim.Fault{Err: sim.ErrAccessDenied})
			return private, mend, []string{"--aws-zone-role=" + private + "=arn:aws:iam::222222222222:role/dns"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				private, mend, flags := hide(w)
				w.leaveDB(private, "b")
				w.put(set("old", "A", ip1), claim("a-old", "b"))
				wanted := []*endpoint.Endpoint{ep("db", "A", inner), ep("old", "A", ip2), ep("www", "A", ip1, inZone(w.zone)), ep("new", "A", ip1)}
				b := w.sidecar("b", flags...)
				_, _ = b.try(wanted...)
				b.refused("zone_unreadable", "may exist only in a private zone", wanted...)
				w.holds("old A 192.0.2.2", "a-old claim(b)", "www A 192.0.2.1", "a-www claim(b)")
				mend()
				b.rescan()
				b.settle(wanted...)
				require.Contains(t, w.contents(w.zone), "new A 192.0.2.1")
				require.NotContains(t, w.contents(w.zone), "db A 10.0.0.1")
			})
		})
	}
}

func TestAPublicCopyThatShowsUpLateIsNotDeleted(t *testing.T) {
	splitStory(t, func(t *testing.T, w *world, private string) {
		w.leaveDB(private, "b")
		w.leaveDB(w.zone, "b")
		mend := w.Deny(w.zone)
		b := w.sidecar("b")
		b.sync(ep("db", "A", inner))
		adjusted, err := b.Registry.AdjustEndpoints([]*endpoint.Endpoint{ep("db", "A", ip2)})
		require.NoError(t, err)
		mend()
		b.rescan()
		update := &plan.Changes{UpdateOld: []*endpoint.Endpoint{ep("db", "A", inner)}, UpdateNew: adjusted}
		require.NoError(t, b.hook.ApplyChanges(t.Context(), update))
		b.restart()
		require.NoError(t, b.hook.ApplyChanges(t.Context(), update))
		b.settle(ep("db", "A", ip2))
		w.holds("db A 192.0.2.2", "a-db claim(b)")
	})
}

func TestANewRecordWaitsForItsObject(t *testing.T) {
	splitStory(t, func(t *testing.T, w *world, private string) {
		other := w.AddZone("example.org")
		cluster := &objects{settings: map[string]map[string]string{"ingress/a/old": nil}}
		b := w.sidecarWith(cluster, "b")
		b.settle(ep("old", "A", ip1, "resource=ingress/a/old"))

		clear(cluster.settings)
		wanted := []*endpoint.Endpoint{
			ep("db", "A", inner, "resource=ingress/a/db"), ep("old", "A", ip2, "resource=ingress/a/old"), ep("bare", "A", ip1),
			ep("www", "A", ip1, "resource=ingress/a/www", inZone(w.zone)), ep("app.example.org", "A", ip1, "resource=ingress/a/app"),
		}
		b.refused("invalid", "waits until its object can be read", wanted...)
		w.holds("old A 192.0.2.2", "a-old claim(b)", "bare A 192.0.2.1", "a-bare claim(b)", "www A 192.0.2.1", "a-www claim(b)")
		require.Len(t, w.contents(other), 2)
		require.NotContains(t, w.contents(private), "db A 10.0.0.1")

		cluster.settings["ingress/a/db"] = map[string]string{"aws/hosted-zone-id": private}
		b.settle(wanted...)
		require.Contains(t, w.contents(private), "db A 10.0.0.1")
		require.NotContains(t, w.contents(w.zone), "db A 10.0.0.1")
		require.Empty(t, b.problems())

		wanted[1] = ep("old", "A", ip2+"|"+inner, "resource=ingress/a/old")
		b.refused("invalid", "waits until its object can be read", wanted...)
		require.Contains(t, w.contents(w.zone), "old A 192.0.2.2")
	})
}

func TestANewRecordWaitsThoughThePrivateZoneIsAnotherInstallations(t *testing.T) {
	splitStory(t, func(_ *testing.T, w *world, _ string) {
		b := w.sidecarWith(&objects{}, "b", "--aws-zone-type=public")
		b.refused("invalid", "waits until its object can be read", ep("db", "A", inner, "resource=ingress/a/db"))
		w.holds()
	})
}

func TestWithNoKubernetesANewRecordGoesToBothZones(t *testing.T) {
	splitStory(t, func(_ *testing.T, w *world, private string) {
		w.sidecar("b").settle(ep("app", "A", ip1, "resource=ingress/a/app"))
		w.holds("app A 192.0.2.1", "a-app claim(b)")
		w.holdsIn(private, w.contents(w.zone)...)
	})
}

// merging has two Services with one host, and the zone that each names.
type merging struct {
	objects
	own, other string
}

func (m *merging) Settings(_ context.Context, ref kube.Ref) (settings map[string]string, err error) {
	if ref.Resource != "service/a/own" {
		return nil, errors.New("not found")
	}
	if m.own != "" {
		settings = map[string]string{"aws/hosted-zone-id": m.own}
	}
	if ref.Targets != "" && m.own != m.other {
		err = &kube.MergedError{Parts: []kube.Part{{Resource: "service/a/other", Zone: m.other}, {Resource: ref.Resource, Zone: m.own}}}
	}
	return settings, err
}

func TestMergedTargets(t *testing.T) {
	for name, c := range map[string]struct {
		own, other string
		refused    bool
	}{
		"each names its zone":       {"PUBLIC", "PRIVATE", true},
		"the other names private":   {"", "PRIVATE", true},
		"the label's names private": {"PRIVATE", "", true},
		"one that is not managed":   {"", "ELSEWHERE", true},
		"public and none":           {"", "PUBLIC", false},
		"two spellings":             {"PUBLIC", "/hostedzone/public", false},
	} {
		t.Run(name, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				w.RemoveZone(w.zone)
				w.zone = w.AddZone("example.com", sim.ID("PUBLIC"))
				w.AddZone("example.com", sim.ID("PRIVATE"), sim.Private())
				b := w.sidecarWith(&merging{own: c.own, other: c.other}, "b")
				merged := ep("app", "A", ip1+"|"+inner, "resource=service/a/own")
				if !c.refused {
					b.settle(merged)
					w.holds("app A 10.0.0.1 192.0.2.1", "a-app claim(b)")
					return
				}
				b.refused("invalid", "service/a/other names", merged)
				b.reports("invalid", "service/a/own names")
				w.wrote()

				b.settle(ep("app", "A", ip1, "resource=service/a/own"))
				require.Empty(t, b.problems())
				w.Reset()
				b.refused("invalid", "different zones", merged)
				w.wrote()
			})
		})
	}
}

func TestAMergeThatIsPublishedAlreadyIsOneStandingProblem(t *testing.T) {
	splitStory(t, func(t *testing.T, w *world, private string) {
		w.put(set("app", "A", ip1, inner), claim("a-app", "b"))
		b := w.sidecarWith(&merging{own: w.zone, other: private}, "b")
		for range 4 {
			b.refused("invalid", "different zones", ep("app", "A", ip1+"|"+inner, "resource=service/a/own"))
			require.Len(t, b.problems(), 1)
		}
		require.Zero(t, b.logged("problem ended"))
		w.wrote()
	})
}

func TestManyPrivateRecordsCostAnIdleSyncNothing(t *testing.T) {
	splitStory(t, func(t *testing.T, w *world, private string) {
		public := w.zone
		w.zone = private
		w.seed("db", 2000, "b")
		b, wanted := w.sidecar("b"), many("db", 2000, ip1)
		b.settle(wanted...)
		w.holdsIn(public)
		w.Reset()
		b.settle(wanted...)
		require.Zero(t, w.Requests("", sim.OpChange)+w.Requests("", sim.OpListSets))
		require.Len(t, b.problems(), 2000)
	})
}
