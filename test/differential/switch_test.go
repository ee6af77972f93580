package differential

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// The two providers read these endpoints differently. What the in-tree provider has made of them stays.
func TestASwitchRespellsNothing(t *testing.T) {
	const health = "aws/evaluate-target-health="
	for name, c := range map[string]struct {
		wanted wanted
		flags  []string
		notice string
	}{
		"a load balancer in capitals":       {wanted: app("CNAME", strings.ToUpper(elb))},
		"in capitals, and no alias":         {wanted: app("CNAME", strings.ToUpper(elb), "alias=false")},
		"a load balancer with a final dot":  {wanted: app("CNAME", elb+".")},
		"alias is True":                     {wanted: app("CNAME", elb, "alias=True"), notice: `alias is "True", which the in-tree provider read as false`},
		"alias is empty":                    {wanted: app("CNAME", elb, "alias="), notice: "read as false"},
		"alias is nonsense":                 {wanted: app("CNAME", elb, "alias=maybe"), notice: "read as false"},
		"alias is False":                    {wanted: app("CNAME", elb, "alias=False")},
		"target health is True":             {wanted: app("CNAME", elb, health+"True"), notice: `is "True", which the in-tree provider read as false`},
		"target health has a space":         {wanted: app("CNAME", elb, health+"true "), notice: "read as false"},
		"target health is empty":            {wanted: app("A", elb, "alias=true", health), notice: "read as false"},
		"target health is nonsense":         {wanted: app("CNAME", elb, health+"maybe"), notice: "read as false"},
		"target health is False":            {wanted: app("CNAME", elb, health+"False")},
		"target health is empty, and off":   {wanted: app("CNAME", elb, health), flags: []string{"--no-aws-evaluate-target-health"}},
		"target health's name has capitals": {wanted: app("CNAME", elb, "aws/Evaluate-Target-Health=false"), notice: "read as true"},
		"other spellings of a value":        {wanted: append(app("AAAA", "2001:DB8:0::1"), app("MX", "10 Mail.example.net.")...)},
		"a weight with a leading zero":      {wanted: app("A", "192.0.2.1", "id=one", "aws/weight=05")},
		"multi-value false":                 {wanted: app("A", "192.0.2.1", "id=one", "aws/multi-value-answer=false")},
		"coordinates with final zeros":      {wanted: app("A", "192.0.2.1", "id=one", "aws/geoproximity-coordinates=47.60,-122.30")},
		"a hosted zone of its own":          {wanted: app("A", "lb.example.net", "alias=true", "aws/target-hosted-zone=ZOTHER")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, setup{Flags: c.flags})
				for _, ep := range c.wanted {
					ep.Labels[endpoint.ResourceLabelKey] = "ingress/a/app"
				}
				_, err := w.start(inTree).sync(c.wanted...)
				require.NoError(t, err)
				require.NotEmpty(t, w.contents())

				switched := w.start(recovered)
				switched.rests(c.wanted...)
				switched.rests(c.wanted...)
				problems := switched.problems()
				require.Equal(t, c.notice == "", len(problems) == 0, problems)
				for _, p := range problems {
					require.EqualValues(t, "notice", p.Cause)
					require.Contains(t, p.Reason, c.notice)
				}
			})
		})
	}
}

// v0.24 takes an alias value that it does not know for none, where v0.21 takes it for false.
func TestAnAliasThatWasMadeUnderAliasFalseInCapitalsStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, setup{})
		w.start(inTree).settle(app("CNAME", elb)...)
		w.start(recovered).rests(app("CNAME", elb, "alias=False")...)
	})
}

func TestAPlainSpellingChangesAKeptRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, setup{})
		w.start(inTree).settle(app("CNAME", strings.ToUpper(elb))...)
		switched := w.start(recovered)
		evaluates := func(options ...string) bool {
			switched.settle(app("CNAME", elb, append(options, "resource=ingress/a/app")...)...)
			sets := w.Sets(publicZone)
			i := slices.IndexFunc(sets, func(s sim.RecordSet) bool { return s.AliasTarget != nil })
			require.NotEqual(t, -1, i)
			return sets[i].AliasTarget.EvaluateTargetHealth
		}
		require.False(t, evaluates("aws/evaluate-target-health=false"))
		require.True(t, evaluates("aws/evaluate-target-health=true"))
		require.False(t, evaluates("aws/evaluate-target-health=False"))
		require.True(t, evaluates("webhook/aws-evaluate-target-health=True"))
	})
}
