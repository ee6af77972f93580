package plan

import (
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// The table says what becomes of one record. Each pair of a situation and a
// right has one row, and docs/design/rules.md is tested against it.

// situation is how a record compares with what is asked.
type situation uint16

const (
	absent      situation = 1 << iota // wanted, and not there
	same                              // wanted, and as wanted
	differs                           // wanted, with other values
	obstacle                          // it cannot exist beside a wanted record
	replaced                          // not wanted, and another is wanted in its place
	leaving                           // not wanted, and its grace period has not begun
	inGrace                           // not wanted, and within its grace period
	misweighted                       // not wanted, before or within its grace period, and its weight is not that of [planner.weightInGrace]
	unwanted                          // not wanted, and there is no grace period, or no more
	tooMany                           // not wanted, and the deletion guard holds its delete
	unjudged                          // not wanted, and the deletion guard has not seen it
	gone                              // not wanted, and not there

	dropped = replaced | leaving | inGrace | misweighted | unwanted | tooMany | unjudged
	present = same | differs | obstacle | dropped
)

// right is what a record's claims and our settings let us do with it.
type right uint32

const (
	noClaim    right = 1 << iota // of a record that is not there
	orphan                       // likewise, and a claim is left for it
	ours                         // and the claim says what it should
	outdated                     // ours, but the claim needs other labels, or can be confirmed
	unstamped                    // see [Unstamped]
	edited                       // ours, but see [Ownership.Edited]
	pinned                       // ours, but see [Ownership.IsPinned]
	protected                    // ours, not wanted, and see [Ownership.IsProtected]
	onHold                       // ours, not wanted, and stamped with a hold that is not approved
	released                     // another's, and in its grace period
	named                        // another's, whom a take-over setting names
	foreign                      // another's
	closed                       // its claims disagree, or a traffic policy made it
	wasOurs                      // nobody's, and see [Memory.WasOurs]
	seemedOurs                   // nobody's, and see [Memory.SeemedOurs]
	matchable                    // nobody's, with --adopt=matching
	adoptable                    // nobody's, with --adopt=always
	unowned                      // nobody's

	takeable = released | named | wasOurs | seemedOurs | matchable | adoptable
)

// effect is what a row does to the record. Its claims follow.
type effect uint8

const (
	untouched effect = iota
	written          // forbidden by --policy=create-only if the record exists
	removed          // forbidden by every policy but sync
)

// row is one case. A refusal gets its reason from [Rules.Explain].
type row struct {
	situation
	right
	action Action
	effect
	cause  Cause
	reason string
}

var table = []row{
	{absent, noClaim, Create, written, "", "{wanted}"},
	{absent, orphan, Create, written, "", "{wanted}, over a claim that {owner} left"},

	{same, ours, Keep, untouched, "", "it is already as wanted"},
	{same, outdated | unstamped | edited, Update, untouched, "", "only its claim changes: {wanted}"},
	{same, released | named, TakeOver, untouched, "", "it was owned by {owner}"},
	{same, wasOurs | seemedOurs, Heal, untouched, "", "its claim had gone, and the record is as we left it"},
	{same, matchable | adoptable, Adopt, untouched, "", "nobody owned it, and it equals what is wanted"},

	{differs, ours | outdated | unstamped, Update, written, "", "{wanted}"},
	{differs, edited, Update, written, "", "{wanted}" + repairMark + "{stored}"},
	{differs, released | named, TakeOver, written, "", "it was owned by {owner}"},
	{differs, wasOurs, Heal, written, "", "its claim had gone, and the record was as we left it: {wanted}"},
	{differs, adoptable, Adopt, written, "", "nobody owned it, and --adopt=always: {wanted} in place of {stored}"},
	{differs, seemedOurs | matchable, Refuse, untouched, "", ""},

	{obstacle, unstamped, Delete, removed, "", replacedReason},
	{obstacle, released | named, TakeOver, removed, "", "it was owned by {owner}, and makes way for a wanted record"},
	{obstacle, wasOurs | adoptable, Adopt, removed, "", "nobody owned it, and it makes way for a wanted record: {stored}"},
	{obstacle, ours | outdated | edited | pinned | protected | onHold | seemedOurs | matchable, Refuse, untouched, "", ""},

	{same | differs | obstacle, foreign | unowned, Refuse, untouched, "", ""},
	{same | differs | dropped, pinned, Defer, untouched, CausePinned, "{pin}"},
	{present, closed, Refuse, untouched, "", ""},

	{replaced, ours | outdated, Delete, removed, "", replacedReason},
	{leaving, ours | outdated, Release, untouched, "", "any sidecar may take it until {until}"},
	{inGrace, ours | outdated, Defer, untouched, "", "it is released until {until}"},
	{misweighted, ours | outdated, Release, written, "", "any sidecar may take it until {until}, and it leaves the traffic to any live sibling: {wanted}"},
	{unwanted, ours | outdated, Delete, removed, "", "it is no longer wanted"},
	{tooMany, ours | outdated, Hold, untouched, "", "its delete waits for approval, under the hold {hold}"},
	{unjudged, ours | outdated, Defer, untouched, "", "it has only just shown up, so the next sync judges its delete"},
	{dropped, onHold, Defer, untouched, CauseHeld, onHoldReason},
	{dropped, protected, Defer, untouched, CauseProtected, protectedReason},
	{dropped, unstamped, Defer, untouched, CausePolicy, unstampedReason},
	{dropped, edited, Defer, untouched, CauseHeld, editedReason},
	{dropped, released | named | foreign, Keep, untouched, "", "we no longer want it, and it has passed to {owner}"},
	{dropped, wasOurs | seemedOurs | matchable | adoptable | unowned, Refuse, untouched, "", ""},

	{gone, noClaim, Keep, untouched, "", "it is already gone"},
	{gone, orphan, Prune, removed, "", "it is already gone, and its claim goes too"},
}

// Journals keep these words, and an undo goes by them. So they must not change.
const (
	repairMark     = "; someone had changed it to "
	replacedReason = "it is replaced"
	movedReason    = "it is meant for another zone"
)

// IsRepair reports whether a reason is that for writing over a person's edit.
func IsRepair(reason string) bool { return strings.Contains(reason, repairMark) }

// IsSuperseded reports whether a reason is that for deleting a record whose name goes on answering.
func IsSuperseded(reason string) bool { return reason == replacedReason || reason == movedReason }

// Why a record of ours is left as it is.
const (
	unstampedReason = "this cluster never asked for it, so it is not deleted; " +
		"want it once, or run `webhook disown {name}`"
	editedReason = "someone has changed or remade it since we wrote it, so it is not deleted; " +
		"to delete it run `webhook approve-deletes`, and to keep it `webhook disown {name}`"
	pinnedReason = "it is pinned, so it stays as it is; " +
		"once its object says what you want, run `webhook unpin {name}`, which also ends a drain"
	restoredReason = "an undo has put it back, and pinned it; that ends once an object wants it as it stands, " +
		"or with `webhook unpin {name}`"
	protectedReason = "it is protected, so it is not deleted; " +
		"want it once without the annotation webhook-protect, or run `webhook unprotect {name}`"
	onHoldReason = "its delete is held; want it again, or run `webhook approve-deletes`"
)

// about fills in a reason that has no field but the name.
func about(key record.Key, reason string) string {
	return intent{Outcome: Outcome{Key: key}}.fillIn(reason)
}

// UnstampedReason says why an unstamped record is not deleted.
func UnstampedReason(key record.Key) string { return about(key, unstampedReason) }

// PinnedReason says how to let go of a pinned record.
func (s Ownership) PinnedReason(key record.Key) string {
	if s.IsRestored() {
		return about(key, restoredReason)
	}
	return about(key, pinnedReason)
}

// ProtectedReason says why a protected record is not deleted.
func ProtectedReason(key record.Key) string { return about(key, protectedReason) }

// lookUp refuses a case that has no row. The tests show that there is none.
func lookUp(s situation, r right) row {
	for _, row := range table {
		if row.situation&s != 0 && row.right&r != 0 {
			return row
		}
	}
	return row{action: Refuse}
}
