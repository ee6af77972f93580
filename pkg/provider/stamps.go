package provider

import (
	"context"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Without a journal, a new process knows of a hold only from its stamps. It judges the deletes
// that have none anew, and new names would make them look few. So stamps go first.

// stampPatience is how long new names wait for a hold's stamps. A zone that
// takes no write must not stop the others for good.
const stampPatience = 5 * time.Minute

// stampFirst writes a request's stamps, and waits for that for half of the
// time that is left. It reports whether there were any.
func (p *Provider) stampFirst(ctx context.Context, pl *placement, objects translate.Objects) (bool, error) {
	stamps := &placement{asks: map[place]*plan.Sync{}}
	for where, at := range pl.asks {
		if len(at.Stamps) == 0 {
			continue
		}
		ask := &plan.Sync{Stamps: at.Stamps, ApprovedHolds: at.ApprovedHolds}
		for _, stamp := range at.Stamps {
			ask.Drop = append(ask.Drop, stamp.Key)
		}
		stamps.asks[where] = ask
	}
	if len(stamps.asks) == 0 || p.opts.DryRun {
		return false, nil
	}
	// What fails is asked again with the rest, and reported then.
	t := &tally{Provider: p, objects: objects, note: func(status.Problem, bool) {}}
	job, err := p.opts.Store.Execute(consistency.Order{
		Origin: consistency.FromBlindSync, Planner: p.rules, Requests: stamps.requests(p.rules.Revision),
		Report: func(result consistency.Result) {
			if len(result.Changes) > 0 {
				t.add(result)
			}
		},
		End: func(bool) {},
	})
	if err != nil {
		return false, err
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	select {
	case <-job.Done:
	case <-ctx.Done():
	}
	if p.opts.Stagger != nil {
		p.opts.Stagger("")
	}
	return true, nil
}

// postpone takes new records out of the request, to wait for a hold's stamps.
func (pl *placement) postpone(added []guard.Record) {
	for _, r := range added {
		at := pl.asks[place{r.Zone, r.Name}]
		at.Put = slices.DeleteFunc(at.Put, func(w plan.Want) bool { return w.Set.Key == r.Key })
		at.Refused = append(at.Refused, r.Key) // what it would replace stays
		pl.settle(record.Zone{ID: r.Zone}, plan.Refusal(r.Key, plan.CauseWrite,
			"it waits, for up to %s, until the new hold is stamped in Route 53", stampPatience))
	}
}
