package liveness

import (
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	// noticeSyncs is how many syncs it may take to notice that a holder has let go.
	noticeSyncs = 5
	// spareCalls is how many calls may pass between two signs of progress.
	spareCalls = 10
	// fastestCall is what AWS's limit of ten requests a second leaves of a faster one.
	fastestCall       = 100 * time.Millisecond
	controllerTimeout = 15 * time.Second
)

// checker judges a world, one sync interval at a time. The package comment has its rules.
type checker struct {
	*world
	traffic *traffic
	states  map[*name]state
	// tried has the zones to which this process had sent a batch before the latest sync.
	tried map[*zone]bool
	// stalled is how long there has been no progress, and allowed how long that may last.
	stalled, allowed time.Duration
	// offences has the first of each kind.
	offences map[string]string
}

// state says whether a name is as wanted, and what world.told was when that, or what is wanted, last changed.
type state struct {
	asWanted bool
	since    int
}

func newChecker(w *world) *checker {
	return &checker{world: w, traffic: follow(w.Sim), states: map[*name]state{}, tried: map[*zone]bool{}, offences: map[string]string{}}
}

func (c *checker) offend(kind, format string, args ...any) {
	if c.offences[kind] == "" {
		c.offences[kind] = fmt.Sprintf("after sync %d: ", c.sync) + fmt.Sprintf(format, args...)
	}
}

func (n *name) isRefused() bool { return n.denied || n.zone.denied || n.healthCheck != "" }

// canLand reports whether nothing stands in the way of a name's change any more.
// What needs room in a full zone may land once a delete has made room, but need not.
func (c *checker) canLand(n *name) bool {
	mended := c.mend > 0 && c.sync >= c.mend
	return c.sync >= max(n.from, n.freed) && n.fate != held && (mended || !n.isRefused()) &&
		(!n.zone.full || !n.needsRoom())
}

// needsRoom reports whether its change adds a set. An alias that is taken is claimed under both of its names.
func (n *name) needsRoom() bool {
	return n.fate == created || n.fate == vacated || n.shape == alias && (n.fate == takenOver || n.fate == released)
}

// isDue leaves out what was once refused. The sidecar may wait before it tries that again.
func (c *checker) isDue(n *name) bool {
	return c.canLand(n) && !n.isRefused() && (n.freed == 0 || c.sync >= n.freed+noticeSyncs)
}

// outstanding returns the chosen names that are not as wanted.
func (c *checker) outstanding(chosen func(*name) bool) []*name {
	return slices.DeleteFunc(slices.Clone(c.names), func(n *name) bool { return c.states[n].asWanted || !chosen(n) })
}

func (c *checker) dump() status.Dump {
	synctest.Wait()
	return c.sidecar.Provider.Dump(status.DumpFilter{Summary: true})
}

func isLoaded(d status.Dump, z *zone) bool {
	return slices.ContainsFunc(d.Zones, func(view status.ZoneDump) bool { return view.ID == z.id && view.Loaded })
}

// step runs and judges one sync interval.
func (c *checker) step(interval time.Duration) {
	c.advance()
	if c.sync == c.restart {
		c.traffic.forget()
		c.stalled = 0
		clear(c.tried)
	}
	for _, n := range c.names {
		if c.sync == 1 || c.sync == c.restart || c.sync == n.from {
			c.states[n] = state{c.isAsWanted(n), c.told}
		}
	}
	if c.stalled == 0 {
		c.allowed = spareCalls*max(c.latency, fastestCall) + c.traffic.waitForBatch()
	}
	due, before, began := c.outstanding(c.isDue), c.dump(), time.Now()
	c.Reset()
	c.tick(interval)

	after := c.dump()
	landed, searched := c.observe(), c.searched()
	reading := c.Requests("", sim.OpListSets) > 0 && !slices.ContainsFunc(due, func(n *name) bool { return isLoaded(before, n.zone) })
	if len(due) == 0 || landed || searched || reading {
		c.stalled = 0
	} else if c.stalled += time.Since(began); c.stalled >= c.allowed {
		c.offend("stall", "no progress for %s, of %s allowed, with %d changes due, such as %s; this interval had %d reads and %d writes",
			c.stalled, c.allowed, len(due), due[0], c.Requests("", sim.OpListSets), c.Requests("", sim.OpChange))
	}
	c.checkProblems(before, after)
	for _, z := range c.zones {
		c.tried[z] = c.traffic.wasSentTo(z.id)
	}
	if c.slowest >= controllerTimeout {
		c.offend("late", "an answer took %s", c.slowest)
	}
}

// observe brings the states up to date, and reports whether a name has become as wanted.
func (c *checker) observe() (landed bool) {
	for _, n := range c.names {
		if asWanted := c.isAsWanted(n); asWanted != c.states[n].asWanted {
			c.states[n], landed = state{asWanted, c.told}, landed || asWanted
		}
	}
	return landed
}

// searched reports whether the search for a culprit has narrowed.
func (c *checker) searched() bool {
	narrowed := c.traffic.takeNarrowed()
	return slices.ContainsFunc(c.names, func(n *name) bool { return narrowed[n.host] && (c.isDue(n) || n.denied && !n.zone.denied) })
}

// checkProblems compares the faults with the zones. A fault of a whole zone
// stands for its records only if the zone denies writes, or has not been read.
func (c *checker) checkProblems(before, d status.Dump) {
	byName, byZone := map[string]status.Problem{}, map[string]bool{}
	for _, p := range d.Problems {
		switch {
		case p.Cause == "" || p.Reason == "":
			c.offend("unreported", "a problem lacks its cause or reason: %#v", p)
		case !p.Cause.IsFault():
		case p.Name == "":
			byZone[p.Zone] = true
		default:
			byName[p.Name] = p
		}
	}
	for _, n := range c.names {
		s := c.states[n]
		switch p, reported := byName[n.host]; {
		case c.told < s.since+2:
		case s.asWanted && reported:
			c.offend("stale", "%s is as wanted, and has the fault %s: %s", n, p.Cause, p.Reason)
		case reported:
			c.checkCause(n, p, before)
		case s.asWanted:
		case !byZone[n.zone.id] || !n.zone.denied && isLoaded(d, n.zone):
			c.offend("unreported", "%s has not been as wanted for %d syncs, and is not among the %d problems", n, c.told-s.since, len(d.Problems))
		}
	}
}
