package status

import (
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// State is all that a sidecar's problems follow from.
type State struct {
	Owner  string
	DryRun bool
	Zones  Zones
	// Ledger has how the stored records differ from those that are Wanted, and what became of each write.
	Ledger *Ledger
	Wanted *index.Wanted
	// Queued has, by zone, the writes that wait.
	Queued map[string]consistency.Backlog
	Holds  []guard.Hold
	// IsApproved reports whether an operator has approved a record's delete.
	IsApproved func(zone string, key record.Key) bool
	Twins      []index.Twin
	Pulse      Pulse
	// Deleted is what went in the last hour.
	Deleted Deleted
	// Results has what the last list, adjust, apply and housekeeping each had to say, and the health checks.
	Results []Problem
	// Journal and Events are why those cannot be written.
	Journal, Events error
}

// Problems returns one for each place and cause, by record. It changes nothing.
func (s State) Problems() []Problem {
	held := map[record.Key]bool{}
	for _, hold := range s.Holds {
		for _, key := range hold.Records {
			held[key] = true
		}
	}
	found := slices.Concat(s.ofHolds(), s.Ledger.problems(s, held), s.Results, s.ofTwins(), s.Zones.problems,
		s.Pulse.problems(), s.Deleted.problems())
	if s.Journal != nil {
		reason := "changes go on, but cannot be undone until the journal is written: " + s.Journal.Error()
		found = append(found, Problem{Cause: plan.CauseJournal, Reason: reason})
	}
	if s.Events != nil {
		found = append(found, Problem{Subject: "events", Cause: plan.CauseNotice, Reason: s.Events.Error()})
	}
	slices.SortStableFunc(found, compare)
	return slices.CompactFunc(found, func(a, b Problem) bool { return compare(a, b) == 0 })
}

func (s State) ofHolds() (found []Problem) {
	for _, hold := range s.Holds {
		reason := fmt.Sprintf("%s; to delete it, run `webhook approve-deletes --hold=%s`, "+
			"or set --approve-deletes=%[2]s",
			hold.Why, hold.ID)
		for _, r := range hold.Copies {
			problem := Problem{Key: r.Key, Cause: plan.CauseHeld, Reason: reason, Resource: r.Object}
			if slices.ContainsFunc(s.Wanted.At(r.Name), func(w index.WantedRecord) bool { return w.Kind() == r.Kind() }) {
				problem.Zone = r.Zone // it only leaves this zone
			}
			found = append(found, problem)
		}
	}
	return found
}

func (s State) ofTwins() (found []Problem) {
	for _, twin := range s.Twins {
		what := "was written by someone else"
		if twin.Cluster != "" {
			what = "belongs to the cluster " + twin.Cluster
		}
		reason := fmt.Sprintf("its claim has our owner id %q, but %s; "+
			"if another cluster has this owner id, give each its own --cluster-id", s.Owner, what)
		found = append(found, Problem{Zone: twin.Zone, Key: twin.Key, Cause: plan.CauseTwin, Reason: reason})
	}
	return found
}

// heldNames counts the names that have a held delete.
func (s State) heldNames() int {
	names := map[string]bool{}
	for _, hold := range s.Holds {
		for _, key := range hold.Records {
			names[key.Name] = true
		}
	}
	return len(names)
}
