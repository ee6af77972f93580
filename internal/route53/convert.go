package route53

import (
	"unique"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// aliases has those that were read last. Many names point at one load balancer.
var aliases, _ = lru.New[record.Alias, *record.Alias](1 << 10) // fails only for a size below 1

func shared(a record.Alias) *record.Alias {
	known, ok := aliases.Get(a)
	if !ok {
		known = new(a)
		aliases.Add(a, known)
	}
	return known
}

func fromSDK(in *types.ResourceRecordSet) record.Set {
	s := record.Set{
		Key: record.Key{
			Name: record.Name(aws.ToString(in.Name)), Type: unique.Make(string(in.Type)).Value(),
			ID: aws.ToString(in.SetIdentifier),
		},
		TTL: aws.ToInt64(in.TTL), Routing: routingFromSDK(in),
		HealthCheck: aws.ToString(in.HealthCheckId), TrafficPolicy: in.TrafficPolicyInstanceId != nil,
	}
	for _, value := range in.ResourceRecords {
		s.Values = append(s.Values, aws.ToString(value.Value))
	}
	if a := in.AliasTarget; a != nil {
		s.Alias = shared(record.Alias{
			Target: aws.ToString(a.DNSName), Zone: ZoneID(aws.ToString(a.HostedZoneId)),
			EvaluateHealth: a.EvaluateTargetHealth,
		})
	}
	return s
}

func routingFromSDK(in *types.ResourceRecordSet) *record.Routing {
	if in.SetIdentifier == nil {
		return nil
	}
	r := &record.Routing{}
	switch {
	case in.Weight != nil:
		r.Policy, r.Weight = record.Weighted, *in.Weight
	case in.Region != "":
		r.Policy, r.Region = record.Latency, string(in.Region)
	case in.Failover != "":
		r.Policy, r.Role = record.Failover, string(in.Failover)
	case in.GeoLocation != nil:
		g := in.GeoLocation
		r.Policy = record.Geolocation
		r.Continent = aws.ToString(g.ContinentCode)
		r.Country = aws.ToString(g.CountryCode)
		r.Subdivision = aws.ToString(g.SubdivisionCode)
	case in.GeoProximityLocation != nil:
		g := in.GeoProximityLocation
		r.Policy = record.Geoproximity
		r.Region = aws.ToString(g.AWSRegion)
		r.LocalZone = aws.ToString(g.LocalZoneGroup)
		r.Bias, r.HasBias = aws.ToInt32(g.Bias), g.Bias != nil
		if g.Coordinates != nil {
			r.Latitude = aws.ToString(g.Coordinates.Latitude)
			r.Longitude = aws.ToString(g.Coordinates.Longitude)
		}
	case in.CidrRoutingConfig != nil:
		r.Policy = record.CIDR
		r.LocationKind = aws.ToString(in.CidrRoutingConfig.CollectionId)
		r.Location = aws.ToString(in.CidrRoutingConfig.LocationName)
	case in.AZAffinity != nil:
		r.Policy = record.AZAffinity
		r.LocationKind = string(in.AZAffinity.LocationType)
		r.Location = aws.ToString(in.AZAffinity.LocationId)
	case aws.ToBool(in.MultiValueAnswer):
		r.Policy = record.MultiValue
	default:
		r.Policy = "unknown" // newer than the SDK: Route 53 rejects any change to it
	}
	return r
}

func toSDK(s record.Set) *types.ResourceRecordSet {
	out := &types.ResourceRecordSet{
		Name: aws.String(s.Name + "."), Type: types.RRType(s.Type), SetIdentifier: optional(s.ID),
		HealthCheckId: optional(s.HealthCheck),
	}
	if a := s.Alias; a != nil {
		out.AliasTarget = &types.AliasTarget{
			DNSName: &a.Target, HostedZoneId: &a.Zone, EvaluateTargetHealth: a.EvaluateHealth,
		}
	} else {
		out.TTL = &s.TTL
		for _, value := range s.Values {
			out.ResourceRecords = append(out.ResourceRecords, types.ResourceRecord{Value: &value})
		}
	}
	if s.Routing != nil {
		routingToSDK(*s.Routing, out)
	}
	return out
}

func routingToSDK(r record.Routing, out *types.ResourceRecordSet) {
	switch r.Policy {
	case record.Weighted:
		out.Weight = &r.Weight
	case record.Latency:
		out.Region = types.ResourceRecordSetRegion(r.Region)
	case record.Failover:
		out.Failover = types.ResourceRecordSetFailover(r.Role)
	case record.Geolocation:
		out.GeoLocation = &types.GeoLocation{
			ContinentCode: optional(r.Continent), CountryCode: optional(r.Country),
			SubdivisionCode: optional(r.Subdivision),
		}
	case record.Geoproximity:
		out.GeoProximityLocation = &types.GeoProximityLocation{
			AWSRegion: optional(r.Region), LocalZoneGroup: optional(r.LocalZone),
		}
		if r.HasBias {
			out.GeoProximityLocation.Bias = &r.Bias
		}
		if r.Latitude != "" {
			out.GeoProximityLocation.Coordinates = &types.Coordinates{Latitude: &r.Latitude, Longitude: &r.Longitude}
		}
	case record.CIDR:
		out.CidrRoutingConfig = &types.CidrRoutingConfig{CollectionId: &r.LocationKind, LocationName: &r.Location}
	case record.AZAffinity:
		out.AZAffinity = &types.AZAffinity{
			LocationType: types.AZAffinityLocationType(r.LocationKind), LocationId: optional(r.Location),
		}
	case record.MultiValue:
		out.MultiValueAnswer = aws.Bool(true)
	}
}
