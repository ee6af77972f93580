package status_test

import (
	"bytes"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

type board struct {
	*status.Board
	log     bytes.Buffer
	events  []string
	metrics *metrics.Metrics
}

func newBoard() *board {
	b := &board{metrics: metrics.New()}
	b.Board = status.New(status.Options{Log: slog.New(slog.NewTextHandler(&b.log, nil)), Metrics: b.metrics,
		Warn: func(resource, reason, _ string) { b.events = append(b.events, resource+" "+reason) }})
	return b
}

var logLine = regexp.MustCompile(`level=(\w+) .* name=(\w+)`)

// logged returns the level and name of each line since the last call.
func (b *board) logged() string {
	var out []string
	for _, m := range logLine.FindAllStringSubmatch(b.log.String(), -1) {
		out = append(out, m[1]+":"+m[2])
	}
	b.log.Reset()
	return strings.Join(out, " ")
}

func problems(cause plan.Cause, names string) (out []status.Problem) {
	for _, name := range strings.Fields(names) {
		out = append(out, status.Problem{Key: record.Key{Name: name, Type: "A"}, Cause: cause, Resource: "ingress/ns/" + name})
	}
	return out
}

func TestAProblemStandsWhileAnySourceReportsIt(t *testing.T) {
	b := newBoard()
	for i, step := range []struct {
		do                      func(status.Source, []status.Problem)
		from                    status.Source
		found, logged, standing string
	}{
		{b.Replace, status.FromApply, "e c a d b", "WARN:a WARN:b WARN:c WARN:d WARN:e", "a b c d e"},
		{b.Replace, status.FromLedger, "b", "", "a b c d e"},
		{b.Replace, status.FromApply, "a b c d e f", "WARN:f", "a b c d e f"},
		{b.Replace, status.FromApply, "", "INFO:a INFO:c INFO:d INFO:e INFO:f", "b"},
		{b.Replace, status.FromLedger, "", "INFO:b", ""},
	} {
		step.do(step.from, problems(plan.CauseForeign, step.found))
		require.Equal(t, step.logged, b.logged(), "step %d", i)
		var names []string
		for _, p := range b.List() {
			names = append(names, p.Name)
		}
		require.Equal(t, step.standing, strings.Join(names, " "), "step %d", i)
		require.EqualValues(t, len(names), b.counted(t), "step %d", i)
	}
}

func TestLevelAndEventOfACause(t *testing.T) {
	for cause, c := range map[plan.Cause]struct {
		logged string
		events []string
	}{
		plan.CauseWrite:      {"WARN:a", []string{"ingress/ns/a Route53WriteFailed"}},
		plan.CauseUnreadable: {"ERROR:a", []string{"ingress/ns/a Route53ZoneUnreadable"}},
		plan.CauseNoZone:     {"INFO:a", nil},
	} {
		b := newBoard()
		b.Replace(status.FromApply, problems(cause, "a"))
		require.Equal(t, c.logged, b.logged())
		require.Equal(t, c.events, b.events)
	}
}

func TestAStandingProblemKeepsItsStartAndRepeatsItsEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBoard(), time.Now()
		for _, events := range []int{1, 1, 2, 2, 3} {
			b.Replace(status.FromApply, problems(plan.CauseForeign, "a"))
			require.Len(t, b.events, events)
			require.Equal(t, began, b.List()[0].Since)
			time.Sleep(15 * time.Minute)
		}
	})
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	require.Equal(t, "short", status.Clip("short"))
	clipped := status.Clip("x" + strings.Repeat("é", 500))
	require.True(t, utf8.ValidString(clipped))
	require.Len(t, clipped, 255+len("..."))
}

// counted sums the metric of standing problems.
func (b *board) counted(t *testing.T) (sum float64) {
	families, err := b.metrics.Registry.Gather()
	require.NoError(t, err)
	for _, f := range families {
		if f.GetName() == metrics.Prefix+"problems" {
			for _, m := range f.Metric {
				sum += m.GetGauge().GetValue()
			}
		}
	}
	return sum
}
