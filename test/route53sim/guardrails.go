package route53sim

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// This file follows the Developer Guide's "Change Guardrails for hosted zones". It
// says that an error names the record and the guardrail; the wording is invented.

// NSOcclusionCheck turns on the guardrail that keeps records from under a delegation.
func NSOcclusionCheck() ZoneOption { return guardrail(types.ChangeGuardrailNameNsOcclusionCheck) }

// AliasTargetCheck turns on the guardrail that keeps a set while an alias points to it.
func AliasTargetCheck() ZoneOption { return guardrail(types.ChangeGuardrailNameAliasTargetCheck) }

// ActiveRecordCheck turns on the guardrail that keeps the last set of a name and type while [Sim.Answer] is asked for it.
func ActiveRecordCheck() ZoneOption { return guardrail(types.ChangeGuardrailNameActiveRecordCheck) }

func guardrail(name types.ChangeGuardrailName) ZoneOption {
	return func(z *zone) { z.guardrails = append(z.guardrails, name) }
}

// awsNameServer is the form of Route 53's own name servers. None serves a simulated zone.
var awsNameServer = regexp.MustCompile(`^ns-\d+\.awsdns-(\d+\.(com|net|org|co\.uk)|(cn|us-gov)-\d+\.[a-z.]+)\.$`)

// checkGuardrails judges the net effect of the batch.
func (t *transaction) checkGuardrails() {
	for i, st := range t.steps {
		if t.bySet[st.key][0] != i || st.typ != types.RRTypeNs && len(t.zone.guardrails) == 0 {
			continue
		}
		if name := t.brokenGuardrail(st); name != "" {
			t.fail("RRSet with DNS name %s, type %s was rejected by the change guardrail %s.", *st.set.Name, st.typ, name)
		}
	}
}

func (t *transaction) brokenGuardrail(st step) types.ChangeGuardrailName {
	on := func(name types.ChangeGuardrailName) bool { return slices.Contains(t.zone.guardrails, name) }
	switch set := t.next.get(st.key); {
	case set == nil:
		if on(types.ChangeGuardrailNameAliasTargetCheck) && t.strandsAlias(st) {
			return types.ChangeGuardrailNameAliasTargetCheck
		}
		if on(types.ChangeGuardrailNameActiveRecordCheck) && t.endsAnswers(st) {
			return types.ChangeGuardrailNameActiveRecordCheck
		}
	case slices.ContainsFunc(serversOf(set), isMisspeltServer):
		return types.ChangeGuardrailNameNsFormatCheck
	case !t.zone.private && t.isDelegation(set) && t.dangles(set):
		return types.ChangeGuardrailNameNsDelegationAuthorityCheck
	case on(types.ChangeGuardrailNameNsOcclusionCheck) && t.holds(func(other *RecordSet) bool { return t.hides(set, other) || t.hides(other, set) }):
		return types.ChangeGuardrailNameNsOcclusionCheck
	}
	return ""
}

// holds reports whether any set would match after the batch. It walks the whole zone.
func (t *transaction) holds(match func(*RecordSet) bool) (found bool) {
	t.next.tree.Ascend(func(e entry) bool {
		found = match(e.set)
		return !found
	})
	return found
}

// endsAnswers reports whether a name and type has no set left, though it was queried within 15 minutes and its TTL.
func (t *transaction) endsAnswers(st step) bool {
	recent := 15*time.Minute + min(time.Duration(aws.ToInt64(st.set.TTL))*time.Second, time.Hour)
	return time.Since(t.zone.queried[[2]string{*st.set.Name, string(st.typ)}]) < recent &&
		!slices.ContainsFunc(t.next.at(st.name), func(e entry) bool { return e.typ == st.typ })
}

// strandsAlias reports whether an alias points to a name and type that has no set left.
func (t *transaction) strandsAlias(st step) bool {
	if slices.ContainsFunc(t.next.at(st.name), func(e entry) bool { return e.typ == st.typ }) {
		return false
	}
	return t.holds(func(set *RecordSet) bool {
		alias := set.AliasTarget
		return alias != nil && set.Type == st.typ && *alias.HostedZoneId == t.zone.id && *alias.DNSName == *st.set.Name
	})
}

// serversOf returns the canonical names in an NS set, and none for another type.
func serversOf(set *RecordSet) (servers []string) {
	if set.Type == types.RRTypeNs {
		for _, value := range Values(*set) {
			servers = append(servers, Canonical(value))
		}
	}
	return servers
}

func isMisspeltServer(name string) bool {
	return strings.Contains(name, "awsdns") && !awsNameServer.MatchString(name)
}

func (t *transaction) isDelegation(set *RecordSet) bool {
	return set.Type == types.RRTypeNs && *set.Name != t.zone.name
}

// dangles reports whether a delegation names a server of Route 53 that has no public zone for it.
func (t *transaction) dangles(delegation *RecordSet) bool {
	hosted := false
	for _, z := range t.sim.zones {
		hosted = hosted || z.name == *delegation.Name && !z.private
	}
	return slices.ContainsFunc(serversOf(delegation), func(server string) bool {
		return awsNameServer.MatchString(server) || !hosted && slices.Contains(nameServers, server)
	})
}

// hides reports whether a delegation keeps resolvers from set. Its own DS and glue belong there.
func (t *transaction) hides(delegation, set *RecordSet) bool {
	if !t.isDelegation(delegation) || !within(*set.Name, *delegation.Name) {
		return false
	}
	switch set.Type {
	case types.RRTypeNs, types.RRTypeDs:
		return *set.Name != *delegation.Name
	case types.RRTypeA, types.RRTypeAaaa:
		return !slices.Contains(serversOf(delegation), *set.Name)
	}
	return true
}
