//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	podJournal = "--journal=configmap:dns/journal"
	podPrefix  = "--txt-prefix=own."
)

// pod is a controller and a sidecar with the ConfigMap journal, and the guard off.
type pod struct {
	*world
	*kubetest.Cluster
	release
	account kubetest.Account
	// kubeconfig is the sidecar's, and kubeWrites counts what it sends through that, other than reads.
	kubeconfig string
	kubeWrites atomic.Int64

	sidecar    *process.Sidecar
	controller *process.Process
	// syncs counts the controller's reads of the records.
	syncs atomic.Int64
	// atSync, if set, is called as a sync begins.
	atSync atomic.Pointer[func()]
}

func (w *world) pod(r release) *pod {
	t := w.t
	tool(t, "KUBEBUILDER_ASSETS")
	p := &pod{world: w, Cluster: kubetest.Start(t), release: r}
	p.account = p.ServiceAccount(t, "dns", "external-dns")
	p.Grant(t, p.account, "", "networking.k8s.io", "ingresses", "get", "list", "watch")
	p.Grant(t, p.account, "", "events.k8s.io", "events", "create")
	p.Grant(t, p.account, "dns", "", "configmaps", "get", "create", "patch", "update")
	p.countKubeWrites()
	p.start()
	return p
}

func (p *pod) countKubeWrites() {
	config, err := clientcmd.BuildConfigFromFlags("", p.account.Kubeconfig)
	require.NoError(p.t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(p.t, err)
	address := p.proxy(config.Host, transport, func(r *http.Request) {
		if r.Method != http.MethodGet {
			p.kubeWrites.Add(1)
		}
	})
	file, err := clientcmd.LoadFromFile(p.account.Kubeconfig)
	require.NoError(p.t, err)
	file.Clusters["test"].Server, file.Clusters["test"].CertificateAuthorityData = address, nil
	p.kubeconfig = filepath.Join(p.t.TempDir(), "kubeconfig")
	require.NoError(p.t, clientcmd.WriteToFile(*file, p.kubeconfig))
}

// proxy returns a URL that leads to another, and shows each request on its way.
func (p *pod) proxy(to string, transport http.RoundTripper, see func(*http.Request)) string {
	server := httptest.NewServer(forward(transport, func(r *http.Request) string {
		see(r)
		return to
	}))
	p.t.Cleanup(server.Close)
	return server.URL
}

func (p *pod) start() {
	p.sidecar = p.world.sidecar("blue", "--kubeconfig="+p.kubeconfig, podJournal, podPrefix, "--deletion-guard-percent=100")
	address := p.proxy(p.sidecar.URL(), nil, func(r *http.Request) {
		if r.Method == http.MethodGet && r.URL.Path == "/records" {
			if f := p.atSync.Load(); f != nil {
				(*f)()
			}
			p.syncs.Add(1)
		}
	})
	p.controller = p.run(p.t, harness.AWSEnv("http://127.0.0.1:1", "nobody"), "blue",
		"--kubeconfig="+p.account.Kubeconfig, "--source=ingress", podPrefix, "--provider=webhook", "--webhook-provider-url="+address)
}

// replace kills both containers, and starts new ones.
func (p *pod) replace() {
	p.controller.Kill()
	p.sidecar.Kill()
	p.start()
}

// sync waits for n whole syncs that begin after this call.
func (p *pod) sync(n int64) {
	p.t.Helper()
	goal := p.syncs.Load() + n + 1
	require.NoError(p.t, p.controller.Await("its next syncs", func() bool { return p.syncs.Load() >= goal }))
}

// inPod runs a command with the sidecar's environment, and demands its exit code.
func (p *pod) inPod(code int, args ...string) string {
	p.t.Helper()
	env := append(p.env("blue"), "EXTERNAL_DNS_TXT_OWNER_ID=blue", "EXTERNAL_DNS_KUBECONFIG="+p.account.Kubeconfig, "EXTERNAL_DNS_LISTEN_ADDRESS="+p.sidecar.Address,
		"EXTERNAL_DNS_JOURNAL="+strings.TrimPrefix(podJournal, "--journal="), "EXTERNAL_DNS_TXT_PREFIX="+strings.TrimPrefix(podPrefix, "--txt-prefix="))
	return p.command(code, env, args...)
}

// onLaptop runs a command with only AWS credentials and a kubeconfig. What it takes for the sidecar is the simulator.
func (p *pod) onLaptop(code int, args ...string) string {
	p.t.Helper()
	env := append(p.env("laptop"), "KUBECONFIG="+p.AdminKubeconfig(p.t), "EXTERNAL_DNS_LISTEN_ADDRESS="+p.server.Listener.Addr().String())
	return p.command(code, env, args...)
}

func (w *world) command(code int, env []string, args ...string) string {
	w.t.Helper()
	out, got, err := process.Command(w.t.Context(), env, args...)
	require.Equal(w.t, code, got, "%v\n%s", err, out)
	if err != nil {
		return err.Error()
	}
	return out
}

// ingress applies an Ingress for NAME.example.com. Each annotation is "name: value", less its prefix.
func (p *pod) ingress(namespace, name, loadBalancer string, annotations ...string) client.Object {
	for i := range annotations {
		annotations[i] = p.annotationPrefix + annotations[i]
	}
	return p.Apply(p.t, fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: %s, name: %s, annotations: {%s}}
spec: {rules: [{host: %[2]s.example.com}]}
status: {loadBalancer: {ingress: [{%[4]s}]}}`, namespace, name, strings.Join(annotations, ", "), loadBalancer))
}

// deleteNamespace also does the work of the namespace controller, which the test's API server lacks.
func (p *pod) deleteNamespace(name string) {
	ctx, namespace := p.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(p.t, p.Client.Delete(ctx, namespace))
	require.NoError(p.t, p.Client.DeleteAllOf(ctx, &networkingv1.Ingress{}, client.InNamespace(name)))
	require.NoError(p.t, p.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace))
	namespace.Spec.Finalizers = nil
	require.NoError(p.t, p.Client.SubResource("finalize").Update(ctx, namespace))
	require.True(p.t, apierrors.IsNotFound(p.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)))
}

// records spells, in full, every set that is not a claim.
func (p *pod) records() (out []string) {
	for _, s := range p.Sets(p.zone) {
		if s.Type != "TXT" && s.Type != "NS" && s.Type != "SOA" {
			out = append(out, sim.Format(s))
		}
	}
	return out
}

func (p *pod) reachesRecords(n int) {
	p.t.Helper()
	eventually(p.t, func(t *assert.CollectT) { assert.Len(t, p.records(), n) })
}

// staysUnwritten waits for some syncs, and demands that the sidecar has sent Route 53 no batch since the last Reset.
func (p *pod) staysUnwritten() {
	p.t.Helper()
	p.sync(4)
	require.Empty(p.t, slices.DeleteFunc(p.Batches(), func(b sim.Batch) bool {
		return strings.Contains(b.Comment, "by=undo ") || strings.Contains(b.Comment, "by=unpin ")
	}))
}
