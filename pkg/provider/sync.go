package provider

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// syncState is how far the controller's latest sync has come. The provider's lock guards it.
type syncState struct {
	wanted     *index.Wanted
	adjustedAt time.Time
	// began is a time before the controller looked at its objects, and listedAt that for the next sync.
	began, listedAt time.Time
	listedNext      bool // the records have been listed since the adjust
	// blind is set if they were not before it. Such a controller believes that all it asked for was done.
	blind   bool
	applied bool
}

func (p *Provider) currentSync() syncState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sync
}

func (p *Provider) currentlyWanted() *index.Wanted { return p.currentSync().wanted }

// beginSync takes in what is wanted. If the sync before saw the records and sent no changes, it had none to send.
func (p *Provider) beginSync(ctx context.Context, w *index.Wanted, differences []status.Difference) {
	p.mu.Lock()
	last := p.sync
	p.sync = syncState{wanted: w, adjustedAt: time.Now(), began: cmp.Or(last.listedAt, time.Now()), blind: !last.listedNext}
	p.mu.Unlock()

	p.opts.Store.Withdraw(func(name string) bool { return !w.IsSameAt(name, last.wanted) })
	p.ledger.Begin(differences, w.Has, !last.listedNext)
	quiet := !last.applied && !last.adjustedAt.IsZero()
	if quiet && !last.blind {
		p.problems.Replace(status.FromApply, nil)
	}
	if quiet && (!last.blind || !slices.ContainsFunc(p.ledger.Failed(), isFault)) {
		p.succeeded("sync", last.adjustedAt)
		p.succeeded("progress", last.adjustedAt)
	}
	p.departures.note(last, w, quiet && !last.blind)
	if last.adjustedAt.IsZero() {
		p.guard.recall(ctx)
	}
	p.guard.want(ctx, w, quiet && !last.blind)
	p.publish()
	if p.memory.ForgetTakeOvers(func(name, owner string) bool {
		names := func(setting string) bool { return setting == owner || strings.HasPrefix(owner, setting+"/") }
		return w.At(name) == nil || !slices.ContainsFunc(p.rules.TakeOverFrom, names) && !slices.ContainsFunc(w.TakeOverFrom(name), names)
	}) {
		p.dropListing()
	}
}

// TurnedAway reports a request that was too large to be read or answered. The problem stands until a sync gets through.
func (p *Provider) TurnedAway(why error) {
	p.mu.Lock()
	p.sync.applied = true // the sync is not a quiet one
	p.mu.Unlock()
	p.problems.Replace(status.FromApply, []Problem{{Cause: plan.CauseTooLarge, Reason: "a request of the controller was turned away: " + why.Error()}})
}

// isFault leaves out what an operator has chosen, since asking again would not change it.
func isFault(p Problem) bool {
	return p.Cause.IsFault() && p.Cause != plan.CausePinned && p.Cause != plan.CauseProtected
}

// publish derives the problems of records, and that of the journal, anew.
func (p *Provider) publish() {
	p.publishMu.Lock()
	defer p.publishMu.Unlock()
	queued := p.opts.Store.Queued()
	state := status.State{IsQueued: func(zone, name string) bool { return queued[zone][name] },
		IsApproved: p.guard.isApproved, Held: map[record.Key]bool{}, DryRun: p.opts.DryRun}
	for _, hold := range p.guard.holds() {
		for _, key := range hold.Records {
			state.Held[key] = true
		}
	}
	p.problems.Replace(status.FromLedger, p.ledger.Problems(state))
	var unwritten []Problem
	if err := p.opts.Journal.Err(); err != nil {
		unwritten = []Problem{{Cause: plan.CauseJournal, Reason: "changes go on, but cannot be undone until the journal is written: " + err.Error()}}
	}
	p.problems.Replace(status.FromJournal, unwritten)
}

// isStall tells a failure that may pass by itself from a refusal that stands.
func isStall(o plan.Outcome) bool {
	return o.Cause == plan.CauseWrite || o.Cause == plan.CauseUnreadable
}

func (p *Provider) succeeded(operation string, at time.Time) {
	p.opts.Metrics.LastSuccess.WithLabelValues(operation).Set(float64(at.Unix()))
}
