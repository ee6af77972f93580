package simulation

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// generator draws a schedule. Each run turns on only some features and faults,
// and uses few names, so that the ones which it has meet often.
type generator struct {
	*rand.Rand
	schedule
	names, kinds        []string
	routed, byHand      bool
	repairing, remaking bool
	wishes              map[[2]string]wish // by cluster and name
}

var allNames = []string{"app." + domain, "web." + domain, "*.web." + domain, domain, childDomain, "app." + childDomain}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) chance(p float64) bool { return g.Float64() < p }

func (g *generator) some(n int, from ...string) []string {
	g.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:n]
}

func generate(seed uint64) schedule {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 53)), schedule: schedule{seed: seed}, wishes: map[[2]string]wish{}}
	if g.chance(0.6) {
		g.readings, g.maxErrors = sim.RandomReadings(g.Rand), pick(g, 0, 2, 4)
	}
	g.naming = pick(g, naming{}, naming{}, naming{wildcard: "star"}, naming{prefix: "txt-"}, naming{prefix: "_own.", wildcard: "star"},
		naming{prefix: "own-%{record_type}.", wildcard: "star"}, naming{suffix: "-own"})
	g.names = g.some(pick(g, 1, 1, 2, 2, 3), slices.Clone(allNames)...)
	g.kinds = g.some(1+g.IntN(4), "A", "A", "dual", "CNAME", "CNAME", "alias", "alias", "alias", "MX", "TXT")
	g.routed, g.byHand = g.chance(0.35), g.chance(0.5)
	g.repairing, g.remaking = g.chance(0.3), g.chance(0.2)
	if g.chance(0.25) {
		g.zones = append(g.zones, private)
	}
	if g.chance(0.5) && slices.ContainsFunc(g.names, func(name string) bool { return inZone(name, childDomain) }) {
		g.zones = append(g.zones, child)
	}
	for kind, rate := range usualRates {
		g.rates[kind] = rate * pick[float64](g, 0, 0, 1, 1, 3)
	}
	g.drawClusters()
	g.drawLegacy()
	g.drawSteps()
	return g.schedule
}

func (g *generator) drawClusters() {
	neighbours, weighted, adopting := g.chance(0.35), g.chance(0.15), g.chance(0.4)
	for _, name := range []string{"a", "b", "c", "d", "e"}[:pick(g, 2, 2, 2, 3, 3, 3, 4, 5)] {
		c := spec{
			name: name, owner: name, inTree: name != "a" && neighbours && g.chance(0.5), modern: g.chance(0.5),
			weighted: weighted && g.chance(0.7), neverCache: g.chance(0.1), ticking: g.chance(0.1),
			grace: pick(g, 0, 0, 0, 30*time.Second, 5*time.Minute),
		}
		if adopting {
			c.adopt = pick(g, "", "matching", "always")
		}
		if g.chance(0.2) {
			c.id = "k-" + name
		}
		g.clusters = append(g.clusters, c)
	}
	if a, b := &g.clusters[0], &g.clusters[1]; !b.inTree && g.chance(0.2) {
		a.id, b.id, b.owner = "k-a", "k-b", a.owner
	}
	for i := range g.clusters {
		if g.chance(0.25) {
			g.clusters[i].takeFrom = g.rival(g.clusters[i])
		}
	}
	if a, b := &g.clusters[0], &g.clusters[1]; g.chance(0.1) {
		a.takeFrom, b.takeFrom = b.setting(*a), a.setting(*b)
	}
}

// setting is how another cluster names this one in a take-over setting.
func (s spec) setting(by spec) string {
	if s.owner == by.owner {
		return s.owner + "/" + s.id
	}
	return s.owner
}

func (g *generator) other(than spec) spec {
	return pick(g, slices.DeleteFunc(slices.Clone(g.clusters), func(c spec) bool { return c.name == than.name })...)
}

func (g *generator) rival(of spec) string { return g.other(of).setting(of) }

// owner draws the owner id of a cluster, or of one that has gone.
func (g *generator) owner() string {
	return pick(g, "gone", pick(g, g.clusters...).owner, pick(g, g.clusters...).owner)
}

func (g *generator) drawWish(name string) wish {
	w := wish{name: name, kind: pick(g, g.kinds...), value: 1 + g.IntN(3), ttl: pick[int64](g, 0, 0, 0, 300, 60)}
	if w.kind == "CNAME" && (name == domain || name == childDomain) {
		w.kind = "alias" // an apex can hold no CNAME
	}
	if g.routed && g.chance(0.6) {
		w.routing, w.id = pick(g, "weighted", "weighted", "latency", "failover"), pick(g, "blue", "green")
	}
	return w
}

func (g *generator) drawLegacy() {
	for _, name := range g.names {
		if g.chance(0.4) {
			l := legacy{wish: g.drawWish(name), owner: pick(g, "gone", "a", pick(g, g.clusters...).owner), orphan: g.chance(0.2)}
			l.typed, l.untyped = g.chance(0.7), g.chance(0.6)
			l.modern, l.cname = g.chance(0.5), g.chance(0.6)
			if l.typed && g.chance(0.3) {
				l.leftover = g.owner()
			}
			g.legacy = append(g.legacy, l)
			if i := slices.IndexFunc(g.clusters, func(c spec) bool { return c.owner == l.owner }); i >= 0 && g.chance(0.8) {
				g.want(0, g.clusters[i], l.wish)
			}
		}
	}
}

func (g *generator) want(at time.Duration, c spec, w wish) {
	g.wishes[[2]string{c.name, w.name}] = w
	g.steps = append(g.steps, step{at: at, cluster: c.name, do: doWish, wish: w})
}

// drawSteps draws rounds. In each, wishes change, and then the clusters sync at
// nearly the same time, with hand edits, commands and crashes falling among their requests.
func (g *generator) drawSteps() {
	at := time.Second
	for range 4 + g.IntN(6) {
		for range 1 + g.IntN(3) {
			g.changeWishes(at)
		}
		soon := func() time.Duration { return at + time.Duration(1+g.Int64N(int64(1200*time.Millisecond))) }
		for _, c := range g.clusters {
			if g.chance(0.8) {
				g.steps = append(g.steps, step{at: soon(), cluster: c.name, do: doSync})
			}
			if g.chance(0.04) {
				g.steps = append(g.steps, step{at: soon() + time.Second/2, cluster: c.name, do: pick(g, doCrash, doUpgrade)})
			}
		}
		for g.byHand && g.chance(0.35) {
			w := g.drawWish(pick(g, g.names...))
			g.steps = append(g.steps, step{at: soon() + pick(g, -time.Second, 0, time.Second/2), zone: pick(g, g.zonesOf(w)...), wish: w,
				do: pick(g, handWrite, handWrite, handReplace, handDropRecords, handDropClaims, handDropClaims, handDropBoth)})
		}
		for g.repairing && g.chance(0.4) {
			pod := pick(g, g.clusters...)
			g.steps = append(g.steps, step{at: soon() + pick(g, -time.Second, 0, time.Second), cluster: pod.name, do: doCommand, command: g.drawCommand(pod)})
		}
		if g.remaking && g.chance(0.4) {
			g.drawRemake(soon())
		}
		at += pick(g, 2*time.Second, 5*time.Second, 20*time.Second, time.Minute, time.Minute, 6*time.Minute)
	}
	slices.SortStableFunc(g.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
}

func (g *generator) drawCommand(pod spec) command {
	c, from := command{name: pick(g, g.names...)}, pick(g, pod.owner, pod.owner, g.owner())
	if pod.id != "" && g.chance(0.3) {
		from = pod.owner + "/" + pod.id
	}
	switch c.verb = pick(g, "transfer", "transfer", "adopt", "disown", "prune"); c.verb {
	case "transfer":
		c.from, c.to = from, g.other(pod).owner
	case "adopt":
		c.to = pod.owner
	case "disown":
		c.from = from
	case "prune":
		c.from = pick(g, "", "", from)
	}
	return c
}

// drawRemake has a person delete a record that a cluster wants, and later make their own. Mostly, the cluster then wants none.
func (g *generator) drawRemake(at time.Duration) {
	c, name := pick(g, g.clusters...), pick(g, g.names...)
	w := g.wishes[[2]string{c.name, name}].by(c)
	if w.kind == "" {
		return
	}
	zone := pick(g, g.zonesOf(w)...)
	w.value, at = personsValue, at+pick(g, 0, time.Second)
	later := at + time.Duration(1+g.Int64N(int64(pick(g, time.Second, time.Second, time.Minute))))
	g.steps = append(g.steps, step{at: at, zone: zone, do: handDropRecords, wish: w}, step{at: later, zone: zone, do: handRemake, wish: w})
	if g.chance(0.7) {
		g.want(at, c, wish{name: name})
	}
}

func (g *generator) changeWishes(at time.Duration) {
	c, name := pick(g, g.clusters...), pick(g, g.names...)
	old := g.wishes[[2]string{c.name, name}]
	switch roll := g.Float64(); {
	case old.kind != "" && roll < 0.3: // a handover
		heir := g.other(c)
		old.value, old.takeFrom = pick(g, old.value, 1+g.IntN(3)), pick(g, "", "", c.setting(heir))
		g.want(at, c, wish{name: name})
		g.want(at, heir, old)
	case old.kind != "" && roll < 0.45:
		g.want(at, c, wish{name: name})
	case old.kind != "" && roll < 0.7:
		old.value = old.value%3 + 1
		g.want(at, c, old)
	default:
		w := g.drawWish(name)
		if g.chance(0.12) {
			w.takeFrom = g.rival(c)
		}
		if zones := g.zonesOf(w); len(zones) > 1 && g.chance(0.2) {
			w.onlyZone = pick(g, zones...)
		}
		g.want(at, c, w)
	}
}
