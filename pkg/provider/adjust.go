package provider

import (
	"context"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/translate"
)

// Adjust returns the endpoints in the form that [Provider.Records] uses, with
// the settings that the controller stripped put back. It notes what is wanted,
// and reports what of that cannot be had. It reuses the slice that it is given.
func (p *Provider) Adjust(ctx context.Context, endpoints []*endpoint.Endpoint) []*endpoint.Endpoint {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4) // leaves time for the work itself
		defer cancel()
	}
	endpoints = slices.DeleteFunc(endpoints, func(ep *endpoint.Endpoint) bool { return ep == nil })
	recovered := make([]translate.Recovery, len(endpoints))
	for i, ep := range endpoints {
		recovered[i] = p.recoverSettings(ctx, ep)
	}
	// A controller with a cache of its own can get here first. What needs a view that is missing is refused below.
	_ = p.opts.Store.Load(ctx)

	var a *adjuster
	previous := p.currentlyWanted()
	var audit index.Audit
	var unwanted []record.Key
	if list := p.listed.Load(); list != nil {
		unwanted = list.unwanted
	}
	if !p.currentSync().listedNext && !previous.IsUnknown() {
		unwanted = p.list(nil).unwanted // no request for the records has brought the list up to date
	}
	pass := func(last bool) (busy []<-chan struct{}, again bool) {
		p.opts.Store.Read(func(snap consistency.Snapshot) {
			a = &adjuster{Provider: p, previous: previous, wanted: index.NewWanted(len(endpoints)), index: index.New(p.rules, snap), zonesListed: snap.Listed}
			a.checks = p.newAttacher(a.index)
			for i, ep := range endpoints {
				if a.adjust(ep, recovered[i]); last {
					endpoints[i] = nil
				}
			}
			if busy, again = p.demandChecks(a.checks, snap); again && !last {
				return
			}
			a.dropHopelessAliases()
			if a.wantsUnowned {
				p.lookalikes.search(p.rules, snap)
			}
			audit = a.index.Audit(a.wanted, a.previous, unwanted, p.manages, time.Now())
			a.invalidateChanged()
		})
		return busy, again && !last
	}
	p.passUntilChecked(ctx, pass)
	for state, n := range audit.Counts {
		p.opts.Metrics.Wanted.WithLabelValues(state).Set(float64(n))
	}
	p.problems.Replace(report.FromNotices, append(a.notices, p.checkProblems(a.checks)...))
	p.beginSync(a.wanted, audit.Gaps)
	return a.out
}

// adjuster is one pass of [Provider.Adjust].
type adjuster struct {
	*Provider
	index       index.Index
	zonesListed bool
	previous    *index.Wanted
	checks      *attacher

	out     []*endpoint.Endpoint
	wanted  *index.Wanted
	notices []Problem
	// wantsUnowned is set if some wanted name has a record that nobody seems to own.
	wantsUnowned bool
	// pairs lists the in-zone aliases that we made, an A and an AAAA from each CNAME.
	pairs []*endpoint.Endpoint
}

func (a *adjuster) adjust(ep *endpoint.Endpoint, r translate.Recovery) {
	draft, err := a.translator.Draft(ep, r)
	if err != nil {
		a.out = append(a.out, ep) // the apply refuses it
		return
	}
	for key := range draft.Keys {
		out := a.canonical(&draft, key, ep)
		if a.index.IsOutside(key.Name) {
			continue // the controller would plan it, and with --events-emit announce it as ready
		}
		if a.out = append(a.out, out); a.translator.IsInZonePair(&draft, out) {
			a.pairs = append(a.pairs, out)
		}
	}
	a.notices = append(a.notices, draft.Notices...)
	a.wanted.Share(draft.Name(), a.previous)
}

// canonical returns the endpoint for one record.
func (a *adjuster) canonical(draft *translate.Draft, key record.Key, ep *endpoint.Endpoint) *endpoint.Endpoint {
	all := a.index.At(key.Name)
	copies := all.Of(key)
	ours := copies.Ours()
	a.wantsUnowned = a.wantsUnowned || len(ours) == 0 && slices.ContainsFunc(all, isUnowned)
	var otherChecks []string
	w, err := a.translator.Complete(draft, key, func() translate.Stored { return a.stored(key, copies, ours) }, a.checks.chooser(copies, &otherChecks))
	wanted := WantedRecord{Key: key, Resource: ep.Labels[endpoint.ResourceLabelKey], Pin: w.OnlyZone, TakeOverFrom: w.TakeOverFrom, Protected: w.Claim.Protected}
	a.wanted.Add(wanted.Like(w.Set, w.AnyTTL))
	for _, id := range otherChecks { // the copy in another account is as wanted with that account's check
		there := w.Set
		there.HealthCheck = id
		a.wanted.Add(wanted.Like(there, w.AnyTTL))
	}
	if err != nil {
		return translate.Refused(key, ep, err)
	}

	zones, onlyZone := a.index.Targets(key, w.OnlyZone, ours), ""
	if len(zones) == 1 {
		onlyZone = zones[0].Zone().ID
	}
	marks := translate.Marks{Protected: w.Claim.Protected}
	if w.OnlyZone != "" && (len(zones) == 0 || !slices.Equal(zones, a.index.Suitable(key))) {
		marks.OnlyZone = w.OnlyZone
	}
	if len(w.TakeOverFrom) > 0 && (len(ours) == 0 || ours.MissAny(zones)) {
		marks.TakeOverFrom = w.TakeOverFrom
	}
	if len(ours) > 0 && differsOnlyInCase(ours[0].Set.CanonicalValues(), w.Set.Values) {
		marks.Rewrite = "case" // the controller compares targets without regard to case
	}
	out := a.translator.Endpoint(w.Set, onlyZone, marks, ep.Labels)
	if ep.RecordTTL == 0 {
		out.RecordTTL = 0
	}
	return out
}

func (a *adjuster) stored(key record.Key, copies, ours index.Copies) translate.Stored {
	switch {
	case len(ours) > 0:
		return translate.Stored{Set: &ours[0].Set, Zone: ours[0].ZoneID(), OnlyOurs: len(ours) == 1}
	case len(copies) > 0:
		return translate.Stored{Set: &copies[0].Set, Zone: copies[0].ZoneID()}
	}
	zones := a.index.Suitable(key)
	return translate.Stored{Unread: !a.zonesListed || len(zones) > 0 && !slices.ContainsFunc(zones, func(z *consistency.Zone) bool { return z.Loaded })}
}

// invalidateChanged has a name read afresh if what is wanted there has changed, and the cache
// gives no reason to write it. A write would show by itself whether the cache was right.
func (a *adjuster) invalidateChanged() {
	for name, records := range a.wanted.Changed(a.previous) {
		for _, c := range a.index.At(name) {
			writes := slices.ContainsFunc(records, func(w WantedRecord) bool { return w.Key == c.Set.Key && !w.IsMetBy(c) }) || !a.wanted.Has(c.Set.Key)
			if a.manages(name) && (c.IsOurs() && !writes || !c.IsOurs() && !a.rules.MayTake(c.Zone.View, c.Set, c.Standing, a.previous.TakeOverFrom(name), time.Now())) {
				a.watch.invalidate(place{c.ZoneID(), name})
			}
		}
	}
}

func differsOnlyInCase(a, b []string) bool {
	return !slices.Equal(a, b) && slices.EqualFunc(a, b, strings.EqualFold)
}

// dropHopelessAliases takes back the half of an in-zone pair whose target has
// only the other address family. Route 53 would reject it, and its twin with it.
func (a *adjuster) dropHopelessAliases() {
	exists := func(key record.Key) bool {
		return slices.ContainsFunc(a.index.At(key.Name), func(c index.Copy) bool { return c.Set.Type == key.Type }) ||
			slices.ContainsFunc(a.wanted.At(key.Name), func(w WantedRecord) bool { return w.Type == key.Type })
	}
	other := map[string]string{record.A: record.AAAA, record.AAAA: record.A}
	dropped := map[*endpoint.Endpoint]bool{}
	for again := len(a.pairs) > 0; again; {
		again = false
		for _, ep := range a.pairs {
			key, target := record.Key{Name: ep.DNSName, Type: ep.RecordType, ID: ep.SetIdentifier}, ep.Targets[0]
			if !dropped[ep] && !exists(record.Key{Name: target, Type: key.Type}) && exists(record.Key{Name: target, Type: other[key.Type]}) {
				dropped[ep], again = true, true
				a.wanted.Remove(key)
			}
		}
	}
	if len(dropped) > 0 {
		a.out = slices.DeleteFunc(a.out, func(ep *endpoint.Endpoint) bool { return dropped[ep] })
	}
}
