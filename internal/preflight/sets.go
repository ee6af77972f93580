package preflight

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Test sets lead nowhere (RFC 5737, 3849 and 2606), and none reads as a claim. Their
// values and odd TTLs are how a later run tells them from anyone else's.

const (
	testTTL     = 47
	mostTestTTL = testTTL + 3
	testDomain  = ".preflight.invalid"
)

var testValue = regexp.MustCompile(`(?i)^(192\.0\.2\.\d+|2001:db8:[0:]+1|"preflight .*"|(10 )?\w+\.preflight\.invalid\.?)$`)

func hasTestData(s record.Set) bool {
	return testTTL <= s.TTL && s.TTL <= mostTestTTL &&
		!slices.ContainsFunc(s.Values, func(v string) bool { return !testValue.MatchString(v) })
}

func spell(s record.Set) string { return s.String() + " " + s.Detail() }

func textAt(name, text string) record.Set {
	return record.Set{Key: record.Key{Name: name, Type: record.TXT}, TTL: testTTL, Values: []string{`"preflight ` + text + `"`}}
}

func (a *area) name(label string) string { return label + "." + a.top }

func (a *area) set(label, recordType string, values ...string) record.Set {
	return record.Set{Key: record.Key{Name: a.name(label), Type: recordType}, TTL: testTTL, Values: values}
}

// address takes the last byte of each address.
func (a *area) address(label string, hosts ...int) record.Set {
	s := a.set(label, record.A)
	for _, host := range hosts {
		s.Values = append(s.Values, fmt.Sprint("192.0.2.", host))
	}
	return s
}

func (a *area) text(label, text string) record.Set { return textAt(a.name(label), text) }

func (a *area) cname(label, host string) record.Set {
	return a.set(label, record.CNAME, host+testDomain)
}

func (a *area) alias(label, target string) record.Set {
	return record.Set{
		Key:   record.Key{Name: a.name(label), Type: record.A},
		Alias: &record.Alias{Target: a.name(target) + ".", Zone: a.zone.ID},
	}
}

// routed puts the run's id into the identifier: some imitations of Route 53 delete by the identifier alone.
func (a *area) routed(s record.Set, id string, routing record.Routing) record.Set {
	s.ID, s.Routing = id+" "+string(a.id), &routing
	return s
}

func (a *area) weighted(s record.Set, id string, weight int) record.Set {
	return a.routed(s, id, record.Routing{Policy: record.Weighted, Weight: int64(weight)})
}

func (a *area) latency(s record.Set, id string) record.Set {
	return a.routed(s, id, record.Routing{Policy: record.Latency, Origin: record.Origin{Region: "us-east-1"}})
}

func (a *area) failover(s record.Set, id, role string) record.Set {
	return a.routed(s, id, record.Routing{Policy: record.Failover, Origin: record.Origin{Role: role}})
}

func withTTL(s record.Set, ttl int) record.Set {
	s.TTL = int64(ttl)
	return s
}

func withTargetHealth(s record.Set) record.Set {
	s.Alias = &record.Alias{Target: s.Alias.Target, Zone: s.Alias.Zone, EvaluateHealth: true}
	return s
}

func create(s record.Set) record.Change { return record.Change{Action: record.Create, Set: s} }
func upsert(s record.Set) record.Change { return record.Change{Action: record.Upsert, Set: s} }
func remove(s record.Set) record.Change { return record.Change{Action: record.Delete, Set: s} }

func each(action func(record.Set) record.Change, sets []record.Set) []record.Change {
	changes := make([]record.Change, len(sets))
	for i, s := range sets {
		changes[i] = action(s)
	}
	return changes
}
