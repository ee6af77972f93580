package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Adjust returns the JSON list of the endpoints in the form that [Provider.Records] uses, with the settings
// that the controller stripped put back. It begins a sync: it notes what is wanted, and reports
// what of that cannot be had. Each text is one endpoint, and an error means that one is not.
func (p *Provider) Adjust(ctx context.Context, texts []json.RawMessage) ([]byte, error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4) // leaves time for the work itself
		defer cancel()
	}
	done, err := p.adjustAll(ctx, texts)
	if err != nil {
		return nil, err
	}
	if p.currentSync().adjustedAt.IsZero() {
		p.guard.recall(ctx)
	}
	audit, gone := p.audit(ctx, done)
	for state, n := range audit.Counts {
		p.opts.Metrics.Wanted.WithLabelValues(state).Set(float64(n))
	}
	notices := slices.Concat(done.notices, p.checkProblems(done.checks), audit.Unreachable, gone)
	p.note(func(r *results) { r.adjust = notices })
	p.beginSync(ctx, done.wanted, audit.Differences)
	return done.answer, nil
}

// adjustment is the answer to an adjust, and all else that came of it.
type adjustment struct {
	// request, lookups, views, autoID and the table of checks are what it rests on.
	request uint64
	lookups []*lookup
	views   uint64
	autoID  string
	checks  *attacher
	// passing is set if it also rests on something that is not watched, such as the time.
	passing bool

	answer  []byte
	wanted  *index.Wanted
	notices []status.Problem
	// wantsUnowned is set if some wanted name has a record that nobody seems to own.
	wantsUnowned bool
}

// adjustAll returns the last adjustment if that still holds. Most syncs are the one before, in another order.
func (p *Provider) adjustAll(ctx context.Context, texts []json.RawMessage) (*adjustment, error) {
	request := digestOf(texts)
	if last := p.adjusted.Load(); last != nil && last.request == request && p.stillHolds(ctx, last) {
		return last, nil
	}
	asks, err := p.readAsks(ctx, texts)
	if err != nil {
		return nil, err
	}
	// A controller with a cache of its own can get here first. What needs a view that is missing is refused.
	_ = p.opts.Store.Load(ctx)

	var done *adjustment
	p.passUntilChecked(ctx, func() (busy []<-chan struct{}, again bool) {
		p.opts.Store.Read(func(snap consistency.Snapshot) {
			done = p.newAdjustment(snap, asks)
			busy, again = p.demandChecks(done.checks, snap)
		})
		return busy, again
	})
	done.request = request
	for _, q := range asks {
		if q.lookup != nil && q.lookup.ref.Resource != "" {
			done.lookups = append(done.lookups, q.lookup)
		}
	}
	p.adjusted.Store(done)
	return done, nil
}

var digestSeed = maphash.MakeSeed()

// digestOf is the same for the same texts in any order.
func digestOf(texts []json.RawMessage) (sum uint64) {
	for _, text := range texts {
		sum += maphash.Bytes(digestSeed, text)
	}
	return sum
}

// stillHolds asks Kubernetes again, and renews the adjustment's demand for health checks.
func (p *Provider) stillHolds(ctx context.Context, last *adjustment) (holds bool) {
	if last.passing || last.autoID != p.knownAutoID() ||
		last.checks != nil && len(last.checks.rejected)+len(p.rejectedForChecks()) > 0 {
		return false
	}
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		if snap.Version == last.views && status.ZonesOf(snap).Ready() == nil {
			_, again := p.demandChecks(last.checks, snap)
			holds = !again
		}
	})
	return holds && !slices.ContainsFunc(last.lookups, func(was *lookup) bool { return p.hasChanged(ctx, was) })
}

// ask is one endpoint of a request.
type ask struct {
	*endpoint.Endpoint
	position int
	name     string
	// lookup is nil if the endpoint says all.
	lookup *lookup
}

// readAsks returns the endpoints by name, so that each name is judged once.
func (p *Provider) readAsks(ctx context.Context, texts []json.RawMessage) ([]ask, error) {
	asks := make([]ask, 0, len(texts))
	for i, text := range texts {
		q := ask{position: len(asks)}
		if err := json.Unmarshal(text, &q.Endpoint); err != nil {
			return nil, fmt.Errorf("endpoint %d: %w", i+1, err)
		}
		if q.Endpoint != nil {
			q.name, _ = record.ParseName(q.DNSName) // an invalid name is refused later
			q.lookup = p.lookUp(ctx, q.Endpoint)
			asks = append(asks, q)
		}
	}
	slices.SortFunc(asks, func(a, b ask) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.position, b.position))
	})
	return asks, nil
}

// audit compares what is wanted with what is stored, and with what was ours.
func (p *Provider) audit(ctx context.Context, done *adjustment) (audit status.Audit, goneZones []status.Problem) {
	last := p.currentSync()
	list := p.listed.Load()
	if !last.listedNext && !last.wanted.IsUnknown() {
		list = p.list(nil) // no request for the records has brought it up to date
	}
	c := status.Comparison{
		Rules: p.rules, Wanted: done.wanted, Previous: last.wanted, Manages: p.manages, Skips: p.skips,
		AwaitsRead: p.watch.awaits, Now: time.Now(),
	}
	if list != nil {
		c.Unwanted = list.unwanted
	}
	var losses []status.Loss
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		if done.wantsUnowned {
			p.memory.SearchLookalikes(p.rules, snap)
		}
		c.Zones = snap
		audit = c.Audit()
		losses, goneZones = p.losses.Review(audit, c)
		p.invalidateChanged(index.New(p.rules, snap), done.wanted, last.wanted)
	})
	p.guard.storeLosses(ctx, losses)
	return audit, goneZones
}
