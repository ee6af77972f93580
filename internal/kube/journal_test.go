package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
)

var journalPlace = journal.Location{Namespace: "dns", Name: "journal"}

// journalKubeconfig writes a kubeconfig whose token comes from a credential plugin.
func journalKubeconfig(t *testing.T, path, server, token string) string {
	t.Helper()
	credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, token)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: echo, args: [%q]}}}]
contexts: [{name: x, context: {cluster: c, user: u}}]
current-context: x`, server, credential), 0o600))
	return path
}

func TestTheJournalFindsALaptopsKubeconfig(t *testing.T) {
	var seen atomic.Value
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header.Get("Authorization") + " " + r.URL.Path)
		http.NotFound(w, r)
	}))
	defer server.Close()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	requireToken := func(flag, token string) {
		t.Helper()
		seen.Store("")
		s, err := Access{Kubeconfig: flag}.Journal(journalPlace.String())
		require.NoError(t, err)
		require.Empty(t, seen.Load(), "nobody is called yet")
		_, err = journal.Read(t.Context(), s)
		require.ErrorIs(t, err, journal.ErrNotExist)
		require.Equal(t, "Bearer "+token+" /api/v1/namespaces/dns/configmaps/journal", seen.Load())
	}

	_, err := Access{Kubeconfig: ""}.Journal(journalPlace.String())
	require.ErrorIs(t, err, ErrNoCluster)
	_, err = Access{Kubeconfig: ""}.Journal(journal.Location{File: home + "/journal"}.String())
	require.NoError(t, err, "a file needs no cluster")

	journalKubeconfig(t, home+"/.kube/config", server.URL, "home")
	requireToken("", "home")
	t.Setenv("KUBECONFIG", home+"/missing:"+journalKubeconfig(t, home+"/variable", server.URL, "variable"))
	requireToken("", "variable")
	requireToken(journalKubeconfig(t, home+"/flag", server.URL, "flag"), "flag")

	_, err = Access{Kubeconfig: home + "/missing"}.Journal(journalPlace.String())
	assert.ErrorContains(t, err, "--kubeconfig")
}

func TestJournalFailuresNameTheFix(t *testing.T) {
	var status atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer server.Close()
	s, err := Access{Kubeconfig: journalKubeconfig(t, t.TempDir()+"/config", server.URL, "token")}.Journal(journalPlace.String())
	require.NoError(t, err)
	for code, want := range map[int32]string{
		http.StatusForbidden:          "resourceNames: [journal], verbs: [get, create, patch, update]",
		http.StatusUnauthorized:       "rejects the credentials",
		http.StatusNotFound:           "create the namespace dns",
		http.StatusServiceUnavailable: "status 503",
	} {
		status.Store(code)
		assert.ErrorContains(t, s.Check(t.Context()), want)
	}
	server.Close()
	assert.ErrorContains(t, s.Check(t.Context()), "cannot be reached")
}
