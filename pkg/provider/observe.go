package provider

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// observation is what a walk over the records found out.
type observation struct {
	// foreign and owners have fingerprints of the foreign claims, and of
	// their owners, at the names that are wanted or ours.
	foreign, owners map[place]uint64
	// polled lists, by zone, the claims that keep us from a wanted record, and the records that wait to be confirmed.
	polled map[string][]string
	// kept has the claims of our pinned and protected records, which a command can change unseen.
	kept map[place][]string
	// unwanted has the records of ours that the controller did not want.
	unwanted []record.Key
	// shared has the zones with a foreign claim.
	shared map[string]bool
	// stamps has our records that carry a hold.
	stamps map[record.Place]guard.Delete
	litter
	// until is when the first foreign release ends or tentative claim can be confirmed, if there is one.
	until time.Time
}

func (o observation) hasExpired() bool { return !o.until.IsZero() && !time.Now().Before(o.until) }

// observer is the only reader of the views that can give the right to heal a record.
type observer struct {
	rules  *plan.Rules
	memory *index.Memory
	wanted *index.Wanted
	now    time.Time
	// judged has the claim sets whose record was seen.
	judged map[record.Place]bool
	// byDigest has, for some zones, the records by the start of their digest.
	byDigest map[string]map[string][]record.Set
	observation
}

func (p *Provider) newObserver(wanted *index.Wanted, now time.Time) *observer {
	return &observer{
		rules: p.rules, memory: p.memory, wanted: wanted, now: now,
		judged: map[record.Place]bool{}, byDigest: map[string]map[string][]record.Set{},
		observation: observation{
			foreign: map[place]uint64{}, owners: map[place]uint64{}, polled: map[string][]string{},
			kept: map[place][]string{}, stamps: map[record.Place]guard.Delete{},
		},
	}
}

func (o *observer) observe(name string, copies index.Copies) {
	o.observeMarks(copies)
	concernsUs := o.wanted.At(name) != nil || slices.ContainsFunc(copies, index.Copy.IsOurs)
	for _, c := range copies {
		if !o.rules.Plain {
			o.memory.See(o.rules, c)
		}
		confirmable, tentative := o.memory.Confirmable(c)
		if tentative && o.wanted.Has(c.Set.Key) && o.rules.Policy != plan.PolicyCreateOnly && !c.IsPinned() {
			o.polled[c.ZoneID()] = append(o.polled[c.ZoneID()], name)
		}
		if c.IsOurs() && !o.rules.Plain && !o.wanted.IsUnknown() && !o.wanted.Has(c.Set.Key) &&
			!slices.Contains(o.unwanted[max(0, len(o.unwanted)-len(copies)):], c.Set.Key) {
			o.unwanted = append(o.unwanted, c.Set.Key)
		}
		if c.State.IsForeign() && concernsUs {
			o.observeForeign(c, copies)
		}
		if tentative {
			o.expireAt(confirmable)
		}
		if c.State.IsForeign() {
			o.expireAt(c.Claim.Released)
		}
		for _, sets := range [...][]plan.ClaimSet{c.Deciding, c.Outranked, c.Void} {
			for _, cs := range sets {
				if !cs.InParent {
					o.judged[cs.In(c.ZoneID())] = true
				}
			}
		}
		for _, cs := range c.Void {
			if o.rules.IsOurs(cs.Claims[0]) {
				o.void = append(o.void, withdrawal(c.ZoneID(), cs, c.Set.Key))
			}
		}
	}
}

func (o *observer) observeMarks(copies index.Copies) {
	for _, c := range copies {
		if c.IsOurs() && (c.IsPinned() || c.IsProtected()) {
			where := place{c.ZoneID(), c.Set.Name}
			o.kept[where] = append(o.kept[where], c.Deciding[0].Name)
		} else if holds := c.Holds(); len(holds) > 0 && c.State == plan.Ours {
			r := recordOf(c)
			o.stamps[r.Place] = guard.Delete{Record: r, Stamps: holds}
		}
	}
}

// observeForeign notes a foreign record at a name that concerns us. One that we may take is
// read when its turn comes, and a sibling beside which all that we want is ours needs no watching.
func (o *observer) observeForeign(c index.Copy, copies index.Copies) {
	where := place{c.ZoneID(), c.Set.Name}
	if o.rules.MayTake(c.Zone.View, c.Set, c.Ownership, o.wanted.TakeOverFrom(where.name), o.now) {
		return
	}
	o.foreign[where] += record.Hash(c.Claim.Raw)
	o.owners[where] += record.Hash(c.Claim.FullOwner())
	if slices.ContainsFunc(o.wanted.At(where.name), func(w index.WantedRecord) bool {
		_, ours := copies.Of(w.Key).Ours().In(c.Zone)
		return !ours && (!w.Split || w.IsFor(where.zone))
	}) {
		zone := where.zone
		if c.Deciding[0].InParent {
			zone = c.Zone.Parent().Zone().ID
		}
		o.polled[zone] = append(o.polled[zone], c.Deciding[0].Name)
	}
}

func (o *observer) expireAt(t time.Time) {
	if t.After(o.now) && (o.until.IsZero() || t.Before(o.until)) {
		o.until = t
	}
}

func (o *observer) findShared(snap consistency.Snapshot) {
	o.shared = map[string]bool{}
	for _, z := range snap.Zones {
		o.shared[z.Zone().ID] = o.hasForeignClaim(z)
	}
}

func (o *observer) hasForeignClaim(z consistency.Zone) bool {
	for name := range z.Names {
		for _, s := range z.At(name) {
			if s.Type != record.TXT || o.rules.Plain {
				continue
			}
			claims, _ := o.rules.Split(s)
			if slices.ContainsFunc(claims, func(c claim.Claim) bool { return !o.rules.IsOurs(c) }) {
				return true
			}
		}
	}
	return false
}
