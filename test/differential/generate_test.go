package differential

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

// The generators make only what the in-tree provider handles. What it does not is in differences_test.go.

const anchor = "anchor.example.com" // always wanted, as the target of in-zone aliases

var (
	names        = []string{"app.example.com", "*.app.example.com", "api-v2.example.com", "*.example.com", "_sip._udp.example.com", "x.y.example.com", "web.sub.example.com", "*.sub.example.com"}
	healthChecks = []string{"check-1", "check-2"}

	values = map[string][]string{
		"A":     {"192.0.2.1", "192.0.2.2", "192.0.2.10", "198.51.100.7"},
		"AAAA":  {"2001:db8::1", "2001:db8::2", "2001:db8:0:1::a"},
		"CNAME": {"one.example.net", "two.example.org"},
		"TXT":   {`"v=spf1 -all"`, `"Mixed Case"`, `"two" "strings"`, `"a \"quote\""`},
		"MX":    {"10 mx1.example.net", "20 mx2.example.net"},
		"NS":    {"ns1.example.net", "ns2.example.net"},
		"SRV":   {"10 5 443 one.example.net.", "20 0 5060 two.example.net."},
		"NAPTR": {`100 10 "S" "SIP+D2U" "" _sip._udp.example.net.`, `200 10 "S" "SIP+D2T" "" _sip._tcp.example.net.`},
	}
	aliasTargets = []string{
		"lb-1.us-east-1.elb.amazonaws.com", "dualstack.lb-2.eu-west-1.elb.amazonaws.com", "nlb-1.elb.eu-central-1.amazonaws.com",
		"internal-x.cn-north-1.elb.amazonaws.com.cn", "lb-3.us-gov-west-1.elb.amazonaws.com", "d111.cloudfront.net",
		"a1.awsglobalaccelerator.com", "d-1.execute-api.us-east-1.amazonaws.com", "vpce-1.vpce-svc-1.eu-west-2.vpce.amazonaws.com",
	}
	// policies holds, for each routing policy, the choices of a group's first and second member.
	policies = map[string][2][]string{
		"weighted":   {{"aws/weight=0", "aws/weight=95"}, {"aws/weight=5", "aws/weight=255"}},
		"latency":    {{"aws/region=us-east-1", "aws/region=eu-west-1"}, {"aws/region=ap-south-1"}},
		"failover":   {{"aws/failover=PRIMARY"}, {"aws/failover=SECONDARY"}},
		"multivalue": {{"aws/multi-value-answer="}, {"aws/multi-value-answer="}},
		"geolocation": {
			{"aws/geolocation-continent-code=EU", "aws/geolocation-country-code=*"},
			{"aws/geolocation-country-code=DE", "aws/geolocation-country-code=US aws/geolocation-subdivision-code=WA"},
		},
		"geoproximity": {
			{"aws/geoproximity-region=us-west-2", "aws/geoproximity-region=us-west-2 aws/geoproximity-bias=-20"},
			{"aws/geoproximity-coordinates=47.61,-122.33 aws/geoproximity-bias=7", "aws/geoproximity-local-zone-group=us-east-1-bue-1"},
		},
	}
)

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawSetup(t *rapid.T) setup {
	flags := []string{
		pick(t, "naming", "", "--txt-prefix=_external-dns.", "--txt-prefix=own-", "--txt-suffix=-own",
			"--txt-prefix=%{record_type}-own.", "--txt-prefix=_own.%{record_type}.", "--txt-suffix=-%{record_type}"),
		pick(t, "wildcards", "", "--txt-wildcard-replacement=any"),
		pick(t, "encryption", "", "", "", "--txt-encrypt-enabled --txt-encrypt-aes-key="+aesKey),
		pick(t, "aliases", "", "", "--aws-prefer-cname", "--no-aws-evaluate-target-health"),
	}
	return setup{Flags: strings.Fields(strings.Join(flags, " ")), SplitHorizon: rapid.Bool().Draw(t, "split horizon"), Child: rapid.Bool().Draw(t, "child zone")}
}

// shape is the form of the endpoints at a name.
type shape struct {
	// Kinds holds record types, or "alias".
	Kinds  []string
	Policy string
}

func drawShape(t *rapid.T, name string) shape {
	kinds := pick(t, "kinds", "A", "alias", "CNAME", "AAAA", "A AAAA", "MX", "SRV", "NAPTR", "NS", "A MX", "alias MX")
	s := shape{strings.Fields(kinds), pick(t, "policy", "", "", "", "weighted", "latency", "failover", "geolocation", "geoproximity", "multivalue")}
	if kinds == "NS" && name[0] == '*' {
		s.Kinds[0] = "A"
	}
	if kinds == "NS" || s.Policy == "multivalue" && (s.Kinds[0] == "alias" || kinds == "CNAME") {
		s.Policy = ""
	}
	return s
}

func drawEndpoints(t *rapid.T, s setup, name string, form shape) []*endpoint.Endpoint {
	var out []*endpoint.Endpoint
	resource := "resource=" + pick(t, "resource", "ingress/shop/web", "crd/dns/records")
	for _, kind := range form.Kinds {
		shared := []string{resource}
		if kind == "alias" {
			if slices.Contains(s.Flags, "--aws-prefer-cname") || rapid.Bool().Draw(t, "explicit alias") {
				shared = append(shared, "alias=true")
			}
		} else if form.Policy == "" {
			shared = append(shared, pick(t, "ttl", "", "ttl=60", "ttl=300", "ttl=86400"))
		} else {
			shared = append(shared, "ttl=60") // a group has one TTL
		}
		if form.Policy == "" {
			out = append(out, drawEndpoint(t, s, name, kind, false, shared...))
			continue
		}
		for member := range rapid.IntRange(1, 2).Draw(t, "members") {
			routing := pick(t, "routing", policies[form.Policy][member]...)
			checks := []string{"", "aws/health-check-id=check-1", "aws/health-check-id=check-2"}
			if routing == "aws/failover=PRIMARY" {
				checks = checks[1:] // even an alias needs one, because its claim is a plain PRIMARY
			}
			out = append(out, drawEndpoint(t, s, name, kind, true, slices.Concat(shared, []string{
				fmt.Sprintf("id=member-%d", member), routing, pick(t, "health check", checks...),
			})...))
		}
	}
	return out
}

func drawEndpoint(t *rapid.T, s setup, name, kind string, routed bool, options ...string) *endpoint.Endpoint {
	var targets []string
	switch {
	case kind == "alias":
		choices := aliasTargets
		if s.SplitHorizon { // a private zone takes no alias to CloudFront
			choices = slices.DeleteFunc(slices.Clone(choices), isCloudFront)
		}
		if slices.Contains(options, "alias=true") && !s.SplitHorizon && !strings.Contains(name, ".sub.") {
			choices = append([]string{anchor}, choices...)
		}
		kind, targets = "CNAME", []string{pick(t, "target", choices...)}
		health := pick(t, "target health", "", "aws/evaluate-target-health=true", "aws/evaluate-target-health=false")
		if isCloudFront(targets[0]) {
			health = "aws/evaluate-target-health=false"
		}
		options = append(options, health)
	case kind == "CNAME" && slices.Contains(s.Flags, "--aws-prefer-cname"):
		targets = []string{pick(t, "target", aliasTargets...)}
	case kind == "CNAME" || routed:
		targets = []string{pick(t, "target", values[kind]...)}
	default:
		targets = rapid.SliceOfNDistinct(rapid.SampledFrom(values[kind]), 1, 4, rapid.ID).Draw(t, "targets")
	}
	return harness.Endpoint(name, kind, strings.Join(targets, "|"), strings.Fields(strings.Join(options, " "))...)
}

func isCloudFront(target string) bool { return strings.HasSuffix(target, ".cloudfront.net") }

// wishes is what a cluster's sources yield. It changes a few names at a time.
type wishes struct {
	setup     setup
	shapes    map[string]shape
	endpoints map[string][]*endpoint.Endpoint
}

func (w *wishes) change(t *rapid.T) {
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(t, "names") {
		was, exists := w.shapes[name]
		form, action := was, pick(t, "action", "edit", "reshape", "drop")
		if !exists || action == "reshape" {
			form = drawShape(t, name)
		}
		if exists && (action == "drop" || !inTreeCanChange(was, form)) {
			delete(w.shapes, name)
			delete(w.endpoints, name)
			continue
		}
		w.shapes[name], w.endpoints[name] = form, drawEndpoints(t, w.setup, name, form)
	}
}

// inTreeCanChange leaves out the change between an alias and a plain record in
// its place, and that between multi-value and geoproximity routing.
func inTreeCanChange(from, to shape) bool {
	between := func(x, y, one string, others ...string) bool {
		return x == one && slices.Contains(others, y) || y == one && slices.Contains(others, x)
	}
	return !between(from.Kinds[0], to.Kinds[0], "alias", "A", "AAAA", "CNAME") && !between(from.Policy, to.Policy, "multivalue", "geoproximity")
}

func (w *wishes) list() []*endpoint.Endpoint {
	const resource = "resource=service/shop/anchor"
	out := []*endpoint.Endpoint{harness.Endpoint(anchor, "A", "192.0.2.99", resource), harness.Endpoint(anchor, "AAAA", "2001:db8::99", resource)}
	for _, name := range names {
		out = append(out, w.endpoints[name]...)
	}
	return out
}
