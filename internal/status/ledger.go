package status

import (
	"maps"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Difference is a record that is wanted and not as wanted, or ours and not wanted.
// Its cause is empty if the comparison alone shows none.
type Difference struct {
	Problem
	// Certain is set if waiting will not close it.
	Certain bool
	// Wanted is a fingerprint of the wanted value, or 0.
	Wanted uint64
	// Age is the number of earlier syncs for which it is known to have stood.
	Age int
	// owner is who has the record, or the address in its place, if that is another.
	owner string
}

// applyWait is how long after its adjust a sync may still send changes. A controller that has none says nothing.
const applyWait = 5 * time.Second

type difference struct {
	Difference
	since  int  // the sync that found it
	closed bool // by a write since the last sync began
}

type failure struct {
	Problem
	sync int
}

// Ledger derives the problems of records from what is wanted, what is stored, and the last failure of each.
// No difference can go unreported for more than two syncs, whatever its cause. It is safe for concurrent use.
type Ledger struct {
	mu   sync.Mutex
	sync int
	// overAt is when the sync has had its chance to write.
	overAt      time.Time
	blind       bool // the controller did not read the records for it
	differences map[record.Place]*difference
	failures    map[record.Place]failure
}

// NewLedger returns a ledger that has seen no sync.
func NewLedger() *Ledger { return &Ledger{failures: map[record.Place]failure{}} }

// Begin starts a sync with the differences that it has found. isWanted tells the records that were compared.
func (l *Ledger) Begin(found []Difference, isWanted func(record.Key) bool, blind bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sync++
	l.overAt, l.blind = time.Now().Add(applyWait), blind
	differences := make(map[record.Place]*difference, len(found))
	for _, g := range found {
		where, since := g.In(g.Zone), l.sync-g.Age
		if old := l.differences[where]; old != nil && (!old.closed || old.Wanted == g.Wanted && g.Cause == "") {
			since = min(since, old.since)
			if old.Cause != "" && g.Cause == "" {
				since = l.sync - 1 // what kept it open has just ended, so this sync gets its chance
			}
		}
		if f := l.failures[where]; f.Cause == plan.CauseUnreadable { // it has stood for longer than we could see it
			since = min(since, f.sync)
			if !l.wasRead(where.Zone) {
				delete(l.failures, where)
			}
		}
		differences[where] = &difference{Difference: g, since: since}
	}
	l.differences = differences
	maps.DeleteFunc(l.failures, func(where record.Place, f failure) bool { // no longer asked for, and its difference says all that it did
		g := differences[where]
		if g == nil || g.Cause == "" || f.sync >= l.sync-1 {
			return false
		}
		return f.Cause == plan.CauseWrite || f.Cause == plan.CausePinned && g.Cause == f.Cause
	})
	l.forget(func(f failure) bool { return isWanted(f.Key) || f.sync < l.sync-1 })
}

// wasRead reports whether the last sync could compare a zone's records.
func (l *Ledger) wasRead(zone string) bool { return l.differences[record.Key{}.In(zone)] == nil }

// forget ends the failures that are outdated, unless their record still has a difference.
func (l *Ledger) forget(outdated func(failure) bool) {
	open := l.openKeys()
	maps.DeleteFunc(l.failures, func(where record.Place, f failure) bool {
		return l.differences[where] == nil && (where.Zone != "" || !open[where.Key]) && outdated(f)
	})
}

func (l *Ledger) openKeys() map[record.Key]bool {
	open := map[record.Key]bool{}
	for where := range l.differences {
		open[where.Key] = true
	}
	return open
}

// End says that the sync has had its chance. With applied, the failures that it did not repeat are over too.
func (l *Ledger) End(applied bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.overAt = time.Time{}
	if applied {
		l.forget(func(f failure) bool { return f.sync < l.sync })
	}
}

// Note takes in what became of a record: a problem or, if that has no cause, success.
func (l *Ledger) Note(p Problem, landed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	where := p.In(p.Zone)
	if g := l.differences[where]; g != nil {
		g.closed = landed
	}
	if p.Cause != "" {
		l.failures[where] = failure{p, l.sync}
		return
	}
	delete(l.failures, where)
	delete(l.failures, p.In(""))
}

// Failed returns the last failure of each record that has one.
func (l *Ledger) Failed() []Problem {
	l.mu.Lock()
	defer l.mu.Unlock()
	var out []Problem
	for _, f := range l.failures {
		out = append(out, f.Problem)
	}
	return out
}

// problems leaves out the held deletes, which have their own.
func (l *Ledger) problems(s State, held map[record.Key]bool) (found []Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stuck := len(held) > 0
	for where, f := range l.failures {
		if held[where.Key] && f.sync < l.sync {
			continue // its delete is held now, and is not tried again
		}
		// An unreadable zone is one problem, not one for each of its names.
		if f.Cause != plan.CauseUnreadable && !l.differences[where].saysMoreThan(f, l.sync) {
			found, stuck = append(found, f.Problem), stuck || f.Cause.IsFault() && f.sync < l.sync
		}
	}
	for where, g := range l.differences {
		f, failed := l.failures[where]
		if !failed {
			f, failed = l.failures[where.In("")]
		}
		switch age := l.sync - g.since; {
		case g.closed:
		case g.Certain:
			found = append(found, g.Problem)
		case age == 0 || age == 1 && time.Now().Before(l.overAt) || held[where.Key]:
		case failed && f.Cause == plan.CauseUnreadable:
			found = append(found, f.Problem)
		case !failed:
			p := g.explain(s)
			found, stuck = append(found, p), stuck || p.Cause == plan.CauseUnapplied
		}
	}
	if l.blind && stuck {
		found = append(found, Problem{Cause: plan.CauseUnapplied,
			Reason: "the controller plans from its own cache, in which its last changes were made, " +
				"so it does not ask again; remove --txt-cache-interval from the controller, or wait for that long"})
	}
	return found
}

// saysMoreThan reports whether a difference, which may be nil, is the better account of its record.
func (g *difference) saysMoreThan(f failure, sync int) bool {
	return g != nil && g.Certain && (f.sync < sync-1 || g.Cause == plan.CauseLost || f.Cause == plan.CauseNoZone)
}

// explain finds the cause of a difference that no failure explains.
func (g *difference) explain(s State) Problem {
	p, backlog := g.Problem, s.Queued[g.Zone]
	switch {
	case p.Cause != "":
	case s.DryRun:
		p.Cause, p.Reason = plan.CausePolicy, "it would be changed, but for --dry-run"
	case s.IsApproved != nil && s.IsApproved(p.Zone, p.Key):
		p.Cause = plan.CauseQueued
		p.Reason = "its delete is approved, and goes ahead when the controller next asks for it"
	case backlog.Names[p.Name] && backlog.Denial != nil:
		p.Cause = plan.CauseRejected
		p.Reason = "it waits behind a batch that Route 53 rejected: " + backlog.Denial.Error()
	case backlog.Names[p.Name]:
		p.Cause = plan.CauseQueued
		p.Reason = "it waits for its turn under Route 53's limits; if the number that wait does not fall, " +
			"look at throttles_total"
	case g.Wanted == 0:
		p.Cause, p.Reason = plan.CauseUnapplied, "it is ours and not wanted, "+
			"and the controller does not ask to delete it; "+
			"check its --policy, --managed-record-types, --domain-filter and --txt-cache-interval, "+
			"or run `webhook disown "+display.Literal(p.Name)+"`"
	default:
		p.Cause, p.Reason = plan.CauseUnapplied, "it is not as wanted, and the controller does not ask to write it; "+
			"check its --managed-record-types, --policy, --domain-filter and --txt-cache-interval, "+
			"and whether a CNAME and another type are wanted at the name"
	}
	return p
}
