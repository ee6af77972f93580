package provider

import (
	"iter"
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/jsonlist"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// A change at one name leaves the others as they were. So a listing takes the quiet names
// from the one before it, unless their sets, or what is wanted or remembered there, have changed.

// listedName is the part of a listing that is about one name. It is never modified.
type listedName struct {
	name string
	text jsonlist.Part
	// The rest is set only if the name is quiet.
	basis  index.Basis
	wanted uint64
}

func (l *listedName) holds(changed map[consistency.NameHash]bool, wanted *index.Wanted) bool {
	return l.basis != nil && l.basis.Survives(changed) && (wanted.IsUnknown() || l.wanted == wanted.DigestAt(l.name))
}

// isQuiet reports whether the observer finds nothing at a name, and whether that and
// the name's endpoints stay the same as time passes. A case that is added to either of the two must be left out here.
func (o *observer) isQuiet(name string, copies index.Copies) bool {
	concernsUs := o.wanted.At(name) != nil || slices.ContainsFunc(copies, index.Copy.IsOurs)
	return !slices.ContainsFunc(copies, func(c index.Copy) bool {
		switch {
		case len(c.Void) > 0 || slices.ContainsFunc(c.Deciding, plan.ClaimSet.IsTentative) || slices.ContainsFunc(c.Outranked, plan.ClaimSet.IsTentative):
			return true
		case slices.ContainsFunc(c.Claims(), func(c claim.Claim) bool { return !c.Released.IsZero() }):
			return true
		case c.IsOurs():
			return c.IsPinned() || c.IsProtected() || len(c.Holds()) > 0 || !o.wanted.IsUnknown() && !o.wanted.Has(c.Set.Key)
		case c.State == plan.Unowned:
			return o.rules.Adopt != plan.AdoptNever || o.rules.MayTake(c.Zone.View, c.Set, c.Ownership, nil, o.now)
		}
		mayBeTwin := o.rules.Cluster == "" && c.Claim.Owner == o.rules.Owner
		return concernsUs || mayBeTwin || len(o.rules.TakeOverFrom) > 0
	})
}

// wantedAt returns the digest of what must be wanted at a quiet name for it to stay as it is.
// Until the controller has said, that is just our own records: they look the same once they are wanted.
func (o *observer) wantedAt(name string, copies index.Copies) uint64 {
	if o.wanted.IsUnknown() {
		return copies.Ours().WantedDigest()
	}
	return o.wanted.DigestAt(name)
}

// earlier is what a new listing can take from the last. With the zero value, every name counts as changed.
type earlier struct {
	names   []*listedName
	changed map[consistency.NameHash]bool
	// dubious has the names whose claims may become void by a change elsewhere.
	dubious map[string]bool
}

func (l *listing) forNext(snap consistency.Snapshot, disturbed map[consistency.NameHash]bool) earlier {
	changed, known := snap.ChangedSince(l.mark)
	if !known {
		return earlier{}
	}
	maps.Copy(changed, disturbed)
	return earlier{l.names, changed, l.dubious}
}

func (e earlier) hasChanged(name string) bool {
	return e.changed == nil || e.changed[consistency.HashOf(name)]
}

// each yields, in order, every name that may have records, and its part of the last listing if that still holds.
func (e earlier) each(snap consistency.Snapshot, wanted *index.Wanted) iter.Seq2[string, *listedName] {
	var changed []string
	for _, z := range snap.Zones {
		for name := range z.Names {
			if e.hasChanged(name) {
				changed = append(changed, name)
			}
		}
	}
	slices.Sort(changed)
	changed = slices.Compact(changed)
	return func(yield func(string, *listedName) bool) {
		for names, changed := e.names, changed; len(names)+len(changed) > 0; {
			var name string
			var kept *listedName
			if len(changed) > 0 && (len(names) == 0 || changed[0] <= names[0].name) {
				name, changed = changed[0], changed[1:]
			} else if name = names[0].name; names[0].holds(e.changed, wanted) {
				kept = names[0]
			}
			if len(names) > 0 && names[0].name == name {
				names = names[1:]
			}
			if !yield(name, kept) {
				return
			}
		}
	}
}
