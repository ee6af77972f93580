package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// unknowns holds an experiment for each unspecified behaviour that a few requests can settle.
// The names are those of the simulator's readings. The sidecar copes with either outcome.
var unknowns = []struct {
	name, about string
	observe     func(*area) bool
}{
	{"EscapesSortAsText", `* is listed where the text \052 would be`, func(a *area) bool {
		a.create(a.address("*", 1), a.address("0", 2))
		return a.value() == "192.0.2.2"
	}},
	{
		"IdentifiersDescend", "a group is listed from its last identifier",
		func(a *area) bool { return strings.HasPrefix(group(a)[0].ID, "c") },
	},
	{
		"DeletedCursorFails", "a page cannot start at a deleted member",
		func(a *area) bool { return afterDeletedCursor(a) == cursorFails },
	},
	{
		"DeletedCursorRestarts", "such a page starts its group again",
		func(a *area) bool { return afterDeletedCursor(a) == cursorRestarts },
	},
	{"IdenticalPairUnchecked", "an identical DELETE and CREATE is not checked", identicalPairUnchecked},
	{"UpsertWithDeleteAllowed", "a batch may DELETE and UPSERT one set", func(a *area) bool {
		a.create(a.text("x", "old"))
		return a.accepts(remove(a.text("x", "old")), upsert(a.text("x", "new")))
	}},
	{"StrictDelete", "a DELETE must match an alias target's case", func(a *area) bool {
		a.create(a.address("target", 1), a.alias("x", "target"))
		return !a.accepts(remove(a.alias("x", "TARGET")))
	}},
	{"FoldHostCase", "a host name is stored in lower case", func(a *area) bool {
		a.create(a.cname("x", "TARGET"))
		return strings.HasPrefix(a.value(), "target")
	}},
	{"CanonicalIPv6", "an IPv6 address is stored in its shortest form", func(a *area) bool {
		a.create(a.set("x", record.AAAA, "2001:db8:0:0:0:0:0:1"))
		return a.value() == "2001:db8::1"
	}},
	{"SortValues", "values are stored sorted", func(a *area) bool {
		a.create(a.address("x", 2, 3, 1))
		return slices.ContainsFunc(a.sets(), func(s record.Set) bool { return slices.IsSorted(s.Values) })
	}},
	{"DotOnlyEditStored", "an edit that only adds a final dot is stored", func(a *area) bool {
		a.create(a.cname("x", "target"))
		a.applies("an UPSERT", upsert(a.set("x", record.CNAME, "target"+testDomain+".")))
		return strings.HasSuffix(a.value(), ".")
	}},
	{"OneValuePerWeightedSet", "a weighted set can have only one value", func(a *area) bool {
		return !a.accepts(create(a.weighted(a.address("x", 1, 2), "one", 1)))
	}},
	{"UpsertKeepsAliasKind", "an UPSERT cannot turn an alias into a plain set", func(a *area) bool {
		a.create(a.address("target", 1), a.alias("x", "target"))
		return !a.accepts(upsert(a.address("x", 1)))
	}},
	{"HealthCheckErrorInBatch", "an unknown health check is an InvalidChangeBatch", func(a *area) bool {
		s := a.weighted(a.address("x", 1), "one", 1)
		s.HealthCheck = "00000000-0000-4000-8000-000000000000"
		a.rejection("an unknown health check", create(s))
		return a.witness.Last.Code == "InvalidChangeBatch"
	}},
	{"JoinTextStrings", "a text's strings are stored with no space between", func(a *area) bool {
		a.create(a.text("x", `a" "b`))
		return strings.HasSuffix(a.value(), `a""b"`)
	}},
	{"MalformedSetsHideNothing", "a malformed set does not hide a batch's conflicts", func(a *area) bool {
		return len(a.rejection("a malformed set", remove(a.text("x", "x")),
			create(a.failover(a.text("y", "y"), "one", "PRIMARY"))).NotFound) > 0
	}},
	{"FirstErrorOnly", "a rejection gives only its first reason", func(a *area) bool {
		return len(a.rejection("the DELETE of absent sets", remove(a.text("x", "x")),
			remove(a.text("y", "y"))).NotFound) == 1
	}},
	{"LegacyErrors", "a rejection gives its reasons as a list", func(a *area) bool {
		a.rejection("the DELETE of an absent set", remove(a.text("x", "x")))
		return a.witness.Last.Itemised
	}},
}

func (r *run) observeUnknowns(ctx context.Context) error {
	for _, unknown := range unknowns {
		a := r.area(ctx, unknown.name)
		check := Check{Name: unknown.name, Kind: Unknown, About: unknown.about, Status: No}
		if unknown.observe(a) {
			check.Status = Yes
		}
		if _, broken := errors.AsType[*violation](a.err); broken || errors.Is(a.err, errDenied) {
			check.Status, check.Details = Unseen, []string{a.err.Error()}
		} else if a.err != nil {
			return fmt.Errorf("cannot observe %s: %w", unknown.name, a.err)
		}
		r.report.add(check)
	}
	return nil
}

func identicalPairUnchecked(a *area) bool {
	a.create(a.text("x", "new"))
	if !a.accepts(remove(a.text("x", "old")), create(a.text("x", "old"))) {
		return false
	}
	a.applies("an UPSERT", upsert(a.text("x", "new"))) // so that its text is known again
	return true
}

// group creates three weighted members, and returns them as listed.
func group(a *area) (members [3]record.Set) {
	s := a.address("x", 1)
	a.create(a.weighted(s, "b", 1), a.weighted(s, "c", 1), a.weighted(s, "a", 1))
	listed := a.sets()
	a.demand(len(listed) == len(members), "a group of three is not listed as three sets")
	copy(members[:], listed)
	return members
}

type cursorFate int

const (
	cursorContinues cursorFate = iota
	cursorRestarts
	cursorFails
)

// afterDeletedCursor lists from a member that has just been deleted.
// Whatever else happens, the next must not be skipped.
func afterDeletedCursor(a *area) cursorFate {
	members := group(a)
	a.applies("a DELETE that matches", remove(members[1]))
	a.sets()
	if a.err != nil {
		return cursorFails
	}
	page := a.page(members[1].Key, 1)
	if a.err != nil && a.witness.Last.Code == "InvalidInput" {
		a.err = nil
		return cursorFails
	}
	if same(page, members[:1]) {
		return cursorRestarts
	}
	a.demand(same(page, members[2:]), "a page that starts at a deleted member skips the next one")
	return cursorContinues
}
