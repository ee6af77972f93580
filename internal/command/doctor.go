package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Kinds lists the kinds of problem and notice that the doctor finds, the gravest first.
func Kinds() []string {
	return []string{
		"unreadable", "naming", "conflict", "dangling", "deleted-check", "default-owner", "held", "pinned", "expired", "drift",
		"unowned", "orphan", "leaked-check", "twin", "unknown", "unchecked",
	}
}

// Diagnosis is the doctor's report.
type Diagnosis struct {
	Owners   []OwnerCount `json:"owners"`
	Shares   []Share      `json:"shares"`
	Holds    []Hold       `json:"holds"`
	Pinned   []Marked     `json:"pinned"`
	Problems []Finding    `json:"problems"`
	// Notices has what may well be intended, and what could not be checked. They leave the exit code at 0.
	Notices []Finding `json:"notices"`
	// HandMade counts the unowned records that are no problem, because external-dns rarely makes their kind.
	HandMade int `json:"handMade"`
}

// OwnerCount is the number of records that one owner has in one zone. An empty owner stands for nobody.
type OwnerCount struct {
	Zone    record.Zone `json:"zone"`
	Owner   string      `json:"owner"`
	Records int         `json:"records"`
}

// Share is the part of a weighted name's traffic that one member gets while all are healthy.
type Share struct {
	Zone string `json:"zone"`
	record.Key
	Owner   string  `json:"owner"`
	Weight  int64   `json:"weight"`
	Percent float64 `json:"percent"`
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
	Selection Selection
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
	*survey
	Diagnosis
}

// Doctor reads the zones, and reports on their ownership.
func (z Zones) Doctor(ctx context.Context, c Checkup) (Diagnosis, error) {
	s, err := z.survey(ctx, c.Selection)
	if err != nil {
		return Diagnosis{}, err
	}
	d := &doctor{Checkup: c, survey: s, Diagnosis: Diagnosis{Owners: []OwnerCount{}, Shares: []Share{}, Holds: []Hold{}, Pinned: []Marked{}, Problems: []Finding{}, Notices: []Finding{}}}
	d.Owner = cmp.Or(d.Owner, "OWNER")
	chosen := s.chosenBy(c.Selection)
	strays := z.chosenStrays(s, c.Selection)
	if missed := c.Selection.unmatched(append(namesOf(chosen), z.namesOfStrays(strays)...)); len(missed) > 0 {
		return Diagnosis{}, nothingMatches(missed[0], "record or claim")
	}
	for _, where := range slices.Sorted(maps.Keys(s.failures)) {
		d.find("unreadable", where, record.Key{}, s.failures[where].Error(), "aws sts get-caller-identity")
	}
	d.countOwners(chosen)
	d.checkRecords(chosen)
	d.checkHolds(chosen)
	d.checkPins(chosen)
	d.checkTwins(chosen)
	d.checkStrays(strays)
	d.checkDrift(chosen)
	d.addShares(chosen)
	d.checkReleases(chosen, time.Now())
	d.checkSignals(chosen)
	d.checkHealthChecks(ctx, z, chosen)
	d.checkTargets(ctx, z, chosen)
	kinds := Kinds()
	for _, findings := range [][]Finding{d.Problems, d.Notices} {
		slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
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
	if d.knows(owner) || owner == "OWNER" {
		return "--to=" + Quote(owner)
	}
	return "--to=" + Quote(owner) + " --new-owner"
}

func (d *doctor) countOwners(entries []*entry) {
	counts := map[OwnerCount]int{}
	for _, e := range entries {
		counts[OwnerCount{Zone: e.zone, Owner: e.Owners()}]++
	}
	for _, row := range slices.SortedFunc(maps.Keys(counts), func(a, b OwnerCount) int {
		return cmp.Or(cmp.Compare(a.Zone.Name, b.Zone.Name), cmp.Compare(a.Zone.ID, b.Zone.ID), cmp.Compare(a.Owner, b.Owner))
	}) {
		row.Records = counts[row]
		if d.Owners = append(d.Owners, row); row.Owner == "default" {
			to := d.Owner
			if to == "default" {
				to = "OWNER"
			}
			d.find("default-owner", row.Zone.ID, record.Key{},
				fmt.Sprintf("%d records have the owner id that every unconfigured cluster has; give each cluster's to an id of its own", row.Records),
				d.command("transfer", row.Zone, "--from=default", d.to(to), "PATTERN"))
		}
	}
}

func (d *doctor) checkRecords(entries []*entry) {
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
			d.find("conflict", e.zone.ID, e.Key, "claimed by "+e.Owners(),
				d.command("transfer", e.zone, "--from="+Quote(from.FullOwner()), d.to(to.Owner), "--type="+e.Type, literal(e.Name)))
		case e.State == plan.Unowned && e.lookalike == nil && seemsHandMade(e.Key) && !slices.Contains(d.Selection.types, e.Type):
			d.HandMade++
		case e.State == plan.Unowned && e.lookalike == nil && !e.TrafficPolicy:
			d.find("unowned", e.zone.ID, e.Key, e.Data(), d.command("adopt", e.zone, d.to(d.Owner), "--type="+e.Type, literal(e.Name)))
		}
	}
}

// seemsHandMade is true of mail, delegation and certificate records: all but the addresses of hosts.
func seemsHandMade(key record.Key) bool {
	return !key.IsAddress() || strings.HasPrefix(key.Name, "_") || strings.Contains(key.Name, "._")
}

func (d *doctor) checkStrays(strays []*stray) {
	type naming struct {
		zone  record.Zone
		flags string
	}
	others := map[naming][]*stray{}
	for _, st := range strays {
		if key := (naming{st.zone, st.flags}); st.flags != "" {
			others[key] = append(others[key], st)
			continue
		}
		d.find("orphan", st.zone.ID, st.Key, "a claim of "+st.ClaimSet.Owners()+" that covers no record",
			d.command("prune", st.zone, literal(st.Name)))
	}
	for _, key := range slices.SortedFunc(maps.Keys(others), func(a, b naming) int { return cmp.Compare(a.zone.ID+a.flags, b.zone.ID+b.flags) }) {
		flags := slices.DeleteFunc(slices.Clone(d.Flags), func(flag string) bool {
			return !strings.Contains(key.flags, "wildcard") && (strings.HasPrefix(flag, "--txt-prefix") || strings.HasPrefix(flag, "--txt-suffix"))
		})
		first := others[key][0]
		if flags = append(flags, key.flags); slices.ContainsFunc(d.entries, hasNamedClaim) && first.also != first.flags {
			flags = append(slices.Clip(d.Flags), first.also) // the flags show some claims, so these are a neighbour's
		}
		d.find("naming", key.zone.ID, first.Key,
			fmt.Sprintf("%d claims like this one of %s seem to be named under other flags, so their records are not judged; a sidecar needs %s to see them",
				len(others[key]), first.Claims[0].FullOwner(), first.also),
			"webhook doctor "+strings.Join(flags, " "))
	}
}

// hasNamedClaim reports whether the flags show a claim for a record. A fallback claim shows under any.
func hasNamedClaim(e *entry) bool {
	return len(e.Deciding) > 0 && !claim.IsFallback(e.Deciding[0].Name)
}

// checkDrift compares zones of one name. Copies with different owners are meant to differ.
func (d *doctor) checkDrift(entries []*entry) {
	all := map[located]*entry{}
	for _, e := range d.entries {
		all[located{e.zone.ID, e.Key}] = e
	}
	for _, e := range entries {
		for _, other := range d.zones {
			if other.Name != e.zone.Name || other.ID == e.zone.ID || e.State == plan.Unowned || d.failures[other.ID] != nil {
				continue
			}
			twin, present := all[located{other.ID, e.Key}]
			if present && twin.Alias != nil && twin.Alias.Zone == other.ID {
				twin = new(*twin)
				twin.Alias = &record.Alias{Target: twin.Alias.Target, Zone: e.zone.ID, EvaluateHealth: twin.Alias.EvaluateHealth}
			}
			const repair = "; its owner's sidecar repairs that if it manages both zones and the record is not meant for one alone"
			switch {
			case !present:
				d.find("drift", other.ID, e.Key, "missing here, and held by "+e.Owners()+" in "+e.zone.ID+repair, "webhook explain "+Quote(e.Name))
			case twin.Owners() == e.Owners() && !twin.Same(e.Set) && e.zone.ID < other.ID:
				d.find("drift", other.ID, e.Key, twin.Data()+" here, and "+e.Data()+" in "+e.zone.ID+repair, "webhook explain "+Quote(e.Name))
			}
		}
	}
}

func (d *doctor) addShares(entries []*entry) {
	type total struct{ weight, members int64 }
	totals := map[located]total{}
	group := func(e *entry) located { return located{e.zone.ID, record.Key{Name: e.Name, Type: e.Type}} }
	weighted := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.Routing.Is(record.Weighted) })
	for _, e := range weighted {
		t := totals[group(e)]
		totals[group(e)] = total{t.weight + e.Routing.Weight, t.members + 1}
	}
	for _, e := range weighted {
		t := totals[group(e)]
		percent := 100 / float64(t.members) // Route 53 shares equally if every weight is 0
		if t.weight > 0 {
			percent = 100 * float64(e.Routing.Weight) / float64(t.weight)
		}
		d.Shares = append(d.Shares, Share{e.zone.ID, e.Key, e.Owners(), e.Routing.Weight, percent})
	}
}

// Print writes the report as tables.
func (d Diagnosis) Print(w io.Writer) error {
	var p page
	p.row("ZONE", "ID", "OWNER", "RECORDS")
	for _, o := range d.Owners {
		p.row(zoneName(o.Zone), o.Zone.ID, cmp.Or(o.Owner, "(nobody)"), strconv.Itoa(o.Records))
	}
	if len(d.Shares) > 0 {
		p.section("WEIGHTED NAME", "TYPE", "ZONE", "SET", "OWNER", "WEIGHT", "SHARE")
	}
	for _, s := range d.Shares {
		p.row(s.Name, s.Type, s.Zone, s.ID, s.Owner, strconv.FormatInt(s.Weight, 10), fmt.Sprintf("%.1f%%", s.Percent))
	}
	d.printMarks(&p)
	if d.HandMade > 0 {
		p.say(count(d.HandMade, "unowned record is", "unowned records are") + " for mail, delegation, certificates or the like, which is no problem; --type lists those of a type.")
	}
	d.printNotices(&p)
	if len(d.Problems) == 0 {
		p.say("No problems found.")
		return p.print(w)
	}
	p.section("#", "PROBLEM", "ZONE", "RECORD", "DETAIL")
	for i, f := range d.Problems {
		p.row(strconv.Itoa(i+1), f.Kind, f.Zone, keyText(f.Key), f.Detail)
	}
	p.section("#", "FIX (a command that writes first prints its plan; add --yes to carry it out)")
	for i, f := range d.Problems {
		p.row(strconv.Itoa(i+1), f.Fix)
	}
	return p.print(w)
}

// printNotices lists the first few of each kind.
func (d Diagnosis) printNotices(p *page) {
	for _, kind := range Kinds() {
		alike := slices.DeleteFunc(slices.Clone(d.Notices), func(f Finding) bool { return f.Kind != kind })
		if len(alike) == 0 {
			continue
		}
		p.section("NOTICE", "ZONE", "RECORD", "DETAIL")
		for _, f := range alike[:min(len(alike), mostAlike)] {
			p.row(f.Kind, f.Zone, keyText(f.Key), f.Detail)
		}
		p.say(fmt.Sprintf("%s of this kind%s. For the first: %s", count(len(alike), "notice", "notices"), notListed(len(alike)), alike[0].Fix))
	}
}

// OK reports whether there is no problem.
func (d Diagnosis) OK() bool { return len(d.Problems) == 0 }
