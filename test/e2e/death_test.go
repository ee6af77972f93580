//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

// shares asks a name server many times, and counts the answers by address.
func shares(t require.TestingT, server, name string) map[string]int {
	counts := map[string]int{}
	for range 500 {
		reply, err := dns.Exchange(new(dns.Msg).SetQuestion(name, dns.TypeA), server)
		require.NoError(t, err)
		require.Len(t, reply.Answer, 1)
		counts[reply.Answer[0].(*dns.A).A.String()]++
	}
	return counts
}

// operate runs a command with nothing but AWS credentials, and demands that it succeeds.
func (w *world) operate(args ...string) string {
	w.t.Helper()
	binary, err := process.Build()
	require.NoError(w.t, err)
	p, err := process.Start(binary, w.env("operator"), args...)
	require.NoError(w.t, err)
	require.NoError(w.t, p.Wait(), p.Log())
	return p.Log()
}

func TestTrafficLeavesADeadClusterWhichIsThenRetired(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		const name = "app.example.com."
		nameServer, stop, err := w.ListenDNS("127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(stop)
		t.Cleanup(w.ProbeEvery(tick))
		start := func(owner, weight, ip string) (endpoint *httptest.Server, sidecar *process.Sidecar, c *controller) {
			endpoint = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			t.Cleanup(endpoint.Close)
			require.NoError(t, w.MapHost(owner+"-lb.example.net", endpoint.Listener.Addr().String()))
			sidecar = w.sidecar(owner, "--cluster-weight="+weight, "--cluster-health-check=http://"+owner+"-lb.example.net/healthz")
			return endpoint, sidecar, r.withSidecar(t, sidecar, owner, newSource(t, ep("app", "A", ip)))
		}
		blueEndpoint, blueSidecar, blue := start("blue", "90", ip1)
		_, greenSidecar, green := start("green", "10", ip2)
		greens := []string{"app A " + ip2 + " id=green weight=10", "a-app claim(green) id=green weight=10"}
		w.reaches(append(greens, "app A "+ip1+" id=blue weight=90", "a-app claim(blue) id=blue weight=90")...)
		green.syncs(1)
		require.Len(t, w.HealthChecks(), 2)
		require.InDelta(t, 450, shares(t, nameServer, name)[ip1], 30)

		w.Reset()
		blue.Kill()
		blueSidecar.Kill()
		blueEndpoint.Close()
		eventually(t, func(t *assert.CollectT) { assert.Equal(t, map[string]int{ip2: 500}, shares(t, nameServer, name)) })
		green.syncs(2)
		require.Empty(t, w.Batches(), "nobody wrote")

		nobody, err := process.FreeAddress()
		require.NoError(t, err)
		write := []string{"--from=blue", "*", "--yes", "--listen-address=" + nobody, "--journal=file:" + filepath.Join(t.TempDir(), "journal")}
		require.Regexp(t, `app.example.com +A +blue +\w+ +blue +90 +active .*`+ip1, w.operate("records", "--from=blue"))
		w.operate(append([]string{"drain"}, write...)...)
		require.Contains(t, w.contents(), "app A "+ip1+" id=blue weight=0")
		w.operate(append([]string{"retire"}, write...)...)
		require.ElementsMatch(t, greens, w.contents())
		require.Len(t, w.HealthChecks(), 1)
		require.Equal(t, "green-lb.example.net", *w.HealthChecks()[0].Config.FullyQualifiedDomainName)
		require.Empty(t, w.DeletedHealthChecks()[0].InUse)

		w.Reset()
		green.syncs(3)
		require.Empty(t, w.Batches())
		require.Equal(t, map[string]int{ip2: 500}, shares(t, nameServer, name))
		require.Contains(t, w.operate("status", "--listen-address="+greenSidecar.Address), "No problems.")
	})
}
