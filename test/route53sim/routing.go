package route53sim

import (
	"fmt"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// The limits of the Developer Guide's "Quotas" page.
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

// policyProblem says why a set cannot use its routing policy, or returns "". Unlike
// those of formProblem, these rules spare a DELETE. Their source is cdk-preflight.
func (t *transaction) policyProblem(set *RecordSet) string {
	switch p, alias := policyOf(set), set.AliasTarget; {
	case p.name == "":
	case set.Type == types.RRTypeNs, set.Type == types.RRTypeSoa, p.name == "multivalue" && set.Type == types.RRTypeCname:
		return cannotCreate(set, "because this type of RRSet is not supported")
	case p.name == "cidr" && t.zone.private:
		return cannotCreate(set, "because CIDR RRSet is not supported with private hosted zone")
	case isUncheckedPrimary(set) && alias != nil && !alias.EvaluateTargetHealth:
		return member(set) + " cannot be a primary without EvaluateTargetHealth set to true or an associated health check as a secondary would never be returned."
	case t.OneValuePerWeightedSet && len(set.ResourceRecords) > 1 && (p.name == "weighted" || p.name == "latency"):
		return cannotCreate(set, "as it has more than one resource record") // wording invented
	}
	return ""
}

func isUncheckedPrimary(set *RecordSet) bool {
	return set.Failover == types.ResourceRecordSetFailoverPrimary && set.HealthCheckId == nil
}

// groupProblem says why set cannot join siblings, the other sets of its name and
// type, or returns "".
func groupProblem(set *RecordSet, siblings []*RecordSet) string {
	if len(siblings) == 0 {
		return ""
	}
	p := policyOf(set)
	if p.name == "" { // cli53#257
		return fmt.Sprintf("RRSet with DNS name %s, type %s cannot be created as other RRSets exist with the same name and type.", *set.Name, set.Type)
	}
	for _, sibling := range siblings {
		if problem := clash(set, p, sibling); problem != "" {
			return problem
		}
	}
	// The wording is known for weighted and geoproximity groups (cdk-preflight).
	kind, limit := p.name, maxGroup
	if p.name == "geoproximity" {
		kind, limit = "geo-proximity", maxGeoProximityGroup
	}
	if len(siblings) >= limit {
		return fmt.Sprintf("Exceeded limit on number of %s RRSets for %s, type %s in this zone.", kind, *set.Name, set.Type)
	}
	return ""
}

// clash compares a routed set with one sibling. The wording is known for weighted,
// latency and geolocation sets (external-dns#1411, aws-cli#8241, cdk-preflight), and
// adapted for the rest.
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
	case taken && p.name == "geolocation":
		return cannotCreate(set, "because a GEO RRSet with the same name, type and "+routingTo(set.GeoLocation)+" already exists")
	case taken:
		return cannotCreate(set, "because a "+p.name+" RRSet with the same name, type and location already exists")
	case p.name == "weighted" && set.TTL != nil && sibling.TTL != nil && *set.TTL != *sibling.TTL:
		return cannotCreate(set, "as weighted sets must contain the same TTL")
	}
	return ""
}

func cannotCreate(set *RecordSet, why string) string {
	return member(set) + " cannot be created " + why + "."
}

// member names a routed set as Route 53's errors do.
func member(set *RecordSet) string {
	text := fmt.Sprintf("RRSet with DNS name %s, type %s, SetIdentifier %s", *set.Name, set.Type, *set.SetIdentifier)
	switch {
	case set.Region != "":
		text += ", and Region Name=" + string(set.Region)
	case set.GeoLocation != nil:
		text += ", and " + routingTo(set.GeoLocation)
	}
	return text
}
