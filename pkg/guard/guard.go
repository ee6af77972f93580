// Package guard holds back a sync that deletes too much, and the delete of a record
// that someone else has edited, until an operator approves it.
//
// It counts from the zone and the request alone, so it works on the first sync after a restart.
package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Hold is the set of deletes that wait for approval.
type Hold struct {
	// ID changes with the set, and with the value of an edited record.
	ID      string       `json:"id"`
	Records []record.Key `json:"records"`
}

// Delete is the delete of one record, from every zone.
type Delete struct {
	Resource string
	// Counts is set if it counts towards the thresholds.
	Counts bool
	// Edited, if not empty, stands for the value that someone else has given the record. An approval is for that value alone.
	Edited string
}

// Options configures a [Guard].
type Options struct {
	// A sync is held if it deletes more than Names names, and more than Percent of ours.
	Names, Percent int

	Board   *report.Board
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Guard decides which deletes wait, and reports them. It is safe for concurrent use.
type Guard struct {
	opts Options

	mu       sync.Mutex
	held     map[record.Key]Delete
	approved map[record.Key]Delete
	// of is how many names we had when the hold began. Names created since must not water the share down.
	of int
}

// New returns a guard that holds nothing.
func New(opts Options) *Guard { return &Guard{opts: opts, approved: map[record.Key]Delete{}} }

func countNames(deletes map[record.Key]Delete, counts func(Delete) bool) int {
	names := map[string]bool{}
	for key, d := range deletes {
		if counts(d) {
			names[key.Name] = true
		}
	}
	return len(names)
}

// Check takes all the deletes of a sync, and returns those that must wait.
// ourNames counts the names that could be deleted. It is called only if the answer matters.
// A blind controller believes that its earlier deletes were made, so those that are held or approved stay so.
func (g *Guard) Check(deletes map[record.Key]Delete, blind bool, ourNames func() int) map[record.Key]bool {
	if blind {
		deletes = maps.Clone(deletes)
		g.mu.Lock()
		maps.Copy(deletes, g.held)
		maps.Copy(deletes, g.approved)
		g.mu.Unlock()
	}
	deleting, ours := countNames(deletes, func(d Delete) bool { return d.Counts }), 0
	if deleting > g.opts.Names {
		ours = ourNames()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if countNames(g.held, Delete.isOneOfTooMany) > 0 {
		ours = min(ours, g.of)
	}
	maps.DeleteFunc(g.approved, func(key record.Key, approved Delete) bool {
		d, asked := deletes[key]
		return !asked || d.Edited != "" && d.Edited != approved.Edited
	})
	g.held, g.of = map[record.Key]Delete{}, ours
	waiting, tooMany := map[record.Key]bool{}, deleting > g.opts.Names && min(deleting, ours)*100 > ours*g.opts.Percent
	for key, d := range deletes {
		if _, approved := g.approved[key]; !approved && (tooMany && d.Counts || d.Edited != "") {
			g.held[key], waiting[key] = d, true
		}
	}
	g.publish()
	return waiting
}

// isOneOfTooMany says why a delete that is held is.
func (d Delete) isOneOfTooMany() bool { return d.Edited == "" }

// Lift forgets the deletes that the controller no longer asks for.
func (g *Guard) Lift(isWithdrawn func(record.Key) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.held, func(key record.Key, _ Delete) bool { return isWithdrawn(key) })
	maps.DeleteFunc(g.approved, func(key record.Key, _ Delete) bool { return isWithdrawn(key) })
	g.publish()
}

func (g *Guard) publish() {
	g.opts.Metrics.HeldDeletes.Set(float64(countNames(g.held, func(Delete) bool { return true })))
	tooMany := fmt.Sprintf("one sync would delete %d of our %d names; if that is meant, run the approve-deletes command", countNames(g.held, Delete.isOneOfTooMany), g.of)
	var found []report.Problem
	for key, d := range g.held {
		problem := report.Problem{Key: key, Cause: ownership.CauseHeld, Reason: ownership.EditedReason, Resource: d.Resource}
		if d.isOneOfTooMany() {
			problem.Reason = tooMany
		}
		found = append(found, problem)
	}
	g.opts.Board.Replace(report.FromGuard, found)
}

// IsApproved reports whether a delete has been approved, and not withdrawn.
func (g *Guard) IsApproved(key record.Key) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, approved := g.approved[key]
	return approved
}

// Hold returns the deletes that wait now.
func (g *Guard) Hold() Hold {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hold()
}

func (g *Guard) hold() Hold {
	hold := Hold{Records: slices.SortedFunc(maps.Keys(g.held), record.Key.Compare)}
	if len(hold.Records) > 0 {
		text := fmt.Append(nil, hold.Records)
		for _, key := range hold.Records {
			text = append(text, g.held[key].Edited...)
		}
		sum := sha256.Sum256(text)
		hold.ID = hex.EncodeToString(sum[:4])
	}
	return hold
}

// Approve lets the deletes that are held now go ahead on the next sync,
// and no later one. If id is not empty, it must be that of the hold.
func (g *Guard) Approve(id string) (Hold, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	hold := g.hold()
	switch {
	case hold.ID == "":
		return hold, errors.New("no deletes are held")
	case id != "" && id != hold.ID:
		return hold, fmt.Errorf("the held deletes have changed, and the hold is now %s; look at them again with the status command", hold.ID)
	}
	maps.Copy(g.approved, g.held)
	g.opts.Log.Warn("held deletes approved", "hold", hold.ID, "records", len(hold.Records))
	clear(g.held)
	g.publish()
	return hold, nil
}
