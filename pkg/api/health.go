package api

import (
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Health returns the handler of the health address. It writes nothing, and shows no record names.
func (s *Server) Health() http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }
	metrics := promhttp.HandlerFor(s.Metrics.Registry, promhttp.HandlerOpts{})
	r := chi.NewRouter()
	r.Get("/healthz", ok)
	r.Get("/readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := s.Provider.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	r.Get("/metrics", func(w http.ResponseWriter, r *http.Request) {
		_ = s.Provider.Ready() // brings the state of the zones up to date
		metrics.ServeHTTP(w, r)
	})
	return r
}
