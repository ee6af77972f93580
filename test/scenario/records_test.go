package scenario_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// Whatever is accepted is written once, stays quiet across a restart, and goes without a trace.
func TestWrittenOnceAndRemovedWithoutATrace(t *testing.T) {
	long, one := strings.Repeat("x", 63), func(e ...*endpoint.Endpoint) []*endpoint.Endpoint { return e }
	cases := map[string]struct {
		wanted []*endpoint.Endpoint
		stored string
	}{
		"typed loosely":      {one(ep(" App.Example.COM. ", "A", " 192.0.2.2|192.0.2.1|192.0.2.1")), "app A 192.0.2.1 192.0.2.2"},
		"Unicode":            {one(ep("bücher", "CNAME", "Straße.org.")), "xn--bcher-kva CNAME xn--strae-oqa.org"},
		"escaped byte":       {one(ep("a@b", "A", ip1)), `a\100b A 192.0.2.1`},
		"wildcard":           {one(ep("*", "A", ip1), ep(`\052.x`, "A", ip1)), "*.x A 192.0.2.1"},
		"apex":               {one(ep("@", "A", ip1), ep("@", "TXT", "v=spf1 -all")), "_claim-a claim(b)"},
		"apex alias":         {one(ep("@", "CNAME", elb)), "_claim-aaaa claim(b)"},
		"63-byte label":      {one(ep(long, "A", ip1)), "_claim-a claim(b)"},
		"60-byte alias":      {one(ep(long[:60], "CNAME", elb)), "a-" + long[:60] + " claim(b)"},
		"253-byte name":      {one(ep(strings.Repeat("x.", 120)+"x", "A", ip1)), "_claim-a claim(b)"},
		"IPv6":               {one(ep("v6", "AAAA", "2001:DB8:0:0::1|2001:db8::2")), "v6 AAAA 2001:db8::1 2001:db8::2"},
		"400-byte TXT":       {one(ep("t", "TXT", strings.Repeat("k", 400))), fmt.Sprintf("t TXT %q %q", strings.Repeat("k", 255), strings.Repeat("k", 145))},
		"TXT with quotes":    {one(ep("t", "TXT", `say "é\" `)), `t TXT "say \"\303\251\\\" "`},
		"split TXT":          {one(ep("t", "TXT", `"a""b"`)), `t TXT "a" "b"`},
		"MX":                 {one(ep("m", "MX", "10  Mail.example.com.|0 .")), "m MX 0 . 10 mail.example.com"},
		"SRV":                {one(ep("_s._tcp", "SRV", "1 2 443 Host.example.com")), "_s._tcp SRV 1 2 443 host.example.com."},
		"NS":                 {one(ep("sub", "NS", "ns1.example.org.")), "sub NS ns1.example.org"},
		"PTR":                {one(ep("1", "PTR", "host.example.org")), "1 PTR host.example.org"},
		"NAPTR":              {one(ep("n", "NAPTR", `100 10 "U" "E2U+sip" "!^.*$!sip:a@b!" .`)), `n NAPTR 100 10 "U" "E2U+sip" "!^.*$!sip:a@b!" .`},
		"CAA":                {one(ep("c", "CAA", `0 ISSUE letsencrypt.org`)), `c CAA 0 issue "letsencrypt.org"`},
		"HTTPS":              {one(ep("h", "HTTPS", `1 . alpn=h2,h3`)), `h HTTPS 1 . alpn="h2,h3"`},
		"SVCB":               {one(ep("s", "SVCB", `1 Svc.example.com port=8443`)), `s SVCB 1 svc.example.com. port="8443"`},
		"alias with a TTL":   {one(ep("lb", "CNAME", strings.ToUpper(elb)+".", "ttl=60")), "lb AAAA alias " + elb},
		"alias=AAAA":         {one(ep("lb", "CNAME", elb, "alias=aaaa")), "lb AAAA alias " + elb},
		"alias=False":        {one(ep("lb", "CNAME", elb, "alias=False")), "lb CNAME " + elb},
		"two balancers":      {one(ep("lb", "CNAME", elb2+"|"+elb)), "lb A alias " + elb},
		"China":              {one(ep("lb", "CNAME", "internal-x.cn-north-1.elb.amazonaws.com.cn")), "lb A alias internal-x.cn-north-1.elb.amazonaws.com.cn"},
		"CloudFront":         {one(ep("cdn", "CNAME", "d1.cloudfront.net")), "cdn A alias d1.cloudfront.net"},
		"target zone":        {one(ep("s3", "CNAME", "s3-website.example.org", "alias=true", "aws/target-hosted-zone=/hostedzone/Z1")), "s3 A alias s3-website.example.org"},
		"in-zone wildcards":  {one(ep("*.a", "CNAME", full("*.b"), "alias=True"), ep("*.b", "A", ip1)), `*.a A alias \052.b.example.com`},
		"in-zone chain":      {one(ep("a", "CNAME", full("b"), "alias=true"), ep("b", "CNAME", full("c"), "alias=true"), ep("c", "CNAME", elb)), "a AAAA alias b.example.com"},
		"weight with spaces": {one(ep("w", "A", ip1, "id=one", "webhook/aws-weight= 5")), "w A 192.0.2.1 id=one weight=5"},
		"multi-value":        {one(ep("r", "A", ip1, "id=one", "aws/multi-value-answer=True")), "r A 192.0.2.1 id=one"},
		"failover":           {one(ep("r", "A", ip1, "id=one", "aws/failover=primary", "aws/health-check-id=hc")), "r A 192.0.2.1 id=one"},
		"latency":            {one(ep("r", "A", ip1, "id=one", "aws/region=EU-West-1")), "r A 192.0.2.1 id=one"},
		"geolocation":        {one(ep("r", "A", ip1, "id=one", "aws/geolocation-country-code=us", "aws/geolocation-subdivision-code=wa")), "r A 192.0.2.1 id=one"},
		"geoproximity":       {one(ep("r", "A", ip1, "id=one", "aws/geoproximity-coordinates= 47.60, -122.3301")), "r A 192.0.2.1 id=one"},
		"stray properties":   {one(ep("p", "A", ip1, "webhook/other=1", "aws/wieght=1", "aws/evaluate-target-health=true")), "p A 192.0.2.1"},
		"hostile resource":   {one(ep("p", "A", ip1, `resource=crd/x/",external-dns/owner=evil`+strings.Repeat("x", 300))), "a-p claim(b)"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.AddHealthCheck("hc")
				b := w.sidecar("b")
				b.settle(c.wanted...)
				stored := c.stored
				if w.readings.JoinTextStrings && (name == "400-byte TXT" || name == "split TXT") {
					stored = strings.ReplaceAll(stored, `" "`, `""`)
				}
				require.Contains(t, w.contents(w.zone), stored)
				b.restart()
				changes, err := b.try(c.wanted...)
				require.NoError(t, err)
				require.False(t, changes.HasChanges())
				require.Len(t, w.Batches(), 1)
				b.dropsAll()
				b.settle()
				w.holds()
			})
		})
	}
}

func TestChangesOfShapeAreOneBatch(t *testing.T) {
	shapes := map[string]*endpoint.Endpoint{
		"A":              ep("app", "A", ip1),
		"CNAME":          ep("app", "CNAME", "x.org"),
		"alias":          ep("app", "CNAME", elb),
		"other alias":    ep("app", "CNAME", elb2, "alias=A"),
		"weighted":       ep("app", "A", ip1, "id=b", "aws/weight=100"),
		"renamed":        ep("app", "A", ip1, "id=c", "aws/weight=100"),
		"weighted alias": ep("app", "CNAME", elb, "id=b", "aws/weight=1"),
		"latency":        ep("app", "A", ip1, "id=b", "aws/region=eu-west-1"),
		"other region":   ep("app", "A", ip1, "id=b", "aws/region=us-east-1"),
		"multi-value":    ep("app", "A", ip1, "id=b", "aws/multi-value-answer="),
	}
	story(t, func(t *testing.T, w *world) {
		b, fresh := w.sidecar("b"), map[string][]string{}
		for name, shape := range shapes {
			b.settle(shape)
			fresh[name] = w.contents(w.zone)
			b.settle()
		}
		for from := range shapes {
			for to := range shapes {
				if from == to {
					continue
				}
				b.settle(shapes[from])
				w.Reset()
				b.settle(shapes[to])
				require.Len(t, w.Batches(), 1, "%s to %s", from, to)
				require.Subset(t, w.contents(w.zone), fresh[to], "%s to %s", from, to)
				b.settle()
				w.holds()
			}
		}
	})
}

func TestUpdatesThatAreEasyToMiss(t *testing.T) {
	long := strings.Repeat("x", 63)
	story(t, func(_ *testing.T, w *world) {
		w.AddHealthCheck("hc")
		b := w.sidecar("b")
		wanted := func(target, text, ttl, first, second string) []*endpoint.Endpoint {
			return []*endpoint.Endpoint{
				ep("@", "A", target), ep(long, "A", target), ep("t", "TXT", text),
				ep("w", "A", ip1, "id=1", "aws/weight=1", ttl), ep("w", "A", ip2, "id=2", "aws/weight=1", ttl),
				ep("f", "A", ip1, "id=1", "aws/failover="+first, "aws/health-check-id=hc"),
				ep("f", "A", ip2, "id=2", "aws/failover="+second, "aws/health-check-id=hc"),
			}
		}
		b.settle(wanted(ip1, "token", "ttl=60", "primary", "secondary")...)
		b.settle(wanted(ip2, "TOKEN", "ttl=30", "secondary", "primary")...)
		require.Subset(t, w.contents(w.zone), []string{"example.com A 192.0.2.2", long + " A 192.0.2.2", `t TXT "TOKEN"`, "w A 192.0.2.2 id=2 weight=1 ttl=30"})
		require.Len(t, w.Batches(), 2)
	})
}

func TestStoredSpellingsAreQuietAndRemovable(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		w.put(set("c", "CNAME", "X.Org."), set("m", "MX", "10 mail.org."), set("t", "TXT", `"a""b"`), set("v6", "AAAA", "2001:0DB8::0001"),
			claim("cname-c", "b"), claim("mx-m", "b"), claim("txt-t", "b"),
			sim.Set(full("aaaa-v6"), "TXT", 60, `"external-dns/owner=b,herit" "age=external-dns"`))
		b := w.sidecar("b")
		changes, err := b.try(ep("c", "CNAME", "x.org"), ep("m", "MX", "10 mail.org"), ep("t", "TXT", `"a" "b"`), ep("v6", "AAAA", "2001:db8::1"))
		require.NoError(t, err)
		require.False(t, changes.HasChanges())
		b.dropsAll()
		b.settle()
		w.holds()
	})
}

func TestRoutingThatHasNoAnnotationSurvivesAnUpdate(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		routed := func(s sim.RecordSet) sim.RecordSet {
			s.SetIdentifier, s.CidrRoutingConfig = new("one"), &types.CidrRoutingConfig{CollectionId: new("c"), LocationName: new("office")}
			return s
		}
		w.put(routed(set("app", "A", ip1)), routed(claim("a-app", "b")))
		w.sidecar("b").settle(ep("app", "A", ip2, "id=one"))
		stored, _ := w.Get(w.zone, full("app"), "A", "one")
		require.Equal(t, []string{ip2}, sim.Values(stored))
		require.Equal(t, "office", *stored.CidrRoutingConfig.LocationName)
	})
}

func TestAnUnknownLoadBalancerRegion(t *testing.T) {
	const target = "lb.zz-new-1.elb.amazonaws.com"
	story(t, func(_ *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "CNAME", target))
		b.reports("notice", "--aws-alias-zone")
		b.refused("invalid", "--aws-alias-zone", ep("app", "CNAME", target, "alias=true"))
		w.holds("app CNAME "+target, "cname-app claim(b)")
		b.restart("--aws-alias-zone=ZZ-new-1.elb.amazonaws.com.=z123")
		b.settle(ep("app", "CNAME", target))
		w.holds("app A alias "+target, "app AAAA alias "+target, "cname-app claim(b)", "aaaa-app claim(b)")
		b.restart("--aws-prefer-cname")
		b.settle(ep("app", "CNAME", target))
		w.holds("app CNAME "+target, "cname-app claim(b)")
	})
}

func TestOneImpossibleRecordAmongMany(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b, wanted := w.sidecar("b", "--aws-changes-per-second=1000"), many("app", 300, ip1)
		wanted[123] = ep("app00123", "A", ip1, "id=1", "aws/weight=1", "aws/health-check-id=unknown")
		b.refused("rejected", "", wanted...)
		require.Len(t, w.contents(w.zone), 2*299)
		require.Len(t, b.problems(), 1)

		w.Reset()
		b.refused("rejected", "", wanted...)
		require.Zero(t, w.Requests("", sim.OpChange), "it is backed off")
		time.Sleep(3 * time.Minute)
		b.refused("rejected", "", append(wanted, ep("more", "A", ip1))...)
		require.Equal(t, 2, w.Requests("", sim.OpChange), "it is tried again, alone")

		wanted[123].DeleteProviderSpecificProperty("aws/health-check-id")
		b.settle(wanted...)
		require.Len(t, w.contents(w.zone), 2*300)
	})
}

func TestAProtectedRecordDelaysNoOther(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.Protect(w.zone, full("app00007"), "A")
		w.sidecar("b").refused("rejected", "is protected", many("app", 20, ip1)...)
		require.Equal(t, 2, w.Requests("", sim.OpChange))
		require.Len(t, w.contents(w.zone), 2*19)
	})
}

func TestBatchesStayWithinTheLimits(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b, wanted := w.sidecar("b", "--aws-changes-per-second=100000", "--deletion-guard-percent=100"), many("app", 600, ip1)
		b.settle(wanted...)
		b.settle(many("app", 600, ip2)...)
		b.settle()
		require.Len(t, w.Commits(), len(w.Batches()))
		w.holds()
	})
}
