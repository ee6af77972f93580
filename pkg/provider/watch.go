package provider

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
)

// A write checks itself, but a name that the cache gives no reason to write does not.
// This file chooses which of those to read afresh.

const (
	// watchTime bounds all of a sync's reads that this file chooses.
	watchTime = 3500 * time.Millisecond
	// invalidatedAtOnce is how many names are read between two looks at the time.
	invalidatedAtOnce = 200
)

// watch holds the names that are to be read afresh once.
type watch struct {
	mu  sync.Mutex
	due map[place]bool
	// foreign holds a fingerprint of the foreign claims at each name that concerns us, as last read afresh.
	foreign map[place]uint64
}

func (w *watch) invalidate(where place) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due[where] = true
}

// compare invalidates the names whose foreign claims are new, changed or gone, and returns all that are due, by zone.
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
	return byZone
}

func (w *watch) done(zone string, names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range names {
		delete(w.due, place{zone, name})
	}
}

// refresh reads afresh the names that are invalid. If there are none, it reads those at which we are
// refused or wait to confirm a claim, in turn, and then any that this has shown to be invalid.
func (p *Provider) refresh(ctx context.Context, list *listing) *listing {
	ctx, cancel := context.WithTimeout(ctx, watchTime)
	defer cancel()
	polled := map[string][]string{}
	for zone, names := range list.polled {
		polled[zone] = slices.Clone(names)
	}
	queued := p.opts.Store.Queued()
	for _, f := range p.ledger.Failed() {
		if f.Zone == "" || queued[f.Zone][f.Name] {
			continue
		}
		if f.Cause == ownership.CauseBlocked || f.Cause == ownership.CauseUnowned || f.Cause == ownership.CauseForeign {
			polled[f.Zone] = append(polled[f.Zone], f.Name)
		}
		if (f.Cause == ownership.CauseBlocked || f.Cause == ownership.CausePinned || f.Cause == ownership.CauseProtected) && p.currentlyWanted().Has(f.Key) {
			polled[f.Zone] = append(polled[f.Zone], list.kept[place{f.Zone, f.Name}]...)
		}
	}
	due := p.watch.compare(list, p.currentlyWanted())
	maps.DeleteFunc(polled, func(zone string, names []string) bool { return len(due[zone]) >= len(names) })
	if len(polled) > 0 {
		eachZone(polled, func(zone string, names []string) {
			read, err := p.opts.Store.Poll(ctx, zone, names)
			p.noteReads(zone, read, err)
		})
		before := list
		list = p.list(nil)
		due = p.watch.compare(list, p.currentlyWanted())
		for _, zone := range list.surprises(before) {
			p.invalidateZone(zone)
		}
	}
	if len(due) == 0 {
		return list
	}
	eachZone(due, func(zone string, names []string) { p.reread(ctx, zone, names) })
	list = p.list(nil)
	p.watch.mu.Lock()
	p.watch.foreign = list.foreign // what these reads have changed needs no second one
	p.watch.mu.Unlock()
	return list
}

func eachZone(names map[string][]string, do func(zone string, names []string)) {
	var wg sync.WaitGroup
	for zone, names := range names {
		slices.Sort(names)
		wg.Go(func() { do(zone, names) })
	}
	wg.Wait()
}

// reread reads names with their claims. If one turns out to have a new holder, the zone is rescanned too.
func (p *Provider) reread(ctx context.Context, zone string, names []string) {
	for names := range slices.Chunk(names, invalidatedAtOnce) {
		watches := make([]index.Surprise, len(names))
		err := p.opts.Store.Freshen(ctx, zone, func(v ownership.View) {
			for i, name := range names {
				watches[i].Look(p.rules, v, name)
			}
		})
		if slices.ContainsFunc(watches, index.Surprise.Happened) {
			p.invalidateZone(zone)
		}
		if p.noteReads(zone, len(names), err); err != nil {
			return
		}
		p.watch.done(zone, names)
	}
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
