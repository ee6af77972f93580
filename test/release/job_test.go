//go:build release

package release

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	root     = "../.."
	name     = "external-dns-route53-webhook"
	patience = 2 * time.Minute
)

// launcher builds the command that runs one build of the sidecar, with only the given variables.
type launcher func(env []string, args ...string) *exec.Cmd

// outsideCheckout launches a binary in an empty directory.
func outsideCheckout(t *testing.T, binary string) launcher {
	return func(env []string, args ...string) *exec.Cmd {
		cmd := exec.Command(binary, args...)
		cmd.Dir = t.TempDir()
		cmd.Env = append([]string{"HOME=" + cmd.Dir}, env...)
		return cmd
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return strings.TrimSpace(string(out))
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// requireMainJob asks the sidecar for a record, as a controller would, and finds it claimed in the simulator.
func requireMainJob(t *testing.T, launch launcher) {
	t.Helper()
	sim := route53sim.New(route53sim.Options{})
	zone := sim.AddZone("example.com")
	aws := httptest.NewServer(sim.Handler())
	defer aws.Close()

	listen := freeAddress(t)
	cmd := launch([]string{
		"EXTERNAL_DNS_TXT_OWNER_ID=blue", "EXTERNAL_DNS_LISTEN_ADDRESS=" + listen, "EXTERNAL_DNS_HEALTH_ADDRESS=" + freeAddress(t),
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + aws.URL,
	})
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, patience
	require.NoError(t, cmd.Start())
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		t.Logf("exit: %v\n%s", cmd.Wait(), &log)
	}()

	call := func(method, body string) int {
		const mediaType = "application/external.dns.webhook+json;version=1"
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+listen+"/records", strings.NewReader(body))
		if err != nil {
			return 0
		}
		request.Header = http.Header{"Accept": {mediaType}, "Content-Type": {mediaType}}
		response, err := (&http.Client{Timeout: patience}).Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	require.Eventually(t, func() bool { return call(http.MethodGet, "") == http.StatusOK }, patience, 100*time.Millisecond)
	require.Equal(t, http.StatusNoContent, call(http.MethodPost,
		`{"create": [{"dnsName": "app.example.com", "recordType": "A", "targets": ["192.0.2.1"], "labels": {"owner": "blue"}}]}`))

	set, ok := sim.Get(zone, "app.example.com", "A", "")
	require.True(t, ok, "the record")
	require.Equal(t, []string{"192.0.2.1"}, route53sim.Values(set))
	claim, ok := sim.Get(zone, "a-app.example.com", "TXT", "")
	require.True(t, ok, "the claim")
	require.Contains(t, route53sim.Values(claim)[0], "external-dns/owner=blue")
}
