package process_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

func TestSidecar(t *testing.T) {
	t.Cleanup(process.RemoveBuild)
	env := harness.AWSEnv("http://127.0.0.1:1", "dummy")

	for _, format := range []string{"text", "json"} {
		sidecar, err := process.StartSidecar(env, "--txt-owner-id=blue", "--log-format="+format)
		require.NoError(t, err)
		t.Cleanup(sidecar.Kill)
		require.Regexp(t, `^127\.0\.0\.1:[1-9]`, sidecar.HealthAddress)
		require.NoError(t, sidecar.AwaitURL(sidecar.URL()+"/debug/dump"))
		require.NoError(t, sidecar.Stop())
		require.False(t, sidecar.Running())
	}

	t.Setenv("EXTERNAL_DNS_TXT_OWNER_ID", "not-inherited")
	_, err := process.StartSidecar(env)
	require.ErrorContains(t, err, "--txt-owner-id", "a failed start must show the log")
}
