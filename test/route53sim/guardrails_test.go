package route53sim

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNameServerGuardrails(t *testing.T) {
	to := func(servers ...string) RecordSet { return Set("sub.z", "NS", 60, servers...) }
	checkRulings(t, []ruling{
		{to("ns.example.net"), ""},
		{to("ns-1234.awsdns-56.og"), "[RRSet with DNS name sub.z., type NS was rejected by the change guardrail NS_FORMAT_CHECK.]"},
		{to("ns-1234.awsdns-56.org.example.com"), "NS_FORMAT_CHECK"},
		{to("ns-1234.awsdns-56.org"), "NS_DELEGATION_AUTHORITY_CHECK"},
		{to(nameServers...), "NS_DELEGATION_AUTHORITY_CHECK"},
	})
	checkRulings(t, []ruling{{to("ns-1234.awsdns-56.org"), ""}, {to("ns-1234.awsdns-56.og"), "NS_FORMAT_CHECK"}}, Private())

	f := inProcess(t, Options{})
	child := f.AddZone("sub.z")
	require.NoError(t, f.change(Create(to(nameServers...))))
	f.RemoveZone(child)
	require.NoError(t, f.change(Delete(to(nameServers...))))
}

func TestOptionalGuardrails(t *testing.T) {
	type batch = []types.Change
	delegation := func(name string) RecordSet { return Set(name, "NS", 60, "ns."+name) }
	target, alias := a("app.x.z"), Alias("www.z", "A", "app.x.z", "Z", false)
	one, two := Weighted(a("w.z"), "1", 1), Weighted(a("w.z"), "2", 1)
	for name, c := range map[string]struct {
		changes batch
		want    string
	}{
		"a record under a delegation": {batch{Create(a("app.sub.z"))}, "NS_OCCLUSION_CHECK"},
		"a record at a delegation":    {batch{Create(Set("sub.z", "TXT", 60, `"x"`))}, "NS_OCCLUSION_CHECK"},
		"a delegation over a record":  {batch{Create(delegation("x.z"))}, "NS_OCCLUSION_CHECK"},
		"glue and DS":                 {batch{Create(a("ns.sub.z")), Create(Set("sub.z", "DS", 60, "1 13 2 ab"))}, ""},
		"a delegation that goes":      {batch{Create(a("app.sub.z")), Delete(delegation("sub.z"))}, ""},
		"an alias's target":           {batch{Delete(target)}, "ALIAS_TARGET_CHECK"},
		"a target and its alias":      {batch{Delete(target), Delete(alias)}, ""},
		"a swap of a target":          {batch{Delete(target), Create(Set("app.x.z", "A", 60, "192.0.2.2"))}, ""},
		"one member of a target":      {batch{Delete(one)}, ""},
		"every member of a target":    {batch{Delete(one), Delete(two)}, "ALIAS_TARGET_CHECK"},
	} {
		apply := func(guardrails ...ZoneOption) error {
			sim := New(Options{})
			sim.Put(sim.AddZone("z", append(guardrails, ID("Z"))...), delegation("sub.z"), target, alias, one, two, Alias("v.z", "A", "w.z", "Z", false))
			return sim.Apply("me", "Z", c.changes...)
		}
		assert.NoError(t, apply(), name)
		if err := apply(NSOcclusionCheck(), AliasTargetCheck()); c.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.want, name)
		}
	}
}
