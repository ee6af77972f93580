package simulation

// Each test here shows something that no batch can prevent, and how it ends.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The in-tree provider turns its A into an alias, under a second claim. The heir's read shows neither, and the A is what it wants.
func TestLimitHiddenClaim(t *testing.T) {
	s := sidecars(spec{name: "a", takeFrom: "b"}, spec{name: "b", inTree: true})
	s.readings.IdenticalPairUnchecked = true
	_, r := story(t, s, func(w *world) {
		w.asks("b", atApp("dual", 1))
		old := w.now(public)
		w.asks("b", atApp("alias", 1))
		w.stale(old)
		w.asks("a", atApp("dual", 1))
		require.Len(t, w.now(public).standard(key{name: app}, "CNAME"), 1, "b's claim is left")
	})
	require.Equal(t, map[limit]int{hiddenClaim: 1}, r.counts.limits)
}

// A person deletes a record, and makes the very same one again just as its claim is being removed.
func TestLimitRecordMadeAfterTheProbe(t *testing.T) {
	w, r := story(t, sidecars(spec{name: "a"}), func(w *world) {
		w.asks("a", atApp("A", 1))
		w.hand(handDropRecords, atApp("A", 1))
		w.Before(sim.Match{Op: sim.OpChange, Skip: 2, Times: 1}, func() { w.hand(handWrite, atApp("A", 1)) })
		w.Inject(sim.Match{Op: sim.OpListZones, Times: 1}, sim.Fault{Lag: 1})
		w.asks("a", wish{name: app})
	})
	require.Equal(t, map[limit]int{lateRecord: 1}, r.counts.limits)
	require.Equal(t, []string{"app A 192.0.2.1 of nobody"}, w.contents(public))
}

// A person adds an MX under an old untyped claim, which goes with the A record that it was for.
func TestLimitHiddenRecord(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.legacy = []legacy{{wish: atApp("A", 1), owner: "a", typed: true, untyped: true}}
	w, r := story(t, s, func(w *world) {
		w.stale(w.now(public))
		w.hand(handWrite, atApp("MX", 1))
		w.asks("a", wish{name: app})
	})
	require.Equal(t, map[limit]int{hiddenRecord: 1}, r.counts.limits)
	require.Equal(t, []string{"app MX 10 mail-1.example.org of nobody"}, w.contents(public))
}

// A person turns the A of an old alias pair into a plain record, as its owner releases the pair.
func TestLimitHiddenRecordUnderACnameClaim(t *testing.T) {
	s := sidecars(spec{name: "a", grace: time.Minute})
	s.readings.IdenticalPairUnchecked, s.legacy = true, []legacy{{wish: atApp("alias", 1), owner: "a", typed: true}}
	w, r := story(t, s, func(w *world) {
		w.stale(w.now(public))
		w.hand(handWrite, atApp("A", 2))
		w.syncs("a")
	})
	require.Equal(t, map[limit]int{hiddenRecord: 1}, r.counts.limits)
	require.NotContains(t, w.contents(public), "app AAAA "+lb1+" of nobody")
}

// A person removes the claim that a child zone's apex has in the parent, just after its owner has renewed it.
func TestLimitClaimInTheParentZone(t *testing.T) {
	apex := wish{name: childDomain, kind: "A", value: 1}
	s := sidecars(spec{name: "a"})
	s.zones, s.legacy = []string{child}, []legacy{{wish: apex, owner: "a", typed: true}}
	w, r := story(t, s, func(w *world) {
		w.Before(sim.Match{Op: sim.OpChange, ZoneID: child, Times: 1}, func() { w.hand(handDropClaims, wish{name: childDomain}) })
		apex.value = 2
		w.asks("a", apex)
	})
	require.Equal(t, map[limit]int{parentClaim: 1}, r.counts.limits)
	require.Equal(t, []string{"sub A 192.0.2.2 of a"}, w.contents(child))
}

// An in-tree neighbour with a stale read UPSERTs record and claim. The sidecar reports that, and does not fight.
func TestLimitInTreeNeighbourOverwrites(t *testing.T) {
	w, r := story(t, sidecars(spec{name: "a", takeFrom: "b"}, spec{name: "b", inTree: true}), func(w *world) {
		w.asks("b", atApp("A", 1))
		old := w.now(public)
		w.asks("a", atApp("A", 2))
		w.stale(old)
		w.asks("b", atApp("A", 3))
	})
	require.Equal(t, 1, r.counts.inTree[stolen])
	require.Equal(t, 1, r.counts.reported)
	require.Equal(t, []string{"app A 192.0.2.3 of b"}, w.contents(public))
}

// b reads a's new tentative claim beside the record from before a person's edit, so that the claim seems void.
func TestLimitTentativeClaim(t *testing.T) {
	s := sidecars(spec{name: "a", adopt: "matching"}, spec{name: "b", adopt: "matching"})
	s.readings.IdenticalPairUnchecked = true
	_, r := story(t, s, func(w *world) {
		w.hand(handWrite, atApp("A", 1))
		old := w.now(public)
		w.hand(handWrite, atApp("A", 2))
		w.asks("a", atApp("A", 2))
		w.staleUntilWritten(old, "app")
		w.asks("b", atApp("A", 1))
		require.Contains(w.t, w.contents(public), "app A 192.0.2.2 of nobody")
	})
	require.Equal(t, map[limit]int{tentativeClaim: 1}, r.counts.limits)
}
