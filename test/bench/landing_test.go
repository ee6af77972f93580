package bench

import (
	"slices"
	"strings"
	"sync"
	"time"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// landing is how long some changes took to reach Route 53, or how long they were waited for.
type landing struct {
	landed  bool
	missing int
	after   time.Duration
	// sync counts from 1, and each lasts until the next begins.
	sync int
}

// watch follows names until each has its target and our claim.
type watch struct {
	began time.Time

	mu      sync.Mutex
	missing map[string]host
	landing
}

func (w *world) watch(hosts ...host) *watch {
	v := &watch{began: time.Now(), missing: map[string]host{}}
	for _, h := range hosts {
		v.missing[h.name] = h
	}
	w.OnCommit(func(b sim.Batch) {
		v.mu.Lock()
		defer v.mu.Unlock()
		for _, c := range b.Changes {
			name := strings.TrimSuffix(*c.ResourceRecordSet.Name, ".")
			for _, name := range []string{name, strings.TrimPrefix(name, "a-")} {
				if h, ok := v.missing[name]; ok && isOurs(b.After, h) {
					delete(v.missing, name)
					v.landed, v.after = len(v.missing) == 0, b.Time.Sub(v.began)
				}
			}
		}
	})
	return v
}

func isOurs(zone *sim.Snapshot, h host) bool {
	set, _ := zone.Get(h.name, "A", "")
	claim, _ := zone.Get("a-"+h.name, "TXT", "")
	return slices.Equal(sim.Values(set), []string{h.target}) && strings.Contains(strings.Join(sim.Values(claim), ""), "external-dns/owner="+owner)
}

func (v *watch) result() landing {
	v.mu.Lock()
	defer v.mu.Unlock()
	l := v.landing
	if !l.landed {
		l.missing, l.after = len(v.missing), time.Since(v.began)
	}
	return l
}

// tickFor syncs once, and counts that sync for each watch that still waits.
func (c *cluster) tickFor(watches ...*watch) {
	for _, v := range watches {
		v.mu.Lock()
		if !v.landed {
			v.sync++
		}
		v.mu.Unlock()
	}
	c.tick()
}

// await syncs until the names have landed, or the patience has run out.
func (c *cluster) await(v *watch, patience time.Duration) landing {
	for !v.result().landed && time.Since(v.began) < patience {
		c.tickFor(v)
	}
	return v.result()
}
