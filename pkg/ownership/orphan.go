package ownership

import (
	"iter"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// No read can show that a lock is an orphan. So before one is removed, each record
// that it could cover is ruled out: by the batch itself, or else by a probe.

// locksLeftFor returns the locks that any record with this key would have, alias or not, however routed.
func (p planner) locksLeftFor(key record.Key) []Lock {
	return only(p.locks(p.View, anyShape(key)), func(l Lock) bool { return !l.ambiguous })
}

// heirsOf returns the locks of others that would cover a record with this key, once ours are gone. A person can make
// one just after the probe, and the heir would delete it. So they go with our orphans or, if they are not free to, ours stay.
func (p planner) heirsOf(key record.Key) (heirs []Lock, free bool) {
	if slices.ContainsFunc(p.Records(p.View, p.name), func(s record.Set) bool { return s.Type == record.CNAME && key.Type != record.CNAME }) {
		return nil, true // no such record can be made
	}
	heirs = only(p.locksLeftFor(key), func(l Lock) bool { return !all(l.Claims, p.IsOurs) })
	return heirs, all(heirs, func(l Lock) bool { return !p.lean && len(p.covered(p.View, l.Key, p.name)) == 0 })
}

func anyShape(key record.Key) record.Set {
	shape := record.Set{Key: key}
	if key.Type == record.A {
		shape.Alias = &record.Alias{}
	}
	if key.ID != "" {
		shape.Routing = &record.Routing{Policy: record.Failover}
	}
	return shape
}

// proveOrphan probes for the records that a lock could cover unseen. Of a fallback, that is the given one.
func (d *draft) proveOrphan(l Lock, of record.Key) {
	readings := d.Naming.typedReadings(l.Name)
	if IsFallback(l.Name) {
		readings = []reading{{of.Name, of.Type}}
	} else if len(readings) == 0 {
		readings = d.Naming.readings(l.Name)
	}
	zone := d.Zone().Name
	for _, rd := range readings {
		types := []string{rd.recordType}
		switch {
		case rd.recordType == untyped && !d.lean:
			types = untypedCovers
		case rd.recordType == untyped || rd.recordType == record.CNAME:
			types = []string{record.CNAME, record.A}
		}
		for _, t := range types {
			key := record.Key{Name: rd.name, Type: t, ID: l.ID}
			_, seen := record.Find(d.At(key.Name), key)
			impossible := key == l.Key || t == "DNAME" || !record.InZone(key.Name, zone) ||
				t == record.NS && (key.ID != "" || key.Name[0] == '*') || t == record.CNAME && (key.Name == zone || key.Name == l.Name)
			switch sharer, isLock := d.lockAt(d.View, key); {
			case impossible || d.tx.RulesOut(key) || isLock && d.isWritten(key):
			case isLock:
				d.swap(of, sharer) // which shows that its set has no other values
			case !seen:
				d.absent = append(d.absent, probe(key))
			}
		}
	}
}

// probe returns a valid set of the given key which no real one equals.
func probe(key record.Key) record.Set {
	const improbableTTL = 2147483629
	s := record.Set{Key: key, TTL: improbableTTL, Values: []string{record.Example(key.Type)}}
	if key.ID != "" {
		s.Routing = &record.Routing{Policy: record.Weighted}
	}
	return s
}

// recordOf returns a record that a lock may be for, or else the lock. The name of a fallback leads back only to an apex.
func (r *Rules) recordOf(v View, lock record.Key) record.Key {
	readings := r.Naming.typedReadings(lock.Name)
	for _, t := range record.Types() {
		readings = append(readings, reading{v.Zone().Name, t})
	}
	for _, rd := range readings {
		for n := range r.Naming.each {
			if key := (record.Key{Name: rd.name, Type: rd.recordType, ID: lock.ID}); n.own(v.Zone().Name, key) == lock {
				return key
			}
		}
	}
	return lock
}

// VoidAt yields the locks of a name that cover nothing, and that no delete of a record will take along: those
// that are tentative, and an untyped one that a sidecar kept beside a typed one. Each comes with a record that it may be for.
func (r *Rules) VoidAt(v View, name string) iter.Seq2[Lock, record.Key] {
	return func(yield func(Lock, record.Key) bool) {
		for _, s := range v.At(name) {
			if r.Plain || s.Type != record.TXT || !slices.ContainsFunc(s.Values, r.Codec.mayHaveDigest) {
				continue
			}
			l, _ := r.lockAt(v, s.Key)
			spare := len(l.Claims) == 1 && l.Claims[0].Digest != "" && r.Policy == PolicySync && !IsFallback(name) && len(r.Naming.typedReadings(name)) == 0
			if !l.IsTentative() && !spare {
				continue
			}
			if of := r.recordOf(v, l.Key); len(r.covered(v, l.Key, of.Name)) == 0 && !yield(l, of) {
				return
			}
		}
	}
}

// MayBeFor reports whether a lock covers a record, or has the digest of one that nobody
// seems to own. Such a lock may be in use under another prefix or suffix.
func (r *Rules) MayBeFor(v View, l Lock, s record.Set) bool {
	if s.ID != l.ID || !l.Claims[0].isFor(s.Digest()) {
		return false
	}
	st := r.Judge(v, s)
	return st.State == Unowned || hasLock(st.Locks, l.Key)
}

// PruneOrphan removes a claim if it is still the one that was seen, and Route 53
// confirms that none of the records which it could cover exists. Where its name
// does not lead back to them, the read must do.
func (r *Rules) PruneOrphan(v View, seen Lock) Plan {
	return r.Withdraw(v, seen, r.recordOf(v, seen.Key))
}

// Withdraw is [Rules.PruneOrphan] for a claim whose record is known.
func (r *Rules) Withdraw(v View, seen Lock, of record.Key) Plan {
	return r.plan(v, of.Name, "", func(p planner) Plan {
		now, ok := r.lockAt(p.View, seen.Key)
		if !ok || !slices.Equal(rawValues(now.Claims), rawValues(seen.Claims)) || len(r.covered(p.View, seen.Key, of.Name)) > 0 {
			return Plan{Contested: true}
		}
		d, why := p.newDraft(nil), "an orphan of "+Standing{Locks: []Lock{now}}.Holders()
		d.removeLock(seen.Key)
		if s, ok := record.Find(r.Records(p.View, of.Name), of); ok && hasLock(r.rank(p.View, s).Void, seen.Key) {
			if why = "the record changed while it was being claimed, so the claim is given back"; !p.lean {
				d.tx.Guard(of)
			}
		} else {
			d.proveOrphan(seen, of)
		}
		return Plan{Changes: d.tx.Changes(), Absent: d.absent, Contested: true, Outcomes: []Outcome{{Key: seen.Key, Action: Prune, Reason: why}}}
	})
}
