//go:build e2e

package e2e

import (
	"net"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

// startMoto returns the environment of a process that calls moto, a client, and the id of the zone example.com.
func startMoto(t *testing.T) (env []string, client *route53.Client, zoneID *string) {
	address, err := process.FreeAddress()
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	url := "http://" + address
	env = harness.AWSEnv(url, "blue")
	withoutProfile := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return entry == "AWS_PROFILE=" }) // boto3 would look for it
	moto, err := process.Start(tool(t, "E2E_MOTO"), withoutProfile, "--host", host, "--port", port)
	require.NoError(t, err)
	keep(t, "moto", moto)
	require.NoError(t, moto.AwaitURL(url+"/moto-api/"))

	client = route53.New(route53.Options{Region: "us-east-1", BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider("blue", "dummy", "")})
	zone, err := client.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com."), CallerReference: new("e2e")})
	require.NoError(t, err)
	return env, client, zone.HostedZone.Id
}

// moto checks the wire format independently of the simulator. It does not check
// a batch's conditions as Route 53 does, so it says nothing about safety.
func TestCreateUpdateAndDeleteAgainstMoto(t *testing.T) {
	t.Parallel()
	env, client, zone := startMoto(t)
	reaches := func(want ...string) {
		t.Helper()
		eventually(t, func(c *assert.CollectT) {
			page, err := client.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone})
			require.NoError(c, err)
			assert.ElementsMatch(c, want, short(page.ResourceRecordSets))
		})
	}

	sidecar := startSidecar(t, env, "blue", "--deletion-guard-percent=100") // all its names go at once
	c := releases[1].withSidecar(t, sidecar, "blue", newSource(t))
	for _, step := range []struct{ ip, host, loadBalancer, weight string }{
		{ip1, "one.example.net", elb, "95"},
		{ip2, "two.example.net", "lb-2.eu-west-1.elb.amazonaws.com", "5"},
	} {
		c.want(ep("app", "A", step.ip+"|198.51.100.1"), ep("*.app", "CNAME", step.host), ep("lb", "CNAME", step.loadBalancer),
			ep("split", "A", step.ip, "id=blue", "webhook/aws-weight="+step.weight))
		routing := " id=blue weight=" + step.weight
		reaches("app A "+step.ip+" 198.51.100.1", "a-app claim(blue)", "*.app CNAME "+step.host, "cname-*.app claim(blue)",
			"lb A alias "+step.loadBalancer, "a-lb claim(blue)", "lb AAAA alias "+step.loadBalancer, "aaaa-lb claim(blue)",
			"split A "+step.ip+routing, "a-split claim(blue)"+routing)
	}
	c.want()
	reaches()
	c.syncs(0)
	require.NotContains(t, c.Log(), "level=error")
}

func TestHealthChecksAreMadeFoundAndDeletedAgainstMoto(t *testing.T) {
	t.Parallel()
	env, client, zone := startMoto(t)
	var ids []string
	for _, url := range []string{"https://lb.example.net/up?deep=1", "https://lb.example.net/up?deep=1", "tcp://52.1.2.3:443", "http://lb.example.net:8080", "off"} {
		sidecar := startSidecar(t, env, "blue", "--cluster-weight=1", "--cluster-health-check="+url, "--zone-rescan-interval=200ms")
		controller := drive(t, sidecar, "blue")
		id := ""
		eventually(t, func(c *assert.CollectT) {
			changes, err := controller.Sync(t.Context(), ep("app", "A", ip1))
			require.NoError(c, err)
			require.False(c, changes.HasChanges())
			checks, err := client.ListHealthChecks(t.Context(), &route53.ListHealthChecksInput{})
			require.NoError(c, err)
			if url == "off" {
				require.Empty(c, checks.HealthChecks)
				return
			}
			require.Len(c, checks.HealthChecks, 1)
			id = *checks.HealthChecks[0].Id
			page, err := client.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone})
			require.NoError(c, err)
			require.True(c, slices.ContainsFunc(page.ResourceRecordSets, func(s types.ResourceRecordSet) bool { return s.Type == "A" && aws.ToString(s.HealthCheckId) == id }))
		})
		ids = append(ids, id)
		sidecar.Kill()
	}
	require.Equal(t, ids[0], ids[1], "a restart finds its check")
	require.Len(t, slices.Compact(ids), 4)
}
