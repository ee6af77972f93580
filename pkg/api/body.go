package api

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
)

func isOurMediaType(value string) bool {
	base, params, err := mime.ParseMediaType(value)
	return err == nil && base+";version="+params["version"] == MediaType
}

func accepts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		offers := strings.Split(strings.Join(r.Header.Values("Accept"), ","), ",")
		if !slices.ContainsFunc(offers, func(offer string) bool {
			base, _, _ := strings.Cut(strings.TrimSpace(offer), ";")
			return base == "" || base == "*/*" || base == "application/*" || isOurMediaType(offer)
		}) {
			http.Error(w, "send the header Accept: "+MediaType, http.StatusNotAcceptable)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func sends(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isOurMediaType(r.Header.Get("Content-Type")) {
			http.Error(w, "send the header Content-Type: "+MediaType, http.StatusUnsupportedMediaType)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) badBody(w http.ResponseWriter, err error) {
	reason := "the body is not the JSON that this route takes: " + err.Error()
	s.Log.Warn("bad request", "status", http.StatusBadRequest, "reason", reason)
	http.Error(w, reason, http.StatusBadRequest)
}

// decode reads a body as one JSON value. Names match without regard to case, and older controllers send "Create".
func decode(body io.ReadCloser, v any) error {
	defer body.Close()
	var text []byte
	if whole, ok := body.(*received); ok {
		text = whole.Bytes()
	}
	return json.Unmarshal(text, v)
}
