package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// The decisions in this file are an operator's. They change claims, never records.

// Transfer gives the records at a name that from holds, as OWNER or
// OWNER/CLUSTER, to another owner. The claims are [Pending], so that the
// receiver does not delete what it does not want yet.
func (r *Rules) Transfer(v View, name string, types []string, from, to string) Plan {
	return r.operate(v, name, types, func(e *edit, s record.Set, st Standing) {
		claims := claimsOf(st.Locks)
		giver := func(c Claim) bool { return c.Names(from) && (c.Owner != to || c.Cluster != Pending) }
		third := func(c Claim) bool { return !c.Names(from) && c.Owner != to }
		switch {
		case !slices.ContainsFunc(claims, giver):
		case slices.ContainsFunc(claims, third):
			e.note(s.Key, Refuse, CauseConflict, "it is claimed by %s; transfer it to one of them first", st.Holders())
		default:
			claim := Claim{Owner: to, Cluster: Pending, Resource: st.Claim.Resource, Other: st.Claim.Other}
			e.hold(holding{set: s, claim: claim}, st.Locks)
			e.note(s.Key, TakeOver, "", "from %s to %s", st.Holders(), to)
		}
	})
}

// AdoptFor gives the unowned records at a name to an owner, as [Pending].
func (r *Rules) AdoptFor(v View, name string, types []string, owner string) Plan {
	return r.operate(v, name, types, func(e *edit, s record.Set, st Standing) {
		if st.State == Unowned && !s.TrafficPolicy {
			e.claimAndVerify(holding{set: s, claim: Claim{Owner: owner, Cluster: Pending}}, nil)
			e.note(s.Key, Adopt, "", "for %s: %s", owner, s.Data())
		}
	})
}

// DisownFrom removes the claims of the records at a name that the owner holds.
func (r *Rules) DisownFrom(v View, name string, types []string, owner string) Plan {
	return r.operate(v, name, types, func(e *edit, s record.Set, st Standing) {
		switch claims := claimsOf(st.Locks); {
		case !slices.ContainsFunc(claims, func(c Claim) bool { return c.Names(owner) }):
		case st.State == Conflict:
			e.note(s.Key, Refuse, CauseConflict, "it is claimed by %s; settle that with the transfer command first", st.Holders())
		default:
			e.fence(s.Key, st.Locks)
			e.followInParent(s, nil)
			e.note(s.Key, Disown, "", "it stays, and %s no longer owns it", st.Holders())
		}
	})
}

func (r *Rules) operate(v View, name string, types []string, each func(*edit, record.Set, Standing)) Plan {
	e := r.newEdit(v, name)
	for _, s := range r.Records(v, name) {
		if len(types) == 0 || slices.Contains(types, s.Type) {
			each(e, s, r.Judge(v, s))
		}
	}
	if refusal := e.finish(); refusal != nil {
		return Plan{Outcomes: []Outcome{*refusal}, Contested: true}
	}
	e.plan.Contested = true
	return e.plan
}

// PruneOrphan removes a claim if it is still the one that was seen, and Route 53
// confirms that none of the records which it could cover exists. The name of a
// fallback claim does not lead back to its record, so there the read must do.
func (r *Rules) PruneOrphan(v View, seen Lock) Plan {
	e := r.newEdit(v, seen.Name)
	now, ok := r.lockAt(v, seen.Key)
	if !ok || now.Claims[0].Raw != seen.Claims[0].Raw || len(r.covered(v, seen.Key, v.Zone().Name)) > 0 {
		return Plan{Contested: true}
	}
	e.after.setClaims(seen.Key, record.Set{})
	e.note(seen.Key, Prune, "", "an orphan of %s", Standing{Locks: []Lock{now}}.Holders())
	readings := r.Naming.readings(seen.Name)
	if typed := r.Naming.typedReadings(seen.Name); len(typed) > 0 {
		readings = typed
	}
	e.plan.Absent, e.plan.Changes, e.plan.Contested = e.probes(seen.Key, readings), e.after.changes(), true
	return e.plan
}

// Refers returns the names of the records that a claim's name may refer to.
func (r *Rules) Refers(claim string) []string {
	return r.namesOf(record.Key{Name: claim}, claim)
}
