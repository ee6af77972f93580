package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// intent is what is to become of one record. One with no action only keeps an unasked record with its owner.
type intent struct {
	Outcome
	effect
	// stored is nil if the record is not there. Standing is as it was read.
	stored *record.Set
	Ownership
	// want is the record and its claim as they are to be, if the intent leaves both.
	want Want
	// confirms makes a tentative claim firm, and verify looks at a new one again.
	confirms, verify bool
	claimless        bool // the record has no claim, and gets none
	// survivor is the sibling that is to answer once the record is gone.
	survivor *record.Set
}

func (in intent) claims() bool { return in.effect != removed && in.Action != Disown && !in.claimless }

// outcome adds to a write what it finds and what it leaves.
func (in intent) outcome() Outcome {
	o := in.Outcome
	if !o.Writes() {
		return o
	}
	o.Old.Set = in.stored
	if in.stored != nil && len(in.Deciding) > 0 {
		o.Old.Claim = new(in.Claim)
	}
	switch in.effect {
	case written:
		o.New.Set = new(in.want.Set)
	case untouched:
		o.New.Set = in.stored
	case removed:
	}
	if in.claims() && in.want.Claim.Owner != "" {
		o.New.Claim = new(in.want.Claim)
	}
	return o
}

func (in intent) precededBy(first string) string {
	return first + "; next, " + string(in.Action) + " " + in.String() + ": " + in.Reason
}

// like returns the set whose routing and health check an intent's claims get.
func (p planner) like(in intent) record.Set {
	s := in.want.Set
	if p.asked.Lean && in.effect == untouched {
		s.HealthCheck = "" // it may have been deleted
	}
	return s
}

// ownClaimsFirst returns what must land before the intents can. A batch proves a claim set
// absent by creating it, which it cannot do for a record that it deletes.
func (p planner) ownClaimsFirst(intents []intent) (out []intent) {
	for _, in := range only(intents, intent.Writes) {
		if !in.claimless && !all(p.unseen(in), func(key record.Key) bool {
			return in.claims() && slices.Contains(p.homesUnder(p.andEvery(p.namingsOf(in)), p.like(in), ""), key)
		}) {
			first := p.ownClaim(*in.stored, in.Ownership)
			first.Reason = in.precededBy(first.Reason)
			out = append(out, first)
		}
	}
	return out
}

// ownClaim gives a record typed claim sets of its own, and leaves it with its owner. One that has none becomes ours.
func (p planner) ownClaim(s record.Set, st Ownership) intent {
	in := intent{
		Outcome: Outcome{Key: s.Key, Action: Update, Reason: "it gets a claim of its own"},
		stored:  &s, Ownership: st, want: Want{Set: s, Claim: st.Claim},
	}
	switch {
	case st.State == Unowned:
		in.Action, in.want.Claim = Adopt, claim.Claim{Owner: p.Owner, Cluster: claim.Pending}
	case st.Deciding[0].ambiguous:
		in.want.Claim.Cluster = claim.Pending
	}
	return in
}

// compileInSteps is [planner.compile], unless some records need claims of
// their own first. Then it plans those, and asks again.
func (p planner) compileInSteps(intents []intent, again Ask) (Plan, *Outcome) {
	plan, refusal := p.compile(intents)
	first := p.ownClaimsFirst(intents)
	if refusal != nil || len(first) == 0 {
		return plan, refusal
	}
	plan, refusal = p.compile(first)
	plan.Next = []Request{p.later(p.View, again)}
	return plan, refusal
}

// compile turns intents into a plan, or returns the first reason not to. A
// unasked record that would lose its owner gets a claim of its own, and the batch is built again.
func (p planner) compile(intents []intent) (Plan, *Outcome) {
	var plan Plan
	for _, in := range intents {
		plan.Outcomes = append(plan.Outcomes, in.outcome())
	}
	writes := only(intents, intent.Writes)
	if len(writes) > 0 && isTorn(p.Records(p.View, p.name)) {
		return Plan{}, refuse(writes[0].Key, CauseBlocked, "the name was read while it changed, "+
			"and shows records that cannot exist together; it is read again")
	}
	for len(writes) > 0 {
		d, refusal := p.draft(writes)
		if refusal != nil {
			return Plan{}, refusal
		}
		s, was, harmed := d.harmedOther()
		if !harmed {
			plan.Changes = d.tx.Changes()
			plan.Absent = d.absent
			plan.Tidy = d.tidying()
			break
		}
		if was.State == Unowned || was.State == Conflict || was.Claim.Unreadable() ||
			d.isTaken(p.homes(p.View, p.namingsOf(p.ownClaim(s, was))[0], s, "")[0]) {
			return Plan{}, refuse(writes[0].Key, CauseBlocked,
				"its claim would also cover %s%s; rename one of the two, or change --txt-wildcard-replacement",
				s.Key, p.ownedBy(s))
		}
		other := p.ownClaim(s, was)
		other.Action = ""
		writes = append(writes, other)
	}
	plan.Contested = len(plan.Absent) > 0 || slices.ContainsFunc(intents, p.isContested) ||
		slices.ContainsFunc(writes, p.isContested)
	return plan, nil
}

// isTorn reports whether the records of a name come from different versions of the zone.
func isTorn(records []record.Set) bool {
	return slices.ContainsFunc(records, func(s record.Set) bool {
		return (s.Type == record.CNAME || s.ID == "") && slices.ContainsFunc(records, s.Clashes)
	})
}

// isContested reports whether an intent rests on more than a claim of ours that it can swap.
func (p planner) isContested(in intent) bool {
	if in.stored == nil {
		return !all(in.Claims(), p.IsOurs)
	}
	return !in.State.IsOurs() || in.Deciding[0].InParent || in.Writes() && (in.Edited || in.IsTentative()) ||
		in.Writes() && slices.ContainsFunc(in.inZone(), func(cs ClaimSet) bool {
			return cs.shared && in.effect == removed || !all(cs.Claims, p.IsOurs)
		})
}
