package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// apiServer serves one pod in the namespace dns, and forbids everything else.
type apiServer struct {
	// failure, unless it is zero, is the status of every answer about the pod.
	failure, reads atomic.Int32
}

// boundToken is the part of a kubeconfig that holds a token like the kubelet's.
var boundToken = "token: e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"kubernetes.io":{"namespace":"dns","pod":{"name":"ours"}}}`)) + ".c2ln"

// runInPod makes this process one of a pod whose controller has these arguments.
func runInPod(t *testing.T, name, credentials string, args ...string) *apiServer {
	api := &apiServer{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/namespaces/dns/pods/"+name {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		api.reads.Add(1)
		if code := api.failure.Load(); code != 0 {
			w.WriteHeader(int(code))
			return
		}
		list, _ := json.Marshal(args)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Pod","spec":{"containers":[{"name":"external-dns","args":%s}]}}`, list)
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}], users: [{name: u, user: {%s}}]}`, server.URL, credentials), 0o600))
	t.Setenv("EXTERNAL_DNS_KUBECONFIG", path)
	return api
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestTheSidecarAndItsCommandsInherit(t *testing.T) {
	const secret = "0123456789abcdef0123456789abcdef"
	a := newAccount(t)
	a.Put(a.AddZone("example.org"), sim.Set("old.example.org", "A", 300, "192.0.2.2"))
	api := runInPod(t, "ours", boundToken, "--dry-run", "--domain-filter=example.com", "--txt-encrypt-aes-key", secret)
	controller, log := a.serve("b")
	for range 3 {
		_, err := controller.Sync(t.Context(), harness.Endpoint("app.example.com", "A", "192.0.2.1"))
		require.NoError(t, err)
	}
	require.Empty(t, a.Batches())
	require.EqualValues(t, 1, api.reads.Load(), "neither a sync nor status reads the pod")

	var out strings.Builder
	run(t.Context(), []string{"status"}, console{&out, &out})
	require.Contains(t, squeeze(out.String()), "FROM THE CONTROLLER VALUE --dry-run true --txt-encrypt-aes-key (set) "+
		"--domain-filter example.com --managed-record-types A, AAAA, CNAME --interval 1m0s ZONE")
	require.NotContains(t, out.String()+log.String(), secret)
	require.NotContains(t, a.run(exitOK, "records"), "example.org")
	require.Contains(t, a.run(exitOK, "records --controller-pod=Off"), "example.org")
}

func TestATokenFromASecretLeavesTheHostname(t *testing.T) {
	a, dir := newAccount(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte("opaque"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "namespace"), []byte("dns\n"), 0o600))
	host, err := os.Hostname()
	require.NoError(t, err)
	runInPod(t, host, "tokenFile: "+filepath.Join(dir, "token"), "--txt-owner-id=b", "--txt-prefix=a..")
	require.Contains(t, a.run(exitFailed, "--listen-address=127.0.0.1:0"), "these flags came from the controller: --txt-owner-id, --txt-prefix")
}

func TestAForbiddenPodIsReported(t *testing.T) {
	a := newAccount(t)
	runInPod(t, "ours", boundToken, "--txt-owner-id=b").failure.Store(http.StatusForbidden)
	const reason = "cannot read the pod dns/ours: forbidden; grant the RBAC rule"
	printed := a.run(exitFailed, "--listen-address=127.0.0.1:0")
	require.Contains(t, printed, "--txt-owner-id is required")
	require.Contains(t, printed, "\nwebhook: the controller's flags may be missing: "+reason)

	controller, _ := a.serve("b")
	_, err := controller.Sync(t.Context())
	require.NoError(t, err)
	require.Contains(t, a.run(exitOK, "status"), reason)
	require.Contains(t, a.run(exitOK, "doctor"), reason)
}

func TestAnyOtherFailureIsWaitedOut(t *testing.T) {
	a := newAccount(t)
	api := runInPod(t, "theirs", "token: unbound", "--txt-owner-id=b")
	t.Setenv("EXTERNAL_DNS_CONTROLLER_POD", " DNS/theirs")
	api.failure.Store(http.StatusUnauthorized)
	require.Contains(t, a.run(exitFailed, "doctor"), "set --controller-pod=off")
	require.Contains(t, a.run(exitFailed, "--controller-pod=theirs"), "write NAMESPACE/NAME, or off")

	listen, listenErr := process.FreeAddress()
	health, healthErr := process.FreeAddress()
	require.NoError(t, listenErr)
	require.NoError(t, healthErr)
	t.Setenv("EXTERNAL_DNS_LISTEN_ADDRESS", listen)
	start := func() (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		log, exited := &sharedBuffer{}, make(chan int, 1)
		go func() { exited <- run(ctx, []string{"--health-address=" + health}, console{log, log}) }()
		require.Eventually(t, func() bool { return strings.Contains(log.String(), "waiting for") }, time.Minute, time.Millisecond, log)
		return func() { cancel(); require.Equal(t, exitOK, <-exited, log) }
	}
	start()()
	defer start()()
	for _, out := range []int32{http.StatusNotFound, http.StatusInternalServerError} {
		api.failure.Store(out)
		reads := api.reads.Load()
		require.Eventually(t, func() bool { return api.reads.Load() > reads }, time.Minute, time.Millisecond)
	}
	_, err := process.Get("http://" + health + "/healthz")
	require.NoError(t, err)
	_, err = process.Get("http://" + health + "/readyz")
	require.ErrorContains(t, err, "503")
	require.Contains(t, a.run(exitFailed, "status"), "waits for the controller's pod")
	require.Zero(t, a.Requests("", ""))

	api.failure.Store(0)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_, err := process.Get("http://" + health + "/readyz")
		assert.NoError(t, err)
	}, time.Minute, time.Millisecond)
	require.Contains(t, squeeze(a.run(exitOK, "status")), "--txt-owner-id b")
}
