package translate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Marks are what an endpoint shows beside its set. The controller sends an
// update if those of the wanted and the stored endpoint differ.
type Marks struct {
	// OnlyZone is the id of the one zone that the record is in.
	OnlyZone     string
	TakeOverFrom []string
	Protected    bool
	// Rewrite is any text. It has no meaning but to differ.
	Rewrite string
}

// Endpoint returns the canonical endpoint of a set in the zone with the given id, which may be "".
func (t *Translator) Endpoint(s record.Set, zoneID string, marks Marks, labels endpoint.Labels) *endpoint.Endpoint {
	props := t.describe(s, zoneID)
	if marks.OnlyZone != "" {
		props[propOnlyZone] = marks.OnlyZone
	}
	if len(marks.TakeOverFrom) > 0 {
		props[propTakeOverFrom] = strings.Join(marks.TakeOverFrom, ",")
	}
	if marks.Protected {
		props[propProtect] = "true"
	}
	if marks.Rewrite != "" {
		props[propMark] = marks.Rewrite
	}
	ep := &endpoint.Endpoint{
		DNSName: s.Name, RecordType: s.Type, SetIdentifier: s.ID, Labels: labels, ProviderSpecific: props.properties(),
	}
	ep.Targets, ep.RecordTTL = targetsOf(s)
	return ep
}

// Alike reports whether two copies of a record, each in its zone, show as the same endpoint.
func (t *Translator) Alike(a record.Set, zoneA string, b record.Set, zoneB string) bool {
	targetsA, ttlA := targetsOf(a)
	targetsB, ttlB := targetsOf(b)
	return ttlA == ttlB && slices.Equal(targetsA, targetsB) && maps.Equal(t.describe(a, zoneA), t.describe(b, zoneB))
}

func targetsOf(s record.Set) (endpoint.Targets, endpoint.TTL) {
	if s.Alias != nil {
		return endpoint.Targets{record.Name(s.Alias.Target)}, record.DefaultTTL
	}
	return s.CanonicalValues(), endpoint.TTL(s.TTL)
}

// describe returns the canonical properties of a set. Both sides of the
// controller's comparison come from here, so they differ only if the sets do.
// An alias's zone is left out if it is the one that would be found anyway.
func (t *Translator) describe(s record.Set, zoneID string) settings {
	out := settings{}
	describeRouting(s.Routing, out)
	if s.HealthCheck != "" {
		out[propHealthCheck] = s.HealthCheck
		if t.opts.ShownCheck != nil {
			out[propHealthCheck] = t.opts.ShownCheck(s.HealthCheck)
		}
	}
	if s.Alias == nil {
		if s.Type == record.CNAME {
			out[propAlias] = "false"
		}
		return out
	}
	alias := s.Alias.Canonical()
	out[propAlias], out[propTargetHealth] = "true", strconv.FormatBool(alias.EvaluateHealth)
	known := t.aliases.of(alias.Target)
	if alias.Zone != "" && alias.Zone != known && (known != "" || alias.Zone != zoneID) {
		out[propTargetZone] = alias.Zone
	}
	return out
}
