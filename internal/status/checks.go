package status

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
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
	wantsNamed := (!slices.Contains(d.Ignore, "deleted-check") || !slices.Contains(d.Ignore, "unhealthy")) &&
		slices.ContainsFunc(chosen, func(e *survey.Record) bool { return e.HealthCheck != "" })
	wantsLeaked := !slices.Contains(d.Ignore, "leaked-check") && d.Selection.IsAll() // a check has no name, type or zone
	if !wantsNamed && !wantsLeaked {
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
		d.checkNamed(ctx, z, a, survey.Keep(chosen, func(e *survey.Record) bool {
			return e.HealthCheck != "" && d.Clients[e.Zone.ID] == client
		}))
		unused := slices.DeleteFunc(a.Checks, func(c survey.Check) bool { return !c.Managed || judged[c.ID] })
		for _, c := range unused {
			judged[c.ID] = true
		}
		if wantsLeaked && len(unused) > 0 {
			d.checkLeaks(ctx, z, client, unused)
		}
	}
}

// checkNamed looks at the checks that records of an account name.
func (d *doctor) checkNamed(ctx context.Context, z survey.Zones, a survey.Account, records []*survey.Record) {
	listed, named := map[string]route53.HealthCheck{}, map[string]route53.HealthCheck{}
	for _, c := range a.Checks {
		listed[c.ID] = c.HealthCheck
	}
	for _, e := range records {
		switch c, exists := listed[e.HealthCheck]; {
		case !exists:
			d.note("deleted-check", e.Zone.ID, e.Key,
				"its health check "+e.HealthCheck+" cannot be seen: it is another account's, or has been deleted; "+
					"a running sidecar replaces a managed check, and any other needs a new id on the record's object",
				"webhook explain "+display.Quote(e.Name))
		case c.URL.Host != "" && !slices.Contains(d.Ignore, "unhealthy"): // only a check of an endpoint has a status
			named[c.ID] = c
		}
	}
	failures := d.askVerdicts(ctx, z, a.Client, named)
	for _, e := range records {
		if failure := failures[e.HealthCheck]; failure != "" {
			d.failing[e.HealthCheck] = true
			d.find("unhealthy", e.Zone.ID, e.Key,
				fmt.Sprintf("its health check of %s fails (%s), so it gets no traffic while another member is healthy",
					named[e.HealthCheck].URL, failure),
				"aws route53 get-health-check-status --health-check-id "+display.Quote(e.HealthCheck))
		}
	}
}

// askVerdicts returns what each check that fails has found, by id. Route 53 answers for one check a second.
func (d *doctor) askVerdicts(
	ctx context.Context, z survey.Zones, client *route53.Client, checks map[string]route53.HealthCheck,
) map[string]string {
	failures, done := map[string]string{}, make(chan struct{})
	var asked atomic.Int64
	go func() {
		defer close(done)
		for id, c := range checks {
			verdict, err := client.Verdict(ctx, c)
			if err != nil {
				d.note("unknown", "", record.Key{}, "the shares take every health check to pass: "+err.Error(),
					"allow route53:GetHealthCheckStatus")
				return
			}
			failures[id] = verdict.Failure
			asked.Add(1)
		}
	}()
	z.Await(done, func() string { return fmt.Sprintf("asked about %d of %d health checks", asked.Load(), len(checks)) })
	return failures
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
