package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// then returns the steps that follow a draft. Safety rests on none of them.
func (d *draft) then() (steps []Step) {
	keys := d.tx.Keys()
	for _, in := range d.intents {
		seen := d.ParentLocks(d.View, in.want.Set)
		if in.Action == Prune { // ours would cover whatever is made there next
			in.want.Set = anyShape(in.Key)
			seen = only(d.ParentLocks(d.View, in.want.Set), func(l Lock) bool { return all(l.Claims, d.IsOurs) })
		}
		if len(seen) > 0 {
			steps = append(steps, Step{Zone: d.Parent().Zone().ID, Decide: func(parent View) Plan { return d.followInParent(parent, in, seen) }})
		}
		steps = append(steps, d.clearAbove(in)...)
		for _, key := range only(keys, func(key record.Key) bool { return d.causes[key] == in.Key }) {
			switch l, exists := d.lockAt(d.after(), key); {
			case !exists:
			case slices.ContainsFunc(in.Locks, func(old Lock) bool { return old.Key == key && old.ambiguous }):
				steps = append(steps, Step{Zone: d.Zone().ID, Decide: func(v View) Plan { return d.PruneOrphan(v, l) }})
			case in.verify:
				steps = append(steps, Step{Zone: d.Zone().ID, Decide: func(v View) Plan { return d.giveBack(v, l, in.Key) }})
			}
		}
	}
	return steps
}

// clearAbove returns the steps that remove the orphans which other holders have for a child zone's apex, in the zones above it other
// than its parent. The in-tree provider pools the claims of all zones and cannot read a fallback, so it would take the record for its own.
func (d *draft) clearAbove(in intent) (steps []Step) {
	if in.Name != d.Zone().Name || !in.claims() || !d.IsOurs(in.want.Claim) {
		return nil
	}
	for _, v := range d.Above() {
		if v.Zone().ID == d.Parent().Zone().ID {
			continue // a claim there may be in use, and follows the record
		}
		for _, l := range (planner{Rules: d.Rules, View: v}).locksLeftFor(in.Key) {
			if l.Claims[0].Owner != d.Owner && len(d.covered(v, l.Key, in.Name)) == 0 {
				steps = append(steps, Step{Zone: v.Zone().ID, Decide: func(v View) Plan { return d.Withdraw(v, l, in.Key) }})
			}
		}
	}
	return steps
}

// giveBack withdraws a claim that has turned out void, and says that its record was not adopted after all.
func (r *Rules) giveBack(v View, l Lock, of record.Key) Plan {
	plan := r.Withdraw(v, l, of)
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
		return in.Writes() && in.stored != nil && slices.ContainsFunc(in.Locks, func(l Lock) bool { return l.InParent && !l.Claims[0].hasRevision(q.Revision) })
	})
	if len(intents) == 0 {
		return step, false
	}
	q.Revision = p.Revision()
	return Step{Zone: p.Parent().Zone().ID, Continues: true, Decide: func(parent View) Plan {
		d := planner{Rules: p.Rules, View: parent, name: p.name, revision: q.Revision}.newDraft(nil)
		plan := Plan{Then: []Step{{p.Zone().ID, func(v View) Plan { return p.Decide(v, p.name, q) }, true}}}
		for _, in := range intents {
			for _, l := range in.Locks {
				if now, ok := p.lockAt(parent, l.Key); ok && d.swap(l.Key, now) == nil {
					plan.Outcomes = append(plan.Outcomes, Outcome{Key: l.Key, Action: Update, Reason: in.precededBy("it covers the apex of a child zone, and is renewed")})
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
func (r *Rules) followInParent(parent View, in intent, seen []Lock) (plan Plan) {
	d, s := planner{Rules: r, View: parent, name: in.Name}.newDraft(nil), in.want.Set
	for _, l := range seen {
		stored, _ := record.Find(parent.At(l.Name), l.Key)
		routed, claim := stored, in.want.Claim
		routed.Routing, routed.HealthCheck, claim.Digest = s.Routing, s.HealthCheck, ""
		if slices.ContainsFunc(parent.At(l.Name), routed.Clashes) {
			routed = stored // the holder matters more
		}
		switch now, ok := r.lockAt(parent, l.Key); {
		case !ok || now.Claims[0].Raw != l.Claims[0].Raw || len(r.covered(parent, l.Key, s.Name)) > 0:
		case !in.claims() || needsCheck(s):
			d.removeLock(l.Key)
			plan.Outcomes = append(plan.Outcomes, Outcome{Key: l.Key, Action: Prune, Reason: "it covered the apex of a child zone, which no longer needs it"})
		case !sameHolder(now.Claims[0], claim) || !routed.Same(stored):
			if refusal := d.setLock(l.Key, l.Key, routed, claim); refusal != nil {
				return Plan{Outcomes: []Outcome{*refusal}}
			}
			plan.Outcomes = append(plan.Outcomes, Outcome{Key: l.Key, Action: Update, Reason: "it covers the apex of a child zone, which changed"})
		}
	}
	plan.Changes = d.tx.Changes()
	return plan
}
