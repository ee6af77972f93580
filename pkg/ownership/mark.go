package ownership

import (
	"cmp"
	"slices"
)

// The actions that set or clear a mark on a claim. Only an operator's command takes them.
const (
	Pin       Action = "pin"
	Unpin     Action = "unpin"
	Unprotect Action = "unprotect"
)

// Mark does a [Pin], an [Unpin] or an [Unprotect] to the records at a name that have
// a chosen claim. All else in the claim stays, the digest of an edited record too.
func (r *Rules) Mark(v View, name string, types []string, chosen func(Claim) bool, action Action) Plan {
	return r.operate(v, name, types, func(in *intent) {
		if !slices.ContainsFunc(in.Claims(), chosen) {
			return
		}
		claim := in.kept()
		switch {
		case action == Pin && !claim.Pinned:
			claim.Pinned, in.Reason = true, "it stays as it is: "+in.stored.Data()
		case action == Unpin && claim.Pinned:
			claim.Pinned, in.Reason = false, "it follows its object again: "+in.stored.Data()
		case action == Unprotect && claim.Protected:
			claim.Protected, in.Reason = false, "it may be deleted: "+in.stored.Data()
		default:
			in.Action, in.Reason = Keep, "it is already so"
			return
		}
		if in.Action, in.want.Claim = action, claim; in.State == Conflict {
			in.Outcome = Refusal(in.Key, CauseConflict, "it is claimed by %s; settle that with the transfer command first", in.Holders())
		}
	})
}

// kept returns the one claim that says all that the claims of an owned record say.
func (s Standing) kept() Claim {
	c := s.Claim
	c.Pinned, c.Protected, c.Hold = s.IsPinned(), s.IsProtected(), cmp.Or(s.Holds()...)
	if s.Locks[0].ambiguous {
		c.Cluster = Pending
	}
	return c
}
