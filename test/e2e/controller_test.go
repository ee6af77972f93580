//go:build e2e

package e2e

import (
	"encoding/gob"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

// release is a released external-dns, and what differs between releases.
type release struct {
	version, variable string
	// aliasClaim is the type in the name of an alias A's claim.
	aliasClaim       string
	annotationPrefix string
}

var releases = []release{
	{"v0.21.0", "E2E_CONTROLLER_V0_21", "cname", "external-dns.alpha.kubernetes.io/"},
	{"v0.24.0", "E2E_CONTROLLER_V0_24", "a", "external-dns.kubernetes.io/"},
}

// eachRelease runs a test under each release, in a world of its own.
func eachRelease(t *testing.T, test func(*testing.T, *world, release)) {
	t.Parallel()
	for _, r := range releases {
		t.Run(r.version, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t), r)
		})
	}
}

// run starts the controller, which syncs on each of its one-second ticks.
func (r release) run(t *testing.T, env []string, owner string, flags ...string) *process.Process {
	t.Helper()
	p, err := process.Start(tool(t, r.variable), env, append([]string{
		"--txt-owner-id=" + owner, "--policy=sync", "--interval=100ms", "--metrics-address=127.0.0.1:0",
	}, flags...)...)
	require.NoError(t, err)
	keep(t, owner+"'s controller", p)
	return p
}

// beside starts a controller that uses the sidecar, and has no way to Route 53 of its own.
func (r release) beside(t *testing.T, s *process.Sidecar, owner string, flags ...string) *process.Process {
	t.Helper()
	return r.run(t, harness.AWSEnv("http://127.0.0.1:1", "nobody"), owner,
		slices.Concat(flags, []string{"--provider=webhook", "--webhook-provider-url=" + s.URL()})...)
}

// controller is a released binary that reads what it wants from the test.
type controller struct {
	*process.Process
	*source
	t *testing.T
}

func (r release) withSidecar(t *testing.T, s *process.Sidecar, owner string, from *source, flags ...string) *controller {
	t.Helper()
	return &controller{r.beside(t, s, owner, slices.Concat(flags, from.flags())...), from, t}
}

func (r release) inTree(w *world, owner string, from *source, flags ...string) *controller {
	w.t.Helper()
	return &controller{r.run(w.t, w.env(owner), owner, slices.Concat(flags, from.flags(), []string{"--provider=aws"})...), from, w.t}
}

// syncs waits until the controller has been through n whole syncs that began after this call.
func (c *controller) syncs(n int64) {
	c.t.Helper()
	goal := c.asked.Load() + n + 2 // a sync reads its source halfway through
	require.NoError(c.t, c.Await("its next syncs", func() bool { return c.asked.Load() >= goal }))
}

// between runs f while the controller is held after GET /records and before the rest of that sync.
func (c *controller) between(f func()) {
	c.t.Helper()
	c.gate.Lock()
	defer c.gate.Unlock()
	require.NoError(c.t, c.Await("its source", c.waiting.Load))
	f()
}

// source is the server behind --source=connector.
type source struct {
	address string
	wanted  atomic.Pointer[[]*endpoint.Endpoint]
	asked   atomic.Int64
	gate    sync.Mutex
	waiting atomic.Bool
}

func newSource(t *testing.T, wanted ...*endpoint.Endpoint) *source {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &source{address: listener.Addr().String()}
	s.want(wanted...)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.waiting.Store(true)
			s.gate.Lock()
			s.waiting.Store(false)
			s.asked.Add(1)
			s.gate.Unlock()
			_ = gob.NewEncoder(conn).Encode(*s.wanted.Load()) // a controller that gets nothing ends, which fails the test
			_ = conn.Close()
		}
	}()
	return s
}

func (s *source) want(endpoints ...*endpoint.Endpoint) { s.wanted.Store(&endpoints) }

func (s *source) flags() []string {
	return []string{"--source=connector", "--connector-source-server=" + s.address}
}
