package simulation

// Each test here is an accident, told as a script.

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// guarded has the cluster a, which holds the deletes of more than two names and more than half of them.
func guarded(window time.Duration, zones ...string) schedule {
	s := sidecars(spec{name: "a", journal: true, guard: thresholds{names: 2, percent: 50, window: window}})
	s.zones = zones
	return s
}

// declares has the cluster a want a record of some kind, or nothing, at names that are written without the domain.
func (w *world) declares(kind, names string) {
	for name := range strings.FieldsSeq(names) {
		w.do(step{cluster: "a", do: doWish, wish: wish{name: name + "." + domain, kind: kind, value: 1}})
	}
}

// refuses makes every write to a zone fail, until other faults are set.
func (w *world) refuses(zone string) {
	w.setFaults(func(_ *process, call sim.Call) (f sim.Fault, _ *state) {
		if call.Op == sim.OpChange && call.ZoneID == zone {
			f.Err = sim.ErrUnavailable
		}
		return f, nil
	})
}

func (w *world) restarts(cluster string) {
	w.do(step{cluster: cluster, do: doCrash})
	w.syncs(cluster)
}

func TestTypoIsHeldThoughNoStampLandedBeforeTheKill(t *testing.T) {
	w, r := story(t, guarded(0, child), func(w *world) {
		w.declares("A", "api.sub cart.sub docs.sub")
		w.syncs("a")
		w.refuses(child)
		w.declares("", "api.sub cart.sub docs.sub")
		w.declares("A", "api cart docs")
		w.syncs("a")
		w.setFaults(nil)
		w.restarts("a")
	})
	require.Equal(t, 3, r.counts.accidents.carried)
	require.Len(t, w.contents(child), 3)
	require.Len(t, w.contents(public), 3)
}

func TestWindowOutlastsARestart(t *testing.T) {
	w, r := story(t, guarded(time.Hour), func(w *world) {
		w.declares("A", "api cart docs help img mail")
		w.syncs("a")
		time.Sleep(2 * longestWait)
		w.declares("", "api cart")
		w.syncs("a")
		w.declares("", "docs help")
		w.restarts("a")
	})
	require.Equal(t, 2, r.counts.accidents.shrunkSinceRestart)
	require.Len(t, w.contents(public), 4)
}

func TestUndoneRecordsStayUntilTheyAreUnpinned(t *testing.T) {
	w, r := story(t, guarded(0), func(w *world) {
		w.declares("alias", "api cart")
		w.syncs("a")
		time.Sleep(undoSince)
		w.declares("", "api cart")
		w.syncs("a")
		w.operate("a", command{verb: "undo", name: everyName})
		w.restarts("a")
		require.Len(w.t, w.contents(public), 4)
		w.operate("a", command{verb: "unpin", name: "api." + domain, from: "a"})
	})
	require.Equal(t, 4, r.counts.accidents.undone)
	require.Equal(t, []string{"cart A " + lb1 + " of a", "cart AAAA " + lb1 + " of a"}, w.contents(public))
}
