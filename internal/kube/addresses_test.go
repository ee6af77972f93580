package kube

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	discoveryGroup = "discovery.k8s.io/v1"
	headless       = "type: ClusterIP, clusterIPs: [None]"
	readyPod       = "{hostname: db-0, conditions: {ready: true}}"
	unreadyPod     = "{hostname: db-1, conditions: {ready: false}}"
)

func serviceOf(t *testing.T, name, spec string) doc {
	return objectOf(t, name, "metadata: {annotations: {"+newPrefix+"hostname: "+appHost+"}}, spec: {"+spec+"}")
}

func sliceOf(t *testing.T, service, endpoints string) doc {
	return objectOf(t, service+"-x", "metadata: {labels: {kubernetes.io/service-name: "+service+"}}, endpoints: ["+endpoints+"]")
}

// withService has the Service a/app, beside the ready pod of another, and no node.
func withService(t *testing.T, spec, endpoints string) (*fakeAPI, *Client, Question) {
	f := newFakeAPI(t)
	f.put("v1", "Service", serviceOf(t, "app", spec))
	f.put("v1", "Node")
	f.put(discoveryGroup, "EndpointSlice", sliceOf(t, "app", endpoints), sliceOf(t, "other", readyPod))
	return f, f.client(t, Config{}), Question{Resource: "service/a/app", Host: appHost, Sync: time.Now()}
}

func asksForBackends(c call) bool { return c.plural == "endpointslices" || c.plural == "nodes" }

func backendRequests(f *fakeAPI) int {
	return len(slices.DeleteFunc(f.seen(""), func(c call) bool { return !asksForBackends(c) }))
}

func TestAServiceWithoutPodsHasNoAddress(t *testing.T) {
	const local = "type: NodePort, externalTrafficPolicy: Local"
	for name, tc := range map[string]struct {
		spec, endpoints, host string
		want                  Finding
	}{
		"scaled to zero":          {headless, "", appHost, NoAddress},
		"no pod is ready":         {headless, unreadyPod, appHost, NoAddress},
		"a pod is ready":          {headless, unreadyPod + "," + readyPod, appHost, NamesHost},
		"readiness is not given":  {headless, "{}", appHost, NamesHost},
		"a ready pod's name":      {headless, readyPod, "db-0." + appHost, NamesHost},
		"an unready pod's name":   {headless, unreadyPod + "," + readyPod, "db-1." + appHost, NoAddress},
		"another host":            {headless, readyPod, "db-0.example.com", LacksHost},
		"local, with no pod":      {local, "", appHost, NoAddress},
		"local, with a pod":       {local, readyPod, appHost, NamesHost},
		"local has no pod's name": {local, readyPod, "db-0." + appHost, LacksHost},
		"a load balancer":         {"type: LoadBalancer, externalTrafficPolicy: Local", "", appHost, NamesHost},
	} {
		t.Run(name, func(t *testing.T) {
			_, c, q := withService(t, tc.spec, tc.endpoints)
			q.Host = tc.host
			require.Equal(t, tc.want, c.Examine(t.Context(), q))
		})
	}
}

func TestANodePortGoesByTheNodesAsOfItsSync(t *testing.T) {
	f, c, q := withService(t, "type: NodePort", "")
	require.Equal(t, NoAddress, c.Examine(t.Context(), q))
	f.put("v1", "Node", annotated("", "one"), annotated("", "two"))
	require.Equal(t, NoAddress, c.Examine(t.Context(), q))
	q.Sync = q.Sync.Add(time.Second)
	require.Equal(t, NamesHost, c.Examine(t.Context(), q))
}

func TestAServiceWithATargetNeedsNoPods(t *testing.T) {
	f, c, q := withService(t, headless, "")
	service := serviceOf(t, "app", headless)
	meta(service)["annotations"].(doc)[oldPrefix+"target"] = "192.0.2.1"
	f.put("v1", "Service", service)
	require.Equal(t, NamesHost, c.Examine(t.Context(), q))
	require.Zero(t, backendRequests(f))
}

func TestABriefQuestionAsksForNoPods(t *testing.T) {
	f, c, q := withService(t, headless, "")
	q.Brief = true
	for host, want := range map[string]Finding{appHost: NamesHost, "db-0." + appHost: NamesHost, "db-0.example.com": LacksHost} {
		q.Host = host
		assert.Equal(t, want, c.Examine(t.Context(), q), host)
	}
	require.Zero(t, backendRequests(f))
}

func TestAHeadlessServiceIsConfirmedToo(t *testing.T) {
	f, c, q := withService(t, headless, readyPod)
	q.Since = time.Now()
	require.Equal(t, NamesHost, c.Examine(t.Context(), q))
	edited := serviceOf(t, "app", headless)
	meta(edited)["labels"] = doc{"dns": "none"}
	replaceUnwatched(f, "v1", "Service", edited)
	q.Sync = q.Sync.Add(time.Second)
	require.Equal(t, Edited, c.Examine(t.Context(), q))
}

func TestTheNamesOfAServiceShareOneAnswerOrFailure(t *testing.T) {
	for status, want := range map[int]Finding{0: NoAddress, http.StatusForbidden: CannotTell, http.StatusServiceUnavailable: Unanswered} {
		for _, spec := range []string{headless, "type: NodePort"} {
			f, c, q := withService(t, spec, "")
			f.failWith(when(status, asksForBackends))
			for i := range 100 {
				q.Host = fmt.Sprintf("db-%d.%s", i, appHost)
				require.Equal(t, want, c.Examine(t.Context(), q), "status %d, question %d", status, i)
			}
			require.Equal(t, 1, backendRequests(f))
		}
	}
}

func TestServicesBeyondTheBudgetWaitForTheNextWindow(t *testing.T) {
	const services = 5000
	f, c, q := withService(t, headless, "")
	for i := range services {
		f.add("v1", "Service", "", serviceOf(t, fmt.Sprint("app", i), headless))
	}
	found := map[Finding]int{}
	for i := range services {
		q.Resource = fmt.Sprint("service/a/app", i)
		found[c.Examine(t.Context(), q)]++
	}
	require.Equal(t, map[Finding]int{NoAddress: fetchesPerWindow, Unanswered: services - fetchesPerWindow}, found)
	require.Equal(t, fetchesPerWindow, backendRequests(f))

	c.sources["service"][0].fetcher.ends = time.Time{}
	require.Equal(t, NoAddress, c.Examine(t.Context(), q))
}
