package provider

import (
	"context"
	"errors"
	"fmt"

	dnsplan "sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Apply carries out the controller's changes. It returns nil if all were
// applied or deliberately deferred. Otherwise it applies the rest and returns
// [ErrRefused]. Work that outlasts the context stays in the queue for as long as it is wanted.
func (p *Provider) Apply(ctx context.Context, changes *dnsplan.Changes) error {
	p.mu.Lock()
	p.sync.applied = true
	blind := p.sync.blind && !p.sync.listedNext
	p.mu.Unlock()
	defer p.publish()
	defer p.ledger.End(false)

	q, err := p.translator.ReadChanges(changes)
	if err != nil {
		p.opts.Metrics.Refusals.WithLabelValues(string(plan.CauseMismatch)).Inc()
		reason := "nothing is written: " + err.Error()
		p.note(func(r *results) { r.apply = []status.Problem{{Cause: plan.CauseMismatch, Reason: reason}} })
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	p.note(func(r *results) { r.apply = nil })
	if err := p.opts.Store.Load(ctx); err != nil {
		return err
	}
	pl := p.placeJudged(ctx, q, blind)
	wanted := pl.wanted
	p.publish() // any new hold, since the writes may take long
	stamped, err := p.stampFirst(ctx, pl, q.Objects)
	if err != nil {
		return err
	}
	if stamped {
		pl = p.placeJudged(ctx, q, blind)
	}

	t := &tally{Provider: p, objects: q.Objects, note: p.ledger.Note}
	for _, result := range pl.settled {
		t.add(result)
	}
	order := consistency.Order{
		Origin: consistency.FromSync, Planner: p.rules, Requests: pl.requests(p.rules.Revision),
		Report: t.add, End: t.close,
	}
	if blind {
		order.Origin = consistency.FromBlindSync
	}
	job, err := p.opts.Store.Execute(order)
	if err != nil {
		return err
	}
	if latest := p.currentlyWanted(); latest != wanted { // the next sync has overtaken this one
		p.opts.Store.Withdraw(func(name string) bool { return !latest.IsSameAt(name, wanted) })
	}
	select {
	case <-job.Done:
		return t.err()
	case <-ctx.Done():
		return errors.New("the changes are still being applied")
	}
}
