package bench

import (
	"fmt"
	"hash/crc32"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	domain  = "example.com"
	elbZone = "Z35SXDOTRQ7X7K"
)

var services = strings.Fields(`admin api auth billing blog cart checkout console dashboard docs events feed gateway grafana
	images inventory jobs kibana login mail metrics notify orders payments portal queue reports search shop status
	storage tracking upload users video web wiki`)

// host is one hostname of a cluster.
type host struct {
	name, resource, target string
	// alias marks a load balancer's name, which is stored as an A and an AAAA alias.
	alias bool
}

// newHost returns the owner's i-th name, with an A record. Consecutive names lie far apart in a listing.
func newHost(owner, zone string, i int) host {
	sum := crc32.ChecksumIEEE(fmt.Appendf(nil, "%s/%d", owner, i))
	service := services[sum%uint32(len(services))]
	label := fmt.Sprintf("%s-%08x", service, sum)
	return host{name: label + "." + zone, resource: "ingress/" + service + "/" + label, target: fmt.Sprintf("192.0.2.%d", 1+i%250)}
}

// hostsFilling returns names that take up so many record sets, claims included.
// Half of the sets belong to A records, and half to aliases.
func hostsFilling(owner, zone string, sets int) []host {
	var hosts []host
	for i := 0; sets > 0; i++ {
		h := newHost(owner, zone, i)
		if sets -= 2; i%3 == 2 && sets > 0 {
			h.alias, h.target = true, fmt.Sprintf("k8s-ingress-%010d-1234567890.us-east-1.elb.amazonaws.com", i%100)
			sets -= 2
		}
		hosts = append(hosts, h)
	}
	return hosts
}

// newHosts returns n names that hostsFilling never does, from the given one on.
func newHosts(owner string, first, n int) []host {
	hosts := make([]host, n)
	for i := range hosts {
		hosts[i] = newHost(owner, domain, 1_000_000+first+i)
	}
	return hosts
}

// endpointsOf returns the names as a source would.
func endpointsOf(hosts []host) []*endpoint.Endpoint {
	out := make([]*endpoint.Endpoint, len(hosts))
	for i, h := range hosts {
		recordType := "A"
		if h.alias {
			recordType = "CNAME"
		}
		out[i] = harness.Endpoint(h.name, recordType, h.target, "resource="+h.resource)
	}
	return out
}

// setsOf returns the names as the in-tree provider stores them.
func setsOf(owner string, hosts []host) []sim.RecordSet {
	var sets []sim.RecordSet
	for _, h := range hosts {
		claim := func(prefix string) sim.RecordSet {
			return sim.Set(prefix+h.name, "TXT", 300, `"heritage=external-dns,external-dns/owner=`+owner+`,external-dns/resource=`+h.resource+`"`)
		}
		if h.alias {
			sets = append(sets, sim.Alias(h.name, "A", h.target, elbZone, true), claim("cname-"), sim.Alias(h.name, "AAAA", h.target, elbZone, true), claim("aaaa-"))
		} else {
			sets = append(sets, sim.Set(h.name, "A", 300, h.target), claim("a-"))
		}
	}
	return sets
}
