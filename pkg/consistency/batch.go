package consistency

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// pack returns the plans that go in one batch, in order. Of two that change one set, the second waits.
func (r *worker) pack(works []*work) []*work {
	var size record.Size
	taken, full := map[record.Key]bool{}, false
	return only(works, func(w *work) bool {
		more := size.Plus(record.SizeOf(w.plan.Changes))
		full = full || len(taken) > 0 && !more.Within(r.opts.BatchLimit)
		if full ||
			slices.ContainsFunc(w.plan.Changes, func(c record.Change) bool { return taken[c.Set.Key] }) {
			return false
		}
		for _, c := range w.plan.Changes {
			taken[c.Set.Key] = true
		}
		size = more
		return true
	})
}

func changesOf(batch []*work) []record.Change {
	var plans [][]record.Change
	for _, w := range batch {
		plans = append(plans, w.plan.Changes)
	}
	return transaction.Batch(plans...)
}

func namesOf(changes []record.Change) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.Set.Name
	}
	return names
}

// send writes one batch. The works that it does not end stay in the queue.
func (r *worker) send(ctx context.Context, batch []*work) {
	if len(batch) == 0 || r.sent > 0 && route53.Sleep(ctx, r.opts.BatchInterval) != nil {
		return
	}
	r.sent++
	changes := changesOf(batch)
	writes := writesOf(batch)
	for _, w := range batch {
		w.sentAt = time.Now()
	}
	journalled := r.beginJournal(writes)
	id, err := r.zone.client.Submit(ctx, r.zone.ID, r.opts.Writer.comment(summary(writes)), changes)
	rejection, rejected := errors.AsType[*route53.Rejection](err)
	switch {
	case err == nil:
		journalled.Landed(id)
		r.spend(batch, nil)
		r.overlay(r.zone, transaction.Effects(changes))
		r.written = append(r.written, namesOf(changes)...)
		for _, w := range batch {
			w.change = id
			r.finish(w, w.plan.Changes)
		}
	case rejected:
		journalled.Failed()
		r.spend(batch, rejection)
		r.isolate(batch, rejection)
	case !errors.Is(err, route53.ErrNotSent):
		r.learnOutcome(batch, journalled, err)
	default:
		journalled.Failed()
		if ctx.Err() == nil {
			r.failAll(batch, plan.CauseWrite, err.Error())
		}
	}
}

// learnOutcome finds out what became of a batch whose reply was lost. It is not
// resent: it may still land, so its names are re-read on the next syncs too.
func (r *worker) learnOutcome(batch []*work, journalled *journal.Write, cause error) {
	changes := changesOf(batch)
	names := namesOf(changes)
	for repeat := 0; repeat <= staleRepeats &&
		route53.Sleep(r.life, time.Duration(repeat)*stalePause) == nil; repeat++ {
		if _, err := r.readNames(r.life, r.zone, names); err != nil {
			break
		}
		if r.hasLanded(transaction.Effects(changes)) {
			journalled.Landed("")
			for _, w := range batch {
				r.finish(w, w.plan.Changes)
			}
			return
		}
	}
	r.mu.Lock()
	for _, name := range names {
		r.zone.doubtful[name] = time.Now().Add(overlayLimit)
	}
	r.mu.Unlock()
	r.failAll(batch, plan.CauseWrite,
		"the write got no answer, and has not shown up; it is decided again on the next sync: "+cause.Error())
}

// hasLanded reports whether the view shows all that the changes would
// leave. Each claim's revision is unique to the batch.
func (r *worker) hasLanded(changes []record.Change) bool {
	want := map[record.Key]uint64{}
	for _, c := range changes {
		want[c.Set.Key] = absent
		if c.Action != record.Delete {
			want[c.Set.Key] = c.Set.Fingerprint()
		}
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	for key, print := range want {
		if fingerprint(r.zone.names[key.Name], key) != print {
			return false
		}
	}
	return true
}
