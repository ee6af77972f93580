package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// A batch can demand that a set is absent only by creating it. Where a plan
// needs the absence and not the set, it lists a probe in [Plan.Absent].

// proveOrphan makes the plan wait until Route 53 confirms that a claim of the record covers nothing.
func (e *edit) proveOrphan(lock, of record.Key) {
	readings := e.Naming.readings(lock.Name)
	if IsFallback(lock.Name) {
		readings = []reading{{of.Name, of.Type}}
	}
	e.plan.Absent = append(e.plan.Absent, e.probes(lock, readings)...)
}

// doubtClaims asks for proof that a record has no claim which a stale read hid.
func (e *edit) doubtClaims() *Outcome {
	for _, s := range e.Records(e.before, e.name) {
		if !slices.Contains(e.subjects, s.Key) || !e.mayHaveSecondClaim(s) {
			continue
		}
		s.Alias = &record.Alias{}
		for _, key := range e.typedKeys(s, "") {
			_, seen := record.Find(e.before.At(key.Name), key)
			switch _, edited := e.after.sets[key]; {
			case !seen && e.after.sets[key] == nil:
				e.plan.Absent = append(e.plan.Absent, probe(key, s.Routing))
			case seen && !edited: // it covers the record if that is an alias by now, which only a DELETE rules out
				e.after.upsert[s.Key] = false
			}
		}
	}
	return nil
}

func (e *edit) mayHaveSecondClaim(s record.Set) bool {
	locks := e.locks(e.before, s)
	claimed := len(locks) > 0
	switch {
	case claimed && locks[0].Name == e.Naming.Standard(s.Name, untyped):
		return true // the first write of a sidecar adds the typed claim
	case s.Type == record.A && claimed && e.allOurs(locks...):
		return false // whoever adds a claim swaps ours
	case s.Alias != nil:
		return claimed // an A has two names for its claim, and an AAAA may only seem to share its A's
	}
	return s.Type == record.A && e.after.upsert[s.Key] // it may be an alias by now, and an UPSERT would not notice
}

// probe returns a set of the given key which no real one equals.
func probe(key record.Key, routing *record.Routing) record.Set {
	const improbableTTL = 2147483629
	return record.Set{Key: key, TTL: improbableTTL, Values: []string{record.Example(key.Type)}, Routing: routing}
}

// probes returns, for each record that a claim may refer to and that the view
// lacks, a set of that key which no real record equals.
func (e *edit) probes(lock record.Key, readings []reading) []record.Set {
	stored, _ := record.Find(e.before.At(lock.Name), lock)
	zone := e.before.Zone().Name
	var out []record.Set
	for _, rd := range readings {
		types := []string{rd.recordType}
		switch rd.recordType {
		case untyped:
			types = untypedCovers
		case record.CNAME:
			types = append(types, record.A)
		}
		for _, t := range types {
			key := record.Key{Name: rd.name, Type: t, ID: lock.ID}
			_, seen := record.Find(e.before.At(rd.name), key)
			impossible := !record.InZone(rd.name, zone) || t == record.NS && (lock.ID != "" || rd.name[0] == '*') ||
				t == record.CNAME && (rd.name == zone || stored.Routing.Is(record.MultiValue))
			if !seen && !impossible {
				out = append(out, probe(key, stored.Routing))
			}
		}
	}
	return out
}
