package route53sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func many[T any](n int, item func(int) T) (items []T) {
	for i := range n {
		items = append(items, item(i))
	}
	return items
}

func numbered(i int) RecordSet { return a(fmt.Sprintf("n%d.z", i)) }

func TestRejections(t *testing.T) {
	type batch = []types.Change
	create := func(sets ...RecordSet) batch {
		return many(len(sets), func(i int) types.Change { return Create(sets[i]) })
	}
	long := `"` + strings.Repeat("x", 255) + `"`
	cases := []struct {
		changes batch
		want    string
	}{
		{batch{Delete(Set("a.z", "A", 61, "192.0.2.1")), Create(a("a.z"))}, "InvalidChangeBatch: [" +
			"Tried to delete resource record set [name='a.z.', type='A'] but the values provided do not match the current values, " +
			"Tried to create resource record set [name='a.z.', type='A'] but it already exists]"},
		{batch{Delete(Weighted(a("w.z"), "2", 1))}, "[name='w.z.', type='A', set-identifier='2'] but it was not found"},
		{batch{Create(a("n.z")), Delete(a("n.z"))}, "invalid set of changes for a resource record set 'A n.z.'"},
		{batch{Upsert(a("*.z")), Upsert(a(`\052.Z.`))}, `invalid set of changes for a resource record set 'A \052.z.'`},
		{create(Set("a.z", "CNAME", 60, "x")), "conflicts with other records with the same DNS name in zone z."},
		{create(a("c.z")), "a conflicting RRSet of type CNAME"},
		{create(Set("z", "CNAME", 60, "x")), "not permitted at apex"},
		{create(Set("n.z", "CNAME", 60, "x", "y")), "exactly one resource record"},
		{create(a("notz")), "RRSet with DNS name notz. is not permitted in zone z."},
		{batch{Upsert(a("w.z"))}, "as other RRSets exist"},
		{create(Weighted(a("a.z"), "1", 1)), "SetIdentifier 1 cannot be created as a non-weighted set exists"},
		{create(Weighted(Set("w.z", "A", 61, "192.0.2.1"), "2", 1)), "[RRSet with DNS name w.z., type A, SetIdentifier 2 cannot be created as weighted sets must contain the same TTL.]"},
		{create(Latency(a("w.z"), "2", "us-east-1")), "and Region Name=us-east-1 cannot be created because a non-latency"},
		{create(Latency(a("n.z"), "1", "us-east-1"), Latency(a("n.z"), "2", "us-east-1")), "same name, type and region"},
		{create(Failover(a("n.z"), "1", "SECONDARY"), Failover(a("n.z"), "2", "SECONDARY")), "a failover RRSet"},
		{create(many(101, func(i int) RecordSet { return MultiValue(a("n.z"), fmt.Sprint(i)) })...), "Exceeded limit on number of multivalue RRSets for n.z., type A in this zone."},
		{create(Alias("n.z", "AAAA", "a.z", "Z", false)), "targets a.z., type AAAA in zone Z, but that target was not found"},
		{create(Alias("n.z", "A", "m.z", "Z", false), a("m.z")), "that target was not found"},
		{batch{Create(Alias("n.z", "A", "a.z", "Z", false)), Upsert(a("a.z"))}, "that target was not found"},
		{create(Alias("n.z", "A", "other", "Z", false)), "does not lie within the target zone, Tried"},
		{create(Alias("n.z", "A", "d.cloudfront.net", "Z2FDTNDATAQYW2", true)), "health cannot be evaluated"},
		{many(501, func(i int) types.Change { return Upsert(numbered(i)) }), "[Number of records limit of 1000 exceeded.]"},
		{many(63, func(i int) types.Change { return Upsert(Set(fmt.Sprint(i, ".z"), "TXT", 60, long)) }), "[RDATA character limit of 32000 exceeded.]"},
		{create(Set("n.z", "TXT", 60, many(401, func(i int) string { return fmt.Sprintf(`"%d"`, i) })...)), "more than 400 records"},
		{create(Set("n.z", "TXT", 60, `"x`+long[1:])), "CharacterStringTooLong"},
		{create(Set("n.z", "TXT", 60, "bare")), "[Invalid Resource Record: 'FATAL problem: InvalidCharacterString (Value should be enclosed in quotation marks) encountered with 'bare'']"},
		{create(Set("n.z", "TXT", 60, `"open\"`)), "InvalidCharacterString"},
		{create(Set("n.z", "A", 60, "::1")), "ARRDATAIllegalIPv4Address"},
		{create(Set("n.z", "AAAA", 60, "192.0.2.1")), "IllegalIPv6Address"},
		{create(Set("n.z", "MX", 60, "mail")), "MXRRDATANotTwoFields"},
		{create(Set("n.z", "SRV", 60, "1 2 host")), "SRVRRDATANotFourFields"},
		{create(a(strings.Repeat("x", 64) + ".z")), "DomainLabelTooLong"},
		{create(a("n..z")), "DomainLabelEmpty"},
		{create(a(strings.Repeat("x.", 127) + "z")), "DomainNameTooLong"},
		{create(a("bücher.z")), "[FATAL problem: UnsupportedCharacter (Value contains unsupported characters) encountered with 'ü']"},
		{create(Set("n.z", "A", 60, "192.0.2.1", "192.0.2.1")), "Duplicate Resource Record: '192.0.2.1'"},
		{batch{Delete(Set("z", "NS", 172800, nameServers...))}, "at least one NS"},
		{create(Set("n.z", "SOA", 60, "x")), "exactly one SOA"},
		{create(MultiValue(Alias("n.z", "A", "a.z", "Z", false), "1")), "should not be an alias rrset"},
		{create(MultiValue(Set("n.z", "CNAME", 60, "x"), "1")), "this type of RRSet is not supported"},
		{create(a("locked.z")), "RRSet with DNS name locked.z., type A is protected"},
		{create(Checked(Weighted(a("n.z"), "1", 1), "nope")), "NoSuchHealthCheck: "},
		{create(Set("n.z", "A", 60)), "InvalidInput: Invalid request: Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords], " +
			"or TrafficPolicyInstanceId], but found none in Change with [Action=CREATE, Name=n.z, Type=A, SetIdentifier=null]"},
		{create(with(Alias("n.z", "A", "a.z", "Z", false), func(s *RecordSet) { s.TTL = new(int64(1)) })), "TrafficPolicyInstanceId], but found more than one"},
		{create(with(a("n.z"), func(s *RecordSet) { s.SetIdentifier = new("1") })), "or AZAffinity], but found none"},
		{create(Geo(Weighted(a("n.z"), "1", 1), "1", "FR")), "or AZAffinity], but found more than one"},
		{create(with(a("n.z"), func(s *RecordSet) { s.Weight = new(int64(1)) })), "Missing field 'SetIdentifier'"},
		{create(a("a.z"), Weighted(a("n.z"), "1", 256)), "InvalidInput: 1 validation error detected: Value '256' at " +
			"'changeBatch.changes.2.member.resourceRecordSet.weight' failed to satisfy constraint: Member must have value less than or equal to 255"},
		{batch{}, "InvalidInput: Invalid XML ; cvc-"},
	}
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		f.Put("Z", a("a.z"), Set("c.z", "CNAME", 60, "x"), Weighted(a("w.z"), "1", 1))
		f.Protect("Z", "locked.z", "A")
		before := f.Sets("Z")
		for _, c := range cases {
			t.Run(c.want[:min(len(c.want), 40)], func(t *testing.T) {
				assert.Contains(t, answer(t, f.change(c.changes...)), c.want)
				assert.Equal(t, before, f.Sets("Z"))
			})
		}
		assert.Len(t, f.Batches(), len(cases))
		assert.Empty(t, f.Commits())
	})
}

func TestEveryFieldIsListedAndCanBeDeleted(t *testing.T) {
	routed := func(name string, edit func(*RecordSet)) RecordSet {
		return with(with(a(name), edit), func(s *RecordSet) { s.SetIdentifier = new("<&>") })
	}
	sets := []RecordSet{
		with(Weighted(a("a.z."), "1", 0), func(s *RecordSet) { s.HealthCheckId = new("check") }),
		Latency(Alias("b.z.", "A", "a.z.", "Z", true), "1", "us-east-1"),
		Failover(a("c.z."), "1", "SECONDARY"), Geo(a("d.z."), "1", "*"), MultiValue(a("e.z."), "1"),
		routed("f.z.", func(s *RecordSet) {
			s.GeoProximityLocation = &types.GeoProximityLocation{Bias: new(int32(-5)), Coordinates: &types.Coordinates{Latitude: new("1.5"), Longitude: new("2")}}
		}),
		routed("g.z.", func(s *RecordSet) {
			s.CidrRoutingConfig = &types.CidrRoutingConfig{CollectionId: new("c"), LocationName: new("l")}
		}),
		routed("h.z.", func(s *RecordSet) {
			s.AZAffinity = &types.AZAffinity{LocationId: new("use1-az1"), LocationType: "AvailabilityZone"}
		}),
		Set("i.z.", "TXT", 0, `"`+strings.Repeat(`\351`, 255)+`" "say \"hi\""`, `""`),
	}
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		f.AddHealthCheck("check")
		f.ShortPages(1)
		require.NoError(t, f.change(many(len(sets), func(i int) types.Change { return Create(sets[i]) })...))
		listed := f.list()
		require.Equal(t, sets, listed)
		require.NoError(t, f.change(many(len(sets), func(i int) types.Change { return Delete(listed[i]) })...))
		assert.Empty(t, f.list())
	})
}

func TestDeleteLeniency(t *testing.T) {
	values, alias := Set("a.z", "A", 60, "192.0.2.1", "192.0.2.2"), Alias("b.z", "A", "dualstack.lb", "ELB", false)
	reordered, bare := Set("a.z", "A", 60, "192.0.2.2", "192.0.2.1"), Alias("b.z", "A", "lb.", "ELB", false)
	for _, other := range []bool{false, true} {
		f := overHTTP(t, Options{Readings: Readings{StrictDelete: other, DeleteIgnoresDualstack: other}})
		f.Put("Z", values, alias)
		assert.Equal(t, other, f.change(Delete(reordered)) != nil)
		assert.Equal(t, other, f.change(Delete(bare)) == nil)
	}
}

func TestProtectionAllowsWhatChangesNothing(t *testing.T) {
	f := overHTTP(t, Options{})
	f.Put("Z", a("a.z"))
	stop := f.Protect("Z", "a.z", "A")
	require.NoError(t, f.change(Upsert(a("a.z"))))
	require.Error(t, f.change(Delete(a("a.z"))))
	stop()
	require.NoError(t, f.change(Delete(a("a.z"))))
}

func TestTheListOfErrorsIsCapped(t *testing.T) {
	deletes := many(5, func(i int) types.Change { return Delete(numbered(i)) })
	for o, want := range map[Options]int{
		{}: 5, {MaxErrors: 1}: 1, {MaxErrors: 4}: 4, {MaxErrors: 9}: 5,
		{MaxErrors: 4, Readings: Readings{FirstErrorOnly: true}}: 1,
	} {
		text := answer(t, overHTTP(t, o).change(deletes...))
		assert.Equal(t, want, strings.Count(text, "it was not found"), "%+v", o)
		assert.Contains(t, text, "n0.z.")
	}
	var legacy *types.InvalidChangeBatch
	require.ErrorAs(t, overHTTP(t, Options{MaxErrors: 2, Readings: Readings{LegacyErrors: true}}).change(deletes...), &legacy)
	assert.Len(t, legacy.Messages, 2)
}

func TestASetOutlivesItsHealthCheck(t *testing.T) {
	f, set := inProcess(t, Options{}), Checked(Failover(a("a.z"), "1", "PRIMARY"), "check")
	f.AddHealthCheck("check")
	require.NoError(t, f.change(Create(set)))
	f.RemoveHealthCheck("check")
	assert.Equal(t, "check", *f.list()[0].HealthCheckId)
	assert.Contains(t, answer(t, f.change(Delete(set), Create(set))), "NoSuchHealthCheck")
	require.NoError(t, f.change(Delete(set)))
}

func TestQuota(t *testing.T) {
	f := inProcess(t, Options{})
	f.Put("Z", many(defaultQuota-3, numbered)...)
	require.NoError(t, f.change(Create(a("last.z"))))
	require.ErrorContains(t, f.change(Create(a("over.z"))), "Exceeded limit MAX_RRSETS_BY_ZONE for zone: Z")
	f.Put("Z", a("seeded.z"))
	require.NoError(t, f.change(Create(a("over.z"))), "seeding past the quota lifts it")
}

func TestCallersShareNoMemoryWithTheZone(t *testing.T) {
	f := inProcess(t, Options{})
	set := a("a.z")
	require.NoError(t, f.change(Create(set)))
	*set.TTL, *f.list()[0].ResourceRecords[0].Value = 1, "edited"
	assert.Equal(t, []RecordSet{a("a.z.")}, f.list())
}

func TestOnCommitSeesEachBatchInOrder(t *testing.T) {
	f := inProcess(t, Options{})
	var seen []string
	f.OnCommit(func(b Batch) {
		if b.Actor == "me" {
			require.NoError(t, f.Apply("rival", "Z", Delete(a("a.z"))))
		}
		seen = append(seen, fmt.Sprint(b.Actor, " ", len(b.Before.Named("a.z")), len(b.After.Named("a.z"))))
	})
	require.Error(t, f.change(Delete(a("a.z"))))
	require.NoError(t, f.change(Create(a("a.z"))))
	assert.Equal(t, []string{"me 0 1", "rival 1 0"}, seen)
	assert.Equal(t, 2, f.Requests("me", OpChange))
	assert.Zero(t, f.Requests("rival", "")+f.Requests("", OpListSets))
	f.Reset()
	assert.Zero(t, f.Requests("", "")+len(f.Batches()))
}

func BenchmarkLargeZone(b *testing.B) {
	sets, sim := many(100_000, numbered), New(Options{})
	zone := sim.AddZone("z")
	sim.Put(zone, sets...)
	b.Run("seed", func(b *testing.B) {
		for b.Loop() {
			fresh := New(Options{})
			fresh.Put(fresh.AddZone("z"), sets...)
		}
	})
	b.Run("page", func(b *testing.B) {
		for b.Loop() {
			cloneSets(sim.Snapshot(zone).from(sim.readings.keyOf(&sets[50_000]), maxSetsPage))
		}
	})
	b.Run("batch", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, sim.Apply("me", zone, Delete(sets[7]), Create(sets[7]), Upsert(sets[70_000])))
			sim.Reset()
		}
	})
}
