package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// This file has what a drain and a retirement share. Both change records whose owner cannot be asked.

// Eviction chooses the records at one name that are drained or retired.
type Eviction struct {
	// From is their owner, as OWNER or OWNER/CLUSTER.
	From string
	// Types, if not empty, narrows the choice. The A and AAAA of an alias go together all the same.
	Types []string
	// Revision is as in [Request].
	Revision string
}

// Chooses reports whether a record is among them.
func (e Eviction) Chooses(v View, s record.Set, st Ownership) bool {
	_, paired := otherHalf(v, s)
	return slices.ContainsFunc(st.Claims(), func(c claim.Claim) bool { return c.Names(e.From) }) &&
		(len(e.Types) == 0 || slices.Contains(e.Types, s.Type) || paired && s.Type != record.CNAME && slices.Contains(e.Types, s.OtherFamily().Type))
}

// spares reports whether a record stays as it is.
func (p planner) spares(e Eviction) func(record.Set) bool {
	return func(s record.Set) bool { return !e.Chooses(p.View, s, p.Judge(p.View, s)) }
}

// evict plans for the chosen records that have one of the set identifiers, or with nil for all.
// decide completes their intents. Members that do not fit in one batch go in several.
func (r *Rules) evict(v View, name string, e Eviction, ids []string, decide func(planner, []intent)) Plan {
	again := func(ids []string) Step {
		later := e
		later.Revision = ""
		return Step{v.Zone().ID, func(v View) Plan { return r.evict(v, name, later, ids, decide) }, true}
	}
	whole := r.plan(v, name, e.Revision, func(p planner) Plan {
		intents := p.chosenBy(e, ids)
		decide(p, intents)
		plan, refusal := p.compile(intents)
		if first := p.ownClaimsFirst(intents); refusal == nil && len(first) > 0 {
			plan, refusal = p.compile(first)
			plan.Then = append(plan.Then, again(ids))
		}
		if plan.Contested = true; refusal != nil {
			plan = Plan{Outcomes: refuseAll(intents, *refusal), Contested: true}
		}
		return plan
	})
	if transaction.Fits(whole.Changes) {
		return whole
	}
	var members []string
	for _, in := range (planner{Rules: r, View: v, name: name}).chosenBy(e, ids) {
		members = append(members, in.ID)
	}
	if members = slices.Compact(slices.Sorted(slices.Values(members))); len(members) < 2 {
		return whole
	}
	plan := r.evict(v, name, e, members[:len(members)/2], decide)
	plan.Then, plan.Else = append(plan.Then, again(members[len(members)/2:])), nil
	return plan
}

// chosenBy returns an intent for each chosen record. It has no action yet, unless it is refused.
func (p planner) chosenBy(e Eviction, ids []string) (intents []intent) {
	for _, s := range p.Records(p.View, p.name) {
		in := intent{Outcome: Outcome{Key: s.Key}, stored: &s, Ownership: p.Judge(p.View, s), want: Want{Set: s}}
		switch {
		case ids != nil && !slices.Contains(ids, s.ID) || !e.Chooses(p.View, s, in.Ownership):
			continue
		case s.TrafficPolicy:
			in.Outcome = p.Explain(p.View, s, in.Ownership)
		case !all(in.Claims(), func(c claim.Claim) bool { return c.Names(e.From) }):
			in.Outcome = Refusal(s.Key, CauseConflict, "it is claimed by %s; settle that with the transfer command first", in.Owners())
		}
		intents = append(intents, in)
	}
	return intents
}

// refuseAll returns the outcomes of intents whose batch cannot be built.
func refuseAll(intents []intent, refusal Outcome) (outcomes []Outcome) {
	for _, in := range intents {
		switch {
		case !in.Writes():
			outcomes = append(outcomes, in.Outcome)
		case in.Key == refusal.Key:
			outcomes = append(outcomes, refusal)
		default:
			outcomes = append(outcomes, goesWith(in.Key, refusal))
		}
	}
	return outcomes
}

// isRemade reports whether someone has changed more of a record than its weight, which is what people do when a cluster dies.
func (in intent) isRemade() bool {
	const heaviest = 255
	if !in.Edited || !in.stored.Routing.Is(record.Weighted) {
		return in.Edited
	}
	for weight := range int64(heaviest + 1) {
		if withWeight(*in.stored, weight).Digest() == in.Claim.Digest { // one that was cut short could match by chance
			return false
		}
	}
	return true
}
