package route53sim

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPolicies(t *testing.T) {
	const unsupported = "SetIdentifier 1 cannot be created because this type of RRSet is not supported."
	primary := func(evaluate bool) RecordSet {
		return Failover(Alias("n.z", "A", "lb", "ELB", evaluate), "1", "PRIMARY")
	}
	cidr := with(a("n.z"), func(s *RecordSet) {
		s.SetIdentifier, s.CidrRoutingConfig = new("1"), &types.CidrRoutingConfig{CollectionId: new("c"), LocationName: new("l")}
	})
	checkRulings(t, []ruling{
		{primary(false), "[RRSet with DNS name n.z., type A, SetIdentifier 1 cannot be a primary without EvaluateTargetHealth " +
			"set to true or an associated health check as a secondary would never be returned.]"},
		{primary(true), ""},
		{Checked(primary(false), "check"), ""},
		{Checked(Failover(a("n.z"), "1", "PRIMARY"), "check"), ""},
		{Weighted(Set("n.z", "NS", 60, "ns"), "1", 1), unsupported},
		{Weighted(Set("z", "SOA", 60, "ns. me. 1 1 1 1 1"), "1", 1), unsupported},
		{cidr, ""},
	})
	checkRulings(t, []ruling{
		{cidr, "cannot be created because CIDR RRSet is not supported with private hosted zone."},
		{Geo(a("n.z"), "1", "JP"), ""},
	}, Private())
	assert.Contains(t, answer(t, inProcess(t, Options{}).change(Delete(primary(false)))), "it was not found")
}

func TestOneMemberForALocation(t *testing.T) {
	err := inProcess(t, Options{}).change(Create(Geo(a("n.z"), "1", "JP")), Create(Geo(a("n.z"), "2", "JP")))
	assert.Equal(t, "InvalidChangeBatch: [RRSet with DNS name n.z., type A, SetIdentifier 2, and routing to [country = (JP, Japan)} cannot be created "+
		"because a GEO RRSet with the same name, type and routing to [country = (JP, Japan)} already exists.]", answer(t, err))
}

func TestGroupSizes(t *testing.T) {
	for kind, c := range map[string]struct {
		limit  int
		member func(id string) RecordSet
	}{
		"weighted": {100, func(id string) RecordSet { return Weighted(a("n.z"), id, 1) }},
		"geo-proximity": {30, func(id string) RecordSet {
			return near(id, types.GeoProximityLocation{Coordinates: &types.Coordinates{Latitude: &id, Longitude: &id}})
		}},
	} {
		f := inProcess(t, Options{})
		creates := many(c.limit+1, func(i int) types.Change { return Create(c.member(fmt.Sprint(i))) })
		require.NoError(t, f.change(creates[1:]...))
		require.NoError(t, f.change(Upsert(c.member("1"))), "a full group can be edited")
		assert.Equal(t, "InvalidChangeBatch: [Exceeded limit on number of "+kind+" RRSets for n.z., type A in this zone.]", answer(t, f.change(creates[0])))
	}
}
