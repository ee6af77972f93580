package liveness

import (
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func (n *name) setID() string {
	if n.shape == weighted || n.shape == latency {
		return "member"
	}
	return ""
}

func (n *name) types() []string {
	if n.shape == alias {
		return []string{"A", "AAAA"}
	}
	return []string{"A"}
}

// claimName is as the harness's controller has it.
func (n *name) claimName(recordType string) string {
	if n.shape == alias && recordType == "A" {
		recordType = "CNAME"
	}
	return strings.ToLower(recordType) + "-" + n.host
}

// stored returns the records before their change, and their claims.
func (n *name) stored(owner string, labels ...string) (sets []sim.RecordSet) {
	text := strings.Join(append([]string{"heritage=external-dns", "owner=" + owner}, labels...), ",external-dns/")
	for _, recordType := range n.types() {
		set := sim.Set(n.host, recordType, 300, oldTarget)
		if n.shape == alias {
			set = sim.Alias(n.host, recordType, oldBalancer, balancerZone, true)
		}
		sets = append(sets, n.routed(set), n.routed(sim.Set(n.claimName(recordType), "TXT", 300, `"`+text+`"`)))
	}
	return sets
}

func (n *name) routed(set sim.RecordSet) sim.RecordSet {
	switch n.shape {
	case weighted:
		return sim.Weighted(set, n.setID(), 1)
	case latency:
		return sim.Latency(set, n.setID(), "us-east-1")
	}
	return set
}

// target returns what the name should point at in a sync, or "" if it is not wanted.
func (n *name) target(sync int) string {
	before, after := oldTarget, newTarget
	if n.shape == alias {
		before, after = oldBalancer, newBalancer
	}
	switch {
	case sync >= n.from && n.fate != deleted:
		return after
	case sync < n.from && (n.fate == updated || n.fate == deleted):
		return before
	}
	return ""
}

func targetOf(set sim.RecordSet) string {
	if set.AliasTarget != nil {
		return strings.TrimSuffix(*set.AliasTarget.DNSName, ".")
	}
	return strings.Join(sim.Values(set), " ")
}

func (n *name) wanted(sync int) *endpoint.Endpoint {
	recordType, options := "A", []string{}
	switch n.shape {
	case alias:
		recordType = "CNAME"
	case weighted:
		options = []string{"id=" + n.setID(), "aws/weight=1"}
	case latency:
		options = []string{"id=" + n.setID(), "aws/region=us-east-1"}
	}
	if n.healthCheck != "" && sync >= n.from {
		options = append(options, "aws/health-check-id="+n.healthCheck)
	}
	return harness.Endpoint(n.host, recordType, n.target(sync), options...)
}
