//go:build compat

package compat

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

//go:embed releases.txt
var releaseList string

var (
	today    *tree
	releases []*tree
	scratch  string // holds the releases' files and every binary
)

// tree is one version of the source. What is built or read from it is kept for the next test.
type tree struct {
	name, version, dir string
	binary             string
	surface            *surface
}

func TestMain(m *testing.M) {
	harness.Isolate()
	code, err := 1, findTrees()
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(scratch) // at worst temporary files stay
	os.Exit(code)
}

func findTrees() error {
	root, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		return err
	}
	today = &tree{name: "today", dir: root}
	if scratch, err = os.MkdirTemp("", "compat-"); err != nil {
		return err
	}
	// The go command matches an overlay's paths against the real ones.
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	for line := range strings.Lines(releaseList) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		if len(fields) != 2 {
			return fmt.Errorf("releases.txt has %q; write a commit and its version", line)
		}
		release, err := unpack(fields[0])
		if err != nil {
			return err
		}
		release.version = fields[1]
		releases = append(releases, release)
	}
	if len(releases) == 0 {
		return errors.New("releases.txt names no commit")
	}
	return nil
}

// unpack makes a new copy of a commit's files.
func unpack(commit string) (*tree, error) {
	dir, err := os.MkdirTemp(scratch, "source-")
	if err != nil {
		return nil, err
	}
	if _, err := run(today.dir, nil, "git", "archive", "--output", dir+".tar", commit); err != nil {
		return nil, fmt.Errorf("cannot read the release %s; in a shallow clone, run git fetch --unshallow: %w", commit, err)
	}
	_, err = run(dir, nil, "tar", "-xf", dir+".tar")
	return &tree{name: fmt.Sprintf("%.7s", commit), dir: dir}, err
}

// run returns a command's standard output. A nil env is this process's.
func run(dir string, env []string, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s%s", name, strings.Join(args, " "), err, out, &stderr)
	}
	return out, nil
}

// released returns a release by its version, like 0.2.0. [world.start] runs its binary against the simulator.
func released(t *testing.T, version string) *tree {
	t.Helper()
	i := slices.IndexFunc(releases, func(tr *tree) bool { return tr.version == version })
	require.GreaterOrEqual(t, i, 0, "releases.txt has no version %s", version)
	return releases[i]
}

func eachRelease(t *testing.T, test func(t *testing.T, release *tree)) {
	for _, release := range releases {
		t.Run(release.name, func(t *testing.T) { test(t, release) })
	}
}

// build compiles a command of the tree, with the given files added to its package.
func (tr *tree) build(t *testing.T, command string, added ...string) string {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "build-")
	require.NoError(t, err)
	files := map[string]string{}
	for _, file := range added {
		files[filepath.Join(tr.dir, command, "probe_"+filepath.Base(file))] = file
	}
	overlay, err := json.Marshal(map[string]any{"Replace": files})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	binary := filepath.Join(dir, filepath.Base(command))
	_, err = run(tr.dir, nil, "go", "build", "-buildvcs=false", "-ldflags=-s", "-overlay", filepath.Join(dir, "overlay.json"), "-o", binary, "./"+command)
	require.NoError(t, err)
	return binary
}

// webhook returns the tree's own binary. The first call must not be made from a parallel test.
func (tr *tree) webhook(t *testing.T) string {
	t.Helper()
	if tr.binary == "" {
		tr.binary = tr.build(t, "cmd/webhook")
	}
	return tr.binary
}
