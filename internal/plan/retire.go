package plan

import (
	"cmp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// Retirement chooses the records at one name that are deleted for their owner, and says what may be risked.
type Retirement struct {
	Eviction
	// Named is set if the operator gave the name in full. Only then does a record go that is protected, or may be somebody else's.
	Named bool
	// TakeDown lets a record go that has no survivor.
	TakeDown bool
}

// Retire deletes the chosen records at a name, with their claims. Neither a pin, a hold nor a release keeps one.
func (r *Rules) Retire(v View, name string, t Retirement) Plan {
	return r.evict(v, name, t.Eviction, nil, func(p planner, intents []intent) {
		live := only(p.Records(p.View, name), func(s record.Set) bool { return p.spares(t.Eviction)(s) && p.isLive(p.View, s) })
		slices.SortStableFunc(live, func(a, b record.Set) int { // a claim with a digest gives the better fence
			return cmp.Compare(len(p.Judge(p.View, b).Claim.Digest), len(p.Judge(p.View, a).Claim.Digest))
		})
		for i := range intents {
			if intents[i].Action == "" {
				intents[i].retire(t, live)
			}
		}
		for range 2 { // the half of an alias may go with a record that goes with a third
			for i, in := range intents {
				if j := slices.IndexFunc(intents, func(o intent) bool { return o.Action == Refuse && p.mustStayWith(in, o) }); j >= 0 && in.Writes() {
					intents[i].Outcome, intents[i].effect = goesWith(in.Key, intents[j].Outcome), untouched
				}
			}
		}
	})
}

// mustStayWith reports whether a record cannot go while another stays: they are the halves of an alias,
// or the other would get a claim of its own in place of one that is in doubt.
func (p planner) mustStayWith(in, other intent) bool {
	half, paired := otherHalf(p.View, *in.stored)
	return paired && half.Key == other.Key || other.isInDoubt() && hasSet(in.inZone(), other.Deciding[0].Key)
}

// isInDoubt reports whether the record's claim may have been written for another, as for the A beside a hand-made MX.
func (in intent) isInDoubt() bool {
	return in.Deciding[0].ambiguous || in.Deciding[0].untyped && !in.IsAddress()
}

func (in *intent) retire(t Retirement, live []record.Set) {
	const nameIt = "to delete it all the same, give its full name in place of a pattern"
	s := *in.stored
	survivor := slices.IndexFunc(live, func(o record.Set) bool { return standsIn(o, s) })
	switch {
	case in.IsProtected() && !t.Named:
		in.Outcome = Refusal(s.Key, CauseProtected, "it is protected; %s", nameIt)
	case in.isRemade() && !t.Named:
		in.Outcome = Refusal(s.Key, CauseHeld, "someone has changed or remade it since %s wrote it (%s); to keep it, run the disown command, and %s", in.Owners(), s.Data(), nameIt)
	case in.isInDoubt() && !t.Named:
		in.Outcome = Refusal(s.Key, CauseHeld, "its only claim, %s, may have been written for another record; to keep it, run the disown command with --type, and %s", in.Deciding[0].Name, nameIt)
	case survivor < 0 && !t.TakeDown:
		in.Outcome = Refusal(s.Key, CauseBlocked, "no live record would answer in its place; transfer it to a cluster that wants it, or add --take-down")
	default:
		in.Action, in.effect, in.Reason = Delete, removed, s.Data()+", of "+in.Owners()
		if survivor < 0 {
			in.Reason += "; no live record answers in its place"
		} else if !t.TakeDown {
			in.survivor = &live[survivor]
		}
	}
}

// DropLeftover removes an owner's claim that is outranked on every record that it covers, of which it is given one.
// The batch expects the claims that outrank it.
func (r *Rules) DropLeftover(v View, of, setKey record.Key, e Eviction) Plan {
	return r.plan(v, of.Name, e.Revision, func(p planner) Plan {
		cs, exists := r.claimsAt(p.View, setKey)
		covered := r.covered(p.View, setKey, of.Name)
		if !exists {
			return Plan{Contested: true, Outcomes: []Outcome{{Key: setKey, Action: Keep, Reason: "it is already gone"}}}
		}
		if len(covered) == 0 || !all(cs.Claims, func(c claim.Claim) bool { return c.Names(e.From) }) {
			return Plan{Contested: true}
		}
		d := p.newDraft(nil)
		d.removeClaims(setKey)
		for _, s := range covered {
			st := r.Judge(p.View, s)
			if hasSet(st.Deciding, setKey) {
				return Plan{Contested: true, Outcomes: []Outcome{Refusal(setKey, CauseBlocked, "it decides whose %s is", s.Key)}}
			}
			if refusal := d.expectSurvivor(intent{Outcome: Outcome{Key: setKey}, survivor: &s}); refusal != nil {
				return Plan{Contested: true, Outcomes: []Outcome{*refusal}}
			}
		}
		why := "a claim that " + Ownership{Deciding: []ClaimSet{cs}}.Owners() + " left on " + of.String() + ", which is another's now"
		return Plan{Changes: d.tx.Changes(), Contested: true, Outcomes: []Outcome{{Key: setKey, Action: Prune, Reason: why}}}
	})
}

// DropPeaks removes the set in which an owner's deletion guard keeps its peaks.
func (r *Rules) DropPeaks(v View, owner claim.Claim) Plan {
	key, tx := claim.PeaksKey(owner.Owner, owner.Cluster, v.Zone()), transaction.New(v)
	if tx.Write(record.Set{Key: key}); len(tx.Changes()) == 0 {
		return Plan{}
	}
	return Plan{Changes: tx.Changes(), Contested: true, Outcomes: []Outcome{{Key: key, Action: Prune, Reason: "the deletion guard's peaks of " + owner.FullOwner()}}}
}
