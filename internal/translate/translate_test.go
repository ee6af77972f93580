package translate_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	dnsplan "sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
)

const (
	app = "app.example.com"
	ip  = "192.0.2.1"
	elb = "lb.us-east-1.elb.amazonaws.com"
)

func translator(opts translate.Options) *translate.Translator {
	opts.Rules = &plan.Rules{Owner: "b", Naming: claim.NewNaming("", "", "")}
	return translate.New(opts)
}

// ep builds an endpoint of app. An option is a property, or "id=" or "name=".
func ep(recordType, targets string, options ...string) *endpoint.Endpoint {
	e := &endpoint.Endpoint{DNSName: app, RecordType: recordType, Targets: strings.Split(targets, "|"), Labels: endpoint.Labels{endpoint.OwnerLabelKey: "b"}}
	for _, option := range options {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "id":
			e.SetIdentifier = value
		case "name":
			e.DNSName = value
		default:
			e.ProviderSpecific = append(e.ProviderSpecific, endpoint.ProviderSpecificProperty{Name: name, Value: value})
		}
	}
	return e
}

// roundTrip adjusts an endpoint, and reads the result back as a create.
func roundTrip(t *testing.T, tr *translate.Translator, e *endpoint.Endpoint, r translate.Recovery, stored translate.Stored) *translate.Request {
	t.Helper()
	draft, err := tr.Draft(e, r, func(record.Key) *record.Set { return stored.Set })
	require.NoError(t, err)
	var changes dnsplan.Changes
	for key := range draft.Keys {
		if w, err := tr.Complete(&draft, key, func() translate.Stored { return stored }, nil); err != nil {
			changes.Create = append(changes.Create, translate.Refused(key, e, err))
		} else {
			changes.Create = append(changes.Create, tr.Endpoint(w.Set, "", translate.Marks{OnlyZone: w.OnlyZone, TakeOverFrom: w.TakeOverFrom}, e.Labels))
		}
	}
	q, err := tr.ReadChanges(&changes)
	require.NoError(t, err)
	return q
}

// brief spells what a request wants and refuses.
func brief(q *translate.Request) string {
	var out []string
	for _, w := range q.Wanted {
		text := strings.TrimSuffix(w.Set.Type+"/"+w.Set.ID, "/") + " " + strings.Replace(w.Set.Data(), " ttl=300", "", 1)
		if alias := w.Set.Alias; alias != nil {
			text += " zone=" + alias.Zone
			if alias.EvaluateHealth {
				text += " target-health"
			}
		}
		if w.OnlyZone != "" {
			text += " pin=" + w.OnlyZone
		}
		out = append(out, text)
	}
	for _, o := range q.Invalid {
		out = append(out, string(o.Cause))
	}
	return strings.Join(out, "; ")
}

func TestEndpointsBecomeSets(t *testing.T) {
	const toELB = " alias " + elb + " zone=Z35SXDOTRQ7X7K"
	for name, c := range map[string]struct {
		opts translate.Options
		in   *endpoint.Endpoint
		want string
	}{
		"values are sorted and respelled": {in: ep("aaaa", "2001:DB8::2|2001:db8:0::1|2001:db8::2"), want: "AAAA 2001:db8::1,2001:db8::2"},
		"a load balancer gets a pair":     {in: ep("CNAME", elb), want: "A" + toELB + "; AAAA" + toELB},
		"one family":                      {opts: translate.Options{EvaluateHealth: true}, in: ep("CNAME", elb, "alias=aaaa"), want: "AAAA" + toELB + " target-health"},
		"no alias":                        {in: ep("CNAME", elb, "alias=no"), want: "CNAME " + elb},
		"a CNAME is preferred":            {opts: translate.Options{PreferCNAME: true}, in: ep("CNAME", elb), want: "CNAME " + elb},
		"the longest suffix wins":         {opts: translate.Options{AliasZones: map[string]string{elb: "ZX"}}, in: ep("A", elb, "alias=true"), want: "A alias " + elb + " zone=ZX"},
		"the cluster's weight":            {opts: translate.Options{ClusterWeight: new(int64(7))}, in: ep("A", ip, "aws/health-check-id=h"), want: "A/b " + ip + " weight=7 health-check=h"},
		"which is only for addresses":     {opts: translate.Options{ClusterWeight: new(int64(7))}, in: ep("TXT", "x"), want: `TXT "x"`},
		"webhook-aws-* outranks aws-*":    {in: ep("A", ip, "id=x", "aws/weight=1", "webhook/aws-region=EU-west-1"), want: "A/x " + ip + " latency=eu-west-1"},
		"coordinates":                     {in: ep("A", ip, "id=x", "aws/geoproximity-coordinates=90.00, -122.334"), want: "A/x " + ip + " geoproximity=90,-122.33"},
		"a pin":                           {in: ep("A", ip, "aws/hosted-zone-id=/hostedzone/Z1"), want: "A " + ip + " pin=Z1"},

		"a checked PRIMARY":               {in: ep("A", ip, "id=x", "aws/failover=primary", "aws/health-check-id=h"), want: "A/x " + ip + " failover=PRIMARY health-check=h"},
		"an unchecked SECONDARY":          {in: ep("A", ip, "id=x", "aws/failover=SECONDARY"), want: "A/x " + ip + " failover=SECONDARY"},
		"a PRIMARY with target health":    {in: ep("A", elb, "alias=true", "id=x", "aws/failover=PRIMARY", "aws/evaluate-target-health=true"), want: "A/x alias " + elb + " failover=PRIMARY zone=Z35SXDOTRQ7X7K target-health"},
		"a checked PRIMARY alias":         {in: ep("A", elb, "alias=true", "id=x", "aws/failover=PRIMARY", "aws/health-check-id=h"), want: "A/x alias " + elb + " failover=PRIMARY health-check=h zone=Z35SXDOTRQ7X7K"},
		"an empty health check is none":   {in: ep("A", ip, "aws/health-check-id="), want: "A " + ip},
		"a state":                         {in: ep("A", ip, "id=x", "aws/geolocation-country-code=us", "aws/geolocation-subdivision-code=wa"), want: "A/x " + ip + " geolocation=US,WA"},
		"a critical CAA with its own tag": {in: ep("CAA", `128 mine "x"`), want: `CAA 128 mine "x"`},
		"no-default-alpn beside alpn":     {in: ep("HTTPS", `1 . alpn=h2 no-default-alpn`), want: `HTTPS 1 . alpn="h2" no-default-alpn=""`},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, brief(roundTrip(t, translator(c.opts), c.in, translate.Recovery{}, translate.Stored{})))
		})
	}
}

func TestEveryTypeOfRoute53IsWritten(t *testing.T) {
	for _, recordType := range slices.DeleteFunc(record.Types(), func(s string) bool { return s == "DNAME" }) {
		q := roundTrip(t, translator(translate.Options{}), ep(recordType, record.Example(recordType)), translate.Recovery{}, translate.Stored{})
		require.Len(t, q.Wanted, 1, "%s: %v", recordType, q.Invalid)
	}
}

func TestRefusalsNameTheFix(t *testing.T) {
	for name, c := range map[string]struct {
		in  *endpoint.Endpoint
		fix string
	}{
		"two CNAME targets":         {ep("CNAME", "a.test|b.test"), "keep one"},
		"two policies":              {ep("A", ip, "id=x", "aws/weight=1", "aws/region=eu-west-1"), "both latency and weighted"},
		"a weight that is too high": {ep("A", ip, "id=x", "aws/weight=256"), "from 0 to 255"},
		"routing with no id":        {ep("A", ip, "aws/weight=1"), "add the annotation set-identifier"},
		"a multi-value CNAME":       {ep("CNAME", "a.test", "id=x", "aws/multi-value-answer="), "use weights"},
		"a TXT like a claim":        {ep("TXT", "heritage=external-dns,external-dns/owner=a"), "reads as an ownership claim"},
		"a forged cause":            {ep("A", ip, "webhook/route53-refused=no", "webhook/route53-refused-cause=held"), "no"},
		"the text of another cause": {ep("A", ip, "webhook/route53-refused=its zone has not been read yet"), "not been read"},

		"a check with no routing":    {ep("A", ip, "aws/health-check-id=h"), "remove aws-health-check-id, or add set-identifier"},
		"and on an alias":            {ep("A", elb, "alias=true", "webhook/aws-health-check-id=h"), "remove aws-health-check-id"},
		"an unchecked PRIMARY":       {ep("A", ip, "id=x", "aws/failover=PRIMARY", "aws/evaluate-target-health=true"), "add the annotation webhook-aws-health-check-id"},
		"an unchecked PRIMARY alias": {ep("A", elb, "alias=true", "id=x", "aws/failover=PRIMARY"), "evaluate-target-health to true"},
		"a CloudFront PRIMARY":       {ep("A", "d1.cloudfront.net", "alias=true", "id=x", "aws/failover=PRIMARY", "aws/evaluate-target-health=true"), "CloudFront has no target health"},
		"a weighted NS":              {ep("NS", "ns.test", "id=x", "aws/weight=1"), "remove its set identifier"},
		"a wildcard NS":              {ep("NS", "ns.test", "name=*.example.com"), "delegate each name"},
		"an escaped wildcard NS":     {ep("NS", "ns.test", `name=\052.example.com`), "delegate each name"},
		"a DNAME":                    {ep("DNAME", "a.test"), "use a CNAME"},
		"a province":                 {ep("A", ip, "id=x", "aws/geolocation-country-code=CA", "aws/geolocation-subdivision-code=ON"), "remove aws-geolocation-subdivision-code"},
		"a CAA tag":                  {ep("CAA", `0 mine "x"`), "issue, issuewild or iodef"},
		"a NAPTR beyond ASCII":       {ep("NAPTR", `1 1 "S" "é" "" a.test.`), "only ASCII"},
		"an SVCB priority":           {ep("SVCB", "32768 a.test."), "at most 32767"},
		"a numbered SVCB key":        {ep("SVCB", "1 a.test. key99=x"), "parameters that have a name"},
		"no-default-alpn alone":      {ep("HTTPS", "1 . no-default-alpn"), "add alpn"},
		"an SSHFP hash":              {ep("SSHFP", "1 3 abcd"), "type 1 or 2"},
		"a TLSA selector":            {ep("TLSA", "3 2 0 abcd"), "selector of 0 or 1"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := translator(translate.Options{})
			unadjusted, err := tr.ReadChanges(&dnsplan.Changes{Create: []*endpoint.Endpoint{c.in}})
			require.NoError(t, err)
			for _, q := range []*translate.Request{roundTrip(t, tr, c.in, translate.Recovery{}, translate.Stored{}), unadjusted} {
				require.Equal(t, "invalid", brief(q))
				require.Contains(t, q.Invalid[0].Reason, c.fix)
				require.Len(t, q.Unwritable, 1, "what it would replace must stay")
			}

			q, err := tr.ReadChanges(&dnsplan.Changes{Delete: []*endpoint.Endpoint{c.in}})
			require.NoError(t, err)
			require.Len(t, q.Drops, 1, "a stored one can still be deleted")
		})
	}
}

func TestLostSettingsAreKeptFromTheStoredRecord(t *testing.T) {
	member := translate.Stored{Zone: "Z1", OnlyOurs: true, Set: &record.Set{
		Routing: &record.Routing{Policy: record.Weighted, Weight: 9}, HealthCheck: "h",
		Alias: &record.Alias{Target: "x.test.", Zone: "ZX", EvaluateHealth: true},
	}}
	shared := member
	shared.OnlyOurs = false
	primary := translate.Stored{Set: &record.Set{Routing: &record.Routing{Policy: record.Failover, Origin: record.Origin{Role: "PRIMARY"}}, HealthCheck: "h"}}
	cidr := translate.Stored{Set: &record.Set{Routing: &record.Routing{Policy: record.CIDR}, HealthCheck: "h"}}
	alias, plain, routed := ep("A", "x.test", "alias=true", "id=x"), ep("A", ip), ep("A", ip, "id=x")
	const kept = "A/x alias x.test weight=9"
	for name, c := range map[string]struct {
		in     *endpoint.Endpoint
		gap    translate.Lack
		stored translate.Stored
		want   string
	}{
		"no gap":                        {alias, translate.NoLack, member, kept + " zone="},
		"no object":                     {alias, translate.NoObject, member, kept + " health-check=h zone="},
		"no Kubernetes":                 {alias, translate.NoKubernetes, member, kept + " health-check=h zone=ZX target-health"},
		"a failed look-up":              {alias, translate.LookupFailed, member, kept + " health-check=h zone=ZX target-health pin=Z1"},
		"no pin for several zones":      {alias, translate.LookupFailed, shared, kept + " health-check=h zone=ZX target-health"},
		"a new target has its own zone": {ep("A", "y.test", "alias=true", "id=x"), translate.NoKubernetes, member, "A/x alias y.test weight=9 health-check=h zone= target-health"},
		"what arrived wins":             {ep("A", ip, "id=x", "webhook/aws-weight=1", "webhook/aws-health-check-id="), translate.NoKubernetes, member, "A/x " + ip + " weight=1"},
		"a PRIMARY keeps its check":     {routed, translate.NoObject, primary, "A/x " + ip + " failover=PRIMARY health-check=h"},
		"routing with no annotation":    {routed, translate.NoObject, cidr, "A/x " + ip + " health-check=h"},
		"a simple record gets no check": {plain, translate.NoKubernetes, member, "A " + ip},
		"no routing to keep":            {routed, translate.NoKubernetes, translate.Stored{}, "invalid"},
		"unread, with routing to find":  {routed, translate.NoLack, translate.Stored{Unread: true}, "zone_unreadable"},
		"unread, with settings to find": {plain, translate.LookupFailed, translate.Stored{Unread: true}, "zone_unreadable"},
		"unread, with no object":        {plain, translate.NoObject, translate.Stored{Unread: true}, "A " + ip},
	} {
		t.Run(name, func(t *testing.T) {
			recovery := translate.Recovery{Lack: c.gap, Err: errors.New("why")}
			require.Equal(t, c.want, brief(roundTrip(t, translator(translate.Options{}), c.in, recovery, c.stored)))
		})
	}
}

func TestRecoveredSettingsThatDifferInCaseAlwaysGiveOneAnswer(t *testing.T) {
	recovery := translate.Recovery{Settings: map[string]string{"aws/Weight": "1", "aws/weight": "2", "AWS/weight": "3"}}
	for range 50 {
		require.Equal(t, "A/x "+ip+" weight=2", brief(roundTrip(t, translator(translate.Options{}), ep("A", ip, "id=x"), recovery, translate.Stored{})))
	}
}

func TestNotices(t *testing.T) {
	for notice, in := range map[string]*endpoint.Endpoint{
		"aws-wieght means nothing": ep("A", ip, "aws/wieght=1"),
		"CNAME and not an alias":   ep("CNAME", "lb.xx-new-1.elb.amazonaws.com"),
	} {
		draft, err := translator(translate.Options{}).Draft(in, translate.Recovery{}, nil)
		require.NoError(t, err)
		require.Len(t, draft.Notices, 1)
		require.Contains(t, draft.Notices[0].Reason, notice)
	}
}

func TestAWantedRecordInAZone(t *testing.T) {
	in := func(e *endpoint.Endpoint) (plan.Want, error) {
		return roundTrip(t, translator(translate.Options{}), e, translate.Recovery{}, translate.Stored{}).Wanted[0].In(record.Zone{ID: "Z1", Name: "example.com"})
	}
	want, err := in(ep("A", "b.example.com", "alias=true"))
	require.NoError(t, err)
	require.Equal(t, "Z1", want.Set.Alias.Zone)
	_, err = in(ep("A", "b.test", "alias=true"))
	require.ErrorContains(t, err, "--aws-alias-zone")
	_, err = in(ep("CNAME", "b.test", "name=example.com"))
	require.ErrorContains(t, err, "apex")
}

func TestTheControllersClaimsAreCheckedAndNotWritten(t *testing.T) {
	txt := func(name, owner string) *endpoint.Endpoint {
		return &endpoint.Endpoint{DNSName: name, RecordType: "TXT", Labels: endpoint.Labels{endpoint.OwnedRecordLabelKey: app},
			Targets: []string{`"heritage=external-dns,external-dns/owner=` + owner + `"`}}
	}
	read := func(txt *endpoint.Endpoint) (*translate.Request, error) {
		e := ep("A", ip)
		e.Labels[endpoint.OwnerLabelKey] = ""
		return translator(translate.Options{}).ReadChanges(&dnsplan.Changes{Create: []*endpoint.Endpoint{e, txt}})
	}
	q, err := read(txt("cname-"+app, "b"))
	require.NoError(t, err)
	require.Equal(t, "A "+ip, brief(q))
	require.Equal(t, "CNAME", q.Wanted[0].ClaimType)
	require.True(t, q.Wanted[0].New)

	_, err = read(txt("own.a-"+app, "b"))
	require.ErrorContains(t, err, "--txt-prefix")
	_, err = read(txt("a-"+app, "c"))
	require.ErrorContains(t, err, "--txt-owner-id")
}

func FuzzValues(f *testing.F) {
	types := record.Types()
	for i, recordType := range types {
		f.Add(uint8(i), record.Example(recordType))
		f.Add(uint8(i), `0 "" ""`)
	}
	f.Fuzz(func(t *testing.T, i uint8, value string) {
		e := ep(types[int(i)%len(types)], "")
		e.Targets[0] = value
		q, err := translator(translate.Options{}).ReadChanges(&dnsplan.Changes{Create: []*endpoint.Endpoint{e}})
		require.NoError(t, err)
		require.Equal(t, 1, len(q.Wanted)+len(q.Invalid))
	})
}
