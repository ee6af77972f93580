package scenario_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// watch demands, after every batch from now on, that each name resolves and has exactly one owner.
func (w *world) watch(names ...string) {
	w.OnCommit(func(batch sim.Batch) {
		for _, name := range names {
			owners := map[string]bool{}
			for _, prefix := range []string{"a-", "aaaa-", "cname-"} {
				for _, s := range batch.After.Named(full(prefix + name)) {
					labels, err := endpoint.NewLabelsFromStringPlain(sim.Values(s)[0])
					assert.NoError(w.t, err)
					owners[labels["owner"]] = true
				}
			}
			assert.NotEmpty(w.t, batch.After.Named(full(name)), "%s does not resolve after %s", name, batch)
			assert.Len(w.t, owners, 1, "the owners of %s after %s", name, batch)
		}
	})
}

func TestHandover(t *testing.T) {
	before := []*endpoint.Endpoint{ep("app", "A", ip1), ep("lb", "CNAME", elb), ep("api", "CNAME", "a.org")}
	after := func(options ...string) []*endpoint.Endpoint {
		return []*endpoint.Endpoint{ep("app", "A", ip2, options...), ep("lb", "CNAME", elb2, options...), ep("api", "A", ip2, options...)}
	}
	orders := map[string]func(*world) (a, b *cluster, move func()){
		"the receiver first": func(w *world) (a, b *cluster, move func()) {
			a, b = w.sidecar("a"), w.sidecar("b", "--take-over-from=a")
			return a, b, func() { b.settle(after()...); a.sync() }
		},
		"the receiver first, by annotation": func(w *world) (a, b *cluster, move func()) {
			a, b = w.sidecar("a"), w.sidecar("b", anyTakeOver)
			return a, b, func() {
				b.sync(after("webhook/take-over-from=c, a")...)
				b.settle(after("webhook/take-over-from=c, a")...)
				a.sync()
			}
		},
		"the receiver first, from an in-tree giver": func(w *world) (a, b *cluster, move func()) {
			a, b = w.inTree("a"), w.sidecar("b", "--take-over-from=a")
			return a, b, func() { b.settle(after()...); a.sync(before...) }
		},
		"the giver first": func(w *world) (a, b *cluster, move func()) {
			a, b = w.sidecarWith(newKubernetes("one"), "a", "--delete-grace=10m"), w.sidecar("b")
			return a, b, func() { b.settle(after()...); a.sync(); a.sync(); b.settle(after()...) }
		},
	}
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				a, b, move := order(w)
				a.settle(before...)
				w.watch("app", "lb", "api")
				move()
				time.Sleep(time.Hour)
				a.settle()
				b.settle(after()...)
				want := []string{"app A 192.0.2.2", "a-app claim(b)", "api A 192.0.2.2", "a-api claim(b)",
					"lb A alias " + elb2, "cname-lb claim(b)", "lb AAAA alias " + elb2, "aaaa-lb claim(b)"}
				if a.Sidecar == nil { // its claim has no digest
					want = append(want, "a-lb claim(b)")
				}
				w.holds(want...)
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestBothClaimsOfAnAliasMoveInOneBatch(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(alias("app", "A", elb), claim("cname-app", "a"), claim("a-app", "a"))
		w.sidecar("b", "--take-over-from=a").settle(ep("app", "CNAME", elb2, "alias=A"))
		w.wrote("DELETE app A alias " + elb + "; DELETE a-app claim(a); DELETE cname-app claim(a); CREATE a-app claim(b); CREATE cname-app claim(b); CREATE app A alias " + elb2)
	})
}

func TestOwnerMigration(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(set("one", "A", ip1), claim("a-one", "default"), set("two", "A", ip1), claim("a-two", "default"))
		b := w.sidecar("b", "--migrate-from-txt-owner=default")
		b.reconfigure(func(c *externaldns.Config) { c.TXTOwnerOld = "default" })
		for range 3 {
			b.sync(ep("one", "A", ip1))
		}
		require.Len(t, w.Commits(), 1)
		w.holds("one A 192.0.2.1", "a-one claim(b)", "two A 192.0.2.1", "a-two claim(default)")
	})
}

func TestDeleteGrace(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		a := w.sidecar("a", "--delete-grace=10m")
		a.settle(ep("back", "A", ip1), ep("gone", "A", ip1), ep("changed", "A", ip1))
		a.sync(ep("changed", "CNAME", "x.org"))
		w.holds("back A 192.0.2.1", "a-back claim(a,released)", "gone A 192.0.2.1", "a-gone claim(a,released)", "changed CNAME x.org", "cname-changed claim(a)")
		a.restart()
		time.Sleep(9 * time.Minute)
		a.sync(ep("back", "A", ip1), ep("changed", "CNAME", "x.org"))
		time.Sleep(2 * time.Minute)
		w.sidecar("b").settle(ep("gone", "A", ip2))
		w.holds("back A 192.0.2.1", "a-back claim(a)", "gone A 192.0.2.1", "a-gone claim(a,released)", "changed CNAME x.org", "cname-changed claim(a)")
		a.settle(ep("back", "A", ip1), ep("changed", "CNAME", "x.org"))
		w.holds("back A 192.0.2.1", "a-back claim(a)", "changed CNAME x.org", "cname-changed claim(a)")
	})
}

func TestTwoClustersThatTakeFromEachOtherStop(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		a, b := w.sidecar("a", "--take-over-from=b"), w.sidecar("b", "--take-over-from=a")
		for range 8 {
			a.rescan()
			_, _ = a.try(ep("app", "A", ip1))
			b.rescan()
			_, _ = b.try(ep("app", "A", ip2))
		}
		require.Len(t, w.Commits(), 3, "created, taken, and taken back")
		b.reports("fight", "took it back")
	})
}

func TestANameCanMoveBackAndForthOnPurpose(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		clusters := map[string]*cluster{"a": w.sidecar("a", anyTakeOver), "b": w.sidecar("b", anyTakeOver)}
		clusters["a"].settle(ep("app", "A", ip1))
		for _, move := range []string{"ab", "ba", "ab", "ba"} {
			to := clusters[move[1:]]
			to.rescan()
			to.sync(ep("app", "A", ip1, "webhook/take-over-from="+move[:1]))
			to.settle(ep("app", "A", ip1, "webhook/take-over-from="+move[:1]))
			to.settle(ep("app", "A", ip1))
			w.holds("app A 192.0.2.1", "a-app claim("+move[1:]+")")
		}
	})
}

func TestASharedOwnerID(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.put(set("x", "A", ip1), claim("a-x", "default"), set("y", "A", ip1), claim("a-y", "default"), set("idle", "A", ip1), claim("a-idle", "default"))
		one, two := w.sidecar("default", "--cluster-id=one"), w.sidecar("default", "--cluster-id=two")
		for range 3 {
			one.sync(ep("x", "A", ip1))
			two.sync(ep("y", "A", ip1), ep("z", "A", ip1))
			one.rescan()
		}
		want := []string{"x A 192.0.2.1", "a-x claim(cluster=one,default)", "y A 192.0.2.1", "a-y claim(cluster=two,default)",
			"z A 192.0.2.1", "a-z claim(cluster=two,default)", "idle A 192.0.2.1", "a-idle claim(default)"}
		w.holds(want...)
		one.sync(ep("x", "A", ip1), ep("y", "A", ip2))
		one.reports("foreign", "--take-over-from=default/two")
		w.holds(want...)
		require.Zero(t, one.metric("problems", "twin")+two.metric("problems", "twin"))

		one.restart("--take-over-from=default/two")
		one.sync(ep("y", "A", ip2))
		require.Subset(t, w.contents(w.zone), []string{"a-y claim(cluster=one,default)", "a-z claim(cluster=two,default)"})
		require.NotContains(t, w.contents(w.zone), "x A 192.0.2.1")
	})
}

func TestATwinRaisesTheAlarm(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 2, "b")
		b := w.sidecar("b", "--policy=upsert-only")
		b.settle(many("app", 3, ip2)...)
		b.rescan()
		b.settle(many("app", 3, ip2)...)
		require.Empty(t, b.problems(), "neither old claims nor our own are a twin's")
		w.seed("theirs", 1, "b")
		b.sync(many("app", 3, ip2)...)
		b.sync(many("app", 3, ip2)...)
		b.reports("twin", "--cluster-id")
		time.Sleep(time.Hour)
		b.sync(many("app", 3, ip2)...)
		require.Zero(t, b.metric("problems", "twin"))
	})
}

func TestAFightIsReportedAndBackedOff(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--zone-rescan-interval=30s")
		for range 30 {
			_, _ = b.try(ep("app", "A", ip1))
			w.put(set("app", "A", ip3))
			time.Sleep(time.Minute)
			_, _ = b.try(ep("app", "A", ip1))
		}
		b.reports("fight", "again and again")
		require.LessOrEqual(t, len(w.Commits()), 6)
		b.settle(ep("app", "A", ip2))
		w.holds("app A 192.0.2.2", "a-app claim(b)")
	})
}

func TestTheDeletionGuard(t *testing.T) {
	t.Run("holds, lets other changes flow, and lifts by itself", func(t *testing.T) {
		story(t, func(t *testing.T, w *world) {
			w.seed("app", 100, "b")
			b := w.sidecar("b", "--delete-grace=1m")
			b.sync()
			b.reports("held", "100 of our 100")
			flowing := append(many("new", 150, ip1), ep("app00000", "A", ip2), ep("app00001", "A", ip1))
			b.sync(flowing...)
			b.sync(flowing...) // by now the deletes are under half of our names
			require.Equal(t, []int{100, 150}, []int{w.count("app"), w.count("new")})
			require.Subset(t, w.contents(w.zone), []string{"app00000 A 192.0.2.2", "a-app00002 claim(b)"})
			require.EqualValues(t, 98, b.metric("held_deletes"))
			b.settle(append(flowing, many("app", 100, ip1)[2:]...)...)
			require.Zero(t, b.metric("held_deletes"))
			require.Empty(t, b.problems())
		})
	})
	t.Run("an approval covers the held set and nothing later", func(t *testing.T) {
		story(t, func(t *testing.T, w *world) {
			w.seed("app", 60, "b")
			w.seed("late", 30, "b")
			b := w.sidecar("b")
			b.sync(many("late", 30, ip1)...)
			_, err := b.Provider.ApproveDeletes("another")
			require.ErrorContains(t, err, "have changed")
			hold, err := b.Provider.ApproveDeletes("")
			require.NoError(t, err)
			require.Len(t, hold.Records, 60)
			b.sync()
			b.sync()
			require.Equal(t, []int{0, 30}, []int{w.count("app"), w.count("late")})

			_, err = b.Provider.ApproveDeletes("")
			require.NoError(t, err)
			b.settle(many("late", 30, ip1)...)
			b.sync()
			require.Equal(t, 30, w.count("late"), "wanting them again used up the approval")
		})
	})
	for _, c := range []struct{ ours, keep, left int }{{2, 0, 0}, {3, 0, 3}, {20, 0, 20}, {21, 1, 1}, {22, 1, 22}, {42, 21, 21}, {41, 20, 41}} {
		t.Run(fmt.Sprintf("keeping %d of %d", c.keep, c.ours), func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				w.seed("app", c.ours, "b")
				w.seed("theirs", 100, "a")
				w.sidecar("b").sync(many("app", c.keep, ip1)...)
				require.Equal(t, c.left, w.count("app"))
			})
		})
	}
}

func TestClusterWeight(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		own := ep("geo", "A", ip1, "id=eu", "aws/region=eu-west-1")
		a, b := w.sidecar("a", "--delete-grace=1h"), w.sidecar("b", "--cluster-weight=5", "--cluster-id=green")
		a.settle(ep("app", "A", ip1), own, ep("t", "TXT", "x"))
		b.refused("blocked", "app.example.com A (simple) stands in the way: it is owned by a", ep("app", "A", ip2))
		w.Reset()
		a.restart("--cluster-weight=95")
		a.settle(ep("app", "A", ip1), own, ep("t", "TXT", "x"))
		w.wrote("DELETE a-app claim(a); DELETE app A 192.0.2.1; CREATE a-app claim(a) id=a weight=95; CREATE app A 192.0.2.1 id=a weight=95")

		b.refused("blocked", "of a has 300, not 60", ep("app", "A", ip2, "ttl=60"))
		b.settle(ep("app", "A", ip2))
		b.restart("--cluster-weight=0")
		b.settle(ep("app", "A", ip2))
		require.Subset(t, w.contents(w.zone), []string{"app A 192.0.2.1 id=a weight=95", "app A 192.0.2.2 id=green weight=0"})

		a.restart("--cluster-weight=")
		a.refused("blocked", "b/green", ep("app", "A", ip1), own, ep("t", "TXT", "x"))
		require.Contains(t, w.contents(w.zone), "app A 192.0.2.1 id=a weight=95")
		b.settle()
		w.Reset()
		a.settle(ep("app", "A", ip1), own, ep("t", "TXT", "x"))
		require.Len(t, w.Batches(), 1)
		require.Contains(t, w.contents(w.zone), "app A 192.0.2.1")
	})
}
