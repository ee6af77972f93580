package contract

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// unknowns holds an experiment for each field of route53sim.Readings that a few
// requests can settle. Either outcome passes, because the sidecar must cope with both.
var unknowns = []struct {
	reading string
	observe func(area) bool
}{
	{"EscapesSortAsText", func(a area) bool {
		a.create(a.address("*", "192.0.2.1"), a.address("0", "192.0.2.1"))
		return *a.sets()[0].Name == a.name("0")
	}},
	{"IdentifiersDescend", func(a area) bool { return *group(a)[0].SetIdentifier == "c" }},
	{"DeletedCursorFails", func(a area) bool { return afterDeletedCursor(a) == "fails" }},
	{"DeletedCursorRestarts", func(a area) bool { return afterDeletedCursor(a) == "restarts" }},
	{"IdenticalPairUnchecked", func(a area) bool {
		a.create(a.text("x", "new"))
		return a.accepts(sim.Delete(a.text("x", "old")), sim.Create(a.text("x", "old")))
	}},
	{"UpsertWithDeleteAllowed", func(a area) bool {
		a.create(a.text("x", "old"))
		return a.accepts(sim.Delete(a.text("x", "old")), sim.Upsert(a.text("x", "new")))
	}},
	{"StrictDelete", func(a area) bool {
		a.create(a.address("target", "192.0.2.1"), a.alias("x", "target"))
		return !a.accepts(sim.Delete(a.alias("x", "TARGET")))
	}},
	{"FoldHostCase", func(a area) bool {
		a.create(a.cname("x", "TARGET.example.net"))
		return strings.HasPrefix(sim.Values(a.only())[0], "target")
	}},
	{"CanonicalIPv6", func(a area) bool {
		a.create(sim.Set(a.name("x"), "AAAA", 60, "2001:db8:0:0:0:0:0:1"))
		return sim.Values(a.only())[0] == "2001:db8::1"
	}},
	{"SortValues", func(a area) bool {
		a.create(a.address("x", "192.0.2.2", "192.0.2.3", "192.0.2.1"))
		return slices.IsSorted(sim.Values(a.only()))
	}},
	{"DotOnlyEditStored", func(a area) bool {
		a.create(a.cname("x", "target.example.net"))
		a.apply(sim.Upsert(a.cname("x", "target.example.net.")))
		return strings.HasSuffix(sim.Values(a.only())[0], ".")
	}},
	{"OneValuePerWeightedSet", func(a area) bool {
		return !a.accepts(sim.Create(sim.Weighted(a.address("x", "192.0.2.1", "192.0.2.2"), "one", 1)))
	}},
	{"UpsertKeepsAliasKind", func(a area) bool {
		a.create(a.address("target", "192.0.2.1"), a.alias("x", "target"))
		return !a.accepts(sim.Upsert(a.address("x", "192.0.2.1")))
	}},
	{"HealthCheckErrorInBatch", func(a area) bool {
		set := sim.Weighted(a.address("x", "192.0.2.1"), "one", 1)
		set.HealthCheckId = new("00000000-0000-4000-8000-000000000000")
		err := a.change(sim.Create(set))
		a.t.Logf("an unknown health check: %v", err)
		_, inBatch := errors.AsType[*types.InvalidChangeBatch](err)
		return inBatch
	}},
	{"JoinTextStrings", func(a area) bool {
		a.create(a.text("x", `a" "b`))
		return sim.Values(a.only())[0] == `"a""b"`
	}},
	{"MalformedSetsHideNothing", func(a area) bool {
		primary := sim.Failover(a.text("y", "y"), "one", "PRIMARY")
		return strings.Contains(a.rejected(sim.Delete(a.text("x", "x")), sim.Create(primary)), notFound)
	}},
	{"FirstErrorOnly", func(a area) bool {
		return strings.Count(a.rejected(sim.Delete(a.text("x", "x")), sim.Delete(a.text("y", "y"))), notFound) == 1
	}},
	{"LegacyErrors", func(a area) bool {
		var invalid *types.InvalidChangeBatch
		require.ErrorAs(a.t, a.change(sim.Delete(a.text("x", "x"))), &invalid)
		return len(invalid.Messages) > 0
	}},
}

func observeUnknowns(a area, known *sim.Readings) {
	for _, unknown := range unknowns {
		a.run(unknown.reading, func(t *testing.T, a area) {
			seen := unknown.observe(a)
			t.Logf("observed %s=%t", unknown.reading, seen)
			if known != nil {
				effective := *known
				effective.DeletedCursorRestarts = known.DeletedCursorRestarts && !known.DeletedCursorFails
				assert.Equal(t, slices.Contains(effective.Names(), unknown.reading), seen)
			}
		})
	}
}

// group creates three weighted members and returns them as listed.
func group(a area) []sim.RecordSet {
	set := a.address("x", "192.0.2.1")
	a.create(sim.Weighted(set, "b", 1), sim.Weighted(set, "c", 1), sim.Weighted(set, "a", 1))
	members := a.sets()
	require.Len(a.t, members, 3)
	return members
}

// afterDeletedCursor lists from a member that has just been deleted. Whatever else
// happens, the members after it must not be skipped.
func afterDeletedCursor(a area) string {
	members := group(a)
	a.apply(sim.Delete(members[1]))
	out, err := a.page(a.name("x"), "A", *members[1].SetIdentifier, 2)
	if _, invalid := errors.AsType[*types.InvalidInput](err); invalid {
		return "fails"
	}
	require.NoError(a.t, err)
	require.Contains(a.t, out.ResourceRecordSets, members[2])
	if *out.ResourceRecordSets[0].SetIdentifier == *members[0].SetIdentifier {
		return "restarts"
	}
	return "continues"
}
