package differential

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	elb  = "lb-1.us-east-1.elb.amazonaws.com"
	ours = `"heritage=external-dns,external-dns/owner=blue"`
)

type wanted = []*endpoint.Endpoint

func app(recordType, targets string, options ...string) wanted {
	return wanted{harness.Endpoint("app.example.com", recordType, targets, options...)}
}

// ending is where a provider stands after three syncs of each step.
type ending struct {
	// state is what the last sync did.
	state string
	sets  []string
}

func rests(sets ...string) ending    { return ending{"rests", sets} }
func fails(sets ...string) ending    { return ending{"fails", sets} }
func restless(sets ...string) ending { return ending{"plans again", sets} }

// pair is the two members of a group, with one option of their own each.
func pair(first, second string, shared ...string) wanted {
	return append(app("A", "192.0.2.1", append(shared, "id=one", first)...), app("A", "192.0.2.2", append(shared, "id=two", second)...)...)
}

// pairSets is such a group as it is stored.
func pairSets(ttl, first, second string) []string {
	return []string{
		"a-app claim(blue) id=one " + first, "a-app claim(blue) id=two " + second,
		"app A " + ttl + "192.0.2.1 id=one " + first, "app A " + ttl + "192.0.2.2 id=two " + second,
	}
}

func near(region string) string {
	return `geoproximity={"AWSRegion":"` + region + `","Bias":0,"Coordinates":null,"LocalZoneGroup":null}`
}

// difference is one input, and what each provider makes of it.
type difference struct {
	name            string
	setup           setup
	stored          []sim.RecordSet
	steps           []wanted
	inTree, sidecar ending
}

var longLabel = strings.Repeat("x", 63)

var differences = []difference{
	{
		name:    "an orphan claim",
		stored:  []sim.RecordSet{sim.Set("a-app.example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=gone"`)},
		steps:   []wanted{app("A", "192.0.2.1")},
		inTree:  rests("a-app claim(gone)", "app A 192.0.2.1"),
		sidecar: rests("a-app claim(blue)", "app A 192.0.2.1"),
	},
	{
		name:    "an apex",
		setup:   setup{DefaultTypes: true},
		steps:   []wanted{{harness.Endpoint("example.com", "A", "192.0.2.1")}, {harness.Endpoint("example.com", "A", "192.0.2.2")}},
		inTree:  rests("example.com. A 192.0.2.1"),
		sidecar: rests("example.com. A 192.0.2.2", "_claim-a-a379a6f6eeafb9a5 claim(blue)"),
	},
	{
		name:    "a label too long for its claim",
		steps:   []wanted{{harness.Endpoint(longLabel+".example.com", "A", "192.0.2.1")}, nil},
		inTree:  rests(longLabel + " A 192.0.2.1"),
		sidecar: rests(),
	},
	{
		name:    "an alias becomes a CNAME",
		steps:   []wanted{app("CNAME", elb), app("CNAME", "one.example.net")},
		inTree:  rests("app CNAME one.example.net"),
		sidecar: rests("app CNAME one.example.net", "cname-app claim(blue)"),
	},
	{
		name:    "an address becomes an alias, and then goes",
		steps:   []wanted{app("A", "192.0.2.1"), app("CNAME", elb), nil},
		inTree:  rests("a-app claim(blue)"),
		sidecar: rests(),
	},
	{
		name:    "an untyped claim",
		stored:  []sim.RecordSet{sim.Set("app.example.com", "A", 300, "192.0.2.1"), sim.Set("app.example.com", "TXT", 300, ours)},
		steps:   []wanted{app("A", "192.0.2.1"), nil},
		inTree:  rests("app claim(blue)"),
		sidecar: rests(),
	},
	{
		name:    "a claim shares its TXT set",
		stored:  []sim.RecordSet{sim.Set("app.example.com", "A", 300, "192.0.2.1"), sim.Set("a-app.example.com", "TXT", 300, ours, `"keep me"`)},
		steps:   []wanted{app("A", "192.0.2.2")},
		inTree:  rests("a-app claim(blue)", "app A 192.0.2.2"),
		sidecar: rests(`a-app TXT "keep me", claim(owner=blue)`, "app A 192.0.2.2"),
	},
	{
		name:    "a TXT record is no longer wanted",
		steps:   []wanted{app("TXT", `"text"`), nil},
		inTree:  rests(`app TXT "text"`, "txt-app claim(blue)"),
		sidecar: rests(),
	},
	{
		name:    "an unquoted TXT",
		steps:   []wanted{app("TXT", "v=spf1 -all")},
		inTree:  fails(),
		sidecar: rests(`app TXT "v=spf1 -all"`, "txt-app claim(blue)"),
	},
	{
		name:    "other spellings of a value",
		steps:   []wanted{append(app("AAAA", "2001:DB8:0::1"), app("MX", "10 Mail.example.net.")...)},
		inTree:  restless("aaaa-app claim(blue)", "app AAAA 2001:DB8:0::1", "app MX 10 Mail.example.net.", "mx-app claim(blue)"),
		sidecar: rests("aaaa-app claim(blue)", "app AAAA 2001:db8::1", "app MX 10 mail.example.net", "mx-app claim(blue)"),
	},
	{
		name:    "a CAA record",
		steps:   []wanted{app("CAA", `0 issue "ca.example.net"`)},
		inTree:  fails(`app CAA 0 issue "ca.example.net"`, "caa-app claim(blue)"),
		sidecar: rests(`app CAA 0 issue "ca.example.net"`, "caa-app claim(blue)"),
	},
	{
		name:    "a weight that is no number",
		steps:   []wanted{app("A", "192.0.2.1", "id=one", "aws/weight=five")},
		inTree:  restless("a-app claim(blue) id=one weighted=0", "app A 192.0.2.1 id=one weighted=0"),
		sidecar: fails(),
	},
	{
		name:    "a failover role in lower case",
		steps:   []wanted{app("A", "192.0.2.1", "id=one", "aws/failover=secondary")},
		inTree:  fails(),
		sidecar: rests(`a-app claim(blue) id=one failover="SECONDARY"`, `app A 192.0.2.1 id=one failover="SECONDARY"`),
	},
	{
		name:    "multi-value true",
		steps:   []wanted{app("A", "192.0.2.1", "id=one", "aws/multi-value-answer=true")},
		inTree:  restless("a-app claim(blue) id=one multivalue=true", "app A 192.0.2.1 id=one multivalue=true"),
		sidecar: rests("a-app claim(blue) id=one multivalue=true", "app A 192.0.2.1 id=one multivalue=true"),
	},
	{
		name:    "multi-value false",
		steps:   []wanted{app("A", "192.0.2.1", "aws/multi-value-answer=false")},
		inTree:  fails(),
		sidecar: rests("a-app claim(blue)", "app A 192.0.2.1"),
	},
	{
		name:    "a geoproximity group becomes multi-value",
		steps:   []wanted{pair("aws/geoproximity-region=us-west-2", "aws/geoproximity-region=eu-west-1"), pair("aws/multi-value-answer=", "aws/multi-value-answer=")},
		inTree:  fails(pairSets("", near("us-west-2"), near("eu-west-1"))...),
		sidecar: rests(pairSets("", "multivalue=true", "multivalue=true")...),
	},
	{
		name:    "a weighted group changes its TTL",
		steps:   []wanted{pair("aws/weight=1", "aws/weight=2", "ttl=60"), pair("aws/weight=1", "aws/weight=2", "ttl=30")},
		inTree:  fails(pairSets("60 ", "weighted=1", "weighted=2")...),
		sidecar: rests(pairSets("30 ", "weighted=1", "weighted=2")...),
	},
	{
		name:    "target health is True",
		steps:   []wanted{app("A", elb, "alias=true", "aws/evaluate-target-health=True")},
		inTree:  rests("app A alias "+elb+". zone=Z35SXDOTRQ7X7K evaluate-health=false", "cname-app claim(blue)"),
		sidecar: rests("app A alias "+elb+". zone=Z35SXDOTRQ7X7K evaluate-health=true", "cname-app claim(blue)"),
	},
	{
		name:    "target health is empty",
		steps:   []wanted{app("A", elb, "alias=true", "aws/evaluate-target-health=")},
		inTree:  rests("app A alias "+elb+". zone=Z35SXDOTRQ7X7K evaluate-health=false", "cname-app claim(blue)"),
		sidecar: rests("app A alias "+elb+". zone=Z35SXDOTRQ7X7K evaluate-health=true", "cname-app claim(blue)"),
	},
	{
		name:   "a load balancer in capitals",
		steps:  []wanted{app("CNAME", strings.ToUpper(elb))},
		inTree: rests("app CNAME "+strings.ToUpper(elb), "cname-app claim(blue)"),
		sidecar: rests("aaaa-app claim(blue)", "app A alias "+elb+". zone=Z35SXDOTRQ7X7K evaluate-health=true",
			"app AAAA alias "+elb+". zone=Z35SXDOTRQ7X7K evaluate-health=true", "cname-app claim(blue)"),
	},
	{
		name:    "an alias to CloudFront",
		steps:   []wanted{app("A", "d111.cloudfront.net", "alias=true")},
		inTree:  fails(),
		sidecar: rests("app A alias d111.cloudfront.net. zone=Z2FDTNDATAQYW2 evaluate-health=false", "cname-app claim(blue)"),
	},
	{
		name:    "an alias with a hosted zone of its own",
		steps:   []wanted{app("A", "lb.example.net", "alias=true", "aws/target-hosted-zone=ZOTHER")},
		inTree:  restless("app A alias lb.example.net. zone=ZOTHER evaluate-health=true", "cname-app claim(blue)"),
		sidecar: rests("app A alias lb.example.net. zone=ZOTHER evaluate-health=true", "cname-app claim(blue)"),
	},
	{
		name:    "an alias to a name with one address family",
		stored:  []sim.RecordSet{sim.Set("host.example.com", "A", 300, "192.0.2.1")},
		steps:   []wanted{app("CNAME", "host.example.com", "alias=true")},
		inTree:  fails("host A 192.0.2.1"),
		sidecar: rests("app A alias host zone=ZPUBLIC evaluate-health=true", "cname-app claim(blue)", "host A 192.0.2.1"),
	},
	{
		name:    "a delegation to a managed zone",
		setup:   setup{Child: true},
		steps:   []wanted{{harness.Endpoint("sub.example.com", "NS", "ns.example.net")}},
		inTree:  rests(),
		sidecar: rests("ns-sub claim(blue)", "sub NS ns.example.net"),
	},
	{
		name:    "a record in only the public one of two zones",
		setup:   setup{SplitHorizon: true},
		stored:  []sim.RecordSet{sim.Set("app.example.com", "A", 300, "192.0.2.1"), sim.Set("a-app.example.com", "TXT", 300, ours)},
		steps:   []wanted{app("A", "192.0.2.1")},
		inTree:  rests("a-app claim(blue)", "app A 192.0.2.1"),
		sidecar: rests("ZPRIVATE a-app claim(blue)", "ZPRIVATE app A 192.0.2.1", "a-app claim(blue)", "app A 192.0.2.1"),
	},
	{
		name:    "a source that comes back empty",
		setup:   setup{Flags: []string{"--deletion-guard-names=0"}},
		steps:   []wanted{app("A", "192.0.2.1"), nil},
		inTree:  rests(),
		sidecar: restless("a-app claim(blue)", "app A 192.0.2.1"),
	},
}

func (d difference) play(t *testing.T, by driver) ending {
	w := newWorld(t, d.setup)
	w.Put(publicZone, d.stored...)
	c := w.start(by)
	var end ending
	for _, step := range d.steps {
		for range 3 {
			switch planned, err := c.sync(step...); {
			case err != nil:
				end.state = "fails"
			case planned:
				end.state = "plans again"
			default:
				end.state = "rests"
			}
		}
	}
	brief := strings.NewReplacer(".example.com.", "", " TXT 300 claim(owner=", " claim(", " 300 ", " ")
	for _, set := range w.contents() {
		end.sets = append(end.sets, brief.Replace(strings.TrimPrefix(set, publicZone+" ")))
	}
	return end
}

func TestIntendedDifferences(t *testing.T) {
	for _, d := range differences {
		t.Run(d.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				require.NotEqual(t, d.inTree, d.sidecar)
				assert.Equal(t, d.inTree, d.play(t, inTree), "in-tree")
				assert.Equal(t, d.sidecar, d.play(t, renamed), "sidecar")
			})
		})
	}
}
