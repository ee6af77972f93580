package simulation

// This file has the schedules in which clusters share names by weight, and judges drain and retire.

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	drainedWrongly offence = "no-theft: drain did more than set a weight to 0 and pin"
	retiredWrongly offence = "no-theft: retire did more than delete a record and its claims"
	takenDown      offence = "no-theft: retire left a name without an answer"
)

// generateCanaries turns a schedule of [generate] into one with weights, delete graces, drains and retirements.
func generateCanaries(seed uint64) schedule {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 90)), schedule: generate(seed)}
	for i := range g.clusters {
		g.clusters[i].weighted, g.clusters[i].grace = g.chance(0.9), pick(g, 0, 30*time.Second, 5*time.Minute)
	}
	// A survivor is certain only if Route 53 checks a set that a batch repeats, or if every record has a sidecar's claim.
	uncertain := g.readings.IdenticalPairUnchecked && (len(g.legacy) > 0 || slices.ContainsFunc(g.clusters, func(c spec) bool { return c.inTree }) ||
		slices.ContainsFunc(g.steps, func(st step) bool { return st.zone != "" || st.do == doCommand }))
	var names []string
	for _, st := range slices.Clone(g.steps) {
		if st.do == doWish {
			names = append(names, st.wish.name)
		}
		if st.do != doSync || len(names) == 0 || !g.chance(0.2) {
			continue
		}
		c := command{verb: pick(g, "drain", "retire", "retire", "unpin"), name: pick(g, everyName, pick(g, names...)), from: pick(g, g.owner(), g.rival(g.clusters[0]))}
		c.takeDown = c.verb == "retire" && (uncertain || g.chance(0.2))
		g.steps = append(g.steps, step{at: st.at + time.Duration(g.Int64N(int64(time.Second))) - time.Second/2, cluster: st.cluster, do: doCommand, command: c})
	}
	slices.SortStableFunc(g.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return g.schedule
}

func TestCanaries(t *testing.T) {
	for seed := range uint64(50) {
		require.Empty(t, run(t, generateCanaries(seed)).violations, "run TestSimulate with -canaries -seed=%d -runs=1", seed)
	}
}

// judgeEviction demands that a record which a command changes was its named holder's, and that the batch was fenced.
func (v verdict) judgeEviction(k key) {
	v.underParents(k, func(v verdict) {
		had := v.before.coveringWith(v.parent, k)
		missed := those(had, func(c claim) bool { return c.zone == v.before.zone && (!v.deleted[c.at] || v.after.has(c)) })
		switch {
		case len(missed) > 0 && v.couldNotKnow(k, missed):
			v.excuseHidden(k, missed, verdict.judgeEviction)
		case len(missed) > 0:
			v.blame(v.process, unswapped, "%s changed, and its claim %s was not swapped", k, missed[0].at)
		case len(had) == 0 || !every(had, func(c claim) bool { return v.command.from == c.owner || v.command.from == c.holder() }):
			v.blame(v.process, stolen, "%s was held by %s, by %s", k, holders(had), v.command)
		}
	})
}

func (v verdict) judgeDrain(k key) {
	v.judgeEviction(k)
	was, existed := v.before.snapshot.Get(k.name, k.kind, k.id)
	is, exists := v.after.snapshot.Get(k.name, k.kind, k.id)
	has := v.after.covering(k)
	if !existed || !exists || was.Weight == nil || k.kind != "TXT" && sim.Format(is) != sim.Format(sim.Weighted(was, k.id, 0)) ||
		!marksOf(has).pinned || has[0].owner != v.command.from && has[0].holder() != v.command.from {
		v.blame(v.process, drainedWrongly, "%s is %s of %s", k, v.after.content(k), holders(has))
	}
}

func (v verdict) judgeRetirement(k key) {
	v.judgeEviction(k)
	delete(v.creators[v.after.zone], k)
	if _, exists := v.after.records[k]; exists {
		v.blame(v.process, retiredWrongly, "%s is %s", k, v.after.content(k))
	}
	for _, c := range v.before.covering(k) {
		if slices.ContainsFunc(v.after.claims[c.at], v.after.isOrphan) && !v.after.isSpare(c, k.name) {
			v.blame(v.process, leftBehind, "%s is gone, and %s is not", k, c.at)
		}
	}
	if !v.command.takeDown && !slices.ContainsFunc(sortedKeys(v.after.records), func(o key) bool {
		return o.name == k.name && (o.kind == k.kind || o.kind == "A" && k.kind == "AAAA")
	}) {
		v.blame(v.process, takenDown, "%s, by %s", k, v.command)
	}
}
