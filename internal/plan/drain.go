package plan

import (
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Drain is the action that sets a weight to 0 and pins the record. Only an operator's command takes it.
const Drain Action = "drain"

// Draining asks to drain records. One that still gets traffic afterwards has [CauseNotice].
type Draining struct{ Eviction }

func (ask Draining) decide(p planner) Plan {
	intents := p.chosenBy(ask.Eviction)
	for i := range intents {
		if intents[i].Action == "" {
			p.drain(&intents[i], ask.Eviction)
		}
	}
	return p.evict(intents)
}

func (p planner) drain(in *intent, e Eviction) {
	s, siblings := *in.stored, p.siblings(p.View, *in.stored)
	others := only(siblings, p.spares(e))
	weighted := only(others, hasWeight)
	relieved := slices.ContainsFunc(weighted, func(o record.Set) bool { return p.isLive(p.View, o) })
	switch {
	case !s.Routing.Is(record.Weighted):
		in.Outcome = Refusal(s.Key, CauseBlocked, "it has no weight (%s), so it keeps its traffic; retire it, "+
			"or transfer it to a cluster that wants it", s.Routing)
		return
	case relieved || !hasWeight(s) || len(siblings) == 0:
	case len(weighted) > 0:
		in.Outcome = Refusal(s.Key, CauseBlocked, "its traffic would go to members that are no longer wanted, "+
			"such as %s%s; restore their objects first", weighted[0].Key, p.ownedBy(weighted[0]))
		return
	case len(others) == 0:
		in.Outcome = Refusal(s.Key, CauseBlocked, "every member is %s's, so it keeps its traffic; "+
			"give another cluster a weighted record of this name first", e.From)
		return
	default:
		// Those members may be at 0 because they are dead too.
		in.Outcome = Refusal(s.Key, CauseBlocked, "no other owner's member has a weight, "+
			"and at 0 all would share the traffic equally; give one a weight first, or retire this one")
		return
	}
	in.want.Claim = in.kept()
	in.want.Claim.Pinned, in.want.Claim.Restored = true, false
	if !in.isRemade() {
		in.want.Claim.Digest = ""
	}
	switch {
	case hasWeight(s):
		in.Action = Drain
		in.effect = written
		in.want.Set = p.reweighted(s, 0)
		in.want.Claim.FormerWeight = s.Routing.Weight
		in.Reason = fmt.Sprintf("weight 0 in place of %d, for %s", s.Routing.Weight, in.Owners())
		if in.want.Set.HealthCheck != s.HealthCheck {
			in.Reason += "; without its health check " + s.HealthCheck + ", with which Route 53 rejected it"
		}
	case in.IsPinned() && !in.IsRestored():
		in.Action, in.Reason = Keep, "it is already drained"
	default:
		in.Action, in.Reason = Drain, "it already has weight 0, and is pinned for "+in.Owners()
	}
	switch {
	case len(siblings) == 0:
		in.Cause, in.Reason = CauseNotice, in.Reason+"; it still gets all the traffic, since it is the only member"
	case len(weighted) == 0:
		in.Cause, in.Reason = CauseNotice, in.Reason+
			"; it still gets its share of the traffic, since no other owner's member has a weight"
	}
}
