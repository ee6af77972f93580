// Command route53sim serves the Route 53 simulator, for trying the sidecar by hand.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func main() {
	var f flags
	parsed := kong.Parse(&f, kong.Name("route53sim"), kong.Description("A simulated AWS Route 53, held in memory."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, f, os.Stdout)
	stop()
	parsed.FatalIfErrorf(err)
}

// run serves until ctx ends.
func run(ctx context.Context, f flags, stdout io.Writer) error {
	out := log.New(stdout, "", 0)
	sim, err := f.simulator()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer func() { _ = listener.Close() }()
	url := "http://" + listener.Addr().String()
	out.Printf("# route53sim is listening on %s; GET /zones shows what it holds", url)
	if f.DNSListen != "" {
		address, stop, err := sim.ListenDNS(f.DNSListen)
		if err != nil {
			return fmt.Errorf("--dns-listen: %w", err)
		}
		defer stop()
		out.Printf("# it answers DNS queries on %s", address)
	}
	if f.ProbeEvery > 0 {
		defer sim.ProbeEvery(f.ProbeEvery)()
	}
	for _, zone := range sim.Zones() {
		out.Print(heading(zone))
	}
	out.Printf("export AWS_ENDPOINT_URL=%s AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=dummy AWS_EC2_METADATA_DISABLED=true", url)
	sim.OnBatch(func(b route53sim.Batch) { out.Printf("%s %s", b.Time.Format(time.TimeOnly), b) })

	mux := http.NewServeMux()
	mux.Handle("/", sim.Handler())
	mux.HandleFunc("GET /zones", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		dump(log.New(w, "", 0), sim)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func heading(zone route53sim.Zone) string {
	kind := "public"
	if zone.Private {
		kind = "private"
	}
	return fmt.Sprintf("# %s %s %s", zone.ID, zone.Name, kind)
}

func dump(out *log.Logger, sim *route53sim.Sim) {
	for _, zone := range sim.Zones() {
		out.Print(heading(zone))
		for _, set := range sim.Sets(zone.ID) {
			out.Print(route53sim.Format(set))
		}
	}
	for _, c := range sim.HealthChecks() {
		host := aws.ToString(cmp.Or(c.Config.IPAddress, c.Config.FullyQualifiedDomainName))
		out.Printf("# health check %s type=%s host=%q healthy=%t", c.ID, c.Config.Type, host, c.Healthy)
	}
}
