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
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// This file deletes the managed health checks that a retirement leaves unused.

// findChecks returns the accounts with only the owner's checks, and every managed one for the journal.
func (r retirement) findChecks(
	ctx context.Context,
) (accounts []survey.Account, described map[string]route53.HealthCheck) {
	described = map[string]route53.HealthCheck{}
	for _, client := range r.access.Store.Clients() {
		a := survey.ListChecks(ctx, client)
		a.Checks = slices.DeleteFunc(a.Checks, func(c survey.Check) bool {
			_, seen := described[c.ID] // two identities can share an account
			if c.Managed {
				described[c.ID] = c.HealthCheck
			}
			return seen || !c.Managed || !c.Ref.IsOfOwner(r.From) &&
				!slices.ContainsFunc(ownersNamed(r.From), func(h claim.Claim) bool {
					return c.Ref.IsOf(h.Owner, h.Cluster)
				})
		})
		accounts = append(accounts, a)
	}
	return accounts, described
}

// unusedChecks returns the accounts with only the checks that the steps leave unused, and adds to the
// result what it cannot tell. While the owner has other records, it may be about to attach a check
// that no set names, so then only those of the deleted records go.
func (r retirement) unusedChecks(result *Result, steps []Step) (due []survey.Account) {
	deleted, all := deletedBy(steps), r.isLeftEmpty(steps)
	freed, kept := map[string]bool{}, map[string]bool{"": true}
	for _, e := range r.Entries {
		if !deleted[e.In(e.Zone.ID)] {
			kept[e.HealthCheck] = true
		} else if e.HealthCheck != "" {
			freed[e.HealthCheck] = true
		}
	}
	for _, a := range r.accounts {
		a.Checks = slices.DeleteFunc(slices.Clone(a.Checks), func(c survey.Check) bool {
			return kept[c.ID] || !all && !freed[c.ID]
		})
		switch {
		case a.Err != nil && len(freed) > 0:
			reason := "any managed check of these records stays, and AWS bills for it; " +
				"run this again once the checks can be listed: " + a.Err.Error()
			result.Checks = append(result.Checks, CheckStep{Action: plan.Refuse, Reason: reason})
		case a.Err != nil:
			result.Notes = append(result.Notes,
				"The owner's health checks, if it has any, were not looked for: "+a.Err.Error())
		case len(a.Checks) > 0:
			due = append(due, a)
		}
	}
	return due
}

func plannedDeletes(a survey.Account) (steps []CheckStep) {
	for _, c := range a.Checks {
		steps = append(steps, CheckStep{
			plan.Delete, c.ID, c.URL.String(), "unless a set elsewhere in the account names it",
		})
	}
	return steps
}

// deleteChecks first reads the whole account, because Route 53 deletes a check that is in use.
func (r retirement) deleteChecks(
	ctx context.Context, a survey.Account, deleted map[record.Place]bool,
) (steps []CheckStep) {
	client, due := a.Client, a.Checks
	const reads, pause = 3, time.Second
	use, err := health.FindUse(ctx, client)
	isNamed := func(c survey.Check) bool { _, named := use.Named[c.ID]; return named }
	// A listing can still show the sets that we have just deleted.
	for read := 1; read < reads && err == nil && len(deleted) > 0 && slices.ContainsFunc(due, isNamed) &&
		route53.Sleep(ctx, pause) == nil; read++ {
		use, err = health.FindUse(ctx, client)
	}
	for _, c := range due {
		step := CheckStep{plan.Refuse, c.ID, c.URL.String(), ""}
		if doubt := cmp.Or(err, r.access.DoubtAbout(c, use, r.Survey)); isNamed(c) {
			step.Reason = fmt.Sprintf("%s still names it; once that is gone, run this again", use.Named[c.ID])
		} else if doubt != nil {
			step.Reason = fmt.Sprintf("it may be in use (%v); if you know that it is not, run: %s", doubt, c.ByHand())
		} else if err := client.DeleteHealthCheck(ctx, c.ID); err != nil {
			step.Reason = err.Error()
		} else {
			step.Action, step.Reason = plan.Delete, "no set names it"
		}
		steps = append(steps, step)
	}
	return steps
}
