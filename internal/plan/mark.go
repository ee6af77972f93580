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

// Owner chooses claims. With a Cluster, it leaves out those that the owner's other clusters have stamped.
type Owner struct {
	// ID is an owner id or, with no Cluster, OWNER/CLUSTER.
	ID, Cluster string
}

// Has reports whether a claim is the owner's.
func (o Owner) Has(c claim.Claim) bool {
	if o.Cluster == "" {
		return c.Names(o.ID)
	}
	return (&Rules{Owner: o.ID, Cluster: o.Cluster}).IsOurs(c)
}

func (o Owner) String() string { return claim.Claim{Owner: o.ID, Cluster: o.Cluster}.FullOwner() }

// Marking asks for a [Pin], an [Unpin] or an [Unprotect]. All else in a
// claim stays, the digest of an edited record too.
type Marking struct {
	Of     Owner
	Action Action
	Types  Types
}

func (ask Marking) decide(p planner) Plan {
	return p.operate(ask.Types, func(in *intent) {
		if !slices.ContainsFunc(in.Claims(), ask.Of.Has) {
			return
		}
		next := in.kept()
		switch {
		case ask.Action == Pin && (!next.Pinned || next.Restored):
			next.Pinned, next.Restored, in.Reason = true, false, "it stays as it is: "+in.stored.Data()
		case ask.Action == Unpin && next.Pinned:
			next.Pinned, in.Reason = false, "it follows its object again: "+in.stored.Data()
		case ask.Action == Unprotect && next.Protected:
			next.Protected, in.Reason = false, "it may be deleted: "+in.stored.Data()
		default:
			in.Action, in.Reason = Keep, "it is already so"
			return
		}
		in.Action, in.want.Claim = ask.Action, next
		if in.State == Conflict {
			in.refuseConflict()
		}
	})
}

// kept returns the one claim that says all that the claims of an owned record say.
func (s Ownership) kept() claim.Claim {
	c := s.Claim
	c.Pinned, c.Restored = s.IsPinned(), s.IsRestored()
	c.Protected = s.IsProtected()
	c.Hold = cmp.Or(s.Holds()...)
	if s.Deciding[0].ambiguous {
		c.Cluster = claim.Pending
	}
	return c
}
