// Package report keeps the problems that stand, and tells of each in the log,
// in a metric, and in an event on the Kubernetes object that it concerns.
package status

import (
	"cmp"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Problem is a reason why a record, a zone or the whole sidecar is not as it should be.
type Problem struct {
	Zone string `json:"zone,omitempty"`
	record.Key
	Cause    plan.Cause `json:"cause"`
	Reason   string     `json:"reason"`
	Resource string     `json:"resource,omitempty"`
	Since    time.Time  `json:"since"`
}

func compare(a, b Problem) int {
	return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Cause, b.Cause))
}

func (p Problem) attrs() []any {
	attrs := []any{"cause", p.Cause}
	if p.Zone != "" {
		attrs = append(attrs, "zone", p.Zone)
	}
	if p.Key != (record.Key{}) {
		attrs = append(attrs, KeyAttrs(p.Key)...)
	}
	if p.Resource != "" {
		attrs = append(attrs, "resource", Clip(p.Resource))
	}
	return attrs
}

// KeyAttrs returns the log attributes of a record.
func KeyAttrs(key record.Key) []any {
	if key.ID == "" {
		return []any{"name", key.Name, "type", key.Type}
	}
	return []any{"name", key.Name, "type", key.Type, "set", key.ID}
}

// Clip shortens a user's text for a message.
func Clip(s string) string {
	const limit = 256
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}
