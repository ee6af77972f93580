package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

type doctorCommand struct {
	Output    string   `short:"o" env:"-" default:"table" choices:"table,html,json" help:"The format of the result: table, html or json."`
	All       bool     `env:"-" help:"Print every row, and cut no cell."`
	Ignore    []string `env:"-" placeholder:"KIND" help:"Leave out this kind of problem, such as unowned."`
	Resolve   bool     `env:"-" help:"Ask DNS whether the targets of aliases and CNAMEs still exist."`
	DNSServer string   `name:"dns-server" env:"-" placeholder:"IP[:PORT]" help:"The DNS server to ask; implies --resolve. By default, the first in /etc/resolv.conf."`
	direct
	Patterns []string `arg:"" optional:"" help:"Names, or patterns like '*.example.com'. By default, all."`
}

func (cmd *doctorCommand) Run(ctx context.Context, parsed *kong.Context, c console) error {
	for i, kind := range cmd.Ignore {
		cmd.Ignore[i] = strings.ToLower(kind)
		if !slices.Contains(status.Kinds(), cmd.Ignore[i]) {
			return fmt.Errorf("--ignore is %q; use one of: %s", kind, strings.Join(status.Kinds(), ", "))
		}
	}
	var resolver *status.Resolver
	if cmd.Resolve || cmd.DNSServer != "" {
		var err error
		if resolver, err = status.NewResolver(cmd.DNSServer, "/etc/resolv.conf"); err != nil {
			return err
		}
	}
	return cmd.open(ctx, c, cmd.Patterns, consistency.Options{},
		func(zones survey.Zones, selection survey.Selection) error {
			checkup := status.Checkup{
				Selection: selection, Ignore: cmd.Ignore, Owner: cmd.TXTOwnerID,
				Flags: sharedFlags(parsed), Resolver: resolver,
			}
			diagnosis, err := status.Doctor(ctx, zones, checkup)
			return output{cmd.Output, cmd.All}.show(c, diagnosis, err)
		})
}

// sharedFlags spells out again the flags that were typed, and that the repairs take too. Secrets are left out.
func sharedFlags(parsed *kong.Context) []string {
	var flags []string
	seen := map[*kong.Flag]bool{}
	for _, step := range parsed.Path {
		flag := step.Flag
		if flag == nil || flag.Group == nil || seen[flag] {
			continue
		}
		seen[flag] = true
		values, isList := flag.Target.Interface().([]string)
		switch {
		case flag.Tag.Has("secret"):
			values = []string{flag.PlaceHolder}
		case !isList:
			values = []string{fmt.Sprint(flag.Target.Interface())}
		}
		for _, value := range values {
			flags = append(flags, "--"+flag.Name+"="+display.Quote(value))
		}
	}
	return flags
}
