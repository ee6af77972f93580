// Package api serves HTTP: external-dns's webhook protocol and the debug routes
// on one listener, and health and metrics on another.
package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"golang.org/x/sync/singleflight"
	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

// MediaType is the one media type of the protocol. The controller compares it byte for byte.
const MediaType = "application/external.dns.webhook+json;version=1"

// Server has what the handlers need.
type Server struct {
	Provider *provider.Provider
	Metrics  *metrics.Metrics
	Log      *slog.Logger
	// Deadline is the time within which every request is answered.
	Deadline time.Duration
	// MaxBody is the most bytes in a request or an answer. An apply may be larger.
	MaxBody int64

	failing          sync.Map // the operations whose last answer was 503
	listed, adjusted largest  // the sizes of the answers that the controller plans from
	readiness        singleflight.Group
}

// Webhook returns the handler of the listen address.
//
// Only 500-510 is survivable for the controller: any 4xx ends it. So 4xx is
// kept for what no controller sends, and every other failure is a 500 or 503.
func (s *Server) Webhook() http.Handler {
	r := chi.NewRouter()
	r.With(s.observe("negotiate"), accepts, s.bounded("negotiate")).Get("/", s.negotiate)
	r.With(s.observe("records"), accepts, s.bounded("records")).Get("/records", s.records)
	r.With(s.observe("apply"), sends, s.bounded("apply")).Post("/records", s.apply)
	r.With(s.observe("adjust"), sends, accepts, s.bounded("adjust")).Post("/adjustendpoints", s.adjust)
	r.Route("/debug", func(r chi.Router) {
		// Profiles are counted apart, so that they can be had while the rest is stuck.
		isProfile := func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/debug/pprof/") }
		r.Use(middleware.Maybe(s.bounded("profile"), isProfile))
		r.Use(middleware.Maybe(s.bounded("debug"), func(r *http.Request) bool { return !isProfile(r) }))
		s.debug(r)
	})
	return r
}

// observe counts and times an operation.
func (s *Server) observe(operation string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			began, wrapped := time.Now(), middleware.NewWrapResponseWriter(w, r.ProtoMajor)
			next.ServeHTTP(wrapped, r)
			s.Metrics.WebhookRequests.WithLabelValues(operation, strconv.Itoa(wrapped.Status())).Inc()
			s.Metrics.WebhookDuration.WithLabelValues(operation).Observe(time.Since(began).Seconds())
			s.Log.Debug("request", "operation", operation, "status", wrapped.Status(), "took",
				time.Since(began).String())
		})
	}
}

func (s *Server) negotiate(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, MediaType, s.Provider.DomainFilter())
}

func (s *Server) records(w http.ResponseWriter, r *http.Request) {
	if endpoints, err := s.Provider.Records(r.Context()); !s.failed(w, "records", err) {
		answerList(w, endpoints, &s.listed)
	}
}

func (s *Server) apply(w http.ResponseWriter, r *http.Request) {
	var changes plan.Changes
	if err := decode(r.Body, &changes); err != nil {
		s.badBody(w, err)
	} else if !s.failed(w, "apply", s.Provider.Apply(r.Context(), &changes)) {
		w.WriteHeader(http.StatusNoContent)
	}
}

// adjust begins a sync. Housekeeping follows it, once the controller has its answer.
func (s *Server) adjust(w http.ResponseWriter, r *http.Request) {
	var texts []json.RawMessage
	var endpoints []byte
	err := decode(r.Body, &texts)
	if err == nil {
		endpoints, err = s.Provider.Adjust(r.Context(), texts)
	}
	if err != nil {
		s.badBody(w, fmt.Errorf("it must be a list of endpoints: %w", err))
		return
	}
	if int64(len(endpoints)) > s.MaxBody {
		err = errors.New("the adjusted endpoints are over --max-body-size, which would kill the controller; " +
			"narrow its sources, or raise the limit on both containers")
		s.Provider.TurnedAway(err)
	}
	if !s.failed(w, "adjust", err) {
		answerList(w, endpoints, &s.adjusted)
	}
	s.Provider.KeepHouse()
}

func answerList(w http.ResponseWriter, endpoints []byte, sizes *largest) {
	sizes.note(int64(len(endpoints)))
	w.Header().Set("Content-Type", MediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(endpoints)))
	_, _ = w.Write(endpoints) // the caller has gone
}

// failed answers an error. The controller discards the body, so a spell of 503s
// is logged when it starts and when it ends; the provider logs its refusals.
func (s *Server) failed(w http.ResponseWriter, operation string, err error) bool {
	if err != nil && !errors.Is(err, provider.ErrRefused) {
		if _, already := s.failing.Swap(operation, true); !already {
			s.Log.Warn("answering 503", "operation", operation, "reason", err.Error())
		}
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return true
	}
	if _, was := s.failing.LoadAndDelete(operation); was {
		s.Log.Info("answering again", "operation", operation)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	return err != nil
}

func writeJSON(w http.ResponseWriter, mediaType string, v any) {
	w.Header().Set("Content-Type", mediaType)
	_ = json.NewEncoder(w).Encode(v) // the caller has gone
}
