package provider

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Problem is a reason why a record, a zone or the whole sidecar is not as it should be.
type Problem struct {
	Zone string `json:"zone,omitempty"`
	record.Key
	Cause    ownership.Cause `json:"cause"`
	Reason   string          `json:"reason"`
	Resource string          `json:"resource,omitempty"`
	Since    time.Time       `json:"since"`
}

// source is a part of the provider that finds problems. Each replaces only its own.
type source uint8

const (
	sourceZones source = 1 << iota
	sourceList
	sourceTwins
	sourceAudit
	sourceApply
	sourceGuard
)

// repeatEvent is how often the event of a standing problem is sent again. Kubernetes keeps one for an hour.
const repeatEvent = 30 * time.Minute

type problemKey struct {
	zone  string
	key   record.Key
	cause ownership.Cause
}

type standing struct {
	Problem
	sources source
	sentAt  time.Time
}

// problems logs each problem when it starts and when it ends, and counts those that stand.
type problems struct {
	opts Options
	mu   sync.Mutex
	all  map[problemKey]*standing
}

func newProblems(opts Options) *problems {
	for _, cause := range ownership.Causes() {
		opts.Metrics.Problems.WithLabelValues(string(cause))
		opts.Metrics.Refusals.WithLabelValues(string(cause))
	}
	return &problems{opts: opts, all: map[problemKey]*standing{}}
}

// replace makes found all that a source has to report.
func (ps *problems) replace(from source, found []Problem) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, s := range ps.all {
		s.sources &^= from
	}
	ps.note(from, found)
	maps.DeleteFunc(ps.all, func(_ problemKey, s *standing) bool {
		if s.sources == 0 {
			ps.opts.Metrics.Problems.WithLabelValues(string(s.Cause)).Dec()
			ps.opts.Log.Info("problem ended", append(s.attrs(), "lasted", time.Since(s.Since).Round(time.Second).String())...)
		}
		return s.sources == 0
	})
}

func (ps *problems) add(from source, found []Problem) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.note(from, found)
}

func (ps *problems) note(from source, found []Problem) {
	now := time.Now()
	for _, p := range found {
		key := problemKey{p.Zone, p.Key, p.Cause}
		s := ps.all[key]
		if s == nil {
			s = &standing{Problem: Problem{Since: now}}
			ps.all[key] = s
			ps.opts.Metrics.Problems.WithLabelValues(string(p.Cause)).Inc()
			ps.opts.Log.Log(context.Background(), levelOf(p.Cause), "problem", append(p.attrs(), "reason", p.Reason)...)
		}
		p.Since = s.Since
		s.Problem, s.sources = p, s.sources|from
		// A name outside our zones is often another instance's, and no fault of its object.
		if ps.opts.Objects != nil && p.Resource != "" && p.Cause != ownership.CauseNoZone && !ps.opts.DryRun && now.Sub(s.sentAt) >= repeatEvent {
			s.sentAt = now
			ps.opts.Objects.Warn(p.Resource, eventReason(p.Cause), p.String()+": "+p.Reason)
		}
	}
}

func levelOf(cause ownership.Cause) slog.Level {
	switch {
	case !cause.IsFault():
		return slog.LevelInfo
	case cause == ownership.CauseMismatch || cause == ownership.CauseUnreadable || cause == ownership.CauseTooLarge:
		return slog.LevelError
	}
	return slog.LevelWarn
}

// eventReason spells a cause as Kubernetes spells reasons: write_failed becomes Route53WriteFailed.
func eventReason(cause ownership.Cause) string {
	var b strings.Builder
	b.WriteString("Route53")
	for word := range strings.SplitSeq(string(cause), "_") {
		b.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return b.String()
}

func (p Problem) attrs() []any {
	attrs := []any{"cause", p.Cause}
	if p.Zone != "" {
		attrs = append(attrs, "zone", p.Zone)
	}
	if p.Key != (record.Key{}) {
		attrs = append(attrs, keyAttrs(p.Key)...)
	}
	if p.Resource != "" {
		attrs = append(attrs, "resource", clip(p.Resource))
	}
	return attrs
}

func keyAttrs(key record.Key) []any {
	if key.ID == "" {
		return []any{"name", key.Name, "type", key.Type}
	}
	return []any{"name", key.Name, "type", key.Type, "set", key.ID}
}

func (ps *problems) list() []Problem {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	out := make([]Problem, 0, len(ps.all))
	for _, s := range ps.all {
		out = append(out, s.Problem)
	}
	slices.SortFunc(out, func(a, b Problem) int {
		return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Cause, b.Cause))
	})
	return out
}
