package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/alecthomas/kong"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// journalled holds the flag that says where the journal is.
type journalled struct {
	Journal string `placeholder:"PLACE" help:"The sidecar's journal: configmap:NAMESPACE/NAME or file:PATH."`
}

func (j journalled) storage(kubeconfig string) (journal.Storage, error) {
	return sidecar.JournalStorage(j.Journal, kubeconfig)
}

func (j journalled) read(ctx context.Context, kubeconfig string) (journal.History, error) {
	const patience = time.Minute
	if j.Journal == "" {
		return journal.History{},
			errors.New("no journal is named; run this in the sidecar's pod, or give the sidecar's own --journal\n" +
				"from a laptop, that is --journal=configmap:NAMESPACE/NAME, " +
				"with --kubeconfig=FILE unless kubectl's current context is that cluster\n" +
				"a sidecar that has no --journal keeps no history; its log has the old values, " +
				"in the lines with msg=changed")
	}
	storage, err := j.storage(kubeconfig)
	if err != nil {
		return journal.History{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return journal.Read(ctx, storage)
}

type historyCommand struct {
	output
	Since string   `env:"-" placeholder:"D" help:"Only the changes of this last while, like 90m or 2d, or since a time like 2026-01-02T15:04:05Z."`
	Type  []string `env:"-" placeholder:"TYPE" help:"Only the records of this type."`
	journalled
	inPod
	Patterns []string `arg:"" optional:"" help:"Names, or patterns like '*.example.com'. By default, all."`
}

func (cmd *historyCommand) Run(ctx context.Context, c console) error {
	selection, err := survey.Select(cmd.Patterns, cmd.Type, nil)
	var since time.Time
	if err == nil && cmd.Since != "" {
		since, err = command.ParseSince(cmd.Since, time.Now())
	}
	if err != nil {
		return err
	}
	all, err := cmd.read(ctx, cmd.Kubeconfig)
	return cmd.show(c, command.HistoryOf(all, selection, since), err)
}

type undoCommand struct {
	Since     string `env:"-" required:"" placeholder:"D" help:"Undo the changes of this last while, like 90m or 2d, or since a time like 2026-01-02T15:04:05Z."`
	AnyNaming bool   `env:"-" help:"Go ahead though the zones' claims seem to have another prefix, suffix or key."`
	writing
}

func (cmd *undoCommand) Run(ctx context.Context, parsed *kong.Context, c console) error {
	since, err := command.ParseSince(cmd.Since, time.Now())
	if err != nil {
		return err
	}
	all, err := cmd.read(ctx, cmd.Kubeconfig)
	if err != nil {
		return err
	}
	j := job{by: command.ByUndo, unheard: noticesLater}
	for _, e := range all.Entries {
		if claim := cmp.Or(e.NewClaim, e.OldClaim); claim != nil && e.By == journal.BySidecar { // whose journal it is
			j.owner, j.cluster = claim.Owner, claim.Cluster
		}
	}
	return cmd.write(ctx, c, j, func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
		vouched := cmd.AnyNaming || cmd.sidecar().HasNaming(ctx, config.Settings(parsed))
		return command.Undo(ctx, zones, command.Undoing{
			Selection: selection, Journal: all, Since: since, Vouched: vouched,
		})
	})
}
