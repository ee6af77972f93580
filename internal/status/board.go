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

// Source is a part of the sidecar that finds problems. Each replaces only its own.
type Source uint16

// The sources.
const (
	FromZones   Source = 1 << iota // reading the zones
	FromList                       // the size of the list of records
	FromTwins                      // claims in our name that we did not write
	FromNotices                    // what the adjust has to say of endpoints
	FromApply                      // the last apply as a whole
	FromLedger                     // the records
	FromVoid                       // removing void claims
	FromGuard                      // the deletion guard
	FromJournal                    // writing the journal
)

// repeatEvent is how often the event of a standing problem is sent again. Kubernetes keeps one for an hour.
const repeatEvent = 30 * time.Minute

type problemKey struct {
	zone  string
	key   record.Key
	cause plan.Cause
}

type standing struct {
	Problem
	sources Source
	sentAt  time.Time
}

// Options configures a [Board].
type Options struct {
	Log     *slog.Logger
	Metrics *metrics.Metrics
	// Warn sends an event to an object. It is nil where none is to be sent.
	Warn func(resource, reason, message string)
}

// Board logs each problem when it starts and when it ends, and counts those that
// stand. It tells of them in the order of their records, and is safe for concurrent use.
type Board struct {
	opts Options
	mu   sync.Mutex
	all  map[problemKey]*standing
}

// New returns a board with no problems.
func New(opts Options) *Board {
	for _, cause := range plan.Causes() {
		opts.Metrics.Problems.WithLabelValues(string(cause))
		opts.Metrics.Refusals.WithLabelValues(string(cause))
	}
	return &Board{opts: opts, all: map[problemKey]*standing{}}
}

// Replace makes found all that a source has to report. A problem ends once no source reports it.
func (b *Board) Replace(from Source, found []Problem) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.all {
		s.sources &^= from
	}
	b.note(from, found)
	var ended []*standing
	for key, s := range b.all {
		if s.sources == 0 {
			ended = append(ended, s)
			delete(b.all, key)
		}
	}
	slices.SortFunc(ended, func(x, y *standing) int { return compare(x.Problem, y.Problem) })
	for _, s := range ended {
		b.opts.Metrics.Problems.WithLabelValues(string(s.Cause)).Dec()
		b.opts.Log.Log(context.Background(), min(slog.LevelInfo, levelOf(s.Cause)), "problem ended", append(s.attrs(), "lasted", time.Since(s.Since).Round(time.Second).String())...)
	}
}

func (b *Board) note(from Source, found []Problem) {
	now := time.Now()
	var started, due []*Problem
	for i, p := range found {
		key := problemKey{p.Zone, p.Key, p.Cause}
		s := b.all[key]
		if s == nil {
			s = &standing{Problem: Problem{Since: now}}
			b.all[key], started = s, append(started, &found[i])
		}
		p.Since = s.Since
		s.Problem, s.sources = p, s.sources|from
		// A name outside our zones is often another instance's, and no fault of its object. Nor is a queue.
		if b.opts.Warn != nil && p.Resource != "" && p.Cause != plan.CauseNoZone && p.Cause != plan.CauseQueued && now.Sub(s.sentAt) >= repeatEvent {
			s.sentAt, due = now, append(due, &found[i])
		}
	}
	for _, p := range sorted(started) {
		b.opts.Metrics.Problems.WithLabelValues(string(p.Cause)).Inc()
		b.opts.Log.Log(context.Background(), levelOf(p.Cause), "problem", append(p.attrs(), "reason", p.Reason)...)
	}
	for _, p := range sorted(due) {
		b.opts.Warn(p.Resource, eventReason(p.Cause), p.String()+": "+p.Reason)
	}
}

func sorted(problems []*Problem) []*Problem {
	slices.SortFunc(problems, func(a, b *Problem) int { return compare(*a, *b) })
	return problems
}

func levelOf(cause plan.Cause) slog.Level {
	switch {
	case cause == plan.CauseQueued:
		return slog.LevelDebug // thousands may wait
	case !cause.IsFault():
		return slog.LevelInfo
	case cause == plan.CauseMismatch || cause == plan.CauseUnreadable || cause == plan.CauseTooLarge:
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

// List returns the problems that stand, by record, zone and cause.
func (b *Board) List() []Problem {
	b.mu.Lock()
	defer b.mu.Unlock()
	out := make([]Problem, 0, len(b.all))
	for _, s := range b.all {
		out = append(out, s.Problem)
	}
	slices.SortFunc(out, compare)
	return out
}
