package main

import (
	"context"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// The commands for a cluster that has died.

type recordsCommand struct {
	output
	From string `env:"-" placeholder:"OWNER" help:"Only the records of this owner, or of one OWNER/CLUSTER. By default, all."`
	direct
	Patterns []string `arg:"" optional:"" help:"Names, or patterns like '*.example.com'. By default, all."`
}

func (cmd *recordsCommand) Run(ctx context.Context, c console) error {
	return cmd.open(ctx, c, cmd.Patterns, consistency.Options{},
		func(zones survey.Zones, selection survey.Selection) error {
			listing, err := command.Records(ctx, zones, selection, cmd.From)
			return cmd.show(c, listing, err)
		})
}

// evicting holds the flags of a command that changes another cluster's
// records. --from has no default, which would be our own id.
type evicting struct {
	From string `env:"-" required:"" placeholder:"OWNER" help:"The owner that has the records, or one OWNER/CLUSTER."`
	writing
}

func (e evicting) evict(ctx context.Context, c console, by string, plan planner) error {
	return e.write(ctx, c, job{by: by, owner: e.From}, plan)
}

type drainCommand struct{ evicting }

func (cmd *drainCommand) Run(ctx context.Context, c console) error {
	return cmd.evict(ctx, c, "drain", func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
		return command.Drain(ctx, zones, selection, cmd.From)
	})
}

type retireCommand struct {
	TakeDown bool `env:"-" help:"Also delete records that no live record would answer for, so that their names stop resolving."`
	evicting
}

func (cmd *retireCommand) Run(ctx context.Context, c console) error {
	return cmd.evict(ctx, c, "retire", func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
		return command.Retire(ctx, zones, command.Retiring{
			Selection: selection, From: cmd.From, TakeDown: cmd.TakeDown,
		})
	})
}
