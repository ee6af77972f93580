package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/jsonlist"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Records returns the JSON list of endpoints for GET /records. It has no
// claims: ownership travels as labels, so the controller has no claim to skip.
func (p *Provider) Records(ctx context.Context) ([]byte, error) {
	list, err := p.RecordsJSON(ctx)
	if err != nil {
		return nil, err
	}
	return list.Bytes(), nil
}

// RecordsJSON is [Provider.Records] without a copy of the whole text.
func (p *Provider) RecordsJSON(ctx context.Context) (none jsonlist.List, _ error) {
	began := time.Now()
	p.identify(ctx)
	err := p.opts.Store.Sync(ctx)
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		// Another registry would forget its labels for the records of a missing zone.
		if loaded, _, _ := p.noteZones(snap); err == nil && p.rules.Plain && (loaded < len(snap.Zones) || len(snap.Accounts) > 0) {
			err = errors.New("some zones have not been read, and a plain provider must list all or none")
		}
	})
	if err != nil {
		return none, err
	}
	list := p.list(nil)
	if p.opts.NeverCacheForeign {
		list, err = p.rescanShared(ctx, list, began)
	} else {
		list = p.refresh(ctx, list)
	}
	if err != nil {
		return none, err
	}
	p.withdraw(ctx, append(voidTasks(list.void), p.spentPeaks(list)...))
	p.problems.Replace(status.FromTwins, p.memory.Twins())
	if list.body.Size() > p.opts.MaxListBytes {
		err := fmt.Errorf("the list of records is over %d bytes, which would kill the controller; "+
			"narrow it with --domain-filter, --exclude-domains or --zone-id-filter", p.opts.MaxListBytes)
		p.problems.Replace(status.FromList, []Problem{{Cause: plan.CauseTooLarge, Reason: err.Error()}})
		return none, err
	}
	p.problems.Replace(status.FromList, nil)
	p.mu.Lock()
	p.sync.listedNext, p.sync.listedAt = true, began
	p.mu.Unlock()
	p.succeeded("records", time.Now())
	return list.body, nil
}

// rescanShared reads every zone that has a foreign claim afresh. One that
// cannot be read in time is left out, so that it keeps no other from being served.
func (p *Provider) rescanShared(ctx context.Context, list *listing, began time.Time) (*listing, error) {
	var due []string
	zones := 0
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		zones = len(snap.Zones)
		for _, z := range snap.Zones {
			if list.shared[z.Zone().ID] && !z.ScannedAt.After(began) {
				due = append(due, z.Zone().ID)
			}
		}
	})
	p.opts.Metrics.Invalidations.WithLabelValues("zone").Add(float64(len(due)))
	failed, err := p.opts.Store.Rescan(ctx, due)
	if err != nil && len(failed) == zones {
		return nil, err
	}
	return p.list(failed), nil
}
