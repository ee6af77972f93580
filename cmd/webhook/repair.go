package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// receiving holds the flags that name a new owner.
type receiving struct {
	To       string `env:"-" placeholder:"OWNER" help:"The new owner. By default, --txt-owner-id."`
	NewOwner bool   `env:"-" help:"Allow a new owner that has no claim yet."`
}

func (r receiving) receiver(own string) (command.Receiver, error) {
	owner := cmp.Or(r.To, own)
	if owner == "" {
		return command.Receiver{}, errors.New("name the new owner with --to")
	}
	return command.Receiver{Owner: owner, New: r.NewOwner || owner == own}, nil
}

type transferCommand struct {
	From string `env:"-" required:"" placeholder:"OWNER" help:"The owner that has the records, or one OWNER/CLUSTER."`
	receiving
	writing
}

func (cmd *transferCommand) Run(ctx context.Context, c console) error {
	to, err := cmd.receiver(cmd.TXTOwnerID)
	if err != nil {
		return err
	}
	return cmd.write(ctx, c, job{by: "transfer", owner: to.Owner},
		func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
			return command.Transfer(ctx, zones, selection, cmd.From, to)
		})
}

type adoptCommand struct {
	receiving
	writing
}

func (cmd *adoptCommand) Run(ctx context.Context, c console) error {
	to, err := cmd.receiver(cmd.TXTOwnerID)
	if err != nil {
		return err
	}
	return cmd.write(ctx, c, job{by: "adopt", owner: to.Owner},
		func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
			return command.Adopt(ctx, zones, selection, to)
		})
}

type disownCommand struct {
	From string `env:"-" placeholder:"OWNER" help:"The owner that has the records. By default, --txt-owner-id."`
	writing
}

func (cmd *disownCommand) Run(ctx context.Context, c console) error {
	from := cmp.Or(cmd.From, cmd.TXTOwnerID)
	if from == "" {
		return errors.New("name the owner with --from")
	}
	const unheard = "No sidecar was reached here. If the owner's sidecar is running and still wants these names, " +
		"restart it now, or it puts the claims back."
	return cmd.write(ctx, c, job{by: "disown", owner: from, unheard: unheard},
		func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
			return command.Disown(ctx, zones, selection, from)
		})
}

type pruneCommand struct {
	From      string `env:"-" placeholder:"OWNER" help:"Only this owner's orphans. By default, anyone's."`
	AnyNaming bool   `env:"-" help:"Also remove claims that seem to cover a record under another prefix or suffix."`
	writing
}

func (cmd *pruneCommand) Run(ctx context.Context, c console) error {
	return cmd.write(ctx, c, job{by: "prune", owner: cmd.From},
		func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
			return command.Prune(ctx, zones, selection, cmd.From, cmd.AnyNaming)
		})
}
