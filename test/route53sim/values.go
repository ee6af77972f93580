package route53sim

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// The limits of the Developer Guide's "Quotas" and "Supported DNS record types" pages.
const (
	maxSetValues   = 400
	maxStringBytes = 255
)

// valuesProblem says what is wrong with a set's values, or returns "".
func valuesProblem(set *RecordSet) string {
	values := Values(*set)
	if len(values) > maxSetValues {
		return "Cannot have more than 400 records in a RRSet." // cdk-preflight
	}
	for i, value := range values {
		if problem := valueProblem(set.Type, value); problem != "" {
			return fmt.Sprintf("Invalid Resource Record: '%s'", problem)
		}
		if slices.Contains(values[:i], value) {
			return fmt.Sprintf("Duplicate Resource Record: '%s'", value)
		}
	}
	return ""
}

func valueProblem(typ types.RRType, value string) string {
	if kind := syntaxFault(typ, value); kind != "" {
		return fatal(kind, value)
	}
	switch typ {
	case types.RRTypeTxt, types.RRTypeNaptr:
		return nonASCIIProblem(value)
	case types.RRTypeCaa:
		return caaProblem(value)
	}
	return ""
}

// syntaxFault names what is malformed in a value (boto3#1462, aws-cdk#14800, cdk-preflight).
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

// nonASCIIProblem rejects a byte that a text must escape (cdk-preflight).
func nonASCIIProblem(value string) string {
	return unsupported(value, func(c rune) bool { return c >= utf8.RuneSelf })
}

// caaProblem allows a tag of the caller's own only with the critical flag (cdk-preflight).
func caaProblem(value string) string {
	fields := strings.Fields(value)
	if len(fields) < 2 || fields[0] != "0" || slices.Contains([]string{"issue", "issuewild", "iodef"}, strings.ToLower(fields[1])) {
		return ""
	}
	return fatal("CAARRDATAInvalidTag (Invalid tag)", "Only issue/issuewild/iodef is allowed for non critical flags.")
}
