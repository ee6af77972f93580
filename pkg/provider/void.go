package provider

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// A tentative claim that covers nothing gives no sidecar any right, but the in-tree
// provider would believe it. No controller asks for its removal, so the provider starts that.

// withdrawWait is how long a sync waits for void claims to go.
const withdrawWait = 2 * time.Second

type voidClaim struct {
	zone string
	set  plan.ClaimSet
	of   record.Key
}

// findOrphans adds the void claims whose record is not there. It looks only at the
// names to visit, and returns those that must be visited again even if they stay as they are.
func (o *observer) findOrphans(snap consistency.Snapshot, manages, visit func(string) bool) (dubious map[string]bool) {
	dubious = map[string]bool{}
	for _, z := range snap.Zones {
		for name := range z.Names {
			if visit(name) && o.findOrphansAt(z, name, manages) {
				dubious[name] = true
			}
		}
	}
	slices.SortFunc(o.void, func(a, b voidClaim) int { return cmp.Or(a.set.Compare(b.set.Key), cmp.Compare(a.zone, b.zone)) })
	return dubious
}

// findOrphansAt reports whether the result rests on more than the name's own sets. A claim that is not
// plainly our own tentative one must also fit no record of the zone: its writer may name claims in another way.
func (o *observer) findOrphansAt(z consistency.Zone, name string, manages func(string) bool) (dubious bool) {
	var basis index.Basis
	for cs, of := range o.rules.VoidAt(basis.Tracing(z.View), name) {
		dubious = true
		ours, known := o.rules.IsOurs(cs.Claims[0]), of != cs.Key
		if o.judged[located{z.Zone().ID, cs.Key}] || known && !manages(of.Name) || !known && !ours {
			continue
		}
		if ours && known || !o.mayBeInUse(z, cs) {
			o.void = append(o.void, voidClaim{z.Zone().ID, cs, of})
		}
	}
	return dubious || len(basis) > 1
}

// mayBeInUse looks through the zone only once for all its claims.
func (o *observer) mayBeInUse(z consistency.Zone, cs plan.ClaimSet) bool {
	id := z.Zone().ID
	if o.byDigest[id] == nil {
		o.byDigest[id] = map[string][]record.Set{}
		for name := range z.Names {
			for _, s := range o.rules.Records(z.View, name) {
				digest := s.Digest()[:claim.ShortestDigest]
				o.byDigest[id][digest] = append(o.byDigest[id][digest], s)
			}
		}
	}
	digest := cs.Claims[0].Digest
	return len(digest) < claim.ShortestDigest ||
		slices.ContainsFunc(o.byDigest[id][digest[:claim.ShortestDigest]], func(s record.Set) bool { return o.rules.MayBeFor(z.View, cs, s) })
}

func voidTasks(void []voidClaim) (tasks []plan.Request) {
	for _, c := range void {
		tasks = append(tasks, plan.Request{Zone: c.zone, Name: c.set.Name, Keys: []record.Key{c.set.Key}, Ask: plan.Withdrawal{Seen: c.set, Of: c.of}})
	}
	return tasks
}

// withdraw removes void claims and spent peaks, unless an earlier call still does.
func (p *Provider) withdraw(ctx context.Context, tasks []plan.Request) {
	if len(tasks) == 0 {
		p.problems.Replace(status.FromVoid, nil)
	}
	if len(tasks) == 0 || p.opts.DryRun || !p.withdrawing.CompareAndSwap(false, true) {
		return
	}
	var found []Problem
	t := &tally{Provider: p, note: func(problem Problem, _ bool) {
		if problem.Cause != "" && problem.Cause != plan.CauseUnreadable {
			found = append(found, problem)
		}
	}}
	job, err := p.opts.Store.Execute(consistency.Order{Planner: p.rules, Requests: tasks, Report: t.add, End: func(bool) {
		p.problems.Replace(status.FromVoid, found)
		p.withdrawing.Store(false)
	}})
	if err != nil {
		return // the sidecar is shutting down
	}
	ctx, cancel := context.WithTimeout(ctx, withdrawWait)
	defer cancel()
	select {
	case <-job.Done:
	case <-ctx.Done():
	}
}
