package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/alecthomas/kong"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/rehearsal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
)

type planCommand struct {
	Output  string        `short:"o" env:"-" default:"table" choices:"table,markdown,json" help:"The format of the result: table, markdown or json."`
	All     bool          `env:"-" help:"Print every row, and cut no cell."`
	Context string        `env:"-" placeholder:"NAME" help:"Use this context of the kubeconfig."`
	Timeout time.Duration `env:"-" default:"5m" help:"Give up after this long."`
	config.Serve

	Controller []string `arg:"" optional:"" help:"After --, the external-dns binary and its flags."`
}

func (cmd *planCommand) Run(ctx context.Context, parsed *kong.Context, c console) error {
	controller := rehearsal.Controller(cmd.Controller)
	if err := controller.Check(); err != nil {
		return err
	}
	got, err := config.InheritFromCommand(parsed, controller[1:])
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, cmd.Timeout, fmt.Errorf("--timeout of %s has passed", cmd.Timeout))
	defer cancel()
	cmd.RequestDeadline, cmd.KubeEvents = cmd.Timeout, false

	world := sidecar.World{Log: slog.New(slog.DiscardHandler)}
	if cmd.LogLevel == "debug" {
		world.Log = cmd.Logger(c.Err)
	}
	cluster := &kube.Access{Kubeconfig: cmd.Kubeconfig, Context: cmd.Context}
	if world.Journal, err = cluster.Journal(cmd.Journal); world.Journal != nil {
		world.Journal, err = journal.Scratch(ctx, world.Journal)
	}
	if err != nil {
		return err
	}
	settings := kubeSettings(&cmd.Serve, world.Log)
	settings.Command = cluster
	switch objects, err := kube.New(settings); {
	case err == nil:
		defer objects.Close()
		world.Objects = objects
	case errors.Is(err, kube.ErrNoCluster):
		cluster = nil
	default:
		return err
	}

	r, err := rehearsal.New(ctx, &cmd.Serve, world)
	if err != nil {
		return withOrigin(err, got)
	}
	defer r.Close()
	if err := controller.Run(ctx, r, cluster, cmd.Timeout); err != nil {
		return err
	}
	report, err := r.Finish(ctx)
	return output{cmd.Output, cmd.All}.show(c, report, err)
}
