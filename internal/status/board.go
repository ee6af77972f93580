package status

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// repeatEvent is how often the event of a standing problem is sent again. Kubernetes keeps one for an hour.
const repeatEvent = 30 * time.Minute

// The types of an event, and the reasons that stand for no cause.
const (
	Normal, Warning = "Normal", "Warning"
	// RecordReady is the controller's word for a record that has been written.
	RecordReady = "RecordReady"
	resolved    = "Route53Resolved"
)

// told is a problem that stands, and when its event was last sent.
type told struct {
	Problem
	sentAt time.Time
	// warned is set if its object's last event tells of a fault.
	warned bool
}

// BoardOptions configures a [Board].
type BoardOptions struct {
	Log      *slog.Logger
	Metrics  *metrics.Metrics
	Spelling Spelling
	// Event sends one to an object. It is nil where none is to be sent.
	Event func(resource, eventType, reason, message string)
}

// Board logs each problem when it starts and when it ends, and counts those that
// stand. It tells of them in the order of their records, and is safe for concurrent use.
type Board struct {
	opts     BoardOptions
	mu       sync.Mutex
	standing []told
}

// NewBoard returns a board with no problems.
func NewBoard(opts BoardOptions) *Board {
	for _, cause := range plan.Causes() {
		opts.Metrics.Problems.WithLabelValues(string(cause))
		opts.Metrics.Refusals.WithLabelValues(string(cause))
	}
	return &Board{opts: opts}
}

// Publish tells of a state: what has changed in its problems, and the gauges that follow from it.
func (b *Board) Publish(s State) {
	m := b.opts.Metrics
	m.HeldDeletes.Set(float64(s.heldNames()))
	m.DeletedLately.Set(float64(s.Deleted.Names))
	m.Zones.WithLabelValues("ready").Set(float64(s.Zones.ready))
	m.Zones.WithLabelValues("loading").Set(float64(s.Zones.loading))
	m.Zones.WithLabelValues("unreadable").Set(float64(s.Zones.failed + s.Zones.failedAccounts))

	problems := s.Problems()
	b.mu.Lock()
	defer b.mu.Unlock()
	standing := make([]told, len(problems))
	for i, p := range problems {
		standing[i] = b.tell(p)
	}
	for _, old := range b.standing {
		if _, stands := find(standing, old.Problem); !stands {
			m.Problems.WithLabelValues(string(old.Cause)).Dec()
			attrs := append(old.attrs(), "lasted", time.Since(old.Since).Round(time.Second).String())
			b.opts.Log.Log(context.Background(), min(slog.LevelInfo, levelOf(old.Cause)), "problem ended", attrs...)
			b.tellEnd(old, standing)
		}
	}
	b.standing = standing
}

// tellEnd answers a warning, unless its record has another fault. Its object would else seem broken for an hour.
func (b *Board) tellEnd(old told, standing []told) {
	if !old.warned {
		return
	}
	i, _ := slices.BinarySearchFunc(standing, old.Key, func(t told, key record.Key) int { return t.Compare(key) })
	for ; i < len(standing) && standing[i].Key == old.Key; i++ {
		if next := &standing[i]; next.Cause.IsFault() {
			next.warned = next.warned || next.Resource != "" // so that its end is told, though it may send no event
			return
		}
	}
	b.opts.Event(old.Resource, Normal, resolved, old.String()+": its problem has ended")
}

func find(sorted []told, p Problem) (told, bool) {
	i, found := slices.BinarySearchFunc(sorted, p, func(t told, p Problem) int { return compare(t.Problem, p) })
	if !found {
		return told{Problem: Problem{Since: time.Now()}}, false
	}
	return sorted[i], true
}

// tell logs a problem if it is new, and sends its event if that is due.
func (b *Board) tell(p Problem) told {
	t, known := find(b.standing, p)
	p.Since = t.Since
	t.Problem = p
	if !known {
		b.opts.Metrics.Problems.WithLabelValues(string(p.Cause)).Inc()
		b.opts.Log.Log(context.Background(), levelOf(p.Cause), "problem",
			append(p.attrs(), "reason", b.opts.Spelling.Of(p.Reason))...)
	}
	// A name outside our zones is often another instance's, and no fault of its object. Nor is a queue.
	concernsObject := p.Resource != "" && p.Cause != plan.CauseNoZone && p.Cause != plan.CauseQueued
	if b.opts.Event != nil && concernsObject && time.Since(t.sentAt) >= repeatEvent {
		t.sentAt, t.warned = time.Now(), p.Cause.IsFault()
		eventType := Warning
		if p.Cause == plan.CauseNotice {
			eventType = Normal
		}
		b.opts.Event(p.Resource, eventType, eventReason(p.Cause), p.String()+": "+b.opts.Spelling.Of(p.Reason))
	}
	return t
}

func levelOf(cause plan.Cause) slog.Level {
	switch {
	case cause == plan.CauseQueued:
		return slog.LevelDebug // thousands may wait
	case !cause.IsFault():
		return slog.LevelInfo
	case cause == plan.CauseMismatch || cause == plan.CauseUnreadable || cause == plan.CauseTooLarge ||
		cause == plan.CauseZoneMissing:
		return slog.LevelError
	}
	return slog.LevelWarn
}

// eventReason spells a cause as Kubernetes spells reasons: write_failed becomes Route53WriteFailed.
func eventReason(cause plan.Cause) string {
	var b strings.Builder
	b.WriteString("Route53")
	for word := range strings.SplitSeq(string(cause), "_") {
		b.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return b.String()
}

// Problems returns those of a state, each with the time at which it was first published. It changes nothing.
func (b *Board) Problems(s State) []Problem {
	problems := s.Problems()
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, p := range problems {
		t, _ := find(b.standing, p)
		problems[i].Since = t.Since
	}
	return problems
}
