package simulation

// Each test here is a failure that a random schedule found, reduced to a script.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/plan"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	lb1 = "lb-1.us-east-1.elb.amazonaws.com"
	lb2 = "lb-2.us-east-1.elb.amazonaws.com"
)

func atApp(kind string, value int) wish { return wish{name: app, kind: kind, value: value} }

// The record's write is never confirmed, so it still overlays the view when a person deletes it.
func TestHealIsNotCheckedAgainstTheOverlay(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}), func(w *world) {
		w.stale(w.now(public), "app")
		w.asks("a", atApp("A", 1))
		w.syncs("a")
		w.setFaults(nil)
		w.hand(handDropBoth, atApp("A", 1))
		w.asks("a", atApp("A", 2))
	})
	require.Equal(t, []string{"app A 192.0.2.2 of a"}, w.contents(public))
}

// To the healer, the claim of the record that replaced its own looks like an orphan in the way.
func TestHealLeavesANeighboursClaimAlone(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}, spec{name: "b", takeFrom: "a"}), func(w *world) {
		w.asks("a", atApp("CNAME", 1))
		old := w.now(public)
		w.asks("b", wish{name: app, kind: "CNAME", value: 2, routing: "latency", id: "blue"})
		w.stale(old, "app")
		w.asks("a", atApp("CNAME", 3))
	})
	require.Equal(t, []string{"app CNAME blue host-2.example.org of b"}, w.contents(public))
}

// Once the replacement is in one zone, the controller asks for an update, and no longer for a create.
func TestReplacementFinishesInTheSecondZone(t *testing.T) {
	s := sidecars(spec{name: "a", grace: 5 * time.Minute})
	s.zones = []string{private}
	w, _ := story(t, s, func(w *world) {
		w.asks("a", wish{name: app, kind: "A", value: 1, routing: "weighted", id: "green", ttl: 300})
		w.Inject(sim.Match{Op: sim.OpChange, ZoneID: public, Times: 1}, sim.Fault{Err: sim.ErrUnavailable})
		w.asks("a", wish{name: app, kind: "A", value: 1, routing: "weighted", id: "blue", ttl: 60})
	})
	require.Equal(t, []string{"app A blue 192.0.2.1 of a"}, w.contents(public))
}

// For a while the view pairs a person's record with the claim that the person removed.
func TestHandEditIsNotRememberedAsOurs(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}), func(w *world) {
		w.asks("a", atApp("A", 1))
		w.stale(w.now(public), "a-app")
		w.hand(handReplace, atApp("A", 2))
		w.syncs("a")
		w.syncs("a")
	})
	require.Equal(t, []string{"app A 192.0.2.2 of nobody"}, w.contents(public))
}

// Without its own claim, an AAAA alias looks like the half of an old dual-stack pair.
func TestDeleteFindsTheClaimOfAnAAAAAlias(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}), func(w *world) {
		empty := w.now(public)
		w.asks("a", atApp("alias", 1))
		w.do(step{cluster: "a", do: doCrash})
		w.stale(empty, "aaaa-app")
		w.asks("a", wish{name: app})
	})
	require.Empty(t, w.contents(public))
}

// After an upgrade the alias has both cname- and a-, and the heir's read shows only the first.
func TestTakeOverFindsBothClaimsOfAnAlias(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}, spec{name: "b", grace: 5 * time.Minute}), func(w *world) {
		w.asks("b", atApp("alias", 3))
		old := w.now(public)
		w.do(step{cluster: "b", do: doUpgrade})
		w.asks("b", atApp("alias", 1))
		w.asks("b", wish{name: app})
		w.stale(old, "a-app")
		w.asks("a", atApp("alias", 2))
		w.setFaults(nil)
		w.syncs("a")
		w.syncs("a")
	})
	require.Equal(t, []string{"app A " + lb2 + " of a", "app AAAA " + lb2 + " of a"}, w.contents(public))
}

// The unowned record that is to be claimed and then deleted has become a neighbour's alias.
func TestAnchorIsGivenBack(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a", adopt: "always"}, spec{name: "b"}), func(w *world) {
		w.hand(handWrite, atApp("A", 1))
		old := w.now(public)
		w.hand(handDropRecords, atApp("A", 1))
		w.asks("b", atApp("alias", 1))
		w.staleUntilWritten(old)
		w.asks("a", atApp("CNAME", 2))
	})
	require.Equal(t, []string{"app A " + lb1 + " of b", "app AAAA " + lb1 + " of b"}, w.contents(public))
}

// The rescan brings the news first, so the read that the adoption waits for changes nothing.
func TestFreshReadCountsWhenARescanOvertakesIt(t *testing.T) {
	_, r := story(t, sidecars(spec{name: "a", adopt: "matching"}), func(w *world) {
		w.hand(handWrite, atApp("A", 1))
		w.syncs("a")
		w.hand(handWrite, atApp("dual", 2))
		w.When(sim.Match{Op: sim.OpListSets}, func(call sim.Call) sim.Fault {
			if isScan(call) {
				return sim.Fault{Delay: time.Second}
			}
			return sim.Fault{Delay: 2 * time.Second}
		})
		w.asks("a", atApp("A", 1))
	})
	require.Zero(t, r.counts.batches, r.transcript())
}

// The healed claim still overlays the view when a read shows the person's record.
func TestHandEditAfterAHealIsNotRememberedAsOurs(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}), func(w *world) {
		w.asks("a", atApp("A", 1))
		w.syncs("a")
		w.hand(handDropClaims, atApp("A", 1))
		w.stale(w.now(public), "a-app")
		w.syncs("a")
		w.syncs("a")
		w.setFaults(nil)
		w.hand(handReplace, atApp("A", 2))
		w.rescan("a")
		w.rescan("a") // the first takes the count for one that lags our write
		w.syncs("a")
	})
	require.Equal(t, []string{"app A 192.0.2.2 of nobody"}, w.contents(public))
}

// Between the two batches of an adoption, a person turns the alias into a plain A, which cname- does not cover.
func TestDroppingTheSpareClaimKeepsTheRecordOwned(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a", adopt: "always"}), func(w *world) {
		w.hand(handWrite, atApp("A", 1))
		w.Before(sim.Match{Op: sim.OpChange, Skip: 1, Times: 1}, func() { w.hand(handWrite, atApp("A", 2)) })
		w.asks("a", atApp("alias", 1))
	})
	require.Equal(t, []string{"app A " + lb1 + " of a", "app AAAA " + lb1 + " of a"}, w.contents(public))
}

// The read shows the a- claim as it is, but not the alias, and perhaps not the cname- claim that came with it.
func TestTakeOverOfAnAThatBecameAnAlias(t *testing.T) {
	for _, hidden := range [][]string{{"app", "cname-app"}, {"app"}} {
		w, _ := story(t, sidecars(spec{name: "a", takeFrom: "b"}, spec{name: "b"}), func(w *world) {
			w.asks("b", atApp("A", 1))
			old := w.now(public)
			w.asks("b", atApp("alias", 1))
			w.stale(old, hidden...)
			w.asks("a", atApp("A", 2))
		})
		require.Contains(t, w.contents(public), "app A 192.0.2.2 of a")
		require.NotContains(t, w.contents(public), "orphan cname-app")
	}
}

// The unowned record has made way for a neighbour's alias, which leaves a- free.
func TestAdoptionOfAnAThatBecameAnAlias(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a", adopt: "always"}, spec{name: "b"}), func(w *world) {
		w.hand(handWrite, atApp("A", 1))
		old := w.now(public)
		w.hand(handDropRecords, atApp("A", 1))
		w.asks("b", atApp("alias", 1))
		w.stale(old)
		w.asks("a", atApp("A", 2))
	})
	require.Equal(t, []string{"app A " + lb1 + " of b", "app AAAA " + lb1 + " of b"}, w.contents(public))
}

// The release added a typed claim, which the heir's read does not show.
func TestDeleteFindsTheTypedClaimBesideAnUntypedOne(t *testing.T) {
	s := sidecars(spec{name: "a"}, spec{name: "b", grace: 5 * time.Minute})
	s.naming, s.legacy = naming{prefix: "txt-"}, []legacy{{wish: atApp("A", 1), owner: "b", untyped: true}}
	w, _ := story(t, s, func(w *world) {
		old := w.now(public)
		w.syncs("b")
		w.stale(old, "txt-a-app")
		w.asks("a", atApp("CNAME", 2))
		w.setFaults(nil)
		w.syncs("a")
	})
	require.Equal(t, []string{"app CNAME host-2.example.org of a"}, w.contents(public))
}

// Creating an MX proves nothing about the A record that the same untyped claim covers. The A's typed claim outranks it.
func TestAHiddenRecordKeepsItsOwner(t *testing.T) {
	s := sidecars(spec{name: "a"}, spec{name: "b"})
	s.naming, s.legacy = naming{prefix: "txt-"}, []legacy{{wish: atApp("A", 1), owner: "b", untyped: true, orphan: true}}
	w, _ := story(t, s, func(w *world) {
		old := w.now(public)
		w.asks("b", atApp("A", 1))
		w.stale(old, "app")
		w.asks("a", atApp("MX", 2))
	})
	require.Equal(t, []string{"app A 192.0.2.1 of b", "app MX 10 mail-2.example.org of a"}, w.contents(public))
}

// Our one copy is not in the one zone that the record is now pinned to.
func TestTakeOverFollowsThePin(t *testing.T) {
	s := sidecars(spec{name: "a"}, spec{name: "b"})
	s.zones = []string{private}
	w, _ := story(t, s, func(w *world) {
		w.syncs("a")
		w.asks("b", wish{name: app, kind: "A", value: 2, onlyZone: private})
		w.asks("a", wish{name: app, kind: "A", value: 1, onlyZone: public})
		w.asks("a", wish{name: app, kind: "A", value: 1, onlyZone: private, takeFrom: "b"})
	})
	require.Equal(t, []string{"app A 192.0.2.1 of a"}, w.contents(private))
}

// A person has made plain records of an old alias pair, so its cname- claim covers them no longer.
func TestAliasUnderACnameClaimIsMatched(t *testing.T) {
	s := sidecars(spec{name: "a", modern: true})
	s.legacy = []legacy{{wish: atApp("alias", 1), owner: "a", typed: true}}
	w, _ := story(t, s, func(w *world) {
		w.stale(w.now(public))
		w.hand(handWrite, atApp("dual", 2))
		w.asks("a", atApp("alias", 2))
	})
	require.Subset(t, w.contents(public), []string{"app A 192.0.2.2 of nobody", "app AAAA 2001:db8::2 of nobody"})
}

// The claim in the way is routed by latency, and the record that it covers by weight, so that does not block ours.
func TestClaimInTheWayIsProvedAnOrphan(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.legacy = []legacy{{wish: wish{name: app, kind: "A", value: 1, routing: "latency", id: "green"}, owner: "b", typed: true, orphan: true}}
	w, _ := story(t, s, func(w *world) {
		w.stale(w.now(public))
		w.hand(handWrite, wish{name: app, kind: "A", value: 1, routing: "weighted", id: "green"})
		w.asks("a", wish{name: app, kind: "A", value: 2, routing: "weighted", id: "blue"})
	})
	require.Equal(t, []string{"app A green 192.0.2.1 of b"}, w.contents(public))
}

// Our cname- claim still overlays the view, and so seems to cover the alias that a person has put in the CNAME's place.
func TestOverlaidClaimVouchesForNoOtherRecord(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}), func(w *world) {
		w.stale(w.now(public))
		w.asks("a", atApp("CNAME", 1))
		w.setFaults(nil)
		w.hand(handDropBoth, atApp("CNAME", 1))
		w.hand(handWrite, atApp("alias", 1))
		w.syncs("a")
	})
	require.Equal(t, []string{"app A " + lb1 + " of nobody", "app AAAA " + lb1 + " of nobody"}, w.contents(public))
}

// A new process pairs its old claim with a neighbour's record. Its update is refused, and then the neighbour's claim goes.
func TestRefusalEndsASighting(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}, spec{name: "b", takeFrom: "a"}), func(w *world) {
		w.asks("a", atApp("A", 1))
		old := w.now(public)
		w.asks("b", atApp("A", 2))
		w.do(step{cluster: "a", do: doCrash})
		w.stale(old, "a-app")
		w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() { w.setFaults(nil) })
		w.syncs("a")
		w.hand(handDropClaims, atApp("A", 2))
	})
	require.Equal(t, []string{"app A 192.0.2.2 of b"}, w.contents(public))
}

// A change that Route 53 could not hold needs no claims to prepare for it. They would be removed and written again for ever.
func TestNothingIsWrittenToPrepareForARefusedChange(t *testing.T) {
	blue := wish{name: app, kind: "dual", value: 2, routing: "weighted", id: "blue"}
	_, r := story(t, sidecars(spec{name: "a"}), func(w *world) {
		w.asks("a", blue)
		w.hand(handDropRecords, blue)
		w.hand(handWrite, wish{name: app, kind: "dual", value: 9, ttl: 60, routing: "weighted", id: "green"})
		w.hand(handWrite, wish{name: app, kind: "alias", value: 3, routing: "weighted", id: "blue"})
	})
	require.NotContains(t, r.transcript(), "cname-app")
}

// The typed and the untyped orphan of a TXT record are both in the way, and the second is where the record of the first would be.
func TestBothOrphansOfATXTMakeRoom(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.legacy = []legacy{{wish: wish{name: app, kind: "TXT", value: 1, routing: "failover", id: "blue"}, owner: "gone", typed: true, untyped: true, orphan: true}}
	w, r := story(t, s, func(w *world) {
		w.asks("a", wish{name: app, kind: "TXT", value: 3, routing: "weighted", id: "green"})
	})
	require.Len(t, w.contents(public), 1)
	require.Zero(t, r.counts.reported)
}

// None of the three takes it back from the one that it last took it from.
func TestThreeClustersStopTakingANameInTurn(t *testing.T) {
	s := schedule{clusters: []spec{{name: "a", owner: "a", id: "k-a", takeFrom: "a/k-b"}, {name: "b", owner: "a", id: "k-b", takeFrom: "a/k-a"}, {name: "c", owner: "c"}}}
	_, r := story(t, s, func(w *world) {
		w.do(step{cluster: "c", do: doWish, wish: wish{name: app, kind: "MX", value: 1, takeFrom: "a"}})
		w.do(step{cluster: "a", do: doWish, wish: wish{name: app, kind: "MX", value: 3, takeFrom: "c"}})
		w.do(step{cluster: "b", do: doWish, wish: wish{name: app, kind: "MX", value: 2, takeFrom: "c"}})
	})
	require.LessOrEqual(t, r.counts.takeOvers, 6)
}

// A person removes the typed claim of a's record, and b's read still shows it. The untyped one is then all that a has.
func TestACreateLeavesTheUntypedClaimThatASidecarKeepsForAnotherRecord(t *testing.T) {
	apex := wish{name: domain, kind: "A", value: 1}
	s := sidecars(spec{name: "a"}, spec{name: "b"})
	s.legacy = []legacy{{wish: apex, owner: "a", untyped: true}}
	w, _ := story(t, s, func(w *world) {
		apex.value = 2
		w.asks("a", apex)
		old := w.now(public)
		w.Remove(public, sim.Set(old.ownNames(key{name: domain, kind: "A"})[0], "TXT", 300))
		w.history[public] = append(w.history[public], stateOf(public, w.Snapshot(public), w.naming))
		w.staleUntilWritten(old)
		w.syncs("b")
		cluster := w.members["b"].running
		require.NoError(w.t, cluster.controller.Registry.ApplyChanges(cluster.life, &plan.Changes{Create: wish{name: domain, kind: "MX", value: 1}.endpoints(false)}))
	})
	require.Equal(t, []string{"example.com A 192.0.2.2 of a"}, w.contents(public))
}

// The claim in the parent has no digest, so it would pass for that of a person's record.
func TestTheClaimInTheParentGoesWithTheOrphanOfAnApex(t *testing.T) {
	apex := wish{name: childDomain, kind: "A", value: 1}
	s := sidecars(spec{name: "a"})
	s.zones, s.legacy = []string{child}, []legacy{{wish: apex, owner: "a", typed: true}}
	w, _ := story(t, s, func(w *world) {
		apex.value = 2
		w.asks("a", apex)
		w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() { w.do(step{zone: child, do: handDropRecords, wish: apex}) })
		w.asks("a", wish{name: childDomain})
		apex.value = personsValue
		w.do(step{zone: child, do: handRemake, wish: apex})
	})
	require.Equal(t, []string{"sub A 192.0.2.9 of nobody"}, w.contents(child))
}
