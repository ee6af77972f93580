package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Past is what a journal knows of one record, over the time that is to be undone.
type Past struct {
	record.Key
	// Was is the record to put back, and the claim that it gets if it is gone. With no Set, it is not put back.
	Was Version
	// Left holds what its last change left: more than one version if that may not have landed.
	Left []Version
	// Created is set if it was created in that time. It then makes way for a record that is put back.
	Created bool
	// Succeeded is the record in whose place it came, if that is put back. It then goes, though the two could coexist.
	Succeeded record.Key
	// Later names who has changed it since, if the journal has that change and it is not to be undone.
	Later string
}

// Undoing asks to put back records at one name, and to pin them. It changes or removes
// a record only if that is, with its owner, as its last change left it.
type Undoing struct {
	Pasts []Past
	// Refused has those that an earlier batch of the request has left out.
	Refused []record.Key
}

// decide takes out what must be refused, with the other half of an alias, and decides the rest again.
func (ask Undoing) decide(p planner) Plan {
	var refusals []Outcome
	for {
		todo := only(ask.Pasts, func(past Past) bool {
			return past.Was.Set != nil && p.concerns(past.Key) && !slices.Contains(ask.Refused, past.Key)
		})
		plan, refusal := p.decideUndo(ask, todo)
		if refusal == nil {
			plan.Outcomes = append(refusals, plan.Outcomes...)
			plan.Contested = plan.Contested || len(refusals) > 0
			return plan
		}
		refused := slices.IndexFunc(todo, func(past Past) bool { return past.Key == refusal.Key })
		for _, past := range todo {
			switch {
			case past.Key == refusal.Key:
				refusals = append(refusals, *refusal)
			case refused < 0 || past.IsHalfOf(todo[refused]):
				refusals = append(refusals, goesWith(past.Key, *refusal))
			default:
				continue
			}
			ask.Refused = append(slices.Clip(ask.Refused), past.Key)
		}
	}
}

// IsHalfOf reports whether two records are the A and AAAA of an alias, or were.
func (past Past) IsHalfOf(other Past) bool {
	isAlias := func(v Version) bool { return v.Set != nil && v.Set.Alias != nil }
	return past.Key == other.OtherFamily() && other.Key == past.OtherFamily() &&
		(isAlias(past.Was) || isAlias(other.Was) || slices.ContainsFunc(slices.Concat(past.Left, other.Left), isAlias))
}

func (p planner) decideUndo(ask Undoing, todo []Past) (Plan, *Outcome) {
	stored := p.Records(p.View, p.name)
	var puts, removals []intent
	for _, past := range todo {
		in := p.putBack(past, stored)
		if in.Action == Refuse {
			return Plan{}, &in.Outcome
		}
		puts = append(puts, in)
	}
	for _, s := range stored {
		var past Past
		if i := slices.IndexFunc(ask.Pasts, func(past Past) bool { return past.Key == s.Key }); i >= 0 {
			past = ask.Pasts[i]
		}
		excluded := slices.IndexFunc(puts, func(in intent) bool { return in.effect == written && Excludes(in.want.Set, s) })
		blocked := max(excluded, slices.IndexFunc(puts, func(in intent) bool { return in.Writes() && in.Key == past.Succeeded }))
		if blocked < 0 || slices.ContainsFunc(todo, func(past Past) bool { return past.Key == s.Key }) {
			continue
		}
		in := intent{
			Outcome: Outcome{Key: s.Key, Action: Delete}, effect: removed, stored: &s, Ownership: p.Judge(p.View, s),
		}
		if !past.Created || past.Was.Set != nil || !past.isAsLeft(in) {
			if excluded >= 0 {
				return Plan{}, p.inTheWay(puts[excluded].want.Set, s)
			}
			return Plan{}, refuse(past.Succeeded, CauseBlocked, "%s%s came in its place, and has been changed since (%s); "+
				"remove it first", s.Key, p.ownedBy(s), s.Data())
		}
		in.Reason, in.claimless = "it is new, and makes way for "+puts[blocked].String()+": "+
			s.Data(), in.State == Unowned
		removals = append(removals, in)
	}
	return p.asOwnerOf(puts).compileInSteps(append(removals, puts...), ask)
}

func (p planner) inTheWay(s, other record.Set) *Outcome {
	if !s.Clashes(other) {
		return cannotHold(s.Key, s, other, p.ownedBy(other))
	}
	return refuse(s.Key, CauseBlocked, "%s%s stands in the way (%s), "+
		"and the journal does not show it created in that time and unchanged since; "+
		"remove it first", other.Key, p.ownedBy(other), other.Data())
}

// Excludes reports whether two different records cannot exist together.
func Excludes(a, b record.Set) bool { return a.Clashes(b) || a.SharesTTL(b) && a.TTL != b.TTL }

// Succeeds reports whether a new record at a name takes over some of the answers of a former one, which may be gone.
func Succeeds(next, former record.Set, gone bool) bool {
	alike := next.Type == former.Type || next.IsAddress() && former.IsAddress()
	return next.Key != former.Key && (Excludes(next, former) || alike && (gone || next.ID == former.ID))
}

// keepUndone defers the create of a record that would again succeed one that an undo has put back.
func (p planner) keepUndone(in intent, stored []record.Set, q Sync) intent {
	for _, s := range stored {
		if in.Action != Create || !Succeeds(in.want.Set, s, slices.Contains(q.Drop, s.Key)) {
			continue
		}
		ends := func(w Want) bool { return w.Set.Key == s.Key && p.decideWanted(w, stored).Writes() }
		if st := p.Judge(p.View, s); st.State.IsOurs() && st.IsRestored() && !slices.ContainsFunc(q.Put, ends) {
			in.Outcome, in.effect = goesWith(in.Key, p.Explain(p.View, s, st)), untouched
			in.Action = Defer
		}
	}
	return in
}

// asOwnerOf plans in the name of the records' owner. Where they have several, that of a TXT
// record counts, since it may share its set only with its own owner's claim.
func (p planner) asOwnerOf(puts []intent) planner {
	for i, in := range puts {
		if i == 0 || in.Type == record.TXT {
			p = p.as(in.want.Claim.Owner, in.want.Claim.Cluster)
		}
	}
	return p
}

// putBack decides about one record that is to be as it was.
func (p planner) putBack(past Past, stored []record.Set) intent {
	in := intent{Outcome: Outcome{Key: past.Key}, want: Want{Set: *past.Was.Set}}
	if s, exists := record.Find(stored, past.Key); exists {
		in.stored, in.Ownership = &s, p.Judge(p.View, s)
	}
	asItWas := in.stored != nil && in.stored.Same(in.want.Set)
	switch {
	case asItWas && (in.Claim.Released.IsZero() || !past.isAsLeft(in)):
		in.Action, in.Reason = Keep, "it is already as it was"
		return in
	case !past.isAsLeft(in):
		in.Outcome = past.changedSince(in)
		return in
	case asItWas:
		in.Action, in.Reason, in.want.Claim = Pin, "its release is withdrawn: "+in.stored.Data(), in.kept()
	case in.stored != nil:
		in.Action, in.effect, in.Reason = Update, written, in.want.Set.Data()+" in place of "+in.stored.Data()
		in.claimless = in.State == Unowned
		if !in.claimless {
			in.want.Claim = in.kept()
			in.want.Claim.Digest, in.want.Claim.FormerWeight = "", 0
		}
	default:
		in.Action, in.effect, in.Reason = Create, written, in.want.Set.Data()
		was := past.Was.Claim
		in.claimless = was == nil || was.Owner == "" || was.Unreadable()
		if !in.claimless {
			in.want.Claim = claim.Claim{
				Owner: was.Owner, Cluster: was.Cluster, AutoID: was.AutoID, Resource: was.Resource,
				Protected: was.Protected,
			}
			in.want.TakeOverFrom, in.Reason = []string{was.FullOwner()}, in.Reason+", for "+was.FullOwner()
			in.Deciding = only(p.setsLeftFor(past.Key), func(cs ClaimSet) bool { return !cs.shared || cs.untyped })
		}
	}
	if in.claimless {
		in.Reason += "; it has no claim, so it cannot be pinned"
	} else {
		in.want.Claim.Restored = in.stored == nil || !in.IsPinned() || in.IsRestored() || in.IsDrained(*in.stored)
		in.want.Claim.Pinned, in.want.Claim.Released = true, time.Time{}
	}
	return in
}

// isAsLeft reports whether the record that an intent found, and its owner, are what the last change left.
func (past Past) isAsLeft(in intent) bool {
	return slices.ContainsFunc(past.Left, func(left Version) bool {
		if left.Set == nil || in.stored == nil {
			return left.Set == nil && in.stored == nil
		}
		return left.Set.Same(*in.stored) && !in.stored.TrafficPolicy && left.owner() == in.Owners()
	})
}

func (v Version) owner() string {
	if v.Claim == nil {
		return ""
	}
	return v.Claim.FullOwner()
}

func (past Past) changedSince(in intent) Outcome {
	const since = " since the journal's last entry for it, so it is left alone"
	switch {
	case past.Later != "":
		return Refusal(in.Key, CauseForeign, "it was changed again, by %s, so it is left alone; "+
			"to take that back too, choose that change as well", past.Later)
	case in.stored == nil:
		return Refusal(in.Key, CauseForeign, "somebody has deleted it"+since)
	case slices.ContainsFunc(past.Left,
		func(left Version) bool { return left.Set != nil && left.Set.Same(*in.stored) }):
		return Refusal(in.Key, CauseForeign, "it has passed to %s"+since, cmp.Or(in.Owners(), "nobody"))
	}
	return Refusal(in.Key, CauseForeign, "somebody has set it to %s"+since, in.stored.Data())
}
