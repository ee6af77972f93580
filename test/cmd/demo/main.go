// Command demo replays the lost-ownership incident on the Route 53 simulator,
// with the in-tree provider and through the sidecar's binary, and then shows a handover
// between two sidecars, and an accident that is held and undone. It exits with 1 if an outcome is not as described.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/cmd/demo/incident"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	harness.Isolate()
	defer process.RemoveBuild()
	if err := showIncident(ctx, out); err != nil {
		return err
	}
	if err := showHandover(ctx, out); err != nil {
		return err
	}
	return showAccident(ctx, out)
}

// world is a simulated Route 53 with one zone, and the sidecars that use it.
type world struct {
	*sim.Sim
	zone     string
	server   *httptest.Server
	sidecars []*process.Sidecar
}

func newWorld() *world {
	w := &world{Sim: sim.New(sim.Options{})}
	w.zone, w.server = w.AddZone(incident.Zone), httptest.NewServer(w.Handler())
	return w
}

func (w *world) close() {
	for _, sidecar := range w.sidecars {
		sidecar.Kill()
	}
	w.server.Close()
}

// withSidecar returns a cluster that runs the sidecar's binary.
func (w *world) withSidecar(ctx context.Context, owner string, flags ...string) (*harness.Controller, error) {
	sidecar, err := process.StartSidecar(harness.AWSEnv(w.server.URL, owner), append(flags, "--txt-owner-id="+owner, "--txt-prefix="+incident.Prefix)...)
	if err != nil {
		return nil, err
	}
	w.sidecars = append(w.sidecars, sidecar)
	return sidecar.Controller(ctx, incident.Config(owner))
}

// settle syncs until two syncs running write nothing: the sidecar learns what is wanted one sync late.
func (w *world) settle(ctx context.Context, c *harness.Controller, wanted []*endpoint.Endpoint) error {
	const maxSyncs = 6
	quiet := 0
	for range maxSyncs {
		writes := w.Requests(c.Config.TXTOwnerID, sim.OpChange)
		if _, err := c.Sync(ctx, wanted...); err != nil {
			return fmt.Errorf("%s cannot sync: %w", c.Config.TXTOwnerID, err)
		}
		if quiet++; w.Requests(c.Config.TXTOwnerID, sim.OpChange) > writes {
			quiet = 0
		} else if quiet == 2 {
			return nil
		}
	}
	return fmt.Errorf("%s still writes after %d syncs", c.Config.TXTOwnerID, maxSyncs)
}
