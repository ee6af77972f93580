package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Hold is the set of deletes that wait for approval.
type Hold struct {
	// ID changes with the set.
	ID      string       `json:"id"`
	Records []record.Key `json:"records"`
}

// guard holds back a sync that deletes too much. It counts from the zone and
// the request alone, so it works on the first sync after a restart.
type guard struct {
	names, percent int
	gauge          prometheus.Gauge

	mu       sync.Mutex
	held     map[record.Key]string // to the resource of each
	approved map[record.Key]bool
	// of is how many names we had when the hold began. Names created since must not water the share down.
	of int
}

func countNames[V any](keys map[record.Key]V) int {
	names := map[string]bool{}
	for key := range keys {
		names[key.Name] = true
	}
	return len(names)
}

// holdDeletes returns the deletes of a request that must wait.
func (p *Provider) holdDeletes(pl *placement, q *request) map[record.Key]bool {
	g, deleting, ours := p.guard, countNames(pl.deletes), 0
	if p.rules.Policy != ownership.PolicySync {
		return nil
	}
	if deleting > g.names {
		ours = p.list(nil).ourNames
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.held) > 0 {
		ours = min(ours, g.of)
	}
	maps.DeleteFunc(g.approved, func(key record.Key, _ bool) bool { return !pl.deletes[key] })
	g.held, g.of = map[record.Key]string{}, ours
	waiting := map[record.Key]bool{}
	if deleting > g.names && min(deleting, ours)*100 > ours*g.percent {
		for key := range pl.deletes {
			if !g.approved[key] {
				g.held[key], waiting[key] = q.resources[key], true
			}
		}
	}
	p.problems.replace(sourceGuard, g.report())
	return waiting
}

// lift forgets the deletes that the controller no longer asks for, and returns the problems that remain.
func (g *guard) lift(isWithdrawn func(record.Key) bool) []Problem {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.held, func(key record.Key, _ string) bool { return isWithdrawn(key) })
	maps.DeleteFunc(g.approved, func(key record.Key, _ bool) bool { return isWithdrawn(key) })
	return g.report()
}

func (g *guard) report() []Problem {
	names := countNames(g.held)
	g.gauge.Set(float64(names))
	reason := fmt.Sprintf("one sync would delete %d of our %d names; if that is meant, run the approve-deletes command", names, g.of)
	var found []Problem
	for key, resource := range g.held {
		found = append(found, Problem{Key: key, Cause: ownership.CauseHeld, Reason: reason, Resource: resource})
	}
	return found
}

func (g *guard) hold() Hold {
	hold := Hold{Records: slices.SortedFunc(maps.Keys(g.held), record.Key.Compare)}
	if len(hold.Records) > 0 {
		sum := sha256.Sum256(fmt.Append(nil, hold.Records))
		hold.ID = hex.EncodeToString(sum[:4])
	}
	return hold
}

// ApproveDeletes lets the deletes that are held now go ahead on the next sync,
// and no later one. If id is not empty, it must be that of the hold.
func (p *Provider) ApproveDeletes(id string) (Hold, error) {
	g := p.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	hold := g.hold()
	switch {
	case hold.ID == "":
		return hold, errors.New("no deletes are held")
	case id != "" && id != hold.ID:
		return hold, fmt.Errorf("the held deletes have changed, and the hold is now %s; look at them again with the status command", hold.ID)
	}
	if g.approved == nil {
		g.approved = map[record.Key]bool{}
	}
	for key := range g.held {
		g.approved[key] = true
	}
	p.opts.Log.Warn("held deletes approved", "hold", hold.ID, "records", len(hold.Records))
	clear(g.held)
	p.problems.replace(sourceGuard, g.report())
	return hold, nil
}
