package status

import (
	"fmt"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// This file is the doctor's look at what a cluster that has died leaves standing.

// overdueAfter is how long after a release has ended a running owner has surely had a sync.
const overdueAfter = 10 * time.Minute

func (d *doctor) checkReleases(chosen []*survey.Record, now time.Time) {
	type owned struct {
		record.Place
		owner string
	}
	of := func(e *survey.Record) owned {
		return owned{record.Key{Name: e.Name, Type: e.Type}.In(e.Zone.ID), e.Owners()}
	}
	wanted := map[owned]bool{}
	for _, e := range chosen {
		if e.ID != "" && !e.HasExpired(now) {
			wanted[of(e)] = true
		}
	}
	for _, e := range chosen {
		if !e.HasExpired(now) || e.IsPinned() {
			continue
		}
		report, fix := d.note, d.retire(e, "--take-down")
		if e.HasExpired(now.Add(-overdueAfter)) {
			report = d.find
		}
		if wanted[of(e)] { // retire would take the owner's other members along
			fix = "webhook explain " + display.Quote(e.Name)
		}
		report("expired", e.Zone.ID, e.Key,
			fmt.Sprintf("its release ended at %s, and %s has not deleted it; if that cluster is gone, retire it",
				display.TimeText(e.Claim.Released), e.Owners()), fix)
	}
}

// checkSignals finds the members that Route 53 takes to be healthy for ever. That
// is a fault only in a PRIMARY, which is then of no use.
func (d *doctor) checkSignals(chosen []*survey.Record) {
	const fix = "set --cluster-health-check=URL on its sidecar, or the annotation webhook-health-check on its object"
	for _, e := range chosen {
		switch {
		case e.HealthCheck != "" || e.Alias != nil && e.Alias.Canonical().EvaluateHealth:
		case e.Routing.Is(record.Failover) && e.Routing.Role == "PRIMARY":
			d.find("unchecked", e.Zone.ID, e.Key,
				"it has neither a health check nor target health, so its SECONDARY is never used", fix)
		case e.Routing.Is(record.Failover) || e.Routing.Is(record.Weighted):
			d.note("unchecked", e.Zone.ID, e.Key,
				"it has neither a health check nor target health, so it keeps its traffic if its target dies", fix)
		}
	}
}
