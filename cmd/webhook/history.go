package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// journalled holds the flag that says where the journal is.
type journalled struct {
	Journal string `placeholder:"PLACE" help:"The sidecar's journal: configmap:NAMESPACE/NAME or file:PATH."`
}

func (j journalled) read(ctx context.Context, access kube.Access) (journal.History, error) {
	const patience = time.Minute
	if j.Journal == "" {
		return journal.History{},
			errors.New("no journal is named; run this in the sidecar's pod, or give the sidecar's own --journal\n" +
				"from a laptop, that is --journal=configmap:NAMESPACE/NAME, " +
				"with --kubeconfig=FILE unless kubectl's current context is that cluster\n" +
				"a sidecar that has no --journal keeps no history; its log has the old values, " +
				"in the lines with msg=changed")
	}
	storage, err := access.Journal(j.Journal)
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
	Type    []string `env:"-" placeholder:"TYPE" help:"Only the records of this type."`
	Journal []string `sep:"none" placeholder:"PLACE" help:"The sidecar's journal: configmap:NAMESPACE/NAME or file:PATH. Repeat it for one timeline of several."`
	Context []string `env:"-" placeholder:"NAME" help:"Read it in this context of the kubeconfig. Repeat it for one timeline of several clusters."`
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
	sources, err := cmd.sources()
	if err != nil {
		return err
	}
	journals := make([]command.Journal, len(sources))
	var reading sync.WaitGroup
	for i, s := range sources {
		reading.Go(func() {
			journals[i].Cluster = s.cluster
			journals[i].History, journals[i].Err = s.read(ctx, s.access)
		})
	}
	reading.Wait()
	history, err := command.HistoryOf(journals, choice)
	return cmd.show(c, history, err)
}

// source is a journal to read, and the name of its cluster.
type source struct {
	journalled
	access  kube.Access
	cluster string
}

// sources pairs the journals with the contexts, in their order. One of either goes with all of the other.
func (cmd *historyCommand) sources() (sources []source, err error) {
	places, contexts := cmd.Journal, cmd.Context
	if len(places) > 1 && len(contexts) > 1 && len(places) != len(contexts) {
		return nil, fmt.Errorf("there are %d of --journal and %d of --context; give as many of each, or only one of either",
			len(places), len(contexts))
	}
	nth := func(values []string, i int) string {
		if len(values) == 0 {
			return ""
		}
		return values[i%len(values)]
	}
	for i := range max(len(places), len(contexts), 1) {
		s := source{journalled{nth(places, i)}, kube.Access{Kubeconfig: cmd.Kubeconfig, Context: nth(contexts, i)}, ""}
		s.cluster = s.access.Context
		if len(contexts) < 2 || slices.ContainsFunc(sources, func(o source) bool { return o.access == s.access }) {
			s.cluster = strings.TrimSpace(s.cluster + " " + s.Journal)
		}
		if !slices.ContainsFunc(sources, func(o source) bool { return o.journalled == s.journalled && o.access == s.access }) {
			sources = append(sources, s)
		}
	}
	return sources, nil
}
