package plan

import (
	"cmp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// Retirement asks to delete records with their claims. Neither a pin, a hold nor a release keeps one.
type Retirement struct {
	Eviction
	// Named is set if the operator gave the name in full. Only then does a
	// record go that is protected, or may be somebody else's.
	Named bool
	// TakeDown lets a record go that has no survivor.
	TakeDown bool
}

func (ask Retirement) decide(p planner) Plan {
	intents := p.chosenBy(ask.Eviction)
	spared := p.spares(ask.Eviction)
	live := only(p.Records(p.View, p.name), func(s record.Set) bool { return spared(s) && p.isLive(p.View, s) })
	slices.SortStableFunc(live, func(a, b record.Set) int { // a claim with a digest gives the better fence
		return cmp.Compare(len(p.Judge(p.View, b).Claim.Digest), len(p.Judge(p.View, a).Claim.Digest))
	})
	for i := range intents {
		if intents[i].Action == "" {
			intents[i].retire(ask, live)
		}
	}
	for range 2 { // the half of an alias may go with a record that goes with a third
		for i, in := range intents {
			j := slices.IndexFunc(intents, func(o intent) bool { return o.Action == Refuse && p.mustStayWith(in, o) })
			if j >= 0 && in.Writes() {
				intents[i].Outcome = goesWith(in.Key, intents[j].Outcome)
				intents[i].effect = untouched
			}
		}
	}
	return p.evict(intents)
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
		in.Outcome = Refusal(s.Key, CauseHeld, "someone has changed or remade it since %s wrote it (%s); "+
			"to keep it, run the disown command, and %s", in.Owners(), s.Data(), nameIt)
	case in.isInDoubt() && !t.Named:
		in.Outcome = Refusal(s.Key, CauseHeld, "its only claim, %s, may have been written for another record; "+
			"to keep it, run the disown command with --type, and %s", in.Deciding[0].Name, nameIt)
	case survivor < 0 && !t.TakeDown:
		in.Outcome = Refusal(s.Key, CauseBlocked, "no live record would answer in its place; "+
			"transfer it to a cluster that wants it, or add --take-down")
	default:
		in.Action, in.effect, in.Reason = Delete, removed, s.Data()+", of "+in.Owners()
		if survivor < 0 {
			in.Reason += "; no live record answers in its place"
		} else if !t.TakeDown {
			in.survivor = &live[survivor]
		}
	}
}

// LeftoverRemoval asks to remove an owner's claim that is outranked on every record that it covers, of which Of is one.
// The batch expects the claims that outrank it.
type LeftoverRemoval struct {
	From    string
	Set, Of record.Key
}

func (ask LeftoverRemoval) decide(p planner) Plan {
	p.name = ask.Of.Name
	cs, exists := p.claimsAt(p.View, ask.Set)
	covered := p.covered(p.View, ask.Set, p.name)
	if !exists {
		return contested(Outcome{Key: ask.Set, Action: Keep, Reason: "it is already gone"})
	}
	if len(covered) == 0 || !all(cs.Claims, func(c claim.Claim) bool { return c.Names(ask.From) }) {
		return Plan{Contested: true}
	}
	d := p.newDraft(nil)
	d.removeClaims(ask.Set)
	for _, s := range covered {
		if hasSet(p.Judge(p.View, s).Deciding, ask.Set) {
			return contested(Refusal(ask.Set, CauseBlocked, "it decides whose %s is", s.Key))
		}
		if refusal := d.expectSurvivor(intent{Outcome: Outcome{Key: ask.Set}, survivor: &s}); refusal != nil {
			return contested(*refusal)
		}
	}
	why := "a claim that " + cs.Owners() + " left on " + ask.Of.String() + ", which is another's now"
	return contested(Outcome{Key: ask.Set, Action: Prune, Reason: why}, d.tx.Changes()...)
}

// PeaksRemoval asks to remove the set in which version 0.2 kept an owner's deletion guard window.
type PeaksRemoval struct{ Of Owner }

// RequestIn returns the request for a zone, and whether the zone has such a set.
func (ask PeaksRemoval) RequestIn(v View) (Request, bool) {
	key := claim.PeaksKey(ask.Of.ID, ask.Of.Cluster, v.Zone())
	_, exists := record.Find(v.At(key.Name), key)
	return Request{Zone: v.Zone().ID, Name: key.Name, Keys: []record.Key{key}, Ask: ask}, exists
}

func (ask PeaksRemoval) decide(p planner) Plan {
	q, exists := ask.RequestIn(p.View)
	if !exists {
		return Plan{}
	}
	tx := transaction.New(p.View)
	tx.Write(record.Set{Key: q.Keys[0]})
	outcome := Outcome{Key: q.Keys[0], Action: Prune, Reason: "the deletion guard's peaks of " + ask.Of.String()}
	return contested(outcome, tx.Changes()...)
}
