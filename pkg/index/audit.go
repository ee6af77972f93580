package index

import (
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Audit is how the wanted records stand in the zones that they belong in.
type Audit struct {
	// Counts has the number of copies that are "ours", "absent", "unowned" and "foreign".
	Counts map[string]int
	// Problems has the wanted records that are someone else's, in no order.
	// The controller passes over those in silence, so no apply would ever tell of them.
	Problems []report.Problem
}

// Audit compares what is wanted at the managed names with what is stored. previous is what the sync before wanted.
func (ix Index) Audit(wanted, previous *Wanted, manages func(name string) bool, now time.Time) Audit {
	a := auditor{rules: ix.rules, previous: previous, now: now}
	counts := map[string]int{"ours": 0, "absent": 0, "unowned": 0, "foreign": 0}
	for name, records := range wanted.names {
		if !manages(name) {
			continue
		}
		copies := ix.At(name)
		for _, w := range records {
			for _, z := range ix.Targets(w.Key, w.Pin, nil) {
				if z.Loaded {
					counts[a.check(z, w, copies)]++
				}
			}
		}
	}
	return Audit{counts, a.found}
}

type auditor struct {
	rules    *ownership.Rules
	previous *Wanted
	now      time.Time
	found    []report.Problem
}

func (a *auditor) check(z *consistency.Zone, w WantedRecord, copies Copies) (state string) {
	closed := func(c Copy) bool {
		return !c.IsOurs() && !a.rules.MayTake(c.Zone.View, c.Set, c.Standing, w.TakeOverFrom, a.now)
	}
	note := func(cause ownership.Cause, reason string) {
		a.found = append(a.found, report.Problem{Zone: z.Zone().ID, Key: w.Key, Cause: cause, Reason: reason, Resource: w.Resource})
	}
	if c, ok := copies.Of(w.Key).In(z); ok {
		if c.IsOurs() {
			return "ours"
		}
		if closed(c) {
			why := a.rules.Explain(z.View, c.Set, c.Standing)
			note(why.Cause, why.Reason)
		}
		if c.State == ownership.Unowned {
			return "unowned"
		}
		return "foreign"
	}
	// The controller creates nothing beside a record that is not its own, if it manages that
	// record's type. We cannot see which types those are, so the rarer ones get a sync's grace.
	for _, c := range copies {
		if c.Set.ID == w.ID && closed(c) && (c.Set.IsAddress() && w.IsAddress() || a.previous.Has(w.Key)) {
			why := a.rules.Explain(c.Zone.View, c.Set, c.Standing)
			note(ownership.CauseBlocked, "the controller will not create it beside "+c.Set.String()+" in zone "+c.ZoneID()+": "+why.Reason)
			break
		}
	}
	return "absent"
}
