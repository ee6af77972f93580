package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/operator"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
)

// direct holds the flags of a command that talks to Route 53. In the sidecar's
// container, it finds the sidecar's settings in the environment.
type direct struct {
	Zone       []string `env:"-" placeholder:"ID|NAME" help:"Only the records of this zone."`
	Type       []string `env:"-" placeholder:"TYPE" help:"Only the records of this type."`
	TXTOwnerID string   `name:"txt-owner-id" group:"Ownership" placeholder:"OWNER" help:"Our own owner id."`

	config.Naming `group:"Ownership"`
	config.Zones  `group:"Zones"`
	config.AWS    `group:"AWS"`
}

func (d direct) open(ctx context.Context, c console, patterns []string, use func(operator.Zones, operator.Selection) error) error {
	rules, rulesErr := d.Rules()
	selection, selectErr := operator.Select(patterns, d.Type, d.Zone)
	if err := errors.Join(rulesErr, selectErr); err != nil {
		return err
	}
	store, filter, err := sidecar.NewStore(ctx, d.Zones, d.AWS, consistency.Options{RescanInterval: time.Hour}, sidecar.World{})
	if err != nil {
		return err
	}
	defer store.Close()
	rules.Revision = func() string { return ownership.NewCommandRevision(rand.Float64) }
	return use(operator.Zones{Store: store, Rules: &rules, Filter: filter, Progress: c.Err}, selection)
}

type doctorCommand struct {
	output
	Ignore []string `env:"-" placeholder:"KIND" help:"Leave out this kind of problem, such as unowned."`
	direct
	Patterns []string `arg:"" optional:"" help:"Names, or patterns like '*.example.com'. By default, all."`
}

func (cmd *doctorCommand) Run(ctx context.Context, parsed *kong.Context, c console) error {
	for i, kind := range cmd.Ignore {
		if cmd.Ignore[i] = strings.ToLower(kind); !slices.Contains(operator.Kinds(), cmd.Ignore[i]) {
			return fmt.Errorf("--ignore is %q; use one of: %s", kind, strings.Join(operator.Kinds(), ", "))
		}
	}
	return cmd.open(ctx, c, cmd.Patterns, func(zones operator.Zones, selection operator.Selection) error {
		checkup := operator.Checkup{Selection: selection, Ignore: cmd.Ignore, Owner: cmd.TXTOwnerID, Flags: sharedFlags(parsed)}
		diagnosis, err := zones.Doctor(ctx, checkup)
		return cmd.show(c, diagnosis, err)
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
			flags = append(flags, "--"+flag.Name+"="+operator.Quote(value))
		}
	}
	return flags
}

// repairing holds the flags of a command that writes.
type repairing struct {
	Yes bool `env:"-" help:"Carry out the plan. Without this, it is only printed."`
	running
	direct
	Patterns []string `arg:"" help:"Names, or patterns like '*.example.com'. The wildcard record alone is '\\*.example.com'."`
}

type planner func(operator.Zones, operator.Selection) (*operator.Repair, error)

// repair prints a plan, or carries it out. unheard is what to say if the sidecar beside us cannot be told.
func (r repairing) repair(ctx context.Context, c console, unheard string, plan planner) error {
	return r.open(ctx, c, r.Patterns, func(zones operator.Zones, selection operator.Selection) error {
		repair, err := plan(zones, selection)
		if err != nil {
			return err
		}
		if !r.Yes {
			return r.show(c, repair.Plan(), nil)
		}
		result, interrupted := repair.Apply(ctx)
		if names := result.Names(); len(names) > 0 && r.sidecar().Forget(context.WithoutCancel(ctx), names) != nil && unheard != "" {
			result.Notes = append(result.Notes, unheard)
		}
		err = r.show(c, result, nil)
		return cmp.Or(interrupted, err)
	})
}

// receiving holds the flags that name a new owner.
type receiving struct {
	To       string `env:"-" placeholder:"OWNER" help:"The new owner. By default, --txt-owner-id."`
	NewOwner bool   `env:"-" help:"Allow a new owner that has no claim yet."`
}

func (r receiving) receiver(own string) (operator.Receiver, error) {
	owner := cmp.Or(r.To, own)
	if owner == "" {
		return operator.Receiver{}, errors.New("name the new owner with --to")
	}
	return operator.Receiver{Owner: owner, New: r.NewOwner || owner == own}, nil
}

type transferCommand struct {
	From string `env:"-" required:"" placeholder:"OWNER" help:"The owner that has the records, or one OWNER/CLUSTER."`
	receiving
	repairing
}

func (cmd *transferCommand) Run(ctx context.Context, c console) error {
	to, err := cmd.receiver(cmd.TXTOwnerID)
	if err != nil {
		return err
	}
	return cmd.repair(ctx, c, "", func(zones operator.Zones, selection operator.Selection) (*operator.Repair, error) {
		return zones.Transfer(ctx, selection, cmd.From, to)
	})
}

type adoptCommand struct {
	receiving
	repairing
}

func (cmd *adoptCommand) Run(ctx context.Context, c console) error {
	to, err := cmd.receiver(cmd.TXTOwnerID)
	if err != nil {
		return err
	}
	return cmd.repair(ctx, c, "", func(zones operator.Zones, selection operator.Selection) (*operator.Repair, error) {
		return zones.Adopt(ctx, selection, to)
	})
}

type disownCommand struct {
	From string `env:"-" placeholder:"OWNER" help:"The owner that has the records. By default, --txt-owner-id."`
	repairing
}

func (cmd *disownCommand) Run(ctx context.Context, c console) error {
	from := cmp.Or(cmd.From, cmd.TXTOwnerID)
	if from == "" {
		return errors.New("name the owner with --from")
	}
	const unheard = "No sidecar was reached here. If the owner's sidecar is running and still wants these names, restart it now, or it puts the claims back."
	return cmd.repair(ctx, c, unheard, func(zones operator.Zones, selection operator.Selection) (*operator.Repair, error) {
		return zones.Disown(ctx, selection, from)
	})
}

type pruneCommand struct {
	From      string `env:"-" placeholder:"OWNER" help:"Only this owner's orphans. By default, anyone's."`
	AnyNaming bool   `env:"-" help:"Also remove claims that seem to cover a record under another prefix or suffix."`
	repairing
}

func (cmd *pruneCommand) Run(ctx context.Context, c console) error {
	return cmd.repair(ctx, c, "", func(zones operator.Zones, selection operator.Selection) (*operator.Repair, error) {
		return zones.Prune(ctx, selection, cmd.From, cmd.AnyNaming)
	})
}
