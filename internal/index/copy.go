package index

import (
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Copy is a record as one zone stores it.
type Copy struct {
	Zone *consistency.Zone
	Set  record.Set
	plan.Ownership
}

// ZoneID returns the id of the copy's zone.
func (c Copy) ZoneID() string { return c.Zone.Zone().ID }

// IsOurs reports whether the copy is ours to update.
func (c Copy) IsOurs() bool { return c.State.IsOurs() }

// IsDeletable reports whether a delete of the copy counts for the deletion guard.
func (c Copy) IsDeletable() bool { return c.State == plan.Ours && c.Claim.Released.IsZero() }

// Copies lists copies at one name, those of the nearest zone first. No method modifies it.
type Copies []Copy

// Of returns the copies of one record.
func (cs Copies) Of(key record.Key) Copies {
	return cs.only(func(c *Copy) bool { return c.Set.ID == key.ID && c.Set.Key == key })
}

// Ours returns the copies that are ours to update.
func (cs Copies) Ours() Copies {
	return cs.only(func(c *Copy) bool { return c.State.IsOurs() })
}

// Within returns the copies in the zone with an id, or all if that is "".
func (cs Copies) Within(zone string) Copies {
	if zone == "" {
		return cs
	}
	return cs.only(func(c *Copy) bool { return strings.EqualFold(c.ZoneID(), zone) })
}

// AreSplit reports whether two copies of one record came from different objects.
func (cs Copies) AreSplit() bool {
	return len(cs) > 1 && slices.ContainsFunc(cs, func(c Copy) bool {
		return c.Claim.IsOfOtherObject(cs.Of(c.Set.Key)[0].Claim)
	})
}

// OfKind returns the copies of the records of a key's kind.
func (cs Copies) OfKind(key record.Key) Copies {
	return cs.only(func(c *Copy) bool { return c.Set.Kind() == key.Kind() })
}

// only shares the first run of copies that it keeps, which is usually all of them. A copy is large.
func (cs Copies) only(keep func(*Copy) bool) Copies {
	from := 0
	for from < len(cs) && !keep(&cs[from]) {
		from++
	}
	to := from
	for to < len(cs) && keep(&cs[to]) {
		to++
	}
	kept := cs[from:to:to]
	for i := to; i < len(cs); i++ {
		if keep(&cs[i]) {
			kept = append(kept, cs[i])
		}
	}
	return kept
}

// In returns the first copy in a zone.
func (cs Copies) In(z *consistency.Zone) (Copy, bool) {
	i := slices.IndexFunc(cs, func(c Copy) bool { return c.Zone == z })
	if i < 0 {
		return Copy{}, false
	}
	return cs[i], true
}

// MissAny reports whether one of the zones has none of the copies.
func (cs Copies) MissAny(zones []*consistency.Zone) bool {
	return slices.ContainsFunc(zones, func(z *consistency.Zone) bool {
		_, ok := cs.In(z)
		return !ok
	})
}

// without leaves its argument as it is, and copies it only if there is something to drop.
func without[T any](all []T, drop func(T) bool) []T {
	if !slices.ContainsFunc(all, drop) {
		return slices.Clip(all)
	}
	return slices.DeleteFunc(slices.Clone(all), drop)
}
