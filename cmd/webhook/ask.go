package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

// output has the flags that every command has. Like the others that belong to
// one run of a command, they are never read from the environment.
type output struct {
	Output string `short:"o" env:"-" default:"table" choices:"table,json" help:"The format of the result: table or json."`
	All    bool   `env:"-" help:"Print every row, and cut no cell."`
}

// show prints a command's report, and turns it into the command's error.
func (o output) show(c console, report display.Report, err error) error {
	if err != nil {
		return err
	}
	switch o.Output {
	case "json":
		encoder := json.NewEncoder(config.PrintableJSON(c.Out))
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	case "html":
		err = report.(interface{ WriteHTML(io.Writer) error }).WriteHTML(c.Out)
	default:
		page := display.Page{All: o.All, Markdown: o.Output == "markdown"}
		report.Describe(&page)
		_, err = io.WriteString(c.Out, page.String())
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

func (r running) sidecar() command.Sidecar { return command.Sidecar(r.ListenAddress) }

type statusCommand struct{ running }

func (cmd *statusCommand) Run(ctx context.Context, c console) error {
	if cmd.Output == "json" {
		summary, err := cmd.sidecar().Summary(ctx)
		return cmd.show(c, summary, err)
	}
	printed, err := cmd.sidecar().Status(ctx, cmd.All)
	if err == nil {
		_, err = io.WriteString(c.Out, printed.Text)
	}
	if err == nil && !printed.OK {
		return errProblems
	}
	return err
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
	Hold string `env:"-" placeholder:"ID,..." help:"Approve these holds, whose ids the status and doctor commands show."`
	Yes  bool   `env:"-" help:"Approve the holds that are listed. Without this or --hold, they are only listed."`
}

func (cmd *approveCommand) Run(ctx context.Context, c console) error {
	// To the sidecar, a list with no id in it means every hold.
	ids := strings.TrimSpace(strings.ReplaceAll(cmd.Hold, ",", " "))
	if ids == "" {
		if cmd.Hold != "" {
			return fmt.Errorf("--hold is %q, which names no hold; leave it out to list them", cmd.Hold)
		}
		held, err := cmd.sidecar().Waiting(ctx)
		if err != nil || !cmd.Yes {
			return cmd.show(c, held, err)
		}
		// The result is what was approved, so this list goes with the progress.
		held.Approving = true
		if _, err := io.WriteString(c.Err, display.Text(held, cmd.All)); err != nil {
			return err
		}
		ids = held.IDs()
	}
	approved, err := cmd.sidecar().ApproveDeletes(ctx, ids)
	return cmd.show(c, approved, err)
}
