package route53sim

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAVerdictChangesAtTheThreshold(t *testing.T) {
	var code atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "a.test a.test /healthz?a=<b>&c", r.TLS.ServerName+" "+r.Host+" "+r.RequestURI)
		w.WriteHeader(int(code.Load()))
	}))
	defer server.Close()
	f := inProcess(t, Options{})
	f.mustCreate("ref", https("a.test"))
	require.NoError(t, f.MapHost("A.test.", server.Listener.Addr().String()))
	var verdicts string
	for _, answer := range []int32{500, 404, 200, 500, 500, 500, 200, 500, 200, 302, 204} {
		code.Store(answer)
		f.Probe(t.Context())
		verdicts += map[bool]string{true: "+", false: "-"}[f.HealthChecks()[0].Healthy]
	}
	assert.Equal(t, "+++++-----+", verdicts)
}

func TestWhatPassesAProbe(t *testing.T) {
	var strays atomic.Int32
	unmapped := httptest.NewUnstartedServer(http.NotFoundHandler())
	unmapped.Config.ConnState = func(net.Conn, http.ConnState) { strays.Add(1) }
	unmapped.Start()
	defer unmapped.Close()
	_, unmappedPort, _ := net.SplitHostPort(unmapped.Listener.Addr().String())
	port, _ := strconv.ParseInt(unmappedPort, 10, 32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, unmapped.URL, http.StatusFound)
		}
		_, _ = fmt.Fprint(w, "host ", r.Host)
	}))
	defer server.Close()
	f, host := inProcess(t, Options{}), new("a.test")
	require.NoError(t, f.MapHost("a.test", server.Listener.Addr().String()))
	require.NoError(t, f.MapHost("b.test:81", server.Listener.Addr().String()))
	for reference, c := range map[string]config{
		"+ tcp":           {Type: "TCP", FullyQualifiedDomainName: host, Port: new(int32(5432))},
		"+ redirect":      {Type: "HTTP", FullyQualifiedDomainName: host, ResourcePath: new("/moved")},
		"+ port and text": {Type: "HTTP_STR_MATCH", FullyQualifiedDomainName: new("b.test"), Port: new(int32(81)), SearchString: new("host b.test:81")},
		"+ disabled":      {Type: "HTTP", FullyQualifiedDomainName: new("b.test"), Disabled: new(true)},
		"- other port":    {Type: "HTTP", FullyQualifiedDomainName: new("b.test")},
		"- other text":    {Type: "HTTP_STR_MATCH", FullyQualifiedDomainName: host, SearchString: new("HOST")},
		"- no TLS":        {Type: "HTTPS", FullyQualifiedDomainName: host},
		"- inverted":      {Type: "HTTP", FullyQualifiedDomainName: host, Inverted: new(true)},
		"- not mapped":    {Type: "TCP", FullyQualifiedDomainName: new("localhost"), Port: new(int32(port))},
	} {
		c.FailureThreshold = new(int32(1))
		f.mustCreate(reference, c)
	}
	f.Probe(t.Context())
	for _, c := range f.HealthChecks() {
		assert.Equal(t, c.CallerReference[0] == '+', c.Healthy, c.CallerReference)
	}
	assert.Zero(t, strays.Load())
}

func TestOnlyLoopbackIsAccepted(t *testing.T) {
	for _, address := range []string{"192.0.2.1:80", "0.0.0.0:80", ":80", "[::]:80", "localhost:80", "127.0.0.1", ""} {
		_, err := loopback(address)
		assert.ErrorContains(t, err, "such as 127.0.0.1:8080", address)
	}
	assert.Error(t, New(Options{}).MapHost("a.test", "192.0.2.1:80"))
}

func TestTrafficLeavesADeadEndpoint(t *testing.T) {
	f := inProcess(t, Options{})
	var servers []*httptest.Server
	for i, weight := range []int64{90, 10} {
		server, host := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), fmt.Sprint("cluster", i, ".test")
		defer server.Close()
		servers = append(servers, server)
		require.NoError(t, f.MapHost(host, server.Listener.Addr().String()))
		id := f.mustCreate(host, config{Type: "HTTP", FullyQualifiedDomainName: &host})
		require.NoError(t, f.change(Create(Checked(Weighted(Set("n.z", "A", 60, fmt.Sprint("192.0.2.", i)), host, weight), id))))
	}
	defer f.ProbeEvery(5 * time.Millisecond)()
	assert.InDelta(t, 90, shares(f.Sim)["192.0.2.0"], 3)
	servers[0].Close()
	require.Eventually(t, func() bool { return !f.HealthChecks()[0].Healthy }, time.Minute, time.Millisecond)
	assert.InDeltaMapValues(t, map[string]float64{"192.0.2.1": 100}, shares(f.Sim), 0.01)
}
