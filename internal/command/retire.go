package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Retiring says whose records are to be deleted.
type Retiring struct {
	Selection Selection
	// From is an owner id, or OWNER/CLUSTER.
	From string
	// TakeDown lets a name stop resolving.
	TakeDown bool
}

const retireNote = "If this owner's external-dns runs again, it creates its records anew, at their full weight. " +
	"Unless you know that it is gone for good, drain it instead."

// retirement is a [Retiring] with what the zones hold.
type retirement struct {
	Retiring
	*survey
	*Repair
	access   Zones
	eviction plan.Eviction
}

// Retire plans to delete an owner's records and claims, and then what it kept beside them.
func (z Zones) Retire(ctx context.Context, t Retiring) (*Repair, error) {
	s, err := z.surveyAll(ctx, t.Selection)
	if err != nil {
		return nil, err
	}
	r := retirement{t, s, &Repair{zones: z, warning: retireNote}, z, plan.Eviction{From: t.From, Types: t.Selection.types, Revision: z.Rules.Revision()}}
	chosen := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return !t.Selection.has(e) })
	strays := z.chosenStrays(s, t.Selection)
	r.addRecords(chosen)
	if len(t.Selection.types) == 0 {
		r.addLeftovers(chosen)
		r.addOrphans(strays)
	}
	peaks, accounts := r.peakTasks(), r.findChecks(ctx)
	hasChecks := slices.ContainsFunc(accounts, func(a account) bool { return len(a.checks) > 0 })
	missed := t.Selection.unmatched(append(namesOf(chosen), z.namesOfStrays(strays)...))
	switch {
	case len(r.tasks) > 0 || (len(peaks) > 0 || hasChecks) && r.isLeftEmpty(nil):
	case len(missed) > 0 && s.knows(t.From):
		return nil, nothingMatches(missed[0], "record or claim")
	default:
		return nil, Owner{ID: t.From}.whyUnowned(chosen, s.ownsNone(t.From, chosen))
	}
	for _, p := range missed { // an interrupted run may have removed it
		r.notes = append(r.notes, fmt.Sprintf("%q matches no record or claim, or no longer.", p.text))
	}
	r.notes = append(r.notes, passedOver(chosen, t.From)...)
	r.sequels = append(r.sequels, func(ctx context.Context, before []Step, write bool) ([]Step, error) {
		switch {
		case !r.isLeftEmpty(before): // the peaks still guard the rest
			return nil, nil
		case write:
			return r.round(ctx, peaks, len(before))
		}
		return r.rehearse(peaks), nil
	}, func(ctx context.Context, before []Step, write bool) ([]Step, error) {
		return nil, r.dropChecks(ctx, accounts, before, write)
	})
	return r.Repair, nil
}

// addRecords adds a task for each name. An alias within a zone goes before its target.
func (r retirement) addRecords(chosen []entry) {
	owned, rules := slices.DeleteFunc(slices.Clone(chosen), func(e entry) bool { return !ownedBy(r.From)(e) }), r.access.Rules
	aliases := map[zonedName][]string{}
	for _, e := range owned {
		if e.Alias != nil && e.Alias.Zone == e.zone.ID {
			target := zonedName{e.zone.ID, record.Name(e.Alias.Target)}
			aliases[target] = append(aliases[target], e.Name)
		}
	}
	r.tasks = r.access.repair(owned, func(v plan.View, name string) plan.Plan {
		return rules.Retire(v, name, plan.Retirement{Eviction: r.eviction, Named: r.Selection.spellsOut(name), TakeDown: r.TakeDown})
	}).tasks
	depths := map[zonedName]int{}
	var depth func(at zonedName) int
	depth = func(at zonedName) int {
		if _, known := depths[at]; !known {
			depths[at] = 0 // ends a loop
			for _, alias := range aliases[at] {
				depths[at] = max(depths[at], depth(zonedName{at.zone, alias})+1)
			}
		}
		return depths[at]
	}
	for i, task := range r.tasks {
		r.tasks[i].Last = depth(zonedName{task.Zone, task.Name}) > 0
	}
	slices.SortStableFunc(r.tasks, func(a, b consistency.Task) int {
		return cmp.Compare(depths[zonedName{a.Zone, a.Name}], depths[zonedName{b.Zone, b.Name}])
	})
}

func (r retirement) isAllTheirs(cs plan.ClaimSet) bool {
	return !slices.ContainsFunc(cs.Claims, func(c claim.Claim) bool { return !c.Names(r.From) })
}

// addLeftovers adds the owner's outranked claims on the records of others. One that also covers a record of its own goes with that.
func (r retirement) addLeftovers(chosen []entry) {
	taken, rules := map[located]bool{}, r.access.Rules
	for _, e := range r.entries {
		for _, cs := range slices.Concat(e.Deciding, e.Outranked) {
			if ownedBy(r.From)(e) {
				taken[located{e.zone.ID, cs.Key}] = true
			}
		}
	}
	for _, e := range chosen {
		for _, cs := range e.Outranked {
			if at := (located{e.zone.ID, cs.Key}); r.isAllTheirs(cs) && !taken[at] {
				taken[at] = true
				r.tasks = append(r.tasks, consistency.Task{Zone: e.zone.ID, Name: cs.Name, Keys: []record.Key{cs.Key},
					Decide: func(v plan.View) plan.Plan { return rules.DropLeftover(v, e.Key, cs.Key, r.eviction) }})
			}
		}
	}
}

func (r retirement) addOrphans(strays []*stray) {
	for _, st := range strays {
		if st.flags == "" && r.isAllTheirs(st.ClaimSet) {
			r.tasks = append(r.tasks, r.access.pruneTask(st))
		}
	}
}

// owners returns each owner and cluster id that the retired sidecars may have had.
func (r retirement) owners() []claim.Claim {
	owners := ownersNamed(r.From)
	for _, c := range r.claims {
		if c.Names(r.From) && !slices.ContainsFunc(owners, func(h claim.Claim) bool { return h.Owner == c.Owner && h.Cluster == c.Cluster }) {
			owners = append(owners, claim.Claim{Owner: c.Owner, Cluster: c.Cluster})
		}
	}
	return owners
}

// peakTasks returns a task for each set of peaks that the owner has.
func (r retirement) peakTasks() (tasks []consistency.Task) {
	z, owners := r.access, r.owners()
	z.Store.Read(func(snap consistency.Snapshot) {
		for _, zone := range snap.Zones {
			for _, owner := range owners {
				decide := func(v plan.View) plan.Plan { return z.Rules.DropPeaks(v, owner) }
				if found := decide(zone.View).Outcomes; len(found) > 0 && r.Selection.hasZone(zone.Zone()) {
					tasks = append(tasks, consistency.Task{Zone: zone.Zone().ID, Name: found[0].Name, Keys: []record.Key{found[0].Key}, Decide: decide})
				}
			}
		}
	})
	return tasks
}

func deletedBy(steps []Step) map[located]bool {
	deleted := map[located]bool{}
	for _, step := range steps {
		if step.Action == plan.Delete {
			deleted[step.place()] = true
		}
	}
	return deleted
}

// isLeftEmpty reports whether the owner has no record once the steps are done.
func (r retirement) isLeftEmpty(steps []Step) bool {
	deleted := deletedBy(steps)
	return !slices.ContainsFunc(r.entries, func(e entry) bool { return ownedBy(r.From)(e) && !deleted[located{e.zone.ID, e.Key}] })
}
