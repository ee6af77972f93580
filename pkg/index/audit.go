package index

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Audit is how the stored records differ from those that are wanted.
type Audit struct {
	// Counts has the number of wanted copies that are "ours", "absent", "unowned" and "foreign".
	Counts map[string]int
	// Gaps has every copy that is not as it should be, in no order.
	Gaps []report.Gap
}

// Audit compares what is wanted at the managed names with what is stored. previous is what the sync
// before wanted, and unwanted has the records of ours that it did not want.
func (ix Index) Audit(wanted, previous *Wanted, unwanted []record.Key, manages func(name string) bool, now time.Time) Audit {
	a := auditor{Index: ix, previous: previous, now: now}
	counts := map[string]int{"ours": 0, "absent": 0, "unowned": 0, "foreign": 0}
	for name, records := range wanted.names {
		if !manages(name) {
			continue
		}
		copies := ix.At(name)
		for _, w := range records {
			zones := ix.Targets(w.Key, w.Pin, copies.Of(w.Key).Ours())
			for _, z := range zones {
				if z.Loaded {
					counts[a.check(z, w, copies)]++
				}
			}
			if len(zones) == 0 {
				a.note(report.Gap{Problem: report.Problem{Key: w.Key, Cause: ownership.CauseNoZone, Reason: NoZoneReason, Resource: w.Resource}, Certain: ix.complete})
			} else if w.Pin != "" {
				a.checkUnwanted(without(copies.Of(w.Key), func(c Copy) bool { return c.Zone == zones[0] }), 0)
			}
		}
	}
	for name, records := range previous.names {
		for _, w := range records {
			if !wanted.Has(w.Key) && manages(name) {
				a.checkUnwanted(ix.At(name).Of(w.Key), 0)
			}
		}
	}
	for _, key := range unwanted {
		if !wanted.Has(key) && !previous.Has(key) {
			a.checkUnwanted(ix.At(key.Name).Of(key), 1)
		}
	}
	for _, z := range ix.zones {
		if !z.Loaded && z.Err == nil {
			a.note(report.Gap{Problem: report.Problem{Zone: z.Zone().ID, Cause: ownership.CauseUnreadable,
				Reason: "zone " + z.Zone().Name + " is still being read, and nothing is written to it until then; if that lasts, look at throttles_total"}})
		}
	}
	return Audit{counts, a.found}
}

// NoZoneReason says why a record is written nowhere.
const NoZoneReason = "no managed zone is meant to hold it; check the zone filters and aws-hosted-zone-id, or set --domain-filter on the controller"

type auditor struct {
	Index
	previous *Wanted
	now      time.Time
	found    []report.Gap
}

func (a *auditor) note(gap report.Gap) { a.found = append(a.found, gap) }

func (a *auditor) check(z *consistency.Zone, w WantedRecord, copies Copies) (state string) {
	closed := func(c Copy) bool {
		return !c.IsOurs() && !a.rules.MayTake(c.Zone.View, c.Set, c.Standing, w.TakeOverFrom, a.now)
	}
	gap := report.Gap{Problem: report.Problem{Zone: z.Zone().ID, Key: w.Key, Resource: w.Resource}, Wanted: w.value}
	c, exists := copies.Of(w.Key).In(z)
	switch {
	case exists && c.IsOurs() && c.IsPinned():
		gap.Cause, gap.Reason, gap.Certain = ownership.CausePinned, ownership.PinnedReason, true
	case exists && c.IsOurs() && w.IsMetBy(c):
		return "ours"
	case exists && closed(c):
		// The controller passes over it in silence, so no apply would ever tell of it.
		why := a.rules.Explain(z.View, c.Set, c.Standing)
		gap.Cause, gap.Reason, gap.Certain = why.Cause, why.Reason, true
	case exists && a.rules.Policy == ownership.PolicyCreateOnly:
		gap.Cause, gap.Reason = ownership.CausePolicy, "--policy=create-only forbids changing a record"
	case !exists:
		// The controller creates nothing beside a record that is not its own, if it manages that
		// record's type. We cannot see which types those are, so the rarer ones get a sync's grace.
		if i := slices.IndexFunc(copies, func(c Copy) bool {
			return c.Set.ID == w.ID && closed(c) && (c.Set.IsAddress() && w.IsAddress() || a.previous.Has(w.Key))
		}); i >= 0 {
			c := copies[i]
			gap.Cause, gap.Certain = ownership.CauseBlocked, true
			gap.Reason = "the controller will not create it beside " + c.Set.String() + " in zone " + c.ZoneID() + ": " + a.rules.Explain(c.Zone.View, c.Set, c.Standing).Reason
		}
	}
	a.note(gap)
	switch {
	case !exists:
		return "absent"
	case c.IsOurs():
		return "ours"
	case c.State == ownership.Unowned:
		return "unowned"
	}
	return "foreign"
}

// checkUnwanted notes our copies of a record that has not been wanted for so many earlier syncs.
func (a *auditor) checkUnwanted(copies Copies, age int) {
	for _, c := range copies.Ours() {
		gap := report.Gap{Problem: report.Problem{Zone: c.ZoneID(), Key: c.Set.Key, Cause: ownership.CausePolicy}, Age: age}
		switch {
		case a.rules.Plain:
			continue // whose it is, only the controller knows
		case c.IsPinned():
			gap.Cause, gap.Reason, gap.Certain = ownership.CausePinned, ownership.PinnedReason, true
		case a.rules.Policy != ownership.PolicySync:
			gap.Reason = "--policy=" + a.rules.Policy + " forbids deletes"
		case c.IsProtected():
			gap.Cause, gap.Reason, gap.Certain = ownership.CauseProtected, ownership.ProtectedReason, true
		case c.State == ownership.Unstamped:
			gap.Reason = ownership.UnstampedReason
		case a.now.Before(c.Claim.Released):
			gap.Reason = "it is released, and is deleted after " + c.Claim.Released.UTC().Format(time.RFC3339) + " unless another cluster takes it"
		case !c.Set.IsAddress() && c.IsShared():
			gap.Reason = "it lies under an old untyped claim of ours, and the controller does not manage its type; if it is not ours, run the disown command with --type"
		default:
			gap.Cause = ""
		}
		a.note(gap)
	}
}
