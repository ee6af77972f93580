package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// direct holds the flags of a command that talks to Route 53. In the sidecar's
// container, it finds the sidecar's settings in the environment and in the pod.
type direct struct {
	Zone       []string `env:"-" placeholder:"ID|NAME" help:"Only the records of this zone."`
	Type       []string `env:"-" placeholder:"TYPE" help:"Only the records of this type."`
	TXTOwnerID string   `name:"txt-owner-id" group:"Ownership" placeholder:"OWNER" help:"Our own owner id."`

	config.Naming `group:"Ownership"`
	config.Zones  `group:"Zones"`
	config.AWS    `group:"AWS"`
	inPod
}

// yieldMemory halves GOMEMLIMIT. That is the sidecar's share of the container, in which a command may run too.
var yieldMemory = sync.OnceFunc(func() { debug.SetMemoryLimit(debug.SetMemoryLimit(-1) / 2) })

func (d direct) open(
	ctx context.Context, c console, patterns []string, opts consistency.Options, use func(survey.Zones, survey.Selection) error,
) error {
	rules, rulesErr := d.Rules()
	selection, selectErr := survey.Select(patterns, d.Type, d.Zone)
	checks, checksErr := (&config.Serve{Zones: d.Zones}).HealthChecks()
	if err := errors.Join(rulesErr, selectErr, checksErr); err != nil {
		return err
	}
	yieldMemory()
	opts.OnDemand, opts.RescanInterval = true, time.Hour
	store, filter, err := sidecar.NewStore(ctx, d.Zones, d.AWS, opts, sidecar.World{})
	if err != nil {
		return err
	}
	defer store.Close()
	rules.Revision = func() string { return claim.NewCommandRevision(rand.Float64) }
	return use(survey.Zones{
		Store: store, Rules: &rules, Filter: filter, Scope: checks.Scope, Progress: c.Err,
	}, selection)
}
