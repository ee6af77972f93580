package provider

import (
	"context"
	"errors"
	"maps"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/translate"
)

// lookup is what became of the aws-* settings that the controller stripped from an endpoint. It is never modified.
type lookup struct {
	// ref is the zero value if there is nobody to ask.
	ref kube.Ref
	translate.Recovery
}

func (l *lookup) recovery() translate.Recovery {
	if l == nil {
		return translate.Recovery{}
	}
	return l.Recovery
}

var (
	noObject     = &lookup{Recovery: translate.Recovery{Gap: translate.NoObject, Err: errors.New("it names no Kubernetes object")}}
	noKubernetes = &lookup{Recovery: translate.Recovery{Gap: translate.NoKubernetes,
		Err: errors.New("the sidecar has no access to Kubernetes; give the pod a service account token, or set --kubeconfig")}}
)

// lookUp asks Kubernetes for the settings. It returns nil if none were stripped.
func (p *Provider) lookUp(ctx context.Context, ep *endpoint.Endpoint) *lookup {
	resource := ep.Labels[endpoint.ResourceLabelKey]
	switch {
	case !translate.MayBeStripped(ep):
		return nil
	case resource == "":
		return noObject
	case p.opts.Objects == nil:
		return noKubernetes
	}
	ref := kube.Ref{Resource: resource, DNSName: ep.DNSName, RecordType: ep.RecordType, SetIdentifier: ep.SetIdentifier}
	return &lookup{ref, p.recoverSettings(ctx, ref)}
}

// lookUpAgain returns the earlier lookup itself, unless Kubernetes now says something else.
func (p *Provider) lookUpAgain(ctx context.Context, was *lookup) *lookup {
	if was == nil || was.ref.Resource == "" {
		return was
	}
	r := p.recoverSettings(ctx, was.ref)
	if r.Gap == was.Gap && maps.Equal(r.Settings, was.Settings) && (r.Err == nil || r.Err.Error() == was.Err.Error()) {
		return was
	}
	return &lookup{was.ref, r}
}

func (p *Provider) recoverSettings(ctx context.Context, ref kube.Ref) translate.Recovery {
	settings, err := p.opts.Objects.Settings(ctx, ref)
	if err != nil {
		return translate.Recovery{Settings: settings, Gap: translate.LookupFailed, Err: err}
	}
	return translate.Recovery{Settings: settings}
}
