package consistency

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

const (
	// maxRejections bounds how often one task is decided again in a sync.
	maxRejections = 3
	// commandEffort is how many syncs' worth of attempts a command gets, since nobody will ask again.
	commandEffort = 3
	// freshFor is how long a read counts as fresh while its task waits, or its batch is split.
	freshFor = 30 * time.Second
	// batchReadTime bounds the reads before a batch, and those after it.
	batchReadTime = 3 * time.Second
)

// plan decides a task. A panic fails that task alone.
func (r *worker) plan(w *work, v plan.View) {
	defer func() {
		if cause := recover(); cause != nil {
			r.opts.Log.Error("panic while deciding", "zone", w.Zone, "name", w.Name, "panic",
				fmt.Sprint(cause), "stack", string(debug.Stack()))
			w.plan = plan.Plan{Outcomes: refusals(w.Keys, plan.CauseInternal, fmt.Sprintf(
				"deciding it failed (%v); that is a bug, so please report it with the stack from the log", cause))}
		}
		w.version, w.shape = r.version, shapeOf(w.Zone, w.plan)
	}()
	w.plan = w.planner.Decide(v, w.Request, time.Now())
	if w.isRefusedAsItIs() {
		lean := w.Request
		lean.Lean = true
		w.plan = w.planner.Decide(v, lean, time.Now())
	}
	w.foreign.Look(w.plan.Foreign)
}

func (r *worker) planFromCache(works []*work) {
	for chunk := range slices.Chunk(works, triagedAtOnce) {
		r.mu.RLock()
		for _, w := range chunk {
			if w.version != r.version {
				r.plan(w, view{zone: r.zone})
			}
		}
		r.mu.RUnlock()
	}
}

// triage plans new tasks from the cache, and ends those that need no request.
func (r *worker) triage(_ context.Context, works []*work) {
	seen := 0
	for chunk := range slices.Chunk(works, triagedAtOnce) {
		r.planFromCache(chunk)
		r.endEarly(only(chunk, func(w *work) bool { return w.step == 0 }))
		seen += len(chunk)
		if seen <= r.opts.BatchLimit.Changes {
			continue
		}
		for _, w := range chunk { // an earlier batch will outdate these, and a long queue of plans is large
			w.plan, w.version = plan.Plan{}, 0
		}
	}
}

func (r *worker) endEarly(works []*work) {
	size := r.size()
	for _, w := range works {
		tr := r.trackOf(w.task)
		switch idle := len(w.plan.Changes) == 0; {
		case idle && (tr.settled || !r.needsRead(w)): // the provider watches a name that stays refused
			r.finish(w, nil)
		case !idle && time.Now().Before(tr.until) && (tr.full == 0 || tr.full == size):
			r.fail(w, tr.cause, tr.reason)
		case tr.suspects != nil:
			w.suspects, w.failures = tr.suspects, max(1, tr.failures)
		}
	}
}

func (r *worker) size() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.zone.size
}

// needsRead reports whether a plan must be made from a fresh read: it rests on
// what others hold, or follows a write or a rejection that a stale view explains.
func (r *worker) needsRead(w *work) bool {
	if r.isPreview {
		return false
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	// The claim of a child zone's apex may be in a parent that has not been read.
	orphaned := w.Name == r.zone.Name && r.zone.parent != nil && r.zone.parent.names == nil
	return w.stale || orphaned || w.plan.Contested && time.Since(w.readAt) > freshFor
}

// write decides a batch for good, and sends it.
func (r *worker) write(ctx context.Context, batch []*work) {
	r.planFromCache(only(batch, func(w *work) bool { return !w.stale }))
	// Names that lie far apart take long to read, so the batch goes with those that were read in time.
	const firstRead = 32
	unsure, began := only(batch, r.needsRead), time.Now()
	for read, n := 0, firstRead; read < len(unsure) && n > 0 && ctx.Err() == nil; {
		n = min(n, len(unsure)-read)
		r.planAfresh(ctx, unsure[read:read+n])
		read += n
		spent := max(time.Since(began), time.Millisecond)
		n = int(float64(read) * float64(batchReadTime-spent) / float64(spent))
	}
	if ctx.Err() == nil {
		batch = only(batch, func(w *work) bool {
			return !slices.Contains(unsure, w) || !w.stale && !w.readAt.Before(began)
		})
		batch = r.pack(only(batch, r.screen))
		if r.isPreview {
			r.pretend(batch)
		} else {
			r.send(ctx, r.proveAbsences(ctx, batch))
		}
	}
}

func (r *worker) planAfresh(ctx context.Context, works []*work) {
	patience := max(0, slices.MaxFunc(works, func(a, b *work) int { return a.rejections - b.rejections }).rejections-1)
	err := route53.Sleep(ctx, time.Duration(patience)*2*stalePause)
	if err == nil {
		err = r.freshen(ctx, r.zone, names{}, func(v plan.View) {
			for _, w := range works {
				r.plan(w, v)
			}
		})
	}
	switch {
	case err == nil:
		for _, w := range works {
			w.readAt, w.stale = time.Now(), false
		}
	case ctx.Err() == nil:
		r.failAll(works, plan.CauseUnreadable, err.Error())
	}
}

// screen ends a task that has nothing to send, or must not send it, and reports whether it goes on.
func (r *worker) screen(w *work) bool {
	switch tr := r.trackOf(w.task); {
	case w.ended:
	case len(w.plan.Changes) == 0:
		r.noteSettled(w.task)
		r.finish(w, nil)
	case w.step == 0 && time.Now().Before(tr.until) && tr.full == 0:
		r.fail(w, tr.cause, tr.reason)
	case !transaction.Fits(w.plan.Changes):
		r.fail(w, plan.CauseInvalid,
			"the changes to this name do not fit in one Route 53 request; use fewer or shorter values")
	case w.rejections >= maxRejections*r.effortFor(w) || w.isRefusedAsItIs():
		r.giveUp(w)
	}
	return !w.ended
}

func (r *worker) effortFor(w *work) int {
	r.queueMu.Lock()
	defer r.queueMu.Unlock()
	if w.job.Origin == FromCommand {
		return commandEffort
	}
	return 1
}

// isRefusedAsItIs reports whether Route 53 has rejected this very plan, and not for a stale read.
func (w *work) isRefusedAsItIs() bool {
	return len(w.refused) > 0 && slices.Contains(w.refused, assumptions(w.plan))
}

// assumptions is equal for two plans of a task that expect the same of Route 53.
func assumptions(p plan.Plan) uint64 {
	var sum uint64
	for _, c := range p.Changes {
		sum += record.Hash([3]any{c.Set.Key, c.Action, c.Set.HealthCheck})
		if c.Action == record.Delete {
			sum += c.Set.Fingerprint()
		}
	}
	for _, probe := range p.Absent {
		sum += record.Hash(probe.Key)
	}
	return sum
}
