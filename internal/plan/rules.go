// Package ownership decides who holds a record, and what a request becomes. It is pure:
//
//	view ─▶ facts ──▶ table ───▶ intents ──▶ transaction
//	        facts.go  rights.go  decide.go   write.go
//	        locks.go  table.go   intent.go   leftover.go
//
// Its terms:
//
//   - A record is a set that serves traffic. Its owner is an owner, or one cluster of an owner.
//   - A claim is a TXT value that names an owner, and a claim set is the TXT set that it is in.
//   - A claim set covers the records that its name refers to. One that covers none is an orphan.
//   - Of the claim sets that cover a record, the highest in rank decide. The others are leftovers.
//   - A record is edited if its claim has another record's digest.
//   - A tentative claim of an edited record is void: it covers nothing, and is removed.
//   - To swap a claim set is to replace it under a new revision.
//   - An unasked record is a record that the request is not about.
//   - To anchor a record is to give it typed claim sets of its own, for the owner that it has.
//
// The view may be wrong: torn between pages, lagging, or minutes old. So a plan
// swaps the claim sets that it rests on, replaces a record only as it was read, and
// creates what it took to be absent. If the view was wrong, the batch fails.
package plan

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// View is a zone as it was last read.
type View interface {
	Zone() record.Zone
	// At returns the sets at a name, claims included. The caller must not modify them.
	At(name string) []record.Set
	// Parent returns the managed zone above this one, or nil.
	Parent() View
	// Above returns every managed zone that encloses this one and has been read, as it is cached.
	Above() []View
}

// Memory is what this process has seen earlier.
type Memory interface {
	// WasOurs reports whether the record, exactly as it is now, was last seen under a claim of ours with its digest.
	WasOurs(zone string, set record.Set) bool
	// TookFrom returns the owner from whom we took the record under a take-over setting, or "".
	TookFrom(zone string, key record.Key) string
}

// The values of --adopt.
const (
	AdoptNever    = "never"
	AdoptMatching = "matching"
	AdoptAlways   = "always"
)

// The values of --policy.
const (
	PolicySync       = "sync"
	PolicyUpsertOnly = "upsert-only"
	PolicyCreateOnly = "create-only"
)

// Rules holds the settings that decisions depend on.
type Rules struct {
	Owner, Cluster string
	// AutoID, which may be nil, returns the automatic id of this cluster, or "". With a Cluster there is none.
	AutoID        func() string
	Naming        claim.Naming
	Codec         claim.Codec
	Adopt, Policy string
	TakeOverFrom  []string
	DeleteGrace   time.Duration
	// Plain turns claims off: the controller's registry alone knows who owns what.
	Plain bool
	// Revision returns a new random text for each claim that is written.
	Revision func() string
	// Memory may be nil.
	Memory Memory
	// SeemedOurs, which may be nil, is [Memory.WasOurs] for a claim with no digest.
	// A torn read can pair such a claim with a record that it never covered.
	SeemedOurs func(zone string, set record.Set) bool
	// EverTookFrom, which may be nil, is [Memory.TookFrom] for the earlier owners too. Without it, three clusters could take a record in turn for ever.
	EverTookFrom func(zone string, key record.Key, owner string) bool
	// Lookalike, which may be nil, returns the claim that an unowned record seems to have: see [Rules.Lookalikes].
	Lookalike func(zone string, key record.Key) (Lookalike, bool)
}

// Request is all that the controller asks for at one name.
type Request struct {
	Put  []Want
	Drop []record.Key
	// Refused lists wanted records that cannot be written. Those that they would replace stay.
	Refused []record.Key
	// Unjudged has the drops in which the deletion guard saw nothing to delete. If a fresh read shows more, that stays.
	Unjudged []record.Key
	// Approved holds the edited records that an operator has allowed to be deleted.
	Approved []record.Set
	// Holds has the drops that are not to be made, but stamped with the id of a hold.
	Holds map[record.Key]string
	// ApprovedHolds has the ids of the holds whose deletes may go ahead.
	ApprovedHolds []string
	Now           time.Time
	// Revision, if set, is used in place of a new one. The in-tree provider deletes
	// a claim from every zone by one value, so the zones of a name must share it.
	Revision string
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

// Replaces reports whether a dropped record makes way for another at its name: a new
// one that has its type or cannot exist beside it, or an A in place of an AAAA. Neither
// the grace period nor the deletion guard applies to a replacement.
func (q Request) Replaces(drop record.Key) bool {
	return slices.ContainsFunc(q.Put, func(w Want) bool {
		if w.Set.Type == record.A && drop.Type == record.AAAA {
			return w.New || w.Set.ID == drop.ID
		}
		return (w.Set.Type == record.CNAME) != (drop.Type == record.CNAME) || w.New && w.Set.Type == drop.Type
	})
}
