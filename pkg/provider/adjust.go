package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Adjust returns the endpoints in the form that [Provider.Records] uses, with
// the settings that the controller stripped put back. It notes what is wanted,
// and reports what of that cannot be had. It reuses the slice that it is given.
func (p *Provider) Adjust(ctx context.Context, endpoints []*endpoint.Endpoint) []*endpoint.Endpoint {
	p.supersede()
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4) // leaves time for the work itself
		defer cancel()
	}
	endpoints = slices.DeleteFunc(endpoints, func(ep *endpoint.Endpoint) bool { return ep == nil })
	recovered := make([]recovery, len(endpoints))
	for i, ep := range endpoints {
		recovered[i] = p.recoverSettings(ctx, ep)
	}
	// A controller with a cache of its own can get here first. What needs a view that is missing is refused below.
	_ = p.opts.Store.Load(ctx)

	a := &adjuster{Provider: p, previous: p.currentlyWanted(), wanted: &wanted{names: make(map[string][]WantedRecord, len(endpoints))}}
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		a.atlas, a.listed = p.atlasOf(snap), snap.Listed
		for i, ep := range endpoints {
			a.adjust(ep, recovered[i])
			endpoints[i] = nil
		}
		a.dropHopelessAliases()
		a.audit()
	})
	p.noteWanted(a.wanted, a.found)
	return a.out
}

// adjuster is one call of [Provider.Adjust].
type adjuster struct {
	*Provider
	atlas    atlas
	listed   bool
	previous *wanted

	out    []*endpoint.Endpoint
	wanted *wanted
	found  []Problem
	// pairs holds the in-zone aliases that we made, an A and an AAAA from each CNAME.
	pairs []*endpoint.Endpoint
}

func (a *adjuster) adjust(ep *endpoint.Endpoint, r recovery) {
	key, err := keyOf(ep)
	if err != nil {
		a.out = append(a.out, ep) // the apply refuses it
		return
	}
	s := settingsOf(ep, r.settings)
	if name := s.unknown(); name != "" {
		a.notice(key, ep, "the annotation %s means nothing, and is ignored; check its spelling", annotation(clip(name)))
	}
	if weight := a.opts.ClusterWeight; weight != nil && key.IsAddress() && key.ID == "" && len(s.policies()) == 0 {
		key.ID, s[propWeight] = cmp.Or(a.rules.Cluster, a.rules.Owner), strconv.FormatInt(*weight, 10)
	}
	types := []string{key.Type}
	if key.Type == record.CNAME {
		types = a.aliasTypes(key, ep, s)
	}
	for _, key.Type = range types {
		out := a.canonical(key, ep, maps.Clone(s), r.err)
		if a.out = append(a.out, out); len(types) > 1 && s[propTargetZone] == "" && len(out.Targets) == 1 && a.aliases.of(out.Targets[0]) == "" {
			a.pairs = append(a.pairs, out)
		}
	}
	a.wanted.share(key.Name, a.previous)
}

func (a *adjuster) notice(key record.Key, ep *endpoint.Endpoint, format string, args ...any) {
	a.found = append(a.found, Problem{Key: key, Cause: ownership.CauseNotice, Reason: fmt.Sprintf(format, args...), Resource: ep.Labels[endpoint.ResourceLabelKey]})
}

// canonical returns the endpoint for one record.
func (a *adjuster) canonical(key record.Key, ep *endpoint.Endpoint, s settings, unread error) *endpoint.Endpoint {
	stored := withKey(a.atlas.copiesAt(key.Name), key)
	ours := held(stored)
	err := a.keepStored(key, ep, s, append(ours, stored...), unread)
	var w wish
	if err == nil {
		w, err = a.parse(key, ep, s)
	}
	a.wanted.add(WantedRecord{Key: key, Resource: ep.Labels[endpoint.ResourceLabelKey], Pin: w.pin, TakeOverFrom: s.takeOverFrom()})
	if err != nil {
		return &endpoint.Endpoint{
			DNSName: key.Name, RecordType: key.Type, SetIdentifier: key.ID, Targets: ep.Targets, RecordTTL: ep.RecordTTL, Labels: ep.Labels,
			ProviderSpecific: settings{propRefused: err.Error()}.properties(),
		}
	}

	zones, onlyZone := a.atlas.targets(key, w.pin, ours), ""
	if len(zones) == 1 {
		onlyZone = zones[0].Zone().ID
	}
	props := a.describe(w.Set, onlyZone)
	if w.pin != "" && (len(zones) == 0 || !slices.Equal(zones, a.atlas.suitable(key))) {
		props[propPin] = w.pin
	}
	if len(w.TakeOverFrom) > 0 && (len(ours) == 0 || lacksAny(ours, zones)) {
		props[propTakeOverFrom] = strings.Join(w.TakeOverFrom, ",")
	}
	if len(ours) > 0 && differsOnlyInCase(ours[0].set.CanonicalValues(), w.Set.Values) {
		props[propMark] = "case" // the controller compares targets without regard to case
	}
	out := toEndpoint(w.Set, props, ep.Labels)
	if ep.RecordTTL == 0 {
		out.RecordTTL = 0
	}
	return out
}

func differsOnlyInCase(a, b []string) bool {
	return !slices.Equal(a, b) && slices.EqualFunc(a, b, strings.EqualFold)
}
