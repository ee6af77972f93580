package provider

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
)

// lookup is what became of the aws-* settings that the controller stripped from an endpoint. It is never modified.
type lookup struct {
	// ref is the zero value if there is nobody to ask.
	ref kube.Ref
	// stripped is false if the settings have arrived, and only a merge is asked about.
	stripped bool
	translate.Recovery
	// merged has the objects behind the targets, if they spell their zone differently.
	merged []kube.Part
}

func (l *lookup) recovery() translate.Recovery {
	if l == nil {
		return translate.Recovery{}
	}
	return l.Recovery
}

var (
	noObject = &lookup{Recovery: translate.Recovery{
		Lack: translate.NoObject, Err: errors.New("it names no Kubernetes object"),
	}}
	noKubernetes = &lookup{Recovery: translate.Recovery{Lack: translate.NoKubernetes,
		Err: errors.New("the sidecar has no access to Kubernetes; give the pod a service account token, " +
			"or set --kubeconfig")}}
)

// lookUp asks Kubernetes for the settings. It returns nil if none were stripped, and the targets are one object's.
func (p *Provider) lookUp(ctx context.Context, ep *endpoint.Endpoint) *lookup {
	resource := ep.Labels[endpoint.ResourceLabelKey]
	ref := kube.Ref{Resource: resource, DNSName: ep.DNSName, RecordType: ep.RecordType, SetIdentifier: ep.SetIdentifier}
	if len(ep.Targets) > 1 && ep.RecordType != record.CNAME {
		ref.Targets = strings.Join(ep.Targets, "\n")
	}
	stripped := translate.MayBeStripped(ep)
	switch {
	case ref.Resource != "" && p.opts.Objects != nil && (stripped || ref.Targets != ""):
		return new(p.askKubernetes(ctx, ref, stripped))
	case !stripped:
		return nil
	case ref.Resource == "":
		return noObject
	}
	return noKubernetes
}

// hasChanged reports whether Kubernetes now says something else than in an earlier lookup.
func (p *Provider) hasChanged(ctx context.Context, was *lookup) bool {
	now := p.askKubernetes(ctx, was.ref, was.stripped)
	sameLack := now.Lack == was.Lack && (now.Err == nil || now.Err.Error() == was.Err.Error())
	return !sameLack || !maps.Equal(now.Settings, was.Settings) || !slices.Equal(now.merged, was.merged)
}

func (p *Provider) askKubernetes(ctx context.Context, ref kube.Ref, stripped bool) lookup {
	found := lookup{ref: ref, stripped: stripped}
	settings, err := p.opts.Objects.Settings(ctx, ref)
	if merged, ok := errors.AsType[*kube.MergedError](err); ok {
		found.merged, err = merged.Parts, nil
	}
	if stripped {
		found.Settings = settings
	}
	if stripped && err != nil {
		found.Lack, found.Err = translate.LookupFailed, err
	}
	return found
}
