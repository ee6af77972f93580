package provider

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// listing is the answer to GET /records, and what was observed in the same views.
type listing struct {
	body []byte
	observation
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
		now, size := time.Now(), 0
		generation, checks := p.listings.Load(), p.checkTable()
		if list = p.listed.Load(); list != nil {
			if len(skip) == 0 && list.generation == generation && list.checks == checks && list.version == snap.Version && list.wanted == wanted.Digest() && (list.until.IsZero() || now.Before(list.until)) {
				return
			}
			size = len(list.body)
			p.listed.Store(&listing{observation: list.observation}) // lets go of the body
		}
		snap.Zones = slices.DeleteFunc(snap.Zones, func(z consistency.Zone) bool { return slices.Contains(skip, z.Zone().ID) })
		list, built = p.buildListing(snap, wanted, now, size), true
		if list.generation, list.checks = generation, checks; len(skip) == 0 {
			p.listed.Store(list)
		}
	})
	if built && len(skip) == 0 {
		p.guard.See(list.forGuard())
	}
	return list
}

// buildListing gives each name to the observer, which updates the memory, and to the
// renderer, which changes nothing. They share one walk, because judging the records is most of the cost.
func (p *Provider) buildListing(snap consistency.Snapshot, wanted *index.Wanted, now time.Time, lastSize int) *listing {
	ix := index.New(p.rules, snap)
	o := observer{rules: p.rules, memory: p.memory, wanted: wanted, limits: p.limits, now: now, judged: map[located]bool{}, byDigest: map[string]map[string][]record.Set{},
		observation: observation{polled: map[string][]string{}, foreign: map[place]uint64{}, holders: map[place]uint64{},
			kept: map[place][]string{}, ourNames: guard.Census{}, stamps: map[record.Key]guard.Delete{}, peaks: p.peaksIn(snap)}}
	r := renderer{rules: p.rules, translator: p.translator, memory: p.memory, index: ix, wanted: wanted, now: now}
	body := newJSONList(lastSize+lastSize/32, p.opts.MaxListBytes)
	searched := false
	for name, copies := range ix.All(p.manages) {
		if !searched && p.rules.Adopt != ownership.AdoptNever && slices.ContainsFunc(copies, isUnowned) {
			p.lookalikes.search(p.rules, snap)
			searched = true
		}
		o.observe(name, copies)
		body.add(r.show(name, copies))
	}
	p.memory.FinishLook(snap)
	o.findOrphans(snap, p.manages)
	if p.opts.NeverCacheForeign {
		o.findShared(snap)
	}
	return &listing{body: body.close(), observation: o.observation, version: snap.Version, wanted: wanted.Digest()}
}

func isUnowned(c index.Copy) bool { return c.State == ownership.Unowned }

func (p *Provider) dropListing() { p.listings.Add(1) }

// surprises returns the zones in which a name has other foreign holders than in an earlier listing.
func (l *listing) surprises(earlier *listing) (zones []string) {
	for where, holders := range l.holders {
		if was, known := earlier.holders[where]; known && was != holders && !slices.Contains(zones, where.zone) {
			zones = append(zones, where.zone)
		}
	}
	slices.Sort(zones)
	return zones
}
