package provider

import (
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

func (p *Provider) currentlyWanted() *index.Wanted {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wanted
}

// noteWanted starts a new sync. If the one before sent no changes, it had none to send.
func (p *Provider) noteWanted(w *index.Wanted, found []Problem) {
	p.mu.Lock()
	quiet, at := !p.applied && !p.adjustedAt.IsZero(), p.adjustedAt
	p.wanted, p.applied, p.adjustedAt = w, false, time.Now()
	p.mu.Unlock()

	p.problems.Replace(report.FromAudit, found)
	if quiet {
		p.problems.Replace(report.FromApply, nil)
		p.succeeded("sync", at)
	}
	p.guard.Lift(func(key record.Key) bool { return quiet || w.Has(key) })
	if p.memory.ForgetTakeOvers(func(name, holder string) bool {
		owner := func(setting string) bool { return setting == holder || strings.HasPrefix(holder, setting+"/") }
		return w.At(name) == nil || !slices.ContainsFunc(p.rules.TakeOverFrom, owner) && !slices.ContainsFunc(w.TakeOverFrom(name), owner)
	}) {
		p.dropListing()
	}
}

// supersede stops the work of requests that were answered before it was done.
// The controller is planning again, and what it wanted then may be out of date.
func (p *Provider) supersede() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, job := range p.abandoned {
		job.Stop()
	}
	p.abandoned = nil
}

func (p *Provider) succeeded(operation string, at time.Time) {
	p.opts.Metrics.LastSuccess.WithLabelValues(operation).Set(float64(at.Unix()))
}
