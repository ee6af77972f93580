//go:build e2e

package chart

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	quick      = "interval: 1s"
	allSources = `
sources: [service, ingress, crd, node, pod, istio-gateway, istio-virtualservice,
  gateway-httproute, gateway-grpcroute, gateway-tlsroute, gateway-tcproute, gateway-udproute]
enableGatewayListenerSets: true`
)

func TestInstall(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	n.InstallDNSEndpoints(t)
	n.installKinds(t, "gateway.networking.k8s.io", "Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
	n.installKinds(t, "networking.istio.io", "Gateway", "VirtualService")
	n.installKinds(t, "monitoring.coreos.com", "ServiceMonitor", "PrometheusRule")
	n.ingress(t, "shop", "app", "")
	n.ingress(t, "shop", "weighted", `external-dns.alpha.kubernetes.io/set-identifier: one, external-dns.alpha.kubernetes.io/aws-weight: "7"`)
	n.ingress(t, "other", "other", "")
	n.Apply(t, `
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata: {name: db, namespace: shop}
spec: {endpoints: [{dnsName: db.example.com, recordType: A, targets: [192.0.2.2]}]}`)

	t.Run("defaults", func(t *testing.T) {
		p := n.install(t, chartDir, required, quick)
		p.requireOwned(t, "app.example.com", "a-app.example.com", "blue")
		n.requireJournalled(t, namespaceOf(t)+"-journal", "app.example.com")
		// The controller strips the weight, so the sidecar has read it from the Ingress.
		assert.Equal(t, new(int64(7)), p.await(t, "weighted.example.com", "A", "one").Weight)
		t.Run("subcommands", func(t *testing.T) {
			p.awaitMetric(t, `wanted_records\{state="ours"\} 3`)
			assert.Contains(t, p.exec(t, "explain", "app.example.com"), "blue")
			p.exec(t, "status")
			p.exec(t, "doctor")
		})

		p.sim.Put(p.zone, route53sim.Set("taken.example.com", "A", 300, "192.0.2.99"))
		n.ingress(t, "events", "taken", "")
		require.Eventually(t, func() bool {
			var events eventsv1.EventList
			return n.Client.List(t.Context(), &events, client.InNamespace("events")) == nil && len(events.Items) > 0
		}, patience, tick, "the sidecar reports an unowned record on its Ingress")
		p.awaitMetric(t, `wanted_records\{state="unowned"\} 1`)
	})

	t.Run("dry run", func(t *testing.T) {
		n.install(t, chartDir, required, quick, "dryRun: true").requireDryRun(t)

		namespace := namespaceOf(t)
		_, err := helm(t, nil, "upgrade", namespace, chartDir, "--namespace", namespace, "--kubeconfig", n.AdminKubeconfig(t),
			"--reuse-values", "--set", "dryRun=false")
		require.NoError(t, err)
		n.run(t, namespace, n.podSpec(t, namespace)).requireOwned(t, "app.example.com", "a-app.example.com", "blue")
	})

	// The controller syncs only once it has listed everything that its sources read.
	for _, version := range []string{"v0.21.0", "v0.24.0"} {
		t.Run("every source "+version, func(t *testing.T) {
			p := n.install(t, chartDir, required, quick, allSources, "image: {tag: "+version+"}")
			p.requireOwned(t, "db.example.com", "a-db.example.com", "blue")
			p.await(t, "other.example.com", "A", "")
		})
		t.Run("every source in one namespace "+version, func(t *testing.T) {
			p := n.install(t, chartDir, required, quick, allSources, "image: {tag: "+version+"}", "{namespaced: true, sourceNamespace: shop}")
			p.requireOwned(t, "db.example.com", "a-db.example.com", "blue")
			assert.Equal(t, new(int64(7)), p.await(t, "weighted.example.com", "A", "one").Weight)
			assert.Empty(t, p.sim.Snapshot(p.zone).Named("other.example.com"))
		})
	}

	t.Run("options", func(t *testing.T) {
		const key = "0123456789abcdef0123456789abcdef"
		n.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: claims, namespace: %s}, stringData: {aes-key: %s}}", namespaceOf(t), key))
		p := n.install(t, chartDir, required, quick, `
txtOwnerId: default
clusterId: east
clusterWeight: 0
txtPrefix: claim-
txtEncryption: {enabled: true, secretName: claims}
domainFilters: [example.org, example.com]
excludeDomains: [other.example.com, else.example.com]
serviceTypeFilter: [LoadBalancer]
nativeSidecar: false
serviceMonitor: {enabled: true, interval: 30s}
prometheusRule: {enabled: true}
grafanaDashboard: {enabled: true}
networkPolicy: {enabled: true, metricsFrom: [{namespaceSelector: {matchLabels: {team: ops}}}], extraEgress: [{ports: [{port: 3128}]}]}`)
		assert.Equal(t, new(int64(0)), p.await(t, "app.example.com", "A", "east").Weight)
		claim := route53sim.Values(p.await(t, "claim-a-app.example.com", "TXT", "east"))[0]
		assert.NotContains(t, claim, "heritage")
		labels, err := endpoint.NewLabelsFromString(claim, []byte(key))
		require.NoError(t, err)
		assert.Subset(t, labels, map[string]string{"owner": "default", "cluster": "east"})
		p.awaitMetric(t, `last_success_timestamp_seconds\{operation="sync"\} 1`)
		assert.Empty(t, p.sim.Snapshot(p.zone).Named("other.example.com"))
	})

	// That chart gives the sidecar no security context, which the restricted level demands.
	const restricted = "provider: {webhook: {securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}}"
	for _, version := range []string{"v0.21.0", "v0.24.0"} {
		chart, image := kubetest.OfficialChart(t, version), "image: {tag: "+version+"}"
		t.Run("official chart "+version, func(t *testing.T) {
			n.Namespace(t, "external-dns")
			p := n.install(t, chart, append(officialWithJournal(t), quick, image, restricted)...)
			p.requireOwned(t, "app.example.com", "a-app.example.com", "my-cluster")
			assert.Equal(t, new(int64(7)), p.await(t, "weighted.example.com", "A", "one").Weight)
			require.Eventually(t, func() bool {
				key := client.ObjectKey{Namespace: "external-dns", Name: "external-dns-journal"}
				return n.Client.Get(t.Context(), key, &corev1.ConfigMap{}) == nil
			}, patience, tick)
			assert.Contains(t, p.exec(t, "history"), "app.example.com")
		})
		t.Run("official chart dry run "+version, func(t *testing.T) {
			n.install(t, chart, append(officialWithSidecar(t), quick, image, restricted, "extraArgs: [--dry-run]")...).requireDryRun(t)
		})
	}
}

// officialWithSidecar returns the values of a release of the official chart to which only the sidecar has been added.
func officialWithSidecar(t *testing.T) []string {
	const own = "{txtOwnerId: my-cluster, policy: upsert-only, domainFilters: [example.com], annotationPrefix: external-dns.alpha.kubernetes.io/}"
	return []string{own, readFile(t, root+"deploy/official-chart-values.yaml")}
}

// officialWithJournal adds the values that the manual gives for that.
func officialWithJournal(t *testing.T) []string {
	_, section, _ := strings.Cut(readFile(t, root+"docs/install.md"), "\n## The official chart\n")
	block := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(section)
	require.NotNil(t, block)
	return append(officialWithSidecar(t), block[1])
}

func namespaceOf(t *testing.T) string {
	return regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(t.Name()), "-")
}

// install installs a chart in a namespace that enforces the restricted Pod Security level, and runs its pod.
func (n *node) install(t *testing.T, chart string, values ...string) *pod {
	t.Helper()
	namespace := namespaceOf(t)
	n.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}", namespace))
	_, err := helm(t, values, "install", namespace, chart, "--namespace", namespace, "--skip-crds", "--kubeconfig", n.AdminKubeconfig(t))
	require.NoError(t, err)

	spec := n.podSpec(t, namespace)
	admit := func(spec corev1.PodSpec) error {
		return n.Client.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pod"}, Spec: spec}, client.DryRunAll)
	}
	require.NoError(t, admit(*spec.DeepCopy()))
	lax := spec.DeepCopy()
	lax.Containers[0].SecurityContext = nil
	require.ErrorContains(t, admit(*lax), "violates PodSecurity", "the level is enforced")

	return n.run(t, namespace, spec)
}

func (n *node) podSpec(t *testing.T, namespace string) corev1.PodSpec {
	t.Helper()
	return n.Deployment(t, namespace).Spec.Template.Spec
}

func (n *node) ingress(t *testing.T, namespace, name, annotations string) {
	t.Helper()
	n.Apply(t, fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: %s, name: %s, annotations: {%s}}
spec: {rules: [{host: %[2]s.example.com}]}
status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`, namespace, name, annotations))
}

// installKinds serves kinds with no schema, in every version that a controller may ask for.
func (n *node) installKinds(t *testing.T, group string, kinds ...string) {
	t.Helper()
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range kinds {
		plural := strings.ToLower(kind) + "s"
		crd := &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group, Annotations: map[string]string{"api-approved.kubernetes.io": "unapproved"}},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: group, Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			},
		}
		for _, version := range []string{"v1", "v1beta1", "v1alpha2"} {
			crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
				Name: version, Served: true, Storage: version == "v1",
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			})
		}
		crds = append(crds, crd)
	}
	_, err := envtest.InstallCRDs(n.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: patience})
	require.NoError(t, err)
}

func (p *pod) requireOwned(t *testing.T, name, claimName, owner string) {
	t.Helper()
	p.await(t, name, "A", "")
	claim, ok := p.sim.Get(p.zone, claimName, "TXT", "")
	require.True(t, ok, "%s has no claim", name)
	require.Contains(t, route53sim.Values(claim)[0], "external-dns/owner="+owner+",")
}

func (p *pod) awaitMetric(t *testing.T, pattern string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		text, err := p.get("/metrics")
		assert.NoError(c, err)
		assert.Regexp(c, "(?m)^external_dns_route53_"+pattern, text)
	}, patience, tick)
}

// requireDryRun waits until the sidecar has answered a request to apply changes.
func (p *pod) requireDryRun(t *testing.T) {
	t.Helper()
	p.awaitMetric(t, `webhook_requests_total\{code="204",`)
	require.Empty(t, p.sim.Batches())
	require.Contains(t, p.sidecar.log(), "app.example.com")
}
