//go:build e2e

package chart

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// The versions whose schemas the examples are checked against. make tools downloads them.
const (
	argoCD           = "github.com/argoproj/argo-cd/v3@v3.6.7"
	helmController   = "github.com/fluxcd/helm-controller@v1.7.3"
	sourceController = "github.com/fluxcd/source-controller@v1.10.3"
)

func documents(t *testing.T, manifest string) (objects []*unstructured.Unstructured) {
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var fields map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(document), &fields))
		if fields != nil {
			objects = append(objects, &unstructured.Unstructured{Object: fields})
		}
	}
	return objects
}

// example is a file of deploy/, which the API server has accepted under its project's own schema.
type example struct {
	release, namespace string
	values             map[string]any
	object             map[string]any
}

func readExample(t *testing.T, c *kubetest.Cluster, name string) (e example) {
	var chart struct{ Name, Version string }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chartDir+"/Chart.yaml")), &chart))
	text := readFile(t, root+"deploy/"+name)
	require.Contains(t, text, ": "+chart.Version+"\n")
	for _, o := range documents(t, text) {
		if o.GetKind() == "Namespace" {
			continue
		}
		c.Namespace(t, o.GetNamespace())
		require.NoError(t, c.Client.Create(t.Context(), o.DeepCopy(), client.DryRunAll, client.FieldValidation("Strict")))
		e.object = o.Object["spec"].(map[string]any)
	}
	if sources, isArgo := e.object["sources"].([]any); isArgo {
		helm := sources[0].(map[string]any)["helm"].(map[string]any)
		e.release, e.values = helm["releaseName"].(string), helm["valuesObject"].(map[string]any)
	} else {
		e.release, e.values = e.object["releaseName"].(string), e.object["values"].(map[string]any)
	}
	e.namespace = "external-dns"
	return e
}

// valuesLess returns the values as a file, without some.
func (e example) valuesLess(t *testing.T, names ...string) []string {
	values := maps.Clone(e.values)
	for _, name := range names {
		delete(values, name)
	}
	text, err := yaml.Marshal(values)
	require.NoError(t, err)
	return []string{string(text)}
}

// state returns the UID and version of each object of a manifest, once that is applied if need be.
func state(t *testing.T, c *kubetest.Cluster, manifest string, apply bool) map[string][2]string {
	versions := map[string][2]string{}
	for _, o := range documents(t, manifest) {
		unstructured.RemoveNestedField(o.Object, "status")
		if apply {
			require.NoError(t, c.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(o),
				client.FieldOwner("argocd-controller"), client.ForceOwnership))
		}
		require.NoError(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(o), o))
		versions[o.GetKind()+"/"+o.GetName()] = [2]string{string(o.GetUID()), o.GetResourceVersion()}
	}
	return versions
}

func TestGitOpsExamples(t *testing.T) {
	t.Parallel()
	official := kubetest.OfficialChart(t, "v0.21.0")
	start := func(t *testing.T, name string) (*kubetest.Cluster, example) {
		t.Parallel()
		c := kubetest.Start(t)
		c.Namespace(t, "external-dns")
		_, err := envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{ErrorIfPathMissing: true, Paths: []string{
			kubetest.Module(t, argoCD) + "/manifests/crds/application-crd.yaml",
			kubetest.Module(t, helmController) + "/config/crd/bases", kubetest.Module(t, sourceController) + "/config/crd/bases",
		}})
		require.NoError(t, err)
		return c, readExample(t, c, name)
	}
	// Argo CD renders without the cluster, and applies.
	render := func(t *testing.T, e example, chart string, values []string) string {
		manifest, err := helm(t, values, "template", e.release, chart, "--namespace", e.namespace, "--kube-version", "1.34.0",
			"--include-crds", "--skip-tests")
		require.NoError(t, err)
		return manifest
	}
	// Flux runs Helm.
	upgrade := func(t *testing.T, c *kubetest.Cluster, e example, chart string, values []string) map[string][2]string {
		_, err := c.Helm(t, e.namespace, values, "upgrade", "--install", e.release, chart)
		require.NoError(t, err)
		manifest, err := c.Helm(t, e.namespace, nil, "get", "manifest", e.release)
		require.NoError(t, err)
		return state(t, c, manifest, false)
	}
	keepsAll := func(t *testing.T, before, after map[string][2]string) {
		for name, was := range before {
			assert.Equal(t, was[0], after[name][0], "%s would be pruned, or made anew", name)
		}
	}

	t.Run("argocd/install", func(t *testing.T) {
		c, e := start(t, "argocd/install.yaml")
		first := state(t, c, render(t, e, chartDir, e.valuesLess(t)), true)
		require.Contains(t, first, "Deployment/external-dns")
		require.Equal(t, first, state(t, c, render(t, e, chartDir, e.valuesLess(t)), true))
	})
	t.Run("argocd/switch", func(t *testing.T) {
		c, e := start(t, "argocd/switch.yaml")
		before := state(t, c, render(t, e, official, e.valuesLess(t, "provider", "fromOfficialChart")), true)
		image := container(t, c.Deployment(t, e.namespace).Spec.Template.Spec, "external-dns").Image
		crd := e.object["sources"].([]any)[1].(map[string]any)
		crds := readFile(t, filepath.Join(kubetest.Source(t, crd["targetRevision"].(string)), crd["path"].(string),
			crd["directory"].(map[string]any)["include"].(string)))
		first := state(t, c, render(t, e, chartDir, e.valuesLess(t))+"\n---\n"+crds, true)
		keepsAll(t, before, first)
		controller := container(t, c.Deployment(t, e.namespace).Spec.Template.Spec, "external-dns")
		require.Equal(t, image, controller.Image)
		require.Contains(t, controller.Args, "--provider=webhook")
		require.Equal(t, first, state(t, c, render(t, e, chartDir, e.valuesLess(t))+"\n---\n"+crds, true))
	})
	for _, name := range []string{"install", "switch"} {
		t.Run("flux/"+name, func(t *testing.T) {
			c, e := start(t, "flux/"+name+".yaml")
			require.Equal(t, "10m", e.object["timeout"])
			var before map[string][2]string
			if name == "switch" {
				require.Equal(t, map[string]any{"chartNameChangeStrategy": "InPlaceUpdate"}, e.object["upgrade"])
				before = upgrade(t, c, e, official, e.valuesLess(t, "provider"))
			}
			first := upgrade(t, c, e, chartDir, e.valuesLess(t))
			keepsAll(t, before, first)
			require.Equal(t, first, upgrade(t, c, e, chartDir, e.valuesLess(t)))
			_, err := c.Helm(t, e.namespace, nil, "test", e.release, "--timeout=10s")
			require.NoError(t, err)
		})
	}
}

func TestASwitchThatHelmCannotSeeChangesNothingUnasked(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"{provider: {name: aws}, image: {tag: null}}":                                               "image.tag is not set",
		"{image: {tag: null, digest: 'sha256:" + strings.Repeat("0", 64) + "'}}":                    "image.tag is not set",
		"{aws: {zoneType: public, evaluateTargetHealth: false}, dryRun: true}":                      "confirmedValues: [aws.evaluateTargetHealth, aws.zoneType, dryRun]",
		"{aws: {zoneType: public, region: eu-west-1}, confirmedValues: [aws.region]}":               "confirmedValues: [aws.zoneType]",
		"{annotationFilter: a=b, image: {tag: v0.18.0}}":                                            "ignores annotationFilter",
		"{annotationFilter: a=b, image: {tag: v0.19.0}}":                                            "",
		"{aws: {zoneType: public, region: eu-west-1}, confirmedValues: 'aws.region, AWS.zonetype'}": "",
		"{aws: {zoneType: public}, confirmedValues: all}":                                           "",
		"{aws: {zoneType: '', apiRetries: '3'}, clusterWeight: 5, approveDeletes: [h1234567]}":      "",
		"{aws: {zoneType: public}, fromOfficialChart: false, image: {tag: null}}":                   "",
	} {
		_, err := template(t, required, "{fromOfficialChart: true, image: {tag: v0.21.0}}", values)
		if want == "" {
			assert.NoError(t, err, values)
		} else {
			assert.ErrorContains(t, err, want, values)
		}
	}
}

// Every aws value that is named after a flag of external-dns is in the table.
func TestNewlyReadValuesAreListed(t *testing.T) {
	t.Parallel()
	var table, values map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chartDir+"/files/newly-read.yaml")), &table))
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chartDir+"/values.yaml")), &values))
	for name := range values["aws"].(map[string]any) {
		if !slices.Contains([]string{"zoneRoles", "aliasZones", "requestsPerSecond", "changesPerSecond"}, name) {
			assert.Contains(t, table, "aws."+name)
		}
	}
}

func TestTheProductionValuesRun(t *testing.T) {
	t.Parallel()
	n, aws := startNode(t), newAccount(t)
	values := strings.ReplaceAll(readFile(t, root+"deploy/production-values.yaml"), "Z0123456789EXAMPLE", aws.zone)
	manifest, err := template(t, values)
	require.NoError(t, err)
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule", "NetworkPolicy", "Pod"} {
		assert.NotEmpty(t, objectsOf[map[string]any](t, kind, manifest), kind)
	}
	require.Len(t, objectsOf[appsv1.Deployment](t, "Deployment", manifest), 1)

	r := install(t, n.Cluster, "edns", chartDir, []string{values, "{interval: 1s, serviceMonitor: {enabled: false}, prometheusRule: {enabled: false}}"})
	p := n.runIn(t, aws, r.namespace, r.deployment().Spec.Template.Spec)
	n.serves(t, "app", "192.0.2.1")
	aws.answers(t, map[string]string{"app": "192.0.2.1"})
	assert.Contains(t, p.exec(t, "status"), "No problems")
}
