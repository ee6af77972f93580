//go:build e2e

package chart

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	patience = 2 * time.Minute
	tick     = 100 * time.Millisecond
)

// node stands in for a kubelet, and holds what its pods share.
type node struct {
	*kubetest.Cluster
	sidecar string
}

func startNode(t *testing.T) *node {
	t.Helper()
	sidecar := filepath.Join(t.TempDir(), "webhook")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", sidecar, root+"cmd/webhook").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return &node{kubetest.Start(t), sidecar}
}

// pod is a pod's two containers, running as local processes against a simulator of their own.
type pod struct {
	sim     *route53sim.Sim
	zone    string
	health  string
	sidecar *process
}

// run starts the containers with their rendered arguments and variables, under the pod's service
// account. It changes only addresses: of the listeners, the API server and AWS.
func (n *node) run(t *testing.T, namespace string, spec corev1.PodSpec) *pod {
	t.Helper()
	p := &pod{sim: route53sim.New(route53sim.Options{}), health: freeAddress(t)}
	p.zone = p.sim.AddZone("example.com")
	aws := httptest.NewServer(p.sim.Handler())
	t.Cleanup(aws.Close)

	key := client.ObjectKey{Namespace: namespace, Name: spec.ServiceAccountName}
	require.NoError(t, n.Client.Get(t.Context(), key, &corev1.ServiceAccount{}), "the chart creates the account")
	listen := freeAddress(t)
	common := []string{
		"EXTERNAL_DNS_KUBECONFIG=" + n.ServiceAccount(t, namespace, spec.ServiceAccountName).Kubeconfig,
		"HOME=" + t.TempDir(),
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + aws.URL,
	}

	sidecar := container(t, spec, "webhook")
	env := append(n.environment(t, namespace, sidecar), "EXTERNAL_DNS_LISTEN_ADDRESS="+listen, "EXTERNAL_DNS_HEALTH_ADDRESS="+p.health)
	p.sidecar = start(t, n.sidecar, sidecar.Args, append(env, common...))
	p.awaitProbe(t, sidecar.LivenessProbe)

	controller := container(t, spec, "external-dns")
	var args []string
	for _, arg := range controller.Args {
		args = append(args, strings.ReplaceAll(arg, "127.0.0.1:8888", listen))
	}
	require.Contains(t, args, "--webhook-provider-url=http://"+listen)
	env = append(n.environment(t, namespace, controller), "EXTERNAL_DNS_METRICS_ADDRESS=127.0.0.1:0")
	start(t, controllerBinary(t, controller.Image), args, append(env, common...))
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

// environment resolves a container's variables.
func (n *node) environment(t *testing.T, namespace string, c corev1.Container) []string {
	t.Helper()
	var env []string
	for _, v := range c.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			for _, earlier := range env {
				name, value, _ := strings.Cut(earlier, "=")
				v.Value = strings.ReplaceAll(v.Value, "$("+name+")", value)
			}
		case from.FieldRef != nil:
			require.Equal(t, "metadata.namespace", from.FieldRef.FieldPath)
			v.Value = namespace
		case from.SecretKeyRef != nil:
			var secret corev1.Secret
			require.NoError(t, n.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: from.SecretKeyRef.Name}, &secret))
			require.Contains(t, secret.Data, from.SecretKeyRef.Key)
			v.Value = string(secret.Data[from.SecretKeyRef.Key])
		default:
			require.Equal(t, "limits.memory", from.ResourceFieldRef.Resource)
			v.Value = strconv.FormatInt(c.Resources.Limits.Memory().Value()/from.ResourceFieldRef.Divisor.Value(), 10)
		}
		env = append(env, v.Name+"="+v.Value)
	}
	return env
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

type process struct {
	cmd     *exec.Cmd
	logPath string
}

func start(t *testing.T, binary string, args, env []string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	p := &process{exec.Command(binary, args...), log.Name()}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = env, log, log
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		assert.ErrorContains(t, p.cmd.Wait(), "killed", "%s ended by itself", binary)
		assert.NotContains(t, p.log(), "is forbidden", "the chart's RBAC is not enough")
		if t.Failed() {
			t.Logf("%s %q:\n%s", binary, args, p.log())
		}
	})
	return p
}

func (p *process) log() string {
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
