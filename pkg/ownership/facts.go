package ownership

import (
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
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

// Held reports whether the record is ours to update.
func (s State) Held() bool { return s == Ours || s == Unstamped }

// IsForeign reports whether somebody else has a claim on the record.
func (s State) IsForeign() bool { return s == Foreign || s == Conflict }

// Lock is a TXT set that holds claims.
type Lock struct {
	record.Key
	Claims []Claim `json:"claims"`
	// InParent is set for the claim of a child zone's apex that lies in the zone above.
	InParent bool `json:"inParentZone,omitempty"`
	// shared is set for an untyped lock, and for the A's lock that an AAAA borrows. It ranks below a typed one.
	shared, untyped bool
	// ambiguous is set where an untyped claim's name also reads as a typed one:
	// a-app may belong to the record a-app, or to an A record app that we do not see.
	ambiguous bool
	// naming is the one that it was found under.
	naming *Naming
}

// IsTentative reports whether the lock counts only for a record with its digest.
func (l Lock) IsTentative() bool { return len(l.Claims) == 1 && l.Claims[0].Tentative }

// Standing is the ownership of one record.
type Standing struct {
	State State
	// Claim is the most specific claim that covers the record.
	Claim Claim
	// Locks decide whose the record is, Leftovers are outranked, and Void are tentative for another record.
	Locks, Leftovers, Void []Lock
	// Borrowed is set for an AAAA alias that has only its A's claim. It may just have lost its own.
	Borrowed bool
	// Edited is set if the record is not the one that its claims were written for.
	Edited bool
	// witness is the lock of the alias's AAAA, if that settled which of the A's locks decides.
	witness []Lock
}

// Claims returns every claim that decides. The caller must not modify them.
func (s Standing) Claims() []Claim { return claimsOf(s.Locks) }

// Holders names the holder of each claim that decides.
func (s Standing) Holders() string {
	var names []string
	for _, c := range s.Claims() {
		names = append(names, c.Holder())
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// IsTentative reports whether the record has only tentative claims.
func (s Standing) IsTentative() bool { return len(s.Locks) > 0 && all(s.Locks, Lock.IsTentative) }

// IsPinned reports whether no sidecar may change, delete or take the record.
func (s Standing) IsPinned() bool {
	return slices.ContainsFunc(s.Claims(), func(c Claim) bool { return c.Pinned })
}

// IsProtected reports whether no sidecar may delete or take the record.
func (s Standing) IsProtected() bool {
	return slices.ContainsFunc(s.Claims(), func(c Claim) bool { return c.Protected })
}

// Holds returns the ids of the holds under which the record's delete waits.
func (s Standing) Holds() (ids []string) {
	for _, c := range s.Claims() {
		if c.Hold != "" && !slices.Contains(ids, c.Hold) {
			ids = append(ids, c.Hold)
		}
	}
	return ids
}

// IsShared reports whether the record has no claim that is named for it alone.
func (s Standing) IsShared() bool { return len(s.Locks) > 0 && s.Locks[0].shared }

// inZone returns every lock that the record has in its own zone.
func (s Standing) inZone() []Lock {
	return only(slices.Concat(s.Locks, s.Leftovers, s.Void), func(l Lock) bool { return !l.InParent })
}

// Records returns the records at a name: the sets of managed types, less their
// claims, the deletion guard's peaks, and the NS set of the zone itself.
func (r *Rules) Records(v View, name string) []record.Set {
	var out []record.Set
	for _, s := range v.At(name) {
		if s.Type == record.TXT && isPeaks(name) {
			continue
		}
		if s.Type == record.TXT && !r.Plain {
			if _, s.Values = r.Split(s); len(s.Values) == 0 && s.Alias == nil {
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
func (r *Rules) Split(s record.Set) (claims []Claim, others []string) {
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
func (r *Rules) ParseClaim(name, value string) (Claim, bool) {
	if c, ok := r.Codec.Parse(value); ok {
		return c, true
	}
	if looksEncrypted(strings.Trim(value, `"`)) && (IsFallback(name) || len(r.Naming.typedReadings(name)) > 0) {
		return Claim{Owner: unreadableOwner, Raw: value}, true
	}
	return Claim{}, false
}

// IsOurs reports whether the claim is in our name, and not another cluster's.
func (r *Rules) IsOurs(c Claim) bool {
	return c.Owner == r.Owner && (c.Cluster == r.Cluster || !c.stamped())
}

// Judge says whose a record is, from the stored claims alone.
func (r *Rules) Judge(v View, s record.Set) Standing {
	if r.Plain {
		return Standing{State: Ours}
	}
	st := r.rank(v, s)
	if len(st.Locks) == 0 {
		st.Locks = r.ParentLocks(v, s)
	}
	claims := st.Claims()
	if len(claims) == 0 {
		st.State = Unowned
		return st
	}
	st.Claim, st.Borrowed = claims[0], s.Type == record.AAAA && st.Locks[0].shared
	switch {
	case !all(claims, r.IsOurs) && !agree(claims):
		st.State = Conflict
	case !all(claims, r.IsOurs):
		st.State = Foreign
	case st.Claim.Cluster != r.Cluster || st.Locks[0].ambiguous || r.lacksAutoID(st):
		st.State = Unstamped
	default:
		st.State = Ours
	}
	return st
}

// rank sorts the locks of a record. external-dns leaves old claims behind, so they often disagree.
func (r *Rules) rank(v View, s record.Set) (st Standing) {
	locks, digest := r.locks(v, s), ""
	if slices.ContainsFunc(locks, func(l Lock) bool { return l.Claims[0].Digest != "" }) {
		digest = s.Digest()
	}
	fits := func(l Lock) bool { return l.Claims[0].isFor(digest) }
	prefer := func(better func(Lock) bool) bool {
		if !slices.ContainsFunc(st.Locks, better) || all(st.Locks, better) {
			return false
		}
		st.Locks, st.Leftovers = only(st.Locks, better), append(st.Leftovers, slices.DeleteFunc(slices.Clone(st.Locks), better)...)
		return true
	}
	st.Void = only(locks, func(l Lock) bool { return l.IsTentative() && !fits(l) })
	st.Locks = slices.DeleteFunc(locks, func(l Lock) bool { return l.IsTentative() && !fits(l) })
	prefer(func(l Lock) bool { return !l.shared })
	if all(st.Locks, func(l Lock) bool { return l.Claims[0].Digest != "" }) {
		prefer(fits)
	}
	if !agree(st.Claims()) {
		if aaaa, ok := r.lockOfAAAA(v, s); ok && prefer(func(l Lock) bool { return agree(slices.Concat(aaaa.Claims, l.Claims)) }) {
			st.witness = []Lock{aaaa}
		}
	}
	st.Edited = len(st.Locks) > 0 && !slices.ContainsFunc(st.Locks, fits)
	return st
}

// lockOfAAAA returns the aaaa- lock beside an alias A, unless it is only tentative.
// Of several it takes the first by name, on which clusters with different namings agree.
func (r *Rules) lockOfAAAA(v View, a record.Set) (first Lock, found bool) {
	if a.Type != record.A || a.Alias == nil {
		return Lock{}, false
	}
	for n := range r.Naming.each {
		if l, ok := r.lockAt(v, n.own(v.Zone().Name, a.OtherFamily())); ok && !l.IsTentative() && (!found || l.Name < first.Name) {
			first, found = l, true
		}
	}
	return first, found
}

// MustMove reports whether a record of ours has a claim under another naming or key than the current one.
func (r *Rules) MustMove(st Standing) bool {
	return st.State.Held() && slices.ContainsFunc(st.Locks, func(l Lock) bool {
		return !l.InParent && (l.naming != &r.Naming || l.Claims[0].Spread || l.Claims[0].key != r.Codec.current())
	})
}

func agree(claims []Claim) bool {
	return all(claims, func(a Claim) bool { return all(claims, func(b Claim) bool { return sameHolder(a, b) }) })
}

func claimsOf(locks []Lock) []Claim {
	if len(locks) == 1 {
		return locks[0].Claims
	}
	var out []Claim
	for _, l := range locks {
		out = append(out, l.Claims...)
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
