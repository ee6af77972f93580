package provider

import (
	"cmp"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// KeepHouse starts to remove what no controller asks about: void claims, sets of version 0.2, and unused health checks.
func (p *Provider) KeepHouse() {
	list := p.listed.Load()
	if p.opts.DryRun {
		return
	}
	if p.opts.Checks != nil {
		p.opts.Checks.Sweep()
	}
	if list == nil || !p.keepingHouse.CompareAndSwap(false, true) {
		return
	}
	requests := list.void
	if !look(p.guard, func(s *guard.State) bool { return s.HasPeaks(time.Now()) }) {
		requests = slices.Concat(requests, list.peaksRemovals)
	}
	var found []status.Problem
	t := &tally{Provider: p, note: func(problem status.Problem, _ bool) {
		if problem.Cause != "" && problem.Cause != plan.CauseUnreadable {
			found = append(found, problem)
		}
	}}
	end := func(bool) {
		p.note(func(r *results) { r.housekeeping = found })
		p.keepingHouse.Store(false)
	}
	// This fails only in a shutdown.
	_, _ = p.opts.Store.Execute(consistency.Order{
		Origin: consistency.FromHousekeeping, Planner: p.rules, Requests: requests, Report: t.add, End: end,
	})
}

// litter is what housekeeping is to remove.
type litter struct {
	// void removes the tentative claims that cover nothing. They give no sidecar
	// any right, but the in-tree provider would believe them.
	void []plan.Request
	// peaks has the values of the sets in which version 0.2 kept our guard's
	// window. They are removed once they no longer count.
	peaks         []string
	peaksRemovals []plan.Request
}

func withdrawal(zone string, cs plan.ClaimSet, of record.Key) plan.Request {
	return plan.Request{Zone: zone, Name: cs.Name, Keys: []record.Key{cs.Key}, Ask: plan.Withdrawal{Seen: cs, Of: of}}
}

// findLitter adds what lies at no record's name.
func (o *observer) findLitter(snap consistency.Snapshot, manages func(string) bool) {
	removal := plan.PeaksRemoval{Of: plan.Owner{ID: o.rules.Owner, Cluster: o.rules.Cluster}}
	for _, z := range snap.Zones {
		if q, exists := removal.RequestIn(z.View); exists {
			set, _ := record.Find(z.At(q.Name), q.Keys[0])
			o.peaks = append(o.peaks, set.Values...)
			o.peaksRemovals = append(o.peaksRemovals, q)
		}
		for name := range z.Names {
			for _, s := range z.At(name) {
				if s.Type == record.TXT && !o.judged[s.In(z.Zone().ID)] {
					o.checkOrphan(z, s, manages)
				}
			}
		}
	}
	slices.SortFunc(o.void, func(a, b plan.Request) int {
		return cmp.Or(a.Keys[0].Compare(b.Keys[0]), cmp.Compare(a.Zone, b.Zone))
	})
}

// checkOrphan adds a void claim whose record is not there. One that is not plainly our
// own tentative one must also fit no record of the zone: its writer may name claims in another way.
func (o *observer) checkOrphan(z consistency.Zone, s record.Set, manages func(string) bool) {
	cs, of, void := o.rules.IsVoid(z.View, s)
	if !void {
		return
	}
	ours, known := o.rules.IsOurs(cs.Claims[0]), of != cs.Key
	if known && !manages(of.Name) || !known && !ours {
		return
	}
	if ours && known || !o.mayBeInUse(z, cs) {
		o.void = append(o.void, withdrawal(z.Zone().ID, cs, of))
	}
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
		slices.ContainsFunc(o.byDigest[id][digest[:claim.ShortestDigest]], func(s record.Set) bool {
			return o.rules.MayBeFor(z.View, cs, s)
		})
}
