package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// This file deletes the managed health checks that a retirement leaves unused.

// findChecks returns the accounts with only the owner's checks, and notes every managed one for the journal.
func (r retirement) findChecks(ctx context.Context) (accounts []account) {
	r.described = map[string]route53.HealthCheck{}
	for _, client := range r.access.Store.Clients() {
		a := listChecks(ctx, client)
		a.checks = slices.DeleteFunc(a.checks, func(c check) bool {
			_, seen := r.described[c.ID] // two identities can share an account
			if c.managed {
				r.described[c.ID] = c.HealthCheck
			}
			return seen || !c.managed || !c.ref.IsOfOwner(r.From) &&
				!slices.ContainsFunc(ownersNamed(r.From), func(h claim.Claim) bool { return c.ref.IsOf(h.Owner, h.Cluster) })
		})
		accounts = append(accounts, a)
	}
	return accounts
}

// dropChecks deletes those that the steps have left unused. While the owner has other records, it
// may be about to attach a check that no set names, so then only those of the deleted records go.
func (r retirement) dropChecks(ctx context.Context, accounts []account, steps []Step, write bool) error {
	deleted, all := deletedBy(steps), r.isLeftEmpty(steps)
	freed, kept := map[string]bool{}, map[string]bool{"": true}
	for _, e := range r.entries {
		if !deleted[located{e.zone.ID, e.Key}] {
			kept[e.HealthCheck] = true
		} else if e.HealthCheck != "" {
			freed[e.HealthCheck] = true
		}
	}
	for _, a := range accounts {
		switch due := slices.DeleteFunc(slices.Clone(a.checks), func(c check) bool { return kept[c.ID] || !all && !freed[c.ID] }); {
		case a.err != nil && len(freed) > 0:
			r.checks = append(r.checks, CheckStep{Action: plan.Refuse, Reason: "any managed check of these records stays, and AWS bills for it; run this again once the checks can be listed: " + a.err.Error()})
		case a.err != nil:
			r.notes = append(r.notes, "The owner's health checks, if it has any, were not looked for: "+a.err.Error())
		case len(due) == 0:
		case write:
			r.deleteChecks(ctx, a.client, due, deleted)
		default:
			for _, c := range due {
				r.checks = append(r.checks, CheckStep{plan.Delete, c.ID, c.URL.String(), "unless a set elsewhere in the account names it"})
			}
		}
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	return nil
}

// deleteChecks first reads the whole account, because Route 53 deletes a check that is in use.
func (r retirement) deleteChecks(ctx context.Context, client *route53.Client, due []check, deleted map[located]bool) {
	const reads, pause = 3, time.Second
	use, err := health.FindUse(ctx, client)
	isNamed := func(c check) bool { _, named := use.Named[c.ID]; return named }
	// A listing can still show the sets that we have just deleted.
	for read := 1; read < reads && err == nil && len(deleted) > 0 && slices.ContainsFunc(due, isNamed) && route53.Sleep(ctx, pause) == nil; read++ {
		use, err = health.FindUse(ctx, client)
	}
	for _, c := range due {
		step := CheckStep{plan.Refuse, c.ID, c.URL.String(), ""}
		if doubt := cmp.Or(err, r.access.doubtAbout(c, use, r.survey)); isNamed(c) {
			step.Reason = fmt.Sprintf("%s still names it; once that is gone, run this again", use.Named[c.ID])
		} else if doubt != nil {
			step.Reason = fmt.Sprintf("it may be in use (%v); if you know that it is not, run: %s", doubt, c.byHand())
		} else if err := client.DeleteHealthCheck(ctx, c.ID); err != nil {
			step.Reason = err.Error()
		} else {
			step.Action, step.Reason = plan.Delete, "no set names it"
		}
		r.checks = append(r.checks, step)
	}
}
