//go:build release

package release

import (
	"crypto/x509"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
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

func (s store) buildah(args ...string) *exec.Cmd {
	global := []string{"--storage-driver=vfs", "--root", string(s) + "/root", "--runroot", string(s) + "/run"}
	cmd := exec.Command("buildah", append(global, args...)...)
	cmd.Env = append(os.Environ(), "BUILDAH_ISOLATION=chroot")
	return cmd
}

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

func TestImage(t *testing.T) {
	s := store(t.TempDir())
	lent := s.buildStandIn(t)
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			const version = "v1.2.3"
			image := "localhost/webhook:" + arch
			output(t, s.buildah(slices.Concat([]string{"build", "--pull-never", "--platform", "linux/" + arch, "--tag", image,
				"--build-arg", "VERSION=" + version, "--build-arg", "REVISION=abc"}, lent, []string{root})...))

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
				"org.opencontainers.image.revision": "abc",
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
