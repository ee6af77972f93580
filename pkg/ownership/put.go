package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// put applies the table in docs/rules.md to one wanted record.
func (e *edit) put(w Want, q Request) *Outcome {
	w.Claim.Owner, w.Claim.Cluster = e.Owner, e.Cluster
	stored, present := record.Find(e.Records(e.before, e.name), w.Set.Key)
	if w.Set.ID != "" && w.Set.Routing == nil {
		if !present {
			return refuse(w.Set.Key, CauseInvalid, "it has a set identifier but no routing policy; add one, such as the annotation webhook-aws-weight")
		}
		w.Set.Routing = stored.Routing
	}
	if refusal := e.displace(w, q); refusal != nil {
		return refusal
	}
	if !present {
		return e.create(w)
	}
	if asStored := w.Set; w.AnyTTL {
		if asStored.TTL = stored.TTL; asStored.Same(stored) {
			w.Set = asStored
		}
	}
	return e.replace(w, stored, q)
}

// displace deletes the takeable records that cannot exist beside the wanted one.
func (e *edit) displace(w Want, q Request) *Outcome {
	for _, s := range e.Records(e.before, e.name) {
		if _, edited := e.after.sets[s.Key]; e.Plain || edited || !w.Set.Clashes(s) ||
			slices.ContainsFunc(q.Put, func(o Want) bool { return o.Set.Key == s.Key }) {
			continue
		}
		st := e.Judge(e.before, s)
		// An unowned one that may be adopted has been claimed by now: see anchorFirst.
		takeable := st.State.IsForeign() && e.MayTake(e.before, s, st, w.TakeOverFrom, q.Now)
		switch {
		case !st.State.Held() && !takeable:
			why := e.Explain(e.before, s, st)
			if why.Cause != CauseFight {
				why.Cause = CauseBlocked
			}
			return refuse(w.Set.Key, why.Cause, "%s (%s) stands in the way: %s", s.Key, s.Routing, why.Reason)
		case st.State == Ours || e.Policy != PolicySync:
			return refuse(w.Set.Key, CauseBlocked, "%s (%s) of %s stands in the way; to replace it, stop wanting it, with --policy=sync on both containers",
				s.Key, s.Routing, st.Holders())
		}
		e.remove(s, st.Locks)
		if st.State == Unstamped {
			e.note(s.Key, Delete, "", "it is replaced")
		} else {
			e.tookOver(s.Key, st, q, ", and makes way for "+w.Set.Type)
		}
	}
	return nil
}

func (e *edit) tookOver(key record.Key, st Standing, q Request, more string) {
	e.note(key, TakeOver, "", "it was held by %s%s", st.Holders(), more)
	if !isReleased(st, q.Now) {
		e.plan.Outcomes[len(e.plan.Outcomes)-1].From = st.Claim.Holder()
	}
}

// create writes a record that the view lacks. It is always a CREATE: that is
// what proves that the claims which it takes were orphans.
func (e *edit) create(w Want) *Outcome {
	var locks []Lock
	reason := w.Set.Data()
	if !e.Plain {
		if shared, ok := e.lockAt(e.before, w.Set.Key); ok && w.Set.Type == record.TXT && !e.allOurs(shared) {
			return refuse(w.Set.Key, CauseForeign, "the TXT set of this name holds a claim of %s; choose another name", shared.Claims[0].Holder())
		}
		var refusal *Outcome
		if locks, refusal = e.inherit(w, nil); refusal != nil {
			return refusal
		}
		if !e.allOurs(locks...) {
			reason += ", over a claim that " + Standing{Locks: locks}.Holders() + " left"
		}
	}
	e.hold(holding{w.Set, w.Claim, w.ClaimType}, locks)
	e.after.setRecord(w.Set)
	e.note(w.Set.Key, Create, "", "%s", reason)
	return nil
}

// inherit returns the claims that will cover the wanted record once it is
// written, beside those that it has. A foreign one must not be in use.
func (e *edit) inherit(w Want, had []Lock) ([]Lock, *Outcome) {
	locks := slices.DeleteFunc(e.locks(e.before, w.Set), func(l Lock) bool {
		return l.ambiguous || slices.ContainsFunc(had, func(h Lock) bool { return h.Key == l.Key })
	})
	for _, l := range locks {
		if e.isNamed([]Lock{l}, w.TakeOverFrom) {
			continue
		}
		for _, s := range e.covered(e.before, l.Key, e.name) {
			if !slices.Contains(e.subjects, s.Key) {
				return nil, refuse(w.Set.Key, CauseForeign, "its claim %s is held by %s, and covers %s; to share it, set --take-over-from=%[2]s",
					l.Name, Standing{Locks: []Lock{l}}.Holders(), s.Key)
			}
		}
	}
	return locks, nil
}

// replace handles a wanted record that exists.
func (e *edit) replace(w Want, stored record.Set, q Request) *Outcome {
	st, same := e.Judge(e.before, stored), stored.Same(w.Set)
	// A TXT set that also holds a claim is not rewritten if it is as wanted, so nothing would show that it exists.
	_, holdsClaim := e.lockAt(e.before, stored.Key)
	overwrites := e.Adopt == AdoptAlways && e.Policy != PolicyCreateOnly && (!same || !holdsClaim)
	switch {
	case !st.State.Held() && !e.MayTake(e.before, stored, st, w.TakeOverFrom, q.Now) || stored.TrafficPolicy:
		return new(e.Explain(e.before, stored, st))
	case same && st.State == Ours && (e.Plain || st.Claim.says(w.Claim)):
		e.note(stored.Key, Keep, "", "it is already as wanted")
		return nil
	case e.Plain && w.New:
		return refuse(stored.Key, CauseUnowned, "it exists with other values, and without the txt registry its owner is unknown; delete it first")
	case st.State == Unowned && (!overwrites || e.wasOurs(e.before, stored)):
		return e.claimAsItIs(w, stored, q)
	case !same && e.Policy == PolicyCreateOnly:
		e.note(stored.Key, Defer, CausePolicy, "--policy=create-only forbids changing a record")
		return nil
	}
	inherited, refusal := []Lock(nil), (*Outcome)(nil)
	if !e.Plain {
		if inherited, refusal = e.inherit(w, st.Locks); refusal != nil {
			return refusal
		}
	}
	h := holding{w.Set, w.Claim, w.ClaimType}
	switch st.State {
	case Unowned:
		e.adoptAndOverwrite(h, stored, inherited)
	case Foreign, Conflict:
		e.hold(h, append(inherited, st.Locks...))
		e.tookOver(stored.Key, st, q, "")
	default:
		e.hold(h, append(inherited, st.Locks...))
		e.note(stored.Key, Update, "", "%s", w.Set.Data())
	}
	if e.Policy != PolicyCreateOnly {
		e.after.setRecord(w.Set)
		e.after.upsert[stored.Key] = e.Plain || st.State == Unowned || e.takesOwnClaim(h, st)
	}
	e.plan.Outcomes[len(e.plan.Outcomes)-1].Rewrite = w.New
	return nil
}

// takesOwnClaim reports whether the batch swaps the claim named after the record's
// type or, for a plain record, creates it. Only then is an UPSERT fenced against
// whoever wrote that key last; otherwise the record is matched by a DELETE.
func (e *edit) takesOwnClaim(h holding, st Standing) bool {
	swaps := st.Locks[0].Key == e.Naming.own(e.before.Zone().Name, h.set.Key)
	return swaps || h.set.Alias == nil && !st.Locks[0].InParent
}
