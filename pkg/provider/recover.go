package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Why the aws-* settings of an endpoint are not known.
var (
	errNoObject     = errors.New("it names no Kubernetes object")
	errNoKubernetes = errors.New("the sidecar has no access to Kubernetes; give the pod a service account token, or set --kubeconfig")
)

// errZoneUnread refuses an endpoint whose stored settings cannot be looked up.
var errZoneUnread = errors.New("its zone has not been read yet")

// recovery is what Kubernetes said about an endpoint.
type recovery struct {
	settings map[string]string
	err      error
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
			return errZoneUnread
		case lacksRouting && unread != nil:
			return fmt.Errorf("it has a set identifier, but its routing did not arrive (%w); the annotations webhook-aws-*, such as webhook-aws-weight, always do", unread)
		}
		return nil
	}
	was := a.describe(stored[0].set, stored[0].zone.Zone().ID)
	if lacksRouting {
		describeRouting(stored[0].set.Routing, s)
		if unread != nil {
			a.notice(key, ep, "its routing did not arrive, so the stored one stays (%v); the annotations webhook-aws-* always arrive", unread)
		}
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
