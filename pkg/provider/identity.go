package provider

import (
	"context"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
)

// identifyWait is how long a request waits to learn which cluster this is.
const identifyWait = 2 * time.Second

// identify finds the cluster's automatic id, and reports whether that is settled. Until it is, deletes wait.
// Other writes go on, and their claims get the id afterwards.
func (p *Provider) identify(ctx context.Context) bool {
	if p.autoID.Load() != nil || p.opts.Objects == nil || p.rules.Cluster != "" || p.rules.Plain {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, identifyWait)
	defer cancel()
	uid, err := p.opts.Objects.ClusterUID(ctx)
	if err != nil {
		p.opts.Log.Warn("deletes wait until the cluster is identified", "error", err)
		return false
	}
	id := claim.NewAutoID(uid)
	p.autoID.Store(&id)
	p.opts.Log.Info("identified the cluster", "autoId", id)
	return true
}

// knownAutoID returns "" if there is none, or none yet.
func (p *Provider) knownAutoID() string {
	if id := p.autoID.Load(); id != nil {
		return *id
	}
	return ""
}
