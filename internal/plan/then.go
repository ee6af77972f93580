package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// then returns the steps that follow a draft. Safety rests on none of them.
func (d *draft) then() (steps []Step) {
	keys := d.tx.Keys()
	for _, in := range d.intents {
		seen := d.SetsInParent(d.View, in.want.Set)
		if in.Action == Prune { // ours would cover whatever is made there next
			in.want.Set = anyShape(in.Key)
			seen = only(d.SetsInParent(d.View, in.want.Set), func(cs ClaimSet) bool { return all(cs.Claims, d.IsOurs) })
		}
		if len(seen) > 0 {
			steps = append(steps, Step{Zone: d.Parent().Zone().ID, Decide: func(parent View) Plan { return d.followInParent(parent, in, seen) }})
		}
		steps = append(steps, d.clearAbove(in)...)
		for _, key := range only(keys, func(key record.Key) bool { return d.causes[key] == in.Key }) {
			switch cs, exists := d.claimsAt(d.after(), key); {
			case !exists:
			case slices.ContainsFunc(in.Deciding, func(old ClaimSet) bool { return old.Key == key && old.ambiguous }):
				steps = append(steps, Step{Zone: d.Zone().ID, Decide: func(v View) Plan { return d.PruneOrphan(v, cs) }})
			case in.verify:
				steps = append(steps, Step{Zone: d.Zone().ID, Decide: func(v View) Plan { return d.giveBack(v, cs, in.Key) }})
			}
		}
	}
	return steps
}

// clearAbove returns the steps that remove the orphans which other owners have for a child zone's apex, in the zones above it other
// than its parent. The in-tree provider pools the claims of all zones and cannot read a fallback, so it would take the record for its own.
func (d *draft) clearAbove(in intent) (steps []Step) {
	if in.Name != d.Zone().Name || !in.claims() || !d.IsOurs(in.want.Claim) {
		return nil
	}
	for _, v := range d.Above() {
		if v.Zone().ID == d.Parent().Zone().ID {
			continue // a claim there may be in use, and follows the record
		}
		for _, cs := range (planner{Rules: d.Rules, View: v}).setsLeftFor(in.Key) {
			if cs.Claims[0].Owner != d.Owner && len(d.covered(v, cs.Key, in.Name)) == 0 {
				steps = append(steps, Step{Zone: v.Zone().ID, Decide: func(v View) Plan { return d.Withdraw(v, cs, in.Key) }})
			}
		}
	}
	return steps
}

// giveBack withdraws a claim that has turned out void, and says that its record was not adopted after all.
func (r *Rules) giveBack(v View, cs ClaimSet, of record.Key) Plan {
	plan := r.Withdraw(v, cs, of)
	if len(plan.Changes) > 0 {
		plan.Outcomes = []Outcome{Refusal(of, CauseUnowned, "the record changed while it was being claimed, so the claim was given back")}
	}
	return plan
}

// swapInParent returns the step that must come first if intents rest on claims in the
// parent zone. A batch cannot demand those, so they are swapped just before, to
// show that they were read right. The request's revision tells that this was done.
func (p planner) swapInParent(intents []intent, q Request) (step Step, needed bool) {
	intents = only(intents, func(in intent) bool {
		return in.Writes() && in.stored != nil && slices.ContainsFunc(in.Deciding, func(cs ClaimSet) bool { return cs.InParent && !cs.Claims[0].HasRevision(q.Revision) })
	})
	if len(intents) == 0 {
		return step, false
	}
	q.Revision = p.Revision()
	return Step{Zone: p.Parent().Zone().ID, Continues: true, Decide: func(parent View) Plan {
		d := planner{Rules: p.Rules, View: parent, name: p.name, revision: q.Revision}.newDraft(nil)
		plan := Plan{Then: []Step{{p.Zone().ID, func(v View) Plan { return p.Decide(v, p.name, q) }, true}}}
		for _, in := range intents {
			for _, cs := range in.Deciding {
				if now, ok := p.claimsAt(parent, cs.Key); ok && d.swap(cs.Key, now) == nil {
					plan.Outcomes = append(plan.Outcomes, Outcome{Key: cs.Key, Action: Update, Reason: in.precededBy("it covers the apex of a child zone, and is renewed")})
				}
			}
		}
		plan.Changes = d.tx.Changes()
		return plan
	}}, true
}

// followInParent keeps the claims that a child zone's apex has in the zone above
// in step with the record, for the in-tree provider, which reads only those. They
// get no digest, since a batch cannot span zones.
func (r *Rules) followInParent(parent View, in intent, seen []ClaimSet) (plan Plan) {
	d, s := planner{Rules: r, View: parent, name: in.Name}.newDraft(nil), in.want.Set
	for _, cs := range seen {
		stored, _ := record.Find(parent.At(cs.Name), cs.Key)
		routed, next := stored, in.want.Claim
		routed.Routing, routed.HealthCheck, next.Digest = s.Routing, s.HealthCheck, ""
		if slices.ContainsFunc(parent.At(cs.Name), routed.Clashes) {
			routed = stored // the owner matters more
		}
		switch now, ok := r.claimsAt(parent, cs.Key); {
		case !ok || now.Claims[0].Raw != cs.Claims[0].Raw || len(r.covered(parent, cs.Key, s.Name)) > 0:
		case !in.claims() || needsCheck(s):
			d.removeClaims(cs.Key)
			plan.Outcomes = append(plan.Outcomes, Outcome{Key: cs.Key, Action: Prune, Reason: "it covered the apex of a child zone, which no longer needs it"})
		case !claim.SameOwner(now.Claims[0], next) || !routed.Same(stored):
			if refusal := d.writeClaims(cs.Key, cs.Key, routed, next); refusal != nil {
				return Plan{Outcomes: []Outcome{*refusal}}
			}
			plan.Outcomes = append(plan.Outcomes, Outcome{Key: cs.Key, Action: Update, Reason: "it covers the apex of a child zone, which changed"})
		}
	}
	plan.Changes = d.tx.Changes()
	return plan
}
