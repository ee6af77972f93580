package status_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

func TestLedger(t *testing.T) {
	type step func(*status.Ledger)
	key := record.Key{Name: "app.example.com", Type: record.A}
	about := func(cause plan.Cause) status.Problem { return status.Problem{Zone: "Z1", Key: key, Cause: cause} }
	begin := func(wanted, blind bool, differences ...status.Difference) step {
		return func(l *status.Ledger) { l.Begin(differences, func(record.Key) bool { return wanted }, blind) }
	}
	finds := func(gap status.Difference) step { return begin(gap.Wanted != 0, false, gap) }
	fails := func(p status.Problem) step { return func(l *status.Ledger) { l.Note(p, false) } }
	var (
		gap       = status.Difference{Problem: about(""), Wanted: 1}
		differs   = finds(gap)
		asWanted  = begin(true, false)
		unknown   = begin(false, false)
		rejected  = fails(about(plan.CauseRejected))
		unread    = fails(about(plan.CauseUnreadable))
		lands     = func(l *status.Ledger) { l.Note(about(""), true) }
		ends      = func(l *status.Ledger) { l.End(false) }
		applied   = func(l *status.Ledger) { l.End(true) }
		twoSyncs  = []step{differs, ends, differs, ends}
		unapplied = []plan.Cause{plan.CauseUnapplied}
	)
	for name, c := range map[string]struct {
		steps                []step
		queued, held, dryRun bool
		want                 []plan.Cause
	}{
		"a gap after one sync":        {steps: []step{differs, ends}},
		"during the second":           {steps: []step{differs, ends, differs}},
		"after the second":            {steps: twoSyncs, want: unapplied},
		"as the third begins":         {steps: []step{differs, differs, differs}, want: unapplied},
		"one that is known to be old": {steps: []step{finds(status.Difference{Problem: about(""), Age: 1}), ends}, want: unapplied},
		"one that is queued":          {steps: twoSyncs, queued: true, want: []plan.Cause{plan.CauseQueued}},
		"one that is held":            {steps: twoSyncs, held: true},
		"one in a dry run":            {steps: twoSyncs, dryRun: true, want: []plan.Cause{plan.CausePolicy}},
		"one that is certain": {
			steps: []step{finds(status.Difference{Problem: about(plan.CauseForeign), Wanted: 1, Certain: true})}, want: []plan.Cause{plan.CauseForeign},
		},
		"a write closes it":             {steps: []step{differs, differs, lands, ends}},
		"a write that is undone":        {steps: []step{differs, lands, differs, ends}, want: unapplied},
		"a new value after a write":     {steps: []step{differs, lands, finds(status.Difference{Problem: about(""), Wanted: 2}), ends}},
		"a failure shows at once":       {steps: []step{differs, rejected}, want: []plan.Cause{plan.CauseRejected}},
		"and stands with its gap":       {steps: []step{differs, rejected, differs, applied, differs, applied}, want: []plan.Cause{plan.CauseRejected}},
		"a failure before a hold":       {steps: []step{differs, rejected, differs}, held: true},
		"until a write lands":           {steps: []step{differs, rejected, differs, lands}},
		"or the record is as wanted":    {steps: []step{differs, rejected, asWanted}},
		"a failure in no zone explains": {steps: []step{differs, fails(status.Problem{Key: key, Cause: plan.CauseInvalid}), differs, applied}, want: []plan.Cause{plan.CauseInvalid}},
		"one with no gap lasts a sync":  {steps: []step{unknown, rejected, unknown}, want: []plan.Cause{plan.CauseRejected}},
		"but not two":                   {steps: []step{unknown, rejected, unknown, unknown}},
		"nor past the next apply":       {steps: []step{unknown, rejected, unknown, applied}},
		"a failed read waits":           {steps: []step{differs, unread, ends}},
		"for the second sync":           {steps: []step{differs, unread, differs, ends}, want: []plan.Cause{plan.CauseUnreadable}},
		"a blind controller is named": {
			steps: []step{differs, rejected, begin(true, true, gap)}, want: []plan.Cause{plan.CauseRejected, plan.CauseUnapplied},
		},
		"only if something is stuck": {steps: []step{differs, lands, begin(true, true), ends}},
	} {
		t.Run(name, func(t *testing.T) {
			l := status.NewLedger()
			for _, step := range c.steps {
				step(l)
			}
			state := status.State{Ledger: l, Wanted: &index.Wanted{}, Queued: map[string]consistency.Backlog{"Z1": {Names: map[string]bool{key.Name: c.queued}}}, DryRun: c.dryRun}
			if c.held {
				state.Holds = []guard.Hold{{Records: []record.Key{key}}}
			}
			var got []plan.Cause
			for _, p := range state.Problems() {
				got = append(got, p.Cause)
			}
			slices.Sort(got)
			require.Equal(t, c.want, got)
		})
	}
}
