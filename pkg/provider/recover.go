package provider

import (
	"context"
	"errors"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/translate"
)

var (
	errNoObject     = errors.New("it names no Kubernetes object")
	errNoKubernetes = errors.New("the sidecar has no access to Kubernetes; give the pod a service account token, or set --kubeconfig")
)

// recoverSettings asks Kubernetes for the aws-* settings that the controller stripped.
func (p *Provider) recoverSettings(ctx context.Context, ep *endpoint.Endpoint) translate.Recovery {
	resource := ep.Labels[endpoint.ResourceLabelKey]
	switch {
	case !translate.MayBeStripped(ep):
		return translate.Recovery{}
	case resource == "":
		return translate.Recovery{Gap: translate.NoObject, Err: errNoObject}
	case p.opts.Objects == nil:
		return translate.Recovery{Gap: translate.NoKubernetes, Err: errNoKubernetes}
	}
	settings, err := p.opts.Objects.Settings(ctx, kube.Ref{Resource: resource, DNSName: ep.DNSName, RecordType: ep.RecordType, SetIdentifier: ep.SetIdentifier})
	if err != nil {
		return translate.Recovery{Settings: settings, Gap: translate.LookupFailed, Err: err}
	}
	return translate.Recovery{Settings: settings}
}
