package kube

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	mergedHost = "app.example.com"
	outerIP    = "192.0.2.1"
	innerIP    = "10.0.0.1"
)

// offering is an object in the namespace a. Its zone and its load balancer's address may be "".
func offering(name, zone, address string, spec doc, annotations ...string) doc {
	if zone != "" {
		annotations = append(annotations, oldPrefix+"aws-hosted-zone-id", zone)
	}
	o := annotated("a", name, annotations...)
	o["spec"], o["status"] = spec, doc{"loadBalancer": doc{"ingress": []doc{{"ip": address}}}}
	return o
}

func balanced(name, zone, address string, annotations ...string) doc {
	annotations = append([]string{oldPrefix + "hostname", "other.example.com, App.example.com."}, annotations...)
	return offering(name, zone, address, doc{"type": "LoadBalancer"}, annotations...)
}

func mergedRef(resource string) Ref {
	return Ref{Resource: resource, DNSName: mergedHost, RecordType: "A", Targets: innerIP + "\n" + outerIP}
}

// partsOf spells the parts of a merge as NAME=ZONE.
func partsOf(t require.TestingT, c *Client, ref Ref) string {
	_, err := c.Settings(c.ctx, ref)
	if err == nil {
		return ""
	}
	var merged *MergedError
	require.ErrorAs(t, err, &merged)
	var texts []string
	for _, part := range merged.Parts {
		texts = append(texts, part.Resource[strings.LastIndex(part.Resource, "/")+1:]+"="+part.Zone)
	}
	return strings.Join(texts, " ")
}

func TestMergedServices(t *testing.T) {
	outer := balanced("own", "PUB", outerIP)
	headless := doc{"type": "ClusterIP", "clusterIPs": []string{"None"}}
	named := []string{oldPrefix + "hostname", mergedHost}
	for name, c := range map[string]struct {
		own, other doc
		want       string
	}{
		"each names its zone":     {outer, balanced("x", "PRIV", innerIP), "own=PUB x=PRIV"},
		"the other names none":    {outer, balanced("x", "", innerIP), "own=PUB x="},
		"only the other names it": {balanced("own", "", outerIP), balanced("x", "PRIV", innerIP), "own= x=PRIV"},
		"webhook-aws-* wins":      {outer, balanced("x", "PUB", innerIP, newPrefix+"webhook-aws-hosted-zone-id", "PRIV"), "own=PUB x=PRIV"},
		"a target annotation":     {outer, balanced("x", "PRIV", "10.9.9.9", oldPrefix+"target", innerIP), "own=PUB x=PRIV"},
		"a headless Service":      {outer, offering("x", "PRIV", "", headless, named...), "own=PUB x=PRIV"},
		"a host from a template":  {outer, offering("x", "PRIV", innerIP, nil), "own=PUB x=PRIV"},
		"an internal hostname": {outer, offering("x", "PRIV", "10.9.9.9", doc{"type": "LoadBalancer", "clusterIPs": []string{innerIP}},
			oldPrefix+"internal-hostname", mergedHost), "own=PUB x=PRIV"},

		"one zone":                          {outer, balanced("x", "PUB", innerIP), ""},
		"a filter hides the other":          {outer, balanced("x", "PRIV", "10.9.9.9"), ""},
		"the other adds nothing":            {balanced("own", "PUB", "", oldPrefix+"target", innerIP+","+outerIP), balanced("x", "PRIV", innerIP), ""},
		"another set identifier":            {outer, balanced("x", "PRIV", innerIP, oldPrefix+"set-identifier", "x"), ""},
		"another host on the same balancer": {outer, offering("x", "PRIV", innerIP, nil, oldPrefix+"hostname", "db.example.com"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakeAPI(t)
			f.put("v1", "Service", c.own, c.other)
			require.Equal(t, c.want, partsOf(t, f.client(t, Config{}), mergedRef("service/a/own")))
			assert.Len(t, f.seen("list"), 1)
			assert.Empty(t, f.seen("get"))
		})
	}
}

func TestMergedObjectsOfOtherKinds(t *testing.T) {
	hosts := []string{mergedHost}
	for _, c := range []struct {
		label, groupVersion, kind string
		spec                      doc
	}{
		{"ingress", networking, "Ingress", doc{"rules": []doc{{"host": mergedHost}}}},
		{"ingress", networking, "Ingress", doc{"tls": []doc{{"hosts": hosts}}}},
		{"httproute", "gateway.networking.k8s.io/v1", "HTTPRoute", doc{"hostnames": hosts}},
		{"gateway", "networking.istio.io/v1", "Gateway", doc{"servers": []doc{{"hosts": []string{"a/" + mergedHost}}}}},
		{"virtualservice", "networking.istio.io/v1", "VirtualService", doc{"hosts": hosts}},
		{"HTTPProxy", "projectcontour.io/v1", "HTTPProxy", doc{"virtualhost": doc{"fqdn": mergedHost}}},
		{"route", "route.openshift.io/v1", "Route", doc{"tls": doc{"termination": "edge"}, "host": mergedHost}},
		{"ingressroute", "traefik.io/v1alpha1", "IngressRoute", doc{"routes": []doc{{"match": "Host(`" + mergedHost + "`) && Path(`/a`)"}}}},
	} {
		f := newFakeAPI(t)
		f.put(c.groupVersion, c.kind, offering("own", "", "", c.spec), offering("x", "PRIV", "", c.spec), offering("y", "PRIV", "", nil))
		assert.Equal(t, "own= x=PRIV", partsOf(t, f.client(t, Config{}), mergedRef(c.label+"/a/own")), c.spec)
	}
}

func TestMergedEntriesOfOneDNSEndpoint(t *testing.T) {
	outer, inner := entry(mergedHost, "A", ""), entry(mergedHost, "A", "", "aws/hosted-zone-id", "PRIV")
	outer["targets"], inner["targets"] = []string{outerIP}, []string{innerIP}
	f := newFakeAPI(t)
	f.put(externalDNS, "DNSEndpoint", dnsEndpoint("own", outer, inner))
	require.Equal(t, "own= own=PRIV", partsOf(t, f.client(t, Config{}), mergedRef("crd/a/own")))
}

func TestAMergeAcrossWatchedNamespaces(t *testing.T) {
	inner := balanced("x", "PRIV", innerIP)
	meta(inner)["namespace"] = "b"
	f := newFakeAPI(t)
	f.put("v1", "Service", balanced("own", "", outerIP), inner)
	require.Equal(t, "own= x=PRIV", partsOf(t, f.client(t, Config{Namespaces: []string{"a,b"}}), mergedRef("service/a/own")))
}

func TestAMergeFollowsItsObjects(t *testing.T) {
	f := newFakeAPI(t)
	f.put("v1", "Service", balanced("own", "", outerIP))
	c, ref := f.client(t, Config{}), mergedRef("service/a/own")
	await := func(want string) {
		t.Helper()
		require.EventuallyWithT(t, func(ct *assert.CollectT) { assert.Equal(ct, want, partsOf(ct, c, ref)) }, patience, tick)
	}
	await("")
	f.put("v1", "Service", balanced("x", "PRIV", innerIP))
	await("own= x=PRIV")
	f.put("v1", "Service", balanced("x", "PRIV", innerIP, oldPrefix+"hostname", "db.example.com"))
	await("")
	f.put("v1", "Service", balanced("x", "PRIV", innerIP))
	await("own= x=PRIV")
	f.drop("v1", "Service", balanced("x", "PRIV", innerIP), "DELETED")
	await("")

	f.failWith(func(call) int { return http.StatusUnauthorized })
	awaitError(t, c, ref, "the watch is broken") // so the second address may be that of a new object
	requireSettings(t, c, Ref{Resource: ref.Resource, DNSName: mergedHost, RecordType: "A"}, nil)
	_, err := c.Settings(t.Context(), Ref{Resource: ref.Resource, DNSName: "new.example.com", RecordType: "A"})
	require.ErrorContains(t, err, "the watch is broken", "the edit that added this host may have named a zone too")
}
