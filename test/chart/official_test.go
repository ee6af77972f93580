//go:build e2e

package chart

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// switched holds the least values of a release from the official chart, for a Helm that sees no cluster.
const switched = "{fromOfficialChart: true, txtOwnerId: blue, image: {tag: v0.24.0}, confirmedValues: all}"

// identities lists a manifest's objects, and the selectors and accounts of its Deployments.
func identities(t *testing.T, manifest string) (out []string) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var o metav1.PartialObjectMetadata
		require.NoError(t, yaml.Unmarshal([]byte(document), &o))
		out = append(out, o.Kind+" "+o.Namespace+"/"+o.Name)
	}
	for _, d := range objectsOf[appsv1.Deployment](t, "Deployment", manifest) {
		out = append(out, fmt.Sprint(d.Name, d.Spec.Selector.MatchLabels, d.Spec.Template.Spec.ServiceAccountName))
	}
	return out
}

func TestOfficialNamesWithoutACluster(t *testing.T) {
	t.Parallel()
	official := kubetest.OfficialChart(t, "v0.24.0")
	for _, release := range []string{"external-dns", "edns"} {
		for _, values := range []string{
			"provider: {name: aws}",
			"{fromOfficialChart: true, nameOverride: dns, serviceAccount: {create: false}}",
			"{fromOfficialChart: true, fullnameOverride: r53, namespaceOverride: edge, serviceMonitor: {enabled: true, namespace: ops}}",
			"{fromOfficialChart: true, namespaced: true, sourceNamespace: shop, secretConfiguration: {enabled: true, mountPath: /a}}",
		} {
			theirs, err := templateOf(t, official, release, required, values)
			require.NoError(t, err)
			ours, err := templateOf(t, chartDir, release, required, "image: {tag: v0.24.0}", values)
			require.NoError(t, err)
			assert.Subset(t, identities(t, ours), identities(t, theirs), values)
		}
	}
}

// parentOf makes a chart that has another as a subchart, once for each alias.
func parentOf(t *testing.T, dir, name string, aliases ...string) string {
	t.Helper()
	parent := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(parent, "charts", name), os.DirFS(dir)))
	text := "apiVersion: v2\nname: platform\nversion: 1.0.0\ndependencies:\n"
	for _, alias := range aliases {
		text += fmt.Sprintf("- {name: %s, version: '*', alias: %s, condition: %[2]s.enabled}\n", name, alias)
	}
	require.NoError(t, os.WriteFile(filepath.Join(parent, "Chart.yaml"), []byte(text), 0o600))
	return parent
}

func TestAsASubchart(t *testing.T) {
	t.Parallel()
	ours := parentOf(t, chartDir, "external-dns-route53-webhook", "external-dns", "private", "unused")
	theirs := parentOf(t, kubetest.OfficialChart(t, "v0.24.0"), "external-dns", "external-dns", "private", "unused")
	values := []string{`
global: {imagePullSecrets: [{name: mirror}], domain: example.com}
external-dns: {txtOwnerId: public, policy: sync, extraArgs: [--aws-zone-type=public]}
private: {txtOwnerId: private, policy: sync, extraArgs: [--aws-zone-type=private, '--domain-filter={{ .Values.global.domain }}']}
unused: {enabled: false}`}

	c := kubetest.Start(t)
	r := install(t, c, "platform", theirs, values)
	before := r.must(nil, "get", "manifest", r.name)
	r.must(append(values, "external-dns: {"+ourImage+"}\nprivate: {"+ourImage+"}"), "upgrade", r.name, ours)
	after := r.must(nil, "get", "manifest", r.name)
	assert.Subset(t, identities(t, after), identities(t, before))

	deployments := objectsOf[appsv1.Deployment](t, "Deployment", after)
	require.Len(t, deployments, 2)
	for _, d := range deployments {
		got := settings(t, container(t, d.Spec.Template.Spec, "webhook"))
		assert.Equal(t, got[variable("txt-owner-id")], got[variable("aws-zone-type")])
		assert.Equal(t, d.Name == "platform-private", got[variable("domain-filter")] == "example.com")
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "mirror"}}, d.Spec.Template.Spec.ImagePullSecrets)
	}

	fresh, err := templateOf(t, ours, "platform", "{external-dns: {enabled: false}, unused: {enabled: false}, private: "+required+"}")
	require.NoError(t, err)
	assert.Contains(t, identities(t, fresh), "Deployment dns/platform")
}

type flagRow struct {
	Value, Kind, To string
	Default         any
}

func flagTable(t *testing.T) (table map[string]flagRow) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chartDir+"/files/flags.yaml")), &table))
	return table
}

func TestTheTableOfFlagsFollowsTheSidecarAndTheValues(t *testing.T) {
	t.Parallel()
	var values map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chartDir+"/values.yaml")), &values))
	unlisted := flagDefaults(t)
	for flag, row := range flagTable(t) {
		assert.Contains(t, unlisted, variable(flag))
		delete(unlisted, variable(flag))
		if row.Value == "" {
			continue
		}
		var value any = values
		for name := range strings.SplitSeq(row.Value, ".") {
			require.Contains(t, value, name, flag)
			value = value.(map[string]any)[name]
		}
		if row.Default == nil {
			assert.Empty(t, value, flag)
		} else {
			assert.Equal(t, value, row.Default, flag)
		}
	}
	assert.ElementsMatch(t, []string{variable("help"), variable("listen-address"), variable("health-address")}, slices.Collect(maps.Keys(unlisted)))
}

func TestEveryFlagOfTheInTreeProviderReachesTheSidecar(t *testing.T) {
	t.Parallel()
	table, sidecars := flagTable(t), flagDefaults(t)
	var list []string
	var env []corev1.EnvVar
	asMap, want := map[string]any{}, map[string]string{}
	for _, flag := range flagsOf(t, "v0.24.0") {
		if _, shared := sidecars[variable(flag)]; !shared {
			assert.NotRegexp(t, "^aws-", flag)
			continue
		}
		if slices.Contains([]string{"policy", "registry", "log-level", "log-format", "interval", "txt-suffix"}, flag) {
			continue // the official chart passes the first five itself, and the last excludes --txt-prefix
		}
		text := "for-" + flag
		if table[flag].Kind == "switch" {
			on := table[flag].Default != true
			text, asMap[flag] = fmt.Sprint(on), on
			list = append(list, map[bool]string{true: "--", false: "--no-"}[on]+flag)
		} else {
			list, asMap[flag] = append(list, "--"+flag, text), text
		}
		env, want[variable(flag)] = append(env, corev1.EnvVar{Name: variable(flag), Value: text}), text
	}
	require.Greater(t, len(want), 25)
	for _, values := range []string{valuesAt(t, "extraArgs", list), valuesAt(t, "extraArgs", asMap), valuesAt(t, "env", env)} {
		pod := podOf(t, ourImage, "{fromOfficialChart: true, image: {tag: v0.24.0}, confirmedValues: all}", values)
		assert.Subset(t, settings(t, container(t, pod, "webhook")), want, values)
		controller := settings(t, container(t, pod, "external-dns"))
		for name, text := range want {
			if strings.Contains(name, "_AWS_") || name == variable("zone-id-filter") {
				assert.NotContains(t, controller, name, values)
			} else {
				assert.Equal(t, text, controller[name], "%s in %s", name, values)
			}
		}
	}
}

func TestCredentialsReachTheSidecar(t *testing.T) {
	t.Parallel()
	const values = `
domainFilters: [example.com]
env:
  - {name: AWS_REGION, value: cn-north-1}
  - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: aws, key: secret}}}
  - {name: HTTPS_PROXY, value: 'http://proxy:3128'}
  - {name: GOMEMLIMIT, value: 50MiB}
  - {name: EXTERNAL_DNS_TXT_ENCRYPT_AES_KEY, valueFrom: {secretKeyRef: {name: aws, key: aes}}}
extraArgs: [--txt-encrypt-enabled, '--txt-prefix=$(AWS_REGION).', --domain-filter=example.org, --aws-assume-role=arn:role]
extraVolumeMounts: [{name: aws, mountPath: /home/nonroot/.aws}]
secretConfiguration: {enabled: true, mountPath: /etc/aws, data: {config: '{{ .Release.Name }}'}}
securityContext: {runAsUser: 1000, runAsGroup: null}`
	c := kubetest.Start(t)
	c.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: aws, namespace: dns}, stringData: {secret: dummy, aes: key}}")
	pod := podOf(t, ourImage, switched, values)
	sidecar, controller := container(t, pod, "webhook"), container(t, pod, "external-dns")

	_, env := c.Resolve(t, "dns", sidecar)
	assert.Subset(t, env, []string{
		"AWS_REGION=cn-north-1", "AWS_SECRET_ACCESS_KEY=dummy", "HTTPS_PROXY=http://proxy:3128", "HOME=/home/nonroot",
		variable("txt-encrypt-aes-key") + "=key", variable("txt-prefix") + "=cn-north-1.", variable("domain-filter") + "=example.com\nexample.org",
	})
	assert.NotContains(t, env, "GOMEMLIMIT=50MiB")
	assert.Len(t, sidecar.VolumeMounts, 2)
	assert.Equal(t, controller.VolumeMounts, sidecar.VolumeMounts)
	assert.Equal(t, controller.SecurityContext, sidecar.SecurityContext)

	args, env := c.Resolve(t, "dns", controller)
	assert.Subset(t, args, []string{"--txt-encrypt-aes-key=key", "--txt-prefix=cn-north-1.", "--domain-filter=example.com", "--domain-filter=example.org"})
	assert.NotContains(t, env, "AWS_SECRET_ACCESS_KEY=dummy")

	args, env = c.Resolve(t, "dns", container(t, podOf(t, ourImage, switched, values, "registry: dynamodb"), "external-dns"))
	assert.Contains(t, args, "--aws-assume-role=arn:role", "the controller calls DynamoDB")
	assert.Contains(t, env, "AWS_SECRET_ACCESS_KEY=dummy")
}

func TestATermWithoutASelectorMeansThePod(t *testing.T) {
	t.Parallel()
	const values = `
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1}, {topologyKey: host, labelSelector: {matchLabels: {a: b}}}]
affinity:
  podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}
  podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone}}]}`
	manifest, err := templateOf(t, kubetest.OfficialChart(t, "v0.24.0"), "edns", required, values)
	require.NoError(t, err)
	theirs, ours := objectsOf[appsv1.Deployment](t, "Deployment", manifest)[0].Spec.Template.Spec, podOf(t, ourImage, switched, values)
	assert.Equal(t, theirs.Affinity, ours.Affinity)
	assert.Equal(t, theirs.TopologySpreadConstraints, ours.TopologySpreadConstraints)
}

func TestRBACCoversTheOfficialChartsSources(t *testing.T) {
	t.Parallel()
	const values = `sources: [service, ingress, crd, ambassador-host, contour-httpproxy, f5-transportserver, f5-virtualserver, gloo-proxy,
  istio-virtualservice, kong-tcpingress, openshift-route, skipper-routegroup, traefik-proxy, gateway-httproute]`
	manifest, err := templateOf(t, kubetest.OfficialChart(t, "v0.24.0"), "edns", required, values)
	require.NoError(t, err)
	missing := readable(objectsOf[rbacv1.ClusterRole](t, "ClusterRole", manifest)[0].Rules)
	for resource := range readable(renderOne[rbacv1.ClusterRole](t, "ClusterRole", values).Rules) {
		delete(missing, resource)
	}
	assert.ElementsMatch(t, []string{
		"extensions/ingresses", "getambassador.io/ingresses", "gloo.solo.io/gateways", "gloo.solo.io/virtualservices", "gateway.solo.io/proxies",
	}, slices.Collect(maps.Keys(missing)), "no controller reads these")
}

func TestOfficialValuesThatCannotMoveAreRefused(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"provider: aws":                                                                     "write provider: {name: aws}",
		"extraArgs: [--txt-owner-id=green]":                                                 "another value than txtOwnerId",
		"{dryRun: true, extraArgs: [--no-dry-run]}":                                         "another value than dryRun",
		"extraArgs: {aws-zone-type: [public, private]}":                                     "more than one value",
		"extraArgs: [--aws-prefer-cname=yes]":                                               "write true or false",
		"extraArgs: [--aws-sd-service-cleanup]":                                             "does not call AWS",
		"env: [{name: EXTERNAL_DNS_POLICY, value: sync}]":                                   "remove it and set policy",
		"env: [{name: EXTERNAL_DNS_DRY_RUN, valueFrom: {a: b}}]":                            "remove it and set dryRun",
		"{domainFilters: [a.com], env: [{name: EXTERNAL_DNS_DOMAIN_FILTER, value: b.com}]}": "another value than domainFilters",
		"{aws: {region: a}, env: [{name: AWS_REGION, value: b}]}":                           "so does aws.region",
		"provider: {webhook: {env: [{name: EXTERNAL_DNS_TXT_OWNER_ID, value: green}]}}":     "set txtOwnerId",
	} {
		_, err := template(t, ourImage, switched, values)
		assert.ErrorContains(t, err, want, values)
	}
}
