package consistency

import (
	"cmp"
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
		if starting = len(batch) == 0; !r.putBack(batch) {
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
			if w.Task != w.successor {
				w.Task, w.version = w.successor, 0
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
	// An alias waits for its target, unless that goes in the same batch.
	waiting := z.waitingTargets()
	first := slices.MinFunc(z.works, func(a, b *work) int {
		return cmp.Or(cmp.Compare(min(waiting[a.shape.target], 1), min(waiting[b.shape.target], 1)), goesFirst(a, b))
	})
	if first.suspects != nil && !z.budget.allows(first.suspects) {
		return only(z.works, func(w *work) bool { return w.suspects != nil && !z.budget.allows(w.suspects) }), r.postpone
	}
	var size record.Size
	for _, w := range z.works {
		if w.suspects != first.suspects || w.suspects == nil && w.arrival != first.arrival || waiting[w.shape.target] > 0 && w != first {
			continue
		}
		if size = size.Plus(w.shape.size); len(batch) > 0 && !size.Within(r.opts.BatchLimit) {
			break
		}
		if batch = append(batch, w); waiting[w.Name] > 0 && w.shape.stage != last {
			waiting[w.Name]--
		}
	}
	z.turns++
	first.arrival.served = z.turns
	return batch, r.write
}

// waitingTargets counts the works at the names that queued aliases point at.
func (q *queue) waitingTargets() map[string]int {
	var targets map[string]int
	for _, w := range q.works {
		if w.shape.target != "" {
			if targets == nil {
				targets = map[string]int{}
			}
			targets[w.shape.target] = 0
		}
	}
	for _, w := range q.works {
		if _, isTarget := targets[w.Name]; isTarget && w.shape.stage != last {
			targets[w.Name]++
		}
	}
	return targets
}

// goesFirst is the order of a queue: what follows a write; what has never failed; the arrival that has
// waited longest for a turn; the search for a culprit that is under way; deletes and updates before creates.
func goesFirst(a, b *work) int {
	return cmp.Or(
		cmp.Compare(b.step, a.step),
		cmp.Compare(min(a.failures, 1), min(b.failures, 1)),
		cmp.Compare(a.arrival.served, b.arrival.served),
		cmp.Compare(b.arrival.number, a.arrival.number),
		a.suspects.compare(b.suspects),
		a.shape.compareKind(b.shape),
	)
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
		slices.SortStableFunc(z.works, func(a, b *work) int { return a.shape.compareKind(b.shape) })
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
	w.ended, result.Zone = true, r.zone.Zone
	j.report(result)
}

// finish reports a task whose changes, if it had any, have landed, and queues the steps that follow.
func (r *worker) finish(w *work, landed []record.Change) {
	const maxSteps = 8 // stale reads could otherwise repeat a chain for ever
	if len(landed) > 0 && w.step == 0 && !onlyReweights(w.plan) {
		r.noteWrite(w.Task)
	}
	outcomes := w.plan.Outcomes
	for _, step := range w.plan.Then {
		z := r.Store.zone(step.Zone)
		if z == nil || w.step+1 == maxSteps {
			outcomes = append(slices.Clip(outcomes), refusals(w.Keys, plan.CauseWrite, "the name keeps changing; it is tried again on the next sync")...)
			continue
		}
		task := &Task{Zone: step.Zone, Name: w.Name, Request: w.Request, Keys: w.Keys, Decide: step.Decide}
		r.queueMu.Lock()
		if !w.withdrawn || !step.Continues {
			w.job.left++
			r.push(z, &work{Task: task, successor: task, job: w.job, synced: w.synced && step.Continues, origin: w.origin, arrival: &z.steps, step: w.step + 1, stale: true})
		}
		r.queueMu.Unlock()
	}
	r.report(w, Result{Outcomes: outcomes, Changes: landed, ChangeID: w.change, Contested: w.plan.Contested && !w.readAt.IsZero()})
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
