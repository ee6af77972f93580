package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/transaction"
)

// draft is a transaction that knows records from claims, which can share a TXT set.
type draft struct {
	planner
	tx      *transaction.Transaction
	intents []intent
	// causes holds, for each lock that is written, the record on whose account it is.
	causes map[record.Key]record.Key
	absent []record.Set
}

func (p planner) newDraft(intents []intent) *draft {
	return &draft{planner: p, tx: transaction.New(p.View), intents: intents, causes: map[record.Key]record.Key{}}
}

// edit is a view with a transaction on top.
type edit struct {
	View
	tx *transaction.Transaction
}

func (e edit) At(name string) []record.Set { return e.tx.At(name) }

// after is the zone as it will be once the draft has landed.
func (d *draft) after() View { return edit{d.View, d.tx} }

// setRecord writes a record, or removes one with no values. Claims in its TXT set stay.
func (d *draft) setRecord(s record.Set) {
	if l, ok := d.lockAt(d.after(), s.Key); ok {
		s.Values = append(rawValues(l.Claims), s.Values...)
	}
	d.tx.Write(s)
}

func rawValues(claims []Claim) (values []string) {
	for _, c := range claims {
		values = append(values, c.Raw)
	}
	return values
}

// setLock makes these the only claims in a TXT set, under a fresh revision so that
// no earlier or later batch can match them. They go ahead of its other values,
// where the registry looks. A lock is routed like its record, because the in-tree
// provider rebuilds it so to delete it.
func (d *draft) setLock(cause, key record.Key, like record.Set, claims ...Claim) *Outcome {
	claims = slices.Clone(claims)
	for i, c := range claims {
		if c.Revision = d.revisionAt(key); !c.Unreadable() {
			var err error
			if c.Raw == "" || d.IsOurs(c) { // another holder's keeps the key that it can read
				c.key = d.Codec.current()
			}
			if claims[i].Raw, err = d.Codec.formatAsIs(c); err != nil {
				return refuse(cause, CauseInvalid, "%v", err)
			}
		}
	}
	s := record.Set{Key: key, TTL: record.DefaultTTL, Routing: like.Routing, HealthCheck: like.HealthCheck}
	if needsCheck(s) {
		s.Routing = &record.Routing{Policy: record.Weighted}
	}
	for _, other := range d.tx.At(key.Name) {
		if _, values := d.Split(other); other.Key == key && len(values) > 0 {
			s, s.Values = other, values
			break
		} else if s.SharesTTL(other) {
			s.TTL = other.TTL
		}
	}
	s.Values = append(rawValues(claims), s.Values...)
	d.causes[key] = cause
	d.tx.Write(s)
	return nil
}

func (d *draft) removeLock(key record.Key) { d.setLock(key, key, record.Set{}) }

// swap gives a lock a fresh revision, and a digest if it has none and is there for one record.
func (d *draft) swap(cause record.Key, l Lock) *Outcome {
	if of := d.dependants(l.Key); len(of) == 1 && len(l.Claims) == 1 && l.Claims[0].Digest == "" && !l.ambiguous {
		l.Claims = slices.Clone(l.Claims)
		l.Claims[0].Digest = of[0].Digest()
	}
	stored, _ := record.Find(d.At(l.Name), l.Key)
	if d.lean && !stored.Routing.Is(record.Failover) {
		stored.HealthCheck = ""
	}
	return d.setLock(cause, l.Key, stored, l.Claims...)
}

func (d *draft) isWritten(lock record.Key) bool {
	_, ok := d.causes[lock]
	return ok
}

// isTaken reports whether the draft gives a lock to some record.
func (d *draft) isTaken(lock record.Key) bool {
	_, exists := d.lockAt(d.after(), lock)
	return exists && d.isWritten(lock)
}

// revisionAt returns the request's revision, unless the stored claim has it already.
func (d *draft) revisionAt(key record.Key) string {
	stored, _ := d.lockAt(d.View, key)
	if d.revision == "" || slices.ContainsFunc(stored.Claims, func(c Claim) bool { return c.hasRevision(d.revision) }) {
		return d.Revision()
	}
	return d.revision
}

func (d *draft) isBystander(s record.Set) bool {
	return !slices.ContainsFunc(d.intents, func(in intent) bool { return in.Key == s.Key })
}

// dependants returns the records whose holder a lock decides, and that the request is not about.
func (d *draft) dependants(lock record.Key) []record.Set {
	return only(d.covered(d.View, lock, d.name), func(s record.Set) bool {
		return hasLock(d.rank(d.View, s).Locks, lock) && all(d.intents, func(in intent) bool { return in.Key != s.Key || in.Action == "" })
	})
}

// harmedBystander finds a record that no intent is about, and that the draft harms.
func (d *draft) harmedBystander() (record.Set, Standing, bool) {
	var names []string
	for _, lock := range d.tx.Keys() {
		names = append(names, d.namesOf(lock.Name, d.name)...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, s := range only(d.Records(d.View, name), d.isBystander) {
			if was := d.Judge(d.View, s); d.harms(was, d.Judge(d.after(), s)) {
				return s, was, true
			}
		}
	}
	return record.Set{}, Standing{}, false
}

// harms reports whether a record gets another holder, or loses its typed claim. It
// loses nothing with an untyped claim that was written for another record of the name.
func (d *draft) harms(was, is Standing) bool {
	if was.State == Unowned || is.State != Unowned {
		return was.Holders() != is.Holders() || is.State != Unowned && is.Locks[0].shared && !was.Locks[0].shared
	}
	return !was.Edited || !was.Locks[0].untyped || all(d.intents, func(in intent) bool { return in.stored == nil || !was.Claim.isFor(in.stored.Digest()) })
}

// makeRoom checks that Route 53 can hold the result, and clears the locks in its way that serve no bystander.
func (d *draft) makeRoom() *Outcome {
	var cleared, causes []record.Key
	for _, key := range slices.Backward(d.tx.Keys()) {
		cause, isLock := d.causes[key]
		if !isLock {
			cause = key
		}
		s, rivals := rivalsOf(d.View, d.tx, key)
		if left, values := d.Split(s); !isLock && len(left) > 0 && len(values) == 0 {
			// Only claims are left of a TXT record that goes. They make way for its replacement, not the reverse.
			rivals = slices.DeleteFunc(rivals, s.Clashes)
		}
		for _, other := range rivals {
			claims, values := d.Split(other)
			if len(claims) == 0 || len(values) > 0 || d.isTaken(other.Key) {
				return cannotHold(cause, s, other, d.heldBy(other))
			}
			if inUse := d.dependants(other.Key); len(inUse) > 0 {
				return refuse(cause, CauseBlocked, "the claim %s of %s stands in the way, and covers %s; remove or change one of the two records",
					other.Key, claims[0].Holder(), inUse[0].Key)
			}
			if !isLock && len(d.Naming.typedReadings(other.Name)) > 0 {
				return refuse(cause, CauseBlocked, "the claim %s of %s stands in the way; if it is an orphan, run the prune command", other.Key, claims[0].Holder())
			}
			d.removeLock(other.Key)
			cleared, causes = append(cleared, other.Key), append(causes, cause)
		}
	}
	for i, key := range cleared { // last, because a proof may swap a lock that is in the way too
		d.proveOrphan(Lock{Key: key}, causes[i])
	}
	return nil
}

// rivalsOf returns a set that is written, and those that cannot exist beside it. Only
// a newcomer has any: of two that conflict, the one that keeps its place goes on.
func rivalsOf(v View, tx *transaction.Transaction, key record.Key) (record.Set, []record.Set) {
	s, exists := record.Find(tx.At(key.Name), key)
	if old, existed := record.Find(v.At(key.Name), key); !exists || existed && old.TTL == s.TTL && old.Routing.SamePlace(s.Routing) {
		return s, nil
	}
	return s, only(tx.At(key.Name), func(o record.Set) bool { return s.Clashes(o) || s.SharesTTL(o) && s.TTL != o.TTL })
}

func cannotHold(cause record.Key, s, other record.Set, heldBy string) *Outcome {
	if !s.Clashes(other) {
		return refuse(cause, CauseBlocked, "weighted records share one TTL, and %s%s has %d, not %d; give both the same TTL", other.Key, heldBy, other.TTL, s.TTL)
	}
	return refuse(cause, CauseBlocked, "Route 53 cannot hold %s (%s) beside %s (%s)%s; remove or change one of the two", s.Key, s.Routing, other.Key, other.Routing, heldBy)
}

func (p planner) heldBy(s record.Set) string {
	if _, stored := record.Find(p.At(s.Name), s.Key); !stored {
		return ""
	}
	if st := p.Judge(p.View, s); st.State != Unowned {
		return " of " + st.Holders()
	}
	return " (which nobody owns)"
}
