//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// cluster is an API server, a controller and a sidecar. The two share a service account.
type cluster struct {
	*kubetest.Cluster
	release
	owner string
}

func (w *world) cluster(owner string, r release) *cluster {
	t := w.t
	tool(t, "KUBEBUILDER_ASSETS")
	c := &cluster{kubetest.Start(t), r, owner}
	c.InstallDNSEndpoints(t)
	account := c.ServiceAccount(t, "dns", "external-dns")
	for resource, group := range map[string]string{
		"services": "", "pods": "", "nodes": "", "endpointslices": "discovery.k8s.io", "ingresses": "networking.k8s.io", "dnsendpoints": "externaldns.k8s.io",
	} {
		c.Grant(t, account, "", group, resource, "get", "list", "watch")
	}
	c.Grant(t, account, "", "externaldns.k8s.io", "dnsendpoints/status", "update", "patch")
	c.Grant(t, account, "", "events.k8s.io", "events", "create")
	kubeconfig := "--kubeconfig=" + account.Kubeconfig
	r.beside(t, w.sidecar(owner, kubeconfig), owner, kubeconfig, "--source=ingress", "--source=service", "--source=crd")
	return c
}

// ingress applies an Ingress whose only annotations are a set identifier and aws-weight.
func (c *cluster) ingress(t *testing.T, name, loadBalancer, weight string) *unstructured.Unstructured {
	return c.Apply(t, fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: %[1]s
  annotations: {%[2]sset-identifier: %[3]s, %[2]saws-weight: %[4]q}
spec: {rules: [{host: %[1]s.example.com}]}
status: {loadBalancer: {ingress: [{hostname: %[5]s}]}}`, name, c.annotationPrefix, c.owner, weight, loadBalancer))
}

// alias returns the sets of a name that this cluster has aliased.
func (c *cluster) alias(name, target, routing string) []string {
	claim := "-" + name + " claim(" + c.owner + ")" + routing
	return []string{name + " A alias " + target + routing, name + " AAAA alias " + target + routing, c.aliasClaim + claim, "aaaa" + claim}
}

// nameReaches waits until a name and its claims are exactly these sets.
func (w *world) nameReaches(t *testing.T, name string, want ...string) {
	t.Helper()
	eventually(t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, want, slices.DeleteFunc(w.contents(), func(set string) bool {
			return !strings.HasSuffix(strings.Fields(set)[0], name)
		}))
	})
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	blue, green := w.cluster("blue", releases[0]), w.cluster("green", releases[1])

	t.Run("two clusters weight one hostname", func(t *testing.T) {
		const blueLB, greenLB = "blue.us-east-1.elb.amazonaws.com", "green.eu-west-1.elb.amazonaws.com"
		var old *unstructured.Unstructured
		for _, weights := range [][2]string{{"95", "5"}, {"0", "100"}} {
			old = blue.ingress(t, "www", blueLB, weights[0])
			green.ingress(t, "www", greenLB, weights[1])
			w.nameReaches(t, "www", slices.Concat(
				blue.alias("www", blueLB, " id=blue weight="+weights[0]), green.alias("www", greenLB, " id=green weight="+weights[1]))...)
		}
		require.NoError(t, blue.Client.Delete(t.Context(), old))
		w.nameReaches(t, "www", green.alias("www", greenLB, " id=green weight=100")...)
	})

	for _, c := range []*cluster{blue, green} {
		t.Run(c.version+"/a Service behind a China ELB", func(t *testing.T) {
			const target = "internal-x.cn-north-1.elb.amazonaws.com.cn"
			name := "china-" + c.owner
			c.Apply(t, fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: china
  annotations: {%[1]shostname: %[2]s.example.com, %[1]saws-evaluate-target-health: "false"}
spec: {type: LoadBalancer, ports: [{port: 443}]}
status: {loadBalancer: {ingress: [{hostname: %[3]s}]}}`, c.annotationPrefix, name, target))
			w.nameReaches(t, name, c.alias(name, target, "")...)
			set, _ := w.Get(w.zone, name+".example.com", "A", "")
			require.Equal(t, "Z1GDH35T77C1KE", *set.AliasTarget.HostedZoneId)
			require.False(t, set.AliasTarget.EvaluateTargetHealth)
		})

		t.Run(c.version+"/a DNSEndpoint with four targets", func(t *testing.T) {
			name := "four-" + c.owner
			object := c.Apply(t, fmt.Sprintf(`
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata: {namespace: shop, name: four}
spec:
  endpoints:
    - {dnsName: %[1]s.example.com, recordType: A, targets: [192.0.2.4, 192.0.2.1, 192.0.2.3, 192.0.2.2]}
    - dnsName: routed-%[1]s.example.com
      recordType: A
      targets: [192.0.2.1]
      setIdentifier: one
      providerSpecific: [{name: aws/weight, value: "7"}]`, name))
			claim := " claim(" + c.owner + ")"
			w.nameReaches(t, name, name+" A 192.0.2.1 192.0.2.2 192.0.2.3 192.0.2.4", "a-"+name+claim,
				"routed-"+name+" A 192.0.2.1 id=one weight=7", "a-routed-"+name+claim+" id=one weight=7")
			require.NoError(t, c.Client.Delete(t.Context(), object))
			w.nameReaches(t, name)
		})

		t.Run(c.version+"/a refusal is an event on the Ingress", func(t *testing.T) {
			name := "typo-" + c.owner
			object := c.ingress(t, name, elb, "five")
			var events corev1.EventList
			eventually(t, func(collect *assert.CollectT) {
				require.NoError(collect, c.Client.List(t.Context(), &events, client.MatchingFields{ // as kubectl describe selects
					"involvedObject.kind": "Ingress", "involvedObject.name": name, "involvedObject.uid": string(object.GetUID()),
				}))
				assert.NotEmpty(collect, events.Items)
			})
			require.Equal(t, corev1.EventTypeWarning, events.Items[0].Type)
			require.Contains(t, events.Items[0].Message, `aws-weight is "five"`)
			w.nameReaches(t, name)

			c.ingress(t, name, elb, "5")
			w.nameReaches(t, name, c.alias(name, elb, " id="+c.owner+" weight=5")...)
		})
	}
}
