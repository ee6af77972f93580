package bench

import (
	"fmt"
	"slices"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	weightedNames = 20
	setsPerZone   = 50
	namesAtOnce   = 50
)

// workload is what a cluster of real processes wants, and what is stored as it starts.
type workload struct {
	// Sets is how many it owns in the main zone, and Zones how many further zones it has, of setsPerZone each.
	Sets, Zones int
	// Members is how many it owns at each of weightedNames.
	Members int
	// Held is how many names it wants that another holds.
	Held int
	// Journaled, if not 0, is how many names the mixed syncs add, with a journal.
	Journaled int
}

// step is how many names one sync adds.
func (w workload) step() int {
	if w.Journaled > 0 {
		return w.Journaled / writingSyncs
	}
	return namesAtOnce
}

func furtherZone(i int) string { return fmt.Sprintf("team-%d.example.net", i) }

func (w workload) heldHosts() []host { return hostsFilling("red", domain, 4*w.Held)[:w.Held] }

// members yields each weighted member, with its set identifier.
func (w workload) members(yield func(host, string) bool) {
	for i := range weightedNames * w.Members {
		h := newHost("weighted", domain, i%weightedNames)
		h.target = fmt.Sprintf("198.51.100.%d", 1+i/weightedNames)
		if !yield(h, fmt.Sprint("member-", i/weightedNames)) {
			return
		}
	}
}

// store makes the zones, and returns the id of the main one.
func (w workload) store(route53 *sim.Sim) string {
	zone := route53.AddZone(domain, sim.Quota(1_000_000))
	route53.Put(zone, slices.Concat(setsOf(owner, hostsFilling(owner, domain, w.Sets)), setsOf("red", w.heldHosts()))...)
	for h, id := range w.members {
		for _, set := range setsOf(owner, []host{h}) {
			route53.Put(zone, sim.Weighted(set, id, 1))
		}
	}
	for i := range w.Zones {
		route53.Put(route53.AddZone(furtherZone(i)), setsOf(owner, hostsFilling(owner, furtherZone(i), setsPerZone))...)
	}
	return zone
}

// wanted returns what the sources give, once so many names have been added.
func (w workload) wanted(added int) []*endpoint.Endpoint {
	hosts := slices.Concat(hostsFilling(owner, domain, w.Sets), w.heldHosts(), newHosts(owner, 0, added))
	for i := range w.Zones {
		hosts = append(hosts, hostsFilling(owner, furtherZone(i), setsPerZone)...)
	}
	endpoints := endpointsOf(hosts)
	for h, id := range w.members {
		endpoints = append(endpoints, harness.Endpoint(h.name, "A", h.target, "resource="+h.resource, "id="+id, "aws/weight=1"))
	}
	return endpoints
}
