// Package process runs the sidecar, and the programs around it, as real
// processes on loopback. It serves tests and commands alike, so it returns errors.
//
//	defer process.RemoveBuild()
//	sidecar, err := process.StartSidecar(harness.AWSEnv(simulatorURL, "blue"), "--txt-owner-id=blue")
//	defer sidecar.Kill()
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Patience bounds every wait. It is generous, because it only turns a hang into an error.
const Patience = 2 * time.Minute

const pollInterval = 5 * time.Millisecond

// Process is a running program and its log.
type Process struct {
	cmd  *exec.Cmd
	log  syncBuffer
	done chan struct{}
	err  error // how it ended; set before done is closed
}

// Start runs a binary. Its whole environment is env, which should be harness.AWSEnv
// or extend it: no credentials, proxy, cluster or EXTERNAL_DNS_* variable is inherited.
func Start(binary string, env []string, args ...string) (*Process, error) {
	p := &Process{cmd: exec.Command(binary, args...), done: make(chan struct{})}
	p.cmd.Env = environment(env)
	p.cmd.Stdout, p.cmd.Stderr = &p.log, &p.log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

func environment(env []string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true"}, env...)
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that the process has written to stdout and stderr.
func (p *Process) Log() string { return p.log.String() }

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the process to end, and returns nil if it exited with 0.
func (p *Process) Wait() error {
	select {
	case <-p.done:
		return p.err
	case <-time.After(Patience):
		p.Kill()
		return p.failure("did not end, and was killed")
	}
}

// Terminate sends SIGTERM, and does not wait.
func (p *Process) Terminate() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
}

// Stop is Terminate and then Wait.
func (p *Process) Stop() error {
	p.Terminate()
	return p.Wait()
}

// Kill sends SIGKILL, and waits for the end. It may be called again.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.done
}

// Await polls until ready is true. If the process ends first, or [Patience] runs out, the error holds its log.
func (p *Process) Await(what string, ready func() bool) error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(pollInterval) {
		running := p.Running()
		switch {
		case ready():
			return nil
		case !running:
			return p.failure(fmt.Sprintf("ended (%v) before %s", p.cmd.ProcessState, what))
		case time.Now().After(deadline):
			return p.failure("never reached " + what)
		}
	}
}

// AwaitURL waits until a URL answers 200.
func (p *Process) AwaitURL(url string) error {
	return p.Await("a 200 from "+url, func() bool {
		_, err := Get(url)
		return err == nil
	})
}

func (p *Process) failure(text string) error {
	return fmt.Errorf("%s %s; its log:\n%s", filepath.Base(p.cmd.Path), text, p.Log())
}

// client uses no proxy, and keeps no connection that would count as a goroutine of the server.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience}

// Get returns the body at a URL. Any status but 200 is an error.
func Get(url string) (string, error) {
	answer, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("GET %s: %s: %s", url, answer.Status, body))
	}
	return string(body), err
}

// FreeAddress returns a loopback address that is free now, for a program that cannot report a port of its own choice.
func FreeAddress() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
