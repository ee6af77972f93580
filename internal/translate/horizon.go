package translate

import (
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// The controller knows a record by its name, type and set identifier, and keeps one of each. So under a
// split horizon it is shown the zone as part of the set identifier. No real one has a control character.
const horizonMark = "\tin zone "

// InHorizon makes an endpoint stand for the record in one zone, unless that is "". It returns the endpoint.
func InHorizon(zone string, ep *endpoint.Endpoint) *endpoint.Endpoint {
	if zone != "" {
		ep.SetIdentifier += horizonMark + strings.ToUpper(zone)
	}
	return ep
}

// PlaceOf returns the record that an endpoint stands for, and its zone if it is [InHorizon].
func PlaceOf(ep *endpoint.Endpoint) record.Place {
	key, _ := keyOf(ep)
	return key.In(horizonOf(ep))
}

func horizonOf(ep *endpoint.Endpoint) string {
	_, zone, _ := strings.Cut(ep.SetIdentifier, horizonMark)
	return zone
}

// Kind is that of the draft's records.
func (d *Draft) Kind() record.Key { return d.key.Kind() }

// Zone returns the id of the one zone that the draft is meant for, or "".
func (d *Draft) Zone() string { return route53.TypedZoneID(d.settings[propOnlyZone]) }

// KeepIn gives the draft a zone, in place of one that may have been lost on the way.
func (d *Draft) KeepIn(zone string) { d.settings[propOnlyZone] = zone }

// dropIdleID takes away a set identifier that has no routing, beside a zone: it
// only keeps the controller from merging two objects. A member that is stored keeps its routing.
func (d *Draft) dropIdleID(stored func(record.Key) *record.Set) {
	if d.key.ID == "" || d.Zone() == "" || d.recovery.Lack == LookupFailed || len(d.settings.policies()) > 0 {
		return
	}
	if stored(d.key) == nil && stored(d.key.Kind()) == nil {
		d.key.ID = ""
	}
}
