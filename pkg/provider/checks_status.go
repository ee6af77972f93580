package provider

import (
	"fmt"
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// checkProblems returns the problems of a pass: one for each record with an annotation, and one for each other reason.
func (p *Provider) checkProblems(a *attacher) []status.Problem {
	if a == nil {
		return nil
	}
	problems := slices.Clip(a.problems)
	add := func(cause plan.Cause, subject, reason string) {
		problems = append(problems, status.Problem{Subject: subject, Cause: cause, Reason: reason})
	}
	for url := range a.unmade {
		add(plan.CausePolicy, url, "a health check of "+display.Clip(url)+" would be made, but for --dry-run")
	}
	for i, reason := range slices.Sorted(maps.Keys(a.clusterLacks)) {
		add(plan.CauseHealth, fmt.Sprint("cluster check ", i+1), fmt.Sprintf("the check of --cluster-health-check "+
			"is lacking on %d of our records, which keep any that they have: %s", a.clusterLacks[reason], reason))
	}
	if reasons := p.opts.Checks.Undeleted(); len(reasons) > 1 {
		add(plan.CauseHealth, "", fmt.Sprintf("with %d more, %s", len(reasons)-1, reasons[0]))
	} else if len(reasons) == 1 {
		add(plan.CauseHealth, "", reasons[0])
	}
	return problems
}

// verdictProblems tells of the checks that fail: on each object that asks for one, and else once.
func (p *Provider) verdictProblems() (problems []status.Problem) {
	last := p.adjusted.Load()
	if last == nil || last.checks == nil {
		return nil
	}
	failing, refusal := p.opts.Checks.Failing()
	for _, f := range failing {
		problem := status.Problem{Subject: f.ID, Cause: plan.CauseUnhealthy, Reason: fmt.Sprintf(
			"the health check %s fails (%s), so its records get no traffic while another member is healthy; "+
				"mend what answers at %s, or correct that URL", f.ID, f.Failure, f.URL)}
		users := last.checks.annotated[f.URL]
		if len(users) == 0 {
			problems = append(problems, problem)
		}
		for _, q := range users {
			problem.Key, problem.Resource = q.Key, q.Resource
			problems = append(problems, problem)
		}
	}
	if refusal != nil {
		problems = append(problems, status.Problem{Subject: "health checks", Cause: plan.CauseNotice,
			Reason: "health checks are attached untried, and none is watched: " + refusal.Error()})
	}
	return problems
}
