package simulation

// This file judges the problems that a sidecar reports once a run has settled.

import (
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// checkReported demands a problem for this very record in this zone, and that the zones bear out each that it has.
func (w *world) checkReported(c *cluster, zone string, k key, what string) {
	all := c.running.problems()
	problems := those(all, func(p status.Problem) bool {
		explains := p.Cause != "notice" && p.Cause != "ignored" && p.Cause != "twin" // those are true or false whatever becomes of the record
		return explains && key{plainName(p.Name), p.Type, p.ID} == k && (p.Zone == zone || p.Zone == "")
	})
	causes := w.causes(c, w.now(zone), k)
	untrue := those(problems, func(p status.Problem) bool {
		return !slices.Contains(causes, string(p.Cause)) || p.Cause == "rejected" && !strings.Contains(p.Reason, oneValue)
	})
	switch {
	case len(problems) == 0:
		w.blame(c.running, unreported, "%s in %s %s", k, zone, what)
	case len(untrue) > 0:
		w.blame(c.running, unexplained, "%s in %s %s: the cause is among %v, not %s: %s",
			k, zone, what, causes, untrue[0].Cause, untrue[0].Reason)
	default:
		w.counts.reported++
	}
}

// oneValue is in Route 53's answer to a routed TXT with two values, under the reading that it takes none.
const oneValue = "more than one resource record"

// causes returns the true reasons why a record is not as the cluster wants it.
func (w *world) causes(c *cluster, z *state, k key) []string {
	sets := w.setsIn(z.zone, c.spec, c.wishes[k.name])
	if i := slices.IndexFunc(sets, func(s sim.RecordSet) bool { return keyOf(s) == k }); i >= 0 {
		causes := w.whyNotWritten(c, z, sets[i])
		if w.hasLost(c, z, k) {
			causes = append(causes, "lost")
		}
		return causes
	}
	return w.whyNotDeleted(c, z, k)
}

// hasLost reports whether a claim of the cluster once covered a record, and another has that, or an address in its place.
func (w *world) hasLost(c *cluster, z *state, k key) bool {
	isAddress := func(k key) bool { return k.kind == "A" || k.kind == "AAAA" || k.kind == "CNAME" }
	inItsPlace := func(other key) bool {
		return other.name == k.name && other.id == k.id && (other == k || isAddress(other) && isAddress(k))
	}
	return slices.ContainsFunc(w.history[z.zone], func(then *state) bool {
		return slices.ContainsFunc(sortedKeys(then.claims), func(at key) bool {
			return then.mayName(at.name, k.name) && at.id == k.id && slices.ContainsFunc(then.claims[at], c.owns)
		}) || c.holds(then.coveringWith(w.now(public), k))
	}) && slices.ContainsFunc(sortedKeys(z.records), func(other key) bool {
		return inItsPlace(other) && slices.Contains(w.whyClosed(c, z, other), "foreign")
	})
}

// whyNotWritten looks at the wanted record, at the other address family, which goes with it, and at what is in their way.
func (w *world) whyNotWritten(c *cluster, z *state, s sim.RecordSet) (causes []string) {
	k, wish := keyOf(s), c.wishes[keyOf(s).name]
	if shared := z.claims[k]; !every(shared, c.owns) {
		causes = append(causes, "foreign") // its set holds another's untyped claim
	} else if len(shared) > 0 && k.id != "" {
		causes = append(causes, "rejected")
	}
	_, exists := z.records[k]
	if !exists && w.plannerSkips(c, k) {
		causes = append(causes, "blocked")
	}
	for other, r := range z.records {
		if other.name != k.name {
			continue
		}
		claims, closed := z.coveringWith(w.now(public), other), w.whyClosed(c, z, other)
		needsItsPlace := slices.ContainsFunc(wish.sets(c.spec), func(s sim.RecordSet) bool { return excludes(s, other, r) })
		isInTheWay := slices.ContainsFunc(wish.sets(c.spec), func(s sim.RecordSet) bool {
			return differsInTTL(s, other, r) || z.claimExcludes(other, s)
		})
		switch {
		case other == k:
			causes = append(causes, closed...)
		case areHalves(other, k):
			causes = append(causes, closed...)
			if !exists && len(closed) > 0 {
				causes = append(causes, "blocked")
			}
			if z.isOneAlias(k, other) && !wish.hasKey(c.spec, other) { // an alias moves whole, or not at all
				causes = append(causes, w.whyKept(c, z, other)...)
			}
		case !needsItsPlace && isInTheWay && (!c.holds(claims) || !c.running.hasStamped(claims[0])):
			causes = append(causes, "blocked") // nothing is taken for its TTL or its claim
		case needsItsPlace && len(claims) == 0 && z.keepsOutClaimOf(other):
			causes = append(causes, "blocked") // it cannot get the claim that it needs in order to go
		case needsItsPlace || isInTheWay:
			if why := slices.Concat(closed, w.whyKept(c, z, other), w.whyHalfKept(c, z, other)); len(why) > 0 {
				causes = append(append(causes, "blocked"), those(why, func(cause string) bool { return cause == "fight" })...)
			}
		case !exists && len(closed) > 0 && k.kind != "TXT" && (k.kind != "AAAA" || z.records[key{k.name, "A", k.id}] == record{}):
			if slices.ContainsFunc(z.standard(k, ""), func(untyped claim) bool { return slices.Contains(claims, untyped) }) {
				causes = append(causes, "foreign") // the other's untyped claim would cover it too, or the A that it goes with
			}
		}
	}
	return causes
}

// claimExcludes reports whether the TXT set that holds a record's claim keeps out a set, or the claim of that.
// The first needs an untyped claim, and the second a record that a person has rerouted.
func (z *state) claimExcludes(k key, s sim.RecordSet) bool {
	return slices.ContainsFunc(z.covering(k), func(c claim) bool {
		stored, _ := z.snapshot.Get(c.at.name, c.at.kind, c.at.id)
		if c.at.name == k.name {
			return excludes(s, c.at, recordOf(stored, nil)) || differsInTTL(s, c.at, recordOf(stored, nil))
		}
		isAliasHome := s.AliasTarget != nil && s.Type == "A" && slices.Contains(z.standardNames(k.name, "CNAME"), c.at.name)
		return (z.isOwnName(c.at.name, keyOf(s)) || isAliasHome) && excludes(s, k, recordOf(stored, nil))
	})
}

// keepsOutClaimOf reports whether the claim of a rerouted record keeps out the one that another stored record would get.
func (z *state) keepsOutClaimOf(k key) bool {
	stored, _ := z.snapshot.Get(k.name, k.kind, k.id)
	return slices.ContainsFunc(sortedKeys(z.records), func(other key) bool {
		return other.name == k.name && other.kind == k.kind && z.claimExcludes(other, stored)
	})
}

func (z *state) isOneAlias(a, b key) bool {
	return areHalves(a, b) && z.records[a].alias && z.records[b].alias && z.records[a].data == z.records[b].data
}

func areHalves(a, b key) bool {
	return a.name == b.name && a.id == b.id && (a.kind == "A" && b.kind == "AAAA" || a.kind == "AAAA" && b.kind == "A")
}

// plannerSkips reports whether external-dns never asks to create a record. It knows nothing of zones, and creates
// none that it has not been shown as ours beside another's with the same name and set identifier.
func (w *world) plannerSkips(c *cluster, k key) (skips bool) {
	for zone := range w.history {
		z := w.now(zone)
		if c.holds(z.coveringWith(w.now(public), k)) {
			return false
		}
		for other := range z.records {
			skips = skips || other.name == k.name && other.id == k.id && len(w.whyClosed(c, z, other)) > 0
		}
	}
	return skips
}

// whyClosed returns why the cluster may not change or take a stored record.
func (w *world) whyClosed(c *cluster, z *state, k key) []string {
	r, claims, wish := z.records[k], z.coveringWith(w.now(public), k), c.wishes[k.name]
	cause := "foreign"
	if !oneHolder(claims) {
		cause = "conflict"
	}
	switch {
	case len(claims) == 0 && (c.adopt == "always" || c.adopt == "matching" && wish.isMetBy(c.spec, k, r)):
		return nil
	case len(claims) == 0:
		return []string{"unowned"}
	case c.holds(claims) && marksOf(claims).pinned:
		return []string{"pinned"}
	case c.holds(claims):
		return nil
	case slices.Contains(c.running.took, k.name): // a name is not taken twice
		return []string{cause, "fight"}
	case c.mayTake(wish, r, claims, time.Now()):
		return nil
	}
	return []string{cause}
}

// whyKept returns what keeps a record of the cluster from being deleted.
func (w *world) whyKept(c *cluster, z *state, k key) (causes []string) {
	claims := z.coveringWith(w.now(public), k)
	if !c.holds(claims) {
		return nil
	}
	m := marksOf(claims)
	if m.pinned {
		causes = append(causes, "pinned")
	}
	if m.protected {
		causes = append(causes, "protected")
	}
	for zone := range w.history { // the copies of a record are held, and approved, as one
		claims := w.now(zone).covering(k)
		if c.holds(claims) && (isEdited(w.now(zone).records[k], claims) || slices.ContainsFunc(marksOf(claims).holds, c.running.awaits)) {
			causes = append(causes, "held")
		}
	}
	return causes
}

// whyHalfKept is whyKept for the other half of an alias, which goes whole or not at all.
func (w *world) whyHalfKept(c *cluster, z *state, k key) []string {
	for other := range z.records {
		if z.isOneAlias(other, k) {
			return w.whyKept(c, z, other)
		}
	}
	return nil
}

// whyNotDeleted looks at an unwanted record, at the other half of its alias, and at what is to replace it.
func (w *world) whyNotDeleted(c *cluster, z *state, k key) []string {
	causes, wish := slices.Concat(w.whyKept(c, z, k), w.whyHalfKept(c, z, k)), c.wishes[k.name]
	for other := range z.records {
		if z.isOneAlias(other, k) {
			if claims := z.coveringWith(w.now(public), other); !oneHolder(claims) && slices.ContainsFunc(claims, c.owns) {
				causes = append(causes, "conflict")
			}
		}
	}
	if wish.onlyZone != "" && wish.hasKey(c.spec, k) && !c.holds(w.now(wish.onlyZone).covering(k)) {
		causes = append(causes, "blocked") // a record leaves this zone only once it is in its own
	}
	for _, s := range w.setsIn(z.zone, c.spec, wish) {
		next := keyOf(s)
		succeeds := next.kind == k.kind || excludes(s, k, z.records[k]) || areHalves(next, key{k.name, k.kind, next.id})
		if succeeds && len(w.whyNotWritten(c, z, s)) > 0 {
			causes = append(causes, "blocked")
		}
	}
	return causes
}

func (p *process) problems() []status.Problem {
	return p.sidecar.Provider.Dump(status.DumpFilter{Summary: true}).Problems
}
