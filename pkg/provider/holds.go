package provider

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// recallWait is how long a sync waits to read the journal.
const recallWait = 2 * time.Second

// keeper gives the guard's state a lock, a clock and the journal. The views' lock comes before its own.
type keeper struct {
	opts    *Options
	started time.Time
	losses  *status.Losses

	mu       sync.Mutex
	state    *guard.State
	recalled bool
	// journalled has the entries that stand for each new hold until its stamps have landed.
	journalled map[string]*journal.Write
}

func newKeeper(opts *Options, losses *status.Losses) *keeper {
	state := guard.NewState(opts.Limits, opts.ApprovedHolds, opts.Random)
	return &keeper{
		opts: opts, started: time.Now(), losses: losses, state: state, journalled: map[string]*journal.Write{},
	}
}

// look reads the state.
func look[T any](k *keeper, question func(*guard.State) T) T {
	k.mu.Lock()
	defer k.mu.Unlock()
	return question(k.state)
}

// change changes the state, and takes the holds that no longer await a stamp out of the journal.
func (k *keeper) change(do func(*guard.State)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	do(k.state)
	unstamped := k.state.Unstamped(nil)
	for id, write := range k.journalled {
		if _, needed := unstamped[id]; !needed {
			write.Failed() // takes its entries out: the stamps have their own
			delete(k.journalled, id)
		}
	}
}

// recall reads what earlier processes wrote to the journal, unless that has succeeded. DNS goes on without it.
func (k *keeper) recall(ctx context.Context) {
	if look(k, func(*guard.State) bool { return k.recalled }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, recallWait)
	defer cancel()
	history, err := k.opts.Journal.Read(ctx)
	if err != nil && !errors.Is(err, journal.ErrNotExist) {
		k.opts.Log.Warn("the deletion guard does not know of the deletes before this start", "error", err)
		return
	}
	isOthers := func(c *journal.Claim) bool {
		return c != nil && !k.opts.Rules.IsOurs(claim.Claim{Owner: c.Owner, Cluster: c.Cluster})
	}
	entries := slices.DeleteFunc(history.Entries, func(e journal.Entry) bool {
		return e.Time.After(k.started) || isOthers(e.NewClaim) && (e.OldClaim == nil || isOthers(e.OldClaim)) ||
			e.NewClaim == nil && isOthers(e.OldClaim)
	})
	k.change(func(s *guard.State) {
		if k.recalled {
			return
		}
		k.recalled = true
		for _, e := range entries {
			if !e.Unknown {
				k.losses.Note(e, e.NewClaim != nil && !isOthers(e.NewClaim))
			}
		}
		s.Recall(slices.DeleteFunc(entries, func(e journal.Entry) bool {
			return e.By != journal.BySidecar || isOthers(e.NewClaim)
		}), time.Now())
	})
}

// entry returns one of the guard's own entries. It has no value, so that undo passes over it.
func (k *keeper) entry(r guard.Record, action plan.Action, hold, reason string) journal.Entry {
	claim := &journal.Claim{Owner: k.opts.Rules.Owner, Cluster: k.opts.Rules.Cluster, Resource: r.Object, Hold: hold}
	return journal.Entry{
		Zone: r.Zone, Key: r.Key, Action: string(action), Reason: reason, Object: r.Object,
		By: journal.BySidecar, NewClaim: claim,
	}
}

// store puts new holds in the journal, as writes whose outcome is unknown.
func (k *keeper) store(ctx context.Context, holds []guard.Hold) {
	for _, hold := range holds {
		var entries []journal.Entry
		for _, r := range hold.Copies {
			entries = append(entries, k.entry(r, plan.Hold, hold.ID, hold.Why))
		}
		if write := k.opts.Journal.Begin(ctx, entries); write != nil {
			k.mu.Lock()
			k.journalled[hold.ID] = write
			k.mu.Unlock()
		}
	}
}

// storeLosses has the journal say which records other owners have taken.
func (k *keeper) storeLosses(ctx context.Context, losses []status.Loss) {
	var entries []journal.Entry
	for _, l := range losses {
		r := guard.Record{Place: l.In(l.Zone), Object: l.Resource}
		e := k.entry(r, status.LostAction, "", l.To+" has taken it, and we still want it")
		e.OldClaim, e.NewClaim = e.NewClaim, nil
		entries = append(entries, e)
	}
	k.opts.Journal.Begin(ctx, entries).Landed("")
}

// isStoring reports whether a restart could lose a hold that began less than [stampPatience] ago.
// A stamp that Route 53 rejects is not worth waiting for: it would reject the delete too.
func (k *keeper) isStoring(failed []status.Problem) bool {
	rejected := map[record.Place]bool{}
	for _, f := range failed {
		rejected[f.In(f.Zone)] = f.Cause == plan.CauseRejected
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for id, since := range k.state.Unstamped(rejected) {
		journalled := since.Before(k.started) || k.journalled[id] != nil && k.opts.Journal.Err() == nil
		if !journalled && !guard.IsOfObject(id) && time.Since(since) < stampPatience {
			return !k.opts.DryRun && !k.opts.Rules.Plain
		}
	}
	return false
}

// want ends the holds of the records that are wanted again. For one with no stamp to clear, it says so in the journal.
func (k *keeper) want(ctx context.Context, wanted *index.Wanted, quiet bool) {
	var entries []journal.Entry
	k.change(func(s *guard.State) {
		for _, at := range s.Want(func(at record.Place) bool { return wanted.HasIn(at.Zone, at.Key) }, quiet) {
			entries = append(entries,
				k.entry(guard.Record{Place: at}, plan.Keep, "", "it is wanted again, which ends its hold"))
		}
	})
	k.opts.Journal.Begin(ctx, entries).Landed("")
}

func (k *keeper) see(list *listing) {
	k.change(func(s *guard.State) { s.See(list.stamps, list.peaks, time.Now()) })
}

func (k *keeper) check(sync guard.Sync, blind bool) (v guard.Verdict) {
	k.change(func(s *guard.State) { v = s.Check(sync, blind) })
	return v
}

// noteWrite takes in a write that has landed.
func (k *keeper) noteWrite(zone string, o plan.Outcome) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if o.New.Set != nil && guard.Brings(o.Action) {
		k.state.Came(guard.Record{Place: o.In(zone), Object: o.Object()}, time.Now())
	}
}

func (k *keeper) question(d guard.Delete) guard.Question {
	return look(k, func(s *guard.State) guard.Question { return s.Question(d) })
}

func (k *keeper) awaitsStamp(at record.Place) bool {
	return look(k, func(s *guard.State) bool { return s.AwaitsStamp(at) })
}

func (k *keeper) holds() []guard.Hold { return look(k, (*guard.State).Holds) }

func (k *keeper) isApproved(zone string, key record.Key) bool {
	return look(k, func(s *guard.State) bool { return s.IsApproved(zone, key) })
}

// ApproveDeletes lets the deletes that are held now go ahead on the next sync, and no
// later ones. If id is not empty, it names the holds to approve, with commas between.
func (p *Provider) ApproveDeletes(id string) (guard.Hold, error) {
	var holds []guard.Hold
	var err error
	p.guard.change(func(s *guard.State) { holds, err = s.Approve(id) })
	for _, hold := range holds {
		p.opts.Log.Warn("held deletes approved", "hold", hold.ID, "records", len(hold.Records))
	}
	p.publish()
	return guard.Join(holds), err
}
