package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// port is a listener whose handler can be replaced.
type port struct {
	flag, address string
	// patience is how long requests in flight may delay the end.
	patience time.Duration
	failed   chan<- error

	handler atomic.Pointer[http.Handler]
	server  *http.Server
	bound   *net.TCPAddr
}

// serve answers with the handler from now on. The first call starts to listen.
func (p *port) serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	p.handler.Store(&handler)
	if p.server != nil {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.address)
	if err != nil {
		return fmt.Errorf("cannot listen; choose another --%s: %w", p.flag, err)
	}
	// There is no idle timeout: closing a connection just as the controller reuses it would end the controller.
	p.server = &http.Server{
		Handler: p, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	p.bound, _ = listener.Addr().(*net.TCPAddr)
	go func() { p.failed <- p.server.Serve(listener) }()
	return nil
}

func (p *port) ServeHTTP(w http.ResponseWriter, r *http.Request) { (*p.handler.Load()).ServeHTTP(w, r) }

// shutDown may be repeated.
func (p *port) shutDown() {
	ctx, cancel := context.WithTimeout(context.Background(), p.patience)
	defer cancel()
	if p.server != nil && p.server.Shutdown(ctx) != nil {
		_ = p.server.Close() // the process is ending
	}
}

// ports is the sidecar's two listeners.
type ports struct {
	webhook, health port
	failed          chan error
}

func newPorts(webhook, health string, deadline time.Duration) *ports {
	failed := make(chan error, 2)
	return &ports{
		webhook: port{flag: "listen-address", address: webhook, patience: deadline, failed: failed},
		health:  port{flag: "health-address", address: health, patience: time.Second, failed: failed},
		failed:  failed,
	}
}

// serve starts with the webhook, so that a healthy sidecar never refuses the controller.
func (p *ports) serve(ctx context.Context, webhook, health http.Handler, log *slog.Logger) error {
	if err := p.webhook.serve(ctx, webhook, log); err != nil {
		return err
	}
	return p.health.serve(ctx, health, log)
}

// serveWaiting keeps the liveness probe content, and tells everyone else what the start-up waits for.
func (p *ports) serveWaiting(ctx context.Context, what string, log *slog.Logger) error {
	waiting := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			http.Error(w, "the sidecar waits for "+what+", and writes nothing meanwhile; its log has the cause",
				http.StatusServiceUnavailable)
		}
	})
	return p.serve(ctx, waiting, waiting, log)
}

func (p *ports) shutDown() {
	p.health.shutDown()
	p.webhook.shutDown()
}
