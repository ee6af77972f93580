package simulation

// Each test here is an accident in which a hold or a peak could get lost.

import (
	"testing"
	"time"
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
		w.asks("a", wish{name: "img." + domain, kind: "A", value: 1, pin: public})
		w.asks("a", wish{name: "mail." + domain, kind: "A", value: 1, pin: public})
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
