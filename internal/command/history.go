package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// History is the changes that a journal holds for some records.
type History struct {
	Changes []Change `json:"changes"`
	// Trimmed is set if the journal may have dropped changes of the time that was asked for.
	Trimmed bool `json:"trimmed"`
	// Damaged counts the parts of that time that cannot be read, and Lost the changes that could not be stored.
	Damaged int      `json:"damaged"`
	Lost    int      `json:"lost"`
	Notes   []string `json:"notes,omitempty"`
	// Unread says why some of several journals are left out.
	Unread []string `json:"unread,omitempty"`

	merged bool
}

// Change is an entry of the journal.
type Change struct {
	// Cluster is set if several journals were asked for.
	Cluster string `json:"cluster,omitempty"`
	journal.Entry
	// ClaimOnly is set if the record stayed as it was.
	ClaimOnly bool `json:"claimOnly,omitempty"`
}

// isNote reports whether an entry stands for no write: a hold has begun or ended unstamped, or a record was lost.
func isNote(e journal.Entry) bool {
	action := plan.Action(e.Action)
	return e.Old == nil && e.New == nil && (action == plan.Hold || action == plan.Keep || action == status.LostAction)
}

// mayNotHaveLanded reports whether the change is a write whose outcome is unknown.
func (c Change) mayNotHaveLanded() bool { return c.Unknown && !isNote(c.Entry) }

// Journal is that of one cluster, or why it cannot be read.
type Journal struct {
	Cluster string
	journal.History
	Err error
}

// HistoryOf returns the chosen changes of some journals, in the order of their times. It fails if none can be read.
func HistoryOf(journals []Journal, c Choice) (History, error) {
	if len(journals) == 1 && journals[0].Err != nil {
		return History{}, journals[0].Err
	}
	h := History{Changes: []Change{}, merged: len(journals) > 1}
	var all []journal.Entry
	for _, j := range journals {
		if !h.merged {
			j.Cluster = ""
		}
		if j.Err != nil {
			h.Unread = append(h.Unread, j.Cluster+": "+j.Err.Error())
			continue
		}
		h.add(j, c)
		all = append(all, j.Entries...)
	}
	if len(h.Unread) == len(journals) {
		return History{}, errors.New(strings.Join(h.Unread, "\n"))
	}
	if h.merged {
		slices.SortStableFunc(h.Changes, func(a, b Change) int { return a.Time.Compare(b.Time) })
	}
	if len(h.Unread) > 0 {
		return h, nil // what is chosen may be in one of those
	}
	return h, c.check(all)
}

func (h *History) add(j Journal, c Choice) {
	timely, matches := c.inTime(j.Entries), c.matcher()
	for i, e := range j.Entries {
		if timely[i] && c.HasKey(e.Key) && matches(e) {
			h.Changes = append(h.Changes, Change{j.Cluster, e, e.IsOfClaimOnly() && !isNote(e)})
		}
	}
	for _, gap := range j.GapsSince(c.Since) {
		h.Notes = append(h.Notes, strings.TrimPrefix(j.Cluster+": "+describeGap(gap), ": "))
		h.Lost += gap.Count
		h.Trimmed = h.Trimmed || gap.Why == journal.Dropped || gap.Why == journal.Thinned
		if gap.Why == journal.Damaged {
			h.Damaged++
		}
	}
}

func describeGap(gap journal.Gap) string {
	when := "at its end"
	if !gap.End.IsZero() {
		when = "up to " + display.TimeText(gap.End)
	}
	switch {
	case gap.Why == journal.Dropped:
		return "The journal has dropped its older entries, so changes " + when + " are missing."
	case gap.Why == journal.Thinned:
		return "The journal is full, so of the changes " + when + " it has kept only those with an old value."
	case gap.Why == journal.Damaged:
		return "The journal is damaged, so some changes " + when + " are missing."
	case gap.Count == 0:
		return "The journal could not be written when a sidecar started, so changes " + when + " may be missing."
	}
	return fmt.Sprintf("The journal lacks %s %s, from a time when it could not be written.",
		display.Count(gap.Count, "change", "changes"), when)
}

// OK reports whether every journal could be read.
func (h History) OK() bool { return len(h.Unread) == 0 }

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
			h.cells("TIME", "CLUSTER", "ZONE", "RECORD", "ACTION", "OLD", "NEW", "OBJECT", "BY", "CHANGE", "REASON")...)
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
		p.Row(h.cells(display.TimeText(c.Time), c.Cluster, c.Zone, c.String(), action, old, next, c.Object, c.By,
			c.ChangeID, c.Reason)...)
	}
	if slices.ContainsFunc(h.Changes, Change.mayNotHaveLanded) {
		p.Say("Where the outcome is unknown, the write may or may not have landed; " +
			"the explain command shows the record as it is.")
	}
	for _, note := range h.Notes {
		p.Say(note)
	}
	for _, why := range h.Unread {
		p.Say("Not shown, " + why)
	}
}

// cells leaves out the second, which is the cluster, if there is only one.
func (h History) cells(cells ...string) []string {
	if h.merged {
		return cells
	}
	return slices.Delete(cells, 1, 2)
}

// values spells the old and the new record, so that they differ if the records do.
func (c Change) values() (old, next string) {
	old, next = record.Contrast(c.Old, c.New)
	switch {
	case isNote(c.Entry):
		return "", "(nothing was written)"
	case c.ClaimOnly:
		return old, "(only the claim changed)"
	}
	return old, next
}
