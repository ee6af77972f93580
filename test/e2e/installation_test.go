//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

// setup is a released controller, under our chart or under the official one of that release.
type setup struct {
	release
	official bool
}

// spells returns a setting as status names it under this chart.
func (s setup) spells(flag, value string) string {
	if s.official {
		return flag
	}
	return value
}

// eachSetup runs a test under each release and each chart, in a world of its own.
func eachSetup(t *testing.T, test func(*testing.T, *world, setup)) {
	t.Parallel()
	for _, r := range releases {
		for chart, official := range map[string]bool{"ours": false, "official": true} {
			t.Run(r.version+"-"+chart, func(t *testing.T) {
				t.Parallel()
				test(t, newWorld(t), setup{r, official})
			})
		}
	}
}

// installation is a Helm release on a shared API server. Its pod exists, and the containers run as processes with their
// rendered arguments and variables, and the pod's token. Only addresses and the controller's interval differ.
type installation struct {
	*tenant
	setup
	w *world
	// owner is the owner id, unless the test's values set another.
	owner  string
	chart  string
	values []string

	pod                         *corev1.Pod
	sidecarKube, controllerKube *view
	sidecar                     *process.Sidecar
	controller                  *process.Process

	// webhookURL leads to sidecarURL, and so outlives a restart of the sidecar.
	webhookURL string
	sidecarURL atomic.Value
	syncs      atomic.Int64
}

// install starts an installation on the first API server.
func (w *world) install(s setup, values ...string) *installation {
	w.t.Helper()
	in := w.prepare(0, s)
	in.upgrade(values...)
	return in
}

// prepare returns an installation on API server 0 or 1 that can be given objects, and starts with its first upgrade.
// Its values are those without which the chart does not install, and the policy sync.
func (w *world) prepare(cluster int, s setup) *installation {
	in := &installation{tenant: newTenant(w.t, cluster), setup: s, w: w}
	in.values = []string{
		"{policy: sync, image: {tag: " + s.version + "}}",
		"provider: {webhook: {image: {repository: registry.example.com/webhook, tag: v0.2.0}}}",
	}
	if s.official {
		in.chart, in.owner = kubetest.OfficialChart(w.t, s.version), "default"
		in.values = append(in.values, "provider: {name: webhook}")
	} else {
		in.chart, in.owner = "../../charts/external-dns-route53-webhook", "blue"
		in.values = append(in.values, "txtOwnerId: blue")
		in.annotationPrefix = "external-dns.alpha.kubernetes.io/"
	}
	server := httptest.NewServer(forward(nil, func(r *http.Request) string {
		if r.Method == http.MethodGet && r.URL.Path == "/records" {
			in.syncs.Add(1)
		}
		return in.sidecarURL.Load().(string)
	}))
	w.t.Cleanup(server.Close)
	in.webhookURL = server.URL
	return in
}

// upgrade adds values to those so far, and replaces the pod.
func (in *installation) upgrade(values ...string) {
	in.t.Helper()
	in.schedule(values...)
	require.NoError(in.t, in.startSidecar())
	for _, c := range in.pod.Spec.InitContainers {
		if c.RestartPolicy == nil {
			in.exec(0, slices.Concat(c.Command[1:], c.Args)...)
		}
	}
	in.restartController()
}

// schedule is upgrade, but starts no container.
func (in *installation) schedule(values ...string) {
	in.t.Helper()
	in.stop()
	if in.pod != nil {
		in.delete(in.pod)
	}
	in.values = append(in.values, values...)
	_, err := in.cluster.Helm(in.t, in.name, in.values, "upgrade", "--install", in.name, in.chart, "--create-namespace", "--skip-crds")
	require.NoError(in.t, err)
	var kubeconfig string
	in.pod, kubeconfig = in.cluster.CreatePod(in.t, in.name)
	in.sidecarKube, in.controllerKube = in.view(kubeconfig), in.view(kubeconfig)
}

// stop kills both containers.
func (in *installation) stop() {
	if in.controller != nil {
		in.controller.Kill()
	}
	if in.sidecar != nil {
		in.sidecar.Kill()
	}
}

func (in *installation) container(name string) (args, env []string) {
	all := slices.Concat(in.pod.Spec.InitContainers, in.pod.Spec.Containers)
	i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == name })
	return in.cluster.Resolve(in.t, in.name, all[i])
}

func (in *installation) sidecarCommand() (args, env []string) {
	args, env = in.container("webhook")
	return args, slices.Concat(env, in.w.env(in.name), []string{"EXTERNAL_DNS_KUBECONFIG=" + in.sidecarKube.kubeconfig})
}

// startSidecar returns the log of a sidecar that does not come up.
func (in *installation) startSidecar() error {
	args, env := in.sidecarCommand()
	sidecar, err := process.StartSidecar(env, args...)
	if err != nil {
		return err
	}
	keep(in.t, in.name+"'s sidecar", sidecar.Process)
	in.sidecar = sidecar
	in.sidecarURL.Store(sidecar.URL())
	return nil
}

// restartSidecar kills the sidecar and starts another. The controller runs on.
func (in *installation) restartSidecar() {
	in.t.Helper()
	in.sidecar.Kill()
	require.NoError(in.t, in.startSidecar())
}

// restartController kills any controller, and starts one that has no way to Route 53. The sidecar runs on.
func (in *installation) restartController() {
	in.t.Helper()
	if in.controller != nil {
		in.controller.Kill()
	}
	args, env := in.container("external-dns")
	args = slices.DeleteFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "--interval=") || strings.HasPrefix(arg, "--webhook-provider-url=")
	})
	args = append(args, "--interval=100ms", "--webhook-provider-url="+in.webhookURL,
		"--kubeconfig="+in.controllerKube.kubeconfig, "--metrics-address=127.0.0.1:0")
	var err error
	in.controller, err = process.Start(tool(in.t, in.variable), append(env, harness.AWSEnv("http://127.0.0.1:1", "nobody")...), args...)
	require.NoError(in.t, err)
	keep(in.t, in.name+"'s controller", in.controller)
}

// inTree runs this release with its own Route 53 provider on the installation's Ingresses, as before a switch.
func (in *installation) inTree(flags ...string) *process.Process {
	account := in.cluster.ServiceAccount(in.t, in.name+"-before", "in-tree")
	in.cluster.Grant(in.t, account, "", "networking.k8s.io", "ingresses", "get", "list", "watch")
	return in.run(in.t, in.w.env("in-tree"), in.owner, append(flags, "--provider=aws", "--source=ingress",
		"--annotation-prefix="+in.annotationPrefix, "--kubeconfig="+in.view(account.Kubeconfig).kubeconfig)...)
}

// sync waits for n whole syncs that begin after this call.
func (in *installation) sync(n int64) {
	in.t.Helper()
	goal := in.syncs.Load() + n + 1
	require.NoError(in.t, in.controller.Await("its next syncs", func() bool { return in.syncs.Load() >= goal }))
}

func (in *installation) commandEnv() []string {
	_, env := in.sidecarCommand()
	return append(env, "EXTERNAL_DNS_LISTEN_ADDRESS="+in.sidecar.Address)
}

// exec runs a command as kubectl exec does, with the sidecar's variables and without its arguments, and demands its exit code.
func (in *installation) exec(code int, args ...string) string {
	in.t.Helper()
	return in.w.command(code, in.commandEnv(), args...)
}

// reports waits until status has all these texts, and returns it. Any run of white space counts as one space.
func (in *installation) reports(texts ...string) (status string) {
	in.t.Helper()
	for round := 0; ; round++ {
		out, _, err := process.Command(in.t.Context(), in.commandEnv(), "status")
		require.NoError(in.t, err)
		status = strings.Join(strings.Fields(out), " ")
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(status, text) }) {
			return status
		}
		require.Less(in.t, round, 30, "status lacks one of %q:\n%s", texts, out)
		in.sync(0)
	}
}

// hasNoProblem lets some syncs pass, and demands a clean status.
func (in *installation) hasNoProblem() {
	in.t.Helper()
	in.sync(3)
	in.reports("No problems.")
}

// ingress is an Ingress. The zero value of each field but name is a plain one: in shop, for NAME.example.com, at ip1.
type ingress struct {
	name, namespace, host, class string
	// address is an IP address or a hostname, or none for a blank status.
	address string
	// annotations are each "name: value", less the prefix.
	annotations []string
}

func (in *installation) ingress(i ingress) client.Object {
	in.t.Helper()
	return in.apply(fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: %q, name: %s, annotations: {%s}}
spec: {ingressClassName: %s, rules: [{host: %s.example.com}]}
status: {loadBalancer: {ingress: [%s]}}`,
		i.namespace, i.name, in.prefixed(i.annotations), cmp.Or(i.class, "null"), cmp.Or(i.host, i.name), loadBalancer(i.address)))
}

// service applies a Service of the type LoadBalancer for HOST.example.com.
func (in *installation) service(name, host, address string, annotations ...string) client.Object {
	in.t.Helper()
	return in.apply(fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: %s, annotations: {%s}}
spec: {type: LoadBalancer, ports: [{port: 443}]}
status: {loadBalancer: {ingress: [%s]}}`, name, in.prefixed(append(annotations, "hostname: "+host+".example.com")), loadBalancer(address)))
}

func (in *installation) prefixed(annotations []string) string {
	var entries []string
	for _, annotation := range annotations {
		entries = append(entries, in.annotationPrefix+annotation)
	}
	return strings.Join(entries, ", ")
}

func loadBalancer(address string) string {
	switch address = cmp.Or(address, ip1); {
	case address == "none":
		return ""
	case strings.Trim(address, "0123456789.") == "":
		return "{ip: " + address + "}"
	}
	return "{hostname: " + address + "}"
}

// answers returns the sets of a zone that are not claims, as [short] spells them.
func (w *world) answers(zone string) []string {
	return slices.DeleteFunc(short(w.Sets(zone)), func(set string) bool { return strings.Contains(set, " claim(") })
}

// comesToAnswer waits until a zone has exactly these sets, and any claims.
func (w *world) comesToAnswer(zone string, want ...string) {
	w.t.Helper()
	eventually(w.t, func(t *assert.CollectT) { assert.ElementsMatch(t, want, w.answers(zone)) })
}
