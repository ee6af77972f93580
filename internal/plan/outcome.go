package plan

import (
	"fmt"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Action says what a decision does to a record.
type Action string

// The actions. Those from Keep on write nothing.
const (
	Create   Action = "create"
	Update   Action = "update"
	Delete   Action = "delete"
	Release  Action = "release"
	Hold     Action = "hold"
	TakeOver Action = "take-over"
	Adopt    Action = "adopt"
	Heal     Action = "heal"
	Disown   Action = "disown"
	Prune    Action = "prune"

	Keep   Action = "keep"
	Defer  Action = "defer"
	Refuse Action = "refuse"
)

// Cause says why a record is not as it was asked to be. Causes are metric
// labels and headings of the runbook.
type Cause string

// The causes.
const (
	CauseInvalid     Cause = "invalid"         // the endpoint cannot be written as it is
	CauseForeign     Cause = "foreign"         // the record or its claim is another owner's
	CauseLost        Cause = "lost"            // the record was ours, and another owner has taken it
	CauseUnowned     Cause = "unowned"         // the record exists, and no claim covers it
	CauseConflict    Cause = "conflict"        // its claims name more than one owner
	CauseBlocked     Cause = "blocked"         // another set, or a sibling's TTL, stands in the way
	CauseRejected    Cause = "rejected"        // Route 53 refused the change
	CauseWrite       Cause = "write_failed"    // the write failed, or its outcome is unknown
	CauseFight       Cause = "fight"           // someone keeps undoing our writes
	CauseTwin        Cause = "twin"            // someone else writes claims in our name
	CauseHeld        Cause = "held"            // the delete waits for an operator's approval
	CausePinned      Cause = "pinned"          // an operator has pinned the record
	CauseProtected   Cause = "protected"       // the record is not wanted, and its object had it protected
	CauseJournal     Cause = "journal"         // the journal cannot be written
	CauseHealth      Cause = "health_check"    // a managed health check is lacking, or cannot be deleted
	CauseUnhealthy   Cause = "unhealthy"       // a managed health check fails
	CauseZoneMissing Cause = "zone_missing"    // a filter matches no zone, or a zone with records of ours has gone
	CauseNoSync      Cause = "no_sync"         // the controller has stopped syncing
	CauseIgnored     Cause = "ignored"         // the record is written without something that its object asks for
	CauseUnreadable  Cause = "zone_unreadable" // a zone, or the list of zones, cannot be read
	CauseMismatch    Cause = "flag_mismatch"   // the controller's flags differ from ours
	CauseTooLarge    Cause = "too_large"       // the list of records would kill the controller
	CauseQueued      Cause = "queued"          // the change still waits for its turn
	CauseUnapplied   Cause = "unapplied"       // the controller does not ask for a change that is needed
	CauseInternal    Cause = "internal"        // deciding it ended in a panic
	CauseNoZone      Cause = "no_zone"         // no managed zone contains the name
	CausePolicy      Cause = "policy"          // the policy, or an unstamped claim, forbids the change
	CauseNotice      Cause = "notice"          // worth knowing, and perhaps as meant
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{
		CauseInvalid, CauseForeign, CauseUnowned, CauseConflict, CauseBlocked, CauseRejected, CauseWrite, CauseFight,
		CauseTwin, CauseHeld, CauseUnreadable, CauseMismatch, CauseTooLarge, CauseNoZone, CausePolicy, CauseNotice,
		CauseQueued, CauseUnapplied, CauseInternal, CausePinned, CauseProtected, CauseJournal, CauseHealth,
		CauseLost, CauseUnhealthy, CauseZoneMissing, CauseNoSync, CauseIgnored,
	}
}

// IsFault reports false for the causes that may well be what the operator intends.
func (c Cause) IsFault() bool { return c != CauseNoZone && c != CausePolicy && c != CauseNotice }

// Outcome is what was decided about one record, and why.
type Outcome struct {
	record.Key
	Action Action `json:"action"`
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason"`
	// Rewrite is set where a create met an existing set and became an update.
	Rewrite bool `json:"-"`
	// From is the owner from whom a take-over setting took the record.
	From string `json:"-"`
	// Old and New are the record before and after an outcome that writes.
	Old Version `json:"-"`
	New Version `json:"-"`
}

// Version is a record and its claim at one moment. Either is nil if it is not there.
type Version struct {
	Set   *record.Set
	Claim *claim.Claim
}

// Object returns the Kubernetes object that a write's claims name, or "".
func (o Outcome) Object() string {
	for _, c := range []*claim.Claim{o.New.Claim, o.Old.Claim} {
		if c != nil && c.Resource != "" {
			return c.Resource
		}
	}
	return ""
}

// IsOfClaimOnly reports whether a write leaves the record as it is.
func (o Outcome) IsOfClaimOnly() bool { return o.Old.Set == o.New.Set }

// Writes reports whether the outcome holds only once its plan has landed.
func (o Outcome) Writes() bool { return o.Action != Keep && o.Action != Defer && o.Action != Refuse }

// Refusal builds the outcome of a change that is not made.
func Refusal(key record.Key, cause Cause, format string, args ...any) Outcome {
	return Outcome{Key: key, Action: Refuse, Cause: cause, Reason: fmt.Sprintf(format, args...)}
}

func refuse(key record.Key, cause Cause, format string, args ...any) *Outcome {
	return new(Refusal(key, cause, format, args...))
}
