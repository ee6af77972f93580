// Package journal keeps the latest changes to records, with their old values, in a file or a ConfigMap.
//
// An entry is one change to one record. A write is the entries of one Route 53 batch: it is stored
// before the batch is sent, and again when its outcome is known. docs/design/journal.md defines the format.
package journal

import (
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Claim is what a record's claim said.
type Claim struct {
	Owner     string    `json:"owner,omitempty"`
	Cluster   string    `json:"cluster,omitempty"`
	AutoID    string    `json:"autoId,omitempty"`
	Resource  string    `json:"resource,omitempty"`
	Hold      string    `json:"hold,omitempty"`
	Protected bool      `json:"protected,omitempty"`
	Pinned    bool      `json:"pinned,omitempty"`
	Released  time.Time `json:"released,omitzero"`
}

// Who has written. Any other command is there by its name too.
const BySidecar, ByUndo = "sidecar", "undo"

// Entry is one change to one record.
type Entry struct {
	Time time.Time `json:"time"`
	// Zone is the hosted zone's id.
	Zone string `json:"zone"`
	record.Key
	Action string `json:"action"`
	Reason string `json:"reason,omitempty"`
	// Object is the Kubernetes object behind the record, like ingress/shop/web.
	Object string `json:"object,omitempty"`
	// By is who wrote: "sidecar", or a command's name.
	By string `json:"by"`
	// Old and New are nil where the record is absent. If they are equal, only the claim changed.
	// If both are nil, an orphan claim was removed.
	Old      *record.Set `json:"old,omitempty"`
	New      *record.Set `json:"new,omitempty"`
	OldClaim *Claim      `json:"oldClaim,omitempty"`
	NewClaim *Claim      `json:"newClaim,omitempty"`
	// OldCheck is the managed health check that Old named, and New does not.
	OldCheck *Check `json:"oldCheck,omitempty"`
	// Cipher tells the key that the writer encrypts claims with from any other. Older entries have none.
	Cipher string `json:"-"`
	// ChangeID is Route 53's. It may be empty though the write landed.
	ChangeID string `json:"changeId,omitempty"`
	// Unknown says that nobody learnt whether the write landed.
	Unknown bool `json:"unknown,omitempty"`
}

// IsOfClaimOnly reports whether the record stayed as it was.
func (e Entry) IsOfClaimOnly() bool {
	return e.Old == nil && e.New == nil || e.Old != nil && e.New != nil && e.Old.Same(*e.New)
}

// Harms reports whether the change did away with an old value, or began to.
func (e Entry) Harms() bool {
	return e.Old != nil && (!e.IsOfClaimOnly() || e.Action == string(plan.Release))
}
