// Package guard holds back deletes until an operator approves them: those of a sync that
// deletes too much, and that of a record which someone else has edited.
//
// What it must not forget is in Route 53: a hold is stamped on claims, an edit shows in
// a digest, and the peaks of its window have a set of their own. Only approvals are
// kept in the process, and forgetting one deletes nothing.
package guard

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Options configures a [Guard].
type Options struct {
	Limits
	// Approved has the ids of holds that are approved from the start.
	Approved []string

	// Random returns numbers in [0, 1).
	Random  func() float64
	Board   *report.Board
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Delete is the delete of one record, from every zone.
type Delete struct {
	Resource string
	// Scopes has those in which it counts towards the thresholds. A replacement has none.
	Scopes []Scope
	// Stamps has the ids of the holds that its claims carry.
	Stamps []string
	// Released is set if its grace has begun, which it can only have with the guard's leave.
	Released bool
	// Kept is set if the record is pinned or protected, and so stays anyway.
	Kept bool
	// Edited, if not empty, stands for the value that someone else has given the record, and Revision
	// for the claim that it was found under. An approval is for that value alone.
	Edited, Revision string
}

// Sync is what one sync of the controller asks for.
type Sync struct {
	Deletes map[record.Key]Delete
	// Added counts the names that it gives us.
	Added Census
	// Ours counts the names that could be deleted. It is called only if the answer matters.
	Ours func() Census
	// Blind is set if the controller believes that its earlier deletes were made.
	Blind bool
}

// Verdict says what becomes of a sync's deletes.
type Verdict struct {
	// Held has those that must wait, each with the id to stamp on its claims. An edited record has none.
	Held map[record.Key]string
	// Approved has the ids of the stamps that hold back nothing any more.
	Approved []string
}

// Stored is what the zones have of the guard's.
type Stored struct {
	// Stamps has our records whose claims carry a hold.
	Stamps map[record.Key]Delete
	// Peaks has the values of our sets of peaks.
	Peaks []string
}

// Guard decides which deletes wait, and reports them. It is safe for concurrent use.
type Guard struct {
	opts Options

	mu sync.Mutex
	// stamped is what the zones last showed, and asked has the controller's deletes that
	// are held or approved. Their stamps include those that have yet to be written.
	stamped, asked map[record.Key]Delete
	isWanted       func(record.Key) bool
	// approved has the ids of holds, and approvedEdits the value of each edited record that may go.
	approved      map[string]bool
	approvedEdits map[record.Key]string
	// reasons says why this process began a hold.
	reasons map[string]string
	// kept has the pinned and protected records that the last sync dropped. It is nil before the first.
	kept  map[record.Key]bool
	peaks peaks
}

// New returns a guard that has seen nothing.
func New(opts Options) *Guard {
	g := &Guard{opts: opts, isWanted: func(record.Key) bool { return false }, approved: map[string]bool{}, approvedEdits: map[record.Key]string{},
		reasons: map[string]string{}, peaks: newPeaks(opts.Window)}
	for _, id := range opts.Approved {
		g.approved[id] = true
	}
	return g
}

// See takes in what the zones have.
func (g *Guard) See(stored Stored) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stamped = stored.Stamps
	g.peaks.merge(stored.Peaks, time.Now())
	g.publish()
}

// Want takes in what the controller wants. With quiet, its last sync saw the records and asked for no delete.
func (g *Guard) Want(isWanted func(record.Key) bool, quiet bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isWanted = isWanted
	maps.DeleteFunc(g.asked, func(key record.Key, _ Delete) bool { return quiet || isWanted(key) })
	if quiet && g.kept != nil {
		clear(g.kept)
	}
	g.forgetApprovedEdits()
	g.publish()
}

// Check takes all the deletes of a sync, and says which must wait.
func (g *Guard) Check(s Sync) Verdict {
	var ours Census
	if g.opts.needCensus(s.Deletes) {
		ours = s.Ours() // before the lock, because it may call See
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	earlier := g.asked
	if g.asked = map[record.Key]Delete{}; s.Blind {
		maps.Copy(g.asked, earlier)
	}
	fresh := map[record.Key]Delete{}
	for key, d := range s.Deletes {
		if len(d.Stamps) == 0 && !d.Released {
			d.Stamps = earlier[key].Stamps
		}
		switch delete(g.asked, key); {
		case d.Kept:
		case d.Edited != "" || len(d.Stamps) > 0:
			g.asked[key] = d
		case len(d.Scopes) > 0:
			fresh[key] = d
		}
	}
	g.forgetApprovedEdits()
	if reason := g.judge(s, fresh, ours); reason != "" {
		id := newID(g.opts.Random)
		g.reasons[id] = reason
		for key, d := range fresh {
			d.Stamps = []string{id}
			g.asked[key] = d
		}
	}
	g.approveEdits()
	g.kept = map[record.Key]bool{}
	for key, d := range s.Deletes {
		if d.Kept {
			g.kept[key] = true
		}
	}
	g.publish()
	return g.verdict()
}

// judge says why the deletes that no hold covers yet must wait, or returns "" and notes the peaks that they leave behind.
func (g *Guard) judge(s Sync, fresh map[record.Key]Delete, ours Census) string {
	now, approved, counted := time.Now(), map[record.Key]Delete{}, map[record.Key]Delete{}
	for key, d := range s.Deletes {
		if asked, ok := g.asked[key]; ok && asked.Edited == "" && g.holdOf(key, asked) == "" {
			approved[key] = d
			g.peaks.accept(asked.Stamps[0], d.Scopes, now)
		}
		// What stays anyway is a sign of an accident only in the sync that first drops it.
		if !d.Kept || !g.kept[key] {
			counted[key] = d
		}
	}
	if len(fresh) == 0 || g.opts.isOff() {
		return ""
	}
	if g.stands() {
		return "an earlier hold stands"
	}
	deleting, leaving := count(counted), count(approved)
	scopes := slices.Sorted(maps.Keys(count(fresh)))
	for _, scope := range scopes {
		if g.opts.passed(deleting[scope], ours[scope]) {
			return scope.tooManyAtOnce(deleting[scope], ours[scope])
		}
		peak := g.peaks.of(scope, now)
		if left := max(0, ours[scope]-deleting[scope]+s.Added[scope]); g.opts.passed(peak-left, peak) {
			return scope.shrunk(peak, left, g.opts.Window)
		}
	}
	for _, scope := range scopes {
		if names := ours[scope] - leaving[scope]; names > g.opts.Names {
			g.peaks.note(scope, names, now)
		}
	}
	return ""
}

// stands reports whether a hold that is not for an edit waits for approval. In the first sync, so does one whose
// records are all wanted again: the process before may have been killed before it had stamped the others.
func (g *Guard) stands() bool {
	for key, d := range g.stamped {
		if (g.kept == nil || !g.isWanted(key)) && slices.ContainsFunc(d.Stamps, g.waits) {
			return true
		}
	}
	for _, d := range g.asked {
		if slices.ContainsFunc(d.Stamps, g.waits) {
			return true
		}
	}
	return false
}

func (g *Guard) waits(id string) bool { return !g.approved[id] }

func (g *Guard) verdict() Verdict {
	v, approved := Verdict{Held: map[record.Key]string{}}, map[string]bool{}
	for key, d := range g.asked {
		switch id := g.holdOf(key, d); {
		case id == "":
			for _, stamp := range d.Stamps {
				approved[stamp] = true
			}
		case d.Edited != "":
			v.Held[key] = ""
		default:
			v.Held[key] = id
		}
	}
	v.Approved = slices.Sorted(maps.Keys(approved))
	return v
}

// Peaks returns the values that our set of peaks must have in a zone before names are deleted there. It first takes in any that are stored.
func (g *Guard) Peaks(stored ...string) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.peaks.merge(stored, time.Now())
	return g.peaks.values(time.Now())
}
