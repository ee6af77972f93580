//go:build e2e

package kube

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

func TestRealAPIServer(t *testing.T) {
	cluster := kubetest.Start(t)
	ingress := func(t *testing.T, namespace, name, weight string) *unstructured.Unstructured {
		return cluster.Apply(t, fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: %s, name: %s, annotations: {external-dns.alpha.kubernetes.io/aws-weight: %q}}
spec: {rules: [{host: app.example.com}]}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`, namespace, name, weight))
	}
	reader := func(t *testing.T, name, namespace string) kubetest.Account {
		account := cluster.ServiceAccount(t, "dns", name)
		cluster.Grant(t, account, namespace, "networking.k8s.io", "ingresses", "get", "list", "watch")
		return account
	}
	// eventsOf selects as kubectl describe does.
	eventsOf := func(t *testing.T, o *unstructured.Unstructured) []corev1.Event {
		var list corev1.EventList
		assert.NoError(t, cluster.Client.List(t.Context(), &list, client.MatchingFields{
			"involvedObject.kind": o.GetKind(), "involvedObject.namespace": o.GetNamespace(),
			"involvedObject.name": o.GetName(), "involvedObject.uid": string(o.GetUID()),
		}))
		return list.Items
	}
	awaitEvent := func(t *testing.T, o *unstructured.Unstructured) corev1.Event {
		require.Eventually(t, func() bool { return len(eventsOf(t, o)) > 0 }, patience, 10*tick)
		return eventsOf(t, o)[0]
	}
	ingress(t, "a", "app", "5")
	ingress(t, "b", "app", "6")

	t.Run("namespaced rights", func(t *testing.T) {
		account := reader(t, "namespaced", "a")
		for _, namespaces := range [][]string{nil, {"a", "b"}} {
			c := startClient(t, Config{Kubeconfig: account.Kubeconfig, Namespaces: namespaces})
			requireSettings(t, c, app, weight("5"))
			_, err := c.Settings(t.Context(), Ref{Resource: "ingress/b/app"})
			require.ErrorContains(t, err, "in namespace b: forbidden")

			ingress(t, "a", "app", "95")
			awaitSettings(t, c, app, weight("95"))
			ingress(t, "a", "app", "5")
		}
	})

	t.Run("rights granted later", func(t *testing.T) {
		c := startClient(t, Config{Kubeconfig: cluster.ServiceAccount(t, "dns", "late").Kubeconfig})
		_, err := c.Settings(t.Context(), app)
		require.ErrorContains(t, err, `{apiGroups: ["networking.k8s.io"], resources: ["ingresses"], verbs: [get, list, watch]}`)
		reader(t, "late", "")
		awaitSettings(t, c, app, weight("5"))
	})

	t.Run("more than a page of services", func(t *testing.T) {
		for i := range pageSize + 1 {
			service := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "example.net"}}
			service.Namespace, service.Name = "a", fmt.Sprintf("s%d", i)
			service.Annotations = map[string]string{newPrefix + "aws-weight": service.Name}
			require.NoError(t, cluster.Client.Create(t.Context(), service))
		}
		account := cluster.ServiceAccount(t, "dns", "no-get")
		cluster.Grant(t, account, "", "", "services", "list", "watch")
		c := startClient(t, Config{Kubeconfig: account.Kubeconfig})
		for i := range pageSize + 1 {
			requireSettings(t, c, Ref{Resource: fmt.Sprintf("service/a/s%d", i)}, weight(fmt.Sprintf("s%d", i)))
		}
	})

	t.Run("an object is read the moment it exists", func(t *testing.T) {
		c := startClient(t, Config{Kubeconfig: cluster.AdminKubeconfig(t)})
		requireSettings(t, c, app, weight("5"))
		ingress(t, "a", "fresh", "7")
		requireSettings(t, c, Ref{Resource: "ingress/a/fresh"}, weight("7"))
		fetched, ok := c.sources["ingress"][0].fetcher.get(t.Context(), objectKey{"b", "app"})
		require.True(t, ok)
		assert.Equal(t, weight("6"), fetched.settings)
	})

	t.Run("DNSEndpoints in two groups", func(t *testing.T) {
		admin, ref := cluster.AdminKubeconfig(t), Ref{Resource: "crd/a/records", DNSName: "app.example.com", RecordType: "A", SetIdentifier: "blue"}
		standard := startClient(t, Config{Kubeconfig: admin})
		other := startClient(t, Config{Kubeconfig: admin, CRDAPIVersion: "dns.example.com/v1alpha1", CRDKind: "Record"})
		_, err := other.Settings(t.Context(), ref)
		require.ErrorContains(t, err, "--crd-source-apiversion")

		cluster.InstallDNSEndpoints(t)
		cluster.InstallDNSEndpointsAs(t, "dns.example.com", "Record")
		const manifest = `
apiVersion: %s/v1alpha1
kind: %s
metadata: {namespace: a, name: records}
spec:
  endpoints:
  - {dnsName: App.example.com., recordType: A, setIdentifier: blue, providerSpecific: [{name: aws/weight, value: %q}]}`
		for _, weights := range [][2]string{{"1", "2"}, {"3", "4"}} {
			cluster.Apply(t, fmt.Sprintf(manifest, "externaldns.k8s.io", "DNSEndpoint", weights[0]))
			cluster.Apply(t, fmt.Sprintf(manifest, "dns.example.com", "Record", weights[1]))
			awaitSettings(t, standard, ref, weight(weights[0]))
			awaitSettings(t, other, ref, weight(weights[1]))
		}
	})

	for name, group := range map[string]string{"new": "events.k8s.io", "core": ""} {
		t.Run("events through the "+name+" API", func(t *testing.T) {
			account := reader(t, "events-"+name, "a")
			cluster.Grant(t, account, "", "", "nodes", "list", "watch")
			cluster.Grant(t, account, "", group, "events", "create")
			subject := ingress(t, "a", name, "5")
			node := cluster.Apply(t, "{apiVersion: v1, kind: Node, metadata: {name: "+name+"}}")
			c := startClient(t, Config{Kubeconfig: account.Kubeconfig, Events: true})
			c.Event("ingress/a/"+name, "Warning", "Refused", strings.Repeat("é", 2000))
			c.Event("node/"+name, "Warning", "Held", "why")

			event := awaitEvent(t, subject)
			assert.Equal(t, corev1.EventTypeWarning, event.Type)
			assert.Equal(t, "Refused", event.Reason)
			assert.Equal(t, strings.Repeat("é", 510)+"...", event.Message)
			assert.Equal(t, "why", awaitEvent(t, node).Message)
		})
	}

	t.Run("events forbidden", func(t *testing.T) {
		account, logs := reader(t, "mute", ""), new(logBuffer)
		cluster.Grant(t, account, "b", "events.k8s.io", "events", "create")
		forbidden, allowed := ingress(t, "a", "mute", "5"), ingress(t, "b", "mute", "5")
		c := startClient(t, Config{Kubeconfig: account.Kubeconfig, Events: true, Log: logs.logger(slog.LevelInfo)})
		for _, namespace := range []string{"a", "a", "a", "b"} {
			c.Event("ingress/"+namespace+"/mute", "Warning", "Refused", "why")
		}
		awaitEvent(t, allowed)
		assert.Empty(t, eventsOf(t, forbidden))
		assert.Equal(t, 1, logs.count("events is forbidden"))
	})

	t.Run("no goroutine outlives Close", func(t *testing.T) {
		account := reader(t, "closing", "a")
		before := goleak.IgnoreCurrent()
		c, err := New(Config{Kubeconfig: account.Kubeconfig, Events: true, Log: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		awaitSettings(t, c, app, weight("5"))
		awaitError(t, c, Ref{Resource: "service/a/s1"}, "forbidden")
		c.Event(app.Resource, "Warning", "Refused", "why")
		c.Close()
		goleak.VerifyNone(t, before)
	})
}
