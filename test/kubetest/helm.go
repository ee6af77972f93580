package kubetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Helm runs helm with each of values as a values file. It sees no cluster unless args name one.
func Helm(t testing.TB, values []string, args ...string) (string, error) {
	t.Helper()
	for _, text := range values {
		path := filepath.Join(t.TempDir(), "values.yaml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		args = append(args, "--values", path)
	}
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "helm", args...) // a cleanup may call it
	cmd.Env = []string{"HOME=" + t.TempDir()}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s%s", args[0], err, out, &stderr)
	}
	return string(out), nil
}

// Helm runs helm as the administrator, in a namespace.
func (c *Cluster) Helm(t testing.TB, namespace string, values []string, args ...string) (string, error) {
	t.Helper()
	return Helm(t, values, append(args, "--namespace", namespace, "--kubeconfig", c.AdminKubeconfig(t))...)
}

// Source finds a version of external-dns in the module cache.
func Source(t testing.TB, version string) string {
	t.Helper()
	return Module(t, "sigs.k8s.io/external-dns@"+version)
}

// Module finds PATH@VERSION in the module cache, without the network.
func Module(t testing.TB, version string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "list", "-m", "-json", version)
	cmd.Env = append(os.Environ(), "GOPROXY=off")
	out, err := cmd.Output()
	require.NoError(t, err, "run make tools to download %s", version)
	var module struct{ Dir string }
	require.NoError(t, json.Unmarshal(out, &module))
	require.NotEmpty(t, module.Dir, "run make tools to download %s", version)
	return module.Dir
}

// OfficialChart returns the directory of the chart in a version of external-dns.
// Its default image is that of the version before.
func OfficialChart(t testing.TB, version string) string {
	t.Helper()
	return filepath.Join(Source(t, version), "charts", "external-dns")
}
