package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// This file alone knows under which names a record's claims may be.

// lockAt returns the claims that the TXT set with this key holds.
func (r *Rules) lockAt(v View, key record.Key) (Lock, bool) {
	s, _ := record.Find(v.At(key.Name), key)
	claims, _ := r.Split(s)
	return Lock{Key: key, Claims: claims}, len(claims) > 0
}

func hasLock(locks []Lock, key record.Key) bool {
	return slices.ContainsFunc(locks, func(l Lock) bool { return l.Key == key })
}

// typedKeys returns where the locks that are named for a record may be. An alias A
// has two: every version of the registry reads cname-, and a- is read since v0.22.
func (n *Naming) typedKeys(v View, s record.Set) []record.Key {
	zone := v.Zone().Name
	keys := []record.Key{n.own(zone, s.Key)}
	if s.Alias != nil && s.Type == record.A {
		if key, ok := n.within(zone, s.Key, record.CNAME); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// locks returns the locks in the zone whose names refer to a record, the most specific first.
func (r *Rules) locks(v View, s record.Set) (out []Lock) {
	for n := range r.Naming.each {
		keys := n.typedKeys(v, s)
		if s.Routing.Is(record.Failover) {
			keys = append(keys, apart(v.Zone().Name, s.Key))
		}
		for _, key := range keys {
			if l, ok := r.lockAt(v, key); ok && !hasLock(out, key) {
				l.naming = n
				out = append(out, l)
			}
		}
	}
	if all(out, Lock.IsTentative) {
		out = append(out, r.lent(v, s)...)
	}
	for n := range r.Naming.each {
		if !slices.Contains(untypedCovers, s.Type) {
			break
		}
		if l, ok := r.sharedLock(v, n, s, untyped); ok && !hasLock(out, l.Key) {
			readings := r.Naming.typedReadings(l.Name)
			if l.ambiguous = len(readings) > 0; !l.ambiguous || readsAsUntyped(v, l, readings, out) {
				out = append(out, l)
			}
		}
	}
	return out
}

// lent returns the cname- locks that an AAAA would have if it had none of its own.
func (r *Rules) lent(v View, s record.Set) (out []Lock) {
	if _, paired := otherHalf(v, s); !paired || s.Type != record.AAAA {
		return nil
	}
	for n := range r.Naming.each {
		if l, ok := r.sharedLock(v, n, s, record.CNAME); ok && l.Claims[0].lends() {
			out = append(out, l)
		}
	}
	return out
}

func (r *Rules) sharedLock(v View, n *Naming, s record.Set, claimType string) (l Lock, ok bool) {
	if key, within := n.within(v.Zone().Name, s.Key, claimType); within {
		l, ok = r.lockAt(v, key)
	}
	l.shared, l.untyped, l.naming = true, claimType == untyped, n
	return l, ok
}

// otherHalf returns the AAAA that mirrors an alias A, or the reverse.
func otherHalf(v View, s record.Set) (record.Set, bool) {
	o, ok := record.Find(v.At(s.Name), s.OtherFamily())
	return o, ok && s.IsAddress() && s.Alias != nil && o.Alias != nil && record.Name(o.Alias.Target) == record.Name(s.Alias.Target)
}

// readsAsUntyped settles a claim name with two readings. The typed one wins if
// its record exists, if a sidecar wrote the claim, or if the other record's
// typed claims name someone else.
func readsAsUntyped(v View, l Lock, readings []reading, typed []Lock) bool {
	inUse := slices.ContainsFunc(readings, func(rd reading) bool {
		return slices.ContainsFunc(v.At(rd.name), func(s record.Set) bool {
			return s.ID == l.ID && (s.Type == rd.recordType || rd.recordType == record.CNAME && s.Alias != nil)
		})
	})
	return !inUse && l.Claims[0].Revision == "" && (len(typed) == 0 || sameHolder(l.Claims[0], typed[0].Claims[0]))
}

// ParentLocks returns the claims of a child zone's apex that the registry put in the zone above.
func (r *Rules) ParentLocks(v View, s record.Set) (out []Lock) {
	if s.Name != v.Zone().Name || v.Parent() == nil {
		return nil
	}
	for n := range r.Naming.each {
		for _, key := range n.typedKeys(v.Parent(), s) {
			if l, ok := r.lockAt(v.Parent(), key); ok && !IsFallback(key.Name) {
				l.InParent, l.naming = true, n
				out = append(out, l)
			}
		}
	}
	return out
}

// covered returns the records that a lock covers. A fallback name cannot be
// read backwards, so the caller passes the name that it is working on.
func (r *Rules) covered(v View, lock record.Key, name string) (out []record.Set) {
	for _, at := range r.namesOf(lock.Name, name) {
		out = append(out, only(r.Records(v, at), func(s record.Set) bool {
			if s.ID != lock.ID {
				return false
			}
			st := r.rank(v, s)
			return hasLock(st.Locks, lock) || hasLock(st.Leftovers, lock)
		})...)
	}
	return out
}

// namesOf returns the given name, and every other that a claim's name may refer to.
func (r *Rules) namesOf(claim, name string) []string {
	names := []string{name}
	for _, rd := range r.Naming.readings(claim) {
		if !slices.Contains(names, rd.name) {
			names = append(names, rd.name)
		}
	}
	return names
}

// Refers returns the names of the records that a claim's name may refer to.
func (r *Rules) Refers(claim string) []string { return r.namesOf(claim, claim) }

// homes returns the typed keys that a record's claim can be written to under one naming, first
// the one that the controller's version looks for. A claim is routed like its
// record, and Route 53 takes no plain PRIMARY without a health check (external-dns issue 2362).
func (r *Rules) homes(v View, n *Naming, s record.Set, claimType string) []record.Key {
	if needsCheck(s) {
		return []record.Key{apart(v.Zone().Name, s.Key)}
	}
	keys := n.typedKeys(v, s)
	if len(keys) > 1 {
		if _, exists := r.lockAt(v, keys[0]); claimType == record.CNAME || claimType == "" && !exists {
			slices.Reverse(keys)
		}
		if r.occupant(v, keys[1]) != "" {
			return keys[:1]
		}
	}
	return keys
}

func needsCheck(s record.Set) bool {
	return s.Routing.Is(record.Failover) && s.Routing.Role == "PRIMARY" && s.HealthCheck == ""
}

// occupant names the record that keeps a new lock out of a key, or returns "".
// A TXT record that nobody manages can share its set.
func (r *Rules) occupant(v View, key record.Key) string {
	if _, exists := r.lockAt(v, key); exists {
		return ""
	}
	for _, s := range r.Records(v, key.Name) {
		if s.Type == record.CNAME || s.Key == key && (s.Alias != nil || s.TrafficPolicy || r.Judge(v, s).State != Unowned) {
			return s.String()
		}
	}
	return ""
}

// mayHideLock reports whether a stale read could have hidden a lock that decides
// whose the record is. A batch then creates each typed lock that it did not see.
func (r *Rules) mayHideLock(v View, s record.Set, st Standing) bool {
	if st.mayHideAnywhere() {
		return true
	}
	aaaa, ok := r.lockOfAAAA(v, s)
	return st.Claim.Doubled || ok && !sameHolder(aaaa.Claims[0], st.Claim)
}

// mayHideAnywhere reports whether such a lock could be under any naming, and not only under those that the record is seen to have.
func (s Standing) mayHideAnywhere() bool {
	return s.State == Unowned || s.Locks[0].shared || s.Locks[0].InParent || s.Claim.Spread || s.Edited || s.Claim.Digest == "" && !s.State.Held()
}
