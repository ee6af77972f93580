// Package plan turns a request and a view of its zone into a plan. It is pure:
//
//	request.go   what is asked, and the plan that answers it
//	sync.go      what the controller asks, and what stays of that if some is refused
//	facts.go     whose each record is
//	rights.go    what our settings let us do with it
//	table.go     what becomes of it, as decide.go looks that up
//	write.go     the changes that do so
//
// Its terms:
//
//   - A record is a set that serves traffic. Its owner is an owner id, or one cluster of that.
//   - A claim is a TXT value that names an owner, and a claim set is the TXT set that it is in.
//   - A claim covers the records that its name refers to. One that covers none is an orphan.
//   - Of the claims that cover a record, the highest in rank decide.
//   - A record is edited if its claim has another record's digest. A tentative claim is then void.
//
// The view may be wrong: torn between pages, lagging, or minutes old. So a plan
// swaps each claim that it rests on for a new revision, replaces a record only as it
// was read, and creates what it took to be absent. If the view was wrong, the batch fails.
package plan

import (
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

// Memory is what a sidecar has seen earlier.
type Memory interface {
	// WasOurs reports whether the record, exactly as it is now, was last seen under a claim of ours with its digest.
	WasOurs(zone string, set record.Set) bool
	// SeemedOurs is the same for a claim with no digest, which a torn read
	// can pair with a record that it never covered.
	SeemedOurs(zone string, set record.Set) bool
	// TookFrom reports whether a take-over setting has taken the record from an owner.
	TookFrom(zone string, key record.Key, owner string) bool
	// Lookalike returns the claim that an unowned record seems to have: see [Rules.Lookalikes].
	Lookalike(zone string, key record.Key) (Lookalike, bool)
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
	// Memory is nil in a command.
	Memory Memory
}
