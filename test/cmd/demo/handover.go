package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/cmd/demo/incident"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

const handoverStory = `
2. A handover with no gap

Blue's sidecar has --delete-grace=10m, and green's --take-over-from=blue. Either may move first.

`

func showHandover(ctx context.Context, out io.Writer) error {
	const giver, receiver = incident.Giver, incident.Receiver
	fmt.Fprint(out, handoverStory)
	w := newWorld()
	defer w.close()
	old, next := incident.Endpoints(giver), incident.Endpoints(receiver)
	all := len(old)

	blue, err := w.withSidecar(ctx, giver, "--delete-grace=10m")
	if err != nil {
		return err
	}
	if err := w.settle(ctx, blue, old); err != nil {
		return err
	}
	green, err := w.withSidecar(ctx, receiver, "--take-over-from="+giver)
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "  AFTER EACH BATCH\tRESOLVING\tONE OWNER\tBLUE\tGREEN")
	for _, step := range []struct {
		story   string
		cluster *harness.Controller
		wanted  []*endpoint.Endpoint
	}{
		{"blue creates 14 names", blue, old},
		{"blue drops 6, which releases them", blue, old[6:]},
		{"green wants those 6", green, next[:6]},
		{"green wants the other 8 too", green, next},
		{"blue drops those 8", blue, nil},
	} {
		if err := w.settle(ctx, step.cluster, step.wanted); err != nil {
			return err
		}
		batches := w.Commits()
		w.Reset()
		if len(batches) == 0 {
			fmt.Fprintf(table, "  %s: no batch\t-\t-\t-\t-\n", step.story)
		}
		for _, batch := range batches {
			c := incident.Count(batch.After)
			owned := c.Owned[giver] + c.Owned[receiver]
			fmt.Fprintf(table, "  %s\t%d of %d\t%d of %[3]d\t%[5]d\t%d\n", step.story, c.Resolving, all, owned, c.Owned[giver], c.Owned[receiver])
			if owned != all {
				return errors.New("a batch left a name unresolved, or without exactly one owner")
			}
		}
	}
	for _, name := range incident.Names() {
		if s := incident.Look(w.Snapshot(w.zone), name); s.Target != incident.Target(receiver) || s.Owners[0] != receiver {
			return fmt.Errorf("%s was to end with %s, but is %+v", name, receiver, s)
		}
	}
	return nil
}
