package simulation

// Each test here is a false problem that a random schedule found. The checker judges the problems once the story has settled.

import (
	"testing"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The record is ours in one zone, so the controller does ask for it. What refuses it in the other is the untyped claim.
func TestTheControllerIsNotBlamedForAChangeThatItAsksFor(t *testing.T) {
	s := sidecars(spec{name: "a", adopt: "matching"})
	s.zones, s.legacy = []string{private}, []legacy{{wish: atApp("MX", 1), owner: "gone", untyped: true}}
	_, r := story(t, s, func(w *world) {
		w.do(step{zone: private, do: handDropClaims, wish: wish{name: app}})
		w.asks("a", atApp("dual", 1))
	})
	require.Equal(t, 2, r.counts.reported)
}

// The delete that failed is not tried again, because the copy now waits for the record to reach its own zone.
func TestAFailedWriteIsForgottenOnceItIsNotAskedFor(t *testing.T) {
	s := sidecars(spec{name: "a"})
	s.zones = []string{private}
	_, r := story(t, s, func(w *world) {
		w.asks("a", wish{name: app, kind: "A", value: 1, onlyZone: public})
		w.Inject(sim.Match{Op: sim.OpChange, Times: 1}, sim.Fault{Err: sim.ErrUnavailable})
		w.asks("a", wish{name: app})
		w.do(step{zone: private, do: handWrite, wish: atApp("A", personsValue)})
		w.asks("a", wish{name: app, kind: "A", value: 1, onlyZone: private})
	})
	require.Equal(t, 2, r.counts.reported)
}

// A person's record must get a claim before it can go, and ours is routed in a way that keeps that claim out.
func TestAWantedRecordIsRefusedWithTheRecordInItsWay(t *testing.T) {
	member := func(routing, id string) wish { return wish{name: app, kind: "A", value: 1, routing: routing, id: id} }
	_, r := story(t, sidecars(spec{name: "a", adopt: "always"}), func(w *world) {
		w.asks("a", member("weighted", "green"))
		w.hand(handWrite, member("latency", "green"))
		w.hand(handWrite, member("latency", "blue"))
	})
	require.Equal(t, 1, r.counts.reported)
}

// The member is ours already, so the controller sends an update. The annotation counts for that too.
func TestTheTakeOverAnnotationCountsForAnUpdate(t *testing.T) {
	w, _ := story(t, sidecars(spec{name: "a"}, spec{name: "b"}), func(w *world) {
		w.asks("b", wish{name: app, kind: "A", value: 1, routing: "latency", id: "blue"})
		w.asks("a", wish{name: app, kind: "A", value: 2, routing: "latency", id: "green"})
		w.asks("a", wish{name: app, kind: "A", value: 2, routing: "weighted", id: "green", takeFrom: "b"})
	})
	require.Equal(t, []string{"app A green 192.0.2.2 of a"}, w.contents(public))
}

// The old record shares its set with our untyped claim, which is in the new one's way as well.
func TestATXTThatSharesItsSetWithAClaimIsReplaced(t *testing.T) {
	routed := wish{name: app, kind: "TXT", value: 1, routing: "latency", id: "green", ttl: 60}
	s := sidecars(spec{name: "a", id: "k-a"})
	s.legacy = []legacy{{wish: routed, owner: "a", untyped: true, orphan: true}}
	w, _ := story(t, s, func(w *world) {
		w.asks("a", routed)
		w.asks("a", atApp("TXT", 2))
	})
	require.Equal(t, []string{`app TXT "text-2" of a/k-a`}, w.contents(public))
}
