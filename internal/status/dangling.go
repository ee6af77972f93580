package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// This file is the doctor's search for aliases and CNAMEs whose targets no longer exist.

// checkTargets asks about each target itself, because a healthy sibling hides a dead member.
func (d *doctor) checkTargets(ctx context.Context, z survey.Zones, chosen []*survey.Record) {
	targets := map[string][]*survey.Record{}
	z.Store.Read(func(snap consistency.Snapshot) {
		for _, e := range chosen {
			lists := func(in func(record.Zone) bool, target, recordType string) bool {
				return slices.ContainsFunc(snap.Zones, func(z consistency.Zone) bool {
					return z.Loaded && in(z.Zone()) && answersFor(z.View, target, recordType)
				})
			}
			switch target := e.Target(); {
			case target == "":
			case e.Alias != nil && e.Alias.Zone == e.Zone.ID:
				if !lists(func(z record.Zone) bool { return z == e.Zone }, target, e.Type) {
					d.dangles(e, "its target "+target+" has no "+e.Type+" record in this zone")
				}
			case d.Resolver == nil:
			case seemsHandMade(e.Key) && e.State == plan.Unowned && !slices.Contains(d.Selection.Types, e.Type): // a spare DKIM selector is meant to dangle
			case e.Zone.Private && lists(func(z record.Zone) bool { return z.Private }, target, ""):
			default:
				targets[target] = append(targets[target], e)
			}
		}
	})
	names := slices.Sorted(maps.Keys(targets))
	run := resolution{Resolver: d.Resolver}
	done := make(chan struct{})
	var answers map[string]answer
	go func() { defer close(done); answers = run.all(ctx, names) }()
	z.Await(done, func() string { return fmt.Sprintf("resolved %d of %d targets", run.done.Load(), len(names)) })
	for _, name := range names {
		for _, e := range targets[name] {
			d.judgeTarget(e, answers[name])
		}
	}
}

// answersFor reports whether a zone has a set of a type, or with "" of any, at a name or at a wildcard above it.
func answersFor(v plan.View, name, recordType string) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(v.At(name), func(s record.Set) bool {
			return recordType == "" || s.Type == recordType
		})
	}
	if len(v.At(name)) > 0 {
		return has(name)
	}
	for _, above, more := strings.Cut(name, "."); more; _, above, more = strings.Cut(above, ".") {
		if has("*." + above) {
			return true
		}
	}
	return false
}

func (d *doctor) judgeTarget(e *survey.Record, found answer) {
	its := "its target " + e.Target()
	again := d.command("doctor", e.Zone, "--dns-server=ADDRESS", display.Literal(e.Name))
	switch {
	case found.existence == unknown:
		d.note("unknown", e.Zone.ID, e.Key, its+" could not be looked up: "+found.err.Error(), again)
	case found.existence == missing && e.Zone.Private && e.Alias == nil &&
		!strings.Contains(e.Target(), ".amazonaws.com"):
		d.note("unknown", e.Zone.ID, e.Key,
			fmt.Sprintf("%s is not known to %s, but may be a private name that only the zone's networks see",
				its, d.Resolver.Server), again)
	case found.existence == missing:
		d.dangles(e, its+" does not exist")
	case found.existence == addressless && e.Alias != nil && e.IsAddress(): // a CNAME may be there for another type
		d.dangles(e, its+" has no address")
	}
}

func (d *doctor) dangles(e *survey.Record, why string) {
	if e.State == plan.Unowned {
		d.find("dangling", e.Zone.ID, e.Key, why+"; nobody owns it, so change or delete it in Route 53",
			d.command("records", e.Zone, display.Literal(e.Name)))
		return
	}
	d.find("dangling", e.Zone.ID, e.Key, why+"; correct its object, or if "+e.Owners()+" is gone, retire it",
		d.retire(e))
}

func (d *doctor) retire(e *survey.Record, flags ...string) string {
	return d.command("retire", e.Zone, slices.Concat([]string{
		"--from=" + display.Quote(e.Claim.FullOwner()), "--type=" + e.Type,
	}, flags, []string{display.Literal(e.Name)})...)
}
