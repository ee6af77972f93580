package route53sim

import (
	"fmt"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	maxGroup             = 100
	maxGeoProximityGroup = 30
)

// policy is a routing policy as one set uses it.
type policy struct {
	name  string
	value any
	// place is what no two members of a group may share, or nil.
	place any
}

// policies returns the policies that a set names. A valid set has at most one.
func policies(set *RecordSet) (found []policy) {
	if set.Weight != nil {
		found = append(found, policy{"weighted", set.Weight, nil})
	}
	if set.Region != "" {
		found = append(found, policy{"latency", set.Region, set.Region})
	}
	if set.Failover != "" {
		found = append(found, policy{"failover", set.Failover, set.Failover})
	}
	if set.GeoLocation != nil {
		found = append(found, policy{"geolocation", set.GeoLocation, set.GeoLocation})
	}
	if set.MultiValueAnswer != nil && *set.MultiValueAnswer {
		found = append(found, policy{"multivalue", true, nil})
	}
	if g := set.GeoProximityLocation; g != nil {
		found = append(found, policy{"geoproximity", g, []any{g.AWSRegion, g.LocalZoneGroup, g.Coordinates}})
	}
	if set.CidrRoutingConfig != nil {
		found = append(found, policy{"cidr", set.CidrRoutingConfig, set.CidrRoutingConfig})
	}
	if set.AZAffinity != nil {
		found = append(found, policy{"az-affinity", set.AZAffinity, set.AZAffinity})
	}
	return found
}

// policyOf returns a valid set's policy, which is the zero one for a simple set.
func policyOf(set *RecordSet) policy {
	if found := policies(set); len(found) > 0 {
		return found[0]
	}
	return policy{}
}

// routingProblem says why set cannot join siblings, the other sets of its name
// and type, or returns "".
func (r Readings) routingProblem(set *RecordSet, siblings []*RecordSet) string {
	p := policyOf(set)
	if p.name == "" {
		if len(siblings) > 0 {
			return fmt.Sprintf("RRSet with DNS name %s, type %s cannot be created as other RRSets exist with the same name and type.", *set.Name, set.Type)
		}
		return ""
	}
	switch {
	case p.name == "multivalue" && set.AliasTarget != nil:
		return "Multivalue answer rrset should not be an alias rrset. No changes made."
	case p.name == "multivalue" && set.Type == types.RRTypeCname:
		return cannotCreate(set, "because this type of RRSet is not supported")
	case r.OneValuePerWeightedSet && len(set.ResourceRecords) > 1 && (p.name == "weighted" || p.name == "latency"):
		return cannotCreate(set, "as it has more than one resource record") // wording invented
	case len(siblings) >= maxGroup, p.name == "geoproximity" && len(siblings) >= maxGeoProximityGroup:
		return cannotCreate(set, "as too many RRSets have the same name and type") // wording invented
	}
	for _, sibling := range siblings {
		if problem := clash(set, p, sibling); problem != "" {
			return problem
		}
	}
	return ""
}

// clash compares a routed set with one sibling. The wording is known for weighted
// and latency sets, and adapted for the rest.
func clash(set *RecordSet, p policy, sibling *RecordSet) string {
	other := policyOf(sibling)
	mixed, taken := other.name != p.name, p.place != nil && reflect.DeepEqual(p.place, other.place)
	switch {
	case mixed && p.name == "latency":
		return cannotCreate(set, "because a non-latency RRSet with the same name and type already exists")
	case mixed:
		return cannotCreate(set, "as a non-"+p.name+" set exists with the same name and type")
	case taken && p.name == "latency":
		return cannotCreate(set, "because a latency RRSet with the same name, type and region already exists")
	case taken:
		return cannotCreate(set, "because a "+p.name+" RRSet with the same name, type and location already exists")
	case p.name == "weighted" && set.TTL != nil && sibling.TTL != nil && *set.TTL != *sibling.TTL:
		return fmt.Sprintf("RRSet with DNS name %s and type %s, SetIdentifier %s cannot be created as weighted sets must contain the same TTL.",
			*set.Name, set.Type, *set.SetIdentifier)
	}
	return ""
}

func cannotCreate(set *RecordSet, why string) string {
	region := ""
	if set.Region != "" {
		region = ", and Region Name=" + string(set.Region)
	}
	return fmt.Sprintf("RRSet with DNS name %s, type %s, SetIdentifier %s%s cannot be created %s.", *set.Name, set.Type, *set.SetIdentifier, region, why)
}
