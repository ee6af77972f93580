package api

import (
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

const plainJSON = "application/json"

// Approval is the body of POST /debug/approve-deletes.
type Approval struct {
	// Hold, if not empty, is the id of the hold that the operator looked at.
	Hold string `json:"hold"`
}

func (s *Server) debug(r chi.Router) {
	r.Get("/dump", s.dump)
	r.Get("/status", s.status)
	r.Get("/loaded", s.loaded)
	// A web page cannot send JSON to a forwarded port without the browser asking first.
	posts := r.With(middleware.AllowContentType(plainJSON))
	posts.Post("/approve-deletes", s.approveDeletes)
	posts.Post("/forget", s.forget)
	posts.Post("/unwanted", s.unwanted)
	r.Mount("/", middleware.Profiler())
}

func (s *Server) dump(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	filter := status.DumpFilter{Zone: query.Get("zone"), Name: query.Get("name"), Summary: query.Has("summary")}
	switch {
	case query.Has("fresh"):
		writeJSON(w, plainJSON, s.Provider.FreshDump(r.Context(), filter))
	case filter == status.DumpFilter{Summary: true}:
		writeJSON(w, plainJSON, s.Provider.Status(r.Context()))
	default:
		writeJSON(w, plainJSON, s.Provider.Dump(filter))
	}
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) {
	summary := s.Provider.Status(r.Context())
	writeJSON(w, plainJSON, status.Printed{Text: display.Text(summary, r.URL.Query().Has("all")), OK: summary.OK()})
}

// loaded answers 200 once the controller has nothing to gain by waiting,
// and until then 503. The body says why, in one line.
func (s *Server) loaded(w http.ResponseWriter, _ *http.Request) {
	done, progress := s.Provider.Loaded()
	if !done {
		http.Error(w, progress, http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, progress+"\n") // the caller has gone
}

func (s *Server) approveDeletes(w http.ResponseWriter, r *http.Request) {
	var approval Approval
	if err := decode(r.Body, &approval); err != nil {
		s.badBody(w, err)
	} else if hold, err := s.Provider.ApproveDeletes(approval.Hold); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	} else {
		writeJSON(w, plainJSON, hold)
	}
}

func (s *Server) forget(w http.ResponseWriter, r *http.Request) {
	var names []string
	if err := decode(r.Body, &names); err != nil {
		s.badBody(w, err)
	} else if err := s.Provider.Forget(r.Context(), names); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *Server) unwanted(w http.ResponseWriter, r *http.Request) {
	var names []string
	if err := decode(r.Body, &names); err != nil {
		s.badBody(w, err)
	} else {
		writeJSON(w, plainJSON, s.Provider.Unwanted(names))
	}
}
