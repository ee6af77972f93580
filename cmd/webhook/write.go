package main

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// flushTime bounds the wait for the journal once the last batch has landed.
const flushTime = 20 * time.Second

// writeFlags holds the flags of a command that writes.
type writeFlags struct {
	Yes       bool   `env:"-" help:"Carry out the plan. Without this, it is only printed."`
	DryRun    bool   `negatable:"" help:"Only print the plan, even with --yes."`
	ClusterID string `name:"cluster-id" group:"Ownership" placeholder:"ID" help:"Our own cluster id."`
	expiring
	journalled
	running
	direct
}

// writing adds the names that it is to write at.
type writing struct {
	writeFlags
	Patterns []string `arg:"" help:"Names, or patterns like '*.example.com'. The wildcard record alone is '\\*.example.com'."`
}

// job is what differs between the commands that write, beside their plans.
type job struct {
	// by is the command's name. Its batches name owner and cluster if --txt-owner-id is not set.
	by, owner, cluster string
	// unheard is what to say if the sidecar beside us cannot be told.
	unheard string
	// letsGo is set if the sidecar may go on to delete what the command has written to.
	letsGo bool
}

const noticesLater = "No sidecar was reached here. One that is running notices within its --zone-rescan-interval, " +
	"10 minutes by default."

type planner func(survey.Zones, survey.Selection) (*command.Repair, error)

// write prints a plan, or carries it out.
func (w writing) write(ctx context.Context, c console, j job, plan planner) error {
	opts := consistency.Options{
		DryRun: w.DryRun, Writer: consistency.Writer{By: j.by, Owner: w.TXTOwnerID, Cluster: w.ClusterID},
	}
	if w.TXTOwnerID == "" {
		opts.Writer.Owner, opts.Writer.Cluster = j.owner, cmp.Or(w.ClusterID, j.cluster)
	}
	if _, err := journal.ParseLocation(w.Journal); err != nil && w.Journal != "" {
		return err
	}
	storage, unwritten := kube.Access{Kubeconfig: w.Kubeconfig}.Journal(w.Journal)
	if storage != nil && w.Yes && !w.DryRun {
		opts.Journal = journal.New(storage, journal.Options{Log: slog.New(slog.DiscardHandler)})
	}
	return w.open(ctx, c, w.Patterns, opts, func(zones survey.Zones, selection survey.Selection) error {
		repair, err := plan(zones, selection)
		if err != nil {
			return err
		}
		if !w.Yes || w.DryRun {
			result, err := repair.Plan(ctx)
			result.DryRun = w.DryRun
			if j.letsGo {
				result.Foresee(ctx, w.sidecar())
			}
			return w.show(c, result, err)
		}
		opts.Journal.DescribeChecks(repair.DescribeCheck)
		result, interrupted := repair.Apply(ctx)
		ctx := context.WithoutCancel(ctx)
		flushing, cancel := context.WithTimeout(ctx, flushTime)
		defer cancel()
		if j.letsGo {
			result.Foresee(ctx, w.sidecar())
		}
		names := result.Names()
		if err := cmp.Or(opts.Journal.Close(flushing), unwritten); err != nil && len(names) > 0 {
			result.Notes = append(result.Notes,
				"The changes were made, but the journal could not be written: "+err.Error())
		}
		if len(names) > 0 && w.sidecar().Forget(ctx, names) != nil && j.unheard != "" {
			result.Notes = append(result.Notes, j.unheard)
		}
		return cmp.Or(interrupted, w.show(c, result, nil))
	})
}
