// Package ownership decides who holds a record, and what a request becomes.
// It is pure: a view and a request go in, a plan comes out.
//
// A record is a set that serves traffic. A claim is the TXT value that names
// its owner. One claim can cover several records, and one record can have
// several claims. A claim that covers no record is an orphan.
//
// The view may be wrong: torn between pages, lagging, or minutes old. So a plan
// never trusts it. A Route 53 batch is atomic and conditional, and every plan
// states what it assumed as conditions: it DELETEs each claim exactly as it was
// read, and CREATEs whatever it took to be absent. If the view was wrong, the
// batch fails and nothing changes. The obvious alternative, to UPSERT, checks
// nothing, and overwrites a neighbour's record whenever a read is stale.
package ownership

import (
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// View is a zone as it was last read.
type View interface {
	Zone() record.Zone
	// At returns the sets at a name, claims included. The caller must not modify them.
	At(name string) []record.Set
	// Parent returns the managed zone above this one, or nil.
	Parent() View
}

// Memory is what this process has seen earlier.
type Memory interface {
	// WasOurs reports whether the record, exactly as it is now, was last seen claimed by us.
	WasOurs(zone string, set record.Set) bool
	// TookFrom returns the holder from whom we took the record under a take-over setting, or "".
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
	Naming         Naming
	Codec          Codec
	Adopt, Policy  string
	TakeOverFrom   []string
	DeleteGrace    time.Duration
	// Plain turns claims off: the controller's registry alone knows who owns what.
	Plain bool
	// Revision returns a new random text for each claim that is written.
	Revision func() string
	// Memory may be nil.
	Memory Memory
}

// Request is all that the controller asks for at one name.
type Request struct {
	Put  []Want
	Drop []record.Key
	// Refused lists wanted records that cannot be written. Those that they would replace stay.
	Refused []record.Key
	Now     time.Time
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
	Claim Claim
	// ClaimType is the type in the name of the claim that the controller sent, if it sent one.
	ClaimType    string
	TakeOverFrom []string
}

// Replaces reports whether a dropped record makes way for another at its name.
// Neither the grace period nor the deletion guard applies to a replacement.
func (q Request) Replaces(drop record.Key) bool {
	for _, w := range q.Put {
		if w.New || w.Set.IsAddress() && drop.IsAddress() && w.Set.ID == drop.ID {
			return true
		}
	}
	return false
}
