package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Why the aws-* settings of an endpoint are not known.
var (
	errNoObject     = errors.New("it names no Kubernetes object")
	errNoKubernetes = errors.New("the sidecar has no access to Kubernetes; give the pod a service account token, or set --kubeconfig")
)

// recovery is what Kubernetes said about an endpoint.
type recovery struct {
	settings map[string]string
	err      error
}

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

func (p *Provider) recoverSettings(ctx context.Context, ep *endpoint.Endpoint) recovery {
	resource := ep.Labels[endpoint.ResourceLabelKey]
	switch {
	case slices.ContainsFunc(ep.ProviderSpecific, func(p endpoint.ProviderSpecificProperty) bool { return strings.HasPrefix(p.Name, awsPrefix) }):
		return recovery{} // this controller strips nothing
	case resource == "":
		return recovery{err: errNoObject}
	case p.opts.Objects == nil:
		return recovery{err: errNoKubernetes}
	}
	settings, err := p.opts.Objects.Settings(ctx, kube.Ref{Resource: resource, DNSName: ep.DNSName, RecordType: ep.RecordType, SetIdentifier: ep.SetIdentifier})
	return recovery{settings, err}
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
		key.ID, s[propWeight] = a.memberID(), strconv.FormatInt(*weight, 10)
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

func (a *adjuster) memberID() string {
	if a.rules.Cluster != "" {
		return a.rules.Cluster
	}
	return a.rules.Owner
}

func (a *adjuster) notice(key record.Key, ep *endpoint.Endpoint, format string, args ...any) {
	a.found = append(a.found, Problem{Key: key, Cause: ownership.CauseNotice, Reason: fmt.Sprintf(format, args...), Resource: ep.Labels[endpoint.ResourceLabelKey]})
}

// aliasTypes returns the types that a CNAME endpoint is written as, and settles its alias setting.
func (a *adjuster) aliasTypes(key record.Key, ep *endpoint.Endpoint, s settings) []string {
	choice := strings.ToUpper(s[propAlias])
	isAlias, err := parseBool(choice)
	if choice != record.A && choice != record.AAAA && err != nil {
		if choice != "" {
			s[propRefused] = badSetting(propAlias, s[propAlias], "true, false, A or AAAA").Error()
		}
		if len(ep.Targets) > 0 && !a.opts.PreferCNAME {
			target, _ := aliasTarget(ep)
			if isAlias = a.aliases.of(target) != ""; !isAlias && looksLikeLoadBalancer(target) {
				a.notice(key, ep, "the hosted zone of %s is not known, so it gets a CNAME and not an alias; "+
					"name the zone with --aws-alias-zone=SUFFIX=ID, or set --aws-prefer-cname", target)
			}
		}
	}
	switch s[propAlias] = "true"; {
	case choice == record.A || choice == record.AAAA:
		return []string{choice}
	case isAlias:
		return []string{record.A, record.AAAA}
	}
	s[propAlias] = "false"
	return []string{record.CNAME}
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
	if props[propTargetZone] == "" {
		delete(props, propTargetZone)
	}
	if w.pin != "" && (len(zones) == 0 || !slices.Equal(zones, a.atlas.suitable(key))) {
		props[propPin] = w.pin
	}
	if len(w.TakeOverFrom) > 0 && len(ours) < max(len(zones), 1) {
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

// keepStored fills in, from the stored record, the settings that may have been
// lost on the way. Nothing stored is dropped just because it did not arrive.
func (a *adjuster) keepStored(key record.Key, ep *endpoint.Endpoint, s settings, stored []copyOf, unread error) error {
	lacksRouting := key.ID != "" && len(s.policies()) == 0
	if unread == nil && !lacksRouting {
		return nil
	}
	if len(stored) == 0 {
		zones := a.atlas.suitable(key)
		switch unknown := !a.listed || len(zones) > 0 && !slices.ContainsFunc(zones, func(z *consistency.Zone) bool { return z.Loaded }); {
		case unknown && (lacksRouting || !errors.Is(unread, errNoObject)):
			return errors.New("its zone has not been read yet")
		case lacksRouting && unread != nil:
			return fmt.Errorf("it has a set identifier, but its routing did not arrive (%w); the annotations webhook-aws-*, such as webhook-aws-weight, always do", unread)
		}
		return nil
	}
	was := a.describe(stored[0].set, stored[0].zone.Zone().ID)
	if lacksRouting {
		describeRouting(stored[0].set.Routing, s)
	}
	var keep []string
	if unread != nil {
		keep = append(keep, propHealthCheck)
	}
	if unread != nil && !errors.Is(unread, errNoObject) {
		keep = append(keep, propTargetHealth)
		if alias := stored[0].set.Alias; alias != nil && len(ep.Targets) > 0 && record.Name(alias.Target) == record.Name(slices.Min(ep.Targets)) {
			keep = append(keep, propTargetZone)
		}
		if ours := held(stored); !errors.Is(unread, errNoKubernetes) && len(ours) > 0 &&
			!slices.ContainsFunc(ours, func(c copyOf) bool { return c.zone != ours[0].zone }) {
			was[propPin], keep = ours[0].zone.Zone().ID, append(keep, propPin)
		}
	}
	for _, name := range keep {
		if _, arrived := s[name]; !arrived && was[name] != "" {
			s[name] = was[name]
		}
	}
	return nil
}

// dropHopelessAliases takes back the half of an in-zone pair whose target has
// only the other address family. Route 53 would reject it, and its twin with it.
func (a *adjuster) dropHopelessAliases() {
	exists := func(key record.Key) bool {
		return slices.ContainsFunc(a.atlas.copiesAt(key.Name), func(c copyOf) bool { return c.set.Type == key.Type }) ||
			slices.ContainsFunc(a.wanted.names[key.Name], func(w WantedRecord) bool { return w.Type == key.Type })
	}
	other := map[string]string{record.A: record.AAAA, record.AAAA: record.A}
	dropped := map[*endpoint.Endpoint]bool{}
	for again := len(a.pairs) > 0; again; {
		again = false
		for _, ep := range a.pairs {
			key, target := record.Key{Name: ep.DNSName, Type: ep.RecordType, ID: ep.SetIdentifier}, ep.Targets[0]
			if !dropped[ep] && !exists(record.Key{Name: target, Type: key.Type}) && exists(record.Key{Name: target, Type: other[key.Type]}) {
				dropped[ep], again = true, true
				a.wanted.remove(key)
			}
		}
	}
	if len(dropped) > 0 {
		a.out = slices.DeleteFunc(a.out, func(ep *endpoint.Endpoint) bool { return dropped[ep] })
	}
}
