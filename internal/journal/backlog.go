package journal

import (
	"cmp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// maxBacklogBytes bounds the values that wait in memory, as Keep bounds the entries.
const maxBacklogBytes = 16 << 20

// backlog is the writes whose present state is not stored, in the order in which they began.
type backlog struct {
	writes         []*Write
	entries, bytes int
	lost           int // entries that were given up, and that the storage does not know of yet
	snapshots      int // the number that were stored
}

func (b *backlog) empty() bool { return len(b.writes) == 0 && b.lost == 0 }

// add queues a write, and gives up the oldest beyond the bounds.
func (b *backlog) add(w *Write) {
	at, _ := slices.BinarySearchFunc(b.writes, w, bySerial)
	b.writes, w.queued = slices.Insert(b.writes, at, w), true
	b.count(w, 1)
	// The newest does not count while it may fail, or it would push real entries out.
	entries, bytes := 0, 0
	if w.outcome == undecided {
		entries, bytes = len(w.entries), w.bytes
	}
	for len(b.writes) > 1 {
		oldest := b.writes[0]
		if b.entries-entries-len(oldest.entries) < Keep && b.bytes-bytes <= maxBacklogBytes && len(b.writes) <= 2*Keep {
			break
		}
		b.remove(oldest)
		if !oldest.held {
			b.lost += len(oldest.entries)
		}
	}
}

func (b *backlog) remove(w *Write) {
	if at, found := slices.BinarySearchFunc(b.writes, w, bySerial); found {
		b.writes, w.queued = slices.Delete(b.writes, at, at+1), false
		b.count(w, -1)
	}
}

func (b *backlog) count(w *Write, sign int) {
	b.entries, b.bytes = b.entries+sign*len(w.entries), b.bytes+sign*w.bytes
}

func bySerial(a, b *Write) int { return cmp.Compare(a.id.serial, b.id.serial) }

func valueBytes(s *record.Set) int {
	if s == nil {
		return 0
	}
	return record.SizeOf([]record.Change{{Set: *s}}).Bytes
}

// snapshot is a backlog as one attempt found it.
type snapshot struct {
	writes []*Write
	states []Write
	lost   int
	serial int // a retry has the same
}

func (b *backlog) take() snapshot {
	s := snapshot{writes: slices.Clone(b.writes), lost: b.lost, serial: b.snapshots}
	for _, w := range b.writes {
		s.states = append(s.states, *w)
		w.tried = true
	}
	return s
}

// stored removes the writes that have not changed since the snapshot.
func (b *backlog) stored(s snapshot) {
	b.lost -= s.lost
	b.snapshots++
	for i, w := range slices.Backward(s.writes) {
		w.held = true
		if w.outcome == s.states[i].outcome {
			b.remove(w)
		}
	}
}

func (s snapshot) revisions() []revision {
	revisions := make([]revision, len(s.states))
	for i, w := range s.states {
		r := revision{id: w.id, pending: w.outcome == undecided, repeat: w.tried}
		r.rows = slices.Grow(r.rows, len(w.entries))
		for _, e := range w.entries {
			e.ChangeID, e.Unknown = w.changeID, r.pending
			r.rows = append(r.rows, row{e, w.id})
		}
		revisions[i] = r
	}
	return revisions
}
