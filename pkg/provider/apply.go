package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Apply carries out the controller's changes. It returns nil if all were
// applied or deliberately deferred. Otherwise it applies the rest and returns
// [ErrRefused]. Work that outlasts the context goes on until the controller plans again.
func (p *Provider) Apply(ctx context.Context, changes *plan.Changes) error {
	p.supersede()
	p.mu.Lock()
	p.applied = true
	p.mu.Unlock()

	q, err := p.readChanges(changes)
	if err != nil {
		p.opts.Metrics.Refusals.WithLabelValues(string(ownership.CauseMismatch)).Inc()
		p.problems.replace(sourceApply, []Problem{{Cause: ownership.CauseMismatch, Reason: "nothing is written: " + err.Error()}})
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err := p.opts.Store.Load(ctx); err != nil {
		return err
	}
	var pl *placement
	p.opts.Store.Read(func(snap consistency.Snapshot) { pl = p.place(snap, q) })
	pl.withhold(p.holdDeletes(pl, q))

	t := &tally{Provider: p, resources: q.resources}
	for _, result := range pl.settled {
		t.add(result)
	}
	job, err := p.opts.Store.Apply(p.tasks(pl, t.surprise), t.add, t.close)
	if err != nil {
		return err
	}
	select {
	case <-job.Done:
		return t.err()
	case <-ctx.Done():
		p.mu.Lock()
		p.abandoned = append(p.abandoned, job)
		p.mu.Unlock()
		return errors.New("the changes are still being applied")
	}
}

// tally gathers the results of one apply.
type tally struct {
	*Provider
	resources map[record.Key]string

	mu        sync.Mutex
	found     []Problem
	refusals  []ownership.Outcome
	surprises map[string]bool
	stopped   bool
}

func (t *tally) surprise(zone string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.surprises == nil {
		t.surprises = map[string]bool{}
	}
	t.surprises[zone] = true
}

func (t *tally) add(result consistency.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if result.Contested {
		t.opts.Metrics.Invalidations.WithLabelValues("name").Inc()
	}
	for _, o := range result.Outcomes {
		t.memory.noteDecision(result.Zone.ID, o, t.opts.DryRun)
		switch {
		case o.Writes():
			t.noteWrite(result, o)
		case o.Action == ownership.Keep && result.Contested:
			t.opts.Log.Info("left alone", append(keyAttrs(o.Key), "zone", result.Zone.ID, "detail", o.Reason)...)
		case o.Action == ownership.Refuse:
			t.refusals = append(t.refusals, o)
			t.opts.Metrics.Refusals.WithLabelValues(string(o.Cause)).Inc()
			if o.Cause == ownership.CauseForeign {
				t.memory.forget(located{result.Zone.ID, o.Key})
			}
		}
		// An unreadable zone is one problem, not one for each of its names.
		if o.Cause != "" && o.Cause != ownership.CauseUnreadable {
			t.found = append(t.found, Problem{Zone: result.Zone.ID, Key: o.Key, Cause: o.Cause, Reason: o.Reason, Resource: t.resources[o.Key]})
		}
	}
}

func (t *tally) noteWrite(result consistency.Result, o ownership.Outcome) {
	attrs := append([]any{"action", o.Action, "zone", result.Zone.ID}, keyAttrs(o.Key)...)
	attrs = append(attrs, "detail", o.Reason)
	if t.opts.DryRun {
		t.opts.Log.Info("would change (dry run)", attrs...)
		return
	}
	t.opts.Log.Info("changed", attrs...)
	t.opts.Metrics.Changes.WithLabelValues(string(o.Action)).Inc()
	if o.Rewrite {
		t.opts.Metrics.Rewrites.Inc()
	}
	t.memory.noteWrite(result, o)
}

// close ends the apply. One that was stopped early says nothing about the problems that it did not reach.
func (t *tally) close(stopped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, zone := range slices.Sorted(maps.Keys(t.surprises)) { // a hint for one zone starts every scan that is due
		t.invalidateZone(zone)
	}
	if t.stopped = stopped; stopped {
		t.problems.add(sourceApply, t.found)
		return
	}
	t.problems.replace(sourceApply, t.found)
	if len(t.refusals) == 0 {
		t.succeeded("apply", time.Now())
		t.succeeded("sync", time.Now())
	}
}

func (t *tally) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.stopped:
		return errors.New("the sidecar is shutting down")
	case len(t.refusals) > 0:
		// Zones report in any order.
		first := slices.MinFunc(t.refusals, func(a, b ownership.Outcome) int { return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Reason, b.Reason)) })
		return fmt.Errorf("%w: %d refused, among them %s: %s", ErrRefused, len(t.refusals), first.Key, first.Reason)
	}
	return nil
}
