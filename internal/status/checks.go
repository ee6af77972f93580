package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// This file is the doctor's look at health checks.

func (d *doctor) checkHealthChecks(ctx context.Context, z survey.Zones, chosen []*survey.Record) {
	wantsDeleted := !slices.Contains(d.Ignore, "deleted-check") &&
		slices.ContainsFunc(chosen, func(e *survey.Record) bool { return e.HealthCheck != "" })
	wantsLeaked := !slices.Contains(d.Ignore, "leaked-check") && d.Selection.IsAll() // a check has no name, type or zone
	if !wantsDeleted && !wantsLeaked {
		return
	}
	judged := map[string]bool{} // two identities can share an account
	for _, e := range d.Entries {
		judged[e.HealthCheck] = true
	}
	for _, client := range z.Store.Clients() {
		a := survey.ListChecks(ctx, client)
		if a.Err != nil {
			d.note("unknown", "", record.Key{}, "deleted and leaked health checks were not looked for: "+a.Err.Error(),
				"allow route53:ListHealthChecks")
			continue
		}
		for _, e := range chosen {
			if e.HealthCheck != "" && d.Clients[e.Zone.ID] == client && !a.Has(e.HealthCheck) {
				d.find("deleted-check", e.Zone.ID, e.Key,
					"its health check "+e.HealthCheck+" does not exist, so Route 53 may take it for healthy or not; "+
						"a running sidecar replaces a managed check, "+
						"and any other needs a new id on the record's object",
					"webhook explain "+display.Quote(e.Name))
			}
		}
		unused := slices.DeleteFunc(a.Checks, func(c survey.Check) bool { return !c.Managed || judged[c.ID] })
		for _, c := range unused {
			judged[c.ID] = true
		}
		if wantsLeaked && len(unused) > 0 {
			d.checkLeaks(ctx, z, client, unused)
		}
	}
}

// checkLeaks takes the managed checks that no surveyed record names, and looks for them in the account's other sets.
func (d *doctor) checkLeaks(ctx context.Context, z survey.Zones, client *route53.Client, unused []survey.Check) {
	use, err := health.FindUse(ctx, client)
	for _, c := range unused {
		what := fmt.Sprintf("the health check %s of %s, made by %s,", c.ID, c.URL, d.makerOf(c))
		doubt := err
		if doubt == nil {
			doubt = z.DoubtAbout(c, use, d.Survey)
		}
		switch _, named := use.Named[c.ID]; {
		case named:
		case doubt != nil:
			d.note("unknown", "", record.Key{}, what+" may be unused: "+doubt.Error(),
				"allow route53:ListResourceRecordSets in every zone")
		case time.Since(c.Ref.Made) < overdueAfter:
			d.note("leaked-check", "", record.Key{}, what+" is named by no set, but is new",
				"run the doctor again in ten minutes")
		default:
			d.find("leaked-check", "", record.Key{}, what+" is named by no set, and AWS bills for it; its sidecar, "+
				"if that still runs, deletes it after two of its --zone-rescan-interval", c.ByHand())
		}
	}
}

// makerOf guesses among the owners that are known, since a reference has only hashes.
func (d *doctor) makerOf(c survey.Check) string {
	maker, tried := "an owner that has no claim here", map[string]bool{}
	for _, known := range append(slices.Clip(d.Survey.Owners), claim.Claim{Owner: d.Owner}) {
		switch owner := known.FullOwner(); {
		case tried[owner]:
		case c.Ref.IsOf(known.Owner, known.Cluster):
			return owner
		case c.Ref.IsOfOwner(known.Owner):
			maker = "a cluster of " + known.Owner
			fallthrough
		default:
			tried[owner] = true
		}
	}
	return maker
}
