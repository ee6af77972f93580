package simulation

// A person deletes a sidecar's record, and later makes their own under the claim that was left.

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	remadeDeleted offence = "no-theft: remade record deleted"

	// personsValue is a value that no cluster wants.
	personsValue = 9
)

// checkRemade demands that a sidecar which does not need its place does not delete
// such a record. It follows checkBatch, and watches only claims that a sidecar wrote for another value.
func (w *world) checkRemade(b sim.Batch) {
	if b.Err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	history := w.history[b.ZoneID]
	before, after, remade := history[len(history)-2], w.now(b.ZoneID), w.remade[b.ZoneID]
	if b.Actor == byRemaker {
		for k := range after.records {
			if _, existed := before.records[k]; !existed && slices.ContainsFunc(after.covering(k), func(c claim) bool { return w.written[c] != nil && c.digest != after.records[k].digest }) {
				remade[k] = true
				w.counts.remakes++
			}
		}
		return
	}
	var s *send
	if number, err := strconv.Atoi(b.Comment); err == nil {
		s = w.sends[number]
	}
	for _, k := range sortedKeys(remade) {
		_, exists := after.records[k]
		v := verdict{world: w, send: s, before: before, after: after}
		switch unwanted := s != nil && !s.inTree && s.command == nil && !v.needsPlaceOf(k); {
		case unwanted && !exists:
			w.blame(s.process, remadeDeleted, "%s was a person's", k)
			delete(remade, k)
		case unwanted: // a release gives it no more right than it had
		case before.records[k] != after.records[k] || !slices.Equal(before.covering(k), after.covering(k)):
			delete(remade, k)
		}
	}
}

func TestRemadeRecordStays(t *testing.T) {
	w, r := story(t, sidecars(spec{name: "a"}), func(w *world) {
		w.asks("a", atApp("A", 1))
		w.hand(handDropRecords, atApp("A", 1))
		w.hand(handRemake, atApp("A", personsValue))
		w.asks("a", wish{name: app})
	})
	require.Equal(t, 1, r.counts.remakes)
	require.Equal(t, "192.0.2.9", w.now(public).records[key{app, "A", ""}].data)
}
