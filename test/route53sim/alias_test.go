package route53sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAliasTargets(t *testing.T) {
	to := func(target, zoneID string) RecordSet { return Alias("n.z", "A", target, zoneID, false) }
	checkRulings(t, []ruling{
		{to("D1.CloudFront.net.", cloudFrontZone), ""},
		{to("d1.cloudfront.net", "ELB"), "[Tried to create an alias that targets d1.cloudfront.net., type A in zone ELB, but " + outsideTargetZone + "]"},
		{to("lb.example.net", cloudFrontZone), outsideTargetZone},
		{to("a1.awsglobalaccelerator.com", "Z2BJ6XQ5FK7U4H"), ""},
		{to("a1.awsglobalaccelerator.com", cloudFrontZone), outsideTargetZone},
		{to("s3-website-us-east-1.amazonaws.com", "Z3AQBSTGFYJSTF"), ""},
		{to("s3-website-us-east-1.amazonaws.com", "Z3BJ6K6RIION7M"), outsideTargetZone},
		{to("env.us-east-1.elasticbeanstalk.com", "Z117KPS5GTRQ2G"), ""},
		{to("env.us-east-1.elasticbeanstalk.com", "ELB"), outsideTargetZone},
		{to("n.z", "Z"), targetNotFound + ", RRSet of type A with DNS name n.z. is not permitted as it creates a CNAME or alias loop in the zone."},
		{Alias("n.z", "NS", "z", "Z", false), "contains an alias target, but aliases of that type are forbidden"},
	})
}

func TestWhetherAPrivateZoneRoutesToCloudFront(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		sim := New(Options{Readings: Readings{PrivateCloudFrontAllowed: allowed}})
		err := sim.Apply("me", sim.AddZone("z", Private()), Create(Alias("n.z", "A", "d1.cloudfront.net", cloudFrontZone, false)))
		assert.Equal(t, allowed, err == nil, err)
	}
}

func TestWhetherAnAliasTargetMustExist(t *testing.T) {
	alias := Alias("n.z", "A", "dualstack.lb", "ELB", false)
	for _, must := range []bool{false, true} {
		f := inProcess(t, Options{Readings: Readings{AliasTargetMustExist: must}})
		require.NoError(t, f.change(Create(alias)))
		f.RemoveAliasTarget("LB")
		assert.Equal(t, must, f.change(Upsert(alias)) != nil)
		require.NoError(t, f.change(Delete(alias)))
	}
}
