package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// tally gathers the results of one apply.
type tally struct {
	*Provider
	objects translate.Objects
	note    func(p status.Problem, landed bool)

	mu       sync.Mutex
	refusals []plan.Outcome
	// surprised has the zones in which a read showed a new foreign owner.
	surprised []string
	announced map[record.Place]bool
	stopped   bool
}

func (t *tally) add(result consistency.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if result.Surprised && !slices.Contains(t.surprised, result.Zone.ID) {
		t.surprised = append(t.surprised, result.Zone.ID)
	}
	if result.Contested {
		t.opts.Metrics.Invalidations.WithLabelValues("name").Inc()
	}
	for _, o := range result.Outcomes {
		t.memory.NoteDecision(result.Zone.ID, o, t.opts.DryRun)
		switch {
		case o.Writes():
			t.noteWrite(result, o)
		case o.Action == plan.Keep && result.Contested:
			t.opts.Log.Info("left alone", append(status.KeyAttrs(o.Key), "zone", result.Zone.ID, "detail", o.Reason)...)
		case o.Action == plan.Refuse:
			t.refusals = append(t.refusals, o)
			t.opts.Metrics.Refusals.WithLabelValues(string(o.Cause)).Inc()
			if o.Cause == plan.CauseForeign {
				t.memory.Forget(result.Zone.ID, o.Key)
			}
		}
		// A record that needs no write is as wanted, or no longer our business.
		landed := o.Writes() && !t.opts.DryRun || o.Action == plan.Keep
		t.note(status.Problem{
			Zone: result.Zone.ID, Key: o.Key, Cause: o.Cause, Reason: o.Reason, Resource: t.objects.Of(result.Zone.ID, o.Key),
		}, landed)
	}
}

func (t *tally) noteWrite(result consistency.Result, o plan.Outcome) {
	attrs := append([]any{"action", o.Action, "zone", result.Zone.ID}, status.KeyAttrs(o.Key)...)
	attrs = append(attrs, "old", valueOf(o.Old), "new", valueOf(o.New), "object",
		display.Clip(cmp.Or(t.objects.Of(result.Zone.ID, o.Key), o.Object(), "none")))
	if o.IsOfClaimOnly() {
		attrs = append(attrs, "only", "claim")
	}
	if t.opts.DryRun {
		t.opts.Log.Info("would change (dry run)", append(attrs, "change", "none", "detail", o.Reason)...)
		return
	}
	t.opts.Log.Info("changed", append(attrs, "change", cmp.Or(result.ChangeID, "unknown"), "detail", o.Reason)...)
	t.opts.Metrics.Changes.WithLabelValues(string(o.Action)).Inc()
	if o.Rewrite {
		t.opts.Metrics.Rewrites.Inc()
	}
	if t.opts.Wrote != nil {
		t.opts.Wrote(result.Zone, o)
	}
	t.memory.NoteWrite(result, o)
	t.guard.noteWrite(result.Zone.ID, o)
	t.losses.Note(journal.Entry{
		Time: result.SentAt, Zone: result.Zone.ID, Key: o.Key, By: journal.BySidecar, Old: o.Old.Set, New: o.New.Set,
		Reason: o.Reason, Object: o.Object(),
	}, o.New.Claim == nil || t.rules.IsOurs(*o.New.Claim))
	t.announce(result.Zone.ID, o)
	t.succeeded("progress", time.Now())
}

// announce sends the event that the controller would, had it not lost sight of the record's object.
func (t *tally) announce(zone string, o plan.Outcome) {
	if !t.opts.Announces || t.opts.Objects == nil || o.New.Set == nil || o.IsOfClaimOnly() {
		return
	}
	if w, _ := t.currentlyWanted().Find(zone, o.Key); w.Respelt && !t.announced[o.In(w.Horizon())] {
		if t.announced == nil {
			t.announced = map[record.Place]bool{}
		}
		t.announced[o.In(w.Horizon())] = true
		t.opts.Objects.Event(o.Object(), status.Normal, status.RecordReady, o.String()+": "+o.New.Set.Data())
	}
}

func valueOf(v plan.Version) string {
	if v.Set == nil {
		return "none"
	}
	return v.Set.Detail()
}

// close ends the apply. One that was stopped early says nothing about the failures that it did not reach.
func (t *tally) close(stopped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, zone := range slices.Sorted(slices.Values(t.surprised)) {
		t.invalidateZone(zone)
	}
	t.stopped = stopped
	if stopped {
		return
	}
	t.ledger.End(true)
	t.publish()
	if !slices.ContainsFunc(t.refusals, isStall) {
		t.succeeded("progress", time.Now())
	}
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
		return errors.New("a later sync has replaced this one, or the sidecar is shutting down")
	case len(t.refusals) > 0:
		// Zones end in any order, and the answer must not depend on it.
		first := slices.MinFunc(t.refusals, func(a, b plan.Outcome) int {
			return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Reason, b.Reason))
		})
		return fmt.Errorf("%w: %d refused, among them %s: %s", ErrRefused, len(t.refusals), first.Key, first.Reason)
	}
	return nil
}
