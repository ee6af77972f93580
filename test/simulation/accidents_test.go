package simulation

// This file draws the second family of schedules: clusters with small thresholds, enough names to pass them, and accidents.

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// fleetNames has every name of these schedules.
var fleetNames = func() []string {
	names := []string{domain, "*.web." + domain}
	for _, label := range strings.Fields("api cart docs help img mail news pay shop wiki www") {
		names = append(names, label+"."+domain, label+"."+childDomain)
	}
	return names
}()

// fleet draws such a schedule. The cluster a has most of the names, and most of the accidents.
type fleet struct {
	*generator
	protecting, marking, failing, approving bool
	// lost holds, by cluster, the wishes that accidents have taken away.
	lost  map[string][]wish
	theme theme
}

// theme is a kind of accident that a run has far more often than the others, with the settings that it needs.
type theme int

const (
	anyAccident theme = iota
	slowLoss
	typos
	rivalry
)

func generateAccidents(seed uint64) schedule {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 54)), schedule: schedule{seed: seed}, wishes: map[[2]string]wish{}, names: fleetNames}
	if g.chance(0.6) {
		g.readings, g.maxErrors = sim.RandomReadings(g.Rand), pick(g, 0, 2, 4)
	}
	g.naming = pick(g, naming{}, naming{wildcard: "star"}, naming{prefix: "_own.", wildcard: "star"}, naming{prefix: "own-%{record_type}.", wildcard: "star"})
	g.kinds = g.some(1+g.IntN(3), "A", "A", "A", "dual", "CNAME", "CNAME", "alias", "alias", "MX", "TXT")
	g.routed, g.byHand, g.repairing = g.chance(0.15), g.chance(0.2), g.chance(0.2)
	g.zones = pick(g, nil, []string{child}, []string{child}, []string{child}, []string{private}, []string{private, child})
	for kind, rate := range usualRates {
		g.rates[kind] = rate * pick[float64](g, 0, 0, 1, 1, 3)
	}
	g.lastApproval = pick(g, "", doApproveAll, doApproveByFlag)
	f := fleet{generator: g, protecting: g.chance(0.4), marking: g.chance(0.4), failing: g.chance(0.5), approving: g.chance(0.6), lost: map[string][]wish{}}
	f.theme = pick(g, anyAccident, anyAccident, slowLoss, typos, rivalry)
	if f.protecting = f.protecting || f.theme == rivalry; f.theme == typos {
		g.zones = []string{child}
	}
	f.drawClusters()
	f.drawNames()
	f.drawRounds()
	f.drawIncident()
	return g.schedule
}

func (f fleet) drawClusters() {
	g := f.generator
	for _, name := range []string{"a", "b", "c"}[:pick(g, 1, 2, 2, 2, 3)] {
		c := spec{
			name: name, owner: name, inTree: name != "a" && g.chance(0.15), modern: g.chance(0.5), weighted: g.chance(0.05),
			neverCache: g.chance(0.05), ticking: g.chance(0.05), grace: pick(g, 0, 0, 0, 30*time.Second, 5*time.Minute),
			adopt: pick(g, "", "", "", "", "matching", "always"), journal: f.marking && g.chance(0.6),
			guard: thresholds{
				names: pick(g, 1, 2, 2, 3), percent: pick(g, 20, 35, 50, 50), window: pick(g, 0, 10*time.Minute, time.Hour),
				byZone: g.chance(0.3), byNamespace: g.chance(0.3),
			},
		}
		if g.chance(0.2) {
			c.id = "k-" + name
		}
		g.clusters = append(g.clusters, c)
	}
	switch a := &g.clusters[0].guard; {
	case f.theme == slowLoss:
		a.window = pick(g, 10*time.Minute, time.Hour)
	case f.theme == typos && g.chance(0.8): // so that the new names would make the deletes look few
		a.percent, a.byZone, a.byNamespace = 50, false, false
	}
	if len(g.clusters) == 1 {
		return
	}
	if a, b := &g.clusters[0], &g.clusters[1]; !b.inTree && g.chance(0.1) {
		a.id, b.id, b.owner = "k-a", "k-b", a.owner
	}
	for i := range g.clusters {
		if g.chance(0.3) {
			g.clusters[i].takeFrom = g.rival(g.clusters[i])
		}
	}
}

func (f fleet) drawWish(name string) wish {
	w := f.generator.drawWish(name)
	w.namespace, w.protect = pick(f.generator, "", "", "blog"), f.protecting && f.chance(0.25)
	return w
}

// unused returns names that no cluster wants, or has lost.
func (f fleet) unused() []string {
	names := those(f.names, func(name string) bool {
		return every(f.clusters, func(c spec) bool {
			return f.wishes[[2]string{c.name, name}].kind == "" && !slices.ContainsFunc(f.lost[c.name], func(w wish) bool { return w.name == name })
		})
	})
	return f.some(len(names), names...)
}

// drawNames gives each cluster its names, of which an older external-dns may have written some.
func (f fleet) drawNames() {
	g := f.generator
	inherited := pick(g, 0, 0, 0.3, 1)
	for i, c := range g.clusters {
		n, names := g.IntN(4), f.unused()
		if i == 0 {
			n = 5 + g.IntN(5)
		}
		if below := g.chance(0.5); i == 0 && f.theme == typos {
			names = those(names, func(name string) bool { return inZone(name, childDomain) == below })
		}
		for _, name := range names[:n] {
			w := f.drawWish(name)
			if g.want(0, c, w); g.chance(inherited) {
				l := legacy{wish: w, owner: c.owner, typed: g.chance(0.8), modern: g.chance(0.5), cname: g.chance(0.6)}
				l.untyped = !l.typed || g.chance(0.5)
				g.legacy = append(g.legacy, l)
			}
		}
	}
}

// wanted returns a cluster's wishes, in any order.
func (f fleet) wanted(c spec) (out []wish) {
	for _, name := range f.some(len(f.names), slices.Clone(f.names)...) {
		if w := f.wishes[[2]string{c.name, name}]; w.kind != "" {
			out = append(out, w)
		}
	}
	return out
}

func (f fleet) drop(at time.Duration, c spec, wishes []wish) {
	for _, w := range wishes {
		f.want(at, c, wish{name: w.name})
	}
	f.lost[c.name] = append(f.lost[c.name], wishes...)
}

func first[T any](n int, items []T) []T { return items[:min(n, len(items))] }

// accident changes a cluster's wishes.
type accident func(time.Duration, spec)

func (f fleet) drawAccident() accident {
	usual := map[theme][]accident{slowLoss: {f.dropFew}, typos: {f.mistype, f.mistype, f.restore}, rivalry: {f.covet, f.covet, f.edit, f.dropMany}}[f.theme]
	if len(usual) > 0 && f.chance(0.8) {
		return pick(f.generator, usual...)
	}
	return pick[accident](f.generator, f.dropMany, f.dropFew, f.dropPart, f.mistype, f.restore, f.restore, f.edit, f.edit, f.covet)
}

func (f fleet) dropMany(at time.Duration, c spec) {
	wishes := f.wanted(c)
	f.drop(at, c, first(len(wishes)/2+f.IntN(len(wishes)+1), wishes))
}

// dropFew stays within the thresholds of one sync.
func (f fleet) dropFew(at time.Duration, c spec) {
	f.drop(at, c, first(1+f.IntN(c.guard.names), f.wanted(c)))
}

// dropPart loses a namespace, or all the names of a zone.
func (f fleet) dropPart(at time.Duration, c spec) {
	f.drop(at, c, those(f.wanted(c), pick(f.generator,
		func(w wish) bool { return w.namespace != "" }, func(w wish) bool { return w.namespace == "" },
		func(w wish) bool { return inZone(w.name, childDomain) }, func(w wish) bool { return !inZone(w.name, childDomain) })))
}

// mistype wants as many names as it drops. They may all be in one zone, and those that it drops in another, which may be failing.
func (f fleet) mistype(at time.Duration, c spec) {
	wishes, names := f.wanted(c), f.unused()
	if len(wishes) > 0 && (f.theme == typos || f.chance(0.5)) {
		below := inZone(wishes[0].name, childDomain)
		wishes = those(wishes, func(w wish) bool { return inZone(w.name, childDomain) == below })
		names = those(names, func(name string) bool { return inZone(name, childDomain) != below })
		if f.chance(0.8) {
			f.fail(at, c, f.zonesOf(wishes[0])[0])
		}
	}
	wishes = first(len(names), wishes)
	for _, name := range names[:len(wishes)] {
		f.want(at, c, f.drawWish(name))
	}
	f.drop(at, c, wishes)
}

// fail begins an outage. Often the sidecar is then killed, and its successor syncs before any wish has changed.
func (f fleet) fail(at time.Duration, c spec, zone string) {
	length := pick(f.generator, 2*time.Second, 15*time.Second, 15*time.Second, 7*time.Minute)
	f.steps = append(f.steps, step{at: at, cluster: c.name, do: doOutage, outage: outage{zone, length}})
	if killed := at + 2*time.Second + time.Duration(f.Int64N(int64(time.Second/2))); f.chance(0.6) {
		f.steps = append(f.steps, step{at: killed, cluster: c.name, do: doCrash}, step{at: killed + time.Second/10, cluster: c.name, do: doSync})
	}
}

// restore brings back some or all of what was lost, and not always as it was.
func (f fleet) restore(at time.Duration, c spec) {
	lost, share := f.lost[c.name], pick(f.generator, 0.3, 0.7, 1)
	f.lost[c.name] = nil
	for _, w := range lost {
		switch {
		case !f.chance(share):
			f.lost[c.name] = append(f.lost[c.name], w)
		case f.chance(0.25):
			f.want(at, c, f.drawWish(w.name))
		default:
			f.want(at, c, w)
		}
	}
}

// edit changes the value, the type, the zones or the annotation of a few records.
func (f fleet) edit(at time.Duration, c spec) {
	for _, w := range first(1+f.IntN(3), f.wanted(c)) {
		switch zones := f.zonesOf(w); {
		case f.protecting && f.chance(0.4):
			w.protect = !w.protect
		case len(zones) > 1 && f.chance(0.3):
			w.onlyZone = pick(f.generator, zones...)
		case f.chance(0.4):
			w = f.drawWish(w.name)
		default:
			w.value = w.value%3 + 1
		}
		f.want(at, c, w)
	}
}

// covet has another cluster want a few of the names that this one has, or has lost.
func (f fleet) covet(at time.Duration, c spec) {
	if len(f.clusters) == 1 {
		return
	}
	rival, wishes := f.other(c), slices.Concat(f.wanted(c), f.lost[c.name])
	f.Shuffle(len(wishes), func(i, j int) { wishes[i], wishes[j] = wishes[j], wishes[i] })
	for _, w := range first(1+f.IntN(3), wishes) {
		if w.protect = false; f.chance(0.4) {
			w = f.drawWish(w.name)
		}
		w.takeFrom = pick(f.generator, "", c.setting(rival), c.setting(rival))
		f.want(at, rival, w)
	}
}

// drawRounds draws rounds. The first only syncs. In some others nothing is changed, so that a restart meets the same wishes.
func (f fleet) drawRounds() {
	g, at := f.generator, time.Second
	restarts := pick(g, 0.05, 0.2, 0.5)
	for round := range 6 + g.IntN(6) {
		soon := func() time.Duration { return at + time.Duration(1+g.Int64N(int64(1200*time.Millisecond))) }
		for _, c := range g.clusters {
			if round == 0 || g.chance(0.9) {
				g.steps = append(g.steps, step{at: soon(), cluster: c.name, do: doSync})
			}
			if g.chance(restarts) {
				g.steps = append(g.steps, step{at: soon() + pick(g, time.Second/2, time.Second, 4*time.Second), cluster: c.name, do: pick(g, doCrash, doCrash, doCrash, doUpgrade)})
			}
		}
		if round > 0 {
			f.drawRound(at, pick(g, g.clusters[0], g.clusters[0], pick(g, g.clusters...)), soon)
		}
		at += pick(g, 3*time.Second, 8*time.Second, 20*time.Second, time.Minute, time.Minute, time.Minute, 6*time.Minute)
	}
	slices.SortStableFunc(g.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
}

func (f fleet) drawRound(at time.Duration, c spec, soon func() time.Duration) {
	g := f.generator
	add := func(s step) {
		s.at = soon() + pick(g, -2*time.Second, 0, time.Second)
		g.steps = append(g.steps, s)
	}
	for range pick(g, 0, 1, 1, 1, 2) {
		f.drawAccident()(at, c)
	}
	if f.failing && g.chance(0.3) {
		f.fail(at, c, pick(g, append(slices.Clone(g.zones), public)...))
	}
	if f.approving && g.chance(0.25) {
		add(step{cluster: c.name, do: pick(g, doApproveAll, doApproveOne, doApproveByFlag)})
	}
	known := slices.Concat(f.wanted(c), f.lost[c.name])
	for len(known) > 0 && g.byHand && g.chance(0.3) {
		w := pick(g, known...)
		w.value = pick(g, w.value, personsValue)
		add(step{zone: pick(g, g.zonesOf(w)...), wish: w, do: pick(g, handWrite, handWrite, handReplace, handDropRecords, handDropClaims, handDropBoth)})
	}
	for len(known) > 0 && g.repairing && g.chance(0.3) {
		repair := command{verb: "disown", name: pick(g, known...).name, from: c.owner}
		if g.chance(0.6) {
			repair.verb, repair.to = "transfer", g.owner()
		}
		add(step{cluster: c.name, do: doCommand, command: repair})
	}
	for len(known) > 0 && f.marking && g.chance(0.4) {
		mark := command{verb: pick(g, "pin", "pin", "pin", "unpin", "unprotect"), name: pick(g, known...).name, from: c.owner}
		if c.journal && g.chance(0.4) {
			mark.verb, mark.from = "undo", ""
		}
		if mark.verb != "pin" && g.chance(0.5) {
			mark.name = everyName
		}
		add(step{cluster: c.name, do: doCommand, command: mark})
	}
}
