package command

import (
	"fmt"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// History is the changes that a journal holds for some records.
type History struct {
	Changes []Change `json:"changes"`
	// Trimmed is set if the journal may have dropped changes of the time that was asked for.
	Trimmed bool `json:"trimmed"`
	// Damaged and Lost are those of [journal.History].
	Damaged int      `json:"damaged"`
	Lost    int      `json:"lost"`
	Notes   []string `json:"notes,omitempty"`
}

// Change is an entry of the journal.
type Change struct {
	journal.Entry
	// ClaimOnly is set if the record stayed as it was.
	ClaimOnly bool `json:"claimOnly,omitempty"`
}

func isOfClaimOnly(e journal.Entry) bool {
	return e.Old == nil && e.New == nil || e.Old != nil && e.New != nil && e.Old.Same(*e.New)
}

// isNote reports whether an entry stands for no write: a hold has begun or ended unstamped, or a record was lost.
func isNote(e journal.Entry) bool {
	action := plan.Action(e.Action)
	return e.Old == nil && e.New == nil && (action == plan.Hold || action == plan.Keep || action == status.LostAction)
}

// mayNotHaveLanded reports whether the change is a write whose outcome is unknown.
func (c Change) mayNotHaveLanded() bool { return c.Unknown && !isNote(c.Entry) }

// HistoryOf returns the changes to the chosen records since a time, which may be zero.
func HistoryOf(all journal.History, sel survey.Selection, since time.Time) History {
	h := History{Changes: []Change{}, Damaged: all.Damaged, Lost: all.Lost}
	for _, e := range all.Entries {
		if !e.Time.Before(since) && sel.HasKey(e.Key) {
			h.Changes = append(h.Changes, Change{e, isOfClaimOnly(e) && !isNote(e)})
		}
	}
	h.Trimmed, h.Notes = isTrimmed(all, since), gaps(all, since)
	return h
}

func isTrimmed(all journal.History, since time.Time) bool {
	return all.Trimmed && (len(all.Entries) == 0 || !all.Entries[0].Time.Before(since))
}

// gaps says which changes since a time the journal may lack.
func gaps(all journal.History, since time.Time) (notes []string) {
	switch {
	case !isTrimmed(all, since):
	case len(all.Entries) == 0:
		notes = append(notes, "The journal has dropped all its entries.")
	default:
		notes = append(notes, fmt.Sprintf("The journal has dropped its older entries, and now begins at %s. "+
			"Changes up to then are missing.", display.TimeText(all.Entries[0].Time)))
	}
	if all.Damaged > 0 {
		notes = append(notes, fmt.Sprintf("The journal is damaged in %s, and the changes there are missing.",
			display.Count(all.Damaged, "place", "places")))
	}
	if all.Lost > 0 {
		notes = append(notes, fmt.Sprintf("The journal lacks %s from a time when it could not be written.",
			display.Count(all.Lost, "change", "changes")))
	}
	return notes
}

// OK is always true: a journal that cannot be read is an error.
func (History) OK() bool { return true }

// Describe gives the changes as a table, the oldest first.
func (h History) Describe(p *display.Page) {
	changes := h.Changes
	if earlier := len(changes) - display.Many; earlier > 0 && !p.All {
		p.Say(fmt.Sprintf("%s not listed (--all lists them).",
			display.Count(earlier, "earlier change is", "earlier changes are")))
		changes = changes[earlier:]
	}
	if len(changes) == 0 {
		p.Say("The journal holds no such change.")
	} else {
		p.Table(display.Many,
			"TIME", "ZONE", "RECORD", "ACTION", "OLD", "NEW", "OBJECT", "BY", "CHANGE", "REASON")
	}
	for _, c := range changes {
		action := c.Action
		switch {
		case c.mayNotHaveLanded():
			action += " (outcome unknown)"
		case isNote(c.Entry) && c.NewClaim != nil && c.NewClaim.Hold != "":
			action += " (" + c.NewClaim.Hold + " begins)"
		}
		old, next := c.values()
		p.Row(display.TimeText(c.Time), c.Zone, c.String(), action, old, next, c.Object, c.By, c.ChangeID, c.Reason)
	}
	if slices.ContainsFunc(h.Changes, Change.mayNotHaveLanded) {
		p.Say("Where the outcome is unknown, the write may or may not have landed; " +
			"the explain command shows the record as it is.")
	}
	for _, note := range h.Notes {
		p.Say(note)
	}
}

// values spells the old and the new record, so that they differ if the records do.
func (c Change) values() (old, next string) {
	spell := func(s *record.Set, as func(record.Set) string) string {
		if s == nil {
			return ""
		}
		return as(*s)
	}
	old, next = spell(c.Old, record.Set.Data), spell(c.New, record.Set.Data)
	switch {
	case isNote(c.Entry):
		return "", "(nothing was written)"
	case c.ClaimOnly:
		return old, "(only the claim changed)"
	case old == next:
		return spell(c.Old, record.Set.Detail), spell(c.New, record.Set.Detail)
	}
	return old, next
}
