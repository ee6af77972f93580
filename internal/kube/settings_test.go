package kube

import (
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	networking  = "networking.k8s.io/v1"
	externalDNS = "externaldns.k8s.io/v1alpha1"
)

var app = Ref{Resource: "ingress/a/app"}

func entry(name, recordType, setIdentifier string, pairs ...string) doc {
	var properties []doc
	for i := 0; i < len(pairs); i += 2 {
		properties = append(properties, doc{"name": pairs[i], "value": pairs[i+1]})
	}
	return doc{"dnsName": name, "recordType": recordType, "setIdentifier": setIdentifier, "providerSpecific": properties}
}

func dnsEndpoint(name string, entries ...doc) doc {
	o := weighted("a", name, "annotations do not count")
	o["spec"] = doc{"endpoints": entries}
	return o
}

func TestEveryLabelReadsItsOwnKind(t *testing.T) {
	kinds := map[string][2]string{
		"service":         {"v1", "Service"},
		"ingress":         {networking, "Ingress"},
		"httproute":       {"gateway.networking.k8s.io/v1", "HTTPRoute"},
		"grpcroute":       {"gateway.networking.k8s.io/v1", "GRPCRoute"},
		"tlsroute":        {"gateway.networking.k8s.io/v1alpha3", "TLSRoute"},
		"tcproute":        {"gateway.networking.k8s.io/v1alpha2", "TCPRoute"},
		"udproute":        {"gateway.networking.k8s.io/v1alpha2", "UDPRoute"},
		"gateway":         {"networking.istio.io/v1beta1", "Gateway"},
		"virtualservice":  {"networking.istio.io/v1beta1", "VirtualService"},
		"HTTPProxy":       {"projectcontour.io/v1", "HTTPProxy"},
		"ingressroute":    {"traefik.io/v1alpha1", "IngressRoute"},
		"ingressroutetcp": {"traefik.containo.us/v1alpha1", "IngressRouteTCP"},
		"ingressrouteudp": {"traefik.io/v1alpha1", "IngressRouteUDP"},
		"route":           {"route.openshift.io/v1", "Route"},
		"tcpingress":      {"configuration.konghq.com/v1beta1", "TCPIngress"},
		"host":            {"getambassador.io/v3alpha1", "Host"},
		"routegroup":      {"zalando.org/v1", "RouteGroup"},
	}
	f := newFakeAPI(t)
	for label, k := range kinds {
		f.put(k[0], k[1], weighted("a", "app", label))
	}
	f.put("gateway.networking.k8s.io/v1", "Gateway", weighted("a", "app", "namesake"))
	f.put("gateway.solo.io/v1", "VirtualService", weighted("a", "app", "namesake"))
	c := f.client(t, Config{})
	for label := range kinds {
		requireSettings(t, c, Ref{Resource: label + "/a/app"}, weight(label))
	}
}

func TestLabelsWithoutSettingsCostNoRequest(t *testing.T) {
	f := newFakeAPI(t)
	c := f.client(t, Config{Events: true})
	for _, resource := range []string{"", "/", "ingress", "ingress/a/b/c", "node/n1", "f5-virtualserver/a/b",
		"f5-transportserver/a/b", "configmap/a/b", "httpproxy/a/b", "dnsendpoint/a/b", "host//b"} {
		requireSettings(t, c, Ref{Resource: resource}, nil)
	}
	_, err := c.Settings(t.Context(), Ref{SetIdentifier: "blue"})
	require.ErrorContains(t, err, "webhook-aws-*", "a routed endpoint with no label, as from Gloo")
	assert.Empty(t, f.seen(""))
}

func TestAnnotationPrefixes(t *testing.T) {
	f := newFakeAPI(t)
	f.put(networking, "Ingress", annotated("a", "app",
		newPrefix+"aws-weight", " 5", oldPrefix+"aws-weight", "6", oldPrefix+"aws-multi-value-answer", "",
		"dns.example.com/aws-weight", "7", newPrefix+"webhook-aws-region", "x", newPrefix+"ttl", "60"))
	for name, tc := range map[string]struct {
		prefixes []string
		want     map[string]string
	}{
		"the newer default wins": {nil, map[string]string{"aws/weight": " 5", "aws/multi-value-answer": ""}},
		"blank is the default":   {[]string{""}, map[string]string{"aws/weight": " 5", "aws/multi-value-answer": ""}},
		"with its slash":         {[]string{"dns.example.com/"}, weight("7")},
		"without its slash":      {[]string{"dns.example.com"}, weight("7")},
		"the earlier wins":       {[]string{"dns.example.com", newPrefix}, weight("7")},
		"none":                   {[]string{"example.com"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			requireSettings(t, f.client(t, Config{AnnotationPrefixes: tc.prefixes}), app, tc.want)
		})
	}
}

func TestDNSEndpointEntries(t *testing.T) {
	f := newFakeAPI(t)
	misshapen := annotated("a", "misshapen")
	misshapen["spec"] = doc{"endpoints": "none"}
	f.put(externalDNS, "DNSEndpoint", misshapen, dnsEndpoint("app",
		entry("z.example.com", "A", "blue", "aws/weight", "1", "aws/weight", "repeated", "alias", "true", "webhook/aws-weight", "9"),
		entry("z.example.com", "A", "blue", "aws/weight", "duplicate"),
		nil,
		entry("z.example.com", "AAAA", "blue", "aws/weight", "2"),
		entry("z.example.com", "A", "green", "aws/weight", "3"),
		entry(" App.Example.com. ", "TXT", "blue", "aws/weight", "4"),
		entry("nat64.example.com", "AAAA", "blue", "aws/weight", "5"),
		entry("plain.example.com", "A", "")))
	c := f.client(t, Config{})
	ref := func(name, recordType, id string) Ref { return Ref{"crd/a/app", name, recordType, id, ""} }

	requireSettings(t, c, ref("Z.example.com.", "A", "blue"), weight("1"))
	requireSettings(t, c, ref("z.example.com", "AAAA", "blue"), weight("2"))
	requireSettings(t, c, ref("z.example.com", "A", "green"), weight("3"))
	requireSettings(t, c, ref("app.example.com", "TXT", "blue"), weight("4"))
	requireSettings(t, c, ref("nat64.example.com", "A", "blue"), weight("5"))
	requireSettings(t, c, ref("plain.example.com", "A", ""), nil)
	assert.Empty(t, f.seen("get"))

	for _, absent := range []Ref{ref("z.example.com", "A", "Blue"), ref("z.example.com", "TXT", "blue"),
		ref("app.example.com", "A", "blue"), ref("zz.example.com", "A", ""), {Resource: "crd/a/misshapen"}} {
		_, err := c.Settings(t.Context(), absent)
		require.ErrorContains(t, err, "cannot find", "%v is unknown, which is not the same as unrouted", absent)
	}
}

func TestLabelOfTwoGroups(t *testing.T) {
	const current, legacy = "traefik.io/v1alpha1", "traefik.containo.us/v1alpha1"
	f := newFakeAPI(t)
	f.put(current, "IngressRoute", weighted("a", "new", "1"), weighted("a", "same", "3"), weighted("a", "differs", "4"))
	f.put(legacy, "IngressRoute", weighted("a", "old", "2"), weighted("a", "same", "3"), weighted("a", "differs", "5"))
	ref := func(name string) Ref { return Ref{Resource: "ingressroute/a/" + name} }
	c := f.client(t, Config{})
	requireSettings(t, c, ref("new"), weight("1"))
	requireSettings(t, c, ref("old"), weight("2"))
	requireSettings(t, c, ref("same"), weight("3"))
	_, err := c.Settings(t.Context(), ref("differs"))
	require.ErrorContains(t, err, "both traefik.io and traefik.containo.us")
	assert.Empty(t, f.seen("get"))

	inLegacy := func(c call) bool { return c.groupVersion == legacy && c.verb != "discover" }
	f.failWith(when(http.StatusForbidden, inLegacy))
	requireSettings(t, f.client(t, Config{}), ref("differs"), weight("4"))

	f.failWith(when(http.StatusServiceUnavailable, inLegacy))
	_, err = f.client(t, Config{}).Settings(t.Context(), ref("differs"))
	require.ErrorContains(t, err, "status 503")
}

func manyIngresses(n int) []doc {
	objects := make([]doc, n)
	for i := range objects {
		objects[i] = weighted("a", fmt.Sprintf("application-%d", i), strconv.Itoa(i%256))
	}
	return objects
}

func TestSteadyPathMakesNoRequestAndNoAllocation(t *testing.T) {
	const n = 2*pageSize + 1
	f := newFakeAPI(t)
	f.add(networking, "Ingress", "", manyIngresses(n)...)
	c := f.client(t, Config{})
	for i := range n {
		requireSettings(t, c, Ref{Resource: fmt.Sprintf("ingress/a/application-%d", i)}, weight(strconv.Itoa(i%256)))
	}
	assert.Len(t, f.seen("list"), 3)
	assert.Empty(t, f.seen("get"))
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(100_000, func() { _, _ = c.Settings(ctx, Ref{Resource: "ingress/a/application-7"}) }))
}

// BenchmarkSettings also reports the live heap of a cache of 50,000 weighted objects.
func BenchmarkSettings(b *testing.B) {
	const n = 50_000
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / (1 << 20)
	}
	for _, k := range [][3]string{{"ingress", networking, "Ingress"}, {"crd", externalDNS, "DNSEndpoint"}} {
		b.Run(k[2], func(b *testing.B) {
			objects, refs := manyIngresses(n), make([]Ref, n)
			for i, o := range objects {
				name := meta(o)["name"].(string)
				refs[i] = Ref{k[0] + "/a/" + name, name + ".example.com", "A", "blue", ""}
				o["spec"] = doc{
					"rules":     []doc{{"host": refs[i].DNSName}},
					"endpoints": []doc{entry(refs[i].DNSName, "A", "blue", "aws/weight", strconv.Itoa(i%256))},
				}
			}
			f := newFakeAPI(b)
			f.add(k[1], k[2], "", objects...)
			before := heap()
			c := f.client(b, Config{})
			_, err := c.Settings(b.Context(), refs[0])
			require.NoError(b, err)
			size := heap() - before
			for i := 0; b.Loop(); i++ {
				if _, err := c.Settings(b.Context(), refs[i%n]); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(size, "MiB")
			runtime.KeepAlive(objects)
		})
	}
}
