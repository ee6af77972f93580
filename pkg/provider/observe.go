package provider

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// observation is what a walk over the records found out.
type observation struct {
	// contested lists, by zone, the names that are wanted or ours and at which a record is foreign.
	contested map[string][]string
	// shared has the zones with a foreign claim.
	shared map[string]bool
	// ourNames counts the names with a record of ours that could be deleted.
	ourNames int
	// until is when the first foreign release ends, if there is one.
	until time.Time
}

// observer is the only reader of the views that can give the right to heal a record.
type observer struct {
	rules  *ownership.Rules
	memory *index.Memory
	wanted *index.Wanted
	now    time.Time
	observation
}

func (o *observer) observe(name string, copies index.Copies) {
	if slices.ContainsFunc(copies, index.Copy.IsDeletable) {
		o.ourNames++
	}
	concernsUs := o.wanted.At(name) != nil || slices.ContainsFunc(copies, index.Copy.IsOurs)
	for _, c := range copies {
		if !o.rules.Plain {
			o.memory.See(o.rules, c)
		}
		if !c.State.IsForeign() {
			continue
		}
		if id := c.ZoneID(); concernsUs {
			if names := o.contested[id]; len(names) == 0 || names[len(names)-1] != name {
				o.contested[id] = append(names, name)
			}
		}
		if end := c.Claim.Released; end.After(o.now) && (o.until.IsZero() || end.Before(o.until)) {
			o.until = end
		}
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
			if claims, _ := o.rules.Split(s); slices.ContainsFunc(claims, func(c ownership.Claim) bool { return !o.rules.IsOurs(c) }) {
				return true
			}
		}
	}
	return false
}
