//go:build e2e

package e2e

import (
	"net"
	"os/exec"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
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
	address, err := process.FreeAddress()
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	url := "http://" + address
	env := slices.DeleteFunc(harness.AWSEnv(url, "blue"), func(entry string) bool { return entry == "AWS_PROFILE=" }) // boto3 would look for it
	moto, err := process.Start(tool(t, "E2E_MOTO"), env, "--host", host, "--port", port)
	require.NoError(t, err)
	keep(t, "moto", moto)
	require.NoError(t, moto.AwaitURL(url+"/moto-api/"))

	client := route53.New(route53.Options{Region: "us-east-1", BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider("blue", "dummy", "")})
	zone, err := client.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com."), CallerReference: new("e2e")})
	require.NoError(t, err)
	// moto deletes every set that has the identifier of a deleted one.
	bystander := sim.Create(sim.Weighted(sim.Set("app.example.com.", "A", 60, ip1), "one", 1))
	_, err = client.ChangeResourceRecordSets(t.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: zone.HostedZone.Id, ChangeBatch: &types.ChangeBatch{Changes: []types.Change{bystander}},
	})
	require.NoError(t, err)
	contents := func() []string {
		page, err := client.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone.HostedZone.Id})
		require.NoError(t, err)
		return short(page.ResourceRecordSets)
	}
	before := contents()

	p := startPreflight(t, env, "--yes")
	requireExit(t, 1, p)
	require.Regexp(t, `exact-delete failed: Route 53 accepted a DELETE with .*\n(  .*\n)*  Fix: do not run the sidecar against this endpoint`, p.Log())
	require.Contains(t, p.Log(), "swap failed: Route 53 accepted the swap of a claim whose DELETE has a stale value")
	require.Equal(t, before, contents())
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
