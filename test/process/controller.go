package process

import (
	"context"

	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/provider/webhook"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

// Controller puts external-dns's own registry, planner and webhook client, as libraries, in front of the sidecar.
func (s *Sidecar) Controller(ctx context.Context, cfg *externaldns.Config) (*harness.Controller, error) {
	client, err := webhook.New(ctx, &externaldns.Config{WebhookProviderURL: s.URL(), WebhookProviderReadTimeout: Patience}, nil)
	if err != nil {
		return nil, err
	}
	return harness.NewController(cfg, client)
}
