package command

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// This file gives the records that are put back a managed health check like
// the one that they had, if that has been deleted.

// lostCheck is a deleted check, and the records to put back that named it.
type lostCheck struct {
	journal.Check
	client *route53.Client
	sets   []*record.Set
}

func (l *lostCheck) replaceBy(id string) {
	for _, s := range l.sets {
		s.HealthCheck = id
	}
}

// findLostChecks gives the records a check like theirs where one exists, and
// returns the checks that are still lacking, by id.
func (r *Repair) findLostChecks(
	ctx context.Context, s *survey.Survey, todo restoration, entries []journal.Entry,
) map[string]*lostCheck {
	described, lost := map[string]journal.Check{}, map[string]*lostCheck{}
	for _, e := range entries {
		if e.OldCheck != nil && e.Old != nil {
			described[e.Old.HealthCheck] = *e.OldCheck
		}
	}
	for zone, p := range todo.each {
		id := p.Was.Set.HealthCheck
		if c, managed := described[id]; managed && lost[id] == nil {
			lost[id] = &lostCheck{c, s.Clients[zone], []*record.Set{p.Was.Set}}
		} else if managed {
			lost[id].sets = append(lost[id].sets, p.Was.Set)
		}
	}
	accounts := map[*route53.Client]survey.Account{}
	maps.DeleteFunc(lost, func(id string, l *lostCheck) bool {
		a, listed := accounts[l.client]
		if !listed {
			a = survey.ListChecks(ctx, l.client)
			if a.Err != nil {
				r.notes = append(r.notes, "Route 53 rejects a record whose health check has been deleted, "+
					"and those were not looked for: "+a.Err.Error())
			}
			accounts[l.client] = a
		}
		if a.Err != nil || a.Has(id) {
			return true
		}
		ref, _ := health.ParseReference(l.Reference)
		like := slices.IndexFunc(a.Checks, func(c survey.Check) bool {
			return c.Managed && c.Ref.IsLike(ref) && c.URL.String() == l.URL
		})
		if like >= 0 {
			l.replaceBy(a.Checks[like].ID)
		}
		return like >= 0
	})
	return lost
}

// checksToMake returns the ids of the lost checks that some planned step needs.
func (r *Repair) checksToMake(planned []Step) []string {
	needed := map[string]bool{}
	for _, step := range planned {
		if s := step.New.Set; s != nil && !step.IsOfClaimOnly() && r.lostChecks[s.HealthCheck] != nil {
			needed[s.HealthCheck] = true
		}
	}
	return slices.Sorted(maps.Keys(needed))
}

func (l *lostCheck) step(id string) CheckStep {
	return CheckStep{
		Action: plan.Create, URL: l.URL, Reason: "in place of " + id + ", which has been deleted; AWS bills for it",
	}
}

// replace makes the check again. If it cannot, the records go back without one.
func (l *lostCheck) replace(ctx context.Context, id string) CheckStep {
	step := l.step(id)
	made, err := l.remake(ctx)
	if err != nil {
		step.Action = plan.Refuse
		step.Reason = "the records that named " + id + " go back with no health check: " + err.Error()
	}
	step.ID = made.ID
	l.replaceBy(made.ID)
	return step
}

// remake makes the check in its first maker's name, so that the maker's sidecar, or a retire, clears it away again.
func (l *lostCheck) remake(ctx context.Context) (route53.HealthCheck, error) {
	url, err := health.ParseURL(l.URL)
	if err != nil {
		return route53.HealthCheck{}, err
	}
	ref, _ := health.ParseReference(l.Reference)
	return l.client.CreateHealthCheck(ctx, ref.Renew(time.Now(), rand.Float64()), url)
}
