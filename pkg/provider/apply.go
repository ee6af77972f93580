package provider

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Apply carries out the controller's changes. It returns nil if all were
// applied or deliberately deferred. Otherwise it applies the rest and returns
// [ErrRefused]. Work that outlasts the context goes on until the controller plans again.
func (p *Provider) Apply(ctx context.Context, changes *plan.Changes) error {
	p.supersede()
	p.mu.Lock()
	p.applied = true
	p.mu.Unlock()

	q, err := p.translator.ReadChanges(changes)
	if err != nil {
		p.opts.Metrics.Refusals.WithLabelValues(string(ownership.CauseMismatch)).Inc()
		p.problems.Replace(report.FromApply, []Problem{{Cause: ownership.CauseMismatch, Reason: "nothing is written: " + err.Error()}})
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err := p.opts.Store.Load(ctx); err != nil {
		return err
	}
	var pl *placement
	p.opts.Store.Read(func(snap consistency.Snapshot) { pl = p.place(snap, q) })
	if p.rules.Policy == ownership.PolicySync {
		pl.withhold(p.guard.Check(pl.deletes, func() int { return p.list(nil).ourNames }))
	}

	t := &tally{Provider: p, resources: q.Resources}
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
