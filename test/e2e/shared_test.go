//go:build e2e

package e2e

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// sharedClusters has the API servers that tests share. Each starts when it is first needed.
var sharedClusters [2]struct {
	sync.Mutex
	*kubetest.Cluster
}

func sharedCluster(t *testing.T, i int) *kubetest.Cluster {
	shared := &sharedClusters[i]
	shared.Lock()
	defer shared.Unlock()
	if shared.Cluster == nil {
		var err error
		shared.Cluster, err = kubetest.Launch()
		require.NoError(t, err)
		shared.InstallDNSEndpoints(t)
	}
	return shared.Cluster
}

func stopSharedClusters() {
	for i := range sharedClusters {
		if cluster := sharedClusters[i].Cluster; cluster != nil {
			if err := cluster.Stop(); err != nil {
				log.Print(err)
			}
		}
	}
}

const tenantLabel = "e2e-tenant"

var tenants atomic.Int64

// tenant is one test's view of a shared API server. Its processes list and watch only the sources that it has applied.
type tenant struct {
	t       *testing.T
	cluster *kubetest.Cluster
	// name is a namespace, and starts the names of the tenant's others.
	name string
}

func newTenant(t *testing.T, cluster int) *tenant {
	return &tenant{t, sharedCluster(t, cluster), fmt.Sprint("t", tenants.Add(1))}
}

// apply creates or updates an object, with its status. The namespace shop, which is the default, becomes NAME-shop.
func (n *tenant) apply(manifest string) client.Object {
	n.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(n.t, yaml.Unmarshal([]byte(manifest), object))
	if object.GetNamespace() == "" {
		object.SetNamespace("shop")
	}
	object.SetNamespace(n.name + "-" + object.GetNamespace())
	require.NoError(n.t, unstructured.SetNestedField(object.Object, n.name, "metadata", "labels", tenantLabel))
	text, err := yaml.Marshal(object)
	require.NoError(n.t, err)
	return n.cluster.Apply(n.t, string(text))
}

func (n *tenant) delete(objects ...client.Object) {
	n.t.Helper()
	for _, object := range objects {
		require.NoError(n.t, n.cluster.Client.Delete(n.t.Context(), object))
	}
}

// view is one process's way to the API server.
type view struct {
	kubeconfig string
	server     *httptest.Server
	// requests leaves out those for the ConfigMaps of the journal and the status, which follow no sync.
	requests atomic.Int64
	failure  atomic.Int64
}

// fail ends the open watches, and answers each request with a status from now on. Zero ends the failure.
func (v *view) fail(status int) {
	v.failure.Store(int64(status))
	v.server.CloseClientConnections()
}

// view returns a view with the token of a kubeconfig.
func (n *tenant) view(kubeconfig string) *view {
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(n.cluster.Config))
	require.NoError(n.t, err)
	api := forward(transport, n.narrow)
	v := &view{kubeconfig: filepath.Join(n.t.TempDir(), "kubeconfig")}
	v.server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/configmaps") {
			v.requests.Add(1)
		}
		if status := v.failure.Load(); status != 0 {
			w.WriteHeader(int(status))
			return
		}
		api.ServeHTTP(w, r)
	}))
	n.t.Cleanup(v.server.Close)

	file, err := clientcmd.LoadFromFile(kubeconfig)
	require.NoError(n.t, err)
	file.Clusters["test"].Server = v.server.URL
	file.Clusters["test"].CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: v.server.Certificate().Raw})
	require.NoError(n.t, clientcmd.WriteToFile(*file, v.kubeconfig))
	return v
}

// narrow limits a list or watch of sources to the tenant's, and returns the API server's URL.
func (n *tenant) narrow(r *http.Request) string {
	if r.Method == http.MethodGet && slices.Contains([]string{"ingresses", "services", "dnsendpoints"}, path.Base(r.URL.Path)) {
		query := r.URL.Query()
		query.Set("labelSelector", strings.TrimPrefix(query.Get("labelSelector")+","+tenantLabel+"="+n.name, ","))
		r.URL.RawQuery = query.Encode()
	}
	return n.cluster.Config.Host
}

// forward passes each request on to the URL that to returns for it. to may change the request.
func forward(transport http.RoundTripper, to func(*http.Request) string) http.Handler {
	rewrite := func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(to(r.Out)) // it is a test server's
		r.SetURL(target)
		if r.Out.Body != nil { // the server closes the body once the answer begins, which would break a copy that is not quite done
			body, _ := io.ReadAll(r.In.Body) // a short one fails the request
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}
	return &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: rewrite}
}
