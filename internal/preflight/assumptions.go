package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// What a failed assumption means for the operator.
const (
	reportIt = "; if this is AWS itself, report it with the output of --output=json"
	unsafe   = "do not run the sidecar against this endpoint: it could overwrite or delete someone else's record" +
		reportIt
	misread = "do not run the sidecar against this endpoint: it could misread what a zone holds" + reportIt
	refused = "expect the sidecar to refuse or misreport some changes on this endpoint" + reportIt
)

type assumption struct {
	name, about, fix string
	check            func(*area)
}

// assumptions is the contract with Route 53. Each check ends with [area.verify].
var assumptions = []assumption{
	{
		"swap-or-fresh-reads", "an identical DELETE and CREATE is checked, or reads lag by under five minutes",
		unsafe, swapOrFreshReads,
	},
	{"atomic-batch", "a batch is applied whole or not at all", unsafe, atomicBatch},
	{"exact-delete", "a DELETE fails unless it matches exactly", unsafe, exactDelete},
	{"swap", "a claim is replaced only if it is as it was read", unsafe, swap},
	{"swap-of-a-record", "a record is replaced only if it is as it was read", unsafe, swapOfARecord},
	{"delete-proves-absence", "a rejected DELETE says whether its set exists", unsafe, deleteProvesAbsence},
	{"create-proves-absence", "a CREATE fails if its set, or one that clashes, exists", unsafe, createProvesAbsence},
	{"cname-needs-empty-name", "a CNAME can be created only at an empty name", unsafe, cnameNeedsEmptyName},
	{"simple-excludes-routed", "a simple set cannot be created beside a routed one", unsafe, simpleExcludesRouted},
	{"primary-needs-health", "a failover PRIMARY needs a health check", refused, primaryNeedsHealth},
	{"changes-in-sequence", "a batch's changes take effect in order", refused, changesInSequence},
	{"listing-order", "sets are listed by reversed name, then type", misread, listingOrder},
	{"cursors", "paging neither skips nor repeats a set", misread, cursors},
	{"deleted-cursor", "a page that starts at a deleted set skips no other", misread, deletedCursor},
	{"spelling", "case and escapes do not make another name", misread, spelling},
	{"error-text", "a rejection names the set at fault", refused, errorText},
}

func (r *run) checkAssumptions(ctx context.Context) error {
	for _, assumption := range assumptions {
		if err := r.checkAssumption(ctx, assumption); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkAssumption(ctx context.Context, assumption assumption) error {
	a := r.area(ctx, assumption.name)
	assumption.check(a)
	a.verify()
	check := Check{Name: assumption.name, Kind: Assumption, About: assumption.about, Fix: assumption.fix}
	broken, isBroken := errors.AsType[*violation](a.err)
	switch {
	case isBroken:
		check = check.failed(broken.text, broken.evidence...)
	case errors.Is(a.err, errDenied):
		check.Status = Skipped
		check.Details = []string{a.err.Error()}
		check.Fix = allowChange + "with all three actions, for every name below --under"
	case a.err != nil:
		return fmt.Errorf("cannot check %s: %w", assumption.name, a.err)
	default:
		check = check.passed()
	}
	check.Details, check.evidence = append(check.Details, a.details...), append(check.evidence, a.evidence...)
	r.report.add(check)
	return nil
}

// Route 53's words.
const (
	exists     = "but it already exists"
	notFound   = "but it was not found"
	mismatch   = "but the values provided do not match the current values"
	cannotBe   = "cannot be created"
	needsCheck = "A non-alias primary ResourceRecordSet must have an associated health check."
)

// example is a set, and what to call it.
type example struct {
	what string
	set  record.Set
}

// A tentative claim becomes firm after five minutes. One of the two must stop that if the record was edited meanwhile.
func swapOrFreshReads(a *area) {
	const tentativeFor = 5 * time.Minute
	if identicalPairUnchecked(a) {
		fresh := a.text("fresh", "x")
		a.create(fresh)
		_, listed := a.await(fresh.Key, tentativeFor)
		a.demand(listed, "Route 53 accepted the DELETE and CREATE of a stale set, "+
			"and did not list a write within five minutes")
	}
}

func atomicBatch(a *area) {
	a.create(a.address("doomed", 1), a.address("edited", 1))
	a.rejects("a batch with the DELETE of an absent set", notFound,
		remove(a.address("doomed", 1)), create(a.address("early", 1)), upsert(a.address("edited", 2)),
		remove(a.text("absent", "x")), create(a.address("late", 1)))
}

func exactDelete(a *area) {
	a.create(a.address("plain", 1, 2), a.text("claim", "revision=a"), a.weighted(a.address("routed", 1), "one", 10),
		a.alias("alias", "plain"))
	for _, e := range []example{
		{"another value", a.address("plain", 1, 3)},
		{"fewer values", a.address("plain", 1)},
		{"more values", a.address("plain", 1, 2, 3)},
		{"another TTL", withTTL(a.address("plain", 1, 2), testTTL+1)},
		{"a text in another case", a.text("claim", "revision=A")},
		{"another weight", a.weighted(a.address("routed", 1), "one", 11)},
		{"another alias target", a.alias("alias", "routed")},
		{"another target health", withTargetHealth(a.alias("alias", "plain"))},
	} {
		a.rejects("a DELETE with "+e.what, mismatch, remove(e.set))
	}
	a.verify()
	a.applies("the DELETE of sets as they were listed", each(remove, aliasesFirst(a.sets()))...)
}

func swap(a *area) {
	claim := func(n int) record.Set { return a.text("claim", fmt.Sprint("revision=", n)) }
	replace := func(from, to int) []record.Change {
		return []record.Change{remove(claim(from)), create(claim(to)), upsert(a.address("app", to))}
	}
	a.create(claim(1), a.address("app", 1))
	a.applies("the swap of a claim", replace(1, 2)...)
	a.rejects("the swap of a claim whose DELETE has a stale value", mismatch, replace(1, 3)...)
	a.rejects("the same swap twice", mismatch, replace(1, 2)...)
	a.verify()
	a.applies("a DELETE that matches", remove(claim(2)), remove(a.address("app", 2)))
	a.rejects("the swap of a deleted claim", notFound, replace(2, 3)...)
}

func swapOfARecord(a *area) {
	alias := func(label string, n int) record.Set { return a.alias(label, fmt.Sprint("target", n)) }
	kinds := []struct {
		what    string
		version func(n int) record.Set
	}{
		{"an address", func(n int) record.Set { return a.address("plain", n) }},
		{"a TTL", func(n int) record.Set { return withTTL(a.address("ttl", 1), testTTL+n) }},
		{"an alias", func(n int) record.Set { return alias("alias", n) }},
		{"a routed set", func(n int) record.Set { return a.latency(a.address("routed", n), "one") }},
		{"a weight", func(n int) record.Set { return a.weighted(a.address("weight", 1), "one", n) }},
		{"a routed alias", func(n int) record.Set { return a.weighted(alias("routed-alias", n), "one", 1) }},
		{
			"an address and an alias",
			func(n int) record.Set { return []record.Set{alias("both", n), a.address("both", n)}[n%2] },
		},
	}
	all := func(n int) (sets []record.Set) {
		for _, k := range kinds {
			sets = append(sets, k.version(n))
		}
		return sets
	}
	a.create(a.address("target1", 1), a.address("target2", 2), a.address("target3", 3),
		a.weighted(a.address("weight", 9), "sibling", 1))
	a.create(all(1)...)
	a.applies("the swap of records", slices.Concat(each(remove, all(1)), each(create, all(2)))...)
	for _, k := range kinds {
		a.rejects("a swap of "+k.what+" whose DELETE has a stale value", mismatch, remove(k.version(1)),
			create(k.version(3)))
		a.rejects("the same swap of "+k.what+" twice", mismatch, remove(k.version(1)), create(k.version(2)))
	}
	a.verify()
	a.applies("a DELETE that matches", each(remove, all(2))...)
	for _, k := range kinds {
		a.rejects("a swap of "+k.what+" after its deletion", notFound, remove(k.version(2)), create(k.version(3)))
	}
}

// A DELETE that cannot match changes nothing, and its error tells, without a read, whether the set exists.
func deleteProvesAbsence(a *area) {
	probe := func(label string) record.Set { return a.address(label, 255) }
	a.create(a.address("plain", 1), a.alias("alias", "plain"), a.weighted(a.address("routed", 1), "one", 10))
	present := []example{
		{"a plain set", probe("plain")},
		{"an alias", probe("alias")},
		{"a member of a group", a.weighted(probe("routed"), "one", 0)},
	}
	absent := []example{
		{"an empty name", probe("nothing")},
		{"a name with another type", a.text("plain", "x")},
		{"a group without that member", a.weighted(probe("routed"), "two", 0)},
	}
	if a.allows(record.CNAME) {
		a.create(a.cname("cname", "target"))
		present = append(present, example{"a CNAME", a.cname("cname", "never")})
		absent = append(absent, example{"a name with a CNAME", probe("cname")})
	}
	for _, e := range present {
		answer := a.rejection("a DELETE that does not match "+e.what, remove(e.set))
		a.demand(len(answer.NotFound) == 0, "Route 53 said that "+e.what+" was not found, though it exists",
			answer.Message)
	}
	for _, e := range absent {
		answer := a.rejection("a DELETE at "+e.what, remove(e.set))
		a.demand(slices.Equal(answer.NotFound, []record.Key{e.set.Key}),
			"Route 53 did not say that nothing was found at "+e.what, answer.Message)
	}
}

func createProvesAbsence(a *area) {
	plain, member := a.address("plain", 1), a.weighted(a.address("routed", 1), "one", 10)
	a.create(plain, member, a.alias("alias", "plain"))
	a.rejects("the CREATE of a set that exists", exists, create(plain))
	a.rejects("the CREATE of a set that exists with other values", exists, create(a.address("plain", 2)))
	a.rejects("the CREATE of a plain set over an alias", exists, create(a.address("alias", 2)))
	a.rejects("the CREATE of a member that exists", exists, create(member))
	a.rejects("a simple set beside a weighted one", cannotBe, create(a.address("routed", 1)))
	a.rejects("a weighted set beside a simple one", cannotBe, create(a.weighted(plain, "one", 10)))
	a.rejects("a latency set beside a weighted one", cannotBe, create(a.latency(a.address("routed", 1), "two")))
	if a.allows(record.CNAME) {
		a.create(a.cname("cname", "target"))
		a.rejects("a CNAME beside an A", "conflicts with other records", create(a.cname("plain", "target")))
		a.rejects("an A beside a CNAME", "conflicting RRSet of type", create(a.address("cname", 1)))
		a.rejects("a TXT beside a CNAME", "conflicting RRSet of type", create(a.text("cname", "x")))
	}
}

// If the CREATE of a simple CNAME lands, nothing was at its name.
func cnameNeedsEmptyName(a *area) {
	if !a.allows(record.CNAME) {
		return
	}
	held := []example{
		{"an A", a.address("a", 1)},
		{"an alias", a.alias("alias", "a")},
		{"a TXT", a.text("txt", "x")},
		{"a routed A", a.weighted(a.address("routed", 1), "one", 1)},
		{"another CNAME", a.cname("cname", "other")},
		{"a routed CNAME", a.weighted(a.cname("routed-cname", "target"), "one", 1)},
	}
	if a.allows("MX") {
		held = append(held, example{"an MX", a.set("mx", "MX", "10 mail"+testDomain)})
	}
	a.create(setsOf(held)...)
	// A guardrail may forbid a delegation.
	if ns := a.set("ns", record.NS, "ns"+testDomain); a.allows(record.NS) && a.accepts(create(ns)) {
		held = append(held, example{"a delegation", ns})
	}
	for _, e := range held {
		a.rejects("a CNAME at the name of "+e.what, e.set.Name,
			create(a.cname(labelBelow(e.set.Name, a.top), "target")))
	}
	a.create(a.cname("empty", "target"))
}

// If the CREATE of a simple set lands, its name had no set of that type under any identifier.
func simpleExcludesRouted(a *area) {
	members := []example{
		{"a weighted set", a.weighted(a.address("weighted", 1), "one", 1)},
		{"a weighted alias", a.weighted(a.alias("alias", "target"), "one", 1)},
		{"a latency set", a.latency(a.address("latency", 1), "one")},
		{"a failover set", a.failover(a.address("failover", 1), "one", "SECONDARY")},
		{
			"a geolocation set", a.routed(a.address("geo", 1), "one", record.Routing{
				Policy: record.Geolocation, Origin: record.Origin{Country: "JP"},
			}),
		},
		{"a multivalue set", a.routed(a.address("multi", 1), "one", record.Routing{Policy: record.MultiValue})},
	}
	a.create(append([]record.Set{a.address("target", 1)}, setsOf(members)...)...)
	for _, e := range members {
		label := labelBelow(e.set.Name, a.top)
		a.rejects("a simple set beside "+e.what, cannotBe, create(a.address(label, 1)))
		a.rejects("a simple alias beside "+e.what, cannotBe, create(a.alias(label, "target")))
	}
}

func setsOf(examples []example) (sets []record.Set) {
	for _, e := range examples {
		sets = append(sets, e.set)
	}
	return sets
}

// A claim is a plain set, so it cannot copy the role of a PRIMARY that has no health
// check. Nor does the DELETE of such a set tell whether there is one.
func primaryNeedsHealth(a *area) {
	for _, s := range []record.Set{a.address("x", 1), a.text("x", "x")} {
		primary := a.failover(s, "one", "PRIMARY")
		a.rejects("a PRIMARY "+s.Type+" with no health check", needsCheck, create(primary))
		a.rejects("the DELETE of a PRIMARY "+s.Type+" with no health check", needsCheck, remove(primary))
		a.create(a.failover(s, "two", "SECONDARY"))
	}
	a.create(a.address("target", 1))
	alias := a.failover(a.alias("alias", "target"), "one", "PRIMARY")
	a.rejects("a PRIMARY alias with no target health", "cannot be a primary without EvaluateTargetHealth",
		create(alias))
	a.create(withTargetHealth(alias))
}

func changesInSequence(a *area) {
	simple := a.address("app", 1)
	a.create(simple)
	if cname := a.cname("app", "target"); a.allows(record.CNAME) {
		a.rejection("a CNAME ahead of the DELETE that makes room for it", create(cname), remove(simple))
		a.applies("a CNAME after the DELETE that makes room for it", remove(simple), create(cname))
		simple = cname
	}
	a.applies("a weighted set after the DELETE that makes room for it", remove(simple),
		create(a.weighted(simple, "one", 10)))
}

func listingOrder(a *area) {
	want := []record.Set{
		a.address("api-v2", 1), a.address("api", 1), a.text("api", "x"), a.address("x.api", 1), a.address("api2", 1),
	}
	starts := []struct {
		label, recordType string
		first             record.Set
	}{{"api", "", want[1]}, {"api", record.TXT, want[2]}, {"api", "MX", want[2]}, {"absent.api", record.TXT, want[3]}}
	if a.allows(record.AAAA) {
		want = slices.Insert(want, 2, a.set("api", record.AAAA, "2001:db8::1"))
	}
	backwards := slices.Clone(want)
	slices.Reverse(backwards)
	a.create(backwards...)
	a.demand(same(a.sets(), want), "the sets are listed in another order")
	for _, s := range starts {
		page := a.page(record.Key{Name: a.name(s.label), Type: s.recordType}, 1)
		a.demand(same(page, []record.Set{s.first}),
			strings.TrimSpace("a listing starts at the wrong set when asked for "+s.label+" "+s.recordType))
	}
}

func cursors(a *area) {
	sets := []record.Set{a.address("*", 1), a.address("a", 1), a.text("b", "x")}
	for _, id := range []string{"one", "two", "three & a half"} {
		sets = append(sets, a.weighted(a.address("b", 1), id, 1))
	}
	a.create(sets...)
	whole := a.sets()
	for size := int32(1); size <= 3; size++ {
		paged := slices.DeleteFunc(a.listing(size), a.isMark)
		a.demand(same(paged, whole), fmt.Sprintf("pages of %d do not add up to the whole listing", size))
	}
}

func deletedCursor(a *area) { afterDeletedCursor(a) }

func spelling(a *area) {
	a.create(a.address("*.MiXed", 1))
	a.rejects("the CREATE of a set that exists in another spelling", exists, create(a.address(`\052.mixed`, 1)))
}

// The sidecar finds the set at fault by these words.
func errorText(a *area) {
	plain, member := a.address("plain", 1), a.weighted(a.address("routed", 1), "one", 10)
	a.create(plain, member)
	blames := func(what string, changes ...record.Change) route53.Rejection {
		answer := a.rejection(what, changes...)
		a.demand(slices.Equal(answer.Names, []string{changes[0].Set.Name}),
			"the rejection of "+what+" does not name it in the known words", answer.Message)
		return answer
	}
	for _, conflict := range []struct {
		what   string
		change record.Change
	}{
		{"the CREATE of a set that exists", create(plain)},
		{"the CREATE of a member that exists", create(member)},
		{"the DELETE of an absent set", remove(a.text("absent", "x"))},
		{"a DELETE with another value", remove(a.address("plain", 2))},
	} {
		answer := blames(conflict.what, conflict.change)
		a.demand(answer.Stale, "the rejection of "+conflict.what+" does not read as a conflict", answer.Message)
	}
	blames("two DELETEs of one set", remove(plain), remove(plain))
}
