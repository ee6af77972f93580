package simulation

// Each test here is a failure that a random schedule found in a released version, reduced to a script.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// Weighted members share one TTL. The member that is on its way out must not block a new one, nor be kept by it.
func TestTTLChangesBesideOurUnwantedMember(t *testing.T) {
	blue := wish{name: app, kind: "A", value: 1, routing: "weighted", id: "blue"}
	green := wish{name: app, kind: "A", value: 2, routing: "weighted", id: "green"}
	s := sidecars(spec{name: "b", grace: 30 * time.Second})
	s.legacy = []legacy{{wish: blue, owner: "b", typed: true}, {wish: green, owner: "b", typed: true}}
	w, _ := story(t, s, func(w *world) {
		blue.ttl = 60
		w.asks("b", blue)
	})
	require.Equal(t, []string{"app A blue 192.0.2.1 of b"}, w.contents(public))
	require.EqualValues(t, 60, w.now(public).records[key{app, "A", "blue"}].ttl)
}

// A read that is torn within the name shows an old alias beside the CNAME that replaced it.
// The cname- claim seems to cover both, so it seems to be needed after the CNAME has gone.
func TestMXTakesOverACNAMEAfterATornRead(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}, spec{name: "b"}, spec{name: "c"}), func(w *world) {
		w.asks("a", atApp("alias", 1))
		alias, _ := w.Get(public, app, "A", "")
		w.asks("b", wish{name: app, kind: "CNAME", value: 1, takeFrom: "a"})
		w.syncs("b")

		scratch := sim.New(sim.Options{})
		zone := scratch.AddZone(domain)
		scratch.Put(zone, append(w.Sets(public), alias)...)
		w.OnCommit(func(sim.Batch) { w.setFaults(nil) })
		w.setFaults(func(*process, sim.Call) (sim.Fault, *state) { return sim.Fault{From: scratch.Snapshot(zone)}, nil })
		w.asks("c", wish{name: app, kind: "MX", value: 1, takeFrom: "b"})
		w.syncs("c")
	})
	require.Equal(t, []string{"app MX 10 mail-1.example.org of c"}, w.contents(public))
}

// A person edits a record as it is adopted, the reads that should show that lag, and the sidecar is killed.
func TestAnEditThatMeetsAnAdoptionStays(t *testing.T) {
	s := sidecars(spec{name: "a", adopt: "matching"})
	s.readings.IdenticalPairUnchecked = true
	w, r := story(t, s, func(w *world) {
		w.hand(handWrite, atApp("A", 1))
		w.stale(w.now(public))
		w.hand(handWrite, atApp("A", 2))
		w.asks("a", atApp("A", 1))
		w.do(step{cluster: "a", do: doCrash})
	})
	require.Equal(t, 2, r.counts.batches, "the claim lands, and is removed")
	require.Equal(t, []string{"app A 192.0.2.2 of nobody"}, w.contents(public))
}

// A person replaces a record and removes its claim. A new process reads the claim from before that, and the record from after.
func TestATornReadGivesNoRightToHeal(t *testing.T) {
	old := sidecars(spec{name: "a"})
	old.legacy = []legacy{{wish: atApp("A", 1), owner: "a", typed: true}}
	for _, s := range []schedule{sidecars(spec{name: "a"}), old} {
		w, _ := story(t, s, func(w *world) {
			w.asks("a", atApp("A", 1))
			w.do(step{cluster: "a", do: doCrash})
			w.stale(w.now(public), "a-app")
			w.hand(handReplace, atApp("A", 2))
			w.syncs("a")
		})
		require.Equal(t, []string{"app A 192.0.2.2 of nobody"}, w.contents(public))
	}
}

// A person deletes an old alias pair as its heir, who wants just that, gives the AAAA a claim of its own.
func TestASpareClaimIsRemoved(t *testing.T) {
	s := sidecars(spec{name: "a", takeFrom: "b"})
	s.readings.IdenticalPairUnchecked, s.legacy = true, []legacy{{wish: atApp("alias", 1), owner: "b", typed: true}}
	w, _ := story(t, s, func(w *world) {
		w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() { w.hand(handDropRecords, atApp("alias", 1)) })
		w.asks("a", atApp("alias", 1))
		require.Contains(t, w.contents(public), "orphan aaaa-app")
		w.asks("a", wish{name: app})
	})
	require.Equal(t, []string{"orphan cname-app"}, w.contents(public), "only the claim that the person left")
}

// A person deletes a's record. b, whose read lacks a's claim, creates an alias under cname-, which a's claim covers too.
func TestAnUpdateDoesNotLandOnANeighboursAlias(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}, spec{name: "b"}), func(w *world) {
		empty := w.now(public)
		w.asks("a", atApp("A", 1))
		old := w.now(public)
		w.hand(handDropRecords, atApp("A", 1))
		w.stale(empty)
		w.asks("b", atApp("alias", 1))
		w.stale(old)
		w.asks("a", atApp("A", 2))
	})
	require.Equal(t, []string{"app A " + lb1 + " of b", "app AAAA " + lb1 + " of b"}, w.contents(public))
}

// The in-tree provider cannot read the fallback claim of an apex, and would go by the untyped claim that it once left.
func TestAnOldOwnersUntypedClaimDoesNotOutliveACreate(t *testing.T) {
	apex := wish{name: domain, kind: "A", value: 1}
	s := sidecars(spec{name: "a"}, spec{name: "b", inTree: true})
	s.legacy = []legacy{{wish: apex, owner: "b", untyped: true, orphan: true}}
	w, r := story(t, s, func(w *world) { w.asks("a", apex) })
	require.Empty(t, r.counts.inTree)
	require.Equal(t, []string{domain + " A 192.0.2.1 of a"}, w.contents(public))
}

// A person deletes b's alias, and a makes a plain A there. b's create meets what a stale read shows as its own record.
func TestACreateTakesAlongTheClaimOfAnAliasThatHasGone(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}, spec{name: "b"}), func(w *world) {
		w.asks("b", atApp("alias", 1))
		old := w.now(public)
		w.hand(handDropRecords, atApp("alias", 1))
		w.asks("a", atApp("A", 2))
		w.stale(old)
		w.asks("b", atApp("alias", 3))
		require.NotContains(t, w.contents(public), "orphan cname-app")
	})
	require.Contains(t, w.contents(public), "app A 192.0.2.2 of a")
}

// The in-tree provider has created an alias under a former owner's orphan, and claimed only its AAAA.
func TestADisownedAAAADoesNotFallToTheOwnerOfItsA(t *testing.T) {
	s := sidecars(spec{name: "b", inTree: true})
	s.legacy = []legacy{{wish: atApp("CNAME", 1), owner: "gone", typed: true, orphan: true}}
	w, _ := story(t, s, func(w *world) {
		w.asks("b", atApp("alias", 1))
		w.operate("b", command{verb: "disown", from: "b", name: app})
	})
	require.Equal(t, []string{"app A " + lb1 + " of gone", "app AAAA " + lb1 + " of nobody"}, w.contents(public))
}

// A person removes the claim that a child zone's apex has in the parent, and its old owner's reads still show it.
func TestAStaleReadOfTheParentGivesNoRight(t *testing.T) {
	apex := wish{name: childDomain, kind: "A", value: 1}
	s := sidecars(spec{name: "a"})
	s.zones, s.legacy = []string{child}, []legacy{{wish: apex, owner: "a", typed: true}}
	w, _ := story(t, s, func(w *world) {
		w.stale(w.now(public))
		w.hand(handDropClaims, apex)
		apex.value = 2
		w.asks("a", apex)
	})
	require.Equal(t, []string{"sub A 192.0.2.1 of nobody"}, w.contents(child))
}

// A person removes both claims of another's record. For a moment, the view has only our own old leftover.
func TestALeftoverGivesNoRightToHeal(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.legacy = []legacy{{wish: atApp("A", 1), owner: "gone", typed: true, untyped: true, leftover: "a"}}
	w, _ := story(t, s, func(w *world) {
		w.asks("a", atApp("A", 1))
		w.syncs("a")
		w.hand(handDropClaims, atApp("A", 1))
		w.stale(w.history[public][0], "app")
		w.syncs("a")
	})
	require.Equal(t, []string{"app A 192.0.2.1 of nobody"}, w.contents(public))
}

// The read before a delete lacks the untyped claim, which the delete would have taken along.
func TestAnUntypedClaimThatADeleteMissedIsRemoved(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.naming, s.legacy = naming{prefix: "txt-"}, []legacy{{wish: atApp("A", 1), owner: "a", typed: true, untyped: true}}
	w, _ := story(t, s, func(w *world) {
		w.asks("a", atApp("A", 2))
		w.do(step{cluster: "a", do: doCrash})
		scratch := sim.New(sim.Options{})
		w.staleUntilWritten(stateOf(public, scratch.Snapshot(scratch.AddZone(domain)), w.naming), "txt-app")
		w.asks("a", wish{name: app})
		require.Equal(t, []string{"orphan txt-app"}, w.contents(public))
	})
	require.Empty(t, w.contents(public))
}
