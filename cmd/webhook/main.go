// Command webhook is an external-dns webhook provider for AWS Route 53, and the
// commands that an operator needs beside it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/sirupsen/logrus"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

// version is set by the linker in a release.
var version string

// The exit codes.
const (
	exitOK       = 0
	exitProblems = 1 // the command ran, and found or met problems
	exitFailed   = 2 // it could not run: a bad flag or argument, or no access
)

// errProblems ends a command that has already printed what is wrong.
var errProblems = errors.New("problems were found")

type cli struct {
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve serveCommand `cmd:"" default:"withargs" help:"Serve the webhook. This is the default."`

	Plan      planCommand      `cmd:"" help:"Run a controller once, and print what the sidecar would change. Needs only read access."`
	Preflight preflightCommand `cmd:"" help:"Check the IAM rights, and that Route 53 behaves as the sidecar assumes."`

	Doctor   doctorCommand   `cmd:"" help:"Check who owns what in Route 53. Needs only read access."`
	Transfer transferCommand `cmd:"" help:"Give records from one owner to another."`
	Adopt    adoptCommand    `cmd:"" help:"Give unowned records an owner."`
	Disown   disownCommand   `cmd:"" help:"Remove the claims of records, and keep the records."`
	Prune    pruneCommand    `cmd:"" help:"Remove claims that cover no record."`
	HandBack handBackCommand `cmd:"" help:"Add the claims that the in-tree provider needs, and list what it would abandon or delete."`

	Records recordsCommand `cmd:"" help:"List records with their owner, target, weight and state. Needs only read access."`
	Drain   drainCommand   `cmd:"" help:"Set an owner's weighted records to weight 0, and pin them."`
	Retire  retireCommand  `cmd:"" help:"Delete the records, claims and health checks of an owner that is gone."`

	History   historyCommand   `cmd:"" help:"Show the changes in one journal or several. Needs no sidecar and no AWS access."`
	Undo      undoCommand      `cmd:"" help:"Put back records that were updated or deleted, and pin them."`
	Pin       pinCommand       `cmd:"" help:"Keep records as they are, whatever the controller asks."`
	Unpin     unpinCommand     `cmd:"" help:"Let pinned records follow their objects again."`
	Unprotect unprotectCommand `cmd:"" help:"Let go of protected records whose objects are gone."`

	Status         statusCommand  `cmd:"" help:"Show the running sidecar's zones and problems."`
	Explain        explainCommand `cmd:"" help:"Ask the running sidecar why a name is as it is."`
	ApproveDeletes approveCommand `cmd:"" help:"Let the running sidecar make the deletes that it holds now."`
	Wait           waitCommand    `cmd:"" help:"Wait until the running sidecar has read the zones, or until --timeout."`
}

// console is where a command writes: results to Out, and logs and progress to Err.
type console struct{ Out, Err io.Writer }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	logrus.SetOutput(io.Discard) // external-dns's packages log through it, outside --log-format
	dropEmptyVariables()
	os.Exit(run(ctx, os.Args[1:], console{os.Stdout, os.Stderr}))
}

// dropEmptyVariables makes an empty variable mean an unset one, as it does to external-dns.
func dropEmptyVariables() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, config.EnvPrefix+"_") && strings.TrimSpace(value) == "" {
			_ = os.Unsetenv(name) // fails only for a name that cannot be in the environment
		}
	}
}

func newParser(c console, options ...kong.Option) *kong.Kong {
	return kong.Must(&cli{}, append(options,
		kong.Name("webhook"), kong.Description("Manages AWS Route 53 for external-dns (--provider=webhook)."),
		kong.DefaultEnvars(config.EnvPrefix), config.Decimals(), kong.Vars{"version": buildVersion()},
		kong.Writers(c.Out, c.Err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)...)
}

func run(ctx context.Context, args []string, c console) int {
	done := false // --help and --version are all that was asked
	parsed, err := newParser(c, kong.Exit(func(int) { done = true })).Parse(args)
	switch {
	case done:
		return exitOK
	case err != nil:
		err = fmt.Errorf("%w; see --help", err)
	default:
		err = runParsed(ctx, parsed, c)
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errProblems):
		return exitProblems
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		_, _ = fmt.Fprintln(c.Err, "webhook:", display.Printable(line))
	}
	return exitFailed
}

func runParsed(ctx context.Context, parsed *kong.Context, c console) error {
	if err := config.Tidy(parsed); err != nil {
		return err
	}
	if cmd, ok := parsed.Selected().Target.Addr().Interface().(inheritor); ok {
		if err := cmd.inherit(ctx, parsed, c); err != nil {
			return err
		}
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run(c)
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
