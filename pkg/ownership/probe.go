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

// doubtAliases asks for proof that an alias has no claim which a stale read hid: where
// it is taken from its holder, and where an AAAA seems to have only its A's claim.
func (e *edit) doubtAliases() *Outcome {
	for _, s := range e.Records(e.before, e.name) {
		if s.Alias == nil || !slices.Contains(e.subjects, s.Key) {
			continue
		}
		if locks := e.locks(e.before, s); len(locks) == 0 || s.Type == record.A && e.allOurs(locks...) {
			continue
		}
		for _, key := range e.typedKeys(s, "") {
			if _, seen := record.Find(e.before.At(key.Name), key); !seen && e.after.sets[key] == nil {
				e.plan.Absent = append(e.plan.Absent, probe(key, s.Routing))
			}
		}
	}
	return nil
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
