package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Records returns the JSON list of endpoints for GET /records. It has no
// claims: ownership travels as labels, so the controller has no claim to skip.
// The caller must not modify it.
func (p *Provider) Records(ctx context.Context) ([]byte, error) {
	began := time.Now()
	err := p.opts.Store.Sync(ctx)
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		// Another registry would forget its labels for the records of a missing zone.
		if loaded, _, _ := p.noteZones(snap); err == nil && p.rules.Plain && (loaded < len(snap.Zones) || len(snap.Accounts) > 0) {
			err = errors.New("some zones have not been read, and a plain provider must list all or none")
		}
	})
	if err != nil {
		return nil, err
	}
	list := p.list(nil)
	if p.opts.NeverCacheForeign {
		list, err = p.rescanShared(ctx, list, began)
	} else if len(list.contested) > 0 {
		p.rereadContested(ctx, list.contested)
		list = p.list(nil)
	}
	if err != nil {
		return nil, err
	}
	p.withdraw(ctx, list.void)
	p.problems.Replace(report.FromTwins, p.memory.Twins())
	if len(list.body) > p.opts.MaxListBytes {
		err := fmt.Errorf("the list of records is over %d bytes, which would kill the controller; "+
			"narrow it with --domain-filter, --exclude-domains or --zone-id-filter", p.opts.MaxListBytes)
		p.problems.Replace(report.FromList, []Problem{{Cause: ownership.CauseTooLarge, Reason: err.Error()}})
		return nil, err
	}
	p.problems.Replace(report.FromList, nil)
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

// rereadContested reads afresh the names that are wanted or ours, and that a
// foreign or tentative claim touches. If one turns out to have a new holder, the zone is rescanned too.
func (p *Provider) rereadContested(ctx context.Context, contested map[string][]string) {
	var wg sync.WaitGroup
	for _, zone := range slices.Sorted(maps.Keys(contested)) {
		names := contested[zone]
		p.opts.Metrics.Invalidations.WithLabelValues("name").Add(float64(len(names)))
		wg.Go(func() {
			watches := make([]index.Surprise, len(names))
			err := p.opts.Store.Freshen(ctx, zone, func(v ownership.View) {
				for i, name := range names {
					watches[i].Look(p.rules, v, name)
				}
			})
			if err != nil {
				p.opts.Log.Debug("contested names are served from the cache", "zone", zone, "error", err)
			}
			if slices.ContainsFunc(watches, index.Surprise.Happened) {
				p.invalidateZone(zone)
			}
		})
	}
	wg.Wait()
}

func (p *Provider) invalidateZone(zone string) {
	p.opts.Metrics.Invalidations.WithLabelValues("zone").Inc()
	p.opts.Store.Hint(zone)
}
