package main

import (
	"context"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// marking holds the flags of a command that sets or clears a mark on claims.
type marking struct {
	From string `env:"-" placeholder:"OWNER" help:"The owner that has the records, or one OWNER/CLUSTER. By default --txt-owner-id, or else their only owner."`
	writing
}

func (m marking) mark(ctx context.Context, c console, action plan.Action) error {
	of := plan.Owner{ID: m.From}
	if m.From == "" && m.TXTOwnerID != "" {
		of = plan.Owner{ID: m.TXTOwnerID, Cluster: m.ClusterID}
	}
	j := job{by: string(action), owner: m.From, unheard: noticesLater, letsGo: action != plan.Pin}
	return m.write(ctx, c, j, func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
		return command.Mark(ctx, zones, selection, of, action)
	})
}

type pinCommand struct{ marking }

func (cmd *pinCommand) Run(ctx context.Context, c console) error {
	return cmd.mark(ctx, c, plan.Pin)
}

type unpinCommand struct{ marking }

func (cmd *unpinCommand) Run(ctx context.Context, c console) error {
	return cmd.mark(ctx, c, plan.Unpin)
}

type unprotectCommand struct{ marking }

func (cmd *unprotectCommand) Run(ctx context.Context, c console) error {
	return cmd.mark(ctx, c, plan.Unprotect)
}
