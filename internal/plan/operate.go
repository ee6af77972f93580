package plan

import (
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
)

// The decisions in this file are an operator's. They change claims, never records.

// Transfer gives the records at a name that from holds, as OWNER or
// OWNER/CLUSTER, to another owner. The claims are [Pending], so that the
// receiver does not delete what it does not want yet.
func (r *Rules) Transfer(v View, name string, types []string, from, to string) Plan {
	return r.operate(v, name, types, func(in *intent) {
		switch {
		case !slices.ContainsFunc(in.Claims(), func(c claim.Claim) bool { return c.Names(from) && (c.Owner != to || c.Cluster != claim.Pending) }):
		case !all(in.Claims(), func(c claim.Claim) bool { return c.Names(from) || c.Owner == to }):
			in.Outcome = Refusal(in.Key, CauseConflict, "it is claimed by %s; transfer it to one of them first", in.Owners())
		default:
			in.want.Claim = claim.Claim{Owner: to, Cluster: claim.Pending, Resource: in.Claim.Resource, Other: in.Claim.Other, Protected: in.IsProtected(), Pinned: in.IsPinned(),
				FormerWeight: in.Claim.FormerWeight}
			in.Action, in.Reason = TakeOver, fmt.Sprintf("from %s to %s", in.Owners(), to)
		}
	})
}

// AdoptFor gives the unowned records at a name to an owner, as [Pending]. It then
// looks again, and gives back the claim of a record that had changed.
func (r *Rules) AdoptFor(v View, name string, types []string, owner string) Plan {
	return r.operate(v, name, types, func(in *intent) {
		if in.State == Unowned && !in.stored.TrafficPolicy {
			in.want.Claim = claim.Claim{Owner: owner, Cluster: claim.Pending}
			in.Action, in.Reason, in.verify = Adopt, fmt.Sprintf("for %s: %s", owner, in.stored.Data()), true
		}
	})
}

// DisownFrom removes the claims of the records at a name that the owner holds.
func (r *Rules) DisownFrom(v View, name string, types []string, owner string) Plan {
	return r.operate(v, name, types, func(in *intent) {
		switch {
		case !slices.ContainsFunc(in.Claims(), func(c claim.Claim) bool { return c.Names(owner) }):
		case in.State == Conflict:
			in.Outcome = Refusal(in.Key, CauseConflict, "it is claimed by %s; settle that with the transfer command first", in.Owners())
		default:
			in.Outranked = append(in.Outranked, r.lent(v, *in.stored)...)
			in.Action, in.Reason = Disown, fmt.Sprintf("it stays, and %s no longer owns it", in.Owners())
		}
	})
}

// operate lets decide give an action to each record of the given types.
func (r *Rules) operate(v View, name string, types []string, decide func(*intent)) Plan {
	return r.plan(v, name, "", func(p planner) Plan {
		var intents []intent
		for _, s := range r.Records(p.View, name) {
			in := intent{Outcome: Outcome{Key: s.Key}, stored: &s, Ownership: r.Judge(p.View, s), want: Want{Set: s}}
			if decide(&in); in.Action != "" && (len(types) == 0 || slices.Contains(types, s.Type)) {
				intents = append(intents, in)
			}
		}
		plan, refusal := p.compile(intents)
		if plan.Contested = true; refusal != nil {
			plan.Outcomes = []Outcome{*refusal}
		}
		return plan
	})
}
