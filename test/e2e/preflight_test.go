//go:build e2e

package e2e

import (
	"os/exec"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func startPreflight(t *testing.T, env []string, flags ...string) *process.Process {
	binary, err := process.Build()
	require.NoError(t, err)
	p, err := process.Start(binary, env, append([]string{"preflight", "--zone=example.com", "--aws-requests-per-second=1000"}, flags...)...)
	require.NoError(t, err)
	keep(t, "preflight", p)
	return p
}

func requireExit(t *testing.T, code int, p *process.Process) {
	t.Helper()
	var exit *exec.ExitError
	require.ErrorAs(t, p.Wait(), &exit)
	require.Equal(t, code, exit.ExitCode())
}

func TestPreflightFailsAgainstMotoAndSaysWhy(t *testing.T) {
	t.Parallel()
	env, client, zone := startMoto(t)
	// moto deletes every set that has the identifier of a deleted one.
	bystander := sim.Create(sim.Weighted(sim.Set("app.example.com.", "A", 60, ip1), "one", 1))
	_, err := client.ChangeResourceRecordSets(t.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: zone, ChangeBatch: &types.ChangeBatch{Changes: []types.Change{bystander}},
	})
	require.NoError(t, err)
	contents := func() []string {
		page, err := client.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone})
		require.NoError(t, err)
		return short(page.ResourceRecordSets)
	}
	before := contents()

	p := startPreflight(t, env, "--yes", "--health-check-annotation-limit=1")
	requireExit(t, 1, p)
	require.Regexp(t, `exact-delete failed: Route 53 accepted a DELETE with .*\n(  .*\n)*  Fix: do not run the sidecar against this endpoint`, p.Log())
	require.Contains(t, p.Log(), "swap failed: Route 53 accepted the swap of a claim whose DELETE has a stale value")
	require.Equal(t, before, contents())
	for _, check := range []string{"list-health-checks", "create-health-check", "delete-health-check", "clean-up-health-check"} {
		require.Regexp(t, check+" +passed", p.Log())
	}
	checks, err := client.ListHealthChecks(t.Context(), &route53.ListHealthChecksInput{})
	require.NoError(t, err)
	require.Empty(t, checks.HealthChecks)
}

func TestPreflightCleansUpAfterSIGTERMAndFindsWhatSIGKILLLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	midway := func() *process.Process {
		stalled := make(chan struct{}, 1)
		w.When(sim.Match{Op: sim.OpListSets, Skip: 8, Times: 1}, func(sim.Call) sim.Fault {
			stalled <- struct{}{}
			return sim.Fault{Hang: true}
		})
		p := startPreflight(t, w.env("blue"), "--yes")
		require.NoError(t, p.Await("the middle of its run", func() bool { return len(stalled) > 0 }))
		require.NotEmpty(t, w.contents())
		return p
	}

	p := midway()
	p.Terminate()
	requireExit(t, 2, p)
	require.Contains(t, p.Log(), "interrupted")
	require.Empty(t, w.contents())

	midway().Kill()
	p = startPreflight(t, w.env("blue"))
	require.NoError(t, p.Wait())
	require.Regexp(t, `(?s)has \d+ sets in the zone:.*--remove-leftovers --yes`, p.Log())
}
