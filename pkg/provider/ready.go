package provider

import (
	"errors"
	"fmt"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Ready says why the zones have not been read yet, or returns nil. It names no
// zone and no record, because the health address is not private. While the views are being written, it repeats its last answer.
func (p *Provider) Ready() error {
	var err error
	look := func(snap consistency.Snapshot) {
		loaded, loading, failed := p.noteZones(snap)
		switch {
		case !snap.Listed && len(snap.Accounts) > 0:
			err = errors.New("the hosted zones cannot be listed; the log has the cause")
		case !snap.Listed:
			err = errors.New("the hosted zones have not been listed yet")
		case loaded == 0 && loading+failed > 0:
			err = fmt.Errorf("no zone has been read yet: %d loading, %d unreadable; the log has the cause", loading, failed)
		}
		p.ready.Store(&err)
	}
	if last := p.ready.Load(); last == nil {
		p.opts.Store.Read(look)
	} else if !p.opts.Store.TryRead(look) {
		return *last
	}
	return err
}

// noteZones updates the problems and the metric that are about whole zones.
func (p *Provider) noteZones(snap consistency.Snapshot) (loaded, loading, failed int) {
	var found []Problem
	for account, err := range snap.Accounts {
		found = append(found, Problem{Zone: account, Cause: ownership.CauseUnreadable, Reason: err.Error()})
	}
	if snap.Listed && len(snap.Zones) == 0 {
		found = append(found, Problem{Cause: ownership.CauseNoZone, Reason: "no hosted zone passes the filters; check the credentials, --domain-filter and the other zone filters"})
	}
	ready := 0
	for _, z := range snap.Zones {
		switch {
		case z.Err != nil:
			failed++
			found = append(found, Problem{Zone: z.Zone().ID, Cause: ownership.CauseUnreadable, Reason: "zone " + z.Zone().Name + ": " + z.Err.Error()})
		case z.Loaded:
			ready++
		default:
			loading++
		}
		if z.Loaded {
			loaded++
		}
	}
	p.problems.Replace(report.FromZones, found)
	for state, n := range map[string]int{"ready": ready, "loading": loading, "unreadable": failed + len(snap.Accounts)} {
		p.opts.Metrics.Zones.WithLabelValues(state).Set(float64(n))
	}
	return loaded, loading, failed
}
