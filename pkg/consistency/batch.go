package consistency

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/transaction"
)

// pack groups plans into batches, in order, and never splits a plan. A name
// that has been rejected before travels alone, so that it spoils no batch. Of
// two plans that change one set, the second waits for the next round.
func (r *run) pack(todo []*work) [][]*work {
	var batches, alone [][]*work
	var size record.Size
	taken := map[record.Key]*work{}
	for _, w := range todo {
		if slices.ContainsFunc(w.plan.Changes, func(c record.Change) bool { return taken[c.Set.Key] != nil }) {
			r.again = append(r.again, w)
			continue
		}
		for _, c := range w.plan.Changes {
			taken[c.Set.Key] = w
		}
		more := record.SizeOf(w.plan.Changes)
		switch last := len(batches) - 1; {
		case r.trackOf(w.Task).failures > 0:
			alone = append(alone, []*work{w})
		case last >= 0 && size.Plus(more).Within(r.opts.BatchLimit):
			batches[last], size = append(batches[last], w), size.Plus(more)
		default:
			batches, size = append(batches, []*work{w}), more
		}
	}
	return append(batches, alone...)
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

// send writes one batch. After a rejection it sets aside the tasks that
// Route 53 blames and sends the rest; if it blames none, it tries each half.
func (r *run) send(ctx context.Context, batch []*work) {
	if len(batch) == 0 || r.sent > 0 && route53.Sleep(ctx, r.opts.BatchInterval) != nil {
		return
	}
	r.sent++
	changes := changesOf(batch)
	err := r.zone.client.Change(ctx, r.zone.ID, changes)
	rejection, rejected := errors.AsType[*route53.Rejection](err)
	switch {
	case err == nil:
		r.overlay(r.zone, transaction.Effects(changes))
		r.written = append(r.written, namesOf(changes)...)
		for _, w := range batch {
			r.finish(w, w.plan.Changes)
		}
	case rejected:
		r.isolate(ctx, batch, rejection)
	case !errors.Is(err, route53.ErrNotSent):
		r.learnOutcome(batch, err)
	case ctx.Err() == nil:
		r.failAll(batch, ownership.CauseWrite, err.Error())
	}
}

func (r *run) isolate(ctx context.Context, batch []*work, rejection *route53.Rejection) {
	r.budget--
	rest := slices.DeleteFunc(slices.Clone(batch), func(w *work) bool {
		blamed := len(batch) == 1 || slices.ContainsFunc(w.plan.Changes, func(c record.Change) bool {
			_, found := slices.BinarySearch(rejection.Names, c.Set.Name)
			return found
		})
		if blamed {
			r.reconsider(w, rejection)
		}
		return blamed
	})
	switch {
	case r.budget < 0:
		r.failAll(rest, ownership.CauseRejected, "Route 53 rejected its batch, and too many others to find out why in one sync: "+excerpt(rejection.Message, ""))
	case len(rest) < len(batch):
		r.send(ctx, rest)
	default:
		r.send(ctx, rest[:len(rest)/2])
		r.send(ctx, rest[len(rest)/2:])
	}
}

// reconsider has a task decided again from a fresh read. A rejection outranks
// what we believed, so our own unconfirmed writes stop overlaying its names.
func (r *run) reconsider(w *work, rejection *route53.Rejection) {
	w.rejection, w.fresh = rejection, true
	w.rejections++
	r.again = append(r.again, w)
	if !rejection.Stale {
		w.refused = append(w.refused, assumptions(w.plan))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range namesOf(w.plan.Changes) {
		delete(r.zone.pending, name)
	}
}

// learnOutcome finds out what became of a batch whose reply was lost. It is not
// resent: it may still land, so its names are re-read on the next syncs too.
func (r *run) learnOutcome(batch []*work, cause error) {
	changes := changesOf(batch)
	names := namesOf(changes)
	for repeat := 0; repeat <= staleRepeats && route53.Sleep(r.life, time.Duration(repeat)*stalePause) == nil; repeat++ {
		if _, err := r.readNames(r.life, r.zone, names); err != nil {
			break
		}
		if r.hasLanded(transaction.Effects(changes)) {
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
	r.failAll(batch, ownership.CauseWrite, "the write got no answer, and has not shown up; it is decided again on the next sync: "+cause.Error())
}

// hasLanded reports whether the view shows all that the changes would leave. Each claim's revision is unique to the batch.
func (r *run) hasLanded(changes []record.Change) bool {
	want := map[record.Key]uint64{}
	for _, c := range changes {
		if want[c.Set.Key] = absent; c.Action != record.Delete {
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

// excerpt cuts a rejection, which may list a whole batch, down to the part about a name.
func excerpt(message, name string) string {
	const limit, lead = 500, 100
	if len(message) <= limit {
		return message
	}
	start := min(max(0, strings.Index(message, name)-lead), len(message)-limit)
	return "..." + strings.ToValidUTF8(message[start:start+limit], "") + "..."
}
