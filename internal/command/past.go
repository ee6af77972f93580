package command

import (
	"cmp"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// This file turns a journal into what an undo is to put back.

// ByUndo is who the journal says has written, for the undo command.
const ByUndo = "undo"

type zonedName struct{ zone, name string }

// past is one record's, with what is needed to choose among those of a name.
type past struct {
	plan.Past
	// age orders records by when they came to be, the oldest first.
	age int
}

// The ages of records that are older than every entry. That of any other is the index of its first.
const (
	beforeAnEarlierUndo = -2
	beforeTheTime       = -1
)

// pastsSince returns the past of each record that has an entry since a time.
func pastsSince(entries []journal.Entry, since time.Time) map[zonedName][]past {
	byRecord := map[record.Place][]journal.Entry{}
	order := []record.Place{}
	ages := map[record.Place]int{}
	for i, e := range entries {
		if e.Time.Before(since) || e.Old == nil && e.New == nil {
			continue
		}
		at := e.In(e.Zone)
		byRecord[at] = append(byRecord[at], e)
		if len(byRecord[at]) == 1 {
			order, ages[at] = append(order, at), i
		}
	}
	pasts := map[zonedName][]past{}
	for _, at := range order {
		name := zonedName{at.Zone, at.Name}
		pasts[name] = append(pasts[name], pastOf(byRecord[at], ages[at]))
	}
	return pasts
}

// pastOf takes a record's entries, and the index of the first. An undo is never undone: its entries give
// no old value. If it went further back than these entries do, its value is the oldest that is known.
func pastOf(entries []journal.Entry, first int) past {
	p := past{plan.Past{Key: entries[0].Key, Left: leftBy(entries)}, beforeTheTime}
	if entries[0].Old == nil && entries[0].By != ByUndo {
		p.Created, p.age = true, first
	}
	var oldest plan.Version
	var had []record.Set
	harmed := false
	for _, e := range entries {
		switch {
		case e.By != ByUndo && e.Old != nil:
			oldest.Set, oldest.Claim = cmp.Or(oldest.Set, e.Old), cmp.Or(oldest.Claim, claimOf(e.OldClaim))
			had = append(had, *e.Old)
			harmed = harmed || !isOfClaimOnly(e) || e.Action == string(plan.Release)
		case e.By == ByUndo && e.New != nil && !isOfClaimOnly(e) && !slices.ContainsFunc(had, isRestoredAs(*e.New)):
			oldest, harmed = plan.Version{Set: e.New, Claim: claimOf(e.NewClaim)}, true
			had = append(had, *e.New)
			p.Created = false
			p.age = beforeAnEarlierUndo
		}
	}
	if harmed {
		set := *oldest.Set
		if set.Alias != nil {
			set.Alias = new(set.Alias.Canonical())
		}
		p.Was = plan.Version{Set: &set, Claim: oldest.Claim}
	}
	return p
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

// chooseAmong leaves a value to put back only to those records of a name that are selected, or the other
// half of an alias that is. Of two that cannot exist together, the older one is put back.
func chooseAmong(pasts []past, sel survey.Selection) (chosen []plan.Past) {
	pasts = slices.Clone(pasts)
	slices.SortStableFunc(pasts, func(a, b past) int { return cmp.Compare(a.age, b.age) })
	for _, p := range pasts {
		selected := sel.HasKey(p.Key) ||
			slices.ContainsFunc(pasts, func(o past) bool { return sel.HasKey(o.Key) && p.IsHalfOf(o.Past) })
		if !selected || p.Was.Set != nil && slices.ContainsFunc(chosen, func(o plan.Past) bool {
			return o.Was.Set != nil && plan.Excludes(*o.Was.Set, *p.Was.Set)
		}) {
			p.Was = plan.Version{}
		}
		chosen = append(chosen, p.Past)
	}
	return chosen
}
