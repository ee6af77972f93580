package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Records returns the JSON list of endpoints for GET /records. It writes nothing. It has
// no claims: ownership travels as labels, so the controller has no claim to skip.
func (p *Provider) Records(ctx context.Context) (body []byte, err error) {
	began := time.Now()
	defer func() {
		if err != nil {
			p.excuseSilence()
		}
		p.publish()
	}()
	p.identify(ctx)
	list, err := p.freshList(ctx, began)
	if err != nil {
		return nil, err
	}
	var problems []status.Problem
	if len(list.body) > p.opts.MaxListBytes {
		err = fmt.Errorf("the list of records is over %d bytes, which would kill the controller; "+
			"narrow it with --domain-filter, --exclude-domains or --zone-id-filter", p.opts.MaxListBytes)
		problems = []status.Problem{{Cause: plan.CauseTooLarge, Reason: err.Error()}}
	}
	p.note(func(r *results) { r.list = problems })
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.sync.listedNext, p.sync.listedAt = true, began
	p.mu.Unlock()
	p.succeeded("records", time.Now())
	return list.body, nil
}

// freshList brings the views up to date as far as one sync needs, and lists them.
func (p *Provider) freshList(ctx context.Context, began time.Time) (*listing, error) {
	err := p.opts.Store.Sync(ctx)
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		// Another registry would forget its labels for the records of a missing zone.
		if err == nil && p.rules.Plain && !status.ZonesOf(snap).AreAllRead() {
			err = errors.New("some zones have not been read, and a plain provider must list all or none")
		}
	})
	switch {
	case err != nil:
		return nil, err
	case p.opts.NeverCacheForeign:
		return p.rescanShared(ctx, p.list(nil), began)
	}
	return p.refresh(ctx, p.list(nil)), nil
}

// inputs identifies all that a listing rests on, the time aside.
type inputs struct {
	views, wanted, memory uint64
	checks                *health.Table
	autoID                string
}

// listing is the answer to GET /records, and what was observed in the same views.
type listing struct {
	inputs
	body []byte
	observation
}

// list returns the listing of every zone but those to skip. It is built again only if something has changed.
func (p *Provider) list(skip []string) (list *listing) {
	p.listMu.Lock()
	defer p.listMu.Unlock()
	wanted, last := p.currentlyWanted(), p.listed.Load()
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		now := inputs{snap.Version, wanted.Digest(), p.memory.Version(), p.checkTable(), p.knownAutoID()}
		if len(skip) == 0 && last != nil && last.inputs == now && !last.hasExpired() {
			list = last
			return
		}
		snap.Zones = slices.DeleteFunc(snap.Zones, func(z consistency.Zone) bool {
			return slices.Contains(skip, z.Zone().ID)
		})
		list = p.buildListing(snap, wanted)
		list.inputs = now
	})
	if list != last && len(skip) == 0 {
		p.listed.Store(list)
		p.guard.see(list)
	}
	return list
}

// buildListing gives each name to the observer, which updates the memory, and to the
// renderer, which changes nothing. They share one walk, because judging the records is most of the cost.
func (p *Provider) buildListing(snap consistency.Snapshot, wanted *index.Wanted) *listing {
	ix, now := index.New(p.rules, snap), time.Now()
	o := p.newObserver(wanted, now)
	r := renderer{rules: p.rules, translator: p.translator, memory: p.memory, index: ix, wanted: wanted, now: now}
	endpoints := []*endpoint.Endpoint{}
	for _, name := range namesIn(snap) {
		copies := ix.At(name)
		if len(copies) == 0 || !p.manages(name) {
			continue
		}
		if p.rules.Adopt != plan.AdoptNever && slices.ContainsFunc(copies, isUnowned) {
			p.memory.SearchLookalikes(p.rules, snap)
		}
		o.observe(name, copies)
		endpoints = append(endpoints, r.show(name, copies)...)
	}
	p.memory.FinishLook(snap)
	o.findLitter(snap, p.manages)
	if p.opts.NeverCacheForeign {
		o.findShared(snap)
	}
	body, _ := json.Marshal(endpoints) // strings and numbers cannot fail
	return &listing{body: body, observation: o.observation}
}

func namesIn(snap consistency.Snapshot) (names []string) {
	for _, z := range snap.Zones {
		names = slices.AppendSeq(names, z.Names)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isUnowned(c index.Copy) bool { return c.State == plan.Unowned }
