package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStuckCredentialPluginHoldsUpNobody(t *testing.T) {
	server := httptest.NewTLSServer(&fakeAPI{})
	defer server.Close()
	path := filepath.Join(t.TempDir(), "kubeconfig") // the plugin ends when this is removed
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `{current-context: x, contexts: [{name: x, context: {cluster: x, user: x}}],
  clusters: [{name: x, cluster: {server: %q}}],
  users: [{name: x, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never,
    command: sh, args: [-c, 'while [ -e "$0" ]; do sleep 0.1; done', %q]}}}]}`, server.URL, path), 0o600))
	c := startClient(t, Config{Kubeconfig: path})

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, c.api.discover(ctx, "/apis", new(any)), context.DeadlineExceeded)
}

type silence struct{}

func (silence) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestAnAnswerMustBeginInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := impatient{silence{}, requestTimeout}.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)) //nolint:bodyclose // there is none
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, requestTimeout, time.Since(began))
	})
}
