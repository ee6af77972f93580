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
	// The maps count events within a run, and runs once they are added up.
	violations, inTree map[offence]int
	limits             map[limit]int
	failed, inTreeRuns int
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
	return out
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
		"%d listings from an overlay, %d commands (%d batches), %d records remade; faults: %s; at the end: %d records correct, %d reported; "+
		"runs in which the in-tree provider did harm: %d (%s); runs at a known limit: %s; runs with violations: %d (%s)",
		c.runs, c.syncs, c.batches, c.raced, c.rejected, c.handEdits, c.takeOvers, c.adoptions, c.givenBack, c.overlaid,
		c.commands, c.repairs, c.remakes, strings.Join(faults, ", "), c.correct, c.reported, c.inTreeRuns, list(c.inTree), list(c.limits), c.failed, list(c.violations))
}
