package plan

import (
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file has what a drain and a retirement share. Both change records whose owner cannot be asked.

// Eviction chooses the records at one name that are drained or retired.
type Eviction struct {
	// From is their owner, as OWNER or OWNER/CLUSTER.
	From string
	// Types, if not empty, narrows the choice. The A and AAAA of an alias go together all the same.
	Types Types
}

func (e Eviction) chooses(v View, s record.Set, st Ownership) bool {
	_, paired := otherHalf(v, s)
	return st.Names(e.From) &&
		(e.Types.has(s.Type) || paired && s.Type != record.CNAME && e.Types.has(s.OtherFamily().Type))
}

// spares reports whether a record stays as it is.
func (p planner) spares(e Eviction) func(record.Set) bool {
	return func(s record.Set) bool { return !e.chooses(p.View, s, p.Judge(p.View, s)) }
}

// chosenBy returns an intent for each chosen record. It has no action yet, unless it is refused.
func (p planner) chosenBy(e Eviction) (intents []intent) {
	for _, in := range p.stored() {
		switch {
		case !e.chooses(p.View, *in.stored, in.Ownership):
			continue
		case in.stored.TrafficPolicy:
			in.Outcome = p.Explain(p.View, *in.stored, in.Ownership)
		case !all(in.Claims(), func(c claim.Claim) bool { return c.Names(e.From) }):
			in.refuseConflict()
		}
		intents = append(intents, in)
	}
	return intents
}

func (p planner) evict(intents []intent) Plan {
	plan, refusal := p.compileInSteps(intents, p.asked.Ask)
	if refusal != nil {
		plan = Plan{Outcomes: refuseAll(intents, *refusal)}
	}
	plan.Contested = true
	return plan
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

// isRemade reports whether someone has changed more of a record than its
// weight, which is what people do when a cluster dies.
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
