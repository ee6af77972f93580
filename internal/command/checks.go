package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// This file lists health checks, and has the doctor's look at them.

// check is a health check. Its reference is valid if a sidecar made it.
type check struct {
	route53.HealthCheck
	ref     health.Reference
	managed bool
}

// account is the health checks that one identity sees, or why it sees none.
type account struct {
	client *route53.Client
	checks []check
	err    error
}

func listChecks(ctx context.Context, client *route53.Client) account {
	listed, err := client.HealthChecks(ctx)
	a := account{client: client, err: err}
	for _, h := range listed {
		ref, managed := health.ParseReference(h.Reference)
		a.checks = append(a.checks, check{h, ref, managed})
	}
	return a
}

// managedChecks returns the ids of the checks that sidecars made, in the accounts where one of the records has a check.
func (s *survey) managedChecks(ctx context.Context, records []*entry) (managed map[string]bool, err error) {
	managed, listed := map[string]bool{}, map[*route53.Client]bool{}
	for _, e := range records {
		if client := s.clients[e.zone.ID]; e.HealthCheck != "" && !listed[client] {
			a := listChecks(ctx, client)
			for _, c := range a.checks {
				managed[c.ID] = c.managed
			}
			listed[client], err = true, cmp.Or(err, a.err)
		}
	}
	return managed, err
}

func (a account) has(id string) bool {
	return slices.ContainsFunc(a.checks, func(c check) bool { return c.ID == id })
}

func (c check) byHand() string {
	return "aws route53 delete-health-check --health-check-id " + Quote(c.ID)
}

// doubtAbout says why a check that no set was seen to name may be in use all the same, or returns nil. Zones that
// IAM hides do not matter if the check's maker had our zone filters: it managed none of them.
func (z Zones) doubtAbout(c check, use health.Use, s *survey) error {
	if len(s.failures) == 0 && c.ref.HasScope(z.Scope) {
		return nil
	}
	return use.Denied
}

func (d *doctor) checkHealthChecks(ctx context.Context, z Zones, chosen []*entry) {
	wantsDeleted := !slices.Contains(d.Ignore, "deleted-check") && slices.ContainsFunc(chosen, func(e *entry) bool { return e.HealthCheck != "" })
	wantsLeaked := !slices.Contains(d.Ignore, "leaked-check") && d.Selection.isAll() // a check has no name, type or zone
	if !wantsDeleted && !wantsLeaked {
		return
	}
	judged := map[string]bool{} // two identities can share an account
	for _, e := range d.entries {
		judged[e.HealthCheck] = true
	}
	for _, client := range z.Store.Clients() {
		a := listChecks(ctx, client)
		if a.err != nil {
			d.note("unknown", "", record.Key{}, "deleted and leaked health checks were not looked for: "+a.err.Error(), "allow route53:ListHealthChecks")
			continue
		}
		for _, e := range chosen {
			if e.HealthCheck != "" && d.clients[e.zone.ID] == client && !a.has(e.HealthCheck) {
				d.find("deleted-check", e.zone.ID, e.Key, "its health check "+e.HealthCheck+" does not exist, so Route 53 may take it for healthy or not; "+
					"a running sidecar replaces a managed check, and any other needs a new id on the record's object", "webhook explain "+Quote(e.Name))
			}
		}
		unused := slices.DeleteFunc(a.checks, func(c check) bool { return !c.managed || judged[c.ID] })
		for _, c := range unused {
			judged[c.ID] = true
		}
		if wantsLeaked && len(unused) > 0 {
			d.checkLeaks(ctx, z, client, unused)
		}
	}
}

// checkLeaks takes the managed checks that no surveyed record names, and looks for them in the account's other sets.
func (d *doctor) checkLeaks(ctx context.Context, z Zones, client *route53.Client, unused []check) {
	use, err := health.FindUse(ctx, client)
	for _, c := range unused {
		what, doubt := fmt.Sprintf("the health check %s of %s, made by %s,", c.ID, c.URL, d.makerOf(c)), err
		if doubt == nil {
			doubt = z.doubtAbout(c, use, d.survey)
		}
		switch _, named := use.Named[c.ID]; {
		case named:
		case doubt != nil:
			d.note("unknown", "", record.Key{}, what+" may be unused: "+doubt.Error(), "allow route53:ListResourceRecordSets in every zone")
		case time.Since(c.ref.Made) < overdueAfter:
			d.note("leaked-check", "", record.Key{}, what+" is named by no set, but is new", "run the doctor again in ten minutes")
		default:
			d.find("leaked-check", "", record.Key{}, what+" is named by no set, and AWS bills for it; its sidecar, if that still runs, deletes it after two of its --zone-rescan-interval", c.byHand())
		}
	}
}

// makerOf guesses among the owners that are known, since a reference has only hashes.
func (d *doctor) makerOf(c check) string {
	maker, tried := "an owner that has no claim here", map[string]bool{}
	for _, known := range append(slices.Clip(d.owners), claim.Claim{Owner: d.Owner}) {
		switch owner := known.FullOwner(); {
		case tried[owner]:
		case c.ref.IsOf(known.Owner, known.Cluster):
			return owner
		case c.ref.IsOfOwner(known.Owner):
			maker = "a cluster of " + known.Owner
			fallthrough
		default:
			tried[owner] = true
		}
	}
	return maker
}
