package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

const mainPackage = "github.com/externaldnsroute53webhook/external-dns-route53-webhook/cmd/webhook"

var build struct {
	sync.Mutex
	path string
}

// Build compiles the sidecar into a temporary directory, once, and returns the
// binary's path. The working directory must be inside this module.
func Build() (string, error) {
	build.Lock()
	defer build.Unlock()
	if build.path != "" {
		return build.path, nil
	}
	dir, err := os.MkdirTemp("", "webhook-")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "webhook")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, mainPackage).CombinedOutput(); err != nil {
		_ = os.RemoveAll(dir) // the build's error matters more
		return "", fmt.Errorf("cannot build the sidecar: %w\n%s", err, output)
	}
	build.path = path
	return path, nil
}

// RemoveBuild deletes what Build made. Call it before the program ends.
func RemoveBuild() {
	build.Lock()
	defer build.Unlock()
	if build.path != "" {
		_ = os.RemoveAll(filepath.Dir(build.path)) // at worst a temporary file stays
		build.path = ""
	}
}

// Sidecar is a running sidecar.
type Sidecar struct {
	*Process
	// Address and HealthAddress are the two listeners, as host:port.
	Address, HealthAddress string
}

// servingLine matches both log formats.
var servingLine = regexp.MustCompile(`msg\W+serving\b.*\blisten\W+([\d.:]+)\W+health\W+([\d.:]+)\W`)

// StartSidecar builds the sidecar, starts it on free loopback ports, and waits for /healthz.
// args may name other ports. They must leave --log-level at info or below, as the ports are read from the log.
func StartSidecar(env []string, args ...string) (*Sidecar, error) {
	binary, err := Build()
	if err != nil {
		return nil, err
	}
	p, err := Start(binary, append([]string{"EXTERNAL_DNS_LISTEN_ADDRESS=127.0.0.1:0", "EXTERNAL_DNS_HEALTH_ADDRESS=127.0.0.1:0"}, env...), args...)
	if err != nil {
		return nil, err
	}
	s := &Sidecar{Process: p}
	err = p.Await("serving", func() bool {
		match := servingLine.FindStringSubmatch(p.Log())
		if match != nil {
			s.Address, s.HealthAddress = match[1], match[2]
		}
		return match != nil
	})
	if err == nil {
		err = p.AwaitURL(s.HealthURL() + "/healthz")
	}
	if err != nil {
		p.Kill()
		return nil, err
	}
	return s, nil
}

// URL is what the controller's --webhook-provider-url takes. /debug is below it.
func (s *Sidecar) URL() string { return "http://" + s.Address }

// HealthURL is the base of /healthz, /readyz and /metrics.
func (s *Sidecar) HealthURL() string { return "http://" + s.HealthAddress }

// Command runs one of the binary's commands to its end, with an environment as for [Start].
// It returns standard output and the exit code. Exit code 2, that it could not run, is an error.
func Command(ctx context.Context, env []string, args ...string) (out string, code int, err error) {
	binary, err := Build()
	if err != nil {
		return "", 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stderr = environment(env), &stderr
	stdout, err := cmd.Output()
	if code = cmd.ProcessState.ExitCode(); code == 0 || code == 1 {
		return string(stdout), code, nil
	}
	return string(stdout), code, fmt.Errorf("webhook %s: %w: %s", strings.Join(args, " "), err, &stderr)
}
