package route53sim

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

//go:embed countries.txt
var countryTable string

var (
	regions    = types.ResourceRecordSetRegion("").Values()
	countries  = readCountries()
	continents = map[string]string{
		"AF": "Africa", "AN": "Antarctica", "AS": "Asia", "EU": "Europe", "NA": "North America", "OC": "Oceania", "SA": "South America",
	}
	// states holds the subdivisions of ISO 3166-2:US.
	states = strings.Fields(`AK AL AR AS AZ CA CO CT DC DE FL GA GU HI IA ID IL IN KS KY LA MA MD ME MI MN MO MP MS
		MT NC ND NE NH NJ NM NV NY OH OK OR PA PR RI SC SD TN TX UM UT VA VI VT WA WI WV WY`)
	oblast         = regexp.MustCompile(`^\d\d$`)
	localZoneGroup = regexp.MustCompile(`^(.+)-[a-z]{3}-\d+$`)
)

// readCountries returns the name of each country that Route 53 knows, by its code.
func readCountries() map[string]string {
	names := map[string]string{"*": "Default"}
	for line := range strings.Lines(countryTable) {
		if code, name, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			names[code] = name
		}
	}
	for _, code := range []string{"BV", "CX", "EH", "HM"} { // cdk-preflight
		delete(names, code)
	}
	return names
}

// placeProblem rejects a region or location that does not exist (cdk-preflight), or returns "".
func placeProblem(set *RecordSet) string {
	var missing string
	switch near := set.GeoProximityLocation; {
	case set.Region != "" && !isRegion(string(set.Region)):
		missing = "region '" + string(set.Region) + "'"
	case set.GeoLocation != nil && !isLocation(set.GeoLocation):
		missing = "location: '" + describeLocation(set.GeoLocation, func(code, _ string) string { return code }) + "'"
	case near != nil && near.AWSRegion != nil && !isRegion(*near.AWSRegion):
		missing = "GeoProximityLocation with AWSRegion = " + *near.AWSRegion
	case near != nil && near.LocalZoneGroup != nil && !isLocalZoneGroup(*near.LocalZoneGroup):
		missing = "GeoProximityLocation with LocalZoneGroup = " + *near.LocalZoneGroup
	default:
		return ""
	}
	return "Cannot find " + missing + "." + noChanges
}

func isRegion(name string) bool { return slices.Contains(regions, types.ResourceRecordSetRegion(name)) }

func isLocalZoneGroup(name string) bool {
	m := localZoneGroup.FindStringSubmatch(name)
	return m != nil && isRegion(m[1])
}

func isLocation(g *types.GeoLocation) bool {
	country := aws.ToString(g.CountryCode)
	switch {
	case g.ContinentCode != nil:
		return continents[*g.ContinentCode] != "" && g.CountryCode == nil && g.SubdivisionCode == nil
	case g.SubdivisionCode != nil:
		return country == "US" && slices.Contains(states, *g.SubdivisionCode) || country == "UA" && oblast.MatchString(*g.SubdivisionCode)
	}
	return countries[country] != ""
}

// describeLocation keeps Route 53's spacing: all but a country begin with a space.
func describeLocation(g *types.GeoLocation, spell func(code, name string) string) (text string) {
	if code := g.CountryCode; code != nil {
		text += "country = " + spell(*code, countries[*code])
	}
	if code := g.ContinentCode; code != nil {
		text += " continent = " + spell(*code, continents[*code])
	}
	if code := g.SubdivisionCode; code != nil {
		text += " subdivision = " + *code
	}
	return text
}

// routingTo describes a geolocation set in a conflict. The brackets do not match at AWS either.
func routingTo(g *types.GeoLocation) string {
	return "routing to [" + describeLocation(g, func(code, name string) string { return fmt.Sprintf("(%s, %s)", code, name) }) + "}"
}
