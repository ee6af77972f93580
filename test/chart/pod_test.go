//go:build e2e

package chart

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	patience = 2 * time.Minute
	tick     = 100 * time.Millisecond
)

func TestMain(m *testing.M) {
	defer process.RemoveBuild()
	// The default is one test for each core, but these often wait for an API server or a controller.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

// node stands in for a kubelet, and holds what its pods share.
type node struct {
	*kubetest.Cluster
	sidecar string
}

func startNode(t *testing.T) *node {
	t.Helper()
	sidecar, err := process.Build()
	require.NoError(t, err)
	return &node{kubetest.Start(t), sidecar}
}

// account is a simulator with the zone example.com.
type account struct {
	sim       *route53sim.Sim
	zone, url string
}

func newAccount(t *testing.T) *account {
	t.Helper()
	a := &account{sim: route53sim.New(route53sim.Options{})}
	a.zone = a.sim.AddZone("example.com")
	server := httptest.NewServer(a.sim.Handler())
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

// env goes last in a process's environment, so that it reaches nothing but the simulator.
func (a *account) env(t *testing.T) []string {
	return []string{
		"HOME=" + t.TempDir(),
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + a.url,
	}
}

// pod is a pod's containers, running as local processes. With the in-tree provider it has no sidecar.
type pod struct {
	*account
	health              string
	sidecar, controller *program
}

// run runs a pod against a simulator of its own.
func (n *node) run(t *testing.T, namespace string, spec corev1.PodSpec) *pod {
	t.Helper()
	return n.runIn(t, newAccount(t), namespace, spec)
}

// runIn starts the containers with their rendered arguments and variables, under the pod's service
// account. It changes only addresses: of the listeners, the API server and AWS.
func (n *node) runIn(t *testing.T, aws *account, namespace string, spec corev1.PodSpec) *pod {
	t.Helper()
	p := &pod{account: aws, health: freeAddress(t)}
	key := client.ObjectKey{Namespace: namespace, Name: spec.ServiceAccountName}
	require.NoError(t, n.Client.Get(t.Context(), key, &corev1.ServiceAccount{}), "the chart creates the account")
	common := append(aws.env(t), "EXTERNAL_DNS_KUBECONFIG="+n.ServiceAccount(t, namespace, spec.ServiceAccountName).Kubeconfig)

	controller := container(t, spec, "external-dns")
	args, env := n.Resolve(t, namespace, controller)
	env = slices.Concat(env, common, []string{"EXTERNAL_DNS_METRICS_ADDRESS=127.0.0.1:0"})
	if slices.Contains(args, "--provider=aws") {
		p.controller = start(t, controllerBinary(t, controller.Image), args, env)
		return p
	}

	listen := freeAddress(t)
	sidecar := container(t, spec, "webhook")
	sidecarArgs, sidecarEnv := n.Resolve(t, namespace, sidecar)
	sidecarEnv = append(sidecarEnv, "EXTERNAL_DNS_LISTEN_ADDRESS="+listen, "EXTERNAL_DNS_HEALTH_ADDRESS="+p.health)
	sidecarEnv = append(sidecarEnv, common...)
	if !slices.Contains(sidecarEnv, "EXTERNAL_DNS_CONTROLLER_POD=off") {
		_, kubeconfig := n.CreatePod(t, namespace)
		sidecarEnv = append(sidecarEnv, "EXTERNAL_DNS_KUBECONFIG="+kubeconfig)
	}
	p.sidecar = start(t, n.sidecar, sidecarArgs, sidecarEnv)
	p.awaitProbe(t, sidecar.LivenessProbe)

	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--webhook-provider-url=http://127.0.0.1:8888" })
	args = append(args, "--webhook-provider-url=http://"+listen)
	p.controller = start(t, controllerBinary(t, controller.Image), args, env)
	p.awaitProbe(t, sidecar.ReadinessProbe)
	return p
}

func controllerBinary(t *testing.T, image string) string {
	t.Helper()
	_, tag, _ := strings.Cut(image, ":")
	name := map[string]string{"v0.21.0": "E2E_CONTROLLER_V0_21", "v0.24.0": "E2E_CONTROLLER_V0_24"}[tag]
	require.NotEmpty(t, name, "make tools installs no controller for %s", image)
	require.NotEmpty(t, os.Getenv(name), "set %s, or run make e2e", name)
	return os.Getenv(name)
}

func (p *pod) get(path string) (string, error) {
	response, err := (&http.Client{Timeout: patience}).Get("http://" + p.health + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func (p *pod) awaitProbe(t *testing.T, probe *corev1.Probe) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := p.get(probe.HTTPGet.Path)
		assert.NoError(c, err)
	}, patience, tick)
}

// exec runs a subcommand as kubectl exec would: with the sidecar's variables, without its arguments.
func (p *pod) exec(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), p.sidecar.cmd.Path, args...)
	cmd.Env = p.sidecar.cmd.Env
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// await returns the record set once it exists.
func (p *pod) await(t *testing.T, name, typ, id string) (set route53sim.RecordSet) {
	t.Helper()
	require.Eventually(t, func() (ok bool) {
		set, ok = p.sim.Get(p.zone, name, typ, id)
		return ok
	}, patience, tick, "%s %s %s", name, typ, id)
	return set
}

type program struct {
	cmd     *exec.Cmd
	logPath string
}

func start(t *testing.T, binary string, args, env []string) *program {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	p := &program{exec.Command(binary, args...), log.Name()}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = env, log, log
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		if p.cmd.ProcessState == nil {
			assert.ErrorContains(t, p.stop(os.Kill), "killed", "%s ended by itself", binary)
		}
		assert.NotContains(t, p.log(), "is forbidden", "the chart's RBAC is not enough")
		if t.Failed() {
			t.Logf("%s %q:\n%s", binary, args, p.log())
		}
	})
	return p
}

// stop sends a signal, and waits for the end.
func (p *program) stop(signal os.Signal) error {
	_ = p.cmd.Process.Signal(signal) // Wait tells if it has ended already
	return p.cmd.Wait()
}

func (p *program) log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
