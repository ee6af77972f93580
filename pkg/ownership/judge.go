package ownership

import (
	"slices"
	"strings"
	"time"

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
	// ambiguous is set where an untyped claim's name also reads as a typed one:
	// a-app may belong to the record a-app, or to an A record app that we do not see.
	ambiguous bool
}

// Standing is the ownership of one record.
type Standing struct {
	State State
	// Claim is the most specific claim that covers the record.
	Claim Claim
	Locks []Lock
	// Borrowed is set for an AAAA alias that has only its A's claim. It may just have lost its own.
	Borrowed bool
}

// Claims returns every claim on the record. The caller must not modify them.
func (s Standing) Claims() []Claim { return claimsOf(s.Locks) }

// Holders names every holder of a claim on the record.
func (s Standing) Holders() string {
	var names []string
	for _, c := range s.Claims() {
		names = append(names, c.Holder())
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// Records returns the records at a name: the sets of managed types, less their
// claims, and less the NS set of the zone itself.
func (r *Rules) Records(v View, name string) []record.Set {
	var out []record.Set
	for _, s := range v.At(name) {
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

// Judge says whose a record is, from the stored claims alone.
func (r *Rules) Judge(v View, s record.Set) Standing {
	if r.Plain {
		return Standing{State: Ours}
	}
	locks := r.locks(v, s)
	if len(locks) == 0 {
		locks = r.ParentLocks(v, s)
	}
	if len(locks) == 0 {
		return Standing{State: Unowned}
	}
	st := Standing{State: Ours, Claim: locks[0].Claims[0], Locks: locks}
	st.Borrowed = s.Type == record.AAAA && !locks[0].InParent && locks[0].Key != r.Naming.own(v.Zone().Name, s.Key)
	if st.Claim.Cluster != r.Cluster || locks[0].ambiguous {
		st.State = Unstamped
	}
	if !r.allOurs(locks...) {
		st.State = Foreign
		if slices.ContainsFunc(claimsOf(locks), func(c Claim) bool { return !sameHolder(c, st.Claim) }) {
			st.State = Conflict
		}
	}
	return st
}

func sameHolder(a, b Claim) bool {
	open := func(c Claim) bool { return c.Cluster == "" || c.Cluster == Pending }
	return a.Owner == b.Owner && (a.Cluster == b.Cluster || open(a) || open(b))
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

// IsOurs reports whether the claim is in our name, and not another cluster's.
func (r *Rules) IsOurs(c Claim) bool {
	return c.Owner == r.Owner && (c.Cluster == r.Cluster || c.Cluster == "" || c.Cluster == Pending)
}

func (r *Rules) allOurs(locks ...Lock) bool {
	return !slices.ContainsFunc(claimsOf(locks), func(c Claim) bool { return !r.IsOurs(c) })
}

// lockAt returns the claims that the TXT set with this key holds.
func (r *Rules) lockAt(v View, key record.Key) (Lock, bool) {
	s, _ := record.Find(v.At(key.Name), key)
	claims, _ := r.Split(s)
	return Lock{Key: key, Claims: claims}, len(claims) > 0
}

// locks returns the claims in the zone that cover a record, the most specific first.
func (r *Rules) locks(v View, s record.Set) []Lock {
	var out []Lock
	add := func(key record.Key, usable bool) {
		if usable {
			if l, ok := r.lockAt(v, key); ok {
				out = append(out, l)
			}
		}
	}
	zone := v.Zone().Name
	add(r.Naming.own(zone, s.Key), true)
	if s.Alias != nil && (s.Type == record.A || len(out) == 0 && isDualStackHalf(v, s)) {
		add(r.Naming.within(zone, s.Key, record.CNAME))
	}
	if !slices.Contains(untypedCovers, s.Type) {
		return out
	}
	typed := len(out)
	add(r.Naming.within(zone, s.Key, untyped))
	if len(out) > typed && !r.readsAsUntyped(v, &out[typed], out[:typed]) {
		return out[:typed]
	}
	return out
}

// isDualStackHalf reports whether an AAAA alias mirrors an A alias. Before
// v0.16, external-dns wrote such pairs under the one cname- claim.
func isDualStackHalf(v View, s record.Set) bool {
	if s.Type != record.AAAA {
		return false
	}
	a, ok := record.Find(v.At(s.Name), record.Key{Name: s.Name, Type: record.A, ID: s.ID})
	return ok && a.Alias != nil && record.Name(a.Alias.Target) == record.Name(s.Alias.Target)
}

// readsAsUntyped settles a claim name with two readings. The typed one wins if
// its record exists, if a sidecar wrote the claim, or if the other record's
// typed claims name someone else.
func (r *Rules) readsAsUntyped(v View, l *Lock, typed []Lock) bool {
	readings := r.Naming.typedReadings(l.Name)
	for _, rd := range readings {
		if slices.ContainsFunc(v.At(rd.name), func(s record.Set) bool {
			return s.ID == l.ID && (s.Type == rd.recordType || rd.recordType == record.CNAME && s.Alias != nil)
		}) {
			return false
		}
	}
	l.ambiguous = len(readings) > 0
	return !l.ambiguous || l.Claims[0].Revision == "" && (len(typed) == 0 || sameHolder(l.Claims[0], typed[0].Claims[0]))
}

// ParentLocks returns the claims of a child zone's apex that the registry put in the zone above.
func (r *Rules) ParentLocks(v View, s record.Set) []Lock {
	parent := v.Parent()
	if parent == nil || s.Name != v.Zone().Name {
		return nil
	}
	types := []string{s.Type}
	if s.Alias != nil && s.Type == record.A {
		types = append(types, record.CNAME)
	}
	var out []Lock
	for _, t := range types {
		if key, ok := r.Naming.within(parent.Zone().Name, s.Key, t); ok {
			if l, ok := r.lockAt(parent, key); ok {
				l.InParent = true
				out = append(out, l)
			}
		}
	}
	return out
}

// covered returns the records that a claim covers. A fallback name cannot be
// read backwards, so the caller passes the name that it is working on.
func (r *Rules) covered(v View, lock record.Key, name string) []record.Set {
	var out []record.Set
	for _, at := range r.namesOf(lock, name) {
		for _, s := range r.Records(v, at) {
			if s.ID == lock.ID && slices.ContainsFunc(r.locks(v, s), func(l Lock) bool { return l.Key == lock }) {
				out = append(out, s)
			}
		}
	}
	return out
}

// namesOf returns the given name, and every other that the claim's name may refer to.
func (r *Rules) namesOf(lock record.Key, name string) []string {
	names := []string{name}
	for _, rd := range r.Naming.readings(lock.Name) {
		if !slices.Contains(names, rd.name) {
			names = append(names, rd.name)
		}
	}
	return names
}

// MayTake reports whether a record that is not ours could become so if it were wanted.
func (r *Rules) MayTake(v View, s record.Set, st Standing, alsoFrom []string, now time.Time) bool {
	switch {
	case s.TrafficPolicy || st.State.Held():
		return false
	case st.State == Unowned:
		return r.Adopt == AdoptMatching || r.Adopt == AdoptAlways || r.wasOurs(v, s)
	}
	return isReleased(st, now) || r.isNamed(st.Locks, alsoFrom) && !r.WasTakenBack(v, s.Key, st)
}

func isReleased(st Standing, now time.Time) bool {
	return st.State == Foreign && now.Before(st.Claim.Released)
}

// isNamed reports whether take-over settings name every foreign claim.
func (r *Rules) isNamed(locks []Lock, alsoFrom []string) bool {
	return !slices.ContainsFunc(claimsOf(locks), func(c Claim) bool {
		return !r.IsOurs(c) && !slices.ContainsFunc(r.TakeOverFrom, c.Names) && !slices.ContainsFunc(alsoFrom, c.Names)
	})
}

// WasTakenBack reports whether the holder from whom we took the record has it again.
func (r *Rules) WasTakenBack(v View, key record.Key, st Standing) bool {
	return r.Memory != nil && r.Memory.TookFrom(v.Zone().ID, key) == st.Claim.Holder()
}

func (r *Rules) wasOurs(v View, s record.Set) bool {
	return r.Memory != nil && r.Memory.WasOurs(v.Zone().ID, s)
}

// Explain says why a record that we may not take is not ours, and what to do about it.
func (r *Rules) Explain(v View, s record.Set, st Standing) Outcome {
	switch {
	case s.TrafficPolicy:
		return Refusal(s.Key, CauseUnowned, "a traffic policy made this record; delete the policy record first")
	case st.State == Unowned:
		return Refusal(s.Key, CauseUnowned, "the record exists and nobody owns it; to claim it, run the adopt command or set --adopt=matching or --adopt=always")
	case st.State == Conflict:
		return Refusal(s.Key, CauseConflict, "it is claimed by %s; settle it with the transfer command", st.Holders())
	case r.WasTakenBack(v, s.Key, st):
		return Refusal(s.Key, CauseFight, "we took it from %s, who took it back; remove the take-over setting from one of the two", st.Holders())
	case st.Claim.Unreadable():
		return Refusal(s.Key, CauseForeign, "its claim is encrypted with a key that we lack; if it is ours, set --txt-encrypt-aes-key")
	}
	return Refusal(s.Key, CauseForeign, "it is held by %s; to move it here, set --take-over-from=%[1]s or run the transfer command", st.Holders())
}
