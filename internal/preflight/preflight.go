// Package preflight checks, with the caller's own credentials, the IAM rights that the
// sidecar needs and the assumptions about Route 53 that its safety rests on.
//
// A run has an id, and writes below a root that is named after it. Each check of a run has an area below the root.
// A right or an assumption passes or fails. An unknown is a behaviour that AWS leaves unspecified: it is only observed.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

const (
	checkTime = 8 * time.Minute
	// CleanupTime is the longest that a run spends on removing its sets.
	CleanupTime = 2 * time.Minute
	// longestRun is the age from which a run's sets are certain to be leftovers.
	longestRun = checkTime + CleanupTime
)

// Options says what to check, and where.
type Options struct {
	// Zone is the id or name of the zone to write in, and Under the domain in it. Under may be empty.
	Zone, Under string
	// Types are the record types that the sidecar must be allowed to write.
	Types []string
	// Write allows batches. DryRun forbids them even so.
	Write, DryRun bool
	// RemoveLeftovers also deletes the sets of earlier runs.
	RemoveLeftovers bool

	// Claims is set if the sidecar writes claims.
	Claims bool
	// HealthChecks is set if the sidecar manages health checks.
	HealthChecks bool
	Naming       config.Naming
	Zones        config.Zones
	AWS          config.AWS
	// Owner and Cluster go into the comment of each batch.
	Owner, Cluster string

	// Connect is [route53.Connect] by default.
	Connect func(context.Context, route53.Identity) (route53.API, error)
	// Progress, if not nil, is told the plan before the first write.
	Progress io.Writer
}

// run is one use of [Run]. It makes one request at a time.
type run struct {
	Options
	report *Report
	filter *endpoint.DomainFilter
	naming claim.Naming

	identities []identity
	identity   // the one that reaches the zone
	place
	id runID

	// made holds the sets that the answers so far say we have, or may have.
	made map[record.Key]record.Set
	// forbidden holds the record types that IAM denies.
	forbidden map[string]bool

	// listsChecks is set if health checks can be listed, and askedForCheck once one may have been made.
	listsChecks, askedForCheck bool
	madeChecks                 []string
}

// Run makes the checks, and removes what it wrote even if the context ends.
// An error means that it came to no verdict. The report is nil only if it has found nothing yet.
func Run(ctx context.Context, opts Options) (*Report, error) {
	r := &run{
		Options: opts, report: &Report{}, id: newRunID(), made: map[record.Key]record.Set{},
		forbidden: map[string]bool{},
	}
	if err := r.readSettings(); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	err := r.check(limited)
	switch {
	case err != nil && ctx.Err() != nil:
		err = errors.New("interrupted; run it again for a result")
	case err != nil && limited.Err() != nil:
		err = fmt.Errorf("not done after %s; if the account is being throttled, run it again later: %w", checkTime, err)
	}
	if err != nil && len(r.report.Checks) == 0 {
		return nil, err
	}
	r.report.Stopped = err != nil
	if err != nil && ctx.Err() == nil && r.report.isRefuted() {
		r.report.stoppedBy, err = err, nil
	}
	r.report.conclude(err)
	return r.report, err
}

func (r *run) readSettings() error {
	rules, rulesErr := r.Naming.Rules()
	filter, filterErr := r.Zones.Filter()
	r.naming, r.filter, r.Zone, r.Types = rules.Naming, filter, route53.ZoneID(r.Zone), slices.Clone(r.Types)
	if r.Zone == "" {
		return errors.New("--zone is empty; give the id or name of a hosted zone")
	}
	for i, typed := range r.Types {
		r.Types[i] = strings.ToUpper(typed)
		if record.Example(r.Types[i]) == "" {
			return fmt.Errorf("--type is %q; use one of: %s", typed, strings.Join(record.Types(), ", "))
		}
	}
	return errors.Join(rulesErr, filterErr)
}

func (r *run) check(ctx context.Context) error {
	readable, err := r.checkReading(ctx)
	if err != nil || !readable {
		return err
	}
	if r.place, err = r.choosePlace(ctx); err != nil {
		return err
	}
	earlier, err := r.find(ctx)
	if err != nil {
		return err
	}
	r.report.Leftovers = leftovers(earlier)
	if r.HealthChecks {
		if err := r.checkListingOfChecks(ctx); err != nil {
			return err
		}
	}
	r.report.plan = r.plan()
	if r.DryRun || !r.Write {
		r.report.Result, r.report.DryRun = Planned, r.DryRun
		return nil
	}
	if r.Progress != nil {
		for _, line := range r.report.plan {
			_, _ = fmt.Fprintln(r.Progress, display.Printable(line))
		}
	}
	if r.RemoveLeftovers {
		r.removeLeftovers(ctx)
	}
	defer r.cleanUp(ctx)
	writable, err := r.checkWriting(ctx)
	if err != nil || !writable {
		return err
	}
	if r.HealthChecks {
		if err := r.checkHealthChecks(ctx); err != nil {
			return err
		}
	}
	if err := r.checkAssumptions(ctx); err != nil {
		return err
	}
	return r.observeUnknowns(ctx)
}

func (r *run) plan() []string {
	plan := []string{
		fmt.Sprintf("In the zone %s (%s), with %s:", r.zone.Name, r.zone.ID, r.client.Name),
		"  create, change and delete test sets below " + r.root(r.id),
	}
	if r.Claims {
		plan = append(plan, "  create and delete "+r.atApex(fallbackPrefix, r.id)+" TXT")
	}
	if r.HealthChecks {
		plan = append(plan, "  create and delete a health check of "+testURL.String())
	}
	for _, l := range r.report.Leftovers {
		if r.RemoveLeftovers && !l.MayBeRunning {
			plan = append(plan, fmt.Sprintf("  delete the %d sets%s that run %s left", l.Sets, l.andChecks(), l.id))
		}
	}
	return plan
}
