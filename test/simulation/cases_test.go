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
