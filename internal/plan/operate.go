package plan

import (
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// The requests in this file are an operator's. They change claims, never records.

// Types narrows a request to some record types. With none, it takes all.
type Types []string

func (t Types) has(recordType string) bool { return len(t) == 0 || slices.Contains(t, recordType) }

// Transfer asks to give the records of From, as OWNER or OWNER/CLUSTER, to another owner. The claims
// are [claim.Pending], so that the receiver does not delete what it does not want yet.
type Transfer struct {
	From, To string
	Types    Types
}

func (ask Transfer) decide(p planner) Plan {
	moves := func(c claim.Claim) bool {
		return c.Names(ask.From) && (c.Owner != ask.To || c.Cluster != claim.Pending)
	}
	isEithers := func(c claim.Claim) bool { return c.Names(ask.From) || c.Owner == ask.To }
	return p.operate(ask.Types, func(in *intent) {
		switch {
		case !slices.ContainsFunc(in.Claims(), moves):
		case !all(in.Claims(), isEithers):
			in.Outcome = Refusal(in.Key, CauseConflict, "it is claimed by %s; transfer it to one of them first",
				in.Owners())
		default:
			in.want.Claim = claim.Claim{
				Owner: ask.To, Cluster: claim.Pending, Resource: in.Claim.Resource, Other: in.Claim.Other,
				Protected: in.IsProtected(), FormerWeight: in.Claim.FormerWeight, Restored: in.IsRestored(),
				Pinned: in.IsPinned() && !in.IsDrained(*in.stored), // a drain is about the owner that it leaves
			}
			in.Action, in.Reason = TakeOver, fmt.Sprintf("from %s to %s", in.Owners(), ask.To)
			if in.IsDrained(*in.stored) {
				in.Reason += "; that ends its drain, and it gets its weight once " + ask.To + " wants it"
			}
		}
	})
}

// Adoption asks to give unowned records an owner, as [claim.Pending].
// It then looks again, and gives back the claim of a record that had changed.
type Adoption struct {
	To    string
	Types Types
}

func (ask Adoption) decide(p planner) Plan {
	return p.operate(ask.Types, func(in *intent) {
		if in.State == Unowned && !in.stored.TrafficPolicy {
			in.want.Claim = claim.Claim{Owner: ask.To, Cluster: claim.Pending}
			in.Action, in.Reason = Adopt, fmt.Sprintf("for %s: %s", ask.To, in.stored.Data())
			in.verify = true
		}
	})
}

// Disowning asks to remove an owner's claims, and keep the records.
type Disowning struct {
	From  string
	Types Types
}

func (ask Disowning) decide(p planner) Plan {
	return p.operate(ask.Types, func(in *intent) {
		switch {
		case !in.Names(ask.From):
		case in.State == Conflict:
			in.refuseConflict()
		default:
			in.Outranked = append(in.Outranked, p.lent(p.View, *in.stored)...)
			in.Action, in.Reason = Disown, fmt.Sprintf("it stays, and %s no longer owns it", in.Owners())
		}
	})
}

func (in *intent) refuseConflict() {
	in.Outcome = Refusal(in.Key, CauseConflict, "it is claimed by %s; settle that with the transfer command first",
		in.Owners())
}

// stored returns an intent with no action for each record that the request concerns.
func (p planner) stored() (intents []intent) {
	for _, s := range only(p.Records(p.View, p.name), func(s record.Set) bool { return p.concerns(s.Key) }) {
		intents = append(intents, intent{
			Outcome: Outcome{Key: s.Key}, stored: &s, Ownership: p.Judge(p.View, s), want: Want{Set: s},
		})
	}
	return intents
}

// operate lets decide give an action to each record of the given types.
func (p planner) operate(types Types, decide func(*intent)) Plan {
	var intents []intent
	for _, in := range p.stored() {
		decide(&in)
		if in.Action != "" && types.has(in.Type) {
			intents = append(intents, in)
		}
	}
	plan, refusal := p.compile(intents)
	if refusal != nil {
		plan.Outcomes = []Outcome{*refusal}
	}
	plan.Contested = true
	return plan
}
