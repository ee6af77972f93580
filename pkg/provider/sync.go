package provider

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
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
	p.sync = syncState{
		wanted: w, adjustedAt: time.Now(), began: cmp.Or(last.listedAt, time.Now()), blind: !last.listedNext,
	}
	if !p.pulse.Since.IsZero() {
		p.pulse.Since, p.pulse.Gap = time.Now(), time.Since(p.pulse.Since)
	}
	p.mu.Unlock()

	p.opts.Store.Withdraw(func(name string) bool { return !w.IsSameAt(name, last.wanted) })
	p.ledger.Begin(differences, w.Has, !last.listedNext)
	quiet := !last.applied && !last.adjustedAt.IsZero()
	if quiet && !last.blind {
		p.note(func(r *results) { r.apply = nil })
	}
	if quiet && (!last.blind || !slices.ContainsFunc(p.ledger.Failed(), isFault)) {
		p.succeeded("sync", last.adjustedAt)
		p.succeeded("progress", last.adjustedAt)
	}
	p.departures.note(last, w, quiet && !last.blind)
	p.guard.want(ctx, w, quiet && !last.blind)
	p.publish()
	p.memory.ForgetTakeOvers(func(name, owner string) bool {
		names := func(setting string) bool { return setting == owner || strings.HasPrefix(owner, setting+"/") }
		return w.At(name) == nil ||
			!slices.ContainsFunc(p.rules.TakeOverFrom, names) && !slices.ContainsFunc(w.TakeOverFrom(name), names)
	})
}

// TurnedAway reports a request that was too large to be read or answered. The problem stands until a sync gets through.
func (p *Provider) TurnedAway(why error) {
	p.mu.Lock()
	p.sync.applied = true // the sync is not a quiet one
	p.mu.Unlock()
	p.excuseSilence()
	reason := "a request of the controller was turned away: " + why.Error()
	p.note(func(r *results) { r.apply = []status.Problem{{Cause: plan.CauseTooLarge, Reason: reason}} })
	p.publish()
}

// isFault leaves out what an operator has chosen, since asking again would not change it.
func isFault(p status.Problem) bool {
	return p.Cause.IsFault() && p.Cause != plan.CausePinned && p.Cause != plan.CauseProtected
}

// isStall tells a failure that may pass by itself from a refusal that stands.
func isStall(o plan.Outcome) bool {
	return o.Cause == plan.CauseWrite || o.Cause == plan.CauseUnreadable
}

func (p *Provider) succeeded(operation string, at time.Time) {
	p.opts.Metrics.LastSuccess.WithLabelValues(operation).Set(float64(at.Unix()))
}
