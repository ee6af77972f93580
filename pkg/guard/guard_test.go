package guard_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/transaction"
)

var (
	all    = []guard.Scope{guard.All}
	limits = guard.Limits{Names: 3, Percent: 50}
	hourly = guard.Limits{Names: 3, Percent: 50, Window: time.Hour}
)

func newGuard(limits guard.Limits, approved ...string) (*guard.Guard, guard.Options) {
	opts := guard.Options{Limits: limits, Approved: approved, Random: rand.Float64, Log: slog.New(slog.DiscardHandler), Metrics: metrics.New()}
	opts.Board = report.New(report.Options{Log: opts.Log, Metrics: opts.Metrics})
	return guard.New(opts), opts
}

func key(i int, recordType string) record.Key {
	return record.Key{Name: fmt.Sprint("n", i), Type: recordType}
}

// deleting returns a sync that deletes an A and an AAAA at each of the first n of our names.
func deleting(n, ours int) guard.Sync {
	s := guard.Sync{Deletes: map[record.Key]guard.Delete{}, Ours: func() guard.Census { return guard.Census{guard.All: ours} }}
	for i := range n {
		for _, recordType := range []string{record.A, record.AAAA} {
			s.Deletes[key(i, recordType)] = guard.Delete{Resource: "ingress/ns/app", Scopes: all}
		}
	}
	return s
}

// check returns how many names wait.
func check(g *guard.Guard, n, ours int) int { return len(g.Check(deleting(n, ours)).Held) / 2 }

func TestBothThresholdsMustBePassed(t *testing.T) {
	for name, c := range map[string]struct{ percent, deleting, ours, held int }{
		"at the count":           {50, 3, 3, 0},
		"at the share":           {50, 4, 8, 0},
		"past both":              {50, 4, 7, 4},
		"off":                    {100, 9, 9, 0},
		"off, with a stale view": {100, 9, 5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g, opts := newGuard(guard.Limits{Names: 3, Percent: c.percent})
			require.Equal(t, c.held, check(g, c.deleting, c.ours))
			require.Len(t, guard.Join(g.Holds()).Records, 2*c.held)
			require.Len(t, opts.Board.List(), 2*c.held)
			require.EqualValues(t, c.held, heldGauge(t, opts.Metrics))
		})
	}
}

func TestAHoldThatIsNotStampedYetStandsToo(t *testing.T) {
	g, _ := newGuard(limits)
	first := g.Check(deleting(5, 5)).Held
	require.Equal(t, first, g.Check(deleting(5, 100)).Held, "new names end nothing")
	require.Equal(t, 1, check(g, 1, 100), "nor does the return of the others")
}

func TestOnlyARecordThatTurnsOutReleasedLeavesAHoldThatIsNotStamped(t *testing.T) {
	g, _ := newGuard(limits)
	check(g, 5, 5)
	released, replaced := key(0, record.A), key(1, record.A)
	held := g.Check(guard.Sync{Deletes: map[record.Key]guard.Delete{released: {Released: true}, replaced: {}}}).Held
	require.Len(t, held, 1)
	require.Contains(t, held, replaced)
}

func TestApprovalCoversOnlyWhatWasHeld(t *testing.T) {
	g, opts := newGuard(limits)
	_, err := g.Approve("")
	require.ErrorContains(t, err, "no deletes are held")

	check(g, 4, 6)
	first := g.Holds()[0].ID
	require.Regexp(t, guard.IDPattern, first)
	require.Equal(t, 5, check(g, 5, 100))
	require.Len(t, g.Holds(), 2, "the fifth has an id of its own")
	_, err = g.Approve(first + ",h0000000")
	require.ErrorContains(t, err, `no hold has the id "h0000000"`)
	require.Len(t, g.Holds(), 2)

	hold, err := g.Approve(first)
	require.NoError(t, err)
	require.Len(t, hold.Records, 8)
	require.Len(t, opts.Board.List(), 2)
	verdict := g.Check(deleting(5, 100))
	require.Len(t, verdict.Held, 2)
	require.Equal(t, []string{first}, verdict.Approved)

	_, err = g.Approve("")
	require.NoError(t, err)
	require.Equal(t, 1, check(g, 6, 6), "the sixth was not approved")
	check(g, 0, 6)
	require.Equal(t, 5, check(g, 5, 6), "an approval ends with the sync that no longer asks")
}

func TestAStampStandsUntilItsRecordIsWantedAgain(t *testing.T) {
	stamped := guard.Stored{Stamps: map[record.Key]guard.Delete{key(9, record.A): {Stamps: []string{"h1111111"}}}}
	wanted := func(k record.Key) bool { return k == key(9, record.A) }

	g, opts := newGuard(limits)
	g.See(stamped)
	require.Contains(t, opts.Board.List()[0].Reason, "--approve-deletes=h1111111")
	check(g, 0, 100)
	g.Want(func(record.Key) bool { return false }, true)
	require.Equal(t, 1, check(g, 1, 100), "a controller that is silent about it ends nothing")

	g, opts = newGuard(limits)
	g.See(stamped)
	check(g, 0, 100)
	g.Want(wanted, false)
	require.Empty(t, opts.Board.List())
	require.Zero(t, check(g, 1, 100))

	g, _ = newGuard(limits)
	g.See(stamped)
	g.Want(wanted, false)
	require.Equal(t, 1, check(g, 1, 100), "after a restart, it may be all that was stamped of a larger hold")

	g, opts = newGuard(limits, "h1111111")
	g.See(stamped)
	require.Empty(t, opts.Board.List())
	require.Zero(t, check(g, 1, 100))
	require.Equal(t, 5, check(g, 5, 5), "an id that is left approves nothing later")
}

func TestWhatStaysAnywayCountsOnce(t *testing.T) {
	mostlyProtected := func() guard.Sync {
		s := deleting(5, 6)
		for k, d := range s.Deletes {
			d.Kept = k.Name != "n0"
			s.Deletes[k] = d
		}
		return s
	}
	g, _ := newGuard(limits)
	require.Len(t, g.Check(mostlyProtected()).Held, 2, "protecting some names must not expose the others")
	g.Want(func(k record.Key) bool { return k.Name == "n0" }, false)
	require.Empty(t, g.Check(mostlyProtected()).Held)
}

func edits(value, revision string) guard.Sync {
	return guard.Sync{Deletes: map[record.Key]guard.Delete{{Name: "edited"}: {Edited: value, Revision: revision}, {Name: "other"}: {Scopes: all}}}
}

func TestAnEditedRecordIsApprovedForOneValue(t *testing.T) {
	g, opts := newGuard(limits)
	waiting := func(value string) map[record.Key]string { return g.Check(edits(value, "r")).Held }
	require.Equal(t, map[record.Key]string{{Name: "edited"}: ""}, waiting("one"), "it waits below the thresholds, alone, and with no stamp")
	require.Equal(t, ownership.EditedReason, opts.Board.List()[0].Reason)
	_, err := g.Approve("")
	require.NoError(t, err)
	require.Empty(t, waiting("one"))
	require.Empty(t, waiting("one"), "the approval outlasts a write that failed")
	require.Len(t, waiting("two"), 1)
	require.Len(t, waiting("one"), 1, "the second edit ended the approval")
}

func TestAnApprovalDoesNotCoverALaterEdit(t *testing.T) {
	g, _ := newGuard(limits)
	check(g, 5, 5)
	_, err := g.Approve("")
	require.NoError(t, err)
	require.Len(t, g.Check(guard.Sync{Deletes: map[record.Key]guard.Delete{key(0, record.A): {Scopes: all, Edited: "one"}}}).Held, 1)
}

func TestAnIDDoesNotApproveAValueThatNobodySaw(t *testing.T) {
	g, _ := newGuard(limits)
	g.Check(edits("one", "r"))
	seen := g.Holds()[0].ID
	g.Check(edits("two", "r"))
	_, err := g.Approve(seen)
	require.ErrorContains(t, err, "have changed")

	for _, c := range []struct {
		value, revision string
		held            int
	}{{"one", "r", 0}, {"two", "r", 1}, {"one", "later", 1}} {
		restarted, _ := newGuard(limits, seen)
		require.Len(t, restarted.Check(edits(c.value, c.revision)).Held, c.held, c)
	}
}

func TestTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shrink := func(g *guard.Guard) {
			require.Zero(t, check(g, 30, 100))
			time.Sleep(20 * time.Minute)
			require.Zero(t, check(g, 20, 70), "half is not past half")
		}
		g, opts := newGuard(hourly)
		shrink(g)
		stored := guard.Stored{Peaks: append(g.Peaks(), `"not a peak"`, "unquoted")}
		time.Sleep(39 * time.Minute)
		require.Equal(t, 1, check(g, 1, 50))
		require.Contains(t, opts.Board.List()[0].Reason, "would shrink from 100 to 49 within 1h")

		g, _ = newGuard(hourly)
		g.See(stored)
		require.Equal(t, 1, check(g, 1, 50), "a restart forgets nothing")
		_, err := g.Approve("")
		require.NoError(t, err)
		require.Zero(t, check(g, 1, 50))
		g.See(stored)
		check(g, 0, 49)
		require.Zero(t, check(g, 1, 49), "the approval accepts the smaller size")

		g, _ = newGuard(hourly)
		shrink(g)
		time.Sleep(48 * time.Minute)
		require.Zero(t, check(g, 1, 50), "the peak is out of the window")
		time.Sleep(68 * time.Minute)
		require.Empty(t, g.Peaks())
	})
}

func TestChurnIsNotShrinkage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := newGuard(hourly)
		require.Zero(t, check(g, 45, 100))
		stored := map[string]bool{}
		for range 60 {
			s := deleting(20, 55)
			s.Added = guard.Census{guard.All: 20}
			require.Empty(t, g.Check(s).Held)
			stored[strings.Join(g.Peaks(), " ")] = true
			time.Sleep(time.Minute)
		}
		require.LessOrEqual(t, len(stored), 9, "how often the peaks are written in a window")
	})
}

func TestThePeaksOfAnyNumberOfNamespacesFitInABatch(t *testing.T) {
	limits := guard.Limits{Names: 3, Percent: 50, Window: time.Hour, ByNamespace: true}
	g, _ := newGuard(limits)
	s, ours := guard.Sync{Deletes: map[record.Key]guard.Delete{}}, guard.Census{guard.All: 999999999}
	for i := range 1000 {
		scopes := limits.AppendScopes(nil, "Z", fmt.Sprintf("ingress/%063d/app", i))
		s.Deletes[key(i, record.A)], ours[scopes[1]] = guard.Delete{Scopes: scopes}, 900000+i
	}
	s.Ours = func() guard.Census { return ours }
	require.Empty(t, g.Check(s).Held)
	set := record.Set{Values: g.Peaks()}
	require.True(t, transaction.Fits([]record.Change{{Action: record.Delete, Set: set}, {Action: record.Create, Set: set}}))

	restarted, _ := newGuard(limits)
	restarted.See(guard.Stored{Peaks: set.Values})
	require.Equal(t, set.Values, restarted.Peaks())
	require.Contains(t, strings.Join(set.Values, ""), "names=900999 ", "the highest are kept")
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
