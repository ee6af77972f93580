package route53sim

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

func TestPlaces(t *testing.T) {
	at := func(continent, country, subdivision string) RecordSet {
		optional := func(code string) *string {
			if code == "" {
				return nil
			}
			return &code
		}
		return with(Geo(a("n.z"), "1", ""), func(s *RecordSet) {
			s.GeoLocation = &types.GeoLocation{ContinentCode: optional(continent), CountryCode: optional(country), SubdivisionCode: optional(subdivision)}
		})
	}
	checkRulings(t, []ruling{
		{at("EU", "", ""), ""},
		{at("", "*", ""), ""},
		{at("", "ZW", ""), ""},
		{at("", "US", "WA"), ""},
		{at("", "UA", "30"), ""},
		{at("XX", "", ""), "[Cannot find location: ' continent = XX'. No changes made.]"},
		{at("", "UK", ""), "Cannot find location: 'country = UK'."},
		{at("", "BV", ""), "Cannot find location: 'country = BV'."},
		{at("", "CA", "ON"), "Cannot find location: 'country = CA subdivision = ON'."},
		{at("", "US", "ZZ"), "Cannot find location"},
		{at("NA", "", "WA"), "Cannot find location: ' continent = NA subdivision = WA'."},
		{at("NA", "US", ""), "Cannot find location"},
		{at("", "", ""), "Cannot find location"},
		{near("1", types.GeoProximityLocation{AWSRegion: new("eu-west-1")}), ""},
		{near("1", types.GeoProximityLocation{AWSRegion: new("eu-west-9")}), "Cannot find GeoProximityLocation with AWSRegion = eu-west-9. No changes made."},
		{near("1", types.GeoProximityLocation{LocalZoneGroup: new("us-east-1-bue-1")}), ""},
		{near("1", types.GeoProximityLocation{LocalZoneGroup: new("us-east-9-bue-1")}), "Cannot find GeoProximityLocation with LocalZoneGroup = us-east-9-bue-1."},
	})
}
