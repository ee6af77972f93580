package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
)

// Controller is the command line of external-dns.
type Controller []string

// Of the flags that would have it write, go on, or call another provider, these take a value and those do not.
var (
	ownValues = []string{
		"provider", "webhook-provider-url", "webhook-provider-read-timeout", "webhook-provider-write-timeout",
		"kubeconfig", "metrics-address", "events-emit",
	}
	ownSwitches = []string{"once", "dry-run", "webhook-server"}
)

// Check says why it cannot be run.
func (c Controller) Check() error {
	if len(c) == 0 || strings.HasPrefix(c[0], "-") {
		return errors.New("name the controller and its flags, like: webhook plan -- external-dns --source=ingress")
	}
	if _, err := exec.LookPath(c[0]); err != nil {
		return fmt.Errorf("cannot run the controller: %w; install the version of external-dns that you deploy, "+
			"and give its path after --", err)
	}
	isServer := func(arg string) bool { return arg == "--server" || strings.HasPrefix(arg, "--server=") }
	if slices.ContainsFunc(c, isServer) || os.Getenv(config.EnvPrefix+"_SERVER") != "" {
		return errors.New("with --server the controller could write to Kubernetes; name the cluster with --kubeconfig")
	}
	return nil
}

// args returns the arguments, less the flags that are ours to set.
func (c Controller) args() (args []string) {
	for i := 1; i < len(c); i++ {
		flag, _, joined := strings.Cut(c[i], "=")
		name, isFlag := strings.CutPrefix(flag, "--")
		switch {
		case isFlag && slices.Contains(ownValues, name):
			if !joined {
				i++
			}
		case !isFlag || !slices.Contains(ownSwitches, strings.TrimPrefix(name, "no-")):
			args = append(args, c[i])
		}
	}
	return args
}

func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		variable, _, _ := strings.Cut(entry, "=")
		name, isFlag := strings.CutPrefix(variable, config.EnvPrefix+"_")
		name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
		return isFlag && (slices.Contains(ownValues, name) || slices.Contains(ownSwitches, name))
	})
}

// Run has it make one sync with a webhook. It can only read the cluster, which may be nil. No process of it is left.
func (c Controller) Run(ctx context.Context, webhook http.Handler, cluster *kube.Access, patience time.Duration) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	routes, url := http.NewServeMux(), "http://"+listener.Addr().String()
	server := &http.Server{Handler: routes, ReadHeaderTimeout: patience, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // until it is closed
	defer func() { _ = server.Close() }()
	routes.Handle("/", webhook)

	args := append(c.args(), "--provider=webhook", "--once", "--metrics-address=127.0.0.1:0", "--webhook-provider-url="+url,
		"--webhook-provider-read-timeout="+patience.String(), "--webhook-provider-write-timeout="+patience.String())
	if cluster != nil {
		dir, err := os.MkdirTemp("", "webhook-plan")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		kubeconfig := filepath.Join(dir, "kubeconfig")
		proxy, err := cluster.ReadOnly(url+"/cluster", kubeconfig)
		if err != nil {
			return err
		}
		routes.Handle("/cluster/", http.StripPrefix("/cluster", proxy))
		args = append(args, "--kubeconfig="+kubeconfig)
	}
	return run(ctx, c[0], args)
}

func run(ctx context.Context, path string, args []string) error {
	var output tail
	cmd := exec.CommandContext(ctx, path, args...) //nolint:gosec // the user's own command
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(), &output, &output
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot run the controller: %w", err)
	}
	err := cmd.Wait()
	_ = cmd.Cancel() // whatever it has started
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return fmt.Errorf("the controller has not made its sync: %w%s", cmp.Or(context.Cause(ctx), err), output.lastLines())
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 16 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}

func (t *tail) lastLines() string {
	// Its first line is all its settings, not all of whose secrets it masks.
	lines := slices.DeleteFunc(strings.Split(string(*t), "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.Contains(line, "TXTOwnerID:")
	})
	if len(lines) == 0 {
		return ""
	}
	return "\nits last lines:\n  " + strings.Join(lines[max(0, len(lines)-display.Few):], "\n  ")
}
