package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// Undoing says which changes are to be undone.
type Undoing struct {
	Selection survey.Selection
	Journal   journal.History
	Since     time.Time
	// Vouched says that the naming flags and the key are right, whatever the zones suggest.
	Vouched bool
}

// restoration holds, by name, the pasts of the records where something is to be put back.
type restoration map[zonedName][]plan.Past

// each yields the records that are to be put back, in no order.
func (r restoration) each(yield func(zone string, p plan.Past) bool) {
	for at, pasts := range r {
		for _, p := range pasts {
			if p.Was.Set != nil && !yield(at.zone, p) {
				return
			}
		}
	}
}

func isPutBack(p plan.Past) bool { return p.Was.Set != nil }

// Undo plans to put back what was updated, released or deleted, and to pin it.
func Undo(ctx context.Context, z survey.Zones, u Undoing) (*Repair, error) {
	pasts := pastsSince(u.Journal.Entries, u.Since)
	if err := u.checkPatterns(pasts); err != nil {
		return nil, err
	}
	s, err := surveyWhole(ctx, z, u.Selection, survey.Selection{})
	if err != nil {
		return nil, err
	}
	todo, unseen, fresh := restoration{}, map[string]bool{}, 0
	for at, known := range pasts {
		chosen := chooseAmong(known, u.Selection)
		i := slices.IndexFunc(s.Zones, func(zone record.Zone) bool { return zone.ID == at.zone })
		switch {
		case i < 0 && len(u.Selection.Zones) == 0 && slices.ContainsFunc(chosen, isPutBack):
			unseen[at.zone] = true
		case i < 0 || !u.Selection.HasZone(s.Zones[i]) || !z.Filter.Match(at.name):
		case slices.ContainsFunc(chosen, isPutBack):
			todo[at] = chosen
			fallthrough
		default:
			fresh += u.countStaying(chosen)
		}
	}
	if len(todo) == 0 && len(unseen) > 0 {
		return nil, fmt.Errorf("the changes were made in %s, which cannot be seen from here; "+
			"check the credentials and the zone filters", zoneList(unseen))
	}
	r := &Repair{zones: z, requests: todo.requests(), notes: gaps(u.Journal, u.Since)}
	if !u.Vouched {
		unchecked, err := checkNaming(z, s, todo, u.Journal.Entries)
		if err != nil {
			return nil, fmt.Errorf("%w; or add --any-naming if the flags are right", err)
		}
		r.notes = append(r.notes, unchecked...)
	}
	if len(unseen) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("Changes in %s are not undone, since that cannot be seen from here; "+
			"check the credentials and the zone filters.", zoneList(unseen)))
	}
	if fresh > 0 {
		r.notes = append(r.notes, fmt.Sprintf("Left alone: %s created in that time.",
			display.Count(fresh, "record that was", "records that were")))
	}
	r.lostChecks = r.findLostChecks(ctx, s, todo, u.Journal.Entries)
	r.warning = todo.warning()
	return r, nil
}

func zoneList(ids map[string]bool) string {
	return "zone " + strings.Join(slices.Sorted(maps.Keys(ids)), " and ")
}

// checkPatterns takes a pattern that matches no entry for a mistake, in the pattern or in the time.
func (u Undoing) checkPatterns(pasts map[zonedName][]past) error {
	var names []string
	for at := range pasts {
		names = append(names, at.name)
	}
	missed := u.Selection.Unmatched(names)
	if len(missed) == 0 {
		return nil
	}
	for _, e := range slices.Backward(u.Journal.Entries) {
		if missed[0].Matches(e.Name) && e.Time.Before(u.Since) && !isNote(e) {
			return fmt.Errorf("%q matches no change since %s, and its last was at %s; give a longer --since",
				missed[0].Text, display.TimeText(u.Since), display.TimeText(e.Time))
		}
	}
	err := survey.NothingMatches(missed[0], "change in the journal")
	for _, gap := range gaps(u.Journal, u.Since) {
		err = fmt.Errorf("%w\n%s", err, gap)
	}
	return err
}

// countStaying counts the selected records of a name that are new, and in nothing's way.
func (u Undoing) countStaying(pasts []plan.Past) (n int) {
	for _, p := range pasts {
		if left := p.Left[0].Set; p.Created && !isPutBack(p) && left != nil && u.Selection.HasKey(p.Key) &&
			!slices.ContainsFunc(pasts,
				func(o plan.Past) bool { return isPutBack(o) && plan.Excludes(*o.Was.Set, *left) }) {
			n++
		}
	}
	return n
}

func (r restoration) warning() string {
	claimed, claimless := false, false
	for _, p := range r.each {
		left := p.Left[0]
		has := left.Claim != nil || left.Set == nil && p.Was.Claim != nil
		claimed, claimless = claimed || has, claimless || !has
	}
	const unpinned = "A record that has no claim, as without the txt registry, cannot be pinned: restore its object " +
		"or stop the controller first, or that may change it again."
	switch {
	case !claimless:
		return "What is put back is pinned. " + pinNote
	case !claimed:
		return unpinned
	}
	return pinNote + " " + unpinned
}

// requests returns one for each name.
func (r restoration) requests() (requests []plan.Request) {
	byName := func(a, b zonedName) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.zone, b.zone)) }
	for _, at := range slices.SortedFunc(maps.Keys(r), byName) {
		q := plan.Request{Zone: at.zone, Name: at.name, Ask: plan.Undoing{Pasts: r[at]}}
		for _, p := range r[at] {
			if isPutBack(p) {
				q.Keys = append(q.Keys, p.Key)
			}
		}
		requests = append(requests, q)
	}
	return requests
}
