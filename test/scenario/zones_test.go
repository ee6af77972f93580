package scenario_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestSplitHorizon(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		w.put(set("app", "A", ip1), claim("a-app", "b"))
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1), ep("in", "CNAME", full("app"), "alias=true"))
		require.ElementsMatch(t, w.contents(w.zone), w.contents(private))

		w.Put(private, set("app", "A", ip3))
		b.rescan()
		w.Reset()
		b.settle(ep("app", "A", ip1), ep("in", "CNAME", full("app"), "alias=true"))
		w.wrote("DELETE a-app claim(b); DELETE app A 192.0.2.3; CREATE a-app claim(b); CREATE app A 192.0.2.1")

		pinned := ep("app", "A", ip1, "aws/hosted-zone-id=/hostedzone/"+private)
		b.settle(pinned)
		w.holds()
		require.Len(t, w.contents(private), 2)
		b.restart()
		changes, err := b.try(pinned)
		require.NoError(t, err)
		require.False(t, changes.HasChanges())
		b.settle()
		require.Empty(t, w.contents(private))
	})
}

func TestOneHorizonIsAnothers(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		w.put(set("app", "A", ip1), claim("a-app", "b"))
		w.Put(private, set("app", "A", ip3), claim("a-app", "a"))
		b := w.sidecar("b")
		b.refused("foreign", "owned by a", ep("app", "A", ip2))
		w.holds("app A 192.0.2.2", "a-app claim(b)")
		b.settle()
		w.holds()
		require.ElementsMatch(t, []string{"app A 192.0.2.3", "a-app claim(a)"}, w.contents(private))
	})
}

func TestAChildZonesApex(t *testing.T) {
	start := func(w *world, owner string) string {
		child := w.AddZone("sub.example.com")
		w.Put(child, set("sub", "A", ip1))
		w.put(claim("a-sub", owner))
		return child
	}
	t.Run("updated", func(t *testing.T) {
		story(t, func(t *testing.T, w *world) {
			child, b := start(w, "b"), w.sidecar("b")
			b.settle(ep("sub", "A", ip1))
			w.wrote()
			b.settle(ep("sub", "A", ip2))
			require.ElementsMatch(t, []string{"sub A 192.0.2.2", "_claim-a.sub claim(b)"}, w.contents(child))
			w.holds("a-sub claim(b)")
			b.settle()
			w.holds()
			require.Empty(t, w.contents(child))
		})
	})
	t.Run("deleted", func(t *testing.T) {
		story(t, func(t *testing.T, w *world) {
			child := start(w, "b")
			w.sidecar("b").settle()
			w.holds()
			require.Empty(t, w.contents(child))
		})
	})
	t.Run("taken from an in-tree giver", func(t *testing.T) {
		story(t, func(t *testing.T, w *world) {
			child := start(w, "a")
			w.sidecar("b", "--take-over-from=a").settle(ep("sub", "A", ip2))
			w.inTree("a").settle()
			require.Contains(t, w.contents(child), "sub A 192.0.2.2")
		})
	})
	t.Run("not adopted while the parent is unreadable", func(t *testing.T) {
		story(t, func(_ *testing.T, w *world) {
			start(w, "a")
			w.Deny(w.zone)
			w.sidecar("b", "--adopt=always").refused("zone_unreadable", "", ep("sub", "A", ip2))
			w.wrote()
		})
	})
}

func TestWhichZonesAreUsed(t *testing.T) {
	cases := map[string][]string{ // the flag, and the zones that get x.sub.example.com
		"--policy=sync":                            {"CHILD", "PRIVATE"},
		"--aws-zone-type=Public":                   {"CHILD"},
		"--aws-zone-type=private":                  {"PRIVATE"},
		"--zone-id-filter=/hostedzone/child":       {"CHILD"},
		"--domain-filter=sub.example.com":          {"CHILD"},
		"--domain-filter=x.sub.example.com":        nil,
		"--exclude-domains=sub.example.com":        nil,
		"--aws-zone-tags=team=dns":                 {"PRIVATE"},
		"--aws-zone-tags=team":                     {"CHILD", "PRIVATE"},
		`--regex-domain-filter=sub\.example\.com$`: {"CHILD"},
		`--regex-domain-exclusion=^sub\.`:          {"PARENT", "PRIVATE"},
	}
	for flag, want := range cases {
		t.Run(flag, func(t *testing.T) {
			storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
				w.RemoveZone(w.zone)
				w.AddZone("example.com", sim.ID("PARENT"))
				w.AddZone("sub.example.com", sim.ID("CHILD"), sim.Tag("team", "web"))
				w.AddZone("example.com", sim.ID("PRIVATE"), sim.Private(), sim.Tag("team", "dns"))
				w.sidecar("b", flag).sync(ep("x.sub", "A", ip1))
				var got []string
				for _, batch := range w.Commits() {
					got = append(got, batch.ZoneID)
				}
				require.ElementsMatch(t, want, got)
			})
		})
	}
}

func TestADelegationGoesIntoTheParent(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.AddZone("sub.example.com")
		w.sidecar("b").settle(ep("sub", "NS", "ns1.example.org"))
		w.holds("sub NS ns1.example.org", "ns-sub claim(b)")
	})
}

func TestAZoneThatAppearsLaterIsUsed(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.sync(ep("app.example.org", "A", ip1))
		b.reports("no_zone", "--domain-filter")
		later := w.AddZone("example.org")
		b.settle(ep("app.example.org", "A", ip1))
		require.Len(t, w.contents(later), 2)
		require.Empty(t, b.problems())
	})
}

func TestAnAccountThatCannotBeListedDelaysNoOther(t *testing.T) {
	const role = "arn:aws:iam::222222222222:role/dns"
	story(t, func(t *testing.T, w *world) {
		child := w.AddZone("sub.example.com", sim.Account("other", "dns"))
		w.put(set("sub", "NS", "ns.example.org"))
		mend := w.Inject(sim.Match{Actor: "dns"}, sim.Fault{Hang: true})
		b := w.sidecar("b", "--aws-zone-role=Sub.example.com="+role)
		b.refused("zone_unreadable", "no answer", ep("app", "A", ip1), ep("x.sub", "A", ip1))
		w.holds("sub NS ns.example.org", "app A 192.0.2.1", "a-app claim(b)")
		mend()
		time.Sleep(time.Minute)
		b.settle(ep("app", "A", ip1), ep("x.sub", "A", ip1))
		require.ElementsMatch(t, []string{"x.sub A 192.0.2.1", "a-x.sub claim(b)"}, w.contents(child))
	})
}

func TestAZoneThatRefusesEveryWriteCostsABoundedNumberOfRequests(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrAccessDenied})
		b := w.sidecar("b", "--aws-requests-per-second=1000", "--aws-changes-per-second=100000")
		for range 6 {
			w.Reset()
			b.refused("rejected", "IAM policy", many("app", 150, ip1)...)
			require.LessOrEqual(t, w.Requests("", sim.OpChange), 75)
			time.Sleep(10 * time.Minute)
		}
	})
}
