package simulation

// Each test here is a failure that a random schedule found, in which a claim that is left over, or is removed, decides whose a record is.

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// dropsUnseen has the cluster a stop wanting app, once a person has deleted what it had there.
// late happens between its probe and its next batch.
func (w *world) dropsUnseen(late func()) {
	const probeTTL = 2147483629
	for _, s := range w.members["a"].wishes[app].sets(spec{}) {
		require.NoError(w.t, w.Apply(byHand, public, sim.Delete(s)))
	}
	probed, done := false, false
	w.OnBatch(func(b sim.Batch) { probed = probed || aws.ToInt64(b.Changes[0].ResourceRecordSet.TTL) == probeTTL })
	w.Before(sim.Match{Op: sim.OpChange}, func() {
		if probed && !done {
			done = true
			late()
		}
	})
	w.Inject(sim.Match{Op: sim.OpListZones, Times: 1}, sim.Fault{Lag: 1})
	w.asks("a", wish{name: app})
}

// If only our orphan went, c's would cover the person's record, and c would delete that.
func TestALeftoverGoesWithTheOrphanThatOutranksIt(t *testing.T) {
	s := sidecars(spec{name: "a"}, spec{name: "c"})
	s.legacy = []legacy{{wish: atApp("A", 1), owner: "c", untyped: true, orphan: true}}
	w, r := story(t, s, func(w *world) {
		w.asks("a", atApp("A", 1))
		w.dropsUnseen(func() { w.hand(handRemake, atApp("A", personsValue)) })
	})
	require.Equal(t, []string{"app A 192.0.2.9 of nobody"}, w.contents(public), r.transcript())
	require.Empty(t, r.counts.limits)
}

// c's untyped claim is in use for its MX, so it cannot go.
func TestAnOrphanStaysWhileItOutranksAClaimInUse(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.naming = naming{prefix: "txt-"}
	s.legacy = []legacy{{wish: atApp("MX", 1), owner: "c", untyped: true}, {wish: atApp("A", 1), owner: "a", typed: true}}
	w, r := story(t, s, func(w *world) {
		w.asks("a", atApp("A", 1))
		w.dropsUnseen(func() {})
	})
	require.Equal(t, []string{"app MX 10 mail-1.example.org of c", "orphan txt-a-app"}, w.contents(public), r.transcript())
}

// The neighbour's alias comes with a claim of its own, beside our orphans. Removing those leaves it to its maker.
func TestLimitNeighboursRecordMadeAfterTheProbe(t *testing.T) {
	w, r := story(t, sidecars(spec{name: "a"}, spec{name: "b", inTree: true}), func(w *world) {
		w.asks("a", atApp("dual", 1))
		w.dropsUnseen(func() { w.asks("b", atApp("alias", 1)) })
	})
	require.Equal(t, map[limit]int{lateNeighbour: 2}, r.counts.limits, r.transcript())
	require.Equal(t, []string{"app A " + lb1 + " of b", "app AAAA " + lb1 + " of b"}, w.contents(public))
}

// The read hides that the alias has become a plain A, which a- covers and cname- does not.
func TestGatheringClaimsKeepsAnEditedAliasOwned(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.readings.IdenticalPairUnchecked, s.others = true, []naming{{prefix: "blue."}}
	w, _ := story(t, s, func(w *world) {
		w.asks("a", atApp("alias", 1))
		old := w.now(public)
		w.hand(handWrite, atApp("A", 2))
		w.staleUntilWritten(old, "app")
		w.syncs("a")
	})
	require.Equal(t, []string{"app A " + lb1 + " of a", "app AAAA " + lb1 + " of a"}, w.contents(public))
}

// The same, as the claim a- moves to a new prefix, under which the controller looks for cname-.
func TestMovingAClaimKeepsAnEditedAliasOwned(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.readings.IdenticalPairUnchecked, s.others = true, []naming{{prefix: "blue."}}
	s.legacy = []legacy{{wish: atApp("alias", 1), owner: "a", dialect: 1, typed: true, modern: true}}
	w, _ := story(t, s, func(w *world) {
		old := w.now(public)
		w.hand(handWrite, atApp("A", 2))
		w.staleUntilWritten(old, "app")
		w.asks("a", atApp("alias", 1))
	})
	require.Equal(t, []string{"app A " + lb1 + " of a", "app AAAA " + lb1 + " of a"}, w.contents(public))
}

// The reverse: the plain A is nobody's under cname-, and stays so as that moves to where the controller looks for a-.
func TestMovingAClaimLeavesAnEditedAliasUnowned(t *testing.T) {
	s := sidecars(spec{name: "a", modern: true})
	s.readings.IdenticalPairUnchecked, s.others = true, []naming{{prefix: "blue."}}
	s.legacy = []legacy{{wish: atApp("alias", 1), owner: "a", dialect: 1, typed: true}}
	w, _ := story(t, s, func(w *world) {
		old := w.now(public)
		w.hand(handWrite, atApp("dual", 2))
		w.staleUntilWritten(old, "app")
		w.asks("a", atApp("alias", 1))
	})
	require.Contains(t, w.contents(public), "app A 192.0.2.2 of nobody")
}

// The in-tree provider pools the claims of all zones, and cannot read ours at an apex. By its orphan in the private zone, the record is its own.
func TestAnOrphanInAnotherZoneGoesWhenAnApexIsWritten(t *testing.T) {
	for _, only := range []string{"", child} {
		apex := wish{name: childDomain, kind: "A", value: 1, routing: "failover", id: "green", onlyZone: only}
		s := sidecars(spec{name: "a"}, spec{name: "d", inTree: true})
		s.zones = []string{private, child}
		w, r := story(t, s, func(w *world) {
			leftover := sim.Set("a-"+childDomain, "TXT", 300, `"heritage=external-dns,external-dns/owner=d"`)
			require.NoError(w.t, w.Apply(byHand, private, sim.Create(sim.Failover(leftover, "green", "SECONDARY"))))
			w.do(step{zone: private, do: handWrite, wish: wish{name: childDomain, kind: "A", value: personsValue}})
			w.asks("a", apex)
		})
		require.Equal(t, []string{"sub A green 192.0.2.1 of a"}, w.contents(child))
		require.Equal(t, []string{"sub A 192.0.2.9 of nobody"}, w.contents(private))
		require.Empty(t, r.counts.inTree, r.transcript())
	}
}

// Nothing shows that the record is still there, so the heir's claim under a new name is firm only once a later sync has read it again.
func TestATakeOverAcrossNamingsMakesNoFirmOrphan(t *testing.T) {
	s := sidecars(spec{name: "a", takeFrom: "b"})
	s.readings.IdenticalPairUnchecked, s.others = true, []naming{{prefix: "blue."}}
	s.legacy = []legacy{{wish: atApp("A", 1), owner: "b", dialect: 1, typed: true}}
	w, _ := story(t, s, func(w *world) {
		w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() { w.hand(handDropRecords, atApp("A", 1)) })
		w.asks("a", atApp("A", 1))
	})
	require.Equal(t, []string{"app A 192.0.2.1 of a"}, w.contents(public))
}

// Only the leftover of the two claims says that its record was sent to both zones.
func TestALeftoverDoesNotPublishAPrivateRecord(t *testing.T) {
	s := sidecars(spec{name: "a", takeFrom: "b"})
	s.zones = []string{private}
	w, _ := story(t, s, func(w *world) {
		const owner = `"heritage=external-dns,external-dns/owner=`
		stored := atApp("alias", 1).sets(spec{})[0]
		both := owner + `b,external-dns/revision=1.` + recordOf(stored, nil).digest + `B"`
		require.NoError(w.t, w.Apply(byHand, private, sim.Create(stored),
			sim.Create(sim.Set("a-"+app, "TXT", 300, both)), sim.Create(sim.Set("cname-"+app, "TXT", 300, owner+`c"`))))
		w.asks("a", wish{name: app, kind: "A", value: 1, takeFrom: "c"})
	})
	require.Equal(t, []string{"app A 192.0.2.1 of a"}, w.contents(private))
	require.Empty(t, w.contents(public))
}

// b cannot read a's claim, and writes its own beside it. That is a taking back too, though a's claim comes first.
func TestARecordIsNotTakenTwiceFromANeighbourWithAnotherPrefix(t *testing.T) {
	s := sidecars(spec{name: "a", takeFrom: "b"})
	s.naming, s.others = naming{prefix: "green-"}, []naming{{}}
	s.legacy = []legacy{{wish: atApp("A", 1), owner: "b", dialect: 1, typed: true}}
	_, r := story(t, s, func(w *world) {
		blindly := w.replacement(wish{})
		w.asks("a", atApp("A", 2))
		w.syncs("a")
		for i := range blindly {
			blindly[i].Action = "UPSERT"
		}
		require.NoError(w.t, w.Apply(byHand, public, blindly...))
	})
	require.Equal(t, 1, r.counts.takeOvers)
}
