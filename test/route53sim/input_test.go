package route53sim

import (
	"math"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

func TestFieldLimits(t *testing.T) {
	at := func(latitude, longitude string) RecordSet {
		return near("1", types.GeoProximityLocation{Coordinates: &types.Coordinates{Latitude: &latitude, Longitude: &longitude}})
	}
	biased := func(bias int32) RecordSet {
		return near("1", types.GeoProximityLocation{AWSRegion: new("us-east-1"), Bias: &bias})
	}
	checkRulings(t, []ruling{
		{at("-90", "180"), ""},
		{at("89.99", "-179.99"), ""},
		{at("95", "0"), `InvalidInput: Invalid XML ; cvc-pattern-valid: Value '95' is not facet-valid with respect to pattern ` +
			`'[-+]?(90|[0-8]{0,1}[0-9](\.[0-9]{0,2})?)' for type 'Latitude'.`},
		{at("90.0", "0"), "for type 'Latitude'"},
		{at("0", "180.0"), "for type 'Longitude'"},
		{at("0", "1.234"), "for type 'Longitude'"},
		{biased(99), ""},
		{biased(-99), ""},
		{biased(100), "cvc-maxInclusive-valid: Value '100' is not facet-valid with respect to maxInclusive '99' for type 'Bias'."},
		{biased(-100), "cvc-minInclusive-valid"},
		{near("1", types.GeoProximityLocation{}), "Longitude]]], but found none in Change with [Action=CREATE, Name=n.z"},
		{with(at("1", "1"), func(s *RecordSet) { s.GeoProximityLocation.AWSRegion = new("us-east-1") }), "Longitude]]], but found more than one"},
		{Weighted(a("n.z"), strings.Repeat("x", 128), 255), ""},
		{Weighted(a("n.z"), strings.Repeat("x", 129), 1), "cvc-maxLength-valid"},
		{Weighted(a("n.z"), "", 1), "'SetIdentifier' is not valid"},
		{Weighted(a("n.z"), "1", -1), "Member must have value greater than or equal to 0"},
		{Failover(a("n.z"), "1", "BACKUP"), "cvc-enumeration-valid: Value 'BACKUP'"},
		{Set("n.z", "TXT", 60, strings.Repeat(`"xx"`, 1000)), ""},
		{Set("n.z", "TXT", 60, strings.Repeat(`"xx"`, 1000)+" "), "with length = '4001'"},
		{Set("n.z", "A", math.MaxInt32, "192.0.2.1"), ""},
		{Set("n.z", "A", math.MaxInt32+1, "192.0.2.1"), "resourceRecordSet.tTL' failed to satisfy constraint: Member must have value less than or equal to 2147483647"},
		{Set("n.z", "DNAME", 60, "x"), "Member must satisfy enum value set: [SOA, A, "},
	})
}
