package consistency

import (
	"context"
	"errors"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

const probesPerRequest = 100

// proveAbsences asks Route 53 whether the sets that plans take to be absent are.
// No read can promise that, but the rejection of a DELETE that cannot match says
// which of the two it is. It returns the tasks that may go ahead.
func (r *worker) proveAbsences(ctx context.Context, todo []*work) []*work {
	var open []record.Change
	doubts := map[record.Key]*route53.Rejection{} // why each is not proved yet
	for _, w := range todo {
		for _, probe := range w.plan.Absent {
			if doubts[probe.Key] == nil {
				doubts[probe.Key] = &route53.Rejection{
					Message: "it would not confirm that " + probe.String() + " does not exist", Stale: true,
				}
				open = append(open, record.Change{Action: record.Delete, Set: probe})
			}
		}
	}
	for size, misses := probesPerRequest, 0; len(open) > 0 && misses < searchRequests; {
		asked, left := open[:min(size, len(open))], len(open)
		_, err := r.zone.client.Submit(ctx, r.zone.ID, r.opts.Writer.comment("probe, meant to be rejected"), asked)
		answer, rejected := errors.AsType[*route53.Rejection](err)
		if !rejected {
			break
		}
		for _, key := range answer.NotFound {
			delete(doubts, key)
		}
		open = slices.DeleteFunc(open, func(c record.Change) bool { return doubts[c.Set.Key] == nil })
		if len(open) < left {
			size = min(2*size, probesPerRequest)
			continue
		}
		// One of them exists, or may not be asked about.
		misses++
		size = len(asked) / 2
		if size == 0 {
			if answer.Denied {
				doubts[open[0].Set.Key] = answer
			}
			open, size = open[1:], 1
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return slices.DeleteFunc(todo, func(w *work) bool {
		i := slices.IndexFunc(w.plan.Absent, func(s record.Set) bool { return doubts[s.Key] != nil })
		if i >= 0 {
			doubt := doubts[w.plan.Absent[i].Key]
			r.reconsider(w, doubt, doubt.Denied)
		}
		return i >= 0
	})
}
