package differential

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/external-dns/endpoint"
)

// One Route 53 is only ever written by the in-tree provider. In the other, the
// in-tree provider and the sidecar take turns. Nobody can tell them apart.
func TestSoakEqualZones(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := drawSetup(t)
			wanted := &wishes{setup: s, shapes: map[string]shape{}, endpoints: map[string][]*endpoint.Endpoint{}}
			reference, subject := newWorld(t, s), newWorld(t, s)
			original, current := reference.start(inTree), subject.start(inTree)
			both := func(endpoints ...*endpoint.Endpoint) {
				t.Logf("%s wants %v", current.driver, endpoints)
				original.settle(endpoints...)
				current.settle(endpoints...)
				require.Equal(t, reference.contents(), subject.contents())
			}
			both(wanted.list()...)

			sidecar := func() driver { return pick(t, "sidecar", recovered, renamed) }
			for _, next := range []driver{sidecar(), inTree, sidecar(), inTree} {
				current.stop()
				current = subject.start(next)
				current.rests(wanted.list()...)
				for range rapid.IntRange(1, 3).Draw(t, "steps") {
					wanted.change(t)
					both(wanted.list()...)
				}
			}
			both()
			require.Empty(t, subject.contents())
		})
	})
}

// The in-tree provider of v0.21 does not read the claim of a TXT record, so it creates one and never changes it.
func TestEqualTXTRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := drawSetup(t)
			form := shape{Kinds: []string{"TXT"}, Policy: pick(t, "policy", "", "weighted", "multivalue")}
			wanted := drawEndpoints(t, s, pick(t, "name", names...), form)
			reference, subject := newWorld(t, s), newWorld(t, s)
			reference.start(inTree).settle(wanted...)
			subject.start(recovered).settle(wanted...)
			require.Equal(t, reference.contents(), subject.contents())

			subject.start(inTree).rests(wanted...)
			switched := reference.start(recovered)
			switched.rests(wanted...)
			switched.settle()
			require.Empty(t, reference.contents())
		})
	})
}
