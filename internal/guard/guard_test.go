package guard_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

var (
	limits = guard.Limits{Names: 3, Percent: 50}
	hourly = guard.Limits{Names: 3, Percent: 50, Window: time.Hour}
	noon   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
)

// names returns an A and an AAAA at each of the names from one number up to another.
func names(from, to int) (records []guard.Record) {
	for i := from; i < to; i++ {
		for _, recordType := range []string{record.A, record.AAAA} {
			key := record.Key{Name: fmt.Sprint("n", i), Type: recordType}
			records = append(records, guard.Record{Place: key.In("Z"), Object: "ingress/shop/web"})
		}
	}
	return records
}

func deleting(records []guard.Record, reason guard.Reason, stamps ...string) (deletes []guard.Delete) {
	for _, r := range records {
		deletes = append(deletes, guard.Delete{Record: r, Reason: reason, Stamps: stamps})
	}
	return deletes
}

// cluster carries out the guard's verdicts. No stamp ever lands.
type cluster struct {
	*guard.State
	now  time.Time
	ours []guard.Record
}

func having(n int, l guard.Limits, approved ...string) *cluster {
	return &cluster{guard.NewState(l, approved, rand.Float64), noon, names(0, n)}
}

func (c *cluster) sync(deletes []guard.Delete, added ...guard.Record) guard.Verdict {
	c.now = c.now.Add(time.Minute)
	v := c.Check(guard.Sync{Now: c.now, Ours: slices.Values(c.ours), Deletes: deletes, Added: added}, false)
	for _, d := range deletes {
		if _, held := v.Held[d.Place]; !held && !v.Awaited[d.Place] {
			c.ours = slices.DeleteFunc(c.ours, func(r guard.Record) bool { return r.Place == d.Place })
		}
	}
	for _, r := range added {
		c.ours = append(c.ours, r)
		c.Came(r, c.now)
	}
	return v
}

// drops returns how many names are held.
func (c *cluster) drops(from, to int, added ...guard.Record) int {
	return len(c.sync(deleting(names(from, to), guard.Given), added...).Held) / 2
}

func (c *cluster) wants(records []guard.Record) []record.Place {
	return c.Want(func(at record.Place) bool {
		return slices.ContainsFunc(records, func(r guard.Record) bool { return r.Place == at })
	}, false)
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		lost, ours int
		reason     guard.Reason
		held       string
	}{
		{3, 3, guard.Given, ""},
		{4, 8, guard.Given, ""},
		{4, 7, guard.Given, "one sync would delete 4 of our 7 names"},
		{4, 7, guard.Awaited, "one sync would delete 4 of our 7 names"},
		{7, 7, guard.Replaced, ""},
		{1, 100, guard.Lacking, "its object still names it"},
		{2, 2, guard.Unknown, ""},
		{3, 4, guard.Unknown, ""},
		{3, 3, guard.Unknown, "all of our 3 names"},
	} {
		sync := guard.Sync{Ours: slices.Values(names(0, c.ours)), Deletes: deleting(names(0, c.lost), c.reason), Added: names(100, 200)}
		held := guard.Judge(limits, sync, guard.Past{})
		require.Empty(t, guard.Judge(guard.Limits{Percent: 100}, sync, guard.Past{}), "with 100 no hold begins")
		if c.held == "" {
			require.Empty(t, held, c)
			continue
		}
		require.Len(t, held, 2*c.lost, c)
		require.Contains(t, held[guard.Record{Place: names(0, 1)[0].In(""), Object: names(0, 1)[0].Object}].Text, c.held)
	}
}

func TestAFewDeletesCostNoLookAtOurRecords(t *testing.T) {
	sync := guard.Sync{Deletes: deleting(names(0, 3), guard.Given), Ours: func(func(guard.Record) bool) { t.Error("they were walked") }}
	require.Empty(t, guard.Judge(hourly, sync, guard.Past{}))
}

func TestAScopeHoldsItsOwnDeletesInEveryZone(t *testing.T) {
	small, big := names(0, 4), names(4, 100)
	for i := range small {
		small[i].Object = "ingress/blog/web"
	}
	for by, l := range map[string]guard.Limits{"namespace blog": {Names: 3, Percent: 50, ByNamespace: true}, "zone P": {Names: 3, Percent: 50, ByZone: true}} {
		copies := slices.Clone(small)
		for i := range copies {
			copies[i].Zone = "P"
		}
		c := having(0, l)
		c.ours = slices.Concat(small, copies, big)
		v := c.sync(deleting(slices.Concat(small, copies, big[:2]), guard.Given))
		require.Len(t, v.Held, 16)
		require.Contains(t, c.Holds()[0].Why, "4 of our 4 names in "+by)
	}
}

func TestAHoldThatIsNotStampedYetStandsToo(t *testing.T) {
	c := having(5, limits)
	first := c.sync(deleting(names(0, 5), guard.Given)).Held
	c.ours = names(0, 100)
	require.Equal(t, first, c.sync(deleting(names(0, 5), guard.Given)).Held, "new names end nothing")
	require.Zero(t, c.drops(0, 0))
	require.Equal(t, 1, c.drops(0, 1), "nor does a read that hides it, or the return of the others")
	require.Len(t, c.wants(names(0, 1)), 2)
	require.Zero(t, c.drops(0, 1))
}

// A stale read can show a release that was withdrawn long ago.
func TestAHoldThatIsNotStampedKeepsWhatSeemsReleasedOrIsReplaced(t *testing.T) {
	c := having(5, limits)
	c.drops(0, 5)
	released, replaced := names(0, 1)[0], names(1, 2)[0]
	held := c.sync([]guard.Delete{{Record: released, Uncounted: true}, {Record: replaced, Reason: guard.Replaced}}).Held
	require.Contains(t, held, released.Place)
	require.Contains(t, held, replaced.Place)
}

func TestApprovalCoversOnlyWhatWasHeld(t *testing.T) {
	c := having(6, hourly)
	_, err := c.Approve("")
	require.ErrorContains(t, err, "no deletes are held")

	c.drops(0, 4)
	first := c.Holds()[0].ID
	require.Regexp(t, guard.IDPattern, first)
	require.Equal(t, 5, c.drops(0, 5))
	require.Len(t, c.Holds(), 2, "the fifth has an id of its own")
	_, err = c.Approve(first + ",h0000000")
	require.ErrorContains(t, err, `no hold has the id "h0000000"`)
	require.Len(t, c.Holds(), 2)

	holds, err := c.Approve(first)
	require.NoError(t, err)
	require.Len(t, holds[0].Records, 8)
	require.Len(t, c.Holds(), 1)
	require.Equal(t, 1, c.drops(0, 6), "the approval starts the window anew, and leaves the fifth as it is")
	require.Len(t, c.ours, 2)
}

func TestAStampStandsUntilItsRecordIsWantedAgain(t *testing.T) {
	held := deleting(names(9, 10), guard.Given, "h1111111")
	stamped := stampsOf(held)

	c := having(100, hourly)
	c.See(stamped, nil, noon)
	c.Want(func(record.Place) bool { return false }, true)
	require.Equal(t, "h1111111", c.Holds()[0].ID, "a controller that is silent about it ends nothing")
	require.Len(t, c.sync(append(deleting(names(0, 1), guard.Given), held...)).Held, 2, "it holds no other delete")
	c.wants(names(9, 10))
	require.Empty(t, c.Holds())

	c = having(10, hourly, "h1111111")
	c.See(stamped, nil, noon)
	require.Empty(t, c.Holds())
	require.Empty(t, c.sync(held).Held)
	require.Equal(t, 5, c.drops(0, 5), "an id that is left approves nothing later")
}

func TestTheRestOfAHoldIsJudgedWithItsStampsAfterARestart(t *testing.T) {
	c := having(10, limits)
	deletes := append(deleting(names(0, 9), guard.Given, "h1111111"), deleting(names(9, 10), guard.Given)...)
	require.Len(t, c.sync(deletes, names(10, 20)...).Held, 20)
	require.Len(t, c.sync(append(deletes, deleting(names(10, 11), guard.Given)...)).Held, 20, "but only in the first sync")
}

func TestAStampInOneZoneHoldsTheRecordInEvery(t *testing.T) {
	deletes := append(deleting(names(0, 1), guard.Given, "h1111111"), deleting(names(0, 1), guard.Given)...)
	deletes[2].Zone, deletes[3].Zone = "P", "P"
	held := having(100, limits).sync(deletes).Held
	require.Len(t, held, 4)
	require.Equal(t, "h1111111", held[deletes[2].Place])
}

func TestAnOldStampInAStaleReadEndsNoNewHold(t *testing.T) {
	c := having(10, limits)
	require.Len(t, c.sync(deleting(names(0, 9), guard.Given)).Held, 18)
	require.Len(t, c.sync(deleting(names(0, 1), guard.Given, "h1111111")).Held, 2)
	require.Len(t, c.sync(deleting(names(0, 1), guard.Given)).Held, 2)
}

func stampsOf(deletes []guard.Delete) map[record.Place]guard.Delete {
	stamped := map[record.Place]guard.Delete{}
	for _, d := range deletes {
		stamped[d.Place] = d
	}
	return stamped
}

func TestAHoldStandsFromTheReadOfItsStampsToTheNextApply(t *testing.T) {
	c := having(10, limits)
	c.drops(0, 9)
	id := c.Holds()[0].ID
	c.See(stampsOf(deleting(names(0, 9), guard.Given, id)), nil, noon)
	require.Len(t, c.Holds(), 1)
	require.Len(t, c.Check(guard.Sync{Now: noon, Ours: slices.Values(c.ours)}, true).Held, 18)
}

// The write that should have cleared the stamp has failed.
func TestAnApprovalCoversNoRecordThatWasWantedMeanwhile(t *testing.T) {
	c := having(100, limits)
	c.See(stampsOf(deleting(names(0, 2), guard.Given, "h1111111")), nil, noon)
	c.wants(names(0, 1))
	_, err := c.Approve("h1111111")
	require.NoError(t, err)

	c.wants(nil)
	again := deleting(names(0, 2), guard.Lacking, "h1111111")
	require.Equal(t, guard.WhyItGoes, c.Question(again[0]))
	held := c.sync(again).Held
	require.Len(t, held, 2)
	id := held[again[0].Place]
	require.True(t, guard.IsOfObject(id))
	require.Equal(t, held, c.sync(again[:2]).Held, "the new hold keeps its id")

	_, err = c.Approve(id)
	require.NoError(t, err)
	restamped := deleting(names(0, 1), guard.Lacking, id)
	c.See(stampsOf(restamped), nil, noon)
	c.wants(nil)
	require.Empty(t, c.sync(restamped).Held)
}

func TestACopyThatJoinsAHoldCountsAsLost(t *testing.T) {
	c := having(6, guard.Limits{Names: 2, Percent: 20})
	stamped := deleting(names(0, 1), guard.Given, "h1111111")
	require.Len(t, c.sync(stamped).Held, 2)

	joining := deleting(names(0, 1), guard.Given)
	joining[0].Zone, joining[1].Zone = "P", "P"
	require.Len(t, c.sync(slices.Concat(stamped, joining, deleting(names(1, 3), guard.Given))).Held, 8)
}

func TestAnApprovalCoversNoRecordThatAReadHasHidden(t *testing.T) {
	c := having(100, limits)
	c.sync(deleting(names(0, 2), guard.Lacking))
	c.sync(deleting(names(0, 1), guard.Lacking))
	_, err := c.Approve("")
	require.NoError(t, err)
	require.Len(t, c.sync(deleting(names(0, 2), guard.Lacking)).Held, 2)
}

func TestAnObjectEndsOnlyItsOwnHold(t *testing.T) {
	for _, stamps := range [][]string{nil, {"o1111111"}} {
		c := having(100, hourly)
		require.Len(t, c.sync(deleting(names(0, 1), guard.Lacking, stamps...)).Held, 2)
		for _, reason := range []guard.Reason{guard.Unknown, guard.Awaited} {
			require.Len(t, c.sync(deleting(names(0, 1), reason, stamps...)).Held, 2)
		}
		require.Empty(t, c.sync(deleting(names(0, 1), guard.Given, stamps...)).Held)
	}

	c := having(10, hourly)
	c.sync(deleting(names(0, 10), guard.Given, "o1111111"))
	require.Len(t, c.Holds(), 1)
	require.False(t, guard.IsOfObject(c.Holds()[0].ID), "with a reason, it meets the thresholds")
	require.Len(t, c.sync(deleting(names(0, 1), guard.Given, "o1111111")).Held, 2, "and that hold is not the object's to end")
}

func TestADeleteWaitsForItsAnswer(t *testing.T) {
	c := having(100, hourly)
	require.Len(t, c.sync(deleting(names(0, 1), guard.Awaited)).Awaited, 2)
	require.Empty(t, c.Holds())
}

func edits(value, revision string) []guard.Delete {
	return []guard.Delete{{Record: names(0, 1)[0], Edit: value, Revision: revision}, {Record: names(1, 2)[0]}}
}

func TestAnEditedRecordIsApprovedForOneValue(t *testing.T) {
	c := having(10, limits)
	waiting := func(value string) map[record.Place]string { return c.sync(edits(value, "r")).Held }
	require.Equal(t, map[record.Place]string{names(0, 1)[0].Place: ""}, waiting("one"), "it waits below the thresholds, alone, and with no stamp")
	_, err := c.Approve("")
	require.NoError(t, err)
	require.Empty(t, waiting("one"))
	require.Empty(t, waiting("one"), "the approval outlasts a write that failed")
	require.Len(t, waiting("two"), 1)
	require.Len(t, waiting("one"), 1, "the second edit ended the approval")
}

func TestAnApprovalDoesNotCoverALaterEdit(t *testing.T) {
	c := having(5, limits)
	c.drops(0, 5)
	_, err := c.Approve("")
	require.NoError(t, err)
	require.Len(t, c.sync(edits("one", "r")).Held, 1)
}

func TestAnIDDoesNotApproveAValueThatNobodySaw(t *testing.T) {
	c := having(10, limits)
	c.sync(edits("one", "r"))
	seen := c.Holds()[0].ID
	c.sync(edits("two", "r"))
	_, err := c.Approve(seen)
	require.ErrorContains(t, err, "have changed")

	for _, e := range []struct {
		value, revision string
		held            int
	}{{"one", "r", 0}, {"two", "r", 1}, {"one", "later", 1}} {
		require.Len(t, having(10, limits, seen).sync(edits(e.value, e.revision)).Held, e.held, e)
	}
}

func TestTheWindow(t *testing.T) {
	c := having(0, hourly)
	c.sync(nil, names(0, 20)...)
	require.Zero(t, c.drops(10, 20))
	require.Equal(t, 1, c.drops(9, 10), "the names that came before make up for nothing")
	require.Contains(t, c.Holds()[0].Why, "would shrink from 20 to 9 within 1h")
	c.now = c.now.Add(time.Hour)
	require.Equal(t, 1, c.drops(8, 10), "what was held an hour ago holds nothing more")
}

func TestChurnIsNotShrinkage(t *testing.T) {
	c := having(10, hourly)
	for i := 0; i < 300; i += 3 {
		require.Zero(t, c.drops(i, i+3, names(i+10, i+13)...))
	}
}

func TestNamesThatWereHandedOverAreNoLoss(t *testing.T) {
	c := having(100, hourly)
	require.Zero(t, c.drops(99, 100))
	c.ours = names(0, 10)
	require.Zero(t, c.drops(9, 10))
}

func TestALossCountsFromItsLatestTime(t *testing.T) {
	c := having(20, hourly)
	c.drops(0, 11)
	c.wants(names(0, 20))
	c.now = c.now.Add(55 * time.Minute)
	require.Zero(t, c.drops(0, 10))
	c.now = c.now.Add(10 * time.Minute)
	require.Equal(t, 1, c.drops(10, 11))
}

func entries(records []guard.Record, e journal.Entry) (out []journal.Entry) {
	for _, r := range records {
		e.Time, e.Zone, e.Key, e.Object = noon, r.Zone, r.Key, r.Object
		out = append(out, e)
	}
	return out
}

func TestRecall(t *testing.T) {
	held := &journal.Claim{Hold: "h1111111"}
	went := slices.Clip(entries(names(10, 20), journal.Entry{Action: "delete"}))
	unstamped := slices.Clip(entries(names(0, 1), journal.Entry{Action: "hold", NewClaim: held, Unknown: true}))
	for name, c := range map[string]struct {
		entries []journal.Entry
		later   time.Duration
		held    int
	}{
		"deletes":                         {went, 0, 1},
		"deletes an hour ago":             {went, time.Hour, 0},
		"deletes, and new names":          {append(went, entries(names(5, 10), journal.Entry{Action: "create", New: &record.Set{}})...), 0, 0},
		"deletes, and an approval":        {append(went, entries(names(20, 30), journal.Entry{Action: "delete", OldClaim: held})...), 0, 0},
		"a hold with no stamp":            {unstamped, 48 * time.Hour, 1},
		"one that a write may have ended": {append(unstamped, entries(names(0, 1), journal.Entry{Action: "update", New: &record.Set{}, Unknown: true})...), 0, 0},
		"one that has ended":              {append(unstamped, entries(names(0, 1), journal.Entry{Action: "keep"})...), 0, 0},
	} {
		restarted := having(10, hourly)
		restarted.now = noon.Add(c.later)
		restarted.Recall(c.entries, restarted.now)
		require.Equal(t, c.held, restarted.drops(0, 1), name)
	}
}

func TestStoredPeaks(t *testing.T) {
	for value, held := range map[string]int{
		`"names=30 until=2026-03-01T13:07:30Z in=all"`:            1,
		`"names=30 until=2026-03-01T13:07:30Z in=namespace shop"`: 1,
		`"names=30 until=2026-03-01T13:07:30Z in=zone other"`:     0,
		`"names=30 until=2026-03-01T11:59:00Z in=all"`:            0,
		`"names=30 until=2026-03-02T12:00:00Z in=all"`:            0,
		`"names=30 until=soon in=all"`:                            0,
	} {
		c := having(10, guard.Limits{Names: 3, Percent: 50, Window: time.Hour, ByZone: true, ByNamespace: true})
		c.See(nil, []string{value}, noon)
		require.Equal(t, held, c.drops(0, 1), value)
		require.False(t, c.HasPeaks(noon.Add(68*time.Minute)))
	}
}
