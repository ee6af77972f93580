package kube

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const appHost = "app.example.com"

// objectOf returns the object a/NAME with the fields of a YAML mapping.
func objectOf(t *testing.T, name, fields string) doc {
	t.Helper()
	o := doc{"metadata": doc{}}
	require.NoError(t, yaml.Unmarshal([]byte("{"+fields+"}"), &o))
	meta(o)["namespace"], meta(o)["name"] = "a", name
	return o
}

const appSpec = "spec: {rules: [{host: " + appHost + "}]}"

// examined is a client whose cache has an Ingress for appHost, and a question from a sync after that.
func examined(t *testing.T) (*fakeAPI, *Client, Question) {
	f := newFakeAPI(t)
	f.put(networking, "Ingress", objectOf(t, "app", appSpec+", status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}"))
	c := f.client(t, Config{})
	q := Question{Resource: "ingress/a/app", Host: appHost}
	require.Equal(t, NamesHost, c.Examine(t.Context(), q))
	awaitCalls(t, f, "watch", 1)
	q.Since = time.Now()
	return f, c, q
}

func awaitFinding(t *testing.T, c *Client, q Question, want Finding) {
	t.Helper()
	require.EventuallyWithT(t, func(ct *assert.CollectT) { assert.Equal(ct, want, c.Examine(t.Context(), q)) }, patience, tick)
}

// catchUp waits until the cache of Ingresses has every change so far.
func catchUp(t *testing.T, f *fakeAPI, c *Client) {
	t.Helper()
	name := fmt.Sprint("marker-", time.Now().UnixNano())
	f.put(networking, "Ingress", objectOf(t, name, ""))
	awaitFinding(t, c, Question{Resource: "ingress/a/" + name}, LacksHost)
}

func replaceUnwatched(f *fakeAPI, groupVersion, kind string, o doc) {
	f.drop(groupVersion, kind, o, "")
	f.add(groupVersion, kind, "", o)
}

func TestAChangeIsJudgedAlikeHoweverItIsSeen(t *testing.T) {
	ways := map[string]func(*testing.T, *fakeAPI, *Client, doc){
		"watch": func(t *testing.T, f *fakeAPI, c *Client, o doc) {
			f.failWith(when(http.StatusInternalServerError, isVerb("get")))
			f.put(networking, "Ingress", o)
			catchUp(t, f, c)
		},
		"relist": func(t *testing.T, f *fakeAPI, c *Client, o doc) {
			replaceUnwatched(f, networking, "Ingress", o)
			f.failWith(when(http.StatusGone, func(c call) bool { return c.verb == "watch" || c.verb == "get" }))
			awaitCalls(t, f, "list", len(f.seen("list"))+2)
		},
		"confirming GET": func(_ *testing.T, f *fakeAPI, _ *Client, o doc) { replaceUnwatched(f, networking, "Ingress", o) },
	}
	for name, change := range map[string]struct {
		fields string
		want   Finding
	}{
		"host":        {"spec: {rules: [{host: other.example.com}]}", Edited},
		"class":       {"spec: {ingressClassName: inner, rules: [{host: " + appHost + "}]}", Edited},
		"label":       {appSpec + ", metadata: {labels: {dns: none}}", Edited},
		"annotation":  {appSpec + ", metadata: {annotations: {dns: none}}", Edited},
		"status":      {appSpec + ", status: {loadBalancer: {}}", NamesHost},
		"finalizer":   {appSpec + ", metadata: {finalizers: [example.com/keep], generation: 2}", NamesHost},
		"terminating": {appSpec + `, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`, Gone},
	} {
		for way, see := range ways {
			t.Run(name+"/"+way, func(t *testing.T) {
				f, c, q := examined(t)
				see(t, f, c, objectOf(t, "app", change.fields))
				require.Equal(t, change.want, c.Examine(t.Context(), q))
			})
		}
	}
}

func TestAnEditCountsOnlyAfterTheGivenTime(t *testing.T) {
	f, c, q := examined(t)
	const labelled = appSpec + ", metadata: {labels: {dns: none}}"
	f.put(networking, "Ingress", objectOf(t, "app", labelled))
	f.put(networking, "Ingress", objectOf(t, "app", labelled+", status: {loadBalancer: {}}"))
	catchUp(t, f, c)
	require.Equal(t, Edited, c.Examine(t.Context(), q), "a new status does not hide the edit")
	for _, q.Since = range []time.Time{time.Now(), {}} {
		require.Equal(t, NamesHost, c.Examine(t.Context(), q))
	}
}

func TestTheFirstSightOfAnObjectIsNoEdit(t *testing.T) {
	f, _, q := examined(t)
	require.Equal(t, NamesHost, f.client(t, Config{}).Examine(t.Context(), q))
}

func TestADeletedObjectIsGoneUntilItIsMadeAgain(t *testing.T) {
	f, c, q := examined(t)
	f.drop(networking, "Ingress", objectOf(t, "app", ""), "")
	require.Equal(t, Gone, c.Examine(t.Context(), q), "the controller's cache may be ahead of ours")

	f.drop(networking, "Ingress", objectOf(t, "app", ""), "DELETED")
	catchUp(t, f, c)
	require.Equal(t, Gone, c.Examine(t.Context(), q))
	require.Len(t, f.seen("get"), 1)

	// It has no load balancer yet, and its records should stay until it has.
	f.put(networking, "Ingress", objectOf(t, "app", appSpec+", metadata: {uid: second, labels: {release: two}}"))
	q.Sync = time.Now()
	catchUp(t, f, c)
	require.Equal(t, NamesHost, c.Examine(t.Context(), q))
}

func TestEachKindSpellsOutItsHosts(t *testing.T) {
	const gateways, istio = "gateway.networking.k8s.io/v1", "networking.istio.io/v1"
	annotation := func(key string) string {
		return "metadata: {annotations: {" + key + `: "www.example.com, App.Example.com."}}`
	}
	for _, k := range []struct{ label, groupVersion, kind, fields string }{
		{"ingress", networking, "Ingress", "spec: {tls: [{hosts: [app.example.com]}]}"},
		{"service", "v1", "Service", annotation(newPrefix + "hostname")},
		{"service", "v1", "Service", annotation(oldPrefix + "internal-hostname")},
		{"service", "v1", "Service", annotation("dns.example.org/hostname")},
		{"service", "v1", "Service", annotation("dns.example.org/internal-hostname")},
		{"crd", "externaldns.k8s.io/v1alpha1", "DNSEndpoint", "spec: {endpoints: [{dnsName: www.example.com}, {dnsName: APP.example.com.}]}"},
		{"httproute", gateways, "HTTPRoute", "spec: {hostnames: [app.example.com], rules: [{matches: [{path: {value: /}}]}]}"},
		{"tlsroute", gateways, "TLSRoute", "spec: {hostnames: [app.example.com]}"},
		{"gateway", istio, "Gateway", "spec: {servers: [{hosts: [shop/app.example.com], tls: {mode: SIMPLE}}]}"},
		{"virtualservice", istio, "VirtualService", "spec: {hosts: [app.example.com], tls: [{match: [{port: 443}]}]}"},
		{"HTTPProxy", "projectcontour.io/v1", "HTTPProxy", "spec: {virtualhost: {fqdn: app.example.com}}"},
		{"ingressroute", "traefik.io/v1alpha1", "IngressRoute", "spec: {tls: {secretName: x}, routes: [{match: 'Host(`app.example.com`) && Path(`/`)'}]}"},
		{"ingressroutetcp", "traefik.containo.us/v1alpha1", "IngressRouteTCP", "spec: {routes: [{match: 'HostSNI(`app.example.com`)'}]}"},
		{"route", "route.openshift.io/v1", "Route", "spec: {tls: {termination: edge}, host: app.example.com}"},
		{"tcpingress", "configuration.konghq.com/v1beta1", "TCPIngress", "spec: {rules: [{host: app.example.com}]}"},
		{"host", "getambassador.io/v3alpha1", "Host", "spec: {hostname: app.example.com}"},
		{"routegroup", "zalando.org/v1", "RouteGroup", "spec: {hosts: [app.example.com]}"},
	} {
		t.Run(k.label, func(t *testing.T) {
			f := newFakeAPI(t)
			f.put(k.groupVersion, k.kind, objectOf(t, "app", k.fields))
			c := f.client(t, Config{})
			for host, want := range map[string]Finding{appHost: NamesHost, "x." + appHost: LacksHost, "example.com": LacksHost} {
				assert.Equal(t, want, c.Examine(t.Context(), Question{Resource: k.label + "/a/app", Host: host}), host)
			}
			assert.Equal(t, Gone, c.Examine(t.Context(), Question{Resource: k.label + "/a/other", Host: appHost}))
		})
	}
}

func TestAnObjectOutOfSightIsNeverTakenForGone(t *testing.T) {
	for name, tc := range map[string]struct {
		fault func(call) int
		want  Finding
	}{
		"forbidden":      {when(http.StatusForbidden, reads), CannotTell},
		"not served":     {when(http.StatusNotFound, always), CannotTell},
		"token rejected": {when(http.StatusUnauthorized, always), Unanswered},
		"failing":        {when(http.StatusServiceUnavailable, reads), Unanswered},
		"silent":         {when(hang, reads), Unanswered},
	} {
		t.Run(name, func(t *testing.T) {
			f := withApp(t)
			f.failWith(tc.fault)
			c := f.client(t, Config{}, func(tm *timing) { tm.syncWait = 10 * time.Millisecond })
			q := Question{Resource: "ingress/a/absent", Host: appHost}
			awaitFinding(t, c, q, tc.want)
			require.Equal(t, tc.want, c.Examine(t.Context(), q))
		})
	}
	t.Run("a stale cache", func(t *testing.T) {
		f := withApp(t)
		c, q := f.client(t, Config{}, staleAtOnce), Question{Resource: "ingress/a/absent", Host: appHost}
		awaitFinding(t, c, q, Gone)
		f.failWith(when(http.StatusServiceUnavailable, always))
		awaitFinding(t, c, q, Unanswered)
	})
	t.Run("forbidden in one of its two groups", func(t *testing.T) {
		for _, hidden := range []string{"traefik.io/v1alpha1", "traefik.containo.us/v1alpha1"} {
			f := newFakeAPI(t)
			f.put("traefik.io/v1alpha1", "IngressRoute")
			f.put("traefik.containo.us/v1alpha1", "IngressRoute")
			f.put(hidden, "IngressRoute", objectOf(t, "app", ""))
			f.failWith(when(http.StatusForbidden, func(c call) bool { return reads(c) && c.groupVersion == hidden }))
			assert.Equal(t, CannotTell, f.client(t, Config{}).Examine(t.Context(), Question{Resource: "ingressroute/a/app", Host: appHost}))
		}
	})
	t.Run("outside --namespace", func(t *testing.T) {
		c := withApp(t).client(t, Config{Namespaces: []string{"b"}})
		assert.Equal(t, LacksHost, c.Examine(t.Context(), Question{Resource: "ingress/a/app", Host: appHost}), "it has been read")
	})
	t.Run("nothing to ask", func(t *testing.T) {
		f := withApp(t)
		c := f.client(t, Config{Namespaces: []string{"a"}})
		for _, resource := range []string{"", "ingress", "ingress/absent", "widget/a/app", "node//one"} {
			assert.Equal(t, CannotTell, c.Examine(t.Context(), Question{Resource: resource, Host: appHost}), resource)
		}
		assert.Empty(t, f.seen(""))
	})
}

func TestManyQuestionsKeepToTheBudget(t *testing.T) {
	const objects = 5000
	f := newFakeAPI(t)
	for i := range objects {
		o := annotated("a", fmt.Sprint("app", i), newPrefix+"hostname", appHost)
		f.add(networking, "Ingress", "", o)
	}
	c, since := f.client(t, Config{}), time.Now()
	for i := range objects {
		for resource, want := range map[string]Finding{"ingress/a/app": NamesHost, "ingress/a/absent": Gone} {
			require.Equal(t, want, c.Examine(t.Context(), Question{Resource: fmt.Sprint(resource, i), Host: appHost, Since: since}))
		}
	}
	require.Len(t, f.seen("get"), fetchesPerWindow)
}

func TestTheNamesOfAnObjectShareOneConfirmation(t *testing.T) {
	f, c, q := examined(t)
	replaceUnwatched(f, networking, "Ingress", objectOf(t, "app", ""))
	for range 100 {
		require.Equal(t, Edited, c.Examine(t.Context(), q))
	}
	require.Len(t, f.seen("get"), 1)
}

func TestASilentServerCostsTheConfirmationsOneWait(t *testing.T) {
	f, c, q := examined(t)
	c.timing.fetchTime = 200 * time.Millisecond
	f.failWith(when(hang, isVerb("get")))
	for range 100 {
		q.Sync = q.Sync.Add(time.Second)
		require.Equal(t, NamesHost, c.Examine(t.Context(), q))
	}
	require.LessOrEqual(t, len(f.seen("get")), 1)
}
