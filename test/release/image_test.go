//go:build release

package release

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	standIn = "localhost/go-stand-in"
	caRoots = "/etc/ssl/certs/ca-certificates.crt"
)

// store is a directory of images. buildah needs neither an engine nor a registry for it.
type store string

func newStore(t *testing.T) store {
	dir := t.TempDir()
	conf := fmt.Sprintf("[storage]\ndriver = 'vfs'\ngraphroot = '%s/root'\nrunroot = '%[1]s/run'\n", dir)
	require.NoError(t, os.WriteFile(dir+"/storage.conf", []byte(conf), 0o600))
	return store(dir)
}

func (s store) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "BUILDAH_ISOLATION=chroot", "CONTAINERS_STORAGE_CONF="+string(s)+"/storage.conf")
	return cmd
}

func (s store) buildah(args ...string) *exec.Cmd { return s.command("buildah", args...) }

// buildStandIn makes a stand-in for the Go image from this machine's shell and CA roots. It
// returns the arguments that lend a build this machine's Go and its caches.
func (s store) buildStandIn(t *testing.T) []string {
	t.Helper()
	output(t, exec.Command("go", "mod", "download")) // the build itself is offline
	container := output(t, s.buildah("from", "scratch"))
	dir := output(t, s.buildah("mount", container))
	libraries := regexp.MustCompile(`/\S+`).FindAllString(output(t, exec.Command("ldd", "/bin/sh")), -1)
	output(t, exec.Command("cp", slices.Concat([]string{"--parents", "--dereference", "/bin/sh", caRoots}, libraries, []string{dir})...))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "tmp"), 0o777))

	config := []string{"config", "--env", "PATH=/lent/GOROOT/bin:/bin", "--env", "GOPROXY=off", "--env", "GOPATH=/tmp/go"}
	// buildah 1.28 does not set BUILDPLATFORM itself.
	args := []string{"--build-arg", "GO_IMAGE=" + standIn, "--build-arg", "BUILDPLATFORM=linux/" + runtime.GOARCH}
	for _, variable := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		config = append(config, "--env", variable+"=/lent/"+variable)
		args = append(args, "--volume", output(t, exec.Command("go", "env", variable))+":/lent/"+variable)
	}
	output(t, s.buildah(append(config, container)...))
	output(t, s.buildah("commit", "--quiet", container, standIn))
	return args
}

// A clone has only what is committed.
func TestRelease(t *testing.T) {
	s, clone, version := newStore(t), t.TempDir(), chartVersion(t)
	output(t, exec.Command("git", "clone", "--quiet", root, clone))
	lent := "BUILD_ARGS=--pull-never " + strings.Join(s.buildStandIn(t), " ")
	require.Error(t, s.command("make", "-C", clone, "release", "VERSION=v9.9.9", lent).Run())
	output(t, s.command("make", "-C", clone, "release", "VERSION="+version, "REGISTRY=registry.example.com/team", lent))
	dist := clone + "/dist/"

	check := exec.Command("sha256sum", "--check", "SHA256SUMS")
	check.Dir = dist
	assert.Equal(t, 7, strings.Count(output(t, check), ": OK"), "four archives, the chart and two SBOMs")
	assert.FileExists(t, dist+"NOTES.md")
	assert.Contains(t, output(t, exec.Command("helm", "template", dist+name+"-"+version[1:]+".tgz", "--kube-version", "1.34.0",
		"--set", "txtOwnerId=blue,policy=sync")), "registry.example.com/team/"+name+":"+version)

	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			sbom, err := os.ReadFile(dist + name + "_" + version + "_linux_" + arch + ".spdx.json")
			require.NoError(t, err)
			assert.Contains(t, string(sbom), "pkg:golang/github.com/aws/aws-sdk-go-v2/service/route53@")

			// Each comes out of the layout that make publish uploads.
			archive := "oci-archive:" + t.TempDir() + "/image.tar"
			output(t, exec.Command("skopeo", "--insecure-policy", "--override-arch", arch, "copy", "oci:"+dist+"image:"+version, archive))
			image := output(t, s.buildah("pull", "--quiet", archive))

			var inspected struct {
				OCIv1 struct {
					Architecture string
					Config       struct {
						User       string
						Entrypoint []string
						Labels     map[string]string
					}
				}
			}
			require.NoError(t, json.Unmarshal([]byte(output(t, s.buildah("inspect", "--type=image", image))), &inspected))
			config := inspected.OCIv1.Config
			assert.Equal(t, arch, inspected.OCIv1.Architecture)
			assert.Equal(t, "65532:65532", config.User)
			assert.Equal(t, []string{"/webhook"}, config.Entrypoint)
			assert.Subset(t, config.Labels, map[string]string{
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.revision": output(t, exec.Command("git", "rev-parse", "HEAD")),
				"org.opencontainers.image.licenses": "Apache-2.0",
			})

			container := output(t, s.buildah("from", "--pull-never", "--arch", arch, image))
			dir := output(t, s.buildah("mount", container))
			assert.ElementsMatch(t, []string{"/webhook", "/LICENSE", caRoots}, files(t, dir))
			requireBuiltFor(t, dir+"/webhook", "linux", arch)
			roots, err := os.ReadFile(dir + caRoots)
			require.NoError(t, err)
			assert.True(t, x509.NewCertPool().AppendCertsFromPEM(roots))

			if arch != runtime.GOARCH {
				return
			}
			launch := func(env []string, args ...string) *exec.Cmd {
				run := []string{"run"}
				for _, variable := range env {
					run = append(run, "--env", variable)
				}
				return s.buildah(slices.Concat(run, []string{container, "--"}, config.Entrypoint, args)...)
			}
			assert.Contains(t, output(t, launch(nil, "--version")), version)
			requireMainJob(t, launch)
		})
	}
}

// files lists all but the directories below dir.
func files(t *testing.T, dir string) (paths []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, "/"+path)
		}
		return err
	}))
	return paths
}
