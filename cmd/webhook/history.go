package main

import (
	"context"
	"errors"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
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

// choosing holds the flags that choose among a journal's changes.
type choosing struct {
	Since  string   `env:"-" placeholder:"D" help:"Only the changes of this last while, like 90m or 2d, or since a time like 2026-01-02T15:04:05Z."`
	Object []string `env:"-" placeholder:"GLOB" help:"Only those for this object, like ingress/shop/web or '*/shop/*'."`
	Change []string `env:"-" placeholder:"ID" help:"Only those of this Route 53 change."`
	Action []string `env:"-" placeholder:"ACTION" help:"Only those of this action, like delete or update, or of this command, like drain."`
}

func (c choosing) choice() (choice command.Choice, err error) {
	choice = command.Choice{Objects: c.Object, Changes: c.Change, Actions: c.Action}
	if c.Since != "" {
		choice.Since, err = command.ParseSince(c.Since, time.Now())
	}
	return choice, err
}

type historyCommand struct {
	output
	choosing
	Type []string `env:"-" placeholder:"TYPE" help:"Only the records of this type."`
	journalled
	inPod
	Patterns []string `arg:"" optional:"" help:"Names, or patterns like '*.example.com'. By default, all."`
}

func (cmd *historyCommand) Run(ctx context.Context, c console) error {
	choice, err := cmd.choice()
	if err == nil {
		choice.Selection, err = survey.Select(cmd.Patterns, cmd.Type, nil)
	}
	if err != nil {
		return err
	}
	all, err := cmd.read(ctx, cmd.Kubeconfig)
	if err != nil {
		return err
	}
	history, err := command.HistoryOf(all, choice)
	return cmd.show(c, history, err)
}
