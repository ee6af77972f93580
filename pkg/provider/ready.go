package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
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

// Loaded reports whether every zone has been read once, or has failed in a way that
// waiting will not cure. It calls nobody. progress says how far the reading has come.
func (p *Provider) Loaded() (done bool, progress string) {
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		var loaded, refused, read, listed int
		for _, z := range snap.Zones {
			switch {
			case z.Loaded:
				loaded++
			case route53.IsLasting(z.Err):
				refused++
			default:
				read, listed = read+z.Read, listed+max(z.Listed, z.Read)
			}
		}
		unlisted := slices.DeleteFunc(slices.Clone(snap.Unlisted), func(name string) bool { return route53.IsLasting(snap.Accounts[name]) })
		done = len(unlisted) == 0 && loaded+refused == len(snap.Zones)
		var parts []string
		if snap.Listed {
			parts = append(parts, fmt.Sprintf("zones read: %d of %d", loaded, len(snap.Zones)))
		}
		if listed > 0 {
			parts = append(parts, fmt.Sprintf("record sets read in the others: %d of %d", read, listed))
		}
		if len(snap.Unlisted) > 0 {
			parts = append(parts, "the hosted zones have not been listed with "+strings.Join(snap.Unlisted, ", "))
		}
		if _, _, failed := p.noteZones(snap); failed+len(snap.Accounts) > 0 {
			parts = append(parts, "a read has failed, and the log has the cause")
		}
		progress = strings.Join(parts, "; ")
	})
	return done, progress
}

// noteZones updates the problems and the metric that are about whole zones.
func (p *Provider) noteZones(snap consistency.Snapshot) (loaded, loading, failed int) {
	var found []Problem
	for account, err := range snap.Accounts {
		found = append(found, Problem{Zone: account, Cause: plan.CauseUnreadable, Reason: err.Error()})
	}
	if snap.Listed && len(snap.Zones) == 0 {
		found = append(found, Problem{Cause: plan.CauseNoZone, Reason: "no hosted zone passes the filters; check the credentials, --domain-filter and the other zone filters"})
	}
	ready := 0
	for _, z := range snap.Zones {
		switch {
		case z.Err != nil:
			failed++
			found = append(found, Problem{Zone: z.Zone().ID, Cause: plan.CauseUnreadable, Reason: "zone " + z.Zone().Name + ": " + z.Err.Error()})
		case z.Loaded:
			ready++
		default:
			loading++
		}
		if z.Loaded {
			loaded++
		}
	}
	p.problems.Replace(status.FromZones, found)
	for state, n := range map[string]int{"ready": ready, "loading": loading, "unreadable": failed + len(snap.Accounts)} {
		p.opts.Metrics.Zones.WithLabelValues(state).Set(float64(n))
	}
	return loaded, loading, failed
}
