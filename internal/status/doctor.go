package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// Kinds lists the kinds of problem and notice that the doctor finds, the gravest first.
func Kinds() []string {
	return []string{
		"unreadable", "naming", "conflict", "dangling", "unhealthy", "deleted-check", "default-owner", "held",
		"pinned", "expired", "drift",
		"unowned", "orphan", "leaked-check", "twin", "unknown", "unchecked",
	}
}

// Diagnosis is the doctor's report.
type Diagnosis struct {
	Clusters []Cluster    `json:"clusters"`
	Owners   []OwnerCount `json:"owners"`
	Shares   []Share      `json:"shares"`
	Holds    []Hold       `json:"holds"`
	Pinned   []Marked     `json:"pinned"`
	Problems []Finding    `json:"problems"`
	// Notices has what may well be intended, and what could not be checked. They leave the exit code at 0.
	Notices []Finding `json:"notices"`
	// HandMade counts the unowned records that are no problem, because external-dns rarely makes their kind.
	HandMade int `json:"handMade"`

	records []*survey.Record
}

// OwnerCount is the number of records that one owner has in one zone. An empty owner stands for nobody.
type OwnerCount struct {
	Zone    record.Zone `json:"zone"`
	Owner   string      `json:"owner"`
	Records int         `json:"records"`
}

// Share is the part of a weighted name's traffic that one member gets.
type Share struct {
	Zone string `json:"zone"`
	record.Key
	Owner   string  `json:"owner"`
	Weight  int64   `json:"weight"`
	Percent float64 `json:"percent"`
	// Failing is set if its health check is known to fail.
	Failing bool `json:"failing,omitempty"`
}

// Finding is a problem, and the command that fixes it.
type Finding struct {
	Kind string `json:"kind"`
	Zone string `json:"zone"`
	record.Key
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
}

// Checkup says what the doctor is to look at, and how to spell its fixes.
type Checkup struct {
	Selection survey.Selection
	// Ignore holds kinds of problem to leave out.
	Ignore []string
	// Owner is who the fixes give records to, if it is known.
	Owner string
	// Flags are those that a fix needs in order to see the same zones and claims.
	Flags []string
	// Resolver, if not nil, is asked whether targets exist.
	Resolver *Resolver
}

type doctor struct {
	Checkup
	*survey.Survey
	Diagnosis
	// failing has the ids of the health checks that fail.
	failing map[string]bool
}

// Doctor reads the zones, and reports on their ownership.
func Doctor(ctx context.Context, z survey.Zones, c Checkup) (Diagnosis, error) {
	s, err := z.ReadAll(ctx, c.Selection)
	if err != nil {
		return Diagnosis{}, err
	}
	d := &doctor{
		Checkup: c, Survey: s, failing: map[string]bool{}, Diagnosis: Diagnosis{
			Owners: []OwnerCount{}, Shares: []Share{}, Holds: []Hold{}, Pinned: []Marked{},
			Problems: []Finding{}, Notices: []Finding{},
		},
	}
	d.Owner = cmp.Or(d.Owner, "OWNER")
	chosen := s.ChosenBy(c.Selection)
	strays := z.ChosenStrays(s, c.Selection)
	if missed := c.Selection.Unmatched(append(survey.NamesOf(chosen), z.NamesOfStrays(strays)...)); len(missed) > 0 {
		return Diagnosis{}, survey.NothingMatches(missed[0], "record or claim")
	}
	for _, where := range slices.Sorted(maps.Keys(s.Failures)) {
		d.find("unreadable", where, record.Key{}, s.Failures[where].Error(), "aws sts get-caller-identity")
	}
	d.countOwners(chosen)
	d.checkRecords(chosen)
	d.checkHolds(chosen)
	d.checkPins(chosen)
	d.checkTwins(chosen)
	d.checkStrays(strays)
	d.checkDrift(chosen)
	d.checkReleases(chosen, time.Now())
	d.checkSignals(chosen)
	d.checkHealthChecks(ctx, z, chosen)
	d.addShares(chosen)
	d.addClusters(chosen)
	d.records = chosen
	d.checkTargets(ctx, z, chosen)
	kinds := Kinds()
	for _, findings := range [][]Finding{d.Problems, d.Notices} {
		slices.SortStableFunc(findings, func(a, b Finding) int {
			return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind)
		})
	}
	return d.Diagnosis, ctx.Err()
}

func (d *doctor) note(kind, zone string, key record.Key, detail, fix string) {
	if !slices.Contains(d.Ignore, kind) {
		d.Notices = append(d.Notices, Finding{kind, zone, key, detail, fix})
	}
}

func (d *doctor) find(kind, zone string, key record.Key, detail, fix string) {
	if !slices.Contains(d.Ignore, kind) {
		d.Problems = append(d.Problems, Finding{kind, zone, key, detail, fix})
	}
}

func (d *doctor) command(name string, zone record.Zone, args ...string) string {
	return strings.Join(slices.Concat([]string{"webhook", name}, d.Flags, []string{"--zone=" + zone.ID}, args), " ")
}

func (d *doctor) to(owner string) string {
	if d.Knows(owner) || owner == "OWNER" {
		return "--to=" + display.Quote(owner)
	}
	return "--to=" + display.Quote(owner) + " --new-owner"
}

func (d *doctor) countOwners(entries []*survey.Record) {
	counts := map[OwnerCount]int{}
	for _, e := range entries {
		counts[OwnerCount{Zone: e.Zone, Owner: e.Owners()}]++
	}
	for _, row := range slices.SortedFunc(maps.Keys(counts), func(a, b OwnerCount) int {
		return cmp.Or(cmp.Compare(a.Zone.Name, b.Zone.Name), cmp.Compare(a.Zone.ID, b.Zone.ID),
			cmp.Compare(a.Owner, b.Owner))
	}) {
		row.Records = counts[row]
		d.Diagnosis.Owners = append(d.Diagnosis.Owners, row)
		if row.Owner == "default" {
			to := d.Owner
			if to == "default" {
				to = "OWNER"
			}
			d.find("default-owner", row.Zone.ID, record.Key{},
				fmt.Sprintf("%d records have the owner id that every unconfigured cluster has; "+
					"give each cluster's to an id of its own", row.Records),
				d.command("transfer", row.Zone, "--from=default", d.to(to), "PATTERN"))
		}
	}
}

func (d *doctor) checkRecords(entries []*survey.Record) {
	for _, e := range entries {
		switch {
		case e.State == plan.Conflict:
			var from claim.Claim
			to := e.Claim
			for _, c := range e.Claims() {
				if c.Owner == d.Owner {
					to = c
				}
			}
			for _, c := range e.Claims() {
				if c.FullOwner() != to.FullOwner() {
					from = c
				}
			}
			d.find("conflict", e.Zone.ID, e.Key, "claimed by "+e.Owners(),
				d.command("transfer", e.Zone, "--from="+display.Quote(from.FullOwner()),
					d.to(to.Owner), "--type="+e.Type, display.Literal(e.Name)))
		case e.State == plan.Unowned && e.Lookalike == nil && seemsHandMade(e.Key) &&
			!slices.Contains(d.Selection.Types, e.Type):
			d.HandMade++
		case e.State == plan.Unowned && e.Lookalike == nil && !e.TrafficPolicy:
			d.find("unowned", e.Zone.ID, e.Key, e.Data(),
				d.command("adopt", e.Zone, d.to(d.Owner), "--type="+e.Type, display.Literal(e.Name)))
		}
	}
}

// seemsHandMade is true of mail, delegation and certificate records: all but the addresses of hosts.
func seemsHandMade(key record.Key) bool {
	return !key.IsAddress() || strings.HasPrefix(key.Name, "_") || strings.Contains(key.Name, "._")
}

func (d *doctor) checkStrays(strays []*survey.Stray) {
	type naming struct {
		zone  record.Zone
		flags string
	}
	others := map[naming][]*survey.Stray{}
	for _, st := range strays {
		if key := (naming{st.Zone, st.Flags}); st.Flags != "" {
			others[key] = append(others[key], st)
			continue
		}
		d.find("orphan", st.Zone.ID, st.Key, "a claim of "+st.Owners()+" that covers no record",
			d.command("prune", st.Zone, display.Literal(st.Name)))
	}
	for _, key := range slices.SortedFunc(maps.Keys(others),
		func(a, b naming) int { return cmp.Compare(a.zone.ID+a.flags, b.zone.ID+b.flags) }) {
		flags := slices.DeleteFunc(slices.Clone(d.Flags), func(flag string) bool {
			return !strings.Contains(key.flags, "wildcard") &&
				(strings.HasPrefix(flag, "--txt-prefix") || strings.HasPrefix(flag, "--txt-suffix"))
		})
		first := others[key][0]
		flags = append(flags, key.flags)
		if slices.ContainsFunc(d.Entries, survey.HasNamedClaim) && first.Also != first.Flags {
			flags = append(slices.Clip(d.Flags), first.Also) // the flags show some claims, so these are a neighbour's
		}
		d.find("naming", key.zone.ID, first.Key,
			fmt.Sprintf("%d claims like this one of %s seem to be named under other flags, "+
				"so their records are not judged; a sidecar needs %s to see them",
				len(others[key]), first.Claims[0].FullOwner(), first.Also),
			"webhook doctor "+strings.Join(flags, " "))
	}
}

// checkDrift compares zones of one name. Copies with different owners or objects are meant to differ.
func (d *doctor) checkDrift(entries []*survey.Record) {
	all, split := map[record.Place]*survey.Record{}, survey.Split(d.Entries)
	for _, e := range d.Entries {
		all[e.In(e.Zone.ID)] = e
	}
	for _, e := range entries {
		for _, other := range d.Zones {
			if other.Name != e.Zone.Name || other.ID == e.Zone.ID || e.State == plan.Unowned ||
				d.Failures[other.ID] != nil || split[e] {
				continue
			}
			twin, present := all[e.In(other.ID)]
			if present && twin.Alias != nil && twin.Alias.Zone == other.ID {
				twin = new(*twin)
				twin.Alias = &record.Alias{
					Target: twin.Alias.Target, Zone: e.Zone.ID, EvaluateHealth: twin.Alias.EvaluateHealth,
				}
			}
			const repair = "; its owner's sidecar repairs that if it manages both zones and the record is not meant " +
				"for one alone"
			switch {
			case !present:
				d.find("drift", other.ID, e.Key, "missing here, and owned by "+e.Owners()+" in "+e.Zone.ID+repair,
					"webhook explain "+display.Quote(e.Name))
			case twin.Owners() == e.Owners() && !twin.Same(e.Set) && e.Zone.ID < other.ID:
				d.find("drift", other.ID, e.Key, twin.Data()+" here, and "+e.Data()+" in "+e.Zone.ID+repair,
					"webhook explain "+display.Quote(e.Name))
			}
		}
	}
}

// OK reports whether there is no problem.
func (d Diagnosis) OK() bool { return len(d.Problems) == 0 }
