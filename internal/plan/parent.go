package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// The in-tree provider keeps the claim of a child zone's apex in the zone above. A batch cannot span zones.

// parentRenewal asks to swap the claims in the parent that a request rests on, which shows that they were read right.
type parentRenewal struct {
	// Swaps names each claim set, and says why.
	Swaps []Outcome
	Then  Request
}

// renewalInParent returns the request that must come first, if any must. The revision tells that it was done.
func (p planner) renewalInParent(intents []intent, q Sync) (renewal Request, needed bool) {
	isOld := func(cs ClaimSet) bool { return cs.InParent && !cs.Claims[0].HasRevision(p.asked.Revision) }
	var ask parentRenewal
	for _, in := range intents {
		if !in.Writes() || in.stored == nil || !slices.ContainsFunc(in.Deciding, isOld) {
			continue
		}
		reason := in.precededBy("it covers the apex of a child zone, and is renewed")
		for _, cs := range in.Deciding {
			ask.Swaps = append(ask.Swaps, Outcome{Key: cs.Key, Action: Update, Reason: reason})
		}
	}
	if len(ask.Swaps) == 0 {
		return Request{}, false
	}
	ask.Then = p.later(p.View, q)
	ask.Then.Revision = p.Revision()
	renewal = p.later(p.Parent(), ask)
	renewal.Revision = ask.Then.Revision
	return renewal, true
}

func (ask parentRenewal) decide(p planner) Plan {
	d := p.newDraft(nil)
	plan := Plan{Next: []Request{ask.Then}}
	for _, swap := range ask.Swaps {
		if cs, exists := p.claimsAt(p.View, swap.Key); exists && d.swap(swap.Key, cs) == nil {
			plan.Outcomes = append(plan.Outcomes, swap)
		}
	}
	plan.Changes = d.tx.Changes()
	return plan
}

// parentUpdate asks to keep the claims in the parent in step with their record. They get no digest.
type parentUpdate struct {
	Seen   []ClaimSet
	Record record.Set
	// Claim is nil if the record is to have none.
	Claim *claim.Claim
}

func (d *draft) updateInParent(in intent) []Request {
	ask := parentUpdate{Seen: d.SetsInParent(d.View, in.want.Set), Record: in.want.Set}
	if in.Action == Prune { // ours would cover whatever is made there next
		ask.Record = anyShape(in.Key)
		ask.Seen = only(d.SetsInParent(d.View, ask.Record), func(cs ClaimSet) bool { return all(cs.Claims, d.IsOurs) })
	}
	if len(ask.Seen) == 0 {
		return nil
	}
	if in.claims() && !needsCheck(ask.Record) {
		ask.Claim = new(in.want.Claim)
		ask.Claim.Digest = ""
	}
	return []Request{d.later(d.Parent(), ask)}
}

func (ask parentUpdate) decide(p planner) (plan Plan) {
	d := p.newDraft(nil)
	for _, seen := range ask.Seen {
		cs, exists := p.claimsAt(p.View, seen.Key)
		if !exists || cs.Claims[0].Raw != seen.Claims[0].Raw || len(p.covered(p.View, cs.Key, p.name)) > 0 {
			continue
		}
		stored, _ := record.Find(p.At(cs.Name), cs.Key)
		routed := stored
		routed.Routing, routed.HealthCheck = ask.Record.Routing, ask.Record.HealthCheck
		if slices.ContainsFunc(p.At(cs.Name), routed.Clashes) {
			routed = stored // the owner matters more
		}
		switch {
		case ask.Claim == nil:
			d.removeClaims(cs.Key)
			const reason = "it covered the apex of a child zone, which no longer needs it"
			plan.Outcomes = append(plan.Outcomes, Outcome{Key: cs.Key, Action: Prune, Reason: reason})
		case !claim.SameOwner(cs.Claims[0], *ask.Claim) || !routed.Same(stored):
			if refusal := d.writeClaims(cs.Key, cs.Key, routed, *ask.Claim); refusal != nil {
				return Plan{Outcomes: []Outcome{*refusal}}
			}
			const reason = "it covers the apex of a child zone, which changed"
			plan.Outcomes = append(plan.Outcomes, Outcome{Key: cs.Key, Action: Update, Reason: reason})
		}
	}
	plan.Changes = d.tx.Changes()
	return plan
}
