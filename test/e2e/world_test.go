//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	defer process.RemoveBuild()
	defer stopSharedClusters()
	// The default is one test for each core, but these mostly wait for the controller's one-second tick.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	tick = 20 * time.Millisecond

	ip1 = "192.0.2.1"
	ip2 = "192.0.2.2"
	elb = "lb-1.us-east-1.elb.amazonaws.com"
)

// tool returns the path in an environment variable that the Makefile sets.
func tool(t *testing.T, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	_, err := os.Stat(path)
	require.NoError(t, err, "%s is %q; run make tools, and then make e2e", variable, path)
	return path
}

// world is a simulated Route 53 on loopback, with the zone example.com.
type world struct {
	*sim.Sim
	t      *testing.T
	zone   string
	server *httptest.Server
}

func newWorld(t *testing.T) *world {
	w := &world{Sim: sim.New(sim.Options{}), t: t}
	w.zone, w.server = w.AddZone("example.com"), httptest.NewServer(w.Handler())
	t.Cleanup(func() {
		w.ClearFaults()
		w.server.Close()
	})
	return w
}

// env is the environment of a process that calls this Route 53 as the actor.
func (w *world) env(actor string) []string { return harness.AWSEnv(w.server.URL, actor) }

// keep ends a process with the test, and shows the end of its log if the test failed.
func keep(t *testing.T, name string, p *process.Process) {
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); t.Failed() {
			t.Logf("%s logged:\n%s", name, log[max(0, len(log)-4000):])
		}
	})
}

func startSidecar(t *testing.T, env []string, owner string, flags ...string) *process.Sidecar {
	t.Helper()
	s, err := process.StartSidecar(env, append([]string{"--txt-owner-id=" + owner}, flags...)...)
	require.NoError(t, err)
	keep(t, owner+"'s sidecar", s.Process)
	return s
}

func (w *world) sidecar(owner string, flags ...string) *process.Sidecar {
	w.t.Helper()
	return startSidecar(w.t, w.env(owner), owner, flags...)
}

// drive returns a controller in this process, for a test that decides when each sync happens.
func drive(t *testing.T, s *process.Sidecar, owner string) *harness.Controller {
	t.Helper()
	c, err := s.Controller(t.Context(), harness.ControllerConfig(owner))
	require.NoError(t, err)
	return c
}

// ep builds an endpoint below example.com.
func ep(name, recordType, targets string, options ...string) *endpoint.Endpoint {
	return harness.Endpoint(name+".example.com", recordType, targets, options...)
}

var claimOwner = regexp.MustCompile(`^"heritage=external-dns,.*external-dns/owner=([^,"]*)`)

// short spells sets briefly, like "app A 192.0.2.1" and "a-app claim(blue)". It leaves out NS and SOA.
func short(sets []sim.RecordSet) []string {
	out := []string{}
	for _, s := range sets {
		if s.Type == "NS" || s.Type == "SOA" {
			continue
		}
		values := slices.Sorted(slices.Values(sim.Values(s)))
		data := string(s.Type) + " " + strings.Join(values, " ")
		if alias := s.AliasTarget; alias != nil {
			data += "alias " + strings.TrimSuffix(*alias.DNSName, ".")
		} else if match := claimOwner.FindStringSubmatch(values[0]); match != nil && len(values) == 1 {
			data = "claim(" + match[1] + ")"
		}
		if s.Weight != nil {
			data += fmt.Sprintf(" id=%s weight=%d", *s.SetIdentifier, *s.Weight)
		}
		name := strings.TrimSuffix(strings.ReplaceAll(sim.Canonical(*s.Name), `\052`, "*"), ".example.com.")
		out = append(out, name+" "+data)
	}
	return out
}

func (w *world) contents() []string { return short(w.Sets(w.zone)) }

// reaches waits until the zone holds exactly these sets.
func (w *world) reaches(want ...string) {
	w.t.Helper()
	eventually(w.t, func(t *assert.CollectT) { assert.ElementsMatch(t, want, w.contents()) })
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, process.Patience, tick)
}
