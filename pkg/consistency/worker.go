package consistency

import (
	"context"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// triagedAtOnce bounds how long deciding keeps others from the views.
const triagedAtOnce = 256

// worker works off the queue of one zone, a batch at a time.
type worker struct {
	*Store
	zone *zone
	sent int
	// written holds the names that have not been re-read, and ended the jobs that wait for that.
	written []string
	ended   []*job
	// concluded holds, by the text of a rejection, the tasks that have been given up for it.
	concluded map[string]*suspects
}

func (r *worker) run() {
	// Work that comes just as the worker would end is staggered as if it had.
	for starting := true; ; {
		if starting && r.opts.Stagger != nil {
			r.opts.Stagger(r.zone.ID)
		}
		ctx, abandon := context.WithCancel(r.life)
		batch, do := r.take(abandon)
		if len(r.written) > 0 && (len(batch) == 0 || batch[0].triaged && batch[0].suspects == nil) {
			r.confirm(r.life, r.zone, r.written) // once for all the parts of a batch that was split
			r.written = nil
		}
		if len(r.written) == 0 {
			r.release(r.ended)
			r.ended = nil
		}
		if len(batch) > 0 {
			do(ctx, batch)
		}
		abandon()
		starting = len(batch) == 0
		if !r.putBack(batch) {
			return
		}
	}
}

// take picks the next works, and says what to do with them.
func (r *worker) take(abandon context.CancelFunc) (batch []*work, do func(context.Context, []*work)) {
	r.queueMu.Lock()
	defer r.queueMu.Unlock()
	z := r.zone
	defer func() {
		for _, w := range batch {
			if w.task != w.successor {
				w.task = w.successor
				w.version = 0
				w.foreign = Surprise{}
			}
		}
		z.inHand, z.abandon = batch, abandon
	}()
	if len(z.works) == 0 || r.life.Err() != nil {
		return nil, nil
	}
	if slices.ContainsFunc(z.works, func(w *work) bool { return !w.triaged }) {
		return only(z.works, func(w *work) bool { return !w.triaged }), r.triage
	}
	first := slices.MinFunc(z.works, goesFirst)
	if first.suspects != nil && !z.budget.allows(first.suspects) && !z.budget.renewFor(first.job.Origin) {
		return only(z.works, func(w *work) bool { return w.suspects != nil && !z.budget.allows(w.suspects) }),
			r.postpone
	}
	var size record.Size
	taken := map[*work]bool{}
	for _, w := range z.works {
		together := w.suspects == first.suspects && (w.suspects != nil || w.arrival == first.arrival)
		if !together || w.waits(taken) {
			continue
		}
		size = size.Plus(w.shape.size)
		if len(batch) > 0 && !size.Within(r.opts.BatchLimit) {
			break
		}
		batch, taken[w] = append(batch, w), true
	}
	z.turns++
	first.arrival.served = z.turns
	return batch, r.write
}

// putBack ends the works that are done or withdrawn, and leaves the others in the queue. It reports whether to go on.
func (r *worker) putBack(batch []*work) bool {
	r.queueMu.Lock()
	z, closing := r.zone, r.life.Err() != nil
	z.inHand = nil
	z.works = slices.DeleteFunc(z.works, func(w *work) bool {
		over := w.ended || w.withdrawn || closing
		if over {
			w.job.stopped, r.ended = w.job.stopped || !w.ended, append(r.ended, w.job)
		}
		return over
	})
	if len(batch) > 0 && !batch[0].triaged {
		for _, w := range batch {
			w.triaged = true
		}
		sortWorks(z.works)
	}
	idle := len(z.works) == 0 && (len(batch) == 0 || closing)
	if idle {
		z.works, z.working = nil, false
		delete(r.busy, z)
	}
	r.queueMu.Unlock()
	if idle {
		r.release(r.ended)
	}
	return !idle
}

// report ends a work, and tells the job that it belongs to now.
func (r *worker) report(w *work, result Result) {
	r.queueMu.Lock()
	j := w.job
	w.synced = false // a sync that asks again starts anew
	r.queueMu.Unlock()
	w.ended = true
	result.Zone, result.Surprised = r.zone.Zone, w.foreign.Happened
	j.Report(result)
}

// finish reports a task whose changes, if it had any, have landed, and queues the steps that follow.
func (r *worker) finish(w *work, landed []record.Change) {
	const maxSteps = 8 // stale reads could otherwise repeat a chain for ever
	if len(landed) > 0 && w.step == 0 && !onlyReweights(w.plan) && !followsCommand(w.plan) {
		r.noteWrite(w.task)
	}
	outcomes := w.plan.Outcomes
	for i, q := range slices.Concat(w.plan.Tidy, w.plan.Next) {
		z := r.Store.zone(q.Zone)
		if z == nil || w.step+1 == maxSteps {
			const reason = "the name keeps changing; it is tried again on the next sync"
			outcomes = slices.Concat(outcomes, refusals(w.Keys, plan.CauseWrite, reason))
			continue
		}
		r.follow(w, z, q, i >= len(w.plan.Tidy))
	}
	r.report(w, Result{
		Outcomes: outcomes, Changes: landed, ChangeID: w.change, SentAt: w.sentAt,
		Contested: w.plan.Contested && !w.readAt.IsZero(),
	})
}

// follow queues a request that follows from a work. One that continues it is withdrawn with it.
func (r *worker) follow(w *work, z *zone, q plan.Request, continues bool) {
	r.queueMu.Lock()
	defer r.queueMu.Unlock()
	if w.withdrawn && continues {
		return
	}
	t := &task{q, w.fingerprint}
	w.job.left++
	r.push(z, &work{
		task: t, successor: t, job: w.job, planner: w.planner, origin: w.origin, arrival: &z.steps,
		synced: w.synced && continues, step: w.step + 1, stale: !r.isPreview,
	})
}

// fail reports that what the plan would have written was not.
func (r *worker) fail(w *work, cause plan.Cause, reason string) {
	outcomes := slices.Clone(w.plan.Outcomes)
	for i, o := range outcomes {
		if o.Writes() {
			outcomes[i] = plan.Refusal(o.Key, cause, "%s", reason)
		}
	}
	if len(outcomes) == 0 {
		outcomes = refusals(w.Keys, cause, reason)
	}
	r.report(w, Result{Outcomes: outcomes})
}

func (r *worker) failAll(works []*work, cause plan.Cause, reason string) {
	for _, w := range works {
		r.fail(w, cause, reason)
	}
}

func refusals(keys []record.Key, cause plan.Cause, reason string) (outcomes []plan.Outcome) {
	for _, key := range keys {
		outcomes = append(outcomes, plan.Refusal(key, cause, "%s", reason))
	}
	return outcomes
}

func only(works []*work, keep func(*work) bool) (out []*work) {
	for _, w := range works {
		if keep(w) {
			out = append(out, w)
		}
	}
	return out
}
