package scenario_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// kubernetes is a cluster whose objects each name one host. Only a test changes it, and only between syncs.
type kubernetes struct {
	uid      string
	hosts    map[string]string
	editedAt map[string]time.Time
	silent   bool
}

func newKubernetes(uid string) *kubernetes {
	return &kubernetes{uid: uid, hosts: map[string]string{}, editedAt: map[string]time.Time{}}
}

func (*kubernetes) Settings(context.Context, kube.Ref) (map[string]string, error) { return nil, nil }

func (*kubernetes) Event(_, _, _, _ string) {}

func (*kubernetes) EventsErr() error { return nil }

func (k *kubernetes) ClusterUID(context.Context) (string, error) {
	if k.silent {
		return "", errors.New("no answer")
	}
	return k.uid, nil
}

func (k *kubernetes) Examine(_ context.Context, q kube.Question) kube.Finding {
	switch host, exists := k.hosts[q.Resource]; {
	case k.silent:
		return kube.Unanswered
	case !exists:
		return kube.Gone
	case !q.Since.IsZero() && k.editedAt[q.Resource].After(q.Since):
		return kube.Edited
	case host == q.Host:
		return kube.NamesHost
	}
	return kube.LacksHost
}

// ingress creates or edits one, and returns its endpoint.
func (k *kubernetes) ingress(name, host, recordType, target string) *endpoint.Endpoint {
	resource := "ingress/shop/" + name
	if _, exists := k.hosts[resource]; exists {
		time.Sleep(time.Second)
		k.editedAt[resource] = time.Now()
	}
	k.hosts[resource] = full(host)
	return ep(host, recordType, target, "resource="+resource)
}

func (k *kubernetes) ingresses(prefix string, n int) (out []*endpoint.Endpoint) {
	for i := range n {
		name := fmt.Sprintf("%s%05d", prefix, i)
		out = append(out, k.ingress(name, name, "A", ip1))
	}
	return out
}

func (k *kubernetes) remove(name string) { delete(k.hosts, "ingress/shop/"+name) }

func TestARecordIsHeldWhileItsObjectNamesIt(t *testing.T) {
	ends := map[string]func(*kubernetes, *cluster){
		"approved":          func(_ *kubernetes, b *cluster) { b.approve() },
		"the object goes":   func(k *kubernetes, _ *cluster) { k.remove("app00003") },
		"it drops the host": func(k *kubernetes, _ *cluster) { k.ingress("app00003", "other", "A", ip1) },
	}
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				k := newKubernetes("one")
				b, all := w.sidecarWith(k, "b"), k.ingresses("app", 4)
				b.settle(all...)
				b.restart()
				b.sync(all[:3]...)
				require.Equal(t, "ingress/shop/app00003", b.problems()[0].Resource)
				b.reports("held", "its object still names it")

				k.ingress("app00003", "app00003", "A", ip1)
				b.sync(all[:3]...)
				b.restart()
				b.sync(all[:3]...)
				require.Equal(t, 4, w.count("app"), "a later edit ends no hold")

				end(k, b)
				b.settle(all[:3]...)
				require.Equal(t, 3, w.count("app"))
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestARecordOutlastsTheLossOfItsAddress(t *testing.T) {
	for _, back := range [][2]string{{"CNAME", elb}, {"CNAME", elb2}, {"A", ip1}, {"CNAME", "x.example.org"}} {
		t.Run(back[1], func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				k := newKubernetes("one")
				b := w.sidecarWith(k, "b")
				b.settle(k.ingress("app", "app", "CNAME", elb))
				w.watch("app")
				b.sync()
				b.sync()
				require.Len(t, b.problems(), 2)
				b.settle(ep("app", back[0], back[1], "resource=ingress/shop/app"))
				require.Empty(t, b.problems())
				for _, s := range w.contents(w.zone) {
					require.True(t, !strings.HasPrefix(s, "app ") || strings.HasSuffix(s, back[1]), s)
				}
			})
		})
	}
}

func TestDeletesWithAReasonNeedNoApproval(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		k := newKubernetes("one")
		b, all := w.sidecarWith(k, "b"), k.ingresses("app", 5)
		b.settle(all...)
		all[0] = k.ingress("app00000", "renamed", "A", ip1)
		k.ingress("app00004", "app00004", "A", ip1) // another class
		b.settle(all[:4]...)
		require.Equal(t, []int{3, 1}, []int{w.count("app"), w.count("renamed")})
		clear(k.hosts)
		b.settle()
		w.holds()
		require.Empty(t, b.problems())
	})
}

func TestAnEditBeforeTheLastSyncThatWantedARecordIsNoReason(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		k := newKubernetes("one")
		b, all := w.sidecarWith(k, "b"), k.ingresses("app", 1)
		b.settle(all...)
		b.sync(k.ingresses("app", 1)...)
		b.sync()
		require.Equal(t, 1, w.count("app"))
	})
}

func TestADeleteWaitsForKubernetes(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		once(t, func(t *testing.T, w *world) {
			k := newKubernetes("one")
			b, all := w.sidecarWith(k, "b"), k.ingresses("app", 2)
			b.settle(all...)
			k.remove("app00001")
			if k.silent = true; restarts {
				b.restart()
			}
			wanted := []*endpoint.Endpoint{all[0], k.ingress("new", "new", "A", ip1)}
			b.sync(wanted...)
			b.sync(wanted...)
			require.Equal(t, []int{2, 1}, []int{w.count("app"), w.count("new")})
			b.reports("queued", "waits until Kubernetes says")

			k.silent = false
			b.settle(wanted...)
			clear(k.hosts)
			b.restart()
			b.settle()
			w.holds()
			require.Empty(t, b.problems())
		})
	}
}

func TestAClaimFollowsItsRecordToAnotherObject(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		k := newKubernetes("one")
		b := w.sidecarWith(k, "b")
		old, next := k.ingress("old", "app", "A", ip1), k.ingress("next", "app", "A", ip1)
		b.settle(old)
		w.Reset()
		for range 3 {
			b.sync(next)
			b.sync(old)
		}
		w.wrote()

		k.remove("old")
		b.settle(next)
		b.restart()
		b.sync()
		require.Equal(t, 1, w.count("app"))
		require.Equal(t, "ingress/shop/next", b.problems()[0].Resource)
	})
}

func TestAnObjectWhoseNameWasCutIsNotTakenForGone(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		k := newKubernetes("one")
		b := w.sidecarWith(k, "b")
		var all []*endpoint.Endpoint
		for _, host := range []string{"app1", "app2", "app3"} {
			all = append(all, k.ingress(strings.Repeat("long-", 45)+host, host, "A", ip1))
		}
		b.settle(all...)
		b.restart()
		b.sync()
		require.Equal(t, 3, w.count("app"))
	})
}

func TestSoakThousandsOfDeletesAreJudgedAtOnce(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		k := newKubernetes("one")
		b, all := w.sidecarWith(k, "b", w.journal(), "--aws-changes-per-second=100000"), k.ingresses("app", 4000)
		b.settle(all...)
		w.rejects("a-app01234.")
		for _, e := range all[:100] {
			delete(k.hosts, e.Labels[endpoint.ResourceLabelKey])
		}
		_, _ = b.try()
		require.EqualValues(t, 4000, b.metric("held_deletes"))
		b.restart()
		_, _ = b.try()
		require.EqualValues(t, 4000, b.metric("held_deletes"))
		require.Len(t, b.standing(), 2, "those whose objects name them, and those that pass the thresholds with them")

		b.sync(all[100:]...)
		require.Equal(t, 4000, w.count("app"))
		require.Len(t, b.problems(), 100)
	})
}

// rejects makes Route 53 reject every batch that has a set whose name starts with a text.
func (w *world) rejects(prefix string) {
	w.When(sim.Match{Op: sim.OpChange}, func(c sim.Call) (f sim.Fault) {
		for _, change := range c.Changes {
			if name := *change.ResourceRecordSet.Name; strings.HasPrefix(name, prefix) {
				why := name + " is not to be changed"
				f.Err = &types.InvalidChangeBatch{Messages: []string{why}, Message: &why}
			}
		}
		return f
	})
}

func TestTwoClustersWithOneOwnerIDKeepEachOthersRecords(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		k1, k2 := newKubernetes("one"), newKubernetes("two")
		one, two := w.sidecarWith(k1, "b"), w.sidecarWith(k2, "b")
		blue, green := k1.ingresses("blue", 2), k2.ingresses("green", 2)
		for range 3 {
			one.sync(blue...)
			two.sync(green...)
			one.rescan()
			two.rescan()
		}
		require.Equal(t, []int{2, 2}, []int{w.count("blue"), w.count("green")})
		require.Len(t, one.problems(), 2)
		one.reports("twin", "give each its own --txt-owner-id or --cluster-id, and if none does, run `webhook retire --from=b")

		k1.remove("blue00001")
		k2.remove("green00001")
		one.restart()
		two.restart()
		one.sync(blue[:1]...)
		two.sync(green[:1]...)
		require.Equal(t, []int{1, 1}, []int{w.count("blue"), w.count("green")})
	})
}

func TestTwoClustersDoNotTakeTurnsStampingARecord(t *testing.T) {
	for _, object := range []string{"app", "named-otherwise"} {
		t.Run(object, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				k1, k2 := newKubernetes("one"), newKubernetes("two")
				one, two := w.sidecarWith(k1, "b"), w.sidecarWith(k2, "b")
				first, second := k1.ingress("app", "app", "A", ip1), k2.ingress(object, "app", "A", ip1)
				one.settle(first)
				two.settle(second)
				w.Reset()
				for range 3 {
					one.rescan()
					one.settle(first)
					two.rescan()
					two.settle(second)
					one.restart()
					two.restart()
				}
				w.wrote()
				require.Empty(t, slices.Concat(one.problems(), two.problems()))

				clear(k1.hosts)
				one.sync()
				require.Equal(t, 1, w.count("app"), "the old cluster's end takes nothing from the new")
			})
		})
	}
}

func TestNorDoThree(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		var all []*cluster
		for _, uid := range []string{"one", "two", "three"} {
			all = append(all, w.sidecarWith(newKubernetes(uid), "b"))
		}
		for range 2 {
			w.Reset()
			for _, c := range all {
				c.rescan()
				c.settle(ep("app", "A", ip1))
			}
		}
		w.wrote()
	})
}

func TestARebuiltClusterTakesOverTheNamesThatItWants(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		k := newKubernetes("one")
		w.sidecarWith(k, "b").settle(k.ingress("lb", "lb", "CNAME", elb), k.ingress("ip", "ip", "CNAME", elb),
			k.ingress("web", "web", "A", ip1), k.ingress("same", "same", "A", ip1))
		w.watch("lb", "ip", "web")
		k = newKubernetes("two")
		b := w.sidecarWith(k, "b")
		b.settle(k.ingress("lb", "lb", "CNAME", elb2), k.ingress("ip", "ip", "A", ip2),
			k.ingress("web", "web", "CNAME", "x.example.org"), k.ingress("same", "same", "A", ip1))
		w.holds("lb A alias "+elb2, "lb AAAA alias "+elb2, "cname-lb claim(b)", "aaaa-lb claim(b)", "ip A 192.0.2.2", "a-ip claim(b)",
			"web CNAME x.example.org", "cname-web claim(b)", "same A 192.0.2.1", "a-same claim(b)")
		require.Empty(t, b.problems())

		k.remove("same")
		b.restart()
		b.sync(ep("lb", "CNAME", elb2), ep("ip", "A", ip2), ep("web", "CNAME", "x.example.org"))
		require.Zero(t, w.count("same"))
	})
}

func TestAnAAAAThatWasNeverWantedStaysBesideAnAThatStays(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		w.inTree("b").settle(ep("app", "A", ip1), ep("app", "AAAA", "2001:db8::1"))
		b := w.sidecarWith(newKubernetes("one"), "b")
		for range 3 {
			b.sync(ep("app", "A", ip1))
		}
		require.Equal(t, 2, w.count("app"))
		b.reports("twin", "never wanted")
	})
}

func TestTheAutomaticIDChangesNoRecordAndBindsNobodyElse(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		k := newKubernetes("one")
		wanted := []*endpoint.Endpoint{k.ingress("app", "app", "A", ip1), k.ingress("lb", "lb", "CNAME", elb)}
		w.inTree("b").settle(append(wanted, ep("left", "A", ip1))...)
		before := w.contents(w.zone)
		b := w.sidecarWith(k, "b")
		for range 3 {
			b.sync(wanted...)
		}
		require.Subset(t, w.contents(w.zone), before)
		require.Len(t, b.problems(), 1)
		b.reports("twin", "this cluster has never wanted it")

		back := w.inTree("b")
		back.settle(ep("app", "A", ip2))
		require.Equal(t, []int{1, 0}, []int{w.count("app A " + ip2), w.count("lb")})
	})
}

func TestADeleteThatWasUnderWayBeforeTheAutomaticIDGoesOn(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 31, "b")
		old := w.sidecar("b", "--delete-grace=1m")
		old.sync(many("app", 30, ip1)...)
		old.sync()
		b := w.sidecarWith(newKubernetes("one"), "b", "--approve-deletes="+old.standing()[0].ID)
		time.Sleep(time.Minute)
		b.settle()
		w.holds()
	})
}
