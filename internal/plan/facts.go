package plan

import (
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// State says whose a record is.
type State string

// The states.
const (
	Ours State = "ours"
	// Unstamped is ours by owner id, but this cluster never asked for it. It is
	// stamped once it is wanted, and until then never deleted.
	Unstamped State = "unstamped"
	Foreign   State = "foreign"
	Conflict  State = "conflict" // foreign, and its claims disagree
	Unowned   State = "unowned"
)

// IsOurs reports whether the record is ours to update.
func (s State) IsOurs() bool { return s == Ours || s == Unstamped }

// IsForeign reports whether somebody else has a claim on the record.
func (s State) IsForeign() bool { return s == Foreign || s == Conflict }

// ClaimSet is a TXT set that holds claims.
type ClaimSet struct {
	record.Key
	Claims []claim.Claim `json:"claims"`
	// InParent is set for the claim of a child zone's apex that lies in the zone above.
	InParent bool `json:"inParentZone,omitempty"`
	// shared is set for an untyped claim set, and for the A's claim set
	// that an AAAA borrows. It ranks below a typed one.
	shared, untyped bool
	// ambiguous is set where an untyped claim's name also reads as a typed one:
	// a-app may belong to the record a-app, or to an A record app that we do not see.
	ambiguous bool
	// naming is the one that it was found under.
	naming *claim.Naming
}

// IsTentative reports whether the claim set counts only for a record with its digest.
func (cs ClaimSet) IsTentative() bool { return len(cs.Claims) == 1 && cs.Claims[0].Tentative }

// Owners names the owner of each of its claims.
func (cs ClaimSet) Owners() string { return Ownership{Deciding: []ClaimSet{cs}}.Owners() }

// Ownership says whose one record is.
type Ownership struct {
	State State
	// Claim is the most specific claim that covers the record.
	Claim claim.Claim
	// Deciding decide whose the record is, Leftovers are outranked, and Void are tentative for another record.
	Deciding, Outranked, Void []ClaimSet
	// Borrowed is set for an AAAA alias that has only its A's claim. It may just have lost its own.
	Borrowed bool
	// Edited is set if the record is not the one that its claims were written for.
	Edited bool
	// witness is the claim set of the alias's AAAA, if that settled which of the A's claim sets decides.
	witness []ClaimSet
}

// Claims returns every claim that decides. The caller must not modify them.
func (s Ownership) Claims() []claim.Claim { return claimsOf(s.Deciding) }

// Owners names the owner of each claim that decides.
func (s Ownership) Owners() string {
	var names []string
	for _, c := range s.Claims() {
		names = append(names, c.FullOwner())
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// Names reports whether any claim that decides is an owner's, given as OWNER or OWNER/CLUSTER.
func (s Ownership) Names(owner string) bool {
	return slices.ContainsFunc(s.Claims(), func(c claim.Claim) bool { return c.Names(owner) })
}

// IsTentative reports whether the record has only tentative claims.
func (s Ownership) IsTentative() bool {
	return len(s.Deciding) > 0 && all(s.Deciding, ClaimSet.IsTentative)
}

// IsPinned reports whether no sidecar may change, delete or take the record.
func (s Ownership) IsPinned() bool {
	return slices.ContainsFunc(s.Claims(), func(c claim.Claim) bool { return c.Pinned })
}

// IsRestored reports whether the record has no pin but that of an undo.
func (s Ownership) IsRestored() bool {
	return s.IsPinned() && all(s.Claims(), func(c claim.Claim) bool { return c.Restored || !c.Pinned })
}

// IsProtected reports whether no sidecar may delete or take the record.
func (s Ownership) IsProtected() bool {
	return slices.ContainsFunc(s.Claims(), func(c claim.Claim) bool { return c.Protected })
}

// Holds returns the ids of the holds under which the record's delete waits.
func (s Ownership) Holds() (ids []string) {
	for _, c := range s.Claims() {
		if c.Hold != "" && !slices.Contains(ids, c.Hold) {
			ids = append(ids, c.Hold)
		}
	}
	return ids
}

// IsShared reports whether the record has no claim that is named for it alone.
func (s Ownership) IsShared() bool { return len(s.Deciding) > 0 && s.Deciding[0].shared }

// inZone returns every claim set that the record has in its own zone.
func (s Ownership) inZone() []ClaimSet {
	return only(slices.Concat(s.Deciding, s.Outranked, s.Void), func(cs ClaimSet) bool { return !cs.InParent })
}

// Records returns the records at a name: the sets of managed types, less their
// claims, the deletion guard's peaks, and the NS set of the zone itself.
func (r *Rules) Records(v View, name string) []record.Set {
	var out []record.Set
	for _, s := range v.At(name) {
		if s.Type == record.TXT && claim.IsPeaks(name) {
			continue
		}
		if s.Type == record.TXT && !r.Plain {
			_, s.Values = r.Split(s)
			if len(s.Values) == 0 && s.Alias == nil {
				continue
			}
		}
		if record.Example(s.Type) != "" && (s.Type != record.NS || name != v.Zone().Name) {
			out = append(out, s)
		}
	}
	return out
}

// Split separates the claims in a TXT set from its other values.
func (r *Rules) Split(s record.Set) (claims []claim.Claim, others []string) {
	for _, value := range s.Values {
		if c, ok := r.ParseClaim(s.Name, value); ok {
			claims = append(claims, c)
		} else {
			others = append(others, value)
		}
	}
	return claims, others
}

// ParseClaim reads one value of the TXT set at a name. Ciphertext under the
// name of a claim is a neighbour's claim, though we cannot tell whose.
func (r *Rules) ParseClaim(name, value string) (claim.Claim, bool) {
	if c, ok := r.Codec.Parse(value); ok {
		return c, true
	}
	if claim.LooksEncrypted(strings.Trim(value, `"`)) && (claim.IsFallback(name) || len(r.Naming.TypedReadings(name)) > 0) {
		return claim.Claim{Owner: claim.UnreadableOwner, Raw: value}, true
	}
	return claim.Claim{}, false
}

// IsOurs reports whether the claim is in our name, and not another cluster's.
func (r *Rules) IsOurs(c claim.Claim) bool {
	return c.Owner == r.Owner && (c.Cluster == r.Cluster || !c.Stamped())
}

// Judge says whose a record is, from the stored claims alone.
func (r *Rules) Judge(v View, s record.Set) Ownership {
	if r.Plain {
		return Ownership{State: Ours}
	}
	st := r.rank(v, s)
	if len(st.Deciding) == 0 {
		st.Deciding = r.SetsInParent(v, s)
	}
	claims := st.Claims()
	if len(claims) == 0 {
		st.State = Unowned
		return st
	}
	st.Claim, st.Borrowed = claims[0], s.Type == record.AAAA && st.Deciding[0].shared
	switch {
	case !all(claims, r.IsOurs) && !agree(claims):
		st.State = Conflict
	case !all(claims, r.IsOurs):
		st.State = Foreign
	case st.Claim.Cluster != r.Cluster || st.Deciding[0].ambiguous || r.lacksAutoID(st):
		st.State = Unstamped
	default:
		st.State = Ours
	}
	return st
}

// rank sorts the claim sets of a record. external-dns leaves old claims behind, so they often disagree.
func (r *Rules) rank(v View, s record.Set) (st Ownership) {
	sets, digest := r.claimSets(v, s), ""
	if slices.ContainsFunc(sets, func(cs ClaimSet) bool { return cs.Claims[0].Digest != "" }) {
		digest = s.Digest()
	}
	fits := func(cs ClaimSet) bool { return cs.Claims[0].IsFor(digest) }
	prefer := func(better func(ClaimSet) bool) bool {
		if !slices.ContainsFunc(st.Deciding, better) || all(st.Deciding, better) {
			return false
		}
		st.Deciding, st.Outranked = only(st.Deciding, better), append(st.Outranked,
			slices.DeleteFunc(slices.Clone(st.Deciding), better)...)
		return true
	}
	st.Void = only(sets, func(cs ClaimSet) bool { return cs.IsTentative() && !fits(cs) })
	st.Deciding = slices.DeleteFunc(sets, func(cs ClaimSet) bool { return cs.IsTentative() && !fits(cs) })
	prefer(func(cs ClaimSet) bool { return !cs.shared })
	if all(st.Deciding, func(cs ClaimSet) bool { return cs.Claims[0].Digest != "" }) {
		prefer(fits)
	}
	if !agree(st.Claims()) {
		aaaa, ok := r.claimsOfAAAA(v, s)
		if ok && prefer(func(cs ClaimSet) bool { return agree(slices.Concat(aaaa.Claims, cs.Claims)) }) {
			st.witness = []ClaimSet{aaaa}
		}
	}
	st.Edited = len(st.Deciding) > 0 && !slices.ContainsFunc(st.Deciding, fits)
	return st
}

// claimsOfAAAA returns the aaaa- claim set beside an alias A, unless it is only tentative.
// Of several it takes the first by name, on which clusters with different namings agree.
func (r *Rules) claimsOfAAAA(v View, a record.Set) (first ClaimSet, found bool) {
	if a.Type != record.A || a.Alias == nil {
		return ClaimSet{}, false
	}
	for n := range r.Naming.Each {
		cs, ok := r.claimsAt(v, n.Own(v.Zone().Name, a.OtherFamily()))
		if ok && !cs.IsTentative() && (!found || cs.Name < first.Name) {
			first, found = cs, true
		}
	}
	return first, found
}

// MustMove reports whether a record of ours has a claim under another naming or key than the current one.
func (r *Rules) MustMove(st Ownership) bool {
	return st.State.IsOurs() && slices.ContainsFunc(st.Deciding, func(cs ClaimSet) bool {
		return !cs.InParent && (cs.naming != &r.Naming || cs.Claims[0].Spread || cs.Claims[0].Key != r.Codec.Current())
	})
}

func agree(claims []claim.Claim) bool {
	return all(claims, func(a claim.Claim) bool {
		return all(claims, func(b claim.Claim) bool { return claim.SameOwner(a, b) })
	})
}

func claimsOf(sets []ClaimSet) []claim.Claim {
	if len(sets) == 1 {
		return sets[0].Claims
	}
	var out []claim.Claim
	for _, cs := range sets {
		out = append(out, cs.Claims...)
	}
	return out
}

func all[T any](items []T, f func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !f(item) })
}

func only[T any](items []T, f func(T) bool) (out []T) {
	for _, item := range items {
		if f(item) {
			out = append(out, item)
		}
	}
	return out
}

// ForeignOwners names the others who own a record at a name.
func (r *Rules) ForeignOwners(v View, name string) (owners []string) {
	for _, s := range r.Records(v, name) {
		if st := r.Judge(v, s); st.State.IsForeign() && !slices.Contains(owners, st.Owners()) {
			owners = append(owners, st.Owners())
		}
	}
	return owners
}
