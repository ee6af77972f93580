//go:build release

package release

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func distFile(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "dist", pattern))
	require.NoError(t, err)
	require.Len(t, paths, 1, "no dist/%s: run make dist", pattern)
	return paths[0]
}

// distVersion reads the version from an archive's name.
func distVersion(t *testing.T) string {
	t.Helper()
	const suffix = "_linux_amd64.tar.gz"
	return strings.TrimSuffix(strings.TrimPrefix(filepath.Base(distFile(t, "*"+suffix)), name+"_"), suffix)
}

func requireBuiltFor(t *testing.T, binary, goos, goarch string) {
	t.Helper()
	info, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	require.Subset(t, info.Settings, []debug.BuildSetting{
		{Key: "GOOS", Value: goos}, {Key: "GOARCH", Value: goarch}, {Key: "CGO_ENABLED", Value: "0"},
	})
}

func TestDistChecksums(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(root, "dist", name+"*"))
	require.NoError(t, err)
	var want []string
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		want = append(want, fmt.Sprintf("%x  %s", sha256.Sum256(content), filepath.Base(path)))
	}
	sums, err := os.ReadFile(distFile(t, "SHA256SUMS"))
	require.NoError(t, err)
	assert.ElementsMatch(t, want, strings.Split(strings.TrimSpace(string(sums)), "\n"))
}

func TestDistArchives(t *testing.T) {
	version := distVersion(t)
	for _, goos := range []string{"linux", "darwin"} {
		for _, goarch := range []string{"amd64", "arm64"} {
			t.Run(goos+"_"+goarch, func(t *testing.T) {
				dir, archive := t.TempDir(), strings.Join([]string{name, version, goos, goarch}, "_")
				output(t, exec.Command("tar", "-xzf", distFile(t, archive+".tar.gz"), "-C", dir))
				assert.FileExists(t, filepath.Join(dir, archive, "LICENSE"))
				binary := filepath.Join(dir, archive, "webhook")
				requireBuiltFor(t, binary, goos, goarch)
				if goos == runtime.GOOS && goarch == runtime.GOARCH {
					launch := outsideCheckout(t, binary)
					assert.Contains(t, output(t, launch(nil, "--version")), version)
					requireMainJob(t, launch)
				}
			})
		}
	}
}

func TestDistChart(t *testing.T) {
	manifest := output(t, exec.Command("helm", "template", distFile(t, "*.tgz"), "--kube-version", "1.34.0", "--set",
		"txtOwnerId=blue,policy=sync,provider.webhook.image.repository=webhook,serviceMonitor.enabled=true,prometheusRule.enabled=true"))
	assert.Regexp(t, `image: "?webhook:`+distVersion(t)+`"?\n`, manifest)
	assert.Contains(t, manifest, "alert: ExternalDNSRoute53Twin")
}

// A clone has only what is committed.
func TestGoInstall(t *testing.T) {
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	clone, bin := t.TempDir(), t.TempDir()
	output(t, exec.Command("git", "clone", "--quiet", "file://"+checkout, clone))
	install := exec.Command("go", "install", "./cmd/webhook")
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin)
	output(t, install)
	require.NoError(t, os.RemoveAll(clone))
	requireMainJob(t, outsideCheckout(t, filepath.Join(bin, "webhook")))
}
