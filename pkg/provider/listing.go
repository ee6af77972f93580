package provider

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/jsonlist"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// listing is the answer to GET /records, and what was observed in the same views.
type listing struct {
	// body stops growing once it is over the limit, because it will be refused.
	body jsonlist.List
	observation
	// names, dubious and mark are for the next listing.
	names   []*listedName
	dubious map[string]bool
	mark    consistency.Mark
	// The listing is valid until the views or what is wanted change, or the observation expires.
	version, wanted, generation uint64
	checks                      *health.Table
}

// list returns the listing of every zone but those to skip. It is built again only if something changed.
func (p *Provider) list(skip []string) *listing {
	p.listMu.Lock()
	defer p.listMu.Unlock()
	wanted := p.currentlyWanted()
	var list *listing
	built := false
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		now, last := time.Now(), earlier{}
		generation, checks := p.listings.Load(), p.checkTable()
		if list = p.listed.Load(); list != nil && (list.generation != generation || list.checks != checks) {
			list = nil
		}
		if len(skip) == 0 {
			disturbed, complete := p.memory.TakeDisturbed()
			if list != nil && len(disturbed) == 0 && list.version == snap.Version && list.wanted == wanted.Digest() && (list.until.IsZero() || now.Before(list.until)) {
				return
			}
			if list != nil && complete {
				last = list.forNext(snap, disturbed)
			}
		}
		snap.Zones = slices.DeleteFunc(snap.Zones, func(z consistency.Zone) bool { return slices.Contains(skip, z.Zone().ID) })
		list, built = p.buildListing(snap, wanted, now, last), true
		if list.generation, list.checks = generation, checks; len(skip) == 0 {
			p.listed.Store(list)
		}
	})
	if built && len(skip) == 0 {
		p.guard.see(list)
	}
	return list
}

// buildListing gives each name to the observer, which updates the memory, and to the
// renderer, which changes nothing. They share one walk, because judging the records is most of the cost.
func (p *Provider) buildListing(snap consistency.Snapshot, wanted *index.Wanted, now time.Time, last earlier) *listing {
	ix := index.New(p.rules, snap)
	o := observer{rules: p.rules, memory: p.memory, wanted: wanted, now: now, judged: map[located]bool{}, byDigest: map[string]map[string][]record.Set{},
		observation: observation{polled: map[string][]string{}, foreign: map[place]uint64{}, owners: map[place]uint64{},
			kept: map[place][]string{}, stamps: map[guard.Place]guard.Delete{}, peaks: p.peaksIn(snap)}}
	r := renderer{rules: p.rules, translator: p.translator, memory: p.memory, index: ix, wanted: wanted, now: now}
	list := &listing{body: jsonlist.New(len(last.names)), names: make([]*listedName, 0, len(last.names)), mark: snap.Mark(), version: snap.Version, wanted: wanted.Digest()}
	searched := false
	for name, listed := range last.each(snap, wanted) {
		if listed != nil {
			list.add(listed, p.opts.MaxListBytes)
			continue
		}
		copies, basis := ix.Trace(name)
		if len(copies) == 0 || !p.manages(name) {
			continue
		}
		if !searched && p.rules.Adopt != plan.AdoptNever && slices.ContainsFunc(copies, isUnowned) {
			p.memory.SearchLookalikes(p.rules, snap)
			searched = true
		}
		o.observe(name, copies)
		if listed = (&listedName{name: name, text: jsonlist.Encode(r.show(name, copies))}); o.isQuiet(name, copies) {
			listed.basis, listed.wanted = basis, o.wantedAt(name, copies)
		}
		list.add(listed, p.opts.MaxListBytes)
	}
	p.memory.FinishLook(snap)
	list.dubious = o.findOrphans(snap, p.manages, func(name string) bool { return last.hasChanged(name) || last.dubious[name] })
	if p.opts.NeverCacheForeign {
		o.findShared(snap)
	}
	list.observation = o.observation
	return list
}

func (l *listing) add(listed *listedName, limit int) {
	if l.body.Size() > limit {
		listed = &listedName{name: listed.name}
	}
	l.names = append(l.names, listed)
	l.body.Add(listed.text)
}

func isUnowned(c index.Copy) bool { return c.State == plan.Unowned }

func (p *Provider) dropListing() { p.listings.Add(1) }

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
