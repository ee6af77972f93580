package simulation

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// limit is a breach of a rule that no batch can prevent. Each needs a writer that does not
// fence and, but for three, a claim with no digest. Each is recognised by a narrow
// predicate here, has a ceiling, and is shown by a test.
type limit string

const (
	// hiddenClaim: a batch can demand that a set is as it was read, but not that one stays absent.
	hiddenClaim limit = "hidden claim"
	// hiddenRecord: nor can it demand that a claim which it swaps covers just the records that were read.
	hiddenRecord limit = "hidden record"
	// lateRecord: nor that the record of an orphan, which a probe has shown absent, stays so. Here the claim may have a digest.
	lateRecord limit = "record made after the probe"
	// lateNeighbour: the same, where an in-tree neighbour makes the record with a claim of its own, and so keeps it.
	lateNeighbour limit = "neighbour's record made after the probe"
	// tentativeClaim: a batch that only adds a claim cannot demand its record, so another's tentative claim may only seem void.
	tentativeClaim limit = "tentative claim"
	// parentClaim: a batch cannot span zones, so the claim of a child zone's apex in the parent fences nothing.
	parentClaim limit = "claim in the parent zone"
	// unstoredHold alone is no race: with no journal, a hold of which Route 53 has taken no stamp is stored nowhere.
	// A new process judges its deletes anew, and the wishes that it began on may have changed.
	unstoredHold limit = "hold with no stamp and no journal"
)

// anyLimit counts the runs that met one or more.
const anyLimit limit = "any"

// ceilings holds the most runs in 100,000 that may meet each limit.
var ceilings = map[limit]int{anyLimit: 20, hiddenClaim: 5, hiddenRecord: 10, lateRecord: 10, lateNeighbour: 5, tentativeClaim: 5, parentClaim: 10, unstoredHold: 10}

// overCeiling returns the limits that too many runs have met.
func (c counts) overCeiling() []limit {
	return those(slices.Sorted(maps.Keys(c.limits)), func(l limit) bool {
		return c.limits[l] > allowance(ceilings[l], c.runs)
	})
}

// allowance scales a ceiling to a number of runs. Below 100,000, it is the least count that a limit which is right at its
// ceiling would pass by chance less than once in a thousand times, by Poisson's law. It is never more than the ceiling.
func allowance(ceiling, runs int) int {
	const full, rarely = 100_000, 0.001
	if runs >= full {
		return ceiling * runs / full
	}
	mean := float64(ceiling*runs) / full
	n, exactly := 0, math.Exp(-mean)
	for more := 1 - exactly; more >= rarely && n < ceiling; more -= exactly {
		n++
		exactly *= mean / float64(n)
	}
	return max(n, 1) // a seed that is replayed was not drawn by chance
}

func (w *world) excuse(l limit, format string, args ...any) {
	w.counts.limits = tally(w.counts.limits, l)
	w.say("LIMIT %s: %s", l, fmt.Sprintf(format, args...))
}

// place is a set in a zone.
type place struct {
	zone string
	key  key
}

// deed is what a person or the in-tree provider last did to a set.
type deed int

const (
	made deed = iota + 1
	changed
	removed
)

// noteDisturbances keeps the sets whose last writer did not fence. A sidecar that
// writes one, and leaves no claim at its name but its own, ends that for the name.
func (v verdict) noteDisturbances() {
	zone := v.after.zone
	for _, k := range sortedKeys(v.changedSets()) {
		_, existed := v.before.records[k]
		switch fenced := v.send != nil && !v.inTree; {
		case fenced && v.before.records[k] != v.after.records[k]:
			delete(v.unfenced, place{zone, k})
			if every(sortedKeys(v.after.claims), func(at key) bool { return !v.after.mayName(at.name, k.name) || v.put[at] }) {
				maps.DeleteFunc(v.unfenced, func(p place, d deed) bool {
					_, isRecord := v.after.records[p.key]
					return p.zone == zone && !isRecord && (p.key.name == k.name || v.after.mayName(p.key.name, k.name))
				})
			}
		case fenced && v.command != nil && !v.put[k] && zone == public && v.after.mayName(k.name, childDomain):
			v.unfenced[place{zone, k}] = removed // nothing in this zone fences the apex of the child
		case fenced:
		case !v.put[k]:
			v.unfenced[place{zone, k}] = removed
		case !existed:
			v.unfenced[place{zone, k}] = made
		case v.unfenced[place{zone, k}] != made:
			v.unfenced[place{zone, k}] = changed
		}
		if v.send == nil {
			maps.DeleteFunc(v.creators[zone], func(r key, _ string) bool { return r == k || v.after.mayName(k.name, r.name) })
		}
	}
	for k := range v.after.records {
		if had, has := v.before.covering(k), v.after.covering(k); every(has, func(c claim) bool { return c.tentative }) {
			for _, c := range has {
				v.replacedFirm[c] = v.replacedFirm[c] || slices.ContainsFunc(had, func(old claim) bool {
					_, shared := v.after.ranks(k)
					return (!old.tentative || v.replacedFirm[old]) && len(shared) == 0
				})
			}
		}
	}
}

func (v verdict) changedSets() map[key]bool {
	sets := maps.Clone(v.deleted)
	maps.Copy(sets, v.put)
	return sets
}

// isDisturbed reports whether a set at a name, or one of its claims, was last written without a fence.
func (w *world) isDisturbed(z *state, name string) bool {
	for p := range w.unfenced {
		if p.zone == z.zone && (p.key.name == name || z.mayName(p.key.name, name)) {
			return true
		}
	}
	return false
}

// couldNotKnow reports whether claims that a batch missed were hidden from it. All of this must hold:
//   - the batch swaps another claim of the record, and does not touch these;
//   - that claim, or one of these, has no digest;
//   - someone has written at the name without a fence;
//   - the process has lately been served a version of the zone without them.
func (v verdict) couldNotKnow(k key, missed []claim) bool {
	typed, shared := v.before.ranks(k)
	swapped := those(slices.Concat(typed, shared), func(c claim) bool { return v.deleted[c.at] })
	return len(swapped) > 0 && slices.ContainsFunc(slices.Concat(swapped, missed), claim.lacksDigest) && v.isDisturbed(v.before, k.name) && every(missed, func(c claim) bool {
		return !v.deleted[c.at] && !v.put[c.at] && slices.ContainsFunc(v.lately(c.zone), func(z *state) bool { return z.claims[c.at] == nil })
	})
}

// without returns the verdict as if some claims, which the batch left alone, had not been there.
func (v verdict) without(hidden []claim) verdict {
	for _, z := range []**state{&v.before, &v.after} {
		seen := **z
		seen.claims = maps.Clone(seen.claims)
		for _, c := range hidden {
			delete(seen.claims, c.at)
		}
		*z = &seen
	}
	return v
}

// excuseHidden excuses a batch for claims that it could not know of. It must be right by the others.
func (v verdict) excuseHidden(k key, hidden []claim, judge func(verdict, key)) {
	v.excuse(hiddenClaim, "%s has a claim of %s at %s", k, holders(hidden), hidden[0].at)
	judge(v.without(hidden), k)
}

// couldNotSee reports whether a record, which the batch left alone, was hidden from it. All of this must hold:
//   - the batch swapped or deleted each claim that the record had, and none has a digest;
//   - those can cover several records;
//   - a person wrote it, or an in-tree neighbour;
//   - the process has lately been served a version of the zone without the record as it is.
func (v verdict) couldNotSee(k key, had []claim) bool {
	zone := v.before.zone
	return len(had) > 0 && v.unfenced[place{zone, k}] != 0 && every(had, func(c claim) bool {
		return c.lacksDigest() && v.deleted[c.at] && !v.before.isOwnName(c.at.name, k)
	}) && slices.ContainsFunc(v.lately(zone), func(z *state) bool { return z.records[k] != v.before.records[k] })
}

// cameAfterProbe reports whether a record was made by a person or an in-tree neighbour
// after Route 53 had told the sender, in the same sync, that it was not there.
func (v verdict) cameAfterProbe(k key) bool {
	probe := v.foundAbsent[place{v.before.zone, k}]
	return probe != nil && probe.sync == v.send.sync && v.unfenced[place{v.before.zone, k}] == made
}

// leavesToItsMaker reports whether a batch changes no answer in DNS at a name, and leaves
// a record there with the in-tree neighbour that wrote it, under claims that it had already.
func (v verdict) leavesToItsMaker(k key, has []claim) bool {
	maker := v.members[v.creators[v.before.zone][k]]
	return maker != nil && maker.holds(has) && every(has, v.before.has) && v.changesNoAnswer(k.name)
}

func (v verdict) changesNoAnswer(name string) bool {
	return every(v.passages(), func(p passage) bool { return p.name != name || !p.written })
}

// seemedVoid reports whether a record, which is left with no claim, is only as it was before its tentative ones. All of this must hold:
//   - the batch changes no answer in DNS at the name;
//   - each claim was tentative, and had not replaced a firm one;
//   - in their place, the batch writes tentative claims for another record, which the process has lately been served.
func (v verdict) seemedVoid(k key, had []claim) bool {
	return v.changesNoAnswer(k.name) && every(had, func(c claim) bool {
		return c.tentative && !v.replacedFirm[c] && slices.ContainsFunc(v.after.claims[c.at], func(next claim) bool {
			return next.tentative && slices.ContainsFunc(v.lately(c.zone), func(z *state) bool { return z.records[k].digest == next.digest })
		})
	})
}

// couldNotSeeItsA reports whether an AAAA that gets a claim had just lost the one that it shared with its A. All of this must hold:
//   - a person or an in-tree neighbour wrote that A;
//   - the process has lately been served a version in which the AAAA had only the A's claim, which has no digest;
//   - the batch swaps that claim as it was there, and gives the AAAA to its holder.
func (v verdict) couldNotSeeItsA(k key, come []claim) bool {
	return k.kind == "AAAA" && v.unfenced[place{v.after.zone, key{k.name, "A", k.id}}] != 0 && slices.ContainsFunc(v.lately(v.after.zone), func(z *state) bool {
		return slices.ContainsFunc(z.covering(k), func(c claim) bool {
			return !z.isOwnName(c.at.name, k) && v.before.has(c) && v.deleted[c.at] && (every(come, c.agrees) || v.mayTakeNow(k, []claim{c}))
		})
	})
}

// couldNotSeeInChild is couldNotSee for a batch in the parent zone, and the apex of the child.
func (v verdict) couldNotSeeInChild(k key, had []claim) bool {
	return len(had) > 0 && v.unfenced[place{child, k}] != 0 && every(had, func(c claim) bool { return c.lacksDigest() && v.deleted[c.at] }) &&
		slices.ContainsFunc(v.lately(child), func(z *state) bool { return z.records[k] != v.now(child).records[k] })
}

// lately returns the versions of a zone that the process's view may rest on: those
// served since the start of its last scan but one, because the last may not have ended.
func (s *send) lately(zone string) (out []*state) {
	scans := 0
	for _, r := range slices.Backward(s.process.reads[:s.reads]) {
		if r.zone != zone {
			continue
		}
		if out = append(out, r.state); r.startsScan {
			if scans++; scans == 2 {
				break
			}
		}
	}
	return out
}

// underParents judges a record. A child zone's apex with no claim in its own zone is at a limit if the batch
// is wrong, but right by a version of the parent that the process has read, and the name is disturbed.
func (v verdict) underParents(k key, judge func(verdict)) {
	violations, lines := len(v.violations), len(v.lines)
	judge(v)
	if len(v.violations) == violations || v.before.zone != child || k.name != childDomain || len(v.before.covering(k)) > 0 ||
		!v.isDisturbed(v.before, k.name) && !v.isDisturbed(v.parent, k.name) {
		return
	}
	for _, v.parent = range append(v.lately(public), v.parent) {
		v.violations, v.lines = v.violations[:violations], v.lines[:lines]
		if judge(v); len(v.violations) == violations {
			v.excuse(parentClaim, "%s was judged by the parent zone as at %s", k, v.clock(v.parent.since))
			return
		}
	}
}
