package guard_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

func newGuard(names, percent int) (*guard.Guard, guard.Options) {
	opts := guard.Options{Names: names, Percent: percent, Log: slog.New(slog.DiscardHandler), Metrics: metrics.New()}
	opts.Board = report.New(report.Options{Log: opts.Log, Metrics: opts.Metrics})
	return guard.New(opts), opts
}

// check deletes an A and an AAAA at each of the first n of our names, and returns how many names wait.
func check(g *guard.Guard, n, ours int) int {
	deletes := map[record.Key]guard.Delete{}
	for i := range n {
		for _, recordType := range []string{record.A, record.AAAA} {
			deletes[record.Key{Name: fmt.Sprint("n", i), Type: recordType}] = guard.Delete{Resource: "ingress/ns/app", Counts: true}
		}
	}
	return len(g.Check(deletes, false, func() int { return ours })) / 2
}

func TestBothThresholdsMustBePassed(t *testing.T) {
	for name, c := range map[string]struct{ percent, deleting, ours, held int }{
		"at the count":           {50, 3, 3, 0},
		"at the share":           {50, 4, 8, 0},
		"past both":              {50, 4, 7, 4},
		"off":                    {100, 9, 9, 0},
		"off, with a stale view": {100, 9, 5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g, opts := newGuard(3, c.percent)
			require.Equal(t, c.held, check(g, c.deleting, c.ours))
			require.Len(t, g.Hold().Records, 2*c.held)
			require.Len(t, opts.Board.List(), 2*c.held)
			require.EqualValues(t, c.held, heldGauge(t, opts.Metrics))
		})
	}
}

func TestNewNamesDoNotEndAHold(t *testing.T) {
	g, _ := newGuard(3, 50)
	require.Equal(t, 5, check(g, 5, 5))
	require.Equal(t, 5, check(g, 5, 100))
}

func TestApprovalCoversOnlyWhatWasHeld(t *testing.T) {
	g, opts := newGuard(3, 50)
	_, err := g.Approve("")
	require.ErrorContains(t, err, "no deletes are held")

	check(g, 4, 6)
	earlier := g.Hold().ID
	check(g, 5, 6)
	_, err = g.Approve(earlier)
	require.ErrorContains(t, err, "have changed")
	hold, err := g.Approve(g.Hold().ID)
	require.NoError(t, err)
	require.Len(t, hold.Records, 10)
	require.Empty(t, opts.Board.List())

	require.Equal(t, 1, check(g, 6, 6), "the sixth was not approved")
	check(g, 0, 6)
	require.Equal(t, 5, check(g, 5, 6), "an approval ends with the sync that no longer asks")
}

func TestLiftEndsHoldsAndApprovals(t *testing.T) {
	g, opts := newGuard(3, 50)
	check(g, 5, 5)
	g.Lift(func(key record.Key) bool { return key.Name == "n0" })
	require.Len(t, opts.Board.List(), 8)
	_, err := g.Approve("")
	require.NoError(t, err)
	g.Lift(func(record.Key) bool { return true })
	require.Equal(t, 5, check(g, 5, 5))
}

func TestAnEditedRecordIsApprovedForOneValue(t *testing.T) {
	g, opts := newGuard(3, 50)
	edited, other := record.Key{Name: "edited"}, record.Key{Name: "other"}
	waiting := func(value string) map[record.Key]bool {
		return g.Check(map[record.Key]guard.Delete{edited: {Edited: value}, other: {Counts: true}}, false, func() int { return 100 })
	}
	require.Equal(t, map[record.Key]bool{edited: true}, waiting("one"), "it waits below the thresholds, and alone")
	require.Equal(t, ownership.EditedReason, opts.Board.List()[0].Reason)
	_, err := g.Approve("")
	require.NoError(t, err)
	require.Empty(t, waiting("one"))
	require.Empty(t, waiting("one"), "the approval outlasts a write that failed")
	require.Len(t, waiting("two"), 1)
	require.Len(t, waiting("one"), 1, "the second edit ended the approval")
}

func TestAnApprovalDoesNotCoverALaterEdit(t *testing.T) {
	g, _ := newGuard(3, 50)
	check(g, 5, 5)
	_, err := g.Approve("")
	require.NoError(t, err)
	require.Len(t, g.Check(map[record.Key]guard.Delete{{Name: "n0", Type: record.A}: {Counts: true, Edited: "one"}}, false, func() int { return 5 }), 1)
}

func TestAnIDDoesNotApproveAValueThatNobodySaw(t *testing.T) {
	g, _ := newGuard(3, 50)
	g.Check(map[record.Key]guard.Delete{{Name: "app"}: {Edited: "one"}}, false, nil)
	seen := g.Hold().ID
	g.Check(map[record.Key]guard.Delete{{Name: "app"}: {Edited: "two"}}, false, nil)
	_, err := g.Approve(seen)
	require.ErrorContains(t, err, "have changed")
}

func heldGauge(t *testing.T, m *metrics.Metrics) float64 {
	families, err := m.Registry.Gather()
	require.NoError(t, err)
	for _, f := range families {
		if f.GetName() == metrics.Prefix+"held_deletes" {
			return f.Metric[0].GetGauge().GetValue()
		}
	}
	return -1
}
