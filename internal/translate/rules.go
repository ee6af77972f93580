package translate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Route 53 rejects the sets below without naming the record, so each would fail
// its whole batch until it was found by halving. The rules are those that
// https://github.com/badmintoncryer/cdk-preflight recorded from real deployments.

// dname is a type of external-dns, and not of Route 53.
const dname = "DNAME"

func writableTypes() string {
	return strings.Join(slices.DeleteFunc(record.Types(), func(t string) bool { return t == dname }), ", ")
}

// checkSet says why Route 53 would reject a set whose parts are each well formed.
func checkSet(s record.Set) error {
	const addCheck = "add the annotation webhook-aws-health-check-id"
	uncheckedPrimary := s.Routing.Is(record.Failover) && s.Routing.Role == "PRIMARY" && s.HealthCheck == ""
	switch {
	case s.Type == dname:
		return errors.New("the type DNAME does not exist in Route 53; use a CNAME for each name, or a wildcard CNAME")
	case s.Type == record.NS && s.ID != "":
		return errors.New("an NS record cannot have routing; remove its set identifier and its routing annotations")
	case s.Type == record.NS && strings.HasPrefix(s.Name, "*."):
		return errors.New("an NS record cannot be a wildcard; delegate each name by itself")
	case s.HealthCheck != "" && s.ID == "": // with an identifier, it may yet keep a stored routing that has no annotation
		return fmt.Errorf("a health check needs a routing policy; remove %s, or add set-identifier and a "+
			"policy such as %s", annotation(propHealthCheck), annotation(propWeight))
	case uncheckedPrimary && s.Alias == nil:
		return errors.New("a failover PRIMARY needs a health check; " + addCheck)
	case uncheckedPrimary && (s.Alias.Zone == record.CloudFrontZone || s.Alias.Zone == record.CloudFrontChinaZone):
		return errors.New("a failover PRIMARY needs a health check, because CloudFront has no target health; " +
			addCheck)
	case uncheckedPrimary && !s.Alias.EvaluateHealth:
		return errors.New("a failover PRIMARY alias needs a health check or target health; " +
			addCheck + ", or set webhook-aws-evaluate-target-health to true")
	case s.Routing.Is(record.Geolocation) && s.Routing.Subdivision != "" && s.Routing.Country != "US" &&
		s.Routing.Country != "UA":
		return fmt.Errorf("only the countries US and UA have subdivisions in Route 53; remove %s",
			annotation(propSubdivision))
	}
	for _, value := range s.Values {
		if fix := valueFix(s.Type, value); fix != "" {
			return fmt.Errorf("the %s value %q is not one that Route 53 takes; %s", s.Type, display.Clip(value), fix)
		}
	}
	return nil
}

// valueFix says how to mend a value that DNS allows and Route 53 does not, or returns "".
// The value is spelled as by [record.ParseValue], so its leading fields are all there.
func valueFix(recordType, value string) string {
	switch recordType {
	case "CAA":
		const critical = 128
		if f := strings.Fields(value); number(f[0]) < critical &&
			!slices.Contains([]string{"issue", "issuewild", "iodef"}, f[1]) {
			return "use the tag issue, issuewild or iodef"
		}
	case "NAPTR":
		if strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII }) {
			return "use only ASCII"
		}
	case "HTTPS", "SVCB":
		f := strings.Fields(value)
		has := func(prefix string) bool {
			return slices.ContainsFunc(f[2:], func(param string) bool { return strings.HasPrefix(param, prefix) })
		}
		switch {
		case number(f[0]) > 32767:
			return "use a priority of at most 32767"
		case has("key"):
			return "use only parameters that have a name, such as alpn and port"
		case has("no-default-alpn") && !has("alpn="):
			return "add alpn, or remove no-default-alpn"
		}
	case "SSHFP":
		if hash := number(strings.Fields(value)[1]); hash != 1 && hash != 2 {
			return "use the fingerprint type 1 or 2"
		}
	case "TLSA":
		if f := strings.Fields(value); number(f[0]) > 3 || number(f[1]) > 1 || number(f[2]) > 2 {
			return "use a usage from 0 to 3, a selector of 0 or 1, and a matching type from 0 to 2"
		}
	}
	return ""
}

func number(field string) int {
	n, _ := strconv.Atoi(field) // the field has been parsed before
	return n
}
