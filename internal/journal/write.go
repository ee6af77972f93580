package journal

import (
	"slices"
	"time"
)

type outcome int

const (
	undecided outcome = iota
	landed
	failed
)

// Write is the entries of one batch. They stay Unknown until Landed or Failed is called; only the
// first call counts, and neither waits for the storage. A nil Write does nothing.
type Write struct {
	journal *Journal
	id      writeID

	// The journal's lock guards these.
	entries  []Entry // none once it has failed
	bytes    int     // of their values
	outcome  outcome
	changeID string
	queued   bool // it is in the backlog
	tried    bool // the storage may hold it
	held     bool // the storage surely does
}

func newWrite(j *Journal, entries []Entry) *Write {
	w := &Write{journal: j, entries: slices.Clone(entries)}
	now := time.Now()
	for i := range w.entries {
		e := &w.entries[i]
		if e.Time.IsZero() {
			e.Time = now
		}
		e.Old, e.New, e.OldClaim, e.NewClaim = clone(e.Old), clone(e.New), clone(e.OldClaim), clone(e.NewClaim)
		j.addCheck(e)
		w.bytes += valueBytes(e.Old) + valueBytes(e.New)
	}
	return w
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// Landed records that Route 53 took the batch. The change id may be empty.
func (w *Write) Landed(changeID string) { w.settle(landed, changeID) }

// Failed records that the batch surely did not land, and removes its entries.
func (w *Write) Failed() { w.settle(failed, "") }

func (w *Write) settle(o outcome, changeID string) {
	if w == nil {
		return
	}
	j := w.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if w.outcome != undecided || j.closed {
		return
	}
	j.backlog.remove(w)
	w.outcome, w.changeID = o, changeID
	if o == failed {
		w.entries, w.bytes = nil, 0
	}
	if o == landed || w.tried {
		j.backlog.add(w)
		j.work()
	}
}
