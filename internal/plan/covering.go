package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file alone knows under which names a record's claims may be.

// claimsAt returns the claims that the TXT set with this key holds.
func (r *Rules) claimsAt(v View, key record.Key) (ClaimSet, bool) {
	s, _ := record.Find(v.At(key.Name), key)
	claims, _ := r.Split(s)
	return ClaimSet{Key: key, Claims: claims}, len(claims) > 0
}

func hasSet(sets []ClaimSet, key record.Key) bool {
	return slices.ContainsFunc(sets, func(cs ClaimSet) bool { return cs.Key == key })
}

// typedKeys returns where the claim sets that are named for a record may be. An alias A
// has two: every version of the registry reads cname-, and a- is read since v0.22.
func typedKeys(n *claim.Naming, v View, s record.Set) []record.Key {
	zone := v.Zone().Name
	keys := []record.Key{n.Own(zone, s.Key)}
	if s.Alias != nil && s.Type == record.A {
		if key, ok := n.Within(zone, s.Key, record.CNAME); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// claimSets returns the claim sets in the zone whose names refer to a record, the most specific first.
func (r *Rules) claimSets(v View, s record.Set) (out []ClaimSet) {
	for n := range r.Naming.Each {
		keys := typedKeys(n, v, s)
		if r.livesApart(v, n, s) {
			keys = []record.Key{claim.Apart(v.Zone().Name, s.Key)}
		} else if s.Routing.Is(record.Failover) {
			keys = append(keys, claim.Apart(v.Zone().Name, s.Key))
		}
		for _, key := range keys {
			if cs, ok := r.claimsAt(v, key); ok && !hasSet(out, key) {
				cs.naming = n
				out = append(out, cs)
			}
		}
	}
	if all(out, ClaimSet.IsTentative) {
		out = append(out, r.lent(v, s)...)
	}
	for n := range r.Naming.Each {
		if !slices.Contains(claim.UntypedCovers, s.Type) {
			break
		}
		if cs, ok := r.sharedSet(v, n, s, claim.Untyped); ok && !hasSet(out, cs.Key) {
			readings := r.Naming.TypedReadings(cs.Name)
			cs.ambiguous = len(readings) > 0
			if !cs.ambiguous || readsAsUntyped(v, cs, readings, out) {
				out = append(out, cs)
			}
		}
	}
	return out
}

// lent returns the cname- claim sets that an AAAA would have if it had none of its own.
func (r *Rules) lent(v View, s record.Set) (out []ClaimSet) {
	if _, paired := otherHalf(v, s); !paired || s.Type != record.AAAA {
		return nil
	}
	for n := range r.Naming.Each {
		if cs, ok := r.sharedSet(v, n, s, record.CNAME); ok && cs.Claims[0].CoversAAAA() {
			out = append(out, cs)
		}
	}
	return out
}

func (r *Rules) sharedSet(v View, n *claim.Naming, s record.Set, claimType string) (cs ClaimSet, ok bool) {
	if key, within := n.Within(v.Zone().Name, s.Key, claimType); within {
		cs, ok = r.claimsAt(v, key)
	}
	cs.shared = true
	cs.untyped = claimType == claim.Untyped
	cs.naming = n
	return cs, ok
}

// otherHalf returns the AAAA that mirrors an alias A, or the reverse.
func otherHalf(v View, s record.Set) (record.Set, bool) {
	o, ok := record.Find(v.At(s.Name), s.OtherFamily())
	return o, ok && s.IsAddress() && s.Alias != nil && o.Alias != nil &&
		record.Name(o.Alias.Target) == record.Name(s.Alias.Target)
}

// readsAsUntyped settles a claim name with two readings. The typed one wins if
// its record exists, if a sidecar wrote the claim, or if the other record's
// typed claims name someone else.
func readsAsUntyped(v View, cs ClaimSet, readings []claim.Reading, typed []ClaimSet) bool {
	inUse := slices.ContainsFunc(readings, func(rd claim.Reading) bool {
		return slices.ContainsFunc(v.At(rd.Name), func(s record.Set) bool {
			return s.ID == cs.ID && (s.Type == rd.RecordType || rd.RecordType == record.CNAME && s.Alias != nil)
		})
	})
	return !inUse && cs.Claims[0].Revision == "" &&
		(len(typed) == 0 || claim.SameOwner(cs.Claims[0], typed[0].Claims[0]))
}

// SetsInParent returns the claims of a child zone's apex that the registry put in the zone above.
func (r *Rules) SetsInParent(v View, s record.Set) (out []ClaimSet) {
	if s.Name != v.Zone().Name || v.Parent() == nil {
		return nil
	}
	for n := range r.Naming.Each {
		for _, key := range typedKeys(n, v.Parent(), s) {
			if cs, ok := r.claimsAt(v.Parent(), key); ok && !claim.IsFallback(key.Name) {
				cs.InParent, cs.naming = true, n
				out = append(out, cs)
			}
		}
	}
	return out
}

// covered returns the records that a claim set covers. A fallback name cannot be
// read backwards, so the caller passes the name that it is working on.
func (r *Rules) covered(v View, setKey record.Key, name string) (out []record.Set) {
	for _, at := range r.namesOf(setKey.Name, name) {
		out = append(out, only(r.Records(v, at), func(s record.Set) bool {
			if s.ID != setKey.ID {
				return false
			}
			st := r.rank(v, s)
			return hasSet(st.Deciding, setKey) || hasSet(st.Outranked, setKey)
		})...)
	}
	return out
}

// namesOf returns the given name, and every other that a claim's name may refer to.
func (r *Rules) namesOf(claimName, name string) []string {
	names := []string{name}
	for _, rd := range r.Naming.Readings(claimName) {
		if !slices.Contains(names, rd.Name) {
			names = append(names, rd.Name)
		}
	}
	return names
}

// Refers returns the names of the records that a claim's name may refer to.
func (r *Rules) Refers(claimName string) []string { return r.namesOf(claimName, claimName) }

// homes returns the typed keys that a record's claim can be written to under one naming, first
// the one that the controller's version looks for. A claim is routed like its
// record, and Route 53 takes no plain PRIMARY without a health check (external-dns issue 2362).
func (r *Rules) homes(v View, n *claim.Naming, s record.Set, claimType string) []record.Key {
	if needsCheck(s) || r.yieldsToNamesake(v, n, s) {
		return []record.Key{claim.Apart(v.Zone().Name, s.Key)}
	}
	keys := typedKeys(n, v, s)
	if len(keys) > 1 {
		if _, exists := r.claimsAt(v, keys[0]); claimType == record.CNAME || claimType == "" && !exists {
			slices.Reverse(keys)
		}
		if r.occupant(v, keys[1]) != "" {
			return keys[:1]
		}
	}
	return keys
}

// Under --txt-wildcard-replacement=any, *.x and any.x have one standard claim, which can hold only one
// digest. The wildcard's claim then moves to a fallback, and the standard one no longer covers it.

func (r *Rules) livesApart(v View, n *claim.Naming, s record.Set) bool {
	if n.Namesake(s.Name) == "" {
		return false
	}
	_, exists := r.claimsAt(v, claim.Apart(v.Zone().Name, s.Key))
	return exists
}

// yieldsToNamesake reports whether a wildcard's claim is to be written apart. It does not leave a claim
// that another owner may go by, and it returns once the standard name is free.
func (r *Rules) yieldsToNamesake(v View, n *claim.Naming, s record.Set) bool {
	namesake := n.Namesake(s.Name)
	if namesake == "" {
		return false
	}
	keys := typedKeys(n, v, s)
	shared := slices.ContainsFunc(r.Records(v, namesake), func(o record.Set) bool {
		return slices.ContainsFunc(typedKeys(n, v, o), func(key record.Key) bool { return slices.Contains(keys, key) })
	})
	var standard []claim.Claim
	for _, key := range keys {
		cs, _ := r.claimsAt(v, key)
		standard = append(standard, cs.Claims...)
	}
	if r.livesApart(v, n, s) {
		return shared || len(standard) > 0
	}
	return shared && len(standard) > 0 && all(standard, r.IsOurs)
}

func needsCheck(s record.Set) bool {
	return s.Routing.Is(record.Failover) && s.Routing.Role == "PRIMARY" && s.HealthCheck == ""
}

// occupant names the record that keeps a new claim set out of a key, or returns "".
// A TXT record that nobody manages can share its set.
func (r *Rules) occupant(v View, key record.Key) string {
	if _, exists := r.claimsAt(v, key); exists {
		return ""
	}
	for _, s := range r.Records(v, key.Name) {
		if s.Type == record.CNAME ||
			s.Key == key && (s.Alias != nil || s.TrafficPolicy || r.Judge(v, s).State != Unowned) {
			return s.String()
		}
	}
	return ""
}

// mayHideSet reports whether a stale read could have hidden a claim set that decides
// whose the record is. A batch then creates each typed claim set that it did not see.
func (r *Rules) mayHideSet(v View, s record.Set, st Ownership) bool {
	if st.mayHideAnywhere() {
		return true
	}
	aaaa, ok := r.claimsOfAAAA(v, s)
	return st.Claim.Doubled || ok && !claim.SameOwner(aaaa.Claims[0], st.Claim)
}

// mayHideAnywhere reports whether such a claim set could be under any naming,
// and not only under those that the record is seen to have.
func (s Ownership) mayHideAnywhere() bool {
	return s.State == Unowned || s.Deciding[0].shared || s.Deciding[0].InParent || s.Claim.Spread ||
		s.Edited || s.Claim.Digest == "" && !s.State.IsOurs()
}
