package simulation

// Each test here is an accident in which a hold or a peak could get lost.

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

func TestApprovedHoldWaitsForTheNextToBeStamped(t *testing.T) {
	story(t, guarded(0, child), func(w *world) {
		w.declares("A", "api cart docs help.sub")
		w.syncs("a")
		w.declares("", "api cart docs")
		w.syncs("a")
		w.refuses(child)
		w.declares("", "help.sub")
		w.syncs("a")
		w.do(step{cluster: "a", do: doApproveOne})
		w.syncs("a")
		w.setFaults(nil)
		w.restarts("a")
		require.Len(t, w.contents(child), 1)
	})
}

func TestStaleReadKeepsTheStoredPeaks(t *testing.T) {
	story(t, guarded(time.Hour), func(w *world) {
		w.declares("A", "api cart docs help img mail news pay")
		w.syncs("a")
		old := w.now(public)
		w.declares("", "api cart")
		w.syncs("a")
		peaks := those(w.Sets(public), func(s sim.RecordSet) bool { return (*s.Name)[0] == '_' })
		w.declares("", "docs")
		w.stale(old, brief(keyOf(peaks[0]).name))
		w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() { w.setFaults(nil) })
		w.restarts("a")
		w.syncs("a")
		w.declares("", "help img")
		w.restarts("a")
	})
}
