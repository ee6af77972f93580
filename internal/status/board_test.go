package status_test

import (
	"bytes"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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
	state   status.State
	metrics *metrics.Metrics
}

func newBoard() *board {
	b := &board{metrics: metrics.New()}
	b.Board = status.NewBoard(status.BoardOptions{Log: slog.New(slog.NewTextHandler(&b.log, nil)), Metrics: b.metrics,
		Event: func(resource, _, reason, _ string) { b.events = append(b.events, resource+" "+reason) }})
	return b
}

func (b *board) publish(results []status.Problem) {
	b.state = status.State{Ledger: status.NewLedger(), Results: results}
	b.Publish(b.state)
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

func TestAProblemStandsWhileAnythingReportsIt(t *testing.T) {
	b := newBoard()
	for i, step := range []struct{ found, logged, standing string }{
		{"e c a d b", "WARN:a WARN:b WARN:c WARN:d WARN:e", "a b c d e"},
		{"e c a d b b", "", "a b c d e"},
		{"a b c d e f b", "WARN:f", "a b c d e f"},
		{"b", "INFO:a INFO:c INFO:d INFO:e INFO:f", "b"},
		{"", "INFO:b", ""},
	} {
		b.publish(problems(plan.CauseForeign, step.found))
		require.Equal(t, step.logged, b.logged(), "step %d", i)
		var names []string
		for _, p := range b.Problems(b.state) {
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
		b.publish(problems(cause, "a"))
		require.Equal(t, c.logged, b.logged())
		require.Equal(t, c.events, b.events)
	}
}

func TestAStandingProblemKeepsItsStartAndRepeatsItsEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := newBoard(), time.Now()
		for _, events := range []int{1, 1, 2, 2, 3} {
			b.publish(problems(plan.CauseForeign, "a"))
			require.Len(t, b.events, events)
			require.Equal(t, began, b.Problems(b.state)[0].Since)
			time.Sleep(15 * time.Minute)
		}
	})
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
