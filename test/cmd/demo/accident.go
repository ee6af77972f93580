package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/cmd/demo/incident"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const accidentStory = `
3. An accident, a hold and an undo

Somebody deletes the namespace that has all 30 of blue's names, and then approves the deletes without looking.

`

func showAccident(ctx context.Context, out io.Writer) error {
	const owner, all = incident.Giver, 30
	fmt.Fprint(out, accidentStory)
	dir, err := os.MkdirTemp("", "demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, journal := newWorld(), "--journal=file:"+filepath.Join(dir, "journal")
	defer w.close()
	var shop []*endpoint.Endpoint
	for i := range all {
		shop = append(shop, harness.Endpoint(fmt.Sprintf("app%d.%s", i, incident.Zone), "A", fmt.Sprint("192.0.2.", i), fmt.Sprint("resource=ingress/shop/app", i)))
	}

	var blue *harness.Controller
	start := func() (err error) {
		for _, old := range w.sidecars {
			old.Kill()
		}
		blue, err = w.withSidecar(ctx, owner, journal)
		return err
	}
	run := func(args ...string) func() error {
		return func() error { _, err := w.command(ctx, owner, args...); return err }
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "  AFTER SOME SYNCS\tRESOLVING\tHELD\tPINNED")
	for _, step := range []struct {
		story  string
		do     func() error
		wanted []*endpoint.Endpoint
		want   census
	}{
		{"blue creates 30 names", start, shop, census{all, 0, 0}},
		{"the namespace is deleted", nil, nil, census{all, all, 0}},
		{"the sidecar is killed, and restarts", start, nil, census{all, all, 0}},
		{"webhook approve-deletes --yes", run("approve-deletes", "--yes"), nil, census{0, 0, 0}},
		{"webhook undo --since=1h '*' --yes", run("undo", "--since=1h", "*", "--yes", journal), nil, census{all, 0, all}},
		{"the namespace is restored", nil, shop, census{all, 0, 0}},
	} {
		if step.do != nil {
			if err := step.do(); err != nil {
				return err
			}
		}
		if err := w.settle(ctx, blue, step.wanted); err != nil {
			return err
		}
		got, err := w.census(ctx, owner, shop)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "  %s\t%d of %d\t%d\t%d\n", step.story, got.resolving, all, got.held, got.pinned)
		if got != step.want {
			return fmt.Errorf("after %q the zone was to have %+v", step.story, step.want)
		}
	}
	return nil
}

// command runs a command as if in the pod of the latest sidecar.
func (w *world) command(ctx context.Context, owner string, args ...string) (string, error) {
	env := append(harness.AWSEnv(w.server.URL, "operator"),
		"EXTERNAL_DNS_TXT_OWNER_ID="+owner, "EXTERNAL_DNS_TXT_PREFIX="+incident.Prefix, "EXTERNAL_DNS_LISTEN_ADDRESS="+w.sidecars[len(w.sidecars)-1].Address)
	printed, _, err := process.Command(ctx, env, args...)
	return printed, err
}

type census struct{ resolving, held, pinned int }

// census counts the endpoints that have their value in the zone, and asks the doctor for the rest.
func (w *world) census(ctx context.Context, owner string, endpoints []*endpoint.Endpoint) (c census, err error) {
	for _, ep := range endpoints {
		if s, ok := w.Get(w.zone, ep.DNSName, ep.RecordType, ""); ok && slices.Equal(sim.Values(s), ep.Targets) {
			c.resolving++
		}
	}
	printed, err := w.command(ctx, owner, "doctor", "--output=json")
	if err != nil {
		return c, err
	}
	var d status.Diagnosis
	err = json.Unmarshal([]byte(printed), &d)
	for _, hold := range d.Holds {
		c.held += len(hold.Records)
	}
	c.pinned = len(d.Pinned)
	return c, err
}
