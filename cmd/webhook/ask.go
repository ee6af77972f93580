package main

import (
	"context"
	"encoding/json"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/operator"
)

// output is the flag that every command has. Like the others that belong to
// one run of a command, it is never read from the environment.
type output struct {
	Output string `short:"o" env:"-" default:"table" choices:"table,json" help:"The format of the result: table or json."`
}

// show prints a command's report, and turns it into the command's error.
func (o output) show(c console, report operator.Report, err error) error {
	if err != nil {
		return err
	}
	if o.Output == "json" {
		encoder := json.NewEncoder(config.PrintableJSON(c.Out))
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	} else {
		err = report.Print(c.Out)
	}
	if err == nil && !report.OK() {
		return errProblems
	}
	return err
}

// running holds the flags of a command that talks to the sidecar.
type running struct {
	output
	ListenAddress string `default:"127.0.0.1:8888" help:"Where the running sidecar listens."`
}

func (r running) sidecar() operator.Sidecar { return operator.Sidecar(r.ListenAddress) }

type statusCommand struct{ running }

func (cmd *statusCommand) Run(ctx context.Context, c console) error {
	status, err := cmd.sidecar().Status(ctx)
	return cmd.show(c, status, err)
}

type explainCommand struct {
	running
	Name string `arg:"" help:"A hostname."`
}

func (cmd *explainCommand) Run(ctx context.Context, c console) error {
	explanation, err := cmd.sidecar().Explain(ctx, cmd.Name)
	return cmd.show(c, explanation, err)
}

type approveCommand struct {
	running
	Hold string `env:"-" placeholder:"ID,..." help:"Approve only these holds, whose ids the status and doctor commands show. By default, all that stand."`
}

func (cmd *approveCommand) Run(ctx context.Context, c console) error {
	approved, err := cmd.sidecar().ApproveDeletes(ctx, cmd.Hold)
	return cmd.show(c, approved, err)
}
