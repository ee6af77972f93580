package translate

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

var (
	regionPattern      = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
	localZonePattern   = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)
	failoverPattern    = regexp.MustCompile(`^(PRIMARY|SECONDARY)$`)
	continentPattern   = regexp.MustCompile(`^(AF|AN|AS|EU|NA|OC|SA)$`)
	countryPattern     = regexp.MustCompile(`^([A-Z]{2}|\*)$`)
	subdivisionPattern = regexp.MustCompile(`^[A-Z0-9]{1,3}$`)
)

// parseRouting returns the routing that the settings ask for, or nil.
func parseRouting(s settings) (*record.Routing, error) {
	policies := s.policies()
	switch {
	case len(policies) == 0:
		return nil, nil
	case len(policies) > 1:
		return nil, fmt.Errorf("it asks for both %s and %s routing; keep one", policies[0], policies[1])
	}
	const aRegion = "an AWS region, like eu-west-1"
	in, r := &reader{settings: s}, &record.Routing{Policy: policies[0]}
	switch r.Policy {
	case record.Weighted:
		r.Weight = in.number(propWeight, 0, 255)
	case record.Latency:
		r.Region = in.text(propRegion, strings.ToLower, regionPattern, aRegion)
	case record.Failover:
		r.Role = in.text(propFailover, strings.ToUpper, failoverPattern, "PRIMARY or SECONDARY")
	case record.MultiValue:
		in.flag(propMultiValue, true)
	case record.Geolocation:
		// As in the in-tree provider, a continent outranks a country.
		r.Continent = in.text(propContinent, strings.ToUpper, continentPattern, "AF, AN, AS, EU, NA, OC or SA")
		if r.Continent != "" {
			break
		}
		r.Country = in.text(propCountry, strings.ToUpper, countryPattern,
			"a two-letter country code, or * for the default")
		r.Subdivision = in.text(propSubdivision, strings.ToUpper, subdivisionPattern, "a subdivision code, like WA")
		if in.err == nil && r.Country == "" {
			in.err = errors.New("a subdivision needs its country; add " + annotation(propCountry))
		}
	case record.Geoproximity:
		r.Region = in.text(propNearRegion, strings.ToLower, regionPattern, aRegion)
		r.LocalZone = in.text(propNearZone, strings.ToLower, localZonePattern,
			"a Local Zone group, like us-east-1-bue-1")
		r.Latitude, r.Longitude = in.coordinates()
		r.Bias, r.HasBias = int32(in.number(propBias, -99, 99)), true
		places := min(len(r.Region), 1) + min(len(r.LocalZone), 1) + min(len(r.Latitude), 1)
		if in.err == nil && places != 1 {
			in.err = fmt.Errorf("geoproximity needs exactly one of %s, %s and %s",
				annotation(propNearRegion), annotation(propNearZone), annotation(propCoordinates))
		}
	}
	return r, in.err
}

// describeRouting is the reverse of parseRouting. A policy that has no annotation adds nothing.
func describeRouting(r *record.Routing, s settings) {
	if r == nil {
		return
	}
	put := func(property, value string) {
		if value != "" {
			s[property] = value
		}
	}
	switch r.Policy {
	case record.Weighted:
		s[propWeight] = strconv.FormatInt(r.Weight, 10)
	case record.Latency:
		s[propRegion] = r.Region
	case record.Failover:
		s[propFailover] = r.Role
	case record.MultiValue:
		s[propMultiValue] = "true"
	case record.Geolocation:
		put(propContinent, r.Continent)
		put(propCountry, r.Country)
		put(propSubdivision, r.Subdivision)
	case record.Geoproximity:
		put(propNearRegion, r.Region)
		put(propNearZone, r.LocalZone)
		if r.Latitude != "" {
			s[propCoordinates] = record.Degrees(r.Latitude) + "," + record.Degrees(r.Longitude)
		}
		s[propBias] = strconv.Itoa(int(r.Bias))
	}
}

func (r *reader) coordinates() (latitude, longitude string) {
	value, ok := r.settings[propCoordinates]
	if !ok {
		return "", ""
	}
	degrees := func(text string, limit float64) string {
		f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(f) || math.Abs(f) > limit {
			r.fail(propCoordinates, "a latitude and a longitude, like 47.61,-122.33")
		}
		return record.Degrees(strconv.FormatFloat(f, 'f', 2, 64)) // Route 53 takes two decimals
	}
	latitude, longitude, _ = strings.Cut(value, ",")
	return degrees(latitude, 90), degrees(longitude, 180)
}
