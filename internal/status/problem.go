// Package status says what is wrong. [State.Problems] derives a sidecar's problems from what is wanted, what is
// stored and the last results, and [Doctor] those of the zones alone. The rest are views: the log,
// metrics and events of a [Board], the [Dump], and the tables of the status and explain commands.
package status

import (
	"cmp"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Problem is a reason why a record, a zone or the whole sidecar is not as it should be.
type Problem struct {
	Zone string `json:"zone,omitempty"`
	record.Key
	// Subject tells apart the problems of one place and cause. It is a filter, a health check or an object.
	Subject  string     `json:"subject,omitempty"`
	Cause    plan.Cause `json:"cause"`
	Reason   string     `json:"reason"`
	Resource string     `json:"resource,omitempty"`
	Since    time.Time  `json:"since"`
}

func compare(a, b Problem) int {
	if order := a.Compare(b.Key); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Subject, b.Subject))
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
		attrs = append(attrs, "resource", display.Clip(p.Resource))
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
