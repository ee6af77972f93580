package report_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

func TestLedger(t *testing.T) {
	type step func(*report.Ledger)
	key := record.Key{Name: "app.example.com", Type: record.A}
	about := func(cause ownership.Cause) report.Problem { return report.Problem{Zone: "Z1", Key: key, Cause: cause} }
	begin := func(wanted, blind bool, gaps ...report.Gap) step {
		return func(l *report.Ledger) { l.Begin(gaps, func(record.Key) bool { return wanted }, blind) }
	}
	finds := func(gap report.Gap) step { return begin(gap.Wanted != 0, false, gap) }
	fails := func(p report.Problem) step { return func(l *report.Ledger) { l.Note(p, false) } }
	var (
		gap       = report.Gap{Problem: about(""), Wanted: 1}
		differs   = finds(gap)
		asWanted  = begin(true, false)
		unknown   = begin(false, false)
		rejected  = fails(about(ownership.CauseRejected))
		unread    = fails(about(ownership.CauseUnreadable))
		lands     = func(l *report.Ledger) { l.Note(about(""), true) }
		ends      = func(l *report.Ledger) { l.End(false) }
		applied   = func(l *report.Ledger) { l.End(true) }
		twoSyncs  = []step{differs, ends, differs, ends}
		unapplied = []ownership.Cause{ownership.CauseUnapplied}
	)
	for name, c := range map[string]struct {
		steps                []step
		queued, held, dryRun bool
		want                 []ownership.Cause
	}{
		"a gap after one sync":        {steps: []step{differs, ends}},
		"during the second":           {steps: []step{differs, ends, differs}},
		"after the second":            {steps: twoSyncs, want: unapplied},
		"as the third begins":         {steps: []step{differs, differs, differs}, want: unapplied},
		"one that is known to be old": {steps: []step{finds(report.Gap{Problem: about(""), Age: 1}), ends}, want: unapplied},
		"one that is queued":          {steps: twoSyncs, queued: true, want: []ownership.Cause{ownership.CauseQueued}},
		"one that is held":            {steps: twoSyncs, held: true},
		"one in a dry run":            {steps: twoSyncs, dryRun: true, want: []ownership.Cause{ownership.CausePolicy}},
		"one that is certain": {
			steps: []step{finds(report.Gap{Problem: about(ownership.CauseForeign), Wanted: 1, Certain: true})}, want: []ownership.Cause{ownership.CauseForeign},
		},
		"a write closes it":             {steps: []step{differs, differs, lands, ends}},
		"a write that is undone":        {steps: []step{differs, lands, differs, ends}, want: unapplied},
		"a new value after a write":     {steps: []step{differs, lands, finds(report.Gap{Problem: about(""), Wanted: 2}), ends}},
		"a failure shows at once":       {steps: []step{differs, rejected}, want: []ownership.Cause{ownership.CauseRejected}},
		"and stands with its gap":       {steps: []step{differs, rejected, differs, applied, differs, applied}, want: []ownership.Cause{ownership.CauseRejected}},
		"a failure before a hold":       {steps: []step{differs, rejected, differs}, held: true},
		"until a write lands":           {steps: []step{differs, rejected, differs, lands}},
		"or the record is as wanted":    {steps: []step{differs, rejected, asWanted}},
		"a failure in no zone explains": {steps: []step{differs, fails(report.Problem{Key: key, Cause: ownership.CauseInvalid}), differs, applied}, want: []ownership.Cause{ownership.CauseInvalid}},
		"one with no gap lasts a sync":  {steps: []step{unknown, rejected, unknown}, want: []ownership.Cause{ownership.CauseRejected}},
		"but not two":                   {steps: []step{unknown, rejected, unknown, unknown}},
		"nor past the next apply":       {steps: []step{unknown, rejected, unknown, applied}},
		"a failed read waits":           {steps: []step{differs, unread, ends}},
		"for the second sync":           {steps: []step{differs, unread, differs, ends}, want: []ownership.Cause{ownership.CauseUnreadable}},
		"a blind controller is named": {
			steps: []step{differs, rejected, begin(true, true, gap)}, want: []ownership.Cause{ownership.CauseRejected, ownership.CauseUnapplied},
		},
		"only if something is stuck": {steps: []step{differs, lands, begin(true, true), ends}},
	} {
		t.Run(name, func(t *testing.T) {
			l := report.NewLedger()
			for _, step := range c.steps {
				step(l)
			}
			state := report.State{IsQueued: func(_, _ string) bool { return c.queued }, Held: map[record.Key]bool{}, DryRun: c.dryRun}
			if c.held {
				state.Held[key] = true
			}
			var got []ownership.Cause
			for _, p := range l.Problems(state) {
				got = append(got, p.Cause)
			}
			slices.Sort(got)
			require.Equal(t, c.want, got)
		})
	}
}
