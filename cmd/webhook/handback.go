package main

import (
	"context"
	"errors"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

type handBackCommand struct {
	Controller    string `env:"-" required:"" placeholder:"VERSION" help:"The version of external-dns that will run the in-tree provider, like v0.21.0."`
	ClusterWeight string `placeholder:"0-255" help:"The sidecar's --cluster-weight, if it has one."`
	writeFlags
	Patterns []string `arg:"" optional:"" help:"Names, or patterns like '*.example.com'. By default, all."`
}

func (cmd *handBackCommand) Run(ctx context.Context, c console) error {
	controller, err := command.ParseController(cmd.Controller)
	if err != nil {
		return err
	}
	if cmd.TXTOwnerID == "" {
		return errors.New("name the owner whose records go back with --txt-owner-id")
	}
	return writing{cmd.writeFlags, cmd.Patterns}.write(ctx, c, job{by: "hand-back"},
		func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
			return command.HandBack(ctx, zones, command.HandingBack{
				Selection: selection, Controller: controller,
				Owner:    plan.Owner{ID: cmd.TXTOwnerID, Cluster: cmd.ClusterID},
				Weighted: cmd.ClusterWeight != "",
			})
		})
}
