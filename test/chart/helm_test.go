//go:build e2e

package chart

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// required holds the values without which the chart does not install.
const required = `{txtOwnerId: blue, policy: sync, provider: {webhook: {image: {repository: registry.example.com/webhook}}}}`

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// helm runs helm with each of values as a values file. It sees no cluster unless args name one.
func helm(t *testing.T, values []string, args ...string) (string, error) {
	t.Helper()
	for _, text := range values {
		args = append(args, "--values", writeFile(t, "values.yaml", text))
	}
	cmd := exec.CommandContext(t.Context(), "helm", args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s%s", args[0], err, out, &stderr)
	}
	return string(out), nil
}

func template(t *testing.T, values ...string) (string, error) {
	t.Helper()
	return helm(t, values, "template", "edns", chartDir, "--namespace", "dns", "--kube-version", "1.34.0")
}

// render returns the chart's objects of one kind, given values on top of the required ones.
func render[T any](t *testing.T, kind, values string) []T {
	t.Helper()
	manifest, err := template(t, required, values)
	require.NoError(t, err)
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
