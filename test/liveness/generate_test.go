package liveness

import (
	"fmt"
	"math/rand/v2"
	"time"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// fate is what happens to a name.
type fate string

const (
	created   fate = "create"
	updated   fate = "update"
	deleted   fate = "delete"
	takenOver fate = "take-over"
	held      fate = "held"     // by another owner, for good
	released  fate = "released" // held, until its holder stamps the claim
	vacated   fate = "vacated"  // held, until its holder deletes it
)

// shape is what kind of record a name has.
type shape string

const (
	plain    shape = "A"
	alias    shape = "alias" // to a load balancer, as an A and an AAAA
	weighted shape = "weighted"
	latency  shape = "latency"
)

// lastEvent is the last sync before which anything happens.
const lastEvent = 12

// script is all that a seed decides.
type script struct {
	interval, latency time.Duration
	options           sim.Options
	zones             []*zone
	names             []*name
	// restart is the sync before which the sidecar restarts, and mend that before
	// which the health checks appear and the denials end. 0 is never.
	restart, mend int
}

type zone struct {
	name         string
	full, denied bool
	// others counts the names in it that do not concern us.
	others int
	id     string
}

type name struct {
	host  string
	zone  *zone
	fate  fate
	shape shape
	// from is the sync from which its change is wanted, and freed that before which its holder lets go.
	from, freed int
	denied      bool
	// healthCheck, if not empty, is wanted with the change, and unknown to Route 53.
	healthCheck string
}

func (n *name) String() string {
	return fmt.Sprintf("%s (%s, %s, from sync %d)", n.host, n.shape, n.fate, n.from)
}

func (s *script) String() string {
	text := fmt.Sprintf("%d names, a sync every %s, %s a call, restart at sync %d, mended at %d, errors listed: %d, readings %v",
		len(s.names), s.interval, s.latency, s.restart, s.mend, s.options.MaxErrors, s.options.Readings.Names())
	for _, z := range s.zones {
		text += fmt.Sprintf("\n%s: %d other names, full: %t, denied: %t", z.name, z.others, z.full, z.denied)
	}
	return text
}

type generator struct {
	*rand.Rand
	script
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func generate(seed uint64) *script {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.interval = time.Duration(pick(g, 5, 10, 20, 60)) * time.Second
	g.latency = time.Duration(pick(g, 20, 150, 150, 400, 1_000)) * time.Millisecond
	g.options = sim.Options{RateLimits: true, MaxErrors: pick(g, 0, 0, 1, 5), Readings: sim.Readings{
		HealthCheckErrorInBatch: g.oneIn(2), LegacyErrors: g.oneIn(4), RejectedBatchesAreFree: g.oneIn(2),
	}}
	g.restart, g.mend = pick(g, 0, 3+g.IntN(lastEvent-2)), pick(g, 0, 0, lastEvent)
	size := pick(g, 30, 100, 300, 300, 1_500)
	for i := range 1 + g.IntN(3) {
		g.zones = append(g.zones, &zone{name: fmt.Sprintf("zone%d.example.com", i), full: g.oneIn(4), denied: i > 0 && g.oneIn(3), others: g.IntN(2 * size)})
	}
	for range 2 + g.IntN(4) {
		g.wave(1+g.IntN(size), 1+g.IntN(lastEvent-4))
	}
	for sync := 1; sync <= lastEvent; sync++ {
		if g.oneIn(2) {
			g.add(name{zone: pick(g, g.zones...), fate: pick(g, created, updated, deleted, takenOver), from: sync})
		}
	}
	return &g.script
}

// wave adds names of one zone that meet one fate in the same sync. One of them, some or all may be refused.
func (g *generator) wave(size, from int) {
	like := name{zone: pick(g, g.zones...), fate: pick(g, created, created, created, updated, updated, deleted, takenOver, takenOver, held, held), from: from}
	refusal, rarity := pick(g, "", "", "denied", "one check", "many checks"), pick(g, 1, 1, 10, size)
	for i := range size {
		n := like
		switch {
		case n.fate == held:
			if i == 0 || g.oneIn(200) {
				n.fate, n.freed = pick(g, released, released, vacated), from+1+g.IntN(lastEvent-from)
			}
		case i%rarity != 0:
		case refusal == "denied":
			n.denied = true
		case n.fate == deleted:
		case refusal == "one check":
			n.healthCheck = fmt.Sprintf("00000000-0000-0000-0001-%012d", from)
		case refusal == "many checks":
			n.healthCheck = fmt.Sprintf("00000000-0000-0000-0002-%012d", len(g.names))
		}
		g.add(n)
	}
}

// add gives the name a random place in its zone's listing.
func (g *generator) add(n name) {
	mark := "allowed"
	if n.denied {
		mark = "denied"
	}
	if n.shape = pick(g, plain, plain, plain, alias, weighted, latency); n.healthCheck != "" {
		n.shape = weighted // only a routed record can have one
	}
	n.host = fmt.Sprintf("n%04x-%d-%s.%s", g.IntN(1<<16), len(g.names), mark, n.zone.name)
	g.names = append(g.names, &n)
}
