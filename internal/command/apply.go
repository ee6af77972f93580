package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Repair is a change that has been checked, and not yet made.
type Repair struct {
	zones Zones
	tasks []consistency.Task
	risks []Risk
	notes []string
	// warning is a note that matters only if something is written.
	warning string
	// sequels clear away what the tasks leave unused.
	sequels []sequel
	// prelude, if not nil, makes what the planned steps need. It writes only if told to.
	prelude func(ctx context.Context, planned []Step, write bool)
	// checks has what those two do to health checks, and described the managed checks that were listed.
	checks    []CheckStep
	described map[string]route53.HealthCheck
}

var errInterrupted = errors.New("interrupted; run the command again to finish")

// DescribeCheck is for [journal.Journal.DescribeChecks].
func (r *Repair) DescribeCheck(id string) *journal.Check {
	if c, managed := r.described[id]; managed {
		return &journal.Check{URL: c.URL.String(), Reference: c.Reference}
	}
	return nil
}

// begin returns the steps of the tasks, as they would go.
func (r *Repair) begin(ctx context.Context, write bool) []Step {
	planned := r.rehearse(r.tasks)
	if r.checks = nil; r.prelude != nil {
		r.prelude(ctx, planned, write)
	}
	return planned
}

// sequel is work that depends on how the steps before it went, or would go. It writes only if told to.
type sequel func(ctx context.Context, before []Step, write bool) (more []Step, interrupted error)

// Plan returns what the repair would do.
func (r *Repair) Plan(ctx context.Context) (Result, error) {
	steps, interrupted := r.follow(ctx, r.begin(ctx, false), false)
	return r.result(steps), interrupted
}

func (r *Repair) follow(ctx context.Context, steps []Step, write bool) ([]Step, error) {
	for _, next := range r.sequels {
		more, interrupted := next(ctx, steps, write)
		if steps = append(steps, more...); interrupted != nil {
			return steps, interrupted
		}
	}
	return steps, nil
}

func (r *Repair) rehearse(tasks []consistency.Task) (steps []Step) {
	r.zones.Store.Read(func(snap consistency.Snapshot) {
		views := map[string]plan.View{}
		for _, z := range snap.Zones {
			views[z.Zone().ID] = z.View
		}
		for _, task := range tasks {
			stage := rehearsal{views[task.Zone], map[string][]record.Set{}}
			for _, o := range stage.play(task.Decide) {
				steps = append(steps, Step{task.Zone, o})
			}
		}
	})
	return steps
}

// rehearsal is a zone as it would be after some plans.
type rehearsal struct {
	plan.View
	written map[string][]record.Set
}

func (r rehearsal) At(name string) []record.Set {
	if sets, ok := r.written[name]; ok {
		return sets
	}
	return r.View.At(name)
}

// play returns the outcomes of a decision, and of those that continue it in later batches.
func (r rehearsal) play(decide func(plan.View) plan.Plan) []plan.Outcome {
	p := decide(r)
	for _, c := range p.Changes {
		if r.written[c.Set.Name] = record.Without(r.At(c.Set.Name), c.Set.Key); c.Action != record.Delete {
			r.written[c.Set.Name] = append(r.written[c.Set.Name], c.Set)
		}
	}
	outcomes := p.Outcomes
	for _, step := range p.Then {
		if step.Continues && step.Zone == r.Zone().ID {
			outcomes = append(outcomes, r.play(step.Decide)...)
		}
	}
	return outcomes
}

// Apply makes the repair, through the sidecar's own fenced path. If the context
// ends, it finishes the batch in flight and says so in the error.
func (r *Repair) Apply(ctx context.Context) (Result, error) {
	planned := r.begin(ctx, true)
	if ctx.Err() != nil { // or a record could go back without the check that was being made
		return Result{}, errInterrupted
	}
	steps, interrupted := r.round(ctx, r.tasks, 0)
	if interrupted == nil {
		steps, interrupted = r.retryRejected(ctx, steps)
	}
	reported := map[located]bool{}
	for i, step := range steps {
		if reported[step.place()] = true; step.Action == plan.Refuse {
			steps[i].Reason = noNextSync.Replace(step.Reason)
		}
	}
	for _, step := range planned {
		if interrupted == nil && !reported[step.place()] {
			step.Outcome = plan.Refusal(step.Key, plan.CauseForeign, "somebody changed it after it was read, so it is left alone")
			steps = append(steps, step)
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Zone, b.Zone)) })
	if interrupted == nil {
		steps, interrupted = r.follow(ctx, steps, true)
	}
	result := r.result(steps)
	result.Applied = true
	return result, interrupted
}

var noNextSync = strings.NewReplacer("in the next sync", "if you run the command again", "on the next sync", "if you run the command again")

// retryRejected stands in for a sidecar's later syncs. One round may spend only so many requests on
// finding what made Route 53 reject a batch, and the records that it does not reach are innocent.
func (r *Repair) retryRejected(ctx context.Context, steps []Step) (_ []Step, interrupted error) {
	const mostFruitless = 3
	isRejected := func(s Step) bool { return s.Cause == plan.CauseRejected }
	for fruitless := 0; fruitless < mostFruitless && interrupted == nil; fruitless++ {
		open, names := map[located]bool{}, map[zonedName]bool{}
		for _, step := range steps {
			if isRejected(step) {
				open[step.place()], names[zonedName{step.Zone, step.Name}] = true, true
			}
		}
		tasks := slices.DeleteFunc(slices.Clone(r.tasks), func(t consistency.Task) bool { return !names[zonedName{t.Zone, t.Name}] })
		if len(tasks) == 0 {
			break
		}
		var again []Step
		again, interrupted = r.round(ctx, tasks, len(steps)-len(open))
		again = slices.DeleteFunc(again, func(s Step) bool { return !s.Writes() && !open[s.place()] })
		decided := map[located]bool{}
		for _, step := range again {
			if decided[step.place()] = true; step.Writes() {
				fruitless = -1
			}
		}
		steps = append(slices.DeleteFunc(steps, func(s Step) bool { return isRejected(s) && decided[s.place()] }), again...)
	}
	return steps, interrupted
}

// round hands tasks to the store, and waits for them. done is the number of records that earlier rounds have dealt with.
func (r *Repair) round(ctx context.Context, tasks []consistency.Task, done int) (steps []Step, interrupted error) {
	var mu sync.Mutex
	job, err := r.zones.Store.Apply(tasks, func(result consistency.Result) {
		mu.Lock()
		defer mu.Unlock()
		for _, o := range result.Outcomes {
			steps = append(steps, Step{result.Zone.ID, o})
		}
	}, func(stopped bool) {
		if stopped {
			interrupted = errInterrupted
		}
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, job.Stop)()
	r.zones.await(job.Done, func() string {
		mu.Lock()
		defer mu.Unlock()
		return fmt.Sprintf("%d records done, at %d names in all", done+len(steps), len(r.tasks))
	})
	return steps, interrupted
}
