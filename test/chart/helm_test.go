//go:build e2e

package chart

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// required holds the values without which the chart does not install.
const required = `{txtOwnerId: blue, policy: sync, provider: {webhook: {image: {repository: registry.example.com/webhook}}}}`

// ourImage is all that a release of the official chart adds to its values.
const ourImage = `provider: {webhook: {image: {repository: registry.example.com/webhook}}}`

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

var helm = kubetest.Helm

func template(t *testing.T, values ...string) (string, error) {
	t.Helper()
	return templateOf(t, chartDir, "edns", values...)
}

func templateOf(t *testing.T, chart, release string, values ...string) (string, error) {
	t.Helper()
	return helm(t, values, "template", release, chart, "--namespace", "dns", "--kube-version", "1.34.0")
}

// render returns the chart's objects of one kind, given values on top of the required ones.
func render[T any](t *testing.T, kind, values string) []T {
	t.Helper()
	manifest, err := template(t, required, values)
	require.NoError(t, err)
	return objectsOf[T](t, kind, manifest)
}

func objectsOf[T any](t *testing.T, kind, manifest string) []T {
	t.Helper()
	var objects []T
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var meta metav1.TypeMeta
		require.NoError(t, yaml.Unmarshal([]byte(document), &meta))
		if meta.Kind == kind {
			var object T
			require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object))
			objects = append(objects, object)
		}
	}
	return objects
}

func renderOne[T any](t *testing.T, kind, values string) T {
	t.Helper()
	objects := render[T](t, kind, values)
	require.Len(t, objects, 1, kind)
	return objects[0]
}

func renderPod(t *testing.T, values string) corev1.PodSpec {
	t.Helper()
	return renderOne[appsv1.Deployment](t, "Deployment", values).Spec.Template.Spec
}

func container(t *testing.T, pod corev1.PodSpec, name string) corev1.Container {
	t.Helper()
	all := slices.Concat(pod.InitContainers, pod.Containers)
	i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == name })
	require.GreaterOrEqual(t, i, 0, "no container %s", name)
	return all[i]
}

// podOf renders the Deployment's pod from these values alone.
func podOf(t *testing.T, values ...string) corev1.PodSpec {
	t.Helper()
	manifest, err := template(t, values...)
	require.NoError(t, err, values)
	return objectsOf[appsv1.Deployment](t, "Deployment", manifest)[0].Spec.Template.Spec
}
