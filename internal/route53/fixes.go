package route53

import (
	"regexp"
	"strings"
)

// fixes has what to do about a rejection, by a text that it contains. AWS promises that a
// guardrail's name is in its message (Developer Guide, "Change Guardrails for hosted zones").
var fixes = [][2]string{
	{"ACTIVE_RECORD_CHECK", "the zone's guardrail ACTIVE_RECORD_CHECK keeps a record while anyone queries it, " +
		"and each query, a monitor's included, keeps the change refused for up to an hour more: " +
		"stop the queries, or turn the guardrail off"},
	{"ALIAS_TARGET_CHECK", "the zone's guardrail ALIAS_TARGET_CHECK keeps a record while an alias points at it: " +
		"remove that alias first"},
	{"NS_OCCLUSION_CHECK", "the zone's guardrail NS_OCCLUSION_CHECK allows no record at or under a delegation: " +
		"remove one of the two, or manage the delegated zone"},
	{"ACTIVE_DELEGATION_CHECK", "the zone's guardrail ACTIVE_DELEGATION_CHECK keeps a delegation that is in use: " +
		"want it again, or turn the guardrail off"},
	{"NS_FORMAT_CHECK", "the guardrail NS_FORMAT_CHECK takes a name server for misspelt: correct the targets"},
	{"NS_DELEGATION_AUTHORITY_CHECK", "the guardrail NS_DELEGATION_AUTHORITY_CHECK finds no such zone on those " +
		"name servers: make the zone first, and copy its NS record"},
	{"is protected and cannot be changed", "remove the record set's protection in Route 53"},
	{"MAX_RRSETS_BY_ZONE", "the zone is at its quota of record sets, of which a record and its claim take two: " +
		"ask AWS to raise it, or remove what `webhook doctor` lists as orphans"},
}

var unknownCheck = regexp.MustCompile(`(?i)no ?(such)? ?health ?check|health ?check.* (not exist|not found)`)

func fixFor(message string) string {
	for _, f := range fixes {
		if strings.Contains(message, f[0]) {
			return f[1]
		}
	}
	if unknownCheck.MatchString(message) {
		return "check the id in the annotation aws-health-check-id, and that this check exists"
	}
	return ""
}
