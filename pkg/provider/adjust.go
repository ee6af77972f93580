package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/jsonlist"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Adjust is [Provider.AdjustJSON] for endpoints that are decoded.
func (p *Provider) Adjust(ctx context.Context, endpoints []*endpoint.Endpoint) (adjusted []*endpoint.Endpoint) {
	// None of this can fail: an endpoint is strings and numbers.
	texts := make([][]byte, len(endpoints))
	for i, ep := range endpoints {
		texts[i], _ = json.Marshal(ep)
	}
	answer, _ := p.AdjustJSON(ctx, texts)
	_ = json.Unmarshal(answer.Bytes(), &adjusted)
	return adjusted
}

// AdjustJSON returns the endpoints in the form that [Provider.Records] uses, with the settings that
// the controller stripped put back. It notes what is wanted, and reports what of that cannot be had.
// Each text is one endpoint, and an error means that one is not. No text is kept.
func (p *Provider) AdjustJSON(ctx context.Context, texts [][]byte) (jsonlist.List, error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4) // leaves time for the work itself
		defer cancel()
	}
	fs := p.forms.Swap(nil)
	if fs == nil {
		fs = newForms()
	}
	asks, err := p.recognise(ctx, fs, texts)
	if err != nil {
		return jsonlist.List{}, err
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
			a = p.newAdjuster(snap, previous)
			names := a.update(fs, asks, snap)
			if busy, again = p.demandChecks(a.checks, snap); again && !last {
				return
			}
			if a.wantsUnowned {
				p.memory.SearchLookalikes(p.rules, snap)
			}
			audit = a.audit(names, unwanted)
			a.invalidateChanged()
		})
		return busy, again && !last
	}
	p.passUntilChecked(ctx, pass)
	answer := jsonlist.New(len(asks))
	for _, q := range asks {
		answer.Add(q.answer)
	}
	p.forms.Store(fs)
	for state, n := range audit.Counts {
		p.opts.Metrics.Wanted.WithLabelValues(state).Set(float64(n))
	}
	p.problems.Replace(status.FromNotices, append(a.notices, p.checkProblems(a.checks)...))
	p.beginSync(ctx, a.wanted, audit.Differences)
	return answer, nil
}

// adjuster is one pass of [Provider.AdjustJSON].
type adjuster struct {
	*Provider
	index       index.Index
	zonesListed bool
	previous    *index.Wanted
	checks      *attacher

	wanted  *index.Wanted
	notices []Problem
	// wantsUnowned is set if some wanted name has a record that nobody seems to own.
	wantsUnowned bool
	pairs        []pair
}

func (p *Provider) newAdjuster(snap consistency.Snapshot, previous *index.Wanted) *adjuster {
	ix := index.New(p.rules, snap)
	return &adjuster{Provider: p, index: ix, zonesListed: snap.Listed, previous: previous, checks: p.newAttacher(ix)}
}

// pair is the in-zone aliases that we made from a CNAME, an A and an AAAA. Its answer waits until all that is wanted is known.
type pair struct {
	*form
	draft  *translate.Draft
	halves []*endpoint.Endpoint
}

// update adjusts the names that are outdated. It returns all the names of the request, having taken in their effects.
func (a *adjuster) update(fs *forms, asks []ask, snap consistency.Snapshot) []*judgedName {
	table, doubted := a.checks.inputs()
	todo := fs.outdated(asks, snap, table, doubted)
	a.wanted = fs.wanted.Without(slices.Collect(maps.Keys(todo)))
	for _, q := range asks {
		if len(todo) == 0 {
			break
		}
		if ofName, outdated := todo[q.at.name]; outdated {
			a.adjustName(ofName)
			delete(todo, q.at.name)
		}
	}
	a.dropHopelessAliases()
	fs.wanted = a.wanted

	names := fs.names(asks)
	for _, at := range names {
		if e := at.effects; e != nil {
			a.notices, a.wantsUnowned = append(a.notices, e.notices...), a.wantsUnowned || e.wantsUnowned
			a.checks.take(e)
		}
	}
	return names
}

// audit passes over the names that were as wanted, and have not been adjusted since.
func (a *adjuster) audit(names []*judgedName, unwanted []record.Key) index.Audit {
	auditor := a.index.NewAuditor(a.wanted, a.previous, a.skips, time.Now())
	met := 0
	for _, at := range names {
		if met += int(at.met); at.met == 0 && a.wanted.At(at.name) != nil && a.manages(at.name) {
			at.met = int32(auditor.Check(at.name))
		}
	}
	audit := auditor.Finish(unwanted, a.manages)
	audit.Counts["ours"] += met
	return audit
}

// adjustName gives each endpoint of one name its answer.
func (a *adjuster) adjustName(asks []ask) {
	at := &judgedName{name: asks[0].at.name}
	var all index.Copies
	if all, at.basis = a.index.Trace(at.name); len(all) > 0 {
		at.name = all[0].Set.Name // the same text, which is then kept once
	}
	for _, q := range asks {
		q.at, q.answer = at, jsonlist.Part{}
		a.adjust(q, all)
	}
	a.wanted.Share(at.name, a.previous)
}

func (a *adjuster) adjust(q ask, all index.Copies) {
	at := q.at
	ep, _ := decodeEndpoint(q.text) // it has been decoded before
	draft, err := a.translator.Draft(ep, q.lookup.recovery(), func(key record.Key) *record.Set {
		copies := all.Of(key)
		return a.stored(key, copies, copies.Ours()).Set
	})
	if err != nil {
		q.answer = jsonlist.Encode([]*endpoint.Endpoint{ep}) // the apply refuses it
		return
	}
	var out []*endpoint.Endpoint
	managed := false
	for key := range draft.Keys {
		key.Name = at.name
		if a.skips(key.Type) {
			// To leave it out would have it deleted by a controller that does not skip it after all.
			out = append(out, translate.Refused(key, ep, errSkipped))
			continue
		}
		at.stale = at.stale || a.wanted.Has(key) // which of two comes first matters
		out, managed = append(out, a.canonical(q, &draft, key, ep, all)), true
	}
	if len(draft.Notices) > 0 && managed {
		at.effect().notices = append(at.effect().notices, draft.Notices...)
	}
	switch {
	case a.index.IsOutside(at.name): // the controller would plan it, and with --events-emit announce it as ready
	case slices.ContainsFunc(out, func(half *endpoint.Endpoint) bool { return a.translator.IsInZonePair(&draft, half) }):
		a.pairs, at.stale = append(a.pairs, pair{q.form, new(draft), out}), true
	default:
		q.answer = jsonlist.Encode(out)
	}
}

// canonical returns the endpoint for one record.
func (a *adjuster) canonical(q ask, draft *translate.Draft, key record.Key, ep *endpoint.Endpoint, all index.Copies) *endpoint.Endpoint {
	at, copies := q.at, all.Of(key)
	ours := copies.Ours()
	if len(ours) == 0 && slices.ContainsFunc(all, isUnowned) {
		at.effect().wantsUnowned = true
	}
	var otherChecks []string
	w, err := a.translator.Complete(draft, key, func() translate.Stored { return a.stored(key, copies, ours) }, a.checks.chooser(at, copies, &otherChecks))
	zones, private := a.zonesFor(a.index, key, w, all)
	if len(copies) == 0 && slices.ContainsFunc(all, func(c index.Copy) bool { return !c.IsOurs() && !index.IsPublic(c.Zone) }) {
		at.stale = true // whether it may succeed that record depends on the time and the memory
	}
	if err == nil {
		err = cmp.Or(a.checkMerged(q, key), a.checkUnread(q, w, zones, ours))
	}
	if err != nil {
		w.Set = record.Set{} // so that no stored copy passes for what is wanted
	}
	wanted := WantedRecord{
		Key: key, Resource: ep.Labels[endpoint.ResourceLabelKey], Pin: w.OnlyZone, Private: private,
		TakeOverFrom: w.TakeOverFrom, Protected: w.Claim.Protected,
	}
	if len(ours) > 0 && ours[0].Claim.Resource == wanted.Resource {
		wanted.Resource = ours[0].Claim.Resource // the same text, which is then kept once
	}
	a.wanted.Add(wanted.Like(w.Set, w.AnyTTL))
	for _, id := range otherChecks { // the copy in another account is as wanted with that account's check
		there := w.Set
		there.HealthCheck = id
		a.wanted.Add(wanted.Like(there, w.AnyTTL))
	}
	if err != nil {
		return translate.Refused(key, ep, err)
	}

	onlyZone := ""
	if len(zones) == 1 {
		onlyZone = zones[0].Zone().ID
	}
	marks := translate.Marks{Protected: w.Claim.Protected}
	switch {
	case w.OnlyZone != "" && (len(ours) == 0 || len(zones) == 0 || !slices.Equal(zones, a.index.Suitable(key))):
		marks.OnlyZone = w.OnlyZone
	case private && len(zones) == 1:
		marks.OnlyZone = onlyZone
	case private:
		marks.Rewrite = markPrivate
	}
	if private {
		a.noticePrivate(wanted, at)
	}
	if len(w.TakeOverFrom) > 0 && (len(ours) == 0 || ours.MissAny(zones)) {
		marks.TakeOverFrom = w.TakeOverFrom
	}
	if len(ours) > 0 && ours[0].State == plan.Ours && a.opts.Objects != nil && !a.rules.Plain && !ours[0].IsPinned() && !ours[0].Claim.IsOf(wanted.Resource) {
		at.stale = true // the answer rests on Kubernetes
		if a.hasPassedOn(ours[0].Claim, key.Name, wanted.Resource) {
			marks.Rewrite = "object"
		}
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
		return translate.Stored{Set: new(ours[0].Undrained(ours[0].Set)), Zone: ours[0].ZoneID(), OnlyOurs: len(ours) == 1}
	case len(copies) > 0:
		return translate.Stored{Set: new(copies[0].Undrained(copies[0].Set)), Zone: copies[0].ZoneID()}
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
			if a.manages(name) && (c.IsOurs() && !writes || !c.IsOurs() && !a.rules.MayTake(c.Zone.View, c.Set, c.Ownership, a.previous.TakeOverFrom(name), time.Now())) {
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
	for again := true; again; {
		again = false
		for i := range a.pairs {
			a.pairs[i].halves = slices.DeleteFunc(a.pairs[i].halves, func(ep *endpoint.Endpoint) bool {
				if !a.translator.IsInZonePair(a.pairs[i].draft, ep) {
					return false
				}
				target := ep.Targets[0]
				if exists(record.Key{Name: target, Type: ep.RecordType}) || !exists(record.Key{Name: target, Type: other[ep.RecordType]}) {
					return false
				}
				a.wanted.Remove(record.Key{Name: ep.DNSName, Type: ep.RecordType, ID: ep.SetIdentifier})
				again = true
				return true
			})
		}
	}
	for _, p := range a.pairs {
		p.answer = jsonlist.Encode(p.halves)
	}
}
