package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// counts says what runs did, so that a clean result can be told from an idle one.
type counts struct {
	runs, syncs, batches, rejected, handEdits int
	// torn counts pages from another version of the zone than the page before,
	// and raced the batches that landed on a version which their sender had not read.
	torn, raced                               int
	takeOvers, adoptions, givenBack, overlaid int
	// repairs counts the batches of commands that were applied.
	commands, repairs, remakes int
	correct, reported          int
	faults                     [faultKinds]int
	accidents                  accidentCounts
	// The maps count events within a run, and runs once they are added up.
	violations, inTree map[offence]int
	limits             map[limit]int
	failed, inTreeRuns int
}

// accidentCounts says how often the guard, the marks and the journal were put to the test. Most count records, in each zone.
type accidentCounts struct {
	stamped, restored, approved, reasoned, takenWhileHeld, neverWanted int
	// The promises, by their ground, and those that a restart found with no stamp.
	tooMany, shrunk, shrunkSinceRestart, reported, carried    int
	protected, pinned, undone, journalled, unknown, incidents int
}

func (c *accidentCounts) numbers() []*int {
	return []*int{
		&c.stamped, &c.restored, &c.approved, &c.takenWhileHeld, &c.tooMany, &c.shrunk, &c.shrunkSinceRestart, &c.reasoned, &c.neverWanted, &c.reported, &c.carried,
		&c.protected, &c.pinned, &c.undone, &c.journalled, &c.unknown, &c.incidents,
	}
}

func (c accidentCounts) String() string {
	if c == (accidentCounts{}) {
		return ""
	}
	return fmt.Sprintf("records: %d stamped, %d wanted again, %d deleted or released on approval, %d ended by their object, %d taken while held, %d never wanted, %d protected, %d pinned, %d put back; "+
		"holds demanded: %d for one sync, %d for the window, %d for deletes before a restart, %d only as reported, %d across a restart with no stamp; "+
		"%d changes found in a journal (%d as unknown); %d incidents undone; ",
		c.stamped, c.restored, c.approved, c.reasoned, c.takenWhileHeld, c.neverWanted, c.protected, c.pinned, c.undone,
		c.tooMany, c.shrunk, c.shrunkSinceRestart, c.reported, c.carried, c.journalled, c.unknown, c.incidents)
}

func tally[K comparable](m map[K]int, k K) map[K]int {
	if m == nil {
		m = map[K]int{}
	}
	m[k]++
	return m
}

func (c *counts) numbers() []*int {
	out := []*int{
		&c.runs, &c.syncs, &c.batches, &c.rejected, &c.handEdits, &c.torn, &c.raced,
		&c.takeOvers, &c.adoptions, &c.givenBack, &c.overlaid, &c.commands, &c.repairs, &c.remakes, &c.correct, &c.reported,
	}
	for i := range c.faults {
		out = append(out, &c.faults[i])
	}
	return append(out, c.accidents.numbers()...)
}

func (c *counts) add(r result) {
	sums := c.numbers()
	for i, n := range r.counts.numbers() {
		*sums[i] += *n
	}
	for l := range r.counts.limits {
		c.limits = tally(c.limits, l)
	}
	if len(r.counts.limits) > 0 {
		c.limits = tally(c.limits, anyLimit)
	}
	for o := range r.counts.inTree {
		c.inTree = tally(c.inTree, o)
	}
	for _, o := range r.offences() {
		c.violations = tally(c.violations, o)
	}
	if len(r.violations) > 0 {
		c.failed++
	}
	// The in-tree provider never swaps, and leaves old untyped claims behind. Neither is harm by itself.
	if slices.ContainsFunc(slices.Collect(maps.Keys(r.counts.inTree)), func(o offence) bool { return o != unswapped && o != leftBehind }) {
		c.inTreeRuns++
	}
}

func (r result) offences() []offence {
	var out []offence
	for _, v := range r.violations {
		if !slices.Contains(out, v.offence) {
			out = append(out, v.offence)
		}
	}
	return out
}

func list[K ~string](m map[K]int) string {
	var parts []string
	for _, k := range slices.Sorted(maps.Keys(m)) {
		parts = append(parts, fmt.Sprintf("%s %d", k, m[k]))
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

func (c counts) String() string {
	faults := []string{fmt.Sprintf("%d torn pages", c.torn)}
	for kind, n := range c.faults {
		faults = append(faults, fmt.Sprintf("%d %s", n, faultNames[kind]))
	}
	return fmt.Sprintf("%d runs, %d syncs, %d batches applied (%d raced), %d rejected, %d hand edits, %d take-overs, %d heals and adoptions (%d given back), "+
		"%d listings from an overlay, %d commands (%d batches), %d records remade; %sfaults: %s; at the end: %d records correct, %d reported; "+
		"runs in which the in-tree provider did harm: %d (%s); runs at a known limit: %s; runs with violations: %d (%s)",
		c.runs, c.syncs, c.batches, c.raced, c.rejected, c.handEdits, c.takeOvers, c.adoptions, c.givenBack, c.overlaid,
		c.commands, c.repairs, c.remakes, c.accidents, strings.Join(faults, ", "), c.correct, c.reported, c.inTreeRuns, list(c.inTree), list(c.limits), c.failed, list(c.violations))
}
