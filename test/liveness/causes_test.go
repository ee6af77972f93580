package liveness

import (
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// checkCause demands that a name's fault tells of something that stands, or stood, in its way.
func (c *checker) checkCause(n *name, p status.Problem, before status.Dump) {
	says := func(text string) bool { return strings.Contains(p.Reason, text) }
	isHolders := n.fate == held || n.fate == released || n.fate == vacated
	var right bool
	switch p.Cause {
	case plan.CauseForeign:
		right = isHolders && says(holder)
	case plan.CauseRejected:
		explains := func(o *name) bool {
			return o.zone == n.zone && ((o.denied || o.zone.denied) && says("route53:ChangeResourceRecordSets") ||
				o.healthCheck != "" && says("health check") || o.zone.full && says("MAX_RRSETS_BY_ZONE"))
		}
		blamesBatch := says("rejected its batch") || says("behind a batch")
		right = n.fate != held && (explains(n) || blamesBatch && slices.ContainsFunc(c.names, explains))
	case plan.CauseUnreadable:
		right = !isLoaded(before, n.zone)
	case plan.CauseQueued:
		right = n.fate != held && !c.isKnownToDeny(n.zone) || n.fate == vacated && says("read afresh")
	}
	if !right {
		c.offend("cause", "%s has the fault %s: %s", n, p.Cause, p.Reason)
	}
}

// isKnownToDeny reports whether a zone denies every write, and had denied this process one before the latest sync.
func (c *checker) isKnownToDeny(z *zone) bool {
	return z.denied && c.tried[z] && (c.mend == 0 || c.sync < c.mend)
}
