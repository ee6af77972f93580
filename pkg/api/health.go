package api

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Health returns the handler of the health address. It writes nothing, and shows no record names.
func (s *Server) Health() http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	r := chi.NewRouter()
	r.Get("/healthz", ok)
	r.Get("/readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := s.ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	r.Method(http.MethodGet, "/metrics", promhttp.HandlerFor(s.Metrics.Registry, promhttp.HandlerOpts{}))
	return r
}

// ready asks the provider, one call at a time. It waits for part of the
// deadline only, so that a stuck provider is reported as not ready.
func (s *Server) ready() error {
	answer := s.readiness.DoChan("", func() (any, error) {
		err := errPanic
		s.survives("ready", func() { err = s.Provider.Ready() })
		return nil, err
	})
	select {
	case result := <-answer:
		return result.Err
	case <-time.After(s.Deadline / 4):
		return errors.New("the sidecar is too busy to tell")
	}
}
