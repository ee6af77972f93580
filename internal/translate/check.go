package translate

import (
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// CheckRequest is what the endpoint of a record says of its health check.
type CheckRequest struct {
	record.Key
	Resource string
	// URL is the annotation webhook-health-check as it was typed, or "".
	URL string
	// Given is the id that the endpoint names. Kept is the stored one, if the endpoint's may have been lost on the way.
	Given, Kept string
	// OnlyZone is the id of the one zone that the record is meant for, or "".
	OnlyZone string
}

// attachCheck lets choose set the health check. arrived is whether the
// settings had an id before the stored one was filled in.
func attachCheck(d *Draft, key record.Key, s settings, arrived bool, choose func(CheckRequest) string) {
	if choose == nil || key.ID == "" && s[propCheckURL] == "" {
		return
	}
	q := CheckRequest{
		Key: key, Resource: d.endpoint.Labels[endpoint.ResourceLabelKey], URL: s[propCheckURL],
		OnlyZone: route53.TypedZoneID(s[propOnlyZone]),
	}
	if arrived {
		q.Given = s[propHealthCheck]
	} else {
		q.Kept = s[propHealthCheck]
	}
	s[propHealthCheck] = choose(q)
}
