package simulation

// This file says when a wish concerns a stored record. To want something else at its name is not enough.

import (
	"slices"
	"strings"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// policy names the routing policy of a record, or is empty.
func (r record) policy() string {
	switch {
	case r.route == "":
		return ""
	case strings.HasPrefix(r.route, "weight="):
		return "weighted"
	case r.route == "PRIMARY" || r.route == "SECONDARY":
		return "failover"
	}
	return "latency"
}

// excludes reports whether Route 53 cannot hold a set beside another record of its name.
func excludes(s sim.RecordSet, k key, r record) bool {
	own, wanted := keyOf(s), recordOf(s, nil)
	if own.kind != k.kind {
		return own.kind == "CNAME" || k.kind == "CNAME"
	}
	return own != k && (wanted.policy() != r.policy() || wanted.route == r.route && r.policy() != "weighted")
}

// differsInTTL reports whether a set and another record are members of a weighted group, and do not agree on its one TTL.
func differsInTTL(s sim.RecordSet, k key, r record) bool {
	own, wanted := keyOf(s), recordOf(s, nil)
	members := own.kind == k.kind && own != k && wanted.policy() == "weighted" && r.policy() == "weighted"
	return members && !wanted.alias && !r.alias && wanted.ttl != r.ttl
}

// setsIn returns what a wish of the cluster asks for in one zone.
func (w *world) setsIn(zone string, of spec, what wish) []sim.RecordSet {
	if !slices.Contains(w.zonesOf(what), zone) {
		return nil
	}
	return what.sets(of)
}

// needs reports whether a wish is for a record of the batch's zone, or for one that cannot exist beside it.
func (v verdict) needs(w wish, k key) bool {
	return slices.ContainsFunc(v.setsIn(v.before.zone, v.spec, w), func(s sim.RecordSet) bool {
		return keyOf(s) == k || excludes(s, k, v.before.records[k])
	})
}

func (v verdict) needsPlaceOf(k key) bool {
	return slices.ContainsFunc(v.wishes(k.name), func(w wish) bool { return v.needs(w, k) })
}

// successors returns the wanted sets at a name that the batch writes, or takes.
func (v verdict) successors(name string) (sets []sim.RecordSet) {
	for _, w := range v.wishes(name) {
		sets = append(sets, those(v.setsIn(v.after.zone, v.spec, w), func(s sim.RecordSet) bool {
			k := keyOf(s)
			claimed := slices.ContainsFunc(v.after.covering(k), func(c claim) bool { return v.owns(c) && v.put[c.at] })
			return claimed && (v.before.records[k] != v.after.records[k] || v.isNew(k))
		})...)
	}
	return sets
}

// isNew reports whether a record was missing, or not the sender's.
func (v verdict) isNew(k key) bool { return !v.holds(v.before.covering(k)) }

// makesWay reports whether the batch deletes a record for one that cannot exist beside it.
func (v verdict) makesWay(k key) bool {
	return slices.ContainsFunc(v.successors(k.name), func(s sim.RecordSet) bool {
		return excludes(s, k, v.before.records[k])
	})
}

// replaces reports whether the batch deletes a record for a new one of its type, for a member with
// another TTL, or for an A in place of an AAAA. Such a delete gets no grace period.
func (v verdict) replaces(k key) bool {
	return slices.ContainsFunc(v.successors(k.name), func(s sim.RecordSet) bool {
		next := keyOf(s)
		if next.kind == "A" && k.kind == "AAAA" {
			return v.isNew(next) || next.id == k.id
		}
		return v.isNew(next) && next.kind == k.kind || differsInTTL(s, k, v.before.records[k])
	})
}
