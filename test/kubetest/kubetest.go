// Package kubetest runs a real kube-apiserver and etcd on loopback for a test, with RBAC on.
// No controllers run, so a test writes any status that it needs.
//
// KUBEBUILDER_ASSETS names the directory of the two binaries. kubectl is not needed.
package kubetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"
)

const patience = 2 * time.Minute

// Cluster is a running control plane.
type Cluster struct {
	// Config and Client act as the administrator.
	Config *rest.Config
	Client client.Client
	env    *envtest.Environment
}

// Start starts a cluster, and stops it when the test ends.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c, err := Launch()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Stop()) })
	return c
}

// Launch starts a cluster that tests share. Stop it when they are done.
func Launch() (*Cluster, error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, errors.New("set KUBEBUILDER_ASSETS to the directory of kube-apiserver and etcd")
	}
	ctrllog.SetLogger(logr.Discard())
	env := &envtest.Environment{
		UseExistingCluster:       new(false), // whatever USE_EXISTING_CLUSTER says
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	env.ControlPlane.GetAPIServer().Configure().
		Set("authorization-mode", "RBAC").
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").             // the others refuse a loopback address
		Set("shutdown-watch-termination-grace-period", "1s") // or an open watch delays the stop by a minute
	config, err := env.Start()
	if err != nil {
		return nil, err
	}
	admin, err := client.New(config, client.Options{})
	if err != nil {
		return nil, errors.Join(err, env.Stop())
	}
	return &Cluster{Config: config, Client: admin, env: env}, nil
}

// Stop ends the API server and etcd.
func (c *Cluster) Stop() error { return c.env.Stop() }

// EtcdURL is where etcd listens, on loopback.
func (c *Cluster) EtcdURL() string { return c.env.ControlPlane.Etcd.URL.String() }

// AdminKubeconfig writes a kubeconfig for the administrator, and returns its path.
func (c *Cluster) AdminKubeconfig(t testing.TB) string {
	t.Helper()
	return c.writeKubeconfig(t, &clientcmdapi.AuthInfo{ClientCertificateData: c.Config.CertData, ClientKeyData: c.Config.KeyData})
}

// Account is a service account.
type Account struct {
	Namespace, Name string
	// Kubeconfig is the path of a kubeconfig that holds the account's token.
	Kubeconfig string
}

// ServiceAccount creates the account and its namespace if need be. A new account has no rights.
func (c *Cluster) ServiceAccount(t testing.TB, namespace, name string) Account {
	t.Helper()
	c.Namespace(t, namespace)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), account)))
	token := &authenticationv1.TokenRequest{}
	require.NoError(t, c.Client.SubResource("token").Create(t.Context(), account, token))
	return Account{namespace, name, c.writeKubeconfig(t, &clientcmdapi.AuthInfo{Token: token.Status.Token})}
}

func (c *Cluster) writeKubeconfig(t testing.TB, user *clientcmdapi.AuthInfo) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": user},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, path))
	return path
}

// Namespace creates a namespace unless it exists.
func (c *Cluster) Namespace(t testing.TB, name string) {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), namespace)))
}

// Grant allows the account the verbs on a resource in one namespace, or in all if that is empty.
// It returns once the grant is in force.
func (c *Cluster) Grant(t testing.TB, a Account, namespace, group, resource string, verbs ...string) {
	t.Helper()
	require.NotEmpty(t, verbs)
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{GenerateName: a.Name + "-"},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}},
	}
	require.NoError(t, c.Client.Create(t.Context(), role))
	meta := metav1.ObjectMeta{Namespace: namespace, Name: role.Name}
	ref := rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.Namespace, Name: a.Name}}
	var binding client.Object = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	if namespace != "" {
		c.Namespace(t, namespace)
		binding = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	}
	require.NoError(t, c.Client.Create(t.Context(), binding))

	resource, subresource, _ := strings.Cut(resource, "/")
	require.Eventually(t, func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: fmt.Sprintf("system:serviceaccount:%s:%s", a.Namespace, a.Name),
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Group: group, Resource: resource, Subresource: subresource, Verb: verbs[0],
			},
		}}
		return c.Client.Create(context.Background(), review) == nil && review.Status.Allowed
	}, patience, 10*time.Millisecond)
}

// Apply creates or updates the object in one YAML document, with its namespace and any status,
// and returns it as stored.
func (c *Cluster) Apply(t testing.TB, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), object))
	if namespace := object.GetNamespace(); namespace != "" {
		c.Namespace(t, namespace)
	}
	withStatus := object.DeepCopy()
	owner := client.FieldOwner("kubetest")
	require.NoError(t, c.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), owner, client.ForceOwnership))
	if _, ok := withStatus.Object["status"]; !ok {
		return object
	}
	require.NoError(t, c.Client.Status().Apply(t.Context(), client.ApplyConfigurationFromUnstructured(withStatus), owner, client.ForceOwnership))
	return withStatus
}

// InstallDNSEndpoints installs the DNSEndpoint CRD of the external-dns version in go.mod.
func (c *Cluster) InstallDNSEndpoints(t testing.TB) {
	t.Helper()
	c.InstallDNSEndpointsAs(t, "externaldns.k8s.io", "DNSEndpoint")
}

// InstallDNSEndpointsAs installs the same schema, as v1alpha1 of another group and kind. The
// resource is the kind in lower case, plus "s".
func (c *Cluster) InstallDNSEndpointsAs(t testing.TB, group, kind string) {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/external-dns").Output()
	require.NoError(t, err, "go list must find the external-dns module")
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "config/crd/standard/dnsendpoints.externaldns.k8s.io.yaml"))
	require.NoError(t, err)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.Unmarshal(text, crd))

	crd.Spec.Group = group
	crd.Spec.Names = apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: strings.ToLower(kind) + "s"}
	crd.Name = crd.Spec.Names.Plural + "." + group
	_, err = envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{crd}, MaxTime: patience})
	require.NoError(t, err)
}
