package route53sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMalformedSetsAreRejectedUnderEveryAction(t *testing.T) {
	lb := Alias("n.z", "A", "lb", "ELB", false)
	for want, set := range map[string]RecordSet{
		"A non-alias primary ResourceRecordSet must have an associated health check. No changes made.": Failover(a("n.z"), "1", "PRIMARY"),
		"DNS name must have alternate ResourceRecordSet responses configured via a routing policy (e.g., Weight, Region, etc.) " +
			"if a health check is attached. No changes made.": Checked(a("n.z"), "check"),
		"Multivalue answer rrset should not be an alias rrset. No changes made.": MultiValue(lb, "1"),
		"Changing wildcard NS record sets are not supported. No changes made.":   Set("*.z", "NS", 60, "ns"),
		"Cannot find region 'mars-1'. No changes made.":                          Latency(lb, "1", "mars-1"),
	} {
		for _, readings := range []Readings{{}, {IdenticalPairUnchecked: true, MalformedSetsHideNothing: true}} {
			f := overHTTP(t, Options{Readings: readings})
			f.AddHealthCheck("check")
			assert.Equal(t, "InvalidChangeBatch: ["+want+"]", answer(t, f.change(Create(set))))
			assert.Equal(t, "InvalidChangeBatch: ["+want+"]", answer(t, f.change(Upsert(set))))
			assert.Equal(t, "InvalidChangeBatch: ["+want+"]", answer(t, f.change(Delete(set))))
			assert.Equal(t, "InvalidChangeBatch: ["+want+", "+want+"]", answer(t, f.change(Delete(set), Create(set))))
		}
	}
}

func TestWhetherAMalformedSetHidesConflicts(t *testing.T) {
	const (
		conflict  = "Tried to delete resource record set [name='a.z.', type='A'] but it was not found, "
		malformed = "Changing wildcard NS record sets are not supported. No changes made."
	)
	for listed, want := range map[bool]string{false: malformed, true: conflict + malformed} {
		f := inProcess(t, Options{Readings: Readings{MalformedSetsHideNothing: listed}})
		assert.Equal(t, "InvalidChangeBatch: ["+want+"]", answer(t, f.change(Delete(a("a.z")), Create(Set("*.z", "NS", 60, "ns")))))
	}
}
