package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// This file turns a journal into what an undo is to put back.

// turn is an entry with a value, among those of its name.
type turn struct {
	journal.Entry
	// batch numbers the name's batches.
	batch          int
	timely, chosen bool
}

// past is one record's, with what is needed to choose among those of a name.
type past struct {
	plan.Past
	// age orders records by when they came to be, the oldest first. harmedIn is the batch of the first harm.
	age, harmedIn int
	// gone is set if it was deleted or released.
	gone bool
}

// The ages of records that are older than every entry. That of any other is the batch of its first.
const (
	beforeAnEarlierUndo = -2
	beforeTheTime       = -1
)

// undoes returns the test of whether an entry is to be undone. A command's is only if it is named.
func (c Choice) undoes() func(journal.Entry) bool {
	matches, named := c.matcher(), len(c.Changes)+len(c.Actions) > 0
	return func(e journal.Entry) bool {
		return (named || e.By == journal.BySidecar || e.By == journal.ByUndo) && matches(e)
	}
}

// pastsOf returns the past of each record that has a chosen entry, at the names that the patterns match.
func (c Choice) pastsOf(entries []journal.Entry) map[zonedName][]past {
	timely, undoes, byName := c.inTime(entries), c.undoes(), map[zonedName][]turn{}
	for i, e := range entries {
		if e.Old == nil && e.New == nil || !c.HasName(e.Name) {
			continue
		}
		at, t := zonedName{e.Zone, e.Name}, turn{Entry: e, timely: timely[i], chosen: timely[i] && undoes(e)}
		if turns := byName[at]; len(turns) > 0 {
			last := turns[len(turns)-1]
			if t.batch = last.batch; !e.Time.Equal(last.Time) || e.By != last.By || e.ChangeID != last.ChangeID {
				t.batch++
			}
		}
		byName[at] = append(byName[at], t)
	}
	pasts := map[zonedName][]past{}
	for at, turns := range byName {
		for _, turns := range byRecord(withCompanions(turns)) {
			if first := slices.IndexFunc(turns, func(t turn) bool { return t.chosen }); first >= 0 {
				pasts[at] = append(pasts[at], pastOf(turns, first))
			}
		}
	}
	return pasts
}

// withCompanions also chooses what a chosen turn's batch did for the same object, or created, at the name.
func withCompanions(turns []turn) []turn {
	objects := map[int][]string{}
	for _, t := range turns {
		if t.chosen && !t.IsOfClaimOnly() {
			objects[t.batch] = append(objects[t.batch], t.Object)
		}
	}
	for i, t := range turns {
		turns[i].chosen = t.chosen || objects[t.batch] != nil && (t.Old == nil || slices.Contains(objects[t.batch], t.Object))
	}
	return turns
}

func byRecord(turns []turn) (records [][]turn) {
	index := map[record.Key]int{}
	for _, t := range turns {
		if _, known := index[t.Key]; !known {
			index[t.Key], records = len(records), append(records, nil)
		}
		records[index[t.Key]] = append(records[index[t.Key]], t)
	}
	return records
}

// pastOf takes all of a record's turns, and the index of the first that is chosen. An undo is never undone: its
// entries give no old value. If it went further back than these entries do, its value is the oldest that is known.
func pastOf(turns []turn, first int) past {
	p := past{Past: plan.Past{Key: turns[0].Key}, age: beforeTheTime}
	for i := first - 1; i >= 0 && turns[first].New == nil; i-- { // a delete begins with its release
		if turns[i].Action == string(plan.Release) {
			turns[i].chosen, first = true, i
		} else if !turns[i].IsOfClaimOnly() || turns[i].NewClaim == nil || turns[i].NewClaim.Released.IsZero() {
			break
		}
	}
	if t := turns[first]; t.Old == nil && t.By != journal.ByUndo {
		p.Created, p.age = true, t.batch
	}
	var had []record.Set
	var undone []journal.Entry
	var firstClaim *claim.Claim
	for i := first; i < len(turns); i++ {
		t := turns[i]
		if t.Old != nil && t.By != journal.ByUndo {
			had, firstClaim = append(had, *t.Old), cmp.Or(firstClaim, claimOf(t.OldClaim))
		}
		switch {
		case t.By == journal.ByUndo:
			if t.New != nil && !t.IsOfClaimOnly() && !slices.ContainsFunc(had, isRestoredAs(*t.New)) {
				p.Was.Set, firstClaim, had = t.New, claimOf(t.NewClaim), append(had, *t.New)
				p.Created, p.age = false, beforeAnEarlierUndo
			}
		case t.chosen:
			if t.Old = meantBefore(turns[:i], t); t.Harms() && p.Was.Set == nil {
				p.Was.Set, p.harmedIn = t.Old, t.batch
			}
			p.gone = p.gone || t.New == nil || t.Action == string(plan.Release)
		case !t.IsOfClaimOnly():
			p.Later = fmt.Sprintf("%s at %s", cmp.Or(strings.TrimPrefix(t.By, journal.BySidecar), t.Object, t.By),
				display.TimeText(t.Time))
			fallthrough
		case p.Later != "":
			continue
		}
		p.Later, undone = "", append(undone, turns[i].Entry)
	}
	p.Left = leftBy(undone)
	if p.Was.Set != nil {
		set := *p.Was.Set
		if set.Alias != nil {
			set.Alias = new(set.Alias.Canonical())
		}
		p.Was = plan.Version{Set: &set, Claim: firstClaim}
	}
	return p
}

// meantBefore returns a turn's old value, unless the turn only corrected it: a person's edit,
// or the work of a command in the same time. Then it returns the value before that, or else the new one.
func meantBefore(earlier []turn, t turn) *record.Set {
	var last turn
	for _, e := range slices.Backward(earlier) {
		if !e.IsOfClaimOnly() && (!e.Unknown || !plan.IsRepair(e.Reason)) {
			last = e
			break
		}
	}
	switch byCommand := last.By != journal.BySidecar && last.By != journal.ByUndo; {
	case plan.IsRepair(t.Reason) && !last.Unknown:
		return cmp.Or(last.New, t.New)
	case plan.IsRepair(t.Reason):
		return t.New
	case byCommand && last.timely && !last.chosen && last.Old != nil && t.Old != nil && t.New != nil && last.Old.Same(*t.New):
		return t.New
	}
	return t.Old
}

// isRestoredAs allows for an undo that had to make the record's health check again, or do without.
func isRestoredAs(restored record.Set) func(record.Set) bool {
	return func(old record.Set) bool {
		if old.HealthCheck != "" {
			old.HealthCheck = restored.HealthCheck
		}
		return old.Same(restored)
	}
}

// leftBy returns what the last entry left. Where outcomes are unknown, that is each state since the last known one.
func leftBy(entries []journal.Entry) (left []plan.Version) {
	for _, e := range slices.Backward(entries) {
		left = append(left, plan.Version{Set: e.New, Claim: claimOf(e.NewClaim)})
		if !e.Unknown {
			break
		}
		left = append(left, plan.Version{Set: e.Old, Claim: claimOf(e.OldClaim)})
	}
	return left
}

func claimOf(c *journal.Claim) *claim.Claim {
	if c == nil {
		return nil
	}
	return &claim.Claim{
		Owner: c.Owner, Cluster: c.Cluster, AutoID: c.AutoID, Resource: c.Resource, Protected: c.Protected,
	}
}

// chooseAmong leaves a value to put back only to those records of a name that are selected, or the other half of an
// alias that is. Of two that cannot exist together, or of which one came in the other's place, the older is put back.
func chooseAmong(pasts []past, sel survey.Selection) (chosen []plan.Past) {
	pasts = slices.Clone(pasts)
	slices.SortStableFunc(pasts, func(a, b past) int { return cmp.Compare(a.age, b.age) })
	for i := range pasts {
		p := &pasts[i]
		selected := sel.HasKey(p.Key) ||
			slices.ContainsFunc(pasts, func(o past) bool { return sel.HasKey(o.Key) && p.IsHalfOf(o.Past) })
		set := cmp.Or(p.Left[0].Set, p.Was.Set)
		for _, o := range pasts[:i] {
			switch {
			case o.Was.Set == nil || set == nil:
			case p.Created && p.age >= o.harmedIn && plan.Succeeds(*set, *o.Was.Set, o.gone):
				p.Succeeded, selected = o.Key, false
			case p.Was.Set != nil && plan.Excludes(*o.Was.Set, *p.Was.Set):
				selected = false
			}
		}
		if !selected {
			p.Was = plan.Version{}
		}
		chosen = append(chosen, p.Past)
	}
	return chosen
}
