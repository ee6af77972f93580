package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// This file checks the calls that manage health checks. As with sets, the right to delete goes first.

const (
	// referencePrefix and the run's id are the CallerReference of its test check.
	referencePrefix = "edr53-preflight-"
	absentCheck     = "00000000-0000-4000-8000-000000000000"
)

// testURL can never resolve, so Route 53's checkers reach nobody.
var testURL = route53.CheckURL{Scheme: "https", Host: "preflight.invalid", Port: 443, Path: "/healthz"}

var (
	listChecksRight = Check{Name: "list-health-checks", Kind: Right, About: "each identity may list health checks",
		Fix: `allow route53:ListHealthChecks on "*", for the caller and for each role`}
	deleteCheckRight = Check{Name: "delete-health-check", Kind: Right, About: "a health check may be deleted",
		Fix: "allow route53:DeleteHealthCheck on every health check"}
	createCheckRight = Check{Name: "create-health-check", Kind: Right, About: "a health check may be created",
		Fix: `allow route53:CreateHealthCheck on "*"`}
	watchCheckRight = Check{Name: "watch-health-check", Kind: Right, About: "each identity may ask how a health check fares",
		Fix: "allow route53:GetHealthCheckStatus on every health check"}
	checkIsFound = assumption{name: "health-check-reference",
		about: "a health check is made once, found by its reference, and can be attached",
		fix:   "do not set --cluster-health-check or --health-check-annotation-limit: checks could be leaked"}
	checkCleanUp = Check{
		Name: "clean-up-health-check", Kind: Cleanup, About: "the test health check is removed", Fix: removeLater,
	}
)

// checks returns the identity's client for health checks, which need no witness.
func (id identity) checks() *route53.Client {
	client := *id.client
	client.API = id.witness.API
	return &client
}

// right notes the answer to a call that tests a right, and reports whether
// it was allowed. Any error but a denial is returned.
func (r *run) right(right Check, id identity, err error) (bool, error) {
	switch {
	case errors.Is(err, route53.ErrDenied):
		r.report.add(right.denied(id, err))
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot check %s: %w", right.Name, err)
	}
	r.report.add(right.passed())
	return true, nil
}

// findChecks returns the id of each test check, by its run.
func (r *run) findChecks(ctx context.Context, id identity) (map[runID][]string, error) {
	all, err := id.checks().HealthChecks(ctx)
	found := map[runID][]string{}
	for _, c := range all {
		of, ok := strings.CutPrefix(c.Reference, referencePrefix)
		if ok && runIDShape.MatchString(of) && c.URL == testURL {
			found[runID(of)] = append(found[runID(of)], c.ID)
		}
	}
	return found, err
}

// checkListingOfChecks also adds the test checks of earlier runs to the leftovers.
func (r *run) checkListingOfChecks(ctx context.Context) error {
	for _, id := range r.identities {
		found, err := r.findChecks(ctx, id)
		allowed, err := r.right(listChecksRight, id, err)
		if err != nil {
			return err
		}
		if err := r.checkWatching(ctx, id); err != nil {
			return err
		}
		if id != r.identity {
			continue
		}
		r.listsChecks = allowed
		for _, of := range slices.Sorted(maps.Keys(found)) {
			i := slices.IndexFunc(r.report.Leftovers, func(l Leftover) bool { return l.id == of })
			if i < 0 {
				i = len(r.report.Leftovers)
				r.report.Leftovers = append(r.report.Leftovers, Leftover{MayBeRunning: of.mayBeRunning(), id: of})
			}
			r.report.Leftovers[i].HealthChecks = len(found[of])
			r.report.Leftovers[i].checks = found[of]
		}
	}
	return nil
}

// checkWatching does not fail the run, since the sidecar works without this right.
func (r *run) checkWatching(ctx context.Context, id identity) error {
	_, err := id.checks().Verdict(ctx, route53.HealthCheck{ID: absentCheck})
	if errors.Is(err, route53.ErrDenied) {
		lacking := watchCheckRight.failed("IAM denied it, so checks are attached untried, and none is watched",
			id.client.Name+": "+err.Error())
		lacking.Status = No
		r.report.add(lacking)
		return nil
	}
	_, err = r.right(watchCheckRight, id, err)
	return err
}

func (r *run) checkHealthChecks(ctx context.Context) error {
	client := r.checks()
	if allowed, err := r.right(deleteCheckRight, r.identity, client.DeleteHealthCheck(ctx, absentCheck)); !allowed ||
		!r.listsChecks {
		return err
	}
	r.askedForCheck = true
	made, err := r.createCheck(ctx)
	if errors.Is(err, route53.ErrCheckQuota) {
		full := createCheckRight.failed("the account is at its quota of health checks")
		full.Fix = "delete some, or ask AWS to raise the quota"
		r.report.add(full)
		return nil
	}
	if allowed, err := r.right(createCheckRight, r.identity, err); !allowed {
		return err
	}
	found := checkIsFound
	found.check = func(a *area) { a.findsCheck(made) }
	return r.checkAssumption(ctx, found)
}

func (r *run) createCheck(ctx context.Context) (route53.HealthCheck, error) {
	made, err := r.checks().CreateHealthCheck(ctx, referencePrefix+string(r.id), testURL)
	if err == nil && !slices.Contains(r.madeChecks, made.ID) {
		r.madeChecks = append(r.madeChecks, made.ID)
	}
	return made, err
}

func (a *area) findsCheck(made route53.HealthCheck) {
	again, err := a.createCheck(a.ctx)
	if !errors.Is(err, route53.ErrReferenceUsed) {
		a.err = err
	}
	a.demand(again.ID == made.ID, "a repeated CreateHealthCheck did not give the same check")

	listed := false
	for deadline := time.Now().Add(lagPatience); a.err == nil && !listed && time.Now().Before(deadline); {
		var found map[runID][]string
		found, a.err = a.findChecks(a.ctx, a.identity)
		listed = slices.Contains(found[a.id], made.ID)
		if a.err == nil && !listed {
			a.err = route53.Sleep(a.ctx, time.Second)
		}
	}
	a.demand(listed, "a health check is not listed with its reference and URL")

	member := a.address("checked", 1)
	member.ID = "checked-" + string(a.id)
	member.Routing = &record.Routing{Policy: record.Weighted, Weight: 1}
	member.HealthCheck = made.ID
	a.create(member)
}

// removeChecks deletes the given checks of a run, and any other that a listing shows.
func (r *run) removeChecks(ctx context.Context, check Check, of runID, ids []string) Check {
	found, _ := r.findChecks(ctx, r.identity) // only a create whose reply was lost needs it
	ids = slices.Concat(ids, found[of])
	slices.Sort(ids)
	var left []string
	for _, id := range slices.Compact(ids) {
		if err := r.checks().DeleteHealthCheck(ctx, id); err != nil {
			left = append(left, fmt.Sprintf("left: health check %s: %v", id, err))
		}
	}
	if len(left) > 0 {
		return check.failed(fmt.Sprintf("health checks left: %d", len(left)), left...)
	}
	return check.passed()
}
