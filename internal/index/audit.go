package index

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Audit is how the stored records differ from those that are wanted.
type Audit struct {
	// Counts has the number of wanted copies that are "ours", "absent", "unowned" and "foreign".
	Counts map[string]int
	// Differences has every copy that is not as it should be, in no order.
	Differences []status.Difference
}

// Auditor compares what is wanted with what is stored.
type Auditor struct {
	ix               Cursor
	rules            *plan.Rules
	wanted, previous *Wanted
	skips            func(recordType string) bool
	now              time.Time
	Audit
}

// NewAuditor begins an audit. previous is what the sync before wanted, and skips tells the types that the controller leaves alone.
func (ix Index) NewAuditor(wanted, previous *Wanted, skips func(recordType string) bool, now time.Time) *Auditor {
	counts := map[string]int{"ours": 0, "absent": 0, "unowned": 0, "foreign": 0}
	return &Auditor{Cursor{Index: ix}, ix.rules, wanted, previous, skips, now, Audit{Counts: counts}}
}

// Finish adds the records of ours that are not wanted, and the zones. unwanted has those that the sync before did not want.
func (a *Auditor) Finish(unwanted []record.Key, manages func(name string) bool) Audit {
	for name, records := range a.previous.Changed(a.wanted) {
		for _, w := range records {
			if !a.wanted.Has(w.Key) && manages(name) {
				a.checkUnwanted(a.ix.At(name).Of(w.Key), 0)
			}
		}
	}
	for _, key := range unwanted {
		if !a.wanted.Has(key) && !a.previous.Has(key) && !a.skips(key.Type) {
			a.checkUnwanted(a.ix.At(key.Name).Of(key), 1)
		}
	}
	for _, z := range a.ix.zones {
		if !z.Loaded && z.Err == nil {
			a.note(status.Difference{Problem: status.Problem{Zone: z.Zone().ID, Cause: plan.CauseUnreadable,
				Reason: "zone " + z.Zone().Name + " is still being read, and nothing is written to it until then; if that lasts, look at throttles_total"}})
		}
	}
	return a.Audit
}

// NoZoneReason says why a record is written nowhere.
const NoZoneReason = "no managed zone is meant to hold it; check the zone filters and aws-hosted-zone-id, or set --domain-filter on the controller"

func (a *Auditor) note(difference status.Difference) {
	a.Differences = append(a.Differences, difference)
}

// Check compares the wanted records of one name. It returns the number of their copies
// if it finds no gap, and otherwise 0. Only a gap depends on more than the views.
func (a *Auditor) Check(name string) (met int) {
	copies, differences := a.ix.At(name), len(a.Differences)
	for _, w := range a.wanted.At(name) {
		zones := a.ix.Targets(w.Key, w.Pin, copies.Of(w.Key).Ours())
		if w.Private {
			zones = PrivateOf(zones)
		}
		for _, z := range zones {
			if z.Loaded {
				a.Counts[a.check(z, w, copies)]++
				met++
			}
		}
		if len(zones) == 0 {
			a.note(status.Difference{Problem: status.Problem{Key: w.Key, Cause: plan.CauseNoZone, Reason: NoZoneReason, Resource: w.Resource}, Certain: a.ix.complete})
		} else if w.Pin != "" {
			a.checkLeaving(copies.Of(w.Key), zones[0])
		}
	}
	if len(a.Differences) > differences {
		return 0
	}
	return met
}

func (a *Auditor) check(z *consistency.Zone, w WantedRecord, copies Copies) (state string) {
	closed := func(c Copy) bool {
		return !c.IsOurs() && !a.rules.MayTake(c.Zone.View, c.Set, c.Ownership, w.TakeOverFrom, a.now)
	}
	difference := status.Difference{Problem: status.Problem{Zone: z.Zone().ID, Key: w.Key, Resource: w.Resource}, Wanted: w.value}
	c, exists := copies.Of(w.Key).In(z)
	switch {
	case exists && c.IsOurs() && c.IsPinned():
		difference.Cause, difference.Reason, difference.Certain = plan.CausePinned, plan.PinnedReason, true
	case exists && c.IsOurs() && w.IsMetBy(c):
		return "ours"
	case exists && closed(c):
		// The controller passes over it in silence, so no apply would ever tell of it.
		why := a.rules.Explain(z.View, c.Set, c.Ownership)
		difference.Cause, difference.Reason, difference.Certain = why.Cause, why.Reason, true
	case exists && a.rules.Policy == plan.PolicyCreateOnly:
		difference.Cause, difference.Reason = plan.CausePolicy, "--policy=create-only forbids changing a record"
	case !exists && len(copies.Of(w.Key).Ours()) == 0:
		// The controller creates nothing beside a record that is not its own, if it manages that
		// record's type. We may not know which types those are, so the rarer ones get a sync's grace.
		if i := slices.IndexFunc(copies, func(c Copy) bool {
			return c.Set.ID == w.ID && closed(c) && !a.skips(c.Set.Type) && (c.Set.IsAddress() && w.IsAddress() || a.previous.Has(w.Key))
		}); i >= 0 {
			c := copies[i]
			difference.Cause, difference.Certain = plan.CauseBlocked, true
			difference.Reason = "the controller will not create it beside " + c.Set.String() + " in zone " + c.ZoneID() + ": " + a.rules.Explain(c.Zone.View, c.Set, c.Ownership).Reason
		}
	}
	a.note(difference)
	switch {
	case !exists:
		return "absent"
	case c.IsOurs():
		return "ours"
	case c.State == plan.Unowned:
		return "unowned"
	}
	return "foreign"
}

// checkLeaving notes our copies of a record outside the one zone that it is meant for. They go only once it is there.
func (a *Auditor) checkLeaving(copies Copies, home *consistency.Zone) {
	others := Copies(without(copies, func(c Copy) bool { return c.Zone == home }))
	if _, arrived := copies.Ours().In(home); arrived {
		a.checkUnwanted(others, 0)
		return
	}
	for _, c := range others.Ours() {
		if a.rules.NeverWanted(c.Ownership) { // it would stay all the same
			a.checkUnwanted(Copies{c}, 0)
			continue
		}
		reason := "it stays until the record can be written in zone " + home.Zone().ID
		a.note(status.Difference{Problem: status.Problem{Zone: c.ZoneID(), Key: c.Set.Key, Cause: plan.CauseBlocked, Reason: reason}})
	}
}

// checkUnwanted notes our copies of a record that has not been wanted for so many earlier syncs.
func (a *Auditor) checkUnwanted(copies Copies, age int) {
	for _, c := range copies.Ours() {
		difference := status.Difference{Problem: status.Problem{Zone: c.ZoneID(), Key: c.Set.Key, Cause: plan.CausePolicy}, Age: age}
		switch {
		case a.rules.Plain:
			continue // whose it is, only the controller knows
		case a.rules.Policy == plan.PolicySync && a.rules.NeverWanted(c.Ownership) && (c.Set.IsAddress() || !c.IsShared()):
			difference.Cause, difference.Reason, difference.Certain = plan.CauseTwin, a.rules.NeverWantedReason(), true
		case c.IsPinned():
			difference.Cause, difference.Reason, difference.Certain = plan.CausePinned, plan.PinnedReason, true
		case a.rules.Policy != plan.PolicySync:
			difference.Reason = "--policy=" + a.rules.Policy + " forbids deletes"
		case c.IsProtected():
			difference.Cause, difference.Reason, difference.Certain = plan.CauseProtected, plan.ProtectedReason, true
		case c.State == plan.Unstamped:
			difference.Reason = plan.UnstampedReason
		case a.now.Before(c.Claim.Released):
			difference.Reason = "it is released, and is deleted after " + c.Claim.Released.UTC().Format(time.RFC3339) + " unless another cluster takes it"
		case !c.Set.IsAddress() && c.IsShared():
			difference.Reason = "it lies under an old untyped claim of ours, and the controller does not manage its type; if it is not ours, run the disown command with --type"
		default:
			difference.Cause = ""
		}
		a.note(difference)
	}
}
