package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Audit is how the stored records differ from those that are wanted.
type Audit struct {
	// Counts has the number of wanted copies that are "ours", "absent", "unowned" and "foreign".
	Counts map[string]int
	// Differences has every copy that is not as it should be, in no order.
	Differences []Difference
	// Unreachable has the records that are as wanted, and that no resolver will ask for.
	Unreachable []Problem
	// owned has the wanted records that are ours, for each zone that has been read.
	owned map[string]owned
}

// Comparison is what an audit compares.
type Comparison struct {
	Rules *plan.Rules
	Zones consistency.Snapshot
	// Previous is what the sync before wanted, and Unwanted has the records of ours that it did not.
	Wanted, Previous *index.Wanted
	Unwanted         []record.Key
	// Manages tells the names, and Skips the types, that the controller does and does not see to.
	Manages, Skips func(string) bool
	// AwaitsRead tells the names whose claims were read later than their records.
	AwaitsRead func(zone, name string) bool
	Now        time.Time
}

type auditor struct {
	Comparison
	found Audit
	ix    index.Index
}

// Audit compares what is wanted with what is stored.
func (c Comparison) Audit() Audit {
	a := &auditor{Comparison: c, ix: index.New(c.Rules, c.Zones)}
	a.found.Counts = map[string]int{"ours": 0, "absent": 0, "unowned": 0, "foreign": 0}
	a.found.owned = map[string]owned{}
	for _, z := range c.Zones.Zones {
		if z.Loaded {
			a.found.owned[z.Zone().ID] = owned{z.Zone(), map[uint64]struct{}{}}
		}
	}
	for name := range c.Wanted.Names {
		if c.Manages(name) {
			a.checkWanted(name)
		}
	}
	for name, records := range c.Previous.Changed(c.Wanted) {
		copies := a.ix.At(name)
		for _, w := range records {
			if !c.Wanted.Has(w.Key) && c.Manages(name) {
				a.checkUnwanted(copies.Of(w.Key), 0)
			}
		}
	}
	byName := index.Cursor{Index: a.ix}
	for _, key := range c.Unwanted {
		if !c.Wanted.Has(key) && !c.Previous.Has(key) && !c.Skips(key.Type) {
			a.checkUnwanted(byName.At(key.Name).Of(key), 1)
		}
	}
	for _, z := range c.Zones.Zones {
		if !z.Loaded && z.Err == nil {
			reason := "zone " + z.Zone().Name + " is still being read, and nothing is written to it until then; " +
				"if that lasts, look at throttles_total"
			a.note(Difference{Problem: Problem{Zone: z.Zone().ID, Cause: plan.CauseUnreadable, Reason: reason}})
		}
	}
	return a.found
}

// NoZoneReason says why a record is written nowhere.
const NoZoneReason = "no managed zone is meant to hold it; check the zone filters and aws-hosted-zone-id, " +
	"or set --domain-filter on the controller"

func (a *auditor) note(d Difference) {
	a.found.Differences = append(a.found.Differences, d)
}

func (a *auditor) checkWanted(name string) {
	copies := a.ix.At(name)
	for _, w := range a.Wanted.At(name) {
		zones := a.ix.Targets(w.Key, w.Pin, copies.Of(w.Key).Ours())
		if w.Private {
			zones = index.PrivateOf(zones)
		}
		for _, z := range zones {
			if !z.Loaded {
				continue
			}
			state := a.check(z, w, copies.Within(w.Horizon()))
			a.found.Counts[state]++
			if state == "ours" {
				a.found.owned[z.Zone().ID].add(w.Key)
				a.checkDelegation(z, w)
			}
		}
		if len(zones) == 0 {
			a.note(Difference{Problem: a.withoutZone(w), Certain: a.ix.IsComplete()})
		} else if w.Pin != "" {
			a.checkLeaving(w, copies.Of(w.Key), zones[0])
		}
	}
}

// withoutZone says why a record is written nowhere. Its zone may well be another instance's.
func (a *auditor) withoutZone(w index.WantedRecord) Problem {
	p := Problem{Key: w.Key, Cause: plan.CauseNoZone, Reason: NoZoneReason, Resource: w.Resource}
	var nearest consistency.LeftOut
	for _, z := range a.Zones.LeftOut {
		meant := record.InZone(w.Name, z.Name) && (w.Pin == "" || strings.EqualFold(w.Pin, z.ID))
		if meant && len(z.Name) > len(nearest.Name) {
			nearest = z
		}
	}
	switch suitable := a.ix.Suitable(w.Key); {
	case nearest.ID != "":
		p.Reason = "no managed zone is meant to hold it; " + whyLeftOut(nearest)
	case w.Pin != "" && len(suitable) > 0 && a.ix.IsComplete():
		p.Cause = plan.CauseInvalid
		p.Reason = fmt.Sprintf("aws-hosted-zone-id is %q, and no zone with that id can hold the name; "+
			"name one that can, such as %s, or remove the annotation", w.Pin, suitable[0].Zone().ID)
	}
	return p
}

// checkDelegation notes a record that lies under an NS record of its zone.
func (a *auditor) checkDelegation(z *consistency.Zone, w index.WantedRecord) {
	ns, delegated := index.Delegation(z, w.Key)
	if !delegated || w.Type == "DS" || slices.Contains(ns.CanonicalValues(), w.Name) ||
		!slices.Contains(a.ix.Suitable(w.Key), z) {
		return
	}
	a.found.Unreachable = append(a.found.Unreachable, Problem{
		Zone: z.Zone().ID, Key: w.Key, Cause: plan.CauseBlocked, Resource: w.Resource,
		Reason: fmt.Sprintf("it is written, but resolvers never see it; zone %s delegates %s to other name servers, "+
			"so let this sidecar manage the zone there, or delete that NS record", z.Zone().Name, ns.Name),
	})
}

func (a *auditor) check(z *consistency.Zone, w index.WantedRecord, copies index.Copies) (state string) {
	closed := func(c index.Copy) bool {
		return !c.IsOurs() && !a.Rules.MayTake(c.Zone.View, c.Set, c.Ownership, w.TakeOverFrom, a.Now)
	}
	d := Difference{Problem: Problem{Zone: z.Zone().ID, Key: w.Key, Resource: w.Resource}, Wanted: w.Value()}
	c, exists := copies.Of(w.Key).In(z)
	switch {
	case exists && c.IsOurs() && c.IsRestored() && w.IsMetBy(c) && a.Rules.Policy != plan.PolicyCreateOnly:
		// This sync ends the pin.
	case exists && c.IsOurs() && c.IsPinned():
		d.Cause = plan.CausePinned
		d.Reason = c.PinnedReason(d.Key)
		d.Certain = true
	case exists && c.IsOurs() && w.IsMetBy(c):
		return "ours"
	case exists && c.State == plan.Unowned && closed(c) && a.AwaitsRead(z.Zone().ID, w.Name):
		d.Cause, d.Reason, d.Certain = plan.CauseQueued, "it has no claim, and waits to be read afresh", true
	case exists && closed(c):
		// The controller passes over it in silence, so no apply would ever tell of it.
		why := a.Rules.Explain(z.View, c.Set, c.Ownership)
		d.Cause, d.Reason, d.Certain = why.Cause, why.Reason, true
		if isAnothers(c) && why.Cause != plan.CauseFight {
			d.owner = c.Owners()
		}
	case exists && a.Rules.Policy == plan.PolicyCreateOnly:
		d.Cause, d.Reason = plan.CausePolicy, "--policy=create-only forbids changing a record"
	case !exists && len(copies.Of(w.Key).Ours()) == 0:
		// The controller creates nothing beside a record that is not its own, if it manages that
		// record's type. We may not know which types those are, so the rarer ones get a sync's grace.
		if i := slices.IndexFunc(copies, func(c index.Copy) bool {
			return c.Set.ID == w.ID && closed(c) && !a.Skips(c.Set.Type) &&
				(c.Set.IsAddress() && w.IsAddress() || a.Previous.Has(w.Key))
		}); i >= 0 {
			c := copies[i]
			d.Cause, d.Certain = plan.CauseBlocked, true
			d.Reason = "the controller will not create it beside " + c.Set.String() + " in zone " +
				c.ZoneID() + ": " + a.Rules.Explain(c.Zone.View, c.Set, c.Ownership).Reason
			if isAnothers(c) && c.Zone == z && c.Set.IsAddress() && w.IsAddress() {
				d.owner = c.Owners()
			}
		}
	}
	a.note(d)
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

// isAnothers leaves out claims that disagree or cannot be read, which may well be ours.
func isAnothers(c index.Copy) bool { return c.State == plan.Foreign && !c.Claim.Unreadable() }

// LeavingReason is the format of why a copy stays in a zone that it is not meant for. It takes the id of the other.
const LeavingReason = "it stays until the record can be written in zone %s"

// checkLeaving notes our copies of a record outside the one zone that it is meant for. They go only once it is there.
func (a *auditor) checkLeaving(w index.WantedRecord, copies index.Copies, home *consistency.Zone) {
	others := slices.DeleteFunc(slices.Clone(copies), func(c index.Copy) bool { return a.Wanted.HasIn(c.ZoneID(), w.Key) })
	if _, arrived := copies.Ours().In(home); arrived || w.Split {
		a.checkUnwanted(others, 0)
		return
	}
	for _, c := range others.Ours() {
		if a.Rules.NeverWanted(c.Ownership) { // it would stay all the same
			a.checkUnwanted(index.Copies{c}, 0)
			continue
		}
		reason := fmt.Sprintf(LeavingReason, home.Zone().ID)
		a.note(Difference{Problem: Problem{Zone: c.ZoneID(), Key: c.Set.Key, Cause: plan.CauseBlocked, Reason: reason}})
	}
}

// checkUnwanted notes our copies of a record that has not been wanted for so many earlier syncs.
func (a *auditor) checkUnwanted(copies index.Copies, age int) {
	for _, c := range copies.Ours() {
		d := Difference{Problem: Problem{Zone: c.ZoneID(), Key: c.Set.Key, Cause: plan.CausePolicy}, Age: age}
		switch {
		case a.Rules.Plain:
			continue // whose it is, only the controller knows
		case a.Rules.Policy == plan.PolicySync && a.Rules.NeverWanted(c.Ownership) &&
			(c.Set.IsAddress() || !c.IsShared()):
			d.Cause = plan.CauseTwin
			d.Reason = a.Rules.NeverWantedReason(d.Key)
			d.Certain = true
		case c.IsPinned():
			d.Cause = plan.CausePinned
			d.Reason = c.PinnedReason(d.Key)
			d.Certain = true
		case a.Rules.Policy != plan.PolicySync:
			d.Reason = "--policy=" + a.Rules.Policy + " forbids deletes"
		case c.IsProtected():
			d.Cause = plan.CauseProtected
			d.Reason = plan.ProtectedReason(d.Key)
			d.Certain = true
		case c.State == plan.Unstamped:
			d.Reason = plan.UnstampedReason(d.Key)
		case a.Now.Before(c.Claim.Released):
			d.Reason = "it is released, and is deleted after " + c.Claim.Released.UTC().Format(time.RFC3339) +
				" unless another cluster takes it"
		case !c.Set.IsAddress() && c.IsShared():
			d.Reason = "it lies under an old untyped claim of ours, and the controller does not manage its type; " +
				"if it is not ours, run `webhook disown --type=" + d.Type + " " + display.Literal(d.Name) + "`"
		default:
			d.Cause = ""
		}
		a.note(d)
	}
}
