package provider

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/translate"
)

// Apply carries out the controller's changes. It returns nil if all were
// applied or deliberately deferred. Otherwise it applies the rest and returns
// [ErrRefused]. Work that outlasts the context stays in the queue for as long as it is wanted.
func (p *Provider) Apply(ctx context.Context, changes *plan.Changes) error {
	p.mu.Lock()
	p.sync.applied = true
	blind := p.sync.blind && !p.sync.listedNext
	p.mu.Unlock()
	defer p.publish()
	defer p.ledger.End(false)

	q, err := p.translator.ReadChanges(changes)
	if err != nil {
		p.opts.Metrics.Refusals.WithLabelValues(string(ownership.CauseMismatch)).Inc()
		p.problems.Replace(report.FromApply, []Problem{{Cause: ownership.CauseMismatch, Reason: "nothing is written: " + err.Error()}})
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	p.problems.Replace(report.FromApply, nil)
	if err := p.opts.Store.Load(ctx); err != nil {
		return err
	}
	pl, tasks, err := p.placeGuarded(ctx, q, blind)
	if err != nil {
		return err
	}

	t := &tally{Provider: p, resources: q.Resources, note: p.ledger.Note}
	for _, result := range pl.settled {
		t.add(result)
	}
	job, err := p.opts.Store.Replace(append(tasks, p.tasks(pl, t.surprise)...), blind, t.add, t.close)
	if err != nil {
		return err
	}
	if latest := p.currentlyWanted(); latest != pl.wanted { // the next sync has overtaken this one
		p.opts.Store.Withdraw(func(name string) bool { return !latest.IsSameAt(name, pl.wanted) })
	}
	select {
	case <-job.Done:
		return t.err()
	case <-ctx.Done():
		return errors.New("the changes are still being applied")
	}
}

// placeGuarded places a request as the deletion guard allows, and returns the tasks that the guard still needs.
func (p *Provider) placeGuarded(ctx context.Context, q *translate.Request, blind bool) (pl *placement, tasks []consistency.Task, err error) {
	place := func(snap consistency.Snapshot) { pl = p.place(snap, q) }
	if p.opts.Store.Read(place); p.rules.Policy != ownership.PolicySync {
		return pl, nil, nil
	}
	if p.listed.Load() == nil {
		p.list(nil) // shows the guard what is stored
	}
	verdict := p.guard.Check(guard.Sync{
		Deletes: pl.deletes, Added: pl.added(p.ledger.Failed()), Blind: blind, Ours: func() guard.Census { return p.list(nil).ourNames },
	})
	pl.obey(verdict)
	wrote, err := p.storeFirst(ctx, pl, q.Resources)
	if wanted := pl.wanted; wrote {
		checked := pl.deletes
		p.opts.Store.Read(place)
		pl.wanted = wanted
		pl.dropOnly(checked)
		pl.obey(verdict)
	}
	lacking := pl.zonesLacking(p.guard.Peaks())
	p.postponeUnsafe(pl, lacking)
	return pl, p.peakTasks(lacking), err
}
