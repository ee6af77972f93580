package route53sim

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// This file holds the checks that do not depend on what a zone holds. The limits
// are those of the Developer Guide's "Quotas" page and of the service model.
const (
	maxBatchValues = 1_000
	maxBatchChars  = 32_000
	maxValueChars  = 4_000
	maxComment     = 256
	maxIdentifier  = 128
	maxWeight      = 255
	maxBias        = 99
)

var rrTypes = types.RRType("").Values()

// checkInput finds the faults that are answered InvalidInput, ahead of any conflict.
func checkInput(b Batch) error {
	if len(b.Changes) == 0 {
		return invalidInput("Invalid XML ; cvc-complex-type.2.4.b: The content of element 'Changes' is not complete.")
	}
	if utf8.RuneCountInString(b.Comment) > maxComment {
		return schemaFault("Comment")
	}
	for i, c := range b.Changes {
		if element := badElement(c); element != "" {
			return schemaFault(element)
		}
		set := c.ResourceRecordSet
		if problem := facetProblem(set); problem != "" {
			return invalidInput("Invalid XML ; %s", problem)
		}
		if value, member, must := brokenConstraint(set); member != "" {
			return invalidInput("1 validation error detected: Value '%v' at 'changeBatch.changes.%d.member.resourceRecordSet.%s' failed to satisfy constraint: Member must %s",
				value, i+1, member, must)
		}
		if problem := shapeProblem(set); problem != "" {
			return invalidInput("Invalid request: %s in Change with [Action=%s, Name=%s, Type=%s, SetIdentifier=%s]",
				problem, c.Action, *set.Name, set.Type, cmp.Or(aws.ToString(set.SetIdentifier), "null"))
		}
	}
	return nil
}

func schemaFault(element string) error {
	// Wording invented after "cvc-".
	return invalidInput("Invalid XML ; cvc-type.3.1.3: The value of element '%s' is not valid.", element)
}

func badLength(s *string, low, high int) bool {
	return s != nil && (utf8.RuneCountInString(*s) < low || utf8.RuneCountInString(*s) > high)
}

// badElement names the first element that the schema forbids in words that are not known, or returns "".
func badElement(c types.Change) string {
	set := c.ResourceRecordSet
	switch {
	case !slices.Contains(c.Action.Values(), c.Action):
		return "Action"
	case set == nil:
		return "ResourceRecordSet"
	case set.Name == nil || badLength(set.Name, 0, 1024):
		return "Name"
	case badLength(set.SetIdentifier, 1, math.MaxInt):
		return "SetIdentifier"
	case badLength(set.HealthCheckId, 0, 64):
		return "HealthCheckId"
	case set.AliasTarget != nil && set.AliasTarget.DNSName == nil:
		return "DNSName"
	case set.AliasTarget != nil && (set.AliasTarget.HostedZoneId == nil || badLength(set.AliasTarget.HostedZoneId, 1, 32)):
		return "HostedZoneId"
	case slices.ContainsFunc(set.ResourceRecords, func(r types.ResourceRecord) bool { return r.Value == nil }):
		return "Value"
	}
	return ""
}

// facetProblem says which limit of the XML schema a set breaks (cdk-preflight), or returns "".
func facetProblem(set *RecordSet) string {
	if badLength(set.SetIdentifier, 0, maxIdentifier) {
		return tooLong(*set.SetIdentifier, maxIdentifier, "ResourceRecordSetIdentifier")
	}
	if set.Failover != "" && !slices.Contains(set.Failover.Values(), set.Failover) {
		return fmt.Sprintf("cvc-enumeration-valid: Value '%s' is not facet-valid with respect to enumeration '[PRIMARY, SECONDARY]'.", set.Failover)
	}
	for _, record := range set.ResourceRecords {
		if badLength(record.Value, 0, maxValueChars) {
			return tooLong(*record.Value, maxValueChars, "RData")
		}
	}
	switch g := set.GeoProximityLocation; {
	case g == nil:
	case aws.ToInt32(g.Bias) > maxBias:
		return facet("maxInclusive", *g.Bias, maxBias, "Bias")
	case aws.ToInt32(g.Bias) < -maxBias:
		return facet("minInclusive", *g.Bias, -maxBias, "Bias")
	case g.Coordinates != nil:
		return cmp.Or(latitude.problem(g.Coordinates.Latitude), longitude.problem(g.Coordinates.Longitude))
	}
	return ""
}

func facet(name string, value, limit any, typ string) string {
	return fmt.Sprintf("cvc-%s-valid: Value '%v' is not facet-valid with respect to %[1]s '%[3]v' for type '%s'.", name, value, limit, typ)
}

func tooLong(value string, limit int, typ string) string {
	return fmt.Sprintf("cvc-maxLength-valid: Value '%s' with length = '%d' is not facet-valid with respect to maxLength '%d' for type '%s'.",
		value, utf8.RuneCountInString(value), limit, typ)
}

// pattern is a string type of the XML schema.
type pattern struct {
	typ, text string
	whole     *regexp.Regexp
}

func newPattern(typ, text string) pattern {
	return pattern{typ, text, regexp.MustCompile("^(?:" + text + ")$")}
}

// Coordinates have at most two decimals, and 90 and 180 have none.
var (
	latitude  = newPattern("Latitude", `[-+]?(90|[0-8]{0,1}[0-9](\.[0-9]{0,2})?)`)
	longitude = newPattern("Longitude", `[-+]?(180|(1[0-7][0-9]|[0-9]{1,2})(\.[0-9]{0,2})?)`) // wording invented
)

func (p pattern) problem(value *string) string {
	if p.whole.MatchString(aws.ToString(value)) {
		return ""
	}
	return facet("pattern", aws.ToString(value), p.text, p.typ)
}

// brokenConstraint finds a member that the service model forbids (cdk-preflight,
// caddy-dns/route53#17). If there is none, member is "".
func brokenConstraint(set *RecordSet) (value any, member, must string) {
	if !slices.Contains(rrTypes, set.Type) {
		return set.Type, "type", "satisfy enum value set: " + strings.ReplaceAll(fmt.Sprint(rrTypes), " ", ", ")
	}
	if must := rangeProblem(set.Weight, maxWeight); must != "" {
		return *set.Weight, "weight", must
	}
	if must := rangeProblem(set.TTL, math.MaxInt32); must != "" {
		return *set.TTL, "tTL", must
	}
	return nil, "", ""
}

func rangeProblem(n *int64, limit int64) string {
	switch {
	case aws.ToInt64(n) < 0:
		return "have value greater than or equal to 0"
	case aws.ToInt64(n) > limit:
		return fmt.Sprint("have value less than or equal to ", limit)
	}
	return ""
}

// shapeProblem says which fields do not go together (community.aws#800, boto3#2240, cdk-preflight).
func shapeProblem(set *RecordSet) string {
	const (
		place   = "Expected exactly one of [AWSRegion, LocalZoneGroup, or at least one of [Coordinates, or all of [Latitude, and Longitude]]], but found "
		data    = "Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords], or TrafficPolicyInstanceId], but found "
		routing = "Expected exactly one of [Weight, Region, Failover, GeoLocation, MultiValueAnswer, GeoProximityLocation, CidrRoutingConfig, or AZAffinity], but found "
	)
	hasTTL, hasValues, routes := set.TTL != nil, len(set.ResourceRecords) > 0, len(policies(set))
	switch {
	case set.AliasTarget != nil && (hasTTL || hasValues):
		return data + "more than one"
	case set.AliasTarget == nil && (!hasTTL || !hasValues):
		return data + "none"
	case routes > 1:
		return routing + "more than one"
	case routes == 0 && set.SetIdentifier != nil:
		return routing + "none"
	case routes == 1 && set.SetIdentifier == nil:
		return "Missing field 'SetIdentifier'"
	case set.GeoProximityLocation != nil && places(set.GeoProximityLocation) > 1:
		return place + "more than one"
	case set.GeoProximityLocation != nil && places(set.GeoProximityLocation) == 0:
		return place + "none"
	}
	return ""
}

func places(g *types.GeoProximityLocation) (n int) {
	for _, given := range []bool{g.AWSRegion != nil, g.LocalZoneGroup != nil, g.Coordinates != nil} {
		if given {
			n++
		}
	}
	return n
}

// weight is how many times a change counts towards limits and change tokens.
func weight(c types.Change) int {
	if c.Action == types.ChangeActionUpsert {
		return 2
	}
	return 1
}

// sizeProblems applies the limits of one request (dnscontrol#908, #1114).
func sizeProblems(changes []types.Change) (problems []string) {
	var values, chars int
	for _, c := range changes {
		values += weight(c) * max(len(c.ResourceRecordSet.ResourceRecords), 1)
		for _, record := range c.ResourceRecordSet.ResourceRecords {
			chars += weight(c) * len(*record.Value)
		}
	}
	if values > maxBatchValues {
		problems = append(problems, "Number of records limit of 1000 exceeded.")
	}
	if chars > maxBatchChars {
		problems = append(problems, "RDATA character limit of 32000 exceeded.")
	}
	return problems
}
