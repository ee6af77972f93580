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
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Repair is a change that has been checked, and not yet made.
type Repair struct {
	zones    survey.Zones
	requests []plan.Request
	risks    []Risk
	notes    []string
	unknowns []string
	// warning is a note that matters only if something is written.
	warning string

	// lostChecks has the deleted health checks that an undo may have to make first, by id.
	lostChecks map[string]*lostCheck
	// retirement, if not nil, has what goes after the records, and described the managed checks that it has listed.
	retirement *retirement
	described  map[string]route53.HealthCheck
}

var errInterrupted = errors.New("interrupted; run the command again to finish")

// DescribeCheck is for [journal.Journal.DescribeChecks].
func (r *Repair) DescribeCheck(id string) *journal.Check {
	if c, managed := r.described[id]; managed {
		return &journal.Check{URL: c.URL.String(), Reference: c.Reference}
	}
	return nil
}

// Plan returns what the repair would do, by doing it in a preview.
func (r *Repair) Plan(ctx context.Context) (Result, error) {
	steps, interrupted := r.run(ctx, r.zones.Store.Preview())
	result := r.result(steps)
	for _, id := range r.checksToMake(steps) {
		result.Checks = append(result.Checks, r.lostChecks[id].step(id))
	}
	if r.retirement != nil {
		for _, a := range r.retirement.unusedChecks(&result, steps) {
			result.Checks = append(result.Checks, plannedDeletes(a)...)
		}
	}
	return result, interrupted
}

// Apply makes the repair. If the context ends, it finishes the batch in flight and says so in the error.
func (r *Repair) Apply(ctx context.Context) (Result, error) {
	planned, _ := r.execute(ctx, r.zones.Store.Preview(), r.requests)
	var made []CheckStep
	for _, id := range r.checksToMake(planned) {
		made = append(made, r.lostChecks[id].replace(ctx, id))
	}
	if ctx.Err() != nil { // or a record could go back without the check that was being made
		return Result{}, errInterrupted
	}
	steps, interrupted := r.run(ctx, r.zones.Store)
	if interrupted == nil {
		steps = sorted(append(steps, overtaken(planned, steps)...))
	}
	result := r.result(steps)
	result.Applied, result.Checks = true, made
	if r.retirement == nil || interrupted != nil {
		return result, interrupted
	}
	for _, a := range r.retirement.unusedChecks(&result, steps) {
		result.Checks = append(result.Checks, r.retirement.deleteChecks(ctx, a, deletedBy(steps))...)
	}
	if ctx.Err() != nil {
		return result, errInterrupted
	}
	return result, nil
}

// overtaken returns a refusal for each planned step of which nothing came.
func overtaken(planned, done []Step) (refused []Step) {
	reported := map[record.Place]bool{}
	for _, step := range done {
		reported[step.place()] = true
	}
	for _, step := range planned {
		if !reported[step.place()] {
			step.Outcome = plan.Refusal(step.Key, plan.CauseForeign,
				"somebody changed it after it was read, so it is left alone")
			refused = append(refused, step)
		}
	}
	return refused
}

// run makes all the changes to record sets in a store.
func (r *Repair) run(ctx context.Context, store *consistency.Store) ([]Step, error) {
	steps, interrupted := r.execute(ctx, store, r.requests)
	if interrupted != nil || r.retirement == nil || !r.retirement.isLeftEmpty(steps) {
		return steps, interrupted
	}
	more, interrupted := r.execute(ctx, store, r.retirement.peaks)
	return sorted(append(steps, more...)), interrupted
}

var noNextSync = strings.NewReplacer(
	"in the next sync", "if you run the command again",
	"on the next sync", "if you run the command again",
)

// execute hands requests to a store, and waits for them.
func (r *Repair) execute(
	ctx context.Context, store *consistency.Store, requests []plan.Request,
) (steps []Step, interrupted error) {
	var mu sync.Mutex
	job, err := store.Execute(consistency.Order{
		Origin: consistency.FromCommand, Planner: r.zones.Rules, Requests: requests,
		Report: func(result consistency.Result) {
			mu.Lock()
			defer mu.Unlock()
			for _, o := range result.Outcomes {
				if o.Action == plan.Refuse {
					o.Reason = noNextSync.Replace(o.Reason)
				}
				steps = append(steps, Step{Zone: result.Zone.ID, Outcome: o})
			}
		},
		End: func(stopped bool) {
			if stopped {
				interrupted = errInterrupted
			}
		},
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, job.Stop)()
	r.zones.Await(job.Done, func() string {
		mu.Lock()
		defer mu.Unlock()
		return fmt.Sprintf("%d records done, at %d names in all", len(steps), len(requests))
	})
	return sorted(steps), interrupted
}

func sorted(steps []Step) []Step {
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Zone, b.Zone)) })
	return steps
}
