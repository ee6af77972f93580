package translate

import (
	"errors"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// refusal is an error with a cause. Any other error means that the endpoint is invalid.
type refusal struct {
	cause  plan.Cause
	reason string
}

func (r refusal) Error() string { return r.reason }

func causeOf(err error) plan.Cause {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.cause
	}
	return plan.CauseInvalid
}

// Refused returns the endpoint of a record that cannot be written. It carries
// the error through the controller, and [Translator.ReadChanges] refuses it with that.
func Refused(key record.Key, ep *endpoint.Endpoint, err error) *endpoint.Endpoint {
	s := settings{propRefused: err.Error()}
	if cause := causeOf(err); cause != plan.CauseInvalid {
		s[propRefusedCause] = string(cause)
	}
	return &endpoint.Endpoint{
		DNSName: key.Name, RecordType: key.Type, SetIdentifier: key.ID, Targets: ep.Targets,
		RecordTTL: ep.RecordTTL, Labels: ep.Labels,
		ProviderSpecific: s.properties(),
	}
}

// refusal returns the error that the settings carry, or nil. Users can set any property, so neither part is trusted.
func (s settings) refusal() error {
	reason, refused := s[propRefused]
	if !refused {
		return nil
	}
	r := refusal{plan.CauseInvalid, reason[:min(len(reason), 2048)]}
	if s[propRefusedCause] == string(plan.CauseUnreadable) {
		r.cause = plan.CauseUnreadable
	}
	return r
}
