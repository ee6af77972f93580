package simulation

// This file judges the claiming of records that nobody owns: healing, adoption, and the tentative claims of both.

import (
	"maps"
	"slices"
)

// judgeClaiming judges claims that a batch puts on an unowned record, which it leaves alone.
func (v verdict) judgeClaiming(k key, come []claim) {
	switch {
	case every(come, func(c claim) bool { return c.tentative }):
		if v.counts.adoptions++; !v.mayClaim(k) {
			v.blame(v.process, seized, "%s was nobody's", k)
		}
	case !slices.ContainsFunc(v.history[v.after.zone], func(z *state) bool {
		// The record was edited after its tentative claim had landed on it, and before that was confirmed.
		return slices.ContainsFunc(z.covering(k), func(c claim) bool { return c.tentative && v.owns(c) && c.digest == come[0].digest })
	}) && !v.swapsFirmClaims(come):
		v.blame(v.process, unproven, "%s was nobody's", k)
	}
}

// swapsFirmClaims reports whether each claim only succeeds a firm one of the same holder.
func (v verdict) swapsFirmClaims(come []claim) bool {
	return every(come, func(c claim) bool {
		return slices.ContainsFunc(v.before.claims[c.at], func(old claim) bool { return !old.tentative && old.agrees(c) })
	})
}

// mayClaim reports whether an unowned record may be adopted or healed as it is.
func (v verdict) mayClaim(k key) bool {
	matches := slices.ContainsFunc(v.wishes(k.name), func(w wish) bool { return w.isMetBy(v.spec, k, v.after.records[k]) })
	return v.mayOverwrite(k) || matches && (v.adopt == "matching" || v.sawOurs(k, false))
}

// mayOverwrite reports whether an unowned record may be adopted or healed whatever is wanted.
func (v verdict) mayOverwrite(k key) bool {
	return v.needsPlaceOf(k) && (v.adopt == "always" || v.sawOurs(k, true))
}

// sawOurs reports whether the process has been served, or has written, the record as it is and a
// claim of ours for it. With withDigest, the claim must have the record's.
func (v verdict) sawOurs(k key, withDigest bool) bool {
	r, seen := v.before.records[k], v.seen(v.before.zone)
	for _, s := range v.sends[:v.number] {
		if s.process == v.process && s.left != nil && s.left.zone == v.before.zone {
			seen = append(seen, s.left)
		}
	}
	parents := []*state{v.parent}
	if v.before.zone == child && !withDigest {
		parents = v.seen(public)
	}
	return slices.ContainsFunc(seen, func(z *state) bool { return z.records[k] == r }) && slices.ContainsFunc(seen, func(z *state) bool {
		// The record and its claim come in two pages, so put it under that version's claims.
		torn := *z
		torn.records = maps.Clone(z.records)
		torn.records[k] = r
		return slices.ContainsFunc(parents, func(parent *state) bool {
			claims := torn.coveringWith(parent, k)
			return v.holds(claims) && slices.ContainsFunc(claims, func(c claim) bool { return c.digest == r.digest || !withDigest && c.lacksDigest() })
		})
	})
}

// givesBack reports whether a claim that goes was a tentative one of the sender, who was shown another record under it.
// The record must not have had a firm claim of that holder, which the tentative one would have replaced.
func (v verdict) givesBack(k key, c claim) bool {
	first := v.written[c]
	return c.tentative && first != nil && v.owns(c) && !v.replacedFirm[c] &&
		slices.ContainsFunc(v.lately(c.zone), func(z *state) bool { return z.records[k] != v.before.records[k] })
}

// wasNeverTheirs reports whether a person made the record under claims that were written for another one.
func (v verdict) wasNeverTheirs(k key, had []claim) bool {
	return isEdited(v.before.records[k], had) && v.unfenced[place{v.before.zone, k}] == made
}

// isSpare reports whether a claim is the untyped one that a sidecar kept beside the typed one of a record.
func (z *state) isSpare(c claim, name string) bool {
	return !c.lacksDigest() && slices.Contains(z.standardNames(name, ""), c.at.name)
}

// checkVoid demands that no tentative or spare claim is left which covers nothing, if a sidecar runs that should remove it.
// One may stay while it has the digest of an unowned record, which could be its own under another naming.
func (w *world) checkVoid(c *cluster) {
	for _, zone := range slices.Sorted(maps.Keys(w.history)) {
		z := w.now(zone)
		records := sortedKeys(z.records)
		for _, at := range sortedKeys(z.claims) {
			for _, left := range those(z.claims[at], z.isOrphan) {
				hasRecord := slices.ContainsFunc(records, func(k key) bool { return k.id == at.id && z.mayName(at.name, k.name) })
				fits := slices.ContainsFunc(records, func(k key) bool {
					return k.id == at.id && left.isFor(z.records[k]) && len(z.coveringWith(w.now(public), k)) == 0
				})
				spare := slices.ContainsFunc(slices.Concat(allNames, fleetNames), func(name string) bool { return z.isSpare(left, name) })
				if left.tentative && (c.owns(left) || !hasRecord && !fits) || spare && c.owns(left) && !fits {
					w.blame(c.running, lingering, "%s in %s", at, zone)
				}
			}
		}
	}
}
