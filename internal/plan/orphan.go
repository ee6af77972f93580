package plan

import (
	"cmp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// No read can show that a claim set is an orphan. So before one is removed, each record
// that it could cover is ruled out: by the batch itself, or else by a probe.

// setsLeftFor returns the claim sets that any record with this key would have, alias or not, however routed.
func (p planner) setsLeftFor(key record.Key) []ClaimSet {
	return only(p.claimSets(p.View, anyShape(key)), func(cs ClaimSet) bool { return !cs.ambiguous })
}

// heirsOf returns the claim sets of others that would cover a record with this key, once ours
// are gone. A person can make one just after the probe, and the heir would delete it. So they
// go with our orphans or, if they are not free to, ours stay.
func (p planner) heirsOf(key record.Key) (heirs []ClaimSet, free bool) {
	if slices.ContainsFunc(p.Records(p.View, p.name),
		func(s record.Set) bool { return s.Type == record.CNAME && key.Type != record.CNAME }) {
		return nil, true // no such record can be made
	}
	heirs = only(p.setsLeftFor(key), func(cs ClaimSet) bool { return !all(cs.Claims, p.IsOurs) })
	return heirs, all(heirs, func(cs ClaimSet) bool {
		return !p.asked.Lean && len(p.covered(p.View, cs.Key, p.name)) == 0
	})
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

// proveOrphan probes for the records that a claim set could cover unseen. Of a fallback, that is the given one.
func (d *draft) proveOrphan(cs ClaimSet, of record.Key) {
	readings := d.Naming.TypedReadings(cs.Name)
	if claim.IsFallback(cs.Name) {
		readings = []claim.Reading{{Name: of.Name, RecordType: of.Type}}
	} else if len(readings) == 0 {
		readings = d.Naming.Readings(cs.Name)
	}
	zone := d.Zone().Name
	for _, rd := range readings {
		types := []string{rd.RecordType}
		switch {
		case rd.RecordType == claim.Untyped && !d.asked.Lean:
			types = claim.UntypedCovers
		case rd.RecordType == claim.Untyped || rd.RecordType == record.CNAME:
			types = []string{record.CNAME, record.A}
		}
		for _, t := range types {
			key := record.Key{Name: rd.Name, Type: t, ID: cs.ID}
			_, seen := record.Find(d.At(key.Name), key)
			impossible := key == cs.Key || t == "DNAME" || !record.InZone(key.Name, zone) ||
				t == record.NS && (key.ID != "" || key.Name[0] == '*') ||
				t == record.CNAME && (key.Name == zone || key.Name == cs.Name)
			switch sharer, hasClaims := d.claimsAt(d.View, key); {
			case impossible || d.tx.RulesOut(key) || hasClaims && d.isWritten(key):
			case hasClaims:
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

// recordOf returns a record that a claim set may be for, or else the claim
// set. The name of a fallback leads back only to an apex.
func (r *Rules) recordOf(v View, setKey record.Key) record.Key {
	readings := r.Naming.TypedReadings(setKey.Name)
	for _, t := range record.Types() {
		readings = append(readings, claim.Reading{Name: v.Zone().Name, RecordType: t})
	}
	for _, rd := range readings {
		for n := range r.Naming.Each {
			key := (record.Key{Name: rd.Name, Type: rd.RecordType, ID: setKey.ID})
			if n.Own(v.Zone().Name, key) == setKey {
				return key
			}
		}
	}
	return setKey
}

// IsVoid reports whether a TXT set has a claim that covers nothing, and that no delete of a
// record will take along: one that is tentative, or an untyped one that a sidecar kept beside
// a typed one. It comes with a record that it may be for.
func (r *Rules) IsVoid(v View, s record.Set) (cs ClaimSet, of record.Key, void bool) {
	if r.Plain || !slices.ContainsFunc(s.Values, r.Codec.MayHaveDigest) {
		return cs, of, false
	}
	cs, _ = r.claimsAt(v, s.Key)
	untyped := !claim.IsFallback(s.Name) && len(r.Naming.TypedReadings(s.Name)) == 0
	spare := untyped && len(cs.Claims) == 1 && cs.Claims[0].Digest != "" && r.Policy == PolicySync
	if !cs.IsTentative() && !spare {
		return cs, of, false
	}
	of = r.recordOf(v, cs.Key)
	return cs, of, len(r.covered(v, cs.Key, of.Name)) == 0
}

// MayBeFor reports whether a claim set covers a record, or has the digest of one that nobody
// seems to own. Such a claim set may be in use under another prefix or suffix.
func (r *Rules) MayBeFor(v View, cs ClaimSet, s record.Set) bool {
	if s.ID != cs.ID || !cs.Claims[0].IsFor(s.Digest()) {
		return false
	}
	st := r.Judge(v, s)
	return st.State == Unowned || hasSet(st.Deciding, cs.Key)
}

// Withdrawal asks to remove a claim if it is still the one that was seen, and Route 53 confirms that none
// of the records which it could cover exists. Where its name does not lead back to them, the read must do.
type Withdrawal struct {
	Seen ClaimSet
	// Of is the record that it is for, if that is known.
	Of record.Key
	// Adopted is set if we have just written it, so that to remove it takes back an adoption.
	Adopted bool
}

func (ask Withdrawal) decide(p planner) Plan {
	seen := ask.Seen
	of := cmp.Or(ask.Of, p.recordOf(p.View, seen.Key))
	p.name = of.Name
	cs, exists := p.claimsAt(p.View, seen.Key)
	if !exists || !slices.Equal(rawValues(cs.Claims), rawValues(seen.Claims)) ||
		len(p.covered(p.View, cs.Key, of.Name)) > 0 {
		return Plan{Contested: true}
	}
	d := p.newDraft(nil)
	d.removeClaims(cs.Key)
	outcome := Outcome{Key: cs.Key, Action: Prune, Reason: "an orphan of " + cs.Owners()}
	if s, stored := record.Find(p.Records(p.View, of.Name), of); stored && hasSet(p.rank(p.View, s).Void, cs.Key) {
		outcome.Reason = "the record changed while it was being claimed, so the claim is given back"
		if !p.asked.Lean {
			d.tx.Guard(of)
		}
	} else {
		d.proveOrphan(seen, of)
	}
	if ask.Adopted {
		outcome = Refusal(of, CauseUnowned,
			"the record changed while it was being claimed, so the claim was given back")
	}
	return Plan{Changes: d.tx.Changes(), Absent: d.absent, Contested: true, Outcomes: []Outcome{outcome}}
}
