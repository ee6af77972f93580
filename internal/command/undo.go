package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// Undoing says which changes are to be undone.
type Undoing struct {
	Choice
	Journal journal.History
	// Failing is why the journal may lack the newest changes, if it may.
	Failing string
	// Vouched says that the naming flags are right, whatever the zones suggest.
	Vouched bool
	// Cipher is that of the running sidecar, if it was asked.
	Cipher string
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
	r := &Repair{zones: z, unknowns: u.unknowns()}
	if err := cmp.Or(u.check(u.Journal.Entries), u.checkPatterns()); err != nil {
		if len(r.unknowns) == 0 {
			return nil, err
		}
		r.notes = []string{err.Error() + "."} // what was meant may be among the missing
		return r, nil
	}
	chosen := restoration{}
	for at, pasts := range u.pastsOf(u.Journal.Entries) {
		if z.Filter.Match(at.name) {
			chosen[at] = chooseAmong(pasts, u.Selection)
		}
	}
	todo := maps.Clone(chosen)
	maps.DeleteFunc(todo, func(_ zonedName, pasts []plan.Past) bool { return !slices.ContainsFunc(pasts, isPutBack) })
	r.notes = u.leftAlone(chosen)
	if len(todo) == 0 {
		return r, nil
	}
	s, err := u.survey(ctx, r, todo)
	if err == nil {
		err = u.checkFlags(ctx, r, s, todo)
	}
	if err != nil {
		return nil, err
	}
	r.requests, r.warning = todo.requests(), todo.warning()
	r.lostChecks = r.findLostChecks(ctx, s, todo, u.Journal.Entries)
	return r, nil
}

// unknowns says which changes of the time the journal may lack.
func (u Undoing) unknowns() (texts []string) {
	if u.Failing != "" {
		texts = append(texts, "The newest changes may be missing, and cannot be undone until the journal has them. "+
			"The sidecar's log has their old values, in the lines with msg=changed. "+u.Failing)
	}
	since := u.Since
	matches := u.matcher()
	if first := slices.IndexFunc(u.Journal.Entries, matches); len(u.Changes) > 0 && first >= 0 {
		since = u.Journal.Entries[first].Time
	}
	for _, gap := range u.Journal.GapsSince(since) {
		if gap.Why != journal.Thinned {
			texts = append(texts, describeGap(gap)+" Those cannot be undone.")
		}
	}
	return texts
}

// survey reads the zones in which something is to be put back, and takes the rest out of the restoration.
func (u Undoing) survey(ctx context.Context, r *Repair, todo restoration) (*survey.Survey, error) {
	unseen, names := map[string]bool{}, []string{}
	for at := range todo {
		unseen[at.zone], names = true, append(names, at.name)
	}
	zones := u.Zones
	if len(zones) == 0 {
		zones = slices.Collect(maps.Keys(unseen))
	}
	s, err := surveyWhole(ctx, r.zones, survey.Selection{Zones: zones}, survey.At(zones, names))
	if errors.Is(err, survey.ErrNoZone) && len(u.Zones) == 0 {
		err = fmt.Errorf("the changes were made in %s, which cannot be seen from here; "+
			"check the credentials and the zone filters", zoneList(unseen))
	}
	if err != nil {
		return nil, err
	}
	for _, zone := range s.Zones {
		if u.HasZone(zone) {
			delete(unseen, zone.ID)
		}
	}
	maps.DeleteFunc(todo, func(at zonedName, _ []plan.Past) bool { return unseen[at.zone] })
	if len(unseen) > 0 && len(u.Zones) == 0 {
		r.unknowns = append(r.unknowns, fmt.Sprintf("Changes in %s are not undone, since that cannot be seen from here; "+
			"check the credentials and the zone filters.", zoneList(unseen)))
	}
	return s, nil
}

// leftAlone counts what is of the time, and stays all the same.
func (u Undoing) leftAlone(chosen restoration) (notes []string) {
	fresh := 0
	for _, pasts := range chosen {
		fresh += u.countStaying(pasts)
	}
	if fresh > 0 {
		notes = append(notes, fmt.Sprintf("Left alone: %s created in that time.",
			display.Count(fresh, "record that was", "records that were")))
	}
	timely, matches, undoes, byCommand := u.inTime(u.Journal.Entries), u.matcher(), u.undoes(), map[string]int{}
	for i, e := range u.Journal.Entries {
		if timely[i] && e.Harms() && u.HasKey(e.Key) && matches(e) && !undoes(e) {
			byCommand[e.By]++
		}
	}
	for _, by := range slices.Sorted(maps.Keys(byCommand)) {
		notes = append(notes, fmt.Sprintf("Left alone: %s by the command %s; --action=%[2]s takes that back.",
			display.Count(byCommand[by], "change", "changes"), by))
	}
	return notes
}

func zoneList(ids map[string]bool) string {
	return "zone " + strings.Join(slices.Sorted(maps.Keys(ids)), " and ")
}

// checkPatterns takes a pattern that matches no entry for a mistake, in the pattern or in the time.
func (u Undoing) checkPatterns() error {
	if slices.ContainsFunc(u.Actions, func(action string) bool { return matchesWord(action, journal.ByUndo) }) {
		return errors.New("an undo is never undone; the unpin command lets its records follow their objects")
	}
	entries, timely := u.Journal.Entries, u.inTime(u.Journal.Entries)
	var names []string
	for i, e := range entries {
		if timely[i] && !isNote(e) {
			names = append(names, e.Name)
		}
	}
	missed := u.Unmatched(names)
	if len(missed) == 0 {
		return nil
	}
	if last := lastIndex(entries, func(e journal.Entry) bool { return missed[0].Matches(e.Name) && !isNote(e) }); last >= 0 {
		return u.tooOld(strconv.Quote(missed[0].Text), entries[last])
	}
	return survey.NothingMatches(missed[0], "change in the journal")
}

// countStaying counts the selected records of a name that are new, and in nothing's way.
func (u Undoing) countStaying(pasts []plan.Past) (n int) {
	for _, p := range pasts {
		if left := p.Left[0].Set; p.Created && !isPutBack(p) && left != nil && u.HasKey(p.Key) &&
			p.Succeeded == (record.Key{}) &&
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
	const pinned = "What is put back is pinned until an object wants it as it stands. The unpin command lets go sooner."
	const unpinned = "A record that has no claim, as without the txt registry, cannot be pinned: restore its object " +
		"or stop the controller first, or that may change it again."
	switch {
	case !claimless:
		return pinned
	case !claimed:
		return unpinned
	}
	return pinned + " " + unpinned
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
