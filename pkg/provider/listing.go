package provider

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// listing is the answer to GET /records, and what building it found out.
type listing struct {
	body []byte
	// contested holds, by zone, the names that we want or hold and at which a record is foreign.
	contested map[string][]string
	// shared holds the zones with a foreign claim.
	shared map[string]bool
	// ourNames counts the names at which we hold a record that could be deleted.
	ourNames int

	// The listing holds until the views or what is wanted change, or a foreign release ends.
	version, wanted uint64
	until           time.Time
}

// list returns the listing of every zone but those to skip. It is built again only if something changed.
func (p *Provider) list(skip []string) *listing {
	p.listMu.Lock()
	defer p.listMu.Unlock()
	want := p.currentlyWanted()
	var list *listing
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		now, size := time.Now(), 0
		if list = p.listed; list != nil {
			if len(skip) == 0 && list.version == snap.Version && list.wanted == want.digest && (list.until.IsZero() || now.Before(list.until)) {
				return
			}
			size = len(list.body)
		}
		snap.Zones = slices.DeleteFunc(snap.Zones, func(z consistency.Zone) bool { return slices.Contains(skip, z.Zone().ID) })
		b := &lister{Provider: p, atlas: p.atlasOf(snap), want: want, now: now, listing: &listing{
			contested: map[string][]string{}, shared: map[string]bool{}, version: snap.Version, wanted: want.digest,
		}}
		p.listed = nil
		b.out.Grow(size + size/32)
		if list = b.build(snap); len(skip) == 0 {
			p.listed = list
		}
	})
	return list
}

type lister struct {
	*Provider
	*listing
	atlas atlas
	want  *wanted
	now   time.Time
	out   bytes.Buffer
}

func (b *lister) build(snap consistency.Snapshot) *listing {
	var names []string
	for _, z := range snap.Zones {
		names = slices.AppendSeq(names, z.Names)
		if b.opts.NeverCacheForeign {
			b.shared[z.Zone().ID] = b.holdsForeignClaim(z)
		}
	}
	slices.Sort(names)
	encoder := json.NewEncoder(&b.out)
	encoder.SetEscapeHTML(false)
	b.out.WriteByte('[')
	for _, name := range slices.Compact(names) {
		copies := b.atlas.copiesAt(name)
		if len(copies) == 0 || !b.manages(name) {
			continue
		}
		b.observe(name, copies)
		for _, ep := range b.show(name, copies) {
			if b.out.Len() > b.opts.MaxListBytes {
				break // it will be refused
			}
			if b.out.Len() > 1 {
				b.out.WriteByte(',')
			}
			_ = encoder.Encode(ep) // strings into a buffer cannot fail
		}
	}
	b.out.WriteByte(']')
	b.body = b.out.Bytes()
	b.memory.finishLook(snap)
	return b.listing
}

func (b *lister) holdsForeignClaim(z consistency.Zone) bool {
	for name := range z.Names {
		for _, s := range z.At(name) {
			if s.Type != record.TXT || b.rules.Plain {
				continue
			}
			if claims, _ := b.rules.Split(s); slices.ContainsFunc(claims, func(c ownership.Claim) bool { return !b.rules.IsOurs(c) }) {
				return true
			}
		}
	}
	return false
}

func (b *lister) observe(name string, copies []copyOf) {
	if slices.ContainsFunc(copies, copyOf.isDeletable) {
		b.ourNames++
	}
	concernsUs := b.want.names[name] != nil || slices.ContainsFunc(copies, func(c copyOf) bool { return c.State.Held() })
	for _, c := range copies {
		if !b.rules.Plain {
			b.memory.see(b.rules, c)
		}
		if !c.State.IsForeign() {
			continue
		}
		if id := c.zone.Zone().ID; concernsUs {
			if names := b.contested[id]; len(names) == 0 || names[len(names)-1] != name {
				b.contested[id] = append(names, name)
			}
		}
		if end := c.Claim.Released; end.After(b.now) && (b.until.IsZero() || end.Before(b.until)) {
			b.until = end
		}
	}
}

// isDeletable reports whether a delete of the record counts for the deletion guard.
func (c copyOf) isDeletable() bool { return c.State == ownership.Ours && c.Claim.Released.IsZero() }

// show returns one endpoint for each record at a name, however many zones hold it.
func (b *lister) show(name string, copies []copyOf) []*endpoint.Endpoint {
	hide := slices.ContainsFunc(copies, func(c copyOf) bool {
		return b.rules.MayTake(c.zone.View, c.set, c.Standing, b.want.takeOverFrom(name), b.now)
	})
	slices.SortStableFunc(copies, func(a, b copyOf) int { return a.set.Compare(b.set.Key) })
	var out []*endpoint.Endpoint
	for i, c := range copies {
		if i > 0 && copies[i-1].set.Key == c.set.Key {
			continue
		}
		if ours := held(withKey(copies, c.set.Key)); len(ours) > 0 {
			out = append(out, b.showOurs(ours))
		} else if !hide {
			out = append(out, toEndpoint(c.set, b.describe(c.set, c.zone.Zone().ID), b.labels(c)))
		}
	}
	return out
}

// showOurs marks a record that needs a write even if it is what the controller
// wants. One that only some of its zones hold shows as pinned: unless it is
// wanted so, the controller sends an update, which fills in the others.
func (b *lister) showOurs(ours []copyOf) *endpoint.Endpoint {
	first := ours[0]
	props := b.describe(first.set, first.zone.Zone().ID)
	differs := func(c copyOf) bool {
		a, z := toEndpoint(first.set, nil, nil), toEndpoint(c.set, nil, nil)
		return a.RecordTTL != z.RecordTTL || !slices.Equal(a.Targets, z.Targets) || !maps.Equal(props, b.describe(c.set, c.zone.Zone().ID))
	}
	missing := lacksAny(ours, b.atlas.suitable(first.set.Key))
	if slices.ContainsFunc(ours, func(c copyOf) bool { return !c.isDeletable() }) || slices.ContainsFunc(ours[1:], differs) || missing && len(ours) > 1 {
		props[propMark] = "true"
	}
	if missing && len(ours) == 1 {
		props[propPin] = first.zone.Zone().ID
	}
	return toEndpoint(first.set, props, b.labels(first))
}

// labels tells the controller whose a record is. It knows only owner ids, so a
// record that has ours but is not ours must show another.
func (b *lister) labels(c copyOf) endpoint.Labels {
	if c.State == ownership.Unowned || b.rules.Plain {
		return nil
	}
	labels := endpoint.Labels{endpoint.OwnerLabelKey: c.Claim.Owner}
	if c.State.IsForeign() && c.Claim.Owner == b.rules.Owner {
		labels[endpoint.OwnerLabelKey] = c.Holders()
	}
	if c.Claim.Resource != "" {
		labels[endpoint.ResourceLabelKey] = c.Claim.Resource
	}
	return labels
}
