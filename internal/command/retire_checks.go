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

// findChecks returns the accounts with only the owner's checks, and every managed one for the journal.
func (r retirement) findChecks(ctx context.Context) (accounts []account, described map[string]route53.HealthCheck) {
	described = map[string]route53.HealthCheck{}
	for _, client := range r.access.Store.Clients() {
		a := listChecks(ctx, client)
		a.checks = slices.DeleteFunc(a.checks, func(c check) bool {
			_, seen := described[c.ID] // two identities can share an account
			if c.managed {
				described[c.ID] = c.HealthCheck
			}
			return seen || !c.managed || !c.ref.IsOfOwner(r.From) &&
				!slices.ContainsFunc(ownersNamed(r.From), func(h claim.Claim) bool { return c.ref.IsOf(h.Owner, h.Cluster) })
		})
		accounts = append(accounts, a)
	}
	return accounts, described
}

// unusedChecks returns the accounts with only the checks that the steps leave unused, and adds to the result what it cannot tell.
// While the owner has other records, it may be about to attach a check that no set names, so then only those of the deleted records go.
func (r retirement) unusedChecks(result *Result, steps []Step) (due []account) {
	deleted, all := deletedBy(steps), r.isLeftEmpty(steps)
	freed, kept := map[string]bool{}, map[string]bool{"": true}
	for _, e := range r.entries {
		if !deleted[located{e.zone.ID, e.Key}] {
			kept[e.HealthCheck] = true
		} else if e.HealthCheck != "" {
			freed[e.HealthCheck] = true
		}
	}
	for _, a := range r.accounts {
		a.checks = slices.DeleteFunc(slices.Clone(a.checks), func(c check) bool { return kept[c.ID] || !all && !freed[c.ID] })
		switch {
		case a.err != nil && len(freed) > 0:
			reason := "any managed check of these records stays, and AWS bills for it; " +
				"run this again once the checks can be listed: " + a.err.Error()
			result.Checks = append(result.Checks, CheckStep{Action: plan.Refuse, Reason: reason})
		case a.err != nil:
			result.Notes = append(result.Notes, "The owner's health checks, if it has any, were not looked for: "+a.err.Error())
		case len(a.checks) > 0:
			due = append(due, a)
		}
	}
	return due
}

func (a account) plannedDeletes() (steps []CheckStep) {
	for _, c := range a.checks {
		steps = append(steps, CheckStep{plan.Delete, c.ID, c.URL.String(), "unless a set elsewhere in the account names it"})
	}
	return steps
}

// deleteChecks first reads the whole account, because Route 53 deletes a check that is in use.
func (r retirement) deleteChecks(ctx context.Context, a account, deleted map[located]bool) (steps []CheckStep) {
	client, due := a.client, a.checks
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
		steps = append(steps, step)
	}
	return steps
}
