package kube

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheClusterIsKnownByAServiceOrElseByItsCA(t *testing.T) {
	f := newFakeAPI(t)
	f.put("v1", "Service", annotated("default", "kubernetes"))
	server := httptest.NewTLSServer(f)
	t.Cleanup(server.Close)
	dir, authority := t.TempDir(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	kubeconfig := fmt.Sprintf("{current-context: x, contexts: [{name: x, context: {cluster: x}}], "+
		"clusters: [{name: x, cluster: {server: %q, certificate-authority: ca.crt}}]}", server.URL)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ca.crt"), authority, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kubeconfig"), []byte(kubeconfig), 0o600))
	c := startClient(t, Config{Kubeconfig: filepath.Join(dir, "kubeconfig"), Namespaces: []string{"shop"}})

	for status, want := range map[int]string{0: "uid-kubernetes", http.StatusForbidden: string(authority), http.StatusNotFound: string(authority)} {
		f.failWith(when(status, always))
		uid, err := c.ClusterUID(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, uid, "status %d", status)
	}
	require.Len(t, f.seen(""), 3)

	// A passing failure must not give the cluster a second identity.
	for _, status := range []int{http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		f.failWith(when(status, always))
		uid, err := c.ClusterUID(t.Context())
		require.ErrorContains(t, err, "cannot identify the cluster")
		require.Empty(t, uid)
	}
}

func TestAClusterWithNeitherHasNoIdentity(t *testing.T) {
	f := newFakeAPI(t)
	f.failWith(when(http.StatusForbidden, always))
	uid, err := f.client(t, Config{}).ClusterUID(t.Context())
	require.NoError(t, err)
	require.Empty(t, uid)
}
