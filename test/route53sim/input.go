package route53sim

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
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
	maxSetValues   = 400
	maxValueChars  = 4_000
	maxStringBytes = 255
	maxComment     = 256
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
	for _, c := range b.Changes {
		if element := badElement(c); element != "" {
			return schemaFault(element)
		}
		set := c.ResourceRecordSet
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

func outside[T int32 | int64](n *T, low, high T) bool { return n != nil && (*n < low || *n > high) }

func badLength(s *string, low, high int) bool {
	return s != nil && (utf8.RuneCountInString(*s) < low || utf8.RuneCountInString(*s) > high)
}

// badElement names the first element that the schema forbids, or returns "".
func badElement(c types.Change) string {
	set := c.ResourceRecordSet
	switch {
	case !slices.Contains(c.Action.Values(), c.Action):
		return "Action"
	case set == nil:
		return "ResourceRecordSet"
	case set.Name == nil || badLength(set.Name, 0, 1024):
		return "Name"
	case !slices.Contains(rrTypes, set.Type):
		return "Type"
	case badLength(set.SetIdentifier, 1, 128):
		return "SetIdentifier"
	case outside(set.Weight, 0, 255):
		return "Weight"
	case outside(set.TTL, 0, math.MaxInt32):
		return "TTL"
	case badLength(set.HealthCheckId, 0, 64):
		return "HealthCheckId"
	case set.Failover != "" && !slices.Contains(set.Failover.Values(), set.Failover):
		return "Failover"
	case set.GeoProximityLocation != nil && outside(set.GeoProximityLocation.Bias, -99, 99):
		return "Bias"
	case set.AliasTarget != nil && set.AliasTarget.DNSName == nil:
		return "DNSName"
	case set.AliasTarget != nil && (set.AliasTarget.HostedZoneId == nil || badLength(set.AliasTarget.HostedZoneId, 1, 32)):
		return "HostedZoneId"
	case slices.ContainsFunc(set.ResourceRecords, func(r types.ResourceRecord) bool {
		return r.Value == nil || badLength(r.Value, 0, maxValueChars)
	}):
		return "Value"
	}
	return ""
}

func shapeProblem(set *RecordSet) string {
	const (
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
	}
	return ""
}

// weight is how many times a change counts towards limits and change tokens.
func weight(c types.Change) int {
	if c.Action == types.ChangeActionUpsert {
		return 2
	}
	return 1
}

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

// valuesProblem says what is wrong with a set's values, or returns "".
func valuesProblem(set *RecordSet) string {
	values := Values(*set)
	if len(values) > maxSetValues {
		return "Cannot have more than 400 records in a RRSet."
	}
	for i, value := range values {
		if kind := syntaxFault(set.Type, value); kind != "" {
			return fmt.Sprintf("Invalid Resource Record: '%s'", fatal(kind, value))
		}
		if slices.Contains(values[:i], value) {
			return fmt.Sprintf("Duplicate Resource Record: '%s'", value)
		}
	}
	return ""
}

func syntaxFault(typ types.RRType, value string) string {
	switch typ {
	case types.RRTypeA:
		if addr, err := netip.ParseAddr(value); err != nil || !addr.Is4() {
			return "ARRDATAIllegalIPv4Address (Value is not a valid IPv4 address)"
		}
	case types.RRTypeAaaa:
		if addr, err := netip.ParseAddr(value); err != nil || !addr.Is6() || addr.Zone() != "" {
			return "AAAARRDATAIllegalIPv6Address (Value is not a valid IPv6 address)" // wording invented
		}
	case types.RRTypeMx:
		if !numbersThenHost(value, 1) {
			return "MXRRDATANotTwoFields (MX record doesn't have 2 fields)"
		}
	case types.RRTypeSrv:
		if !numbersThenHost(value, 3) {
			return "SRVRRDATANotFourFields (SRV record doesn't have 4 fields)"
		}
	case types.RRTypeTxt, types.RRTypeSpf:
		return stringsFault(value)
	}
	return ""
}

func numbersThenHost(value string, numbers int) bool {
	fields := strings.Fields(value)
	return len(fields) == numbers+1 && !slices.ContainsFunc(fields[:numbers], func(field string) bool {
		_, err := strconv.ParseUint(field, 10, 16)
		return err != nil
	})
}

// stringsFault checks that a value is one or more quoted strings of legal length.
func stringsFault(value string) string {
	const unquoted = "InvalidCharacterString (Value should be enclosed in quotation marks)"
	quoted, size := false, 0
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '"':
			quoted, size = !quoted, 0
			continue
		case !quoted && c == ' ':
			continue
		case !quoted:
			return unquoted
		case c == '\\':
			if _, ok := octalEscape(value[i:]); ok {
				i += 2
			}
			i++
		}
		if size++; size > maxStringBytes {
			return "CharacterStringTooLong (Value is too long)"
		}
	}
	if quoted || strings.TrimSpace(value) == "" {
		return unquoted
	}
	return ""
}
