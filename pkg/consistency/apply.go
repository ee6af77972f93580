package consistency

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/transaction"
)

// Task is the work at one name in one zone.
type Task struct {
	Zone, Name string
	// Request is a fingerprint of what is asked. While it stays the same, a name
	// that keeps failing, or keeps being undone, is backed off.
	Request uint64
	// Keys holds the records that a failure is reported for if there is no plan yet.
	Keys []record.Key
	// Decide runs while no view changes, and again after each rejection. It must not call the store.
	Decide func(ownership.View) ownership.Plan
}

// Result is the end of a task, or of a step that followed one.
type Result struct {
	Zone     record.Zone
	Outcomes []ownership.Outcome
	// Changes holds what landed or, in a dry run, what would have.
	Changes []record.Change
	// Contested is set if the name was read afresh because others hold something there.
	Contested bool
}

// Job is a set of tasks under way.
type Job struct {
	// Done is closed once every task has ended.
	Done <-chan struct{}
	// Stop drops the tasks that have not been sent, without a result.
	Stop context.CancelFunc
}

// Apply carries out tasks in the background: zones side by side, and a zone's
// tasks in order. report is called, concurrently, as each ends, and end once,
// after the last, with whether the job was stopped early.
func (s *Store) Apply(tasks []Task, report func(Result), end func(stopped bool)) (Job, error) {
	ctx, stop := context.WithCancel(s.life)
	done := make(chan struct{})
	var todo []*work
	for i := range tasks {
		todo = append(todo, &work{Task: &tasks[i]})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	started := s.spawn(func() {
		defer close(done)
		defer stop()
		s.runZones(ctx, todo, report)
		end(ctx.Err() != nil)
	})
	if !started {
		stop()
		return Job{}, errors.New("the sidecar is shutting down")
	}
	return Job{Done: done, Stop: stop}, nil
}

const (
	// maxRejections bounds how often one task is decided again in a request.
	maxRejections = 3
	// maxSteps bounds a chain of steps, which stale reads could otherwise repeat for ever.
	maxSteps = 4
	// rejectionBudget bounds the batches that one request may have rejected in a zone.
	rejectionBudget = 64
)

// work is a task and its progress.
type work struct {
	*Task
	plan  ownership.Plan
	step  int  // 0 for the task itself
	fresh bool // it must be decided from a fresh read

	rejection  *route53.Rejection
	rejections int
	refused    []uint64 // the assumptions of the plans that were rejected, other than for a stale read
}

func (s *Store) runZones(ctx context.Context, todo []*work, report func(Result)) {
	byZone := map[string][]*work{}
	for _, w := range todo {
		byZone[w.Zone] = append(byZone[w.Zone], w)
	}
	var wg sync.WaitGroup
	for id, todo := range byZone {
		wg.Go(func() {
			r := &run{Store: s, zone: s.zone(id), report: report, budget: rejectionBudget}
			r.all(ctx, todo)
			// What follows a write is finished even if the job is stopped.
			s.runZones(s.life, r.following, report)
		})
	}
	wg.Wait()
}

// run is one job's work in one zone.
type run struct {
	*Store
	zone      *zone
	report    func(Result)
	budget    int
	sent      int
	following []*work

	again   []*work  // to be decided again in the next round
	written []string // landed, and not yet re-read
}

func (r *run) all(ctx context.Context, todo []*work) {
	if r.zone == nil {
		r.zone = newZone(record.Zone{ID: todo[0].Zone})
	}
	r.mu.RLock()
	loaded := r.zone.names != nil
	r.mu.RUnlock()
	if !loaded {
		r.failAll(todo, ownership.CauseUnreadable, "its zone has not been read yet")
		return
	}
	select {
	case r.zone.writer <- struct{}{}:
		defer func() { <-r.zone.writer }()
	case <-ctx.Done():
		return
	}
	for len(todo) > 0 && ctx.Err() == nil {
		r.again = nil
		for _, batch := range r.pack(r.screen(ctx, r.decide(ctx, todo))) {
			if tr := r.trackOf(batch[0].Task); r.budget < 0 && tr.failures > 0 {
				r.fail(batch[0], tr.cause, tr.reason) // its turn comes on a later sync
				continue
			}
			r.send(ctx, batch)
			r.confirm(ctx, r.zone, r.written)
			r.written = nil
		}
		todo = r.again
	}
}

// decide plans each task. A plan that rests on what others hold, or that
// follows a rejection or a write, is made from a fresh read.
func (r *run) decide(ctx context.Context, todo []*work) []*work {
	var unsure []*work
	patience := 0
	r.mu.RLock()
	for _, w := range todo {
		if !w.fresh {
			w.plan = w.Decide(view{zone: r.zone})
		}
		// The claim of a child zone's apex may be in a parent that has not been read.
		orphaned := w.Name == r.zone.Name && r.zone.parent != nil && r.zone.parent.names == nil
		if w.fresh || w.plan.Contested || orphaned {
			unsure, patience = append(unsure, w), max(patience, w.rejections-1)
		}
	}
	r.mu.RUnlock()
	if len(unsure) == 0 {
		return todo
	}
	err := route53.Sleep(ctx, time.Duration(patience)*2*stalePause)
	if err == nil {
		err = r.freshen(ctx, r.zone, names{}, func(v ownership.View) {
			for _, w := range unsure {
				if w.plan, w.fresh = w.Decide(v), true; w.isRefusedAsItIs() && w.plan.Else != nil {
					w.plan = w.plan.Else(v)
				}
			}
		})
	}
	if err == nil {
		return todo
	}
	if ctx.Err() == nil {
		r.failAll(unsure, ownership.CauseUnreadable, err.Error())
	}
	return slices.DeleteFunc(todo, func(w *work) bool { return slices.Contains(unsure, w) })
}

// screen ends the tasks that have nothing to send, or must not send it, and returns the rest.
func (r *run) screen(ctx context.Context, todo []*work) []*work {
	todo = slices.DeleteFunc(todo, func(w *work) bool {
		switch tr := r.trackOf(w.Task); {
		case len(w.plan.Changes) == 0:
			r.finish(w, nil)
		case r.opts.DryRun:
			r.report(Result{Zone: r.zone.Zone, Outcomes: w.plan.Outcomes, Changes: transaction.Batch(w.plan.Changes)})
		case w.step == 0 && time.Now().Before(tr.until):
			r.fail(w, tr.cause, tr.reason)
		case !transaction.Fits(w.plan.Changes):
			r.fail(w, ownership.CauseInvalid, "the changes to this name do not fit in one Route 53 request; use fewer or shorter values")
		case w.rejections >= maxRejections || w.isRefusedAsItIs():
			r.giveUp(w)
		default:
			return false
		}
		return true
	})
	return r.proveAbsences(ctx, todo)
}

// isRefusedAsItIs reports whether Route 53 has rejected this very plan, and not for a stale read.
func (w *work) isRefusedAsItIs() bool {
	return slices.Contains(w.refused, assumptions(w.plan))
}

// assumptions is equal for two plans of a task that expect the same of Route 53.
func assumptions(p ownership.Plan) uint64 {
	var sum uint64
	for _, c := range p.Changes {
		if sum += record.Hash([3]any{c.Set.Key, c.Action, c.Set.HealthCheck}); c.Action == record.Delete {
			sum += c.Set.Fingerprint()
		}
	}
	for _, probe := range p.Absent {
		sum += record.Hash(probe.Key)
	}
	return sum
}

// finish reports a task whose changes, if it had any, have landed.
func (r *run) finish(w *work, landed []record.Change) {
	if len(landed) > 0 && w.step == 0 {
		r.noteWrite(w.Task)
	}
	r.report(Result{Zone: r.zone.Zone, Outcomes: w.plan.Outcomes, Changes: landed, Contested: w.plan.Contested})
	for _, step := range w.plan.Then {
		task := &Task{Zone: step.Zone, Name: w.Name, Request: w.Request, Keys: w.Keys, Decide: step.Decide}
		if next := (&work{Task: task, step: w.step + 1, fresh: true}); next.step < maxSteps {
			r.following = append(r.following, next)
		} else {
			r.fail(next, ownership.CauseWrite, "the name keeps changing; it is tried again on the next sync")
		}
	}
}

func (r *run) giveUp(w *work) {
	reason := "Route 53 rejected the change: " + excerpt(w.rejection.Message, w.Name)
	r.noteFailure(w.Task, reason, w.rejection.Stale)
	r.fail(w, ownership.CauseRejected, reason)
}

// fail reports that what the plan would have written was not.
func (r *run) fail(w *work, cause ownership.Cause, reason string) {
	outcomes := slices.Clone(w.plan.Outcomes)
	for i, o := range outcomes {
		if o.Writes() {
			outcomes[i] = ownership.Refusal(o.Key, cause, "%s", reason)
		}
	}
	if len(outcomes) == 0 {
		for _, key := range w.Keys {
			outcomes = append(outcomes, ownership.Refusal(key, cause, "%s", reason))
		}
	}
	r.report(Result{Zone: r.zone.Zone, Outcomes: outcomes})
}

func (r *run) failAll(todo []*work, cause ownership.Cause, reason string) {
	for _, w := range todo {
		r.fail(w, cause, reason)
	}
}
