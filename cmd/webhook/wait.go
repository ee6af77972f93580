package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

const (
	waitPause = 250 * time.Millisecond
	// waitReportEvery paces the lines of progress.
	waitReportEvery = 5 * time.Second
)

type waitCommand struct {
	Timeout       time.Duration `env:"-" default:"5m" placeholder:"D" help:"Stop waiting after this long, and succeed all the same. The default is 5m."`
	ListenAddress string        `default:"127.0.0.1:8888" help:"Where the sidecar listens, or soon will."`
}

// Run fails only for a bad flag or a signal: whatever else goes wrong, the controller must start.
func (cmd *waitCommand) Run(ctx context.Context, c console) error {
	host, port, err := net.SplitHostPort(cmd.ListenAddress)
	if err != nil {
		return fmt.Errorf("--listen-address is %q; write it like 127.0.0.1:8888", cmd.ListenAddress)
	}
	if cmd.Timeout < 0 {
		return fmt.Errorf("--timeout is %s, which is negative; give a time like 5m", cmd.Timeout)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	waiting, cancel := context.WithTimeout(ctx, cmd.Timeout)
	defer cancel()
	progress, reported := "the sidecar has not answered", time.Now()
	for waiting.Err() == nil {
		done, answer, err := askLoaded(waiting, net.JoinHostPort(host, port))
		if done {
			_, _ = fmt.Fprintln(c.Out, "The wait is over:", answer)
			return nil
		}
		if err == nil {
			progress = answer
		}
		if time.Since(reported) >= waitReportEvery {
			reported = time.Now()
			_, _ = fmt.Fprintln(c.Err, "waiting:", progress)
		}
		select {
		case <-time.After(waitPause):
		case <-waiting.Done():
		}
	}
	if ctx.Err() != nil {
		return errors.New("interrupted before the zones were read")
	}
	_, _ = fmt.Fprintf(c.Out, "Gave up after %s: %s\n", cmd.Timeout, progress)
	return nil
}

// askLoaded asks once whether there is anything to wait for.
func askLoaded(ctx context.Context, address string) (done bool, progress string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/debug/loaded", nil)
	if err != nil {
		return false, "", err
	}
	answer, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // no proxy, and no redirect
	if err != nil {
		return false, "", err
	}
	defer func() { _ = answer.Body.Close() }()
	if answer.StatusCode == http.StatusNotFound {
		return true, "what listens at " + address +
			" cannot tell whether the zones are read; check --listen-address and the sidecar's version", nil
	}
	text, err := io.ReadAll(io.LimitReader(answer.Body, 1024))
	return answer.StatusCode == http.StatusOK, display.Printable(strings.TrimSpace(string(text))), err
}
