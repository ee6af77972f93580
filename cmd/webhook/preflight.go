package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
)

// preflightCommand finds the sidecar's settings as [direct] does.
type preflightCommand struct {
	output
	expiring
	Zone            string   `env:"-" required:"" placeholder:"ID|NAME" help:"The zone to write the test sets in."`
	Under           string   `env:"-" placeholder:"DOMAIN" help:"Write them below this domain. By default, the zone's name, or else a --domain-filter in it."`
	Type            []string `env:"-" default:"A,AAAA,CNAME" help:"The record types that the sidecar must be allowed to write."`
	Yes             bool     `env:"-" help:"Carry out the plan. Without this, only the rights to read are checked."`
	RemoveLeftovers bool     `env:"-" help:"Also delete the test sets that a killed run left."`

	TXTOwnerID string `name:"txt-owner-id" group:"Ownership" placeholder:"OWNER" help:"Our own owner id, for the comment of each batch."`
	ClusterID  string `name:"cluster-id" group:"Ownership" placeholder:"ID" help:"Our own cluster id, for the same."`
	Registry   string `group:"Ownership" default:"txt" choices:"txt,noop,dynamodb,crd,aws-sd" help:"With any but txt, the rights to write claims are not checked."`
	DryRun     bool   `group:"Ownership" negatable:"" help:"Write nothing, even with --yes."`

	// DeletionGuardWindow has no effect. People paste it with the sidecar's other flags.
	DeletionGuardWindow time.Duration `group:"Ownership" default:"0s" help:"Ignored: the window needs no right."`

	ClusterHealthCheck         string `group:"Several clusters" placeholder:"URL" help:"If it is set, the calls that manage health checks are checked."`
	HealthCheckAnnotationLimit int    `group:"Several clusters" default:"0" help:"The same, if it is above 0."`

	config.Naming `group:"Ownership"`
	config.Zones  `group:"Zones"`
	config.AWS    `group:"AWS"`
	inPod
}

func (cmd *preflightCommand) Run(ctx context.Context, c console) error {
	report, unfinished := preflight.Run(ctx, preflight.Options{
		Zone: cmd.Zone, Under: cmd.Under, Types: cmd.Type, Write: cmd.Yes, DryRun: cmd.DryRun,
		RemoveLeftovers: cmd.RemoveLeftovers,
		Claims:          cmd.Registry == "txt", Naming: cmd.Naming, Zones: cmd.Zones, AWS: cmd.AWS,
		HealthChecks: cmd.ClusterHealthCheck != "" || cmd.HealthCheckAnnotationLimit > 0,
		Owner:        cmd.TXTOwnerID, Cluster: cmd.ClusterID, Progress: c.Err,
	})
	if report == nil {
		return unfinished
	}
	report.Version = buildVersion()
	err := cmd.show(c, report, nil)
	if cmd.Output == "json" {
		var page display.Page // what the JSON leaves out
		report.Explain(&page)
		_, _ = fmt.Fprint(c.Err, "\n", &page)
	}
	return cmp.Or(unfinished, err)
}
