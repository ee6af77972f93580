package provider

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// This file keeps the status true while the controller asks nothing.

const vigilTick = 5 * time.Second

// Start looks out for a silent controller, for failing health checks, and for
// the holds of an earlier process, until [Provider.Close]. It writes nothing.
func (p *Provider) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	p.stop = func() { cancel(); running.Wait() }
	p.mu.Lock()
	p.pulse.Since = time.Now()
	p.mu.Unlock()
	running.Go(func() {
		for last := (sight{}); ctx.Err() == nil; {
			p.prepare(ctx)
			if now := p.look(); !reflect.DeepEqual(now, last) {
				last = now
				p.publish()
			}
			select {
			case <-time.After(vigilTick):
			case <-ctx.Done():
			}
		}
	})
}

// Close ends what [Provider.Start] began.
func (p *Provider) Close() { p.stop() }

// prepare does what the first sync would, as far as it takes to know of the holds.
func (p *Provider) prepare(ctx context.Context) {
	if !p.currentSync().adjustedAt.IsZero() {
		return
	}
	if done, _ := p.Loaded(); !done {
		p.excuseSilence() // the chart's controller waits for the zones
	}
	var notReady error
	p.opts.Store.Read(func(snap consistency.Snapshot) { notReady = status.ZonesOf(snap).Ready() })
	if notReady == nil && p.identify(ctx) {
		p.guard.recall(ctx)
		p.list(nil)
	}
}

// sight is what can change with no request to publish it.
type sight struct {
	silent, refused bool
	holds           int
	failing         []health.Failing
}

func (p *Provider) look() sight {
	s := sight{silent: p.currentPulse().IsSilent()}
	if p.currentSync().adjustedAt.IsZero() {
		s.holds = len(p.guard.holds())
	}
	if p.opts.Checks != nil {
		p.opts.Checks.Watch()
		failing, refusal := p.opts.Checks.Failing()
		s.failing, s.refused = failing, refusal != nil
	}
	return s
}

func (p *Provider) currentPulse() status.Pulse {
	p.mu.Lock()
	defer p.mu.Unlock()
	pulse := p.pulse
	pulse.Listed = p.sync.listedNext
	return pulse
}

// excuseSilence notes that it is for our sake that the controller does not sync.
func (p *Provider) excuseSilence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.pulse.Since.IsZero() {
		p.pulse.Since = time.Now()
	}
}
