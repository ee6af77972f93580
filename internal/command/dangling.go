package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// This file is the doctor's search for aliases and CNAMEs whose targets no longer exist.

// checkTargets asks about each target itself, because a healthy sibling hides a dead member.
func (d *doctor) checkTargets(ctx context.Context, z Zones, chosen []*entry) {
	targets := map[string][]*entry{}
	z.Store.Read(func(snap consistency.Snapshot) {
		for _, e := range chosen {
			lists := func(in func(record.Zone) bool, target, recordType string) bool {
				return slices.ContainsFunc(snap.Zones, func(z consistency.Zone) bool {
					return z.Loaded && in(z.Zone()) && answersFor(z.View, target, recordType)
				})
			}
			switch target := e.target(); {
			case target == "":
			case e.Alias != nil && e.Alias.Zone == e.zone.ID:
				if !lists(func(z record.Zone) bool { return z == e.zone }, target, e.Type) {
					d.dangles(e, "its target "+target+" has no "+e.Type+" record in this zone")
				}
			case d.Resolver == nil:
			case seemsHandMade(e.Key) && e.State == plan.Unowned && !slices.Contains(d.Selection.types, e.Type): // a spare DKIM selector is meant to dangle
			case e.zone.Private && lists(func(z record.Zone) bool { return z.Private }, target, ""):
			default:
				targets[target] = append(targets[target], e)
			}
		}
	})
	names, run, done := slices.Sorted(maps.Keys(targets)), resolution{Resolver: d.Resolver}, make(chan struct{})
	var answers map[string]answer
	go func() { defer close(done); answers = run.all(ctx, names) }()
	z.await(done, func() string { return fmt.Sprintf("resolved %d of %d targets", run.done.Load(), len(names)) })
	for _, name := range names {
		for _, e := range targets[name] {
			d.judgeTarget(e, answers[name])
		}
	}
}

// target returns the name that an alias or a CNAME points at, or "".
func (e *entry) target() string {
	switch {
	case e.Alias != nil:
		return record.Name(e.Alias.Target)
	case e.Type == record.CNAME && len(e.Values) > 0:
		return record.Name(e.Values[0])
	}
	return ""
}

// answersFor reports whether a zone has a set of a type, or with "" of any, at a name or at a wildcard above it.
func answersFor(v plan.View, name, recordType string) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(v.At(name), func(s record.Set) bool { return recordType == "" || s.Type == recordType })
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

func (d *doctor) judgeTarget(e *entry, found answer) {
	its, again := "its target "+e.target(), d.command("doctor", e.zone, "--dns-server=ADDRESS", literal(e.Name))
	switch {
	case found.existence == unknown:
		d.note("unknown", e.zone.ID, e.Key, its+" could not be looked up: "+found.err.Error(), again)
	case found.existence == missing && e.zone.Private && e.Alias == nil && !strings.Contains(e.target(), ".amazonaws.com"):
		d.note("unknown", e.zone.ID, e.Key, fmt.Sprintf("%s is not known to %s, but may be a private name that only the zone's networks see", its, d.Resolver.Server), again)
	case found.existence == missing:
		d.dangles(e, its+" does not exist")
	case found.existence == addressless && e.Alias != nil && e.IsAddress(): // a CNAME may be there for another type
		d.dangles(e, its+" has no address")
	}
}

func (d *doctor) dangles(e *entry, why string) {
	if e.State == plan.Unowned {
		d.find("dangling", e.zone.ID, e.Key, why+"; nobody owns it, so change or delete it in Route 53", d.command("records", e.zone, literal(e.Name)))
		return
	}
	d.find("dangling", e.zone.ID, e.Key, why+"; correct its object, or if "+e.Owners()+" is gone, retire it", d.retire(e))
}

func (d *doctor) retire(e *entry, flags ...string) string {
	return d.command("retire", e.zone, slices.Concat([]string{"--from=" + Quote(e.Claim.FullOwner()), "--type=" + e.Type}, flags, []string{literal(e.Name)})...)
}
