package translate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// The provider-specific properties, as /adjustendpoints and /records spell them.
const (
	propAlias        = "alias"
	propTargetZone   = "aws/target-hosted-zone"
	propOnlyZone     = "aws/hosted-zone-id"
	propTargetHealth = "aws/evaluate-target-health"
	propHealthCheck  = "aws/health-check-id"
	propWeight       = "aws/weight"
	propRegion       = "aws/region"
	propFailover     = "aws/failover"
	propContinent    = "aws/geolocation-continent-code"
	propCountry      = "aws/geolocation-country-code"
	propSubdivision  = "aws/geolocation-subdivision-code"
	propNearRegion   = "aws/geoproximity-region"
	propNearZone     = "aws/geoproximity-local-zone-group"
	propCoordinates  = "aws/geoproximity-coordinates"
	propBias         = "aws/geoproximity-bias"
	propMultiValue   = "aws/multi-value-answer"
	propTakeOverFrom = "webhook/take-over-from"
	propCheckURL     = "webhook/health-check"
	propProtect      = "webhook/protect"
	// propOwnAlias outranks propAlias, of which some controllers pass on only "true".
	propOwnAlias = "webhook/alias"

	// propMark makes the two sides of a record differ, so that the controller sends an update.
	propMark = "webhook/route53-rewrite"
	// propRefused carries the reason for a refusal from the adjust to the apply. The
	// endpoint cannot just be left out: the controller would then delete its record.
	propRefused = "webhook/route53-refused"
	// propRefusedCause goes with it, unless the cause is that the endpoint is invalid.
	propRefusedCause = "webhook/route53-refused-cause"

	awsPrefix     = "aws/"
	webhookPrefix = "webhook/aws-"
)

// policyOf says which routing policy each routing property belongs to.
var policyOf = map[string]record.Policy{
	propWeight: record.Weighted, propRegion: record.Latency, propFailover: record.Failover,
	propMultiValue: record.MultiValue,
	propContinent:  record.Geolocation, propCountry: record.Geolocation, propSubdivision: record.Geolocation,
	propNearRegion: record.Geoproximity, propNearZone: record.Geoproximity,
	propCoordinates: record.Geoproximity, propBias: record.Geoproximity,
}

// settings has an endpoint's properties by their canonical names, with spaces trimmed.
type settings map[string]string

// settingsOf merges the recovered properties, those that arrived, and those
// that arrived as webhook/aws-*. A later source wins.
func settingsOf(ep *endpoint.Endpoint, recovered map[string]string) settings {
	s, overrides := settings{}, settings{}
	for name, value := range recovered {
		s[strings.ToLower(name)] = strings.TrimSpace(value)
	}
	if len(s) < len(recovered) { // two names differ only in case, and the same one must win every time
		for _, name := range slices.Sorted(maps.Keys(recovered)) {
			s[strings.ToLower(name)] = strings.TrimSpace(recovered[name])
		}
	}
	for _, p := range ep.ProviderSpecific {
		name, value := strings.ToLower(strings.TrimSpace(p.Name)), strings.TrimSpace(p.Value)
		if rest, ok := strings.CutPrefix(name, webhookPrefix); ok {
			overrides[awsPrefix+rest] = value
		} else {
			s[name] = value
		}
	}
	if chosen := overrides.policies(); len(chosen) > 0 {
		maps.DeleteFunc(s, func(name, _ string) bool {
			return policyOf[name] != "" && !slices.Contains(chosen, policyOf[name])
		})
	}
	maps.Copy(s, overrides)
	return s
}

// aliasProperty returns the property that chooses between a CNAME and an alias.
func (s settings) aliasProperty() string {
	if s[propOwnAlias] != "" {
		return propOwnAlias
	}
	return propAlias
}

// policies returns the routing policies that the settings ask for.
func (s settings) policies() []record.Policy {
	var found []record.Policy
	for name, value := range s {
		if on, err := parseBool(value); name == propMultiValue && err == nil && !on {
			continue
		}
		if policy := policyOf[name]; policy != "" && !slices.Contains(found, policy) {
			found = append(found, policy)
		}
	}
	slices.Sort(found)
	return found
}

// unknown returns the first aws/* or webhook/* property that means nothing, or "".
// Another webhook's are passed over, so one of those counts only if it is nearly ours.
func (s settings) unknown() string {
	known := []string{propTargetZone, propOnlyZone, propTargetHealth, propHealthCheck}
	ours := []string{propTakeOverFrom, propCheckURL, propProtect, propOwnAlias}
	first := ""
	for name := range s {
		isNear := func(our string) bool { return levenshtein.ComputeDistance(name, our) <= 2 }
		misspelt := strings.HasPrefix(name, awsPrefix) && policyOf[name] == "" && !slices.Contains(known, name) ||
			strings.HasPrefix(name, "webhook/") && !slices.Contains(ours, name) && slices.ContainsFunc(ours, isNear)
		if misspelt && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func (s settings) takeOverFrom() []string {
	var owners []string
	for owner := range strings.SplitSeq(s[propTakeOverFrom], ",") {
		owner = strings.TrimSpace(owner)
		if owner != "" {
			owners = append(owners, owner)
		}
	}
	return owners
}

func (s settings) properties() endpoint.ProviderSpecific {
	var out endpoint.ProviderSpecific
	for name, value := range s {
		out = append(out, endpoint.ProviderSpecificProperty{Name: name, Value: value})
	}
	slices.SortFunc(out, func(a, b endpoint.ProviderSpecificProperty) int { return strings.Compare(a.Name, b.Name) })
	return out
}

func parseBool(value string) (bool, error) {
	value = strings.ToLower(value)
	switch value {
	case "yes", "on":
		return true, nil
	case "no", "off":
		return false, nil
	}
	return strconv.ParseBool(value)
}

// annotation returns the name by which users know a property.
func annotation(property string) string { return strings.Replace(property, "/", "-", 1) }
