package preflight_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// everyFewCalls runs a story for calls all through a run, and for each of the first ones.
func everyFewCalls(t *testing.T, op sim.Op, tell func(*testing.T, *world, sim.Match)) {
	calls := 0
	inWorld(t, sim.Options{}, func(_ *testing.T, w *world) {
		w.run()
		calls = w.Requests("", op)
	})
	for skip := 0; skip < calls; skip += 1 + skip/8 {
		inWorld(t, sim.Options{}, func(t *testing.T, w *world) { tell(t, w, sim.Match{Op: op, Skip: skip, Times: 1}) })
	}
}

func TestAnInterruptAtAnyMomentLeavesNothing(t *testing.T) {
	everyFewCalls(t, "", func(t *testing.T, w *world, moment sim.Match) {
		before := w.Sets(zoneID)
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		w.Before(moment, interrupt)
		o := w.runUntil(ctx)
		require.Equal(t, before, w.Sets(zoneID), moment)
		if o.err != nil { // else it came during the clean-up
			require.ErrorContains(t, o.err, "interrupted")
		}
	})
}

func TestALostReplyLeavesNothingEvenIfNoReadShowsTheWrite(t *testing.T) {
	everyFewCalls(t, sim.OpChange, func(t *testing.T, w *world, moment sim.Match) {
		empty := w.Snapshot(zoneID)
		w.When(moment, func(sim.Call) sim.Fault {
			w.Inject(sim.Match{Op: sim.OpListSets, Times: 3}, sim.Fault{From: empty})
			return sim.Fault{LoseReply: true}
		})
		require.Empty(t, w.runClean().with(preflight.Failed), moment)
	})
}

func TestReadsThatShowNothingDoNotKeepSetsFromBeingRemoved(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.Freeze(zoneID)
		require.ErrorContains(t, w.runClean().err, "still not listed")
	})
}

// abandon leaves a run's sets in the zone, as a kill would.
func (w *world) abandon() (o outcome, left []sim.RecordSet) {
	before := w.Snapshot(zoneID)
	defer w.Inject(sim.Match{Skip: 70}, sim.Fault{Err: sim.ErrUnavailable})()
	o = w.run()
	return o, slices.DeleteFunc(w.Sets(zoneID), func(s sim.RecordSet) bool {
		_, old := before.Get(*s.Name, string(s.Type), "")
		return old
	})
}

func TestWhatCannotBeRemovedIsListedAndALaterRunOffersToRemoveIt(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		before := w.Sets(zoneID)
		o, left := w.abandon()
		require.Equal(t, []string{"clean-up"}, o.with(preflight.Failed))
		require.Greater(t, len(left), 20)
		for _, s := range left {
			require.Contains(t, o.text, "left in ZHUSH1: "+strings.TrimSuffix(*s.Name, ".")+" "+string(s.Type))
		}
		require.Equal(t, len(left), strings.Count(o.text, "left in "))

		removing := func(o *preflight.Options) { o.RemoveLeftovers = true }
		w.adjust = removing
		o = w.runClean()
		require.Contains(t, o.text, "It may still be running")

		time.Sleep(10 * time.Minute)
		for _, w.adjust = range []func(*preflight.Options){
			func(*preflight.Options) {},
			func(o *preflight.Options) { o.RemoveLeftovers, o.Write = true, false },
			func(o *preflight.Options) { o.RemoveLeftovers, o.DryRun = true, true },
		} {
			o = w.runClean()
			require.True(t, o.OK())
			require.Len(t, o.Leftovers, 1)
			require.Equal(t, len(left), o.Leftovers[0].Sets)
			require.Contains(t, o.text, "run this again with --remove-leftovers --yes")
		}

		w.adjust = removing
		o = w.run()
		o.passes(t)
		require.Empty(t, o.Leftovers)
		require.Equal(t, before, w.Sets(zoneID))
	})
}

func TestALateWriteIsAnnouncedAndFoundLater(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		before := w.Sets(zoneID)
		w.Inject(sim.Match{Op: sim.OpChange, Skip: 1, Times: 1}, sim.Fault{LandAfter: time.Minute})
		require.Contains(t, w.run().text, "may yet land")
		time.Sleep(time.Hour)
		require.NotEqual(t, before, w.Sets(zoneID))
		w.adjust = func(o *preflight.Options) { o.RemoveLeftovers = true }
		w.run().passes(t)
		require.Equal(t, before, w.Sets(zoneID))
	})
}

func TestSomeoneElsesSetsBelowTheRootStay(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		want := len(w.Sets(zoneID))
		intrude := func() {
			names := w.written()
			root := names[len(names)-1][strings.Index(names[len(names)-1], ".preflight-"):]
			w.Put(zoneID, sim.Set("theirs.exact-delete"+root, "A", 300, "192.0.2.1"), sim.Set("theirs"+root, "A", 47, "198.51.100.1"),
				sim.Alias("theirs-too"+root, "A", "app.shop."+zoneName, zoneID, false))
			want += 3
		}
		w.Before(sim.Match{Op: sim.OpChange, Skip: 2, Times: 1}, intrude)
		w.abandon()
		time.Sleep(time.Hour)
		w.adjust = func(o *preflight.Options) { o.RemoveLeftovers = true }
		w.Before(sim.Match{Op: sim.OpChange, Skip: 3, Times: 1}, intrude)
		w.run().passes(t)
		require.Len(t, w.Sets(zoneID), want)
		require.NotContains(t, strings.Join(w.written(), " "), "theirs")
	})
}

func TestOneSetThatCannotBeDeletedKeepsNoOther(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		before := len(w.Sets(zoneID))
		w.Before(sim.Match{Op: sim.OpChange, Skip: 20, Times: 1}, func() { w.Protect(zoneID, w.written()[0], "A") })
		o := w.run()
		require.NoError(t, o.err)
		require.False(t, o.OK())
		require.Equal(t, []string{"sets left: 1"}, o.check("clean-up").Details)
		require.Len(t, w.Sets(zoneID), before+1)
	})
}
