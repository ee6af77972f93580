package plan

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// rightTo applies our settings and memory to a record's standing.
func (r *Rules) rightTo(v View, s record.Set, st Ownership, alsoFrom []string, now time.Time) right {
	switch {
	case s.TrafficPolicy:
		return closed
	case st.State.IsOurs() && st.IsPinned():
		return pinned
	case st.State.IsForeign() && (st.IsPinned() || st.IsProtected()):
		return foreign
	case st.State.IsOurs() && st.Edited:
		return edited
	case st.State == Unstamped:
		return unstamped
	case st.State == Ours:
		return ours
	case st.State == Unowned:
		return r.rightToUnowned(v.Zone().ID, s)
	case st.State == Foreign && !st.Edited &&
		all(st.Claims(), func(c claim.Claim) bool { return now.Before(c.Released) }):
		return released
	case r.isNamed(st.Claims(), alsoFrom) && !r.WasTakenBack(v, s.Key, st):
		return named
	case st.State == Conflict:
		return closed
	}
	return foreign
}

// rightToRemove narrows our right to a record that is not wanted.
func (q Sync) rightToRemove(s record.Set, st Ownership, r right) right {
	approved := func(id string) bool { return slices.Contains(q.ApprovedHolds, id) }
	switch {
	case r&(ours|unstamped|edited) == 0:
	case st.IsProtected():
		return protected
	case r != edited && !all(st.Holds(), approved) && !slices.ContainsFunc(q.Approved, s.Same):
		return onHold
	}
	return r
}

func (r *Rules) rightToUnowned(zone string, s record.Set) right {
	switch {
	case r.Memory != nil && r.Memory.WasOurs(zone, s):
		return wasOurs
	case r.seemsForeign(zone, s.Key):
		return unowned
	case r.Adopt == AdoptAlways && r.Policy != PolicyCreateOnly:
		return adoptable
	case r.Memory != nil && r.Memory.SeemedOurs(zone, s):
		return seemedOurs
	case r.Adopt == AdoptAlways || r.Adopt == AdoptMatching:
		return matchable
	}
	return unowned
}

func (r *Rules) lookalikeOf(zone string, key record.Key) (Lookalike, bool) {
	if r.Memory == nil {
		return Lookalike{}, false
	}
	return r.Memory.Lookalike(zone, key)
}

// seemsForeign reports whether an unowned record is likely to have a claim, under
// another naming, of an owner from whom we may not take it.
func (r *Rules) seemsForeign(zone string, key record.Key) bool {
	like, found := r.lookalikeOf(zone, key)
	return found && like.Likely && !r.isNamed(like.Set.Claims, nil)
}

// isNamed reports whether take-over settings name every foreign claim.
func (r *Rules) isNamed(claims []claim.Claim, alsoFrom []string) bool {
	return all(claims, func(c claim.Claim) bool {
		return r.IsOurs(c) || slices.ContainsFunc(r.TakeOverFrom, c.Names) || slices.ContainsFunc(alsoFrom, c.Names)
	})
}

// MayTake reports whether a record that is not ours could become so if it were wanted.
func (r *Rules) MayTake(v View, s record.Set, st Ownership, alsoFrom []string, now time.Time) bool {
	return r.rightTo(v, s, st, alsoFrom, now)&takeable != 0
}

// WasTakenBack reports whether an owner from whom we took the record has it again.
func (r *Rules) WasTakenBack(v View, key record.Key, st Ownership) bool {
	return slices.ContainsFunc(st.Claims(), func(c claim.Claim) bool {
		return r.Memory != nil && r.Memory.TookFrom(v.Zone().ID, key, c.FullOwner())
	})
}

// Explain says why we may not change or remove a record, and what to do about it.
func (r *Rules) Explain(v View, s record.Set, st Ownership) Outcome {
	const adopt = "`webhook adopt {name}`"
	why := func(cause Cause, reason string) Outcome {
		in := intent{Outcome: Outcome{Key: s.Key}, stored: &s, Ownership: st}
		return Outcome{Key: s.Key, Action: Refuse, Cause: cause, Reason: in.fillIn(reason)}
	}
	switch like, resembles := r.lookalikeOf(v.Zone().ID, s.Key); {
	case s.TrafficPolicy:
		return why(CauseUnowned, "a traffic policy made this record; delete the policy record first")
	case st.State == Unowned && resembles && like.Likely:
		return Refusal(s.Key, CauseUnowned, "%s", like.Reason())
	case st.State == Unowned && resembles:
		return Refusal(s.Key, CauseUnowned, "the record exists and nobody owns it as far as we can tell: %s; "+
			"then run %s", like.Reason(), about(s.Key, adopt))
	case st.State == Unowned && r.rightToUnowned(v.Zone().ID, s)&(seemedOurs|matchable) != 0:
		return why(CauseUnowned, "the record exists, nobody owns it, and it differs from what is wanted ({stored}); "+
			"to overwrite it, run "+adopt+" or set --adopt=always")
	case st.State == Unowned:
		return why(CauseUnowned, "the record exists and nobody owns it; "+
			"to claim it, run "+adopt+" or set --adopt=matching or --adopt=always")
	case st.State.IsOurs() && st.IsPinned():
		return why(CausePinned, "{pin}")
	case st.State.IsOurs() && st.IsProtected():
		return why(CauseProtected, protectedReason)
	case st.State.IsOurs() && st.Edited:
		return why(CauseHeld, editedReason)
	case st.State.IsOurs() && len(st.Holds()) > 0:
		return why(CauseHeld, onHoldReason)
	case st.State.IsOurs():
		if half, paired := otherHalf(v, s); paired && r.Judge(v, half).IsPinned() {
			return Refusal(s.Key, CausePinned, "it goes with %s: %s", half.Key, r.Judge(v, half).PinnedReason(s.Key))
		}
		return why(CauseBlocked, "it is ours; to replace it, stop wanting it, with --policy=sync on both containers")
	case st.State == Conflict:
		return why(CauseConflict, "it is claimed by {owner}; to settle that, run `webhook doctor {name}`")
	case st.IsPinned():
		return why(CauseForeign, "it is owned by {owner}, and pinned; "+
			"to move it here, run `webhook transfer {from} {name}`")
	case st.IsProtected():
		return why(CauseForeign, "it is owned by {owner}, and protected; to move it here, "+
			"remove the annotation webhook-protect there, or run `webhook transfer {from} {name}`")
	case r.WasTakenBack(v, s.Key, st):
		return why(CauseFight, "we took it from {owner}, who took it back; "+
			"remove the take-over setting from one of the two")
	case st.Claim.Unreadable():
		return why(CauseForeign, "its claim is encrypted with a key that we lack; "+
			"to see whose it is, give that key as --also-txt-aes-key")
	}
	return why(CauseForeign, "it is owned by {owner}; "+
		"to move it here, set --take-over-from={owner} or run `webhook transfer {from} {name}`")
}
