package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/alecthomas/kong"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

type undoCommand struct {
	choosing
	AnyNaming bool `env:"-" help:"Go ahead though the zones' claims seem to have another prefix or suffix."`
	writeFlags
	Patterns []string `arg:"" optional:"" help:"Names, or patterns like '*.example.com'. With --object or --change, all by default."`
}

func (cmd *undoCommand) Run(ctx context.Context, parsed *kong.Context, c console) error {
	choice, err := cmd.choice()
	switch {
	case err != nil:
		return err
	case cmd.Since == "" && len(cmd.Change) == 0:
		return errors.New("say how far to go back, like --since=1h, or give a --change that the history command shows")
	case len(cmd.Patterns)+len(cmd.Object)+len(cmd.Change) == 0:
		return errors.New("say what to undo: give names or patterns like '*.example.com', or --object, or --change")
	}
	u := command.Undoing{Choice: choice, Vouched: cmd.AnyNaming}
	if err := cmd.learn(ctx, &u, config.Settings(parsed)); err != nil {
		return err
	}
	j := job{by: journal.ByUndo, unheard: noticesLater}
	for _, e := range u.Journal.Entries {
		if claim := cmp.Or(e.NewClaim, e.OldClaim); claim != nil && e.By == journal.BySidecar { // whose journal it is
			j.owner, j.cluster = claim.Owner, claim.Cluster
		}
	}
	w := writing{cmd.writeFlags, cmd.Patterns}
	return w.write(ctx, c, j, func(zones survey.Zones, selection survey.Selection) (*command.Repair, error) {
		u.Selection = selection
		return command.Undo(ctx, zones, u)
	})
}

// learn reads the journal, and finds out whether it is failing: from the sidecar, or else by trying.
func (cmd *undoCommand) learn(ctx context.Context, u *command.Undoing, settings map[string]any) (err error) {
	advised := cmd.sidecar().Advise(ctx, u, settings, cmd.Journal)
	u.Journal, err = cmd.read(ctx, kube.Access{Kubeconfig: cmd.Kubeconfig})
	switch {
	case err != nil && u.Failing != "":
		u.Failing += "; and here: " + err.Error()
		return nil
	case err != nil || advised:
		return err
	}
	storage, err := kube.Access{Kubeconfig: cmd.Kubeconfig}.Journal(cmd.Journal)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, flushTime)
	defer cancel()
	if err := storage.Check(ctx); err != nil {
		u.Failing = "No sidecar was reached to ask, and from here: " + err.Error()
	}
	return nil
}
