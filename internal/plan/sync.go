package plan

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Sync asks for all that the controller wants changed at one name.
type Sync struct {
	Put  []Want
	Drop []record.Key
	// Refused lists wanted records that cannot be written. Those that they would replace stay.
	Refused []record.Key
	// Moved has the drops that are wanted in another zone.
	Moved []record.Key
	// Unjudged has the drops in which the deletion guard saw nothing to delete, or only what is released.
	// If a fresh read shows more, that stays.
	Unjudged []record.Key
	// Approved holds the edited records that an operator has allowed to be deleted.
	Approved []record.Set
	// Stamps has the drops that are not to be made, but held.
	Stamps []Stamp
	// ApprovedHolds has the ids of the holds whose deletes may go ahead.
	ApprovedHolds []string
}

// Stamp asks to write the id of a hold in a record's claims.
type Stamp struct {
	record.Key
	Hold string
}

// holdFor returns the id that a record is to be stamped with, or "".
func (q Sync) holdFor(key record.Key) string {
	if i := slices.IndexFunc(q.Stamps, func(s Stamp) bool { return s.Key == key }); i >= 0 {
		return q.Stamps[i].Hold
	}
	return ""
}

// Want is a record as it should be.
type Want struct {
	Set record.Set
	// AnyTTL is set if no TTL was asked for, so that a different one is no reason to write.
	AnyTTL bool
	// New is set if the controller believes that the record does not exist.
	New bool
	// Claim holds the labels of the endpoint. Owner and cluster come from the rules.
	Claim claim.Claim
	// ClaimType is the type in the name of the claim that the controller sent, if it sent one.
	ClaimType    string
	TakeOverFrom []string
	// Paired is set for the A or AAAA of an alias if the other is wanted too.
	Paired bool
	// Confirms is the revision of a tentative claim that has stood for [ConfirmAfter].
	Confirms string
}

// ConfirmAfter is how long a tentative claim must stand before a read may confirm it.
// No read is taken to lag that far.
const ConfirmAfter = 5 * time.Minute

// Keys returns the records that it is about. What is wanted goes before what is dropped.
func (q Sync) Keys() (keys []record.Key) {
	for _, w := range q.Put {
		keys = append(keys, w.Set.Key)
	}
	return append(keys, q.Drop...)
}

// Replaces reports whether a dropped record makes way for another at its name: a new
// one that has its type or cannot exist beside it, or an A in place of an AAAA. Neither
// the grace period nor the deletion guard applies to a replacement.
func (q Sync) Replaces(drop record.Key) bool {
	return slices.ContainsFunc(q.Put, func(w Want) bool {
		if w.Set.Type == record.A && drop.Type == record.AAAA {
			return w.New || w.Set.ID == drop.ID
		}
		return (w.Set.Type == record.CNAME) != (drop.Type == record.CNAME) || w.New && w.Set.Type == drop.Type
	})
}

func (q Sync) decide(p planner) Plan {
	if p.asked.Partial {
		q.Put = only(q.Put, func(w Want) bool { return p.concerns(w.Set.Key) })
		q.Drop = only(q.Drop, p.concerns)
	}
	if p.Plain {
		return salvage(q, p.decidePlain)
	}
	foreign := p.ForeignOwners(p.View, p.name)
	plan := salvage(q, p.decideAll)
	plan.Foreign = foreign
	return plan
}

// salvage takes out what must be refused, with whatever depends on it, and decides the rest again.
func salvage(q Sync, attempt func(Sync) (Plan, *Outcome)) Plan {
	var refusals []Outcome
	for _, key := range q.Refused {
		q, refusals = q.without(Outcome{Key: key, Cause: CauseInvalid}, refusals)
	}
	for contested := false; ; {
		plan, refusal := attempt(q)
		if refusal == nil {
			plan.Outcomes, plan.Contested = append(refusals, plan.Outcomes...), plan.Contested || contested
			return plan
		}
		contested = contested || refusal.Cause != CauseInvalid
		left := len(q.Put) + len(q.Drop)
		q, refusals = q.without(*refusal, append(refusals, *refusal))
		if left == len(q.Put)+len(q.Drop) {
			for _, w := range q.Put { // the refusal is about an unasked record, and nothing can do without it
				refusals = append(refusals, goesWith(w.Set.Key, *refusal))
			}
			for _, key := range q.Drop {
				refusals = append(refusals, goesWith(key, *refusal))
			}
			return Plan{Outcomes: refusals, Contested: contested}
		}
	}
}

// without takes a refused record out of the request. A record that it would
// have replaced stays. And where one address family is not ours to have, we do
// not add or move the other, which would split the name's traffic.
func (q Sync) without(refusal Outcome, refusals []Outcome) (Sync, []Outcome) {
	key := refusal.Key
	if slices.Contains(q.Drop, key) {
		q.Drop = only(q.Drop, func(k record.Key) bool { return k != key })
		return q, refusals
	}
	q.Put = only(q.Put, func(w Want) bool {
		k := w.Set.Key
		tied := k != key && (w.New || w.Paired) && k.ID == key.ID && k.IsAddress() &&
			key.IsAddress() && refusal.Cause != CauseInvalid
		if tied {
			refusals = append(refusals, goesWith(k, refusal))
		}
		return !tied && k != key
	})
	q.Drop = only(q.Drop, func(k record.Key) bool {
		replaced := k.Type == key.Type || k.IsAddress() && key.IsAddress() || k.Type == record.CNAME ||
			key.Type == record.CNAME
		if replaced {
			refusals = append(refusals, awaits(k, key))
		}
		return !replaced
	})
	return q, refusals
}

func awaits(key, replacement record.Key) Outcome {
	reason := "it stays until its replacement, " + replacement.String() + ", can be written"
	return Outcome{Key: key, Action: Defer, Cause: CauseBlocked, Reason: reason}
}

func goesWith(key record.Key, other Outcome) Outcome {
	return Refusal(key, other.Cause, "it goes with %s: %s", other.Key, other.Reason)
}

func (q Sync) puts(key record.Key) bool {
	return slices.ContainsFunc(q.Put, func(w Want) bool { return w.Set.Key == key })
}
