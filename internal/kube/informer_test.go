package kube

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func always(call) bool        { return true }
func reads(c call) bool       { return c.verb != "discover" }
func clusterWide(c call) bool { return reads(c) && c.namespace == "" }
func staleAtOnce(tm *timing)  { tm.staleAfter = time.Nanosecond }
func isVerb(verb string) func(call) bool {
	return func(c call) bool { return c.verb == verb }
}

func withApp(t *testing.T) *fakeAPI {
	f := newFakeAPI(t)
	f.put(networking, "Ingress", weighted("a", "app", "5"), weighted("b", "app", "6"))
	return f
}

func awaitCalls(t *testing.T, f *fakeAPI, verb string, n int) {
	t.Helper()
	require.Eventually(t, func() bool { return len(f.seen(verb)) >= n }, patience, tick)
}

func TestCacheFollowsChanges(t *testing.T) {
	f := withApp(t)
	c := f.client(t, Config{})
	requireSettings(t, c, app, weight("5"))
	f.put(networking, "Ingress", weighted("a", "app", "95"))
	awaitSettings(t, c, app, weight("95"))
	f.put(networking, "Ingress", annotated("a", "app"))
	awaitSettings(t, c, app, nil)
	f.drop(networking, "Ingress", annotated("a", "app"), "DELETED")
	awaitError(t, c, app, "cannot find ingress/a/app")
	assert.Len(t, f.seen("list"), 1)
}

func TestFailureIsNamedStableAndHeals(t *testing.T) {
	for want, fault := range map[string]func(call) int{
		`{apiGroups: ["networking.k8s.io"], resources: ["ingresses"], verbs: [get, list, watch]}`: when(http.StatusForbidden, reads),
		"system:discovery":         when(http.StatusForbidden, always),
		"does not serve that kind": when(http.StatusNotFound, always),
		"rejects the credentials":  when(http.StatusUnauthorized, always),
		"status 500":               when(http.StatusInternalServerError, reads),
	} {
		t.Run(want, func(t *testing.T) {
			f, logs := withApp(t), new(logBuffer)
			f.failWith(fault)
			c := f.client(t, Config{Log: logs.logger(slog.LevelInfo)})
			_, first := c.Settings(t.Context(), app)
			require.ErrorContains(t, first, want)
			require.ErrorContains(t, first, "webhook-aws-*")

			awaitCalls(t, f, "", len(f.seen(""))+6)
			_, later := c.Settings(t.Context(), app)
			require.EqualError(t, later, first.Error())
			assert.LessOrEqual(t, logs.count("\n"), 1)

			f.failWith(nil)
			awaitSettings(t, c, app, weight("5"))
		})
	}
}

func TestSilentKindCostsOneWaitAndDelaysNoOther(t *testing.T) {
	f := withApp(t)
	f.put("v1", "Service", weighted("a", "app", "7"))
	f.failWith(when(hang, func(c call) bool { return c.plural == "ingresses" }))
	cfg := Config{Namespaces: []string{"a", "b"}}
	c := f.client(t, cfg, func(tm *timing) { tm.syncWait, tm.retryMax = 200*time.Millisecond, time.Hour })
	_, err := c.Settings(t.Context(), app)
	require.ErrorContains(t, err, "has not finished listing")
	awaitCalls(t, f, "list", 1)

	// From here a second wait would outlast the context.
	c.timing.syncWait = time.Hour
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, resource := range []string{"ingress/a/app", "ingress/b/app"} {
		_, err = c.Settings(ctx, Ref{Resource: resource})
		require.ErrorContains(t, err, "has not finished listing")
	}
	require.NoError(t, ctx.Err())
	requireSettings(t, c, Ref{Resource: "service/a/app"}, weight("7"))
}

func TestFirstWaitEndsWithTheContext(t *testing.T) {
	f := withApp(t)
	f.failWith(when(hang, always))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.client(t, Config{}, func(tm *timing) { tm.syncWait = time.Hour }).Settings(ctx, app)
	require.ErrorContains(t, err, "has not finished listing")
}

func TestFallsBackToNamespacesAndReturns(t *testing.T) {
	f := withApp(t)
	f.failWith(when(http.StatusForbidden, func(c call) bool { return reads(c) && c.namespace != "a" }))
	c := f.client(t, Config{})
	requireSettings(t, c, app, weight("5"))
	_, err := c.Settings(t.Context(), Ref{Resource: "ingress/b/app"})
	require.ErrorContains(t, err, "in namespace b: forbidden")

	f.failWith(nil)
	require.Eventually(t, func() bool {
		_, err := c.Settings(t.Context(), app)
		return err == nil && len(c.sources["ingress"][0].informers) == 1
	}, patience, tick, "the cluster-wide informer replaces the others")
}

func TestFallsBackWhenClusterRightsAreWithdrawn(t *testing.T) {
	f := withApp(t)
	c := f.client(t, Config{}, staleAtOnce)
	awaitSettings(t, c, app, weight("5"))
	f.failWith(when(http.StatusForbidden, clusterWide))
	f.put(networking, "Ingress", weighted("a", "app", "95"))
	awaitSettings(t, c, app, weight("95"))
}

func TestConfiguredNamespacesAreTheOnlyOnesRead(t *testing.T) {
	f := withApp(t)
	c := f.client(t, Config{Namespaces: []string{"c, a", ""}})
	requireSettings(t, c, app, weight("5"))
	_, err := c.Settings(t.Context(), Ref{Resource: "ingress/b/app"})
	require.ErrorContains(t, err, "--namespace")
	require.Len(t, f.seen("list"), 1)
	assert.Equal(t, "a", f.seen("list")[0].namespace)
}

func TestStaleCacheIsAnError(t *testing.T) {
	for name, status := range map[string]int{"failing": 503, "throttled": 429, "silent": hang} {
		t.Run(name, func(t *testing.T) {
			f := withApp(t)
			c := f.client(t, Config{}, staleAtOnce)
			awaitSettings(t, c, app, weight("5"))
			f.failWith(when(status, always))
			f.put(networking, "Ingress", weighted("a", "app", "95"))
			awaitError(t, c, app, "may be stale")
			if status != hang {
				f.failWith(nil)
				awaitSettings(t, c, app, weight("95"))
			}
		})
	}
}

func TestBriefOutageIsRiddenOut(t *testing.T) {
	f := withApp(t)
	c := f.client(t, Config{})
	requireSettings(t, c, app, weight("5"))
	f.failWith(when(http.StatusServiceUnavailable, always))
	awaitCalls(t, f, "list", 3)
	requireSettings(t, c, app, weight("5"))
}

func TestExpiredWatchListsAgain(t *testing.T) {
	f := withApp(t)
	c := f.client(t, Config{})
	requireSettings(t, c, app, weight("5"))
	f.drop(networking, "Ingress", annotated("a", "app"), "")
	f.add(networking, "Ingress", "", weighted("a", "app", "95"))
	f.update(func() {
		f.changes = append(f.changes, change{networking + "/ingresses", "ERROR", doc{"code": 410, "reason": "Expired"}})
	})
	awaitSettings(t, c, app, weight("95"))
}

func TestFollowsAKindToItsNextVersion(t *testing.T) {
	const alpha = "gateway.networking.k8s.io/v1alpha2"
	route := Ref{Resource: "tlsroute/a/app"}
	f := newFakeAPI(t)
	f.put(alpha, "TLSRoute", weighted("a", "app", "1"))
	c := f.client(t, Config{})
	requireSettings(t, c, route, weight("1"))
	f.put("gateway.networking.k8s.io/v1", "TLSRoute", weighted("a", "app", "2"))
	f.failWith(when(http.StatusNotFound, func(c call) bool { return c.groupVersion == alpha }))
	awaitSettings(t, c, route, weight("2"))
}

func TestWhatTheWatchHasNotDeliveredIsFetchedOnce(t *testing.T) {
	f := newFakeAPI(t)
	f.put(externalDNS, "DNSEndpoint", dnsEndpoint("old", entry("old", "A", "")))
	c := f.client(t, Config{})
	requireSettings(t, c, Ref{"crd/a/old", "old", "A", "", ""}, nil)

	f.drop(externalDNS, "DNSEndpoint", dnsEndpoint("old"), "")
	f.add(externalDNS, "DNSEndpoint", "",
		dnsEndpoint("old", entry("added", "A", "x", "aws/weight", "1")), dnsEndpoint("new", entry("new", "A", "x", "aws/weight", "2")))
	for range 3 {
		requireSettings(t, c, Ref{"crd/a/old", "added", "A", "x", ""}, weight("1"))
		requireSettings(t, c, Ref{"crd/a/new", "new", "A", "x", ""}, weight("2"))
	}
	assert.Len(t, f.seen("get"), 2)
}

func TestFetchesAreBounded(t *testing.T) {
	missMany := func(c *Client) {
		for i := range 1000 {
			_, err := c.Settings(t.Context(), Ref{Resource: fmt.Sprintf("ingress/a/gone-%d", i)})
			require.ErrorContains(t, err, "cannot find")
		}
	}
	f := withApp(t)
	c := f.client(t, Config{})
	missMany(c)
	assert.Len(t, f.seen("get"), fetchesPerWindow)
	c.sources["ingress"][0].fetcher.ends = time.Time{}
	missMany(c)
	assert.Len(t, f.seen("get"), 2*fetchesPerWindow, "a new window has a new budget")

	f = withApp(t)
	f.failWith(when(hang, isVerb("get")))
	missMany(f.client(t, Config{}, func(tm *timing) { tm.fetchTime = 20 * time.Millisecond }))
	assert.LessOrEqual(t, len(f.seen("get")), 1, "one silent request spends the window's time")
}
