package simulation

// Each test here is an accident in which a hold or the window could get lost.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestLastStampsStayUntilTheRestHaveOne(t *testing.T) {
	story(t, guarded(0, child), func(w *world) {
		w.declares("A", "api cart docs help.sub img.sub")
		w.syncs("a")
		w.refuses(child)
		w.declares("", "api cart docs help.sub img.sub")
		w.syncs("a")
		w.declares("A", "api cart docs")
		w.restarts("a")
		w.setFaults(nil)
		w.restarts("a")
	})
}

func TestSecondCopyIsNoNewName(t *testing.T) {
	story(t, guarded(time.Hour, private), func(w *world) {
		w.declares("A", "api cart docs help")
		w.asks("a", wish{name: "img." + domain, kind: "A", value: 1, onlyZone: public})
		w.asks("a", wish{name: "mail." + domain, kind: "A", value: 1, onlyZone: public})
		w.declares("", "api cart")
		w.syncs("a")
		w.declares("", "docs help")
		w.declares("A", "img mail")
		w.syncs("a")
	})
}

func TestHeldRecordWithNoStampIsNotReplaced(t *testing.T) {
	story(t, guarded(0), func(w *world) {
		w.declares("A", "api cart docs")
		w.syncs("a")
		w.refuses(public)
		w.declares("", "api cart docs")
		w.syncs("a")
		w.setFaults(nil)
		w.declares("CNAME", "api")
		w.syncs("a")
	})
}

func TestAnApprovalEndsNoOtherHoldThatHasNoStamp(t *testing.T) {
	story(t, guarded(time.Hour, child), func(w *world) {
		w.declares("A", "api cart docs help.sub")
		w.syncs("a")
		w.declares("", "api cart docs")
		w.syncs("a")
		w.refuses(child)
		w.declares("", "help.sub")
		w.syncs("a")
		w.do(step{cluster: "a", do: doApproveByFlag})
		w.syncs("a")
		w.setFaults(nil)
		w.restarts("a")
		require.Len(t, w.contents(child), 1)
	})
}

// partlyReturns loses three names while Route 53 takes no write. One returns, and the pod dies.
func partlyReturns(w *world) {
	w.declares("A", "api cart docs")
	w.syncs("a")
	w.refuses(public)
	w.declares("", "api cart docs")
	w.syncs("a")
	w.declares("A", "api")
	w.syncs("a")
	w.setFaults(nil)
	w.restarts("a")
}

func TestAHoldWithNoStampOutlastsARestartAndAPartialReturn(t *testing.T) {
	w, _ := story(t, guarded(0), partlyReturns)
	require.Len(t, w.contents(public), 3)
}

func TestLimitHoldWithNoStampAndNoJournal(t *testing.T) {
	s := guarded(0)
	s.clusters[0].journal = false
	r := inWorld(t, s, partlyReturns)
	require.Empty(t, r.violations)
	require.Equal(t, map[limit]int{unstoredHold: 2}, r.counts.limits)
}

func TestNewNamesWaitThoughAStaleReadHidesTheUnstampedHold(t *testing.T) {
	s := guarded(0, child)
	s.clusters[0].journal = false
	w, _ := story(t, s, func(w *world) {
		empty := w.now(child)
		w.declares("A", "api cart api.sub cart.sub docs.sub")
		w.syncs("a")
		w.restarts("a")
		w.declares("", "api.sub cart.sub docs.sub")
		w.declares("A", "mail")
		w.setFaults(func(_ *process, call sim.Call) (f sim.Fault, served *state) {
			if call.ZoneID == child && call.Op == sim.OpChange {
				f.Err = sim.ErrUnavailable
			} else if call.ZoneID == child && call.Op == sim.OpListSets {
				f.From, served = empty.snapshot, empty
			}
			return f, served
		})
		w.syncs("a")
		w.setFaults(nil)
		w.restarts("a")
	})
	require.Len(t, w.contents(child), 3)
}
