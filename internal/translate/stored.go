package translate

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Recovery is what became of the aws-* settings that the controller strips from an endpoint.
// The zero value means that it stripped none.
type Recovery struct {
	// Settings is what the endpoint's Kubernetes object has.
	Settings map[string]string
	Lack     Lack
	// Err tells people of the lack.
	Err error
}

// Lack says why the aws-* settings of an endpoint are not known.
type Lack uint8

// The lacks.
const (
	NoLack       Lack = iota
	NoObject          // the endpoint names no Kubernetes object
	NoKubernetes      // the sidecar has no access to Kubernetes
	LookupFailed      // the object could not be read this time
)

// remedies says what each lack is filled with from the stored record.
var remedies = [...]struct {
	healthCheck bool
	// alias is the target health and, while the target is the same, its zone.
	alias bool
	// onlyZone keeps a record in the one zone where it is ours.
	onlyZone bool
	// wait refuses the record while it is not known what is stored.
	wait bool
}{
	NoLack:       {},
	NoObject:     {healthCheck: true},
	NoKubernetes: {healthCheck: true, alias: true, wait: true},
	LookupFailed: {healthCheck: true, alias: true, onlyZone: true, wait: true},
}

// MayBeStripped reports whether the controller may have taken aws-* settings from the endpoint.
// One that lets any through strips none.
func MayBeStripped(ep *endpoint.Endpoint) bool {
	return !slices.ContainsFunc(ep.ProviderSpecific, func(p endpoint.ProviderSpecificProperty) bool {
		return strings.HasPrefix(p.Name, awsPrefix)
	})
}

// Stored is what the zones have under the key of a wanted record.
type Stored struct {
	// Set is a copy of the record, ours if there is one, or nil. Zone is the id of its zone.
	Set  *record.Set
	Zone string
	// OnlyOurs is set if that copy is ours, and no other is.
	OnlyOurs bool
	// Unread is set if no zone that the record belongs in has been read.
	Unread bool
}

// keepStored fills in, from the stored record, the settings that may have been
// lost on the way. Nothing stored is dropped just because it did not arrive.
func (t *Translator) keepStored(d *Draft, key record.Key, s settings, lookUp func() Stored) error {
	lack, lacksRouting := d.recovery.Lack, key.ID != "" && len(s.policies()) == 0
	if lack == NoLack && !lacksRouting {
		return nil
	}
	stored, remedy := lookUp(), remedies[lack]
	if stored.Set == nil {
		switch {
		case stored.Unread && (lacksRouting || remedy.wait):
			return refusal{plan.CauseUnreadable, "its zone has not been read yet"}
		case lacksRouting && lack != NoLack:
			return fmt.Errorf("it has a set identifier, but its routing did not arrive (%w); "+
				"the annotations webhook-aws-*, such as webhook-aws-weight, always do", d.recovery.Err)
		}
		return nil
	}
	if lacksRouting {
		describeRouting(stored.Set.Routing, s)
		if lack != NoLack {
			d.report(key, plan.CauseIgnored, "its routing did not arrive, so the stored one stays (%v); "+
				"the annotations webhook-aws-* always arrive", d.recovery.Err)
		}
	}
	keep := func(property, value string) {
		if _, arrived := s[property]; !arrived && value != "" {
			s[property] = value
		}
	}
	if remedy.healthCheck && key.ID != "" { // a simple record cannot be written with one
		keep(propHealthCheck, stored.Set.HealthCheck)
	}
	if alias, targets := stored.Set.Alias, d.endpoint.Targets; remedy.alias && alias != nil {
		was := t.describe(*stored.Set, stored.Zone)
		keep(propTargetHealth, was[propTargetHealth])
		if len(targets) > 0 && record.Name(alias.Target) == record.Name(slices.Min(targets)) {
			keep(propTargetZone, was[propTargetZone])
		}
	}
	if remedy.onlyZone && stored.OnlyOurs {
		keep(propOnlyZone, stored.Zone)
	}
	return nil
}
