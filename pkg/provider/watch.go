package provider

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// A write checks itself, but a name that the cache gives no reason to write does not.
// This file chooses which of those to read afresh.

// watchTime bounds all of a sync's reads that this file chooses.
const watchTime = 3500 * time.Millisecond

// round is the names of a zone that became invalid together. Reading them may take several syncs.
type round struct {
	*consistency.Reading
	names []string
}

// watch holds the names that are to be read afresh once.
type watch struct {
	mu  sync.Mutex
	due map[place]bool
	// unfinished holds, by zone, the rounds that ran out of time, the oldest first. No name is in two.
	unfinished map[string][]round
	// foreign holds a fingerprint of the foreign claims at each name that concerns us, as last read afresh.
	foreign map[place]uint64
}

func (w *watch) invalidate(where place) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due[where] = true
}

// compare invalidates the names whose foreign claims are new, changed or
// gone, and hands over all that are due, by zone.
func (w *watch) compare(list *listing, wanted *index.Wanted) map[string][]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for where, claims := range list.foreign {
		if w.foreign[where] != claims {
			w.due[where] = true
		}
	}
	for where := range w.foreign {
		if _, still := list.foreign[where]; !still && wanted.At(where.name) != nil {
			w.due[where] = true
		}
	}
	w.foreign = list.foreign
	byZone := map[string][]string{}
	for where := range w.due {
		byZone[where.zone] = append(byZone[where.zone], where.name)
	}
	clear(w.due)
	return byZone
}

// accept takes foreign claims as known: what fresh reads have changed needs no second one.
func (w *watch) accept(list *listing) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.foreign = list.foreign
}

// postpone keeps a zone's latest rounds for the next sync.
func (w *watch) postpone(zone string, rounds ...round) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unfinished == nil {
		w.unfinished = map[string][]round{}
	}
	for _, r := range rounds {
		kept := w.unfinished[zone]
		for i := range kept {
			kept[i].names = slices.DeleteFunc(kept[i].names, func(name string) bool {
				_, again := slices.BinarySearch(r.names, name)
				return again
			})
		}
		w.unfinished[zone] = append(slices.DeleteFunc(kept, func(r round) bool { return len(r.names) == 0 }), r)
	}
}

// awaits reports whether a name is invalid, and has not been read since.
func (w *watch) awaits(zone, name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.unfinished[zone], func(r round) bool {
		_, listed := slices.BinarySearch(r.names, name)
		return listed && !r.Has(name)
	})
}

func (w *watch) takeUnfinished() (rounds map[string][]round) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rounds, w.unfinished = w.unfinished, nil
	return rounds
}

// refresh reads afresh, for as long as it has time: the names that have just become invalid; in turn, those at which
// we are refused or wait to confirm a claim; any that this has shown to be invalid; and what earlier syncs left.
func (p *Provider) refresh(ctx context.Context, list *listing) *listing {
	ctx, cancel := consistency.Optional(ctx, watchTime)
	defer cancel()
	polled := p.polled(list)
	list, read := p.readInvalid(ctx, list)
	for zone, names := range polled {
		if r, ok := read[zone]; ok {
			names = slices.DeleteFunc(names, r.Has)
		}
		polled[zone] = names
		if len(names) == 0 {
			delete(polled, zone)
		}
	}
	if len(polled) > 0 {
		eachZone(polled, func(zone string, names []string) {
			read, err := p.opts.Store.Poll(ctx, zone, names)
			p.noteReads(zone, read, err)
		})
		before := list
		list = p.list(nil)
		for _, zone := range list.surprises(before) {
			p.invalidateZone(zone)
		}
		list, _ = p.readInvalid(ctx, list)
	}
	if ctx.Err() != nil {
		return list
	}
	if left := p.watch.takeUnfinished(); len(left) > 0 {
		eachZone(left, func(zone string, rounds []round) {
			for len(rounds) > 0 && p.reread(ctx, zone, rounds[len(rounds)-1]) {
				rounds = rounds[:len(rounds)-1]
			}
			p.watch.postpone(zone, rounds...)
		})
		list = p.list(nil)
	}
	return list
}

// polled returns, by zone, the names that are read in turn.
func (p *Provider) polled(list *listing) map[string][]string {
	polled := map[string][]string{}
	for zone, names := range list.polled {
		polled[zone] = slices.Clone(names)
	}
	queued := p.opts.Store.Queued()
	for _, f := range p.ledger.Failed() {
		if f.Zone == "" || queued[f.Zone].Names[f.Name] {
			continue
		}
		if f.Cause == plan.CauseBlocked || f.Cause == plan.CauseUnowned || f.Cause == plan.CauseForeign {
			polled[f.Zone] = append(polled[f.Zone], f.Name)
		}
		if (f.Cause == plan.CauseBlocked || f.Cause == plan.CausePinned || f.Cause == plan.CauseProtected) &&
			p.currentlyWanted().Has(f.Key) {
			polled[f.Zone] = append(polled[f.Zone], list.kept[place{f.Zone, f.Name}]...)
		}
	}
	return polled
}

// readInvalid begins a round in each zone that has invalid names, and returns the listing after them.
func (p *Provider) readInvalid(ctx context.Context, list *listing) (*listing, map[string]round) {
	rounds := map[string]round{}
	for zone, names := range p.watch.compare(list, p.currentlyWanted()) {
		slices.Sort(names)
		rounds[zone] = round{p.opts.Store.NewReading(zone), names}
		p.noteReads(zone, len(names), nil)
	}
	if len(rounds) == 0 {
		return list, nil
	}
	eachZone(rounds, func(zone string, r round) {
		if !p.reread(ctx, zone, r) {
			p.watch.postpone(zone, r)
		}
	})
	list = p.list(nil)
	p.watch.accept(list)
	return list, rounds
}

func eachZone[T any](work map[string]T, do func(zone string, work T)) {
	var wg sync.WaitGroup
	for zone, work := range work {
		wg.Go(func() { do(zone, work) })
	}
	wg.Wait()
}

// reread goes on reading a round's names with their claims, and reports whether all have
// been read. If one turns out to have a new owner, the zone is rescanned too.
func (p *Provider) reread(ctx context.Context, zone string, r round) bool {
	watches := make([]consistency.Surprise, len(r.names))
	err := r.Continue(ctx, func(v plan.View) {
		for i, name := range r.names {
			watches[i].Look(p.rules.ForeignOwners(v, name))
		}
	})
	if slices.ContainsFunc(watches, func(s consistency.Surprise) bool { return s.Happened }) {
		p.invalidateZone(zone)
	}
	p.noteReads(zone, 0, err)
	return err == nil
}

func (p *Provider) noteReads(zone string, names int, err error) {
	p.opts.Metrics.Invalidations.WithLabelValues("name").Add(float64(names))
	if err != nil {
		p.opts.Log.Debug("some names are served from the cache", "zone", zone, "error", err)
	}
}

func (p *Provider) invalidateZone(zone string) {
	p.opts.Metrics.Invalidations.WithLabelValues("zone").Inc()
	p.opts.Store.Hint(zone)
}

// rescanShared reads every zone that has a foreign claim afresh. One that
// cannot be read in time is left out, so that it keeps no other from being served.
func (p *Provider) rescanShared(ctx context.Context, list *listing, began time.Time) (*listing, error) {
	var due []string
	zones := 0
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		zones = len(snap.Zones)
		for _, z := range snap.Zones {
			if list.shared[z.Zone().ID] && !z.ScannedAt.After(began) {
				due = append(due, z.Zone().ID)
			}
		}
	})
	p.opts.Metrics.Invalidations.WithLabelValues("zone").Add(float64(len(due)))
	failed, err := p.opts.Store.Rescan(ctx, due)
	if err != nil && len(failed) == zones {
		return nil, err
	}
	return p.list(failed), nil
}

// surprises returns the zones in which a name has other foreign owners than in an earlier listing.
func (l *listing) surprises(earlier *listing) (zones []string) {
	for where, owners := range l.owners {
		if was, known := earlier.owners[where]; known && was != owners && !slices.Contains(zones, where.zone) {
			zones = append(zones, where.zone)
		}
	}
	slices.Sort(zones)
	return zones
}

// invalidateChanged has a name read afresh if what is wanted there has changed, and the cache
// gives no reason to write it. A write would show by itself whether the cache was right.
func (p *Provider) invalidateChanged(ix index.Index, wanted, previous *index.Wanted) {
	for name, records := range wanted.Changed(previous) {
		if !p.manages(name) {
			continue
		}
		for _, c := range ix.At(name) {
			differs := func(w index.WantedRecord) bool { return w.Key == c.Set.Key && w.IsFor(c.ZoneID()) && !w.IsMetBy(c) }
			writes := slices.ContainsFunc(records, differs) || !wanted.HasIn(c.ZoneID(), c.Set.Key)
			if !c.IsOurs() {
				writes = p.rules.MayTake(c.Zone.View, c.Set, c.Ownership, previous.TakeOverFrom(name), time.Now())
			}
			if !writes {
				p.watch.invalidate(place{c.ZoneID(), name})
			}
		}
	}
}
