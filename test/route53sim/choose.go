package route53sim

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// This file follows the Developer Guide's "How Amazon Route 53 chooses records when health
// checking is configured".
const (
	maxMultiValue = 8
	maxAliasDepth = 16 // ends a loop that Put, or several batches, made
	outsideTTL    = 60 // a load balancer's
)

// outsideTarget is what an alias target outside Route 53 answers.
type outsideTarget struct {
	addresses []netip.Addr
	unhealthy bool
}

func targetKey(name string) string { return strings.TrimPrefix(Canonical(name), "dualstack.") }

// SetAliasTarget gives a load balancer, or another target outside Route 53, its health and its
// addresses. Until then it is healthy and has none. It panics on what is not an IP address.
func (s *Sim) SetAliasTarget(name string, healthy bool, addresses ...string) {
	target := outsideTarget{unhealthy: !healthy}
	for _, address := range addresses {
		target.addresses = append(target.addresses, netip.MustParseAddr(address))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.targets[targetKey(name)] = target
	delete(s.goneTargets, targetKey(name))
}

// datum is one value of an answer.
type datum struct {
	value string
	ttl   int64
}

// chooser picks answers in one zone. Its user holds the simulator's lock.
type chooser struct {
	*Sim
	zone *zone
}

func (c chooser) group(name string, typ types.RRType) (group []*RecordSet) {
	for _, e := range c.zone.now().at(c.readings.sortKey(name)) {
		if e.typ == typ {
			group = append(group, e.set)
		}
	}
	return group
}

func (c chooser) healthy(set *RecordSet, depth int) bool {
	if set.HealthCheckId != nil {
		if k := c.checks[*set.HealthCheckId]; k.exists() && !k.healthy() || !k.exists() && c.readings.DeletedCheckUnhealthy {
			return false
		}
	}
	switch alias := set.AliasTarget; {
	case alias == nil || !alias.EvaluateTargetHealth:
		return true
	case *alias.HostedZoneId == c.zone.id:
		return depth < maxAliasDepth && len(c.healthyOf(c.group(*alias.DNSName, set.Type), depth+1)) > 0
	case c.goneTargets[targetKey(*alias.DNSName)]:
		return !c.readings.GoneTargetUnhealthy
	default:
		return !c.targets[targetKey(*alias.DNSName)].unhealthy
	}
}

func (c chooser) healthyOf(group []*RecordSet, depth int) []*RecordSet {
	return slices.DeleteFunc(slices.Clone(group), func(set *RecordSet) bool { return !c.healthy(set, depth) })
}

// choose returns the members of a group that answer one query. If none is healthy, all are.
func (c chooser) choose(group []*RecordSet) []*RecordSet {
	candidates := c.healthyOf(group, 0)
	if len(candidates) == 0 {
		candidates = slices.Clone(group)
	}
	c.rng.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	var total int64
	for i, set := range candidates {
		switch {
		case set.Failover == types.ResourceRecordSetFailoverPrimary:
			return candidates[i : i+1]
		case set.MultiValueAnswer != nil:
			return candidates[:min(len(candidates), maxMultiValue)]
		case set.Weight != nil:
			total += *set.Weight
		}
	}
	if total == 0 { // also when only members of weight 0 are healthy, and for the policies that go by place
		return candidates[:min(len(candidates), 1)]
	}
	left := c.rng.Int64N(total)
	i := slices.IndexFunc(candidates, func(set *RecordSet) bool {
		left -= aws.ToInt64(set.Weight)
		return left < 0
	})
	return candidates[i : i+1]
}

// data answers one query from a group, following aliases.
func (c chooser) data(group []*RecordSet, depth int) (data []datum) {
	for _, set := range c.choose(group) {
		switch alias := set.AliasTarget; {
		case alias == nil:
			for _, value := range Values(*set) {
				data = append(data, datum{value, aws.ToInt64(set.TTL)})
			}
		case *alias.HostedZoneId == c.zone.id:
			if depth < maxAliasDepth {
				data = append(data, c.data(c.group(*alias.DNSName, set.Type), depth+1)...)
			}
		case !c.goneTargets[targetKey(*alias.DNSName)]:
			for _, address := range c.targets[targetKey(*alias.DNSName)].addresses {
				if set.Type == types.RRTypeA && address.Is4() || set.Type == types.RRTypeAaaa && address.Is6() {
					data = append(data, datum{address.String(), outsideTTL})
				}
			}
		}
	}
	return data
}
