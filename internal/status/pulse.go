package status

import (
	"fmt"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// A sync is overdue after missedSyncs of the controller's intervals, but no sooner
// than leastSilence. Where the interval is not known, that is blindSilence.
const (
	missedSyncs  = 3
	leastSilence = 2 * time.Minute
	blindSilence = 15 * time.Minute
)

// Pulse is when the controller was last heard of. In the zero value nobody listens for it.
type Pulse struct {
	// Since is the time of its last sync, or else that from which it could have had one.
	Since time.Time
	// Interval is its setting, if that is known, and Gap the time between its last two syncs.
	Interval, Gap time.Duration
	// Listed is set if it has asked for the records since.
	Listed bool
}

func (p Pulse) patience() time.Duration {
	if p.Interval == 0 {
		return max(blindSilence, missedSyncs*p.Gap)
	}
	return max(leastSilence, missedSyncs*max(p.Interval, p.Gap))
}

// IsSilent reports whether a sync is long overdue.
func (p Pulse) IsSilent() bool { return !p.Since.IsZero() && time.Since(p.Since) > p.patience() }

func (p Pulse) problems() []Problem {
	if !p.IsSilent() {
		return nil
	}
	fix := "read the log of the container external-dns, and check that it runs, with --provider=webhook, " +
		"and that RBAC lets it list and watch the objects of each --source"
	if p.Listed {
		fix = "it asks for the records and then stops, as when a source fails: " +
			"read the log of the container external-dns"
	}
	return []Problem{{Cause: plan.CauseNoSync, Reason: fmt.Sprintf(
		"the controller has not synced for over %s, so no record follows its object; %s",
		p.patience().Round(time.Second), fix)}}
}
