package plan

import (
	"cmp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
)

// The actions that set or clear a mark on a claim. Only an operator's command takes them.
const (
	Pin       Action = "pin"
	Unpin     Action = "unpin"
	Unprotect Action = "unprotect"
)

// Mark does a [Pin], an [Unpin] or an [Unprotect] to the records at a name that have
// a chosen claim. All else in the claim stays, the digest of an edited record too.
func (r *Rules) Mark(v View, name string, types []string, chosen func(claim.Claim) bool, action Action) Plan {
	return r.operate(v, name, types, func(in *intent) {
		if !slices.ContainsFunc(in.Claims(), chosen) {
			return
		}
		next := in.kept()
		switch {
		case action == Pin && !next.Pinned:
			next.Pinned, in.Reason = true, "it stays as it is: "+in.stored.Data()
		case action == Unpin && next.Pinned:
			next.Pinned, in.Reason = false, "it follows its object again: "+in.stored.Data()
		case action == Unprotect && next.Protected:
			next.Protected, in.Reason = false, "it may be deleted: "+in.stored.Data()
		default:
			in.Action, in.Reason = Keep, "it is already so"
			return
		}
		if in.Action, in.want.Claim = action, next; in.State == Conflict {
			in.Outcome = Refusal(in.Key, CauseConflict, "it is claimed by %s; settle that with the transfer command first", in.Owners())
		}
	})
}

// kept returns the one claim that says all that the claims of an owned record say.
func (s Ownership) kept() claim.Claim {
	c := s.Claim
	c.Pinned, c.Protected, c.Hold = s.IsPinned(), s.IsProtected(), cmp.Or(s.Holds()...)
	if s.Deciding[0].ambiguous {
		c.Cluster = claim.Pending
	}
	return c
}
