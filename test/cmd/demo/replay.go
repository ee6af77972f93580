package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/cmd/demo/incident"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const incidentStory = `1. The incident, on a simulated Route 53

Cluster blue hands 14 CNAMEs to green: it deletes them and their TXT claims in one batch.
The batch lands between two pages of green's listing, and some later pages lag behind it.
Green sees no CNAME and all 14 claims, and syncs until it is "up to date".

`

// replay runs the incident against the receiver that start returns, and returns the zone as it ends.
func replay(ctx context.Context, start func(*world) (*harness.Controller, error)) (*sim.Snapshot, error) {
	w := newWorld()
	defer w.close()
	tear, err := incident.Stage(ctx, w.Sim, w.zone)
	if err != nil {
		return nil, err
	}
	receiver, err := start(w)
	if err != nil {
		return nil, err
	}
	if err := w.settle(ctx, receiver, incident.Endpoints(incident.Receiver)); err != nil {
		return nil, err
	}
	return w.Snapshot(w.zone), tear.Err()
}

func showIncident(ctx context.Context, out io.Writer) error {
	fmt.Fprint(out, incidentStory)
	inTree, err := replay(ctx, func(w *world) (*harness.Controller, error) { return incident.InTree(ctx, w.Sim, incident.Receiver) })
	if err != nil {
		return err
	}
	sidecar, err := replay(ctx, func(w *world) (*harness.Controller, error) { return w.withSidecar(ctx, incident.Receiver) })
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  OWNER IN THE ZONE\t--provider=aws\tSIDECAR")
	for _, name := range incident.Names() {
		owner := func(zone *sim.Snapshot) string {
			return cmp.Or(strings.Join(incident.Look(zone, name).Owners, ", "), "nobody")
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", name, owner(inTree), owner(sidecar))
	}
	all, lost, kept := len(incident.Names()), incident.Count(inTree), incident.Count(sidecar)
	fmt.Fprintf(table, "  resolving\t%d of %d\t%d of %[2]d\n", lost.Resolving, all, kept.Resolving)
	fmt.Fprintf(table, "  owned\t%d of %d\t%d of %[2]d\n", lost.Owned[incident.Receiver], all, kept.Owned[incident.Receiver])
	if err := table.Flush(); err != nil {
		return err
	}

	switch {
	case lost.Resolving != all || len(lost.Owned) != 0:
		return fmt.Errorf("the in-tree provider was to leave all %d names resolving and unowned", all)
	case kept.Owned[incident.Receiver] != all:
		return fmt.Errorf("the sidecar was to own all %d names", all)
	}
	fmt.Fprintln(out, "\nNothing will ever update or delete an unowned record. The sidecar got the same listing,")
	fmt.Fprintln(out, "but it keeps the claims itself, and never writes a record without one.")
	return nil
}
