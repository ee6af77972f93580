//go:build e2e

package chart

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// waitOf returns the command that the kubelet runs after starting the sidecar and before starting the controller.
func waitOf(t *testing.T, spec corev1.PodSpec) (command []string) {
	t.Helper()
	all := slices.Concat(spec.InitContainers, spec.Containers)
	from := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == "webhook" })
	require.Equal(t, "external-dns", all[len(all)-1].Name)
	if hooks := all[from].Lifecycle; hooks != nil {
		return hooks.PostStart.Exec.Command
	}
	for _, c := range spec.InitContainers[min(from+1, len(spec.InitContainers)):] {
		require.Nil(t, c.RestartPolicy, "only an init container that ends is waited for")
		assert.Equal(t, []any{all[from].Image, all[len(all)-1].Resources}, []any{c.Image, c.Resources})
		command = c.Command
	}
	return command
}

func TestHowLongTheControllerIsHeldBack(t *testing.T) {
	t.Parallel()
	const proxy = "extraContainers: [{name: proxy, image: proxy}]"
	for values, timeout := range map[string]string{
		"":                     "5m",
		"nativeSidecar: false": "5m",
		"waitForZones: 1m30s":  "1m30s",
		"waitForZones: off":    "",
		"waitForZones: 'off'":  "",
		"waitForZones: 0s":     "",
		proxy:                  "",

		"{waitForZones: 2m, " + proxy + "}":        "2m",
		"{nativeSidecar: false, " + proxy + "}":    "5m",
		"{nativeSidecar: false, waitForZones: 0}":  "",
		"initContainers: [{name: keys, image: a}]": "5m",

		"provider: {webhook: {image: {tag: v0.2.0}}}":       "5m",
		"provider: {webhook: {image: {tag: 0.1.0-mirror}}}": "",
	} {
		var want []string
		if timeout != "" {
			want = []string{"/webhook", "wait", "--timeout=" + timeout}
		}
		assert.Equal(t, want, waitOf(t, renderPod(t, values)), values)
	}
}

func TestAnOutageHoldsTheControllerBackForABoundedTime(t *testing.T) {
	t.Parallel()
	n, aws := startNode(t), newAccount(t)
	n.Namespace(t, "dns")
	spec, listen := renderPod(t, "{waitForZones: 5s, journal: {enabled: false}}"), freeAddress(t)
	env := append(aws.env(t), "EXTERNAL_DNS_LISTEN_ADDRESS="+listen, "EXTERNAL_DNS_HEALTH_ADDRESS=127.0.0.1:0")
	wait := func() string {
		cmd := exec.CommandContext(t.Context(), n.sidecar, waitOf(t, spec)[1:]...)
		cmd.Env = env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "a failure would be a crash loop: %s", out)
		return string(out)
	}
	assert.Contains(t, wait(), "Gave up after 5s: the sidecar has not answered")

	mend := aws.sim.Inject(route53sim.Match{}, route53sim.Fault{Hang: true})
	args, own := n.Resolve(t, "dns", container(t, spec, "webhook"))
	start(t, n.sidecar, args, append(own, env...))
	require.Eventually(t, func() bool { return aws.sim.Requests("", "") > 0 }, patience, tick)
	assert.Contains(t, wait(), "Gave up after 5s: the hosted zones have not been listed")

	time.AfterFunc(time.Second, mend)
	spec = renderPod(t, "")
	assert.Contains(t, wait(), "The wait is over: zones read: 1 of 1")
}
