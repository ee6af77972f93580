package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/plan"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/jsonlist"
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

func decode(body io.Reader, v any) error {
	decoder := json.NewDecoder(body)
	if err := decoder.Decode(v); err != nil {
		return err
	}
	return expectEnd(decoder)
}

func expectEnd(decoder *json.Decoder) error {
	switch _, err := decoder.Token(); {
	case err == nil:
		return jsonlist.ErrMore
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// splitBody returns the members of a list that has been received.
func splitBody(body io.Reader) ([][]byte, error) {
	whole, ok := body.(*received)
	if !ok {
		return nil, io.EOF // there was none
	}
	return jsonlist.Split(whole.Buffers, int(whole.endpoints))
}

// decodeChanges matches names without regard to case, as encoding/json does. Older controllers send "Create".
func decodeChanges(body io.Reader) (*plan.Changes, error) {
	decoder, changes := json.NewDecoder(body), &plan.Changes{}
	lists := map[string]*[]*endpoint.Endpoint{
		"create": &changes.Create, "updateold": &changes.UpdateOld, "updatenew": &changes.UpdateNew, "delete": &changes.Delete,
	}
	err := readEach(decoder, '{', "an object of changes", func() error {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		if list := lists[strings.ToLower(fmt.Sprint(name))]; list != nil {
			*list, err = readList(decoder)
			return err
		}
		return decoder.Decode(new(json.RawMessage))
	})
	if err != nil {
		return nil, err
	}
	return changes, expectEnd(decoder)
}

// readList decodes one endpoint at a time, so that the text of a long list is let go as its endpoints are made.
func readList(decoder *json.Decoder) (endpoints []*endpoint.Endpoint, err error) {
	err = readEach(decoder, '[', "a list of endpoints", func() error {
		endpoints = append(endpoints, nil)
		return decoder.Decode(&endpoints[len(endpoints)-1])
	})
	return endpoints, err
}

// readEach calls read for each member of a list or an object. It takes null, which is how Go spells an empty one.
func readEach(decoder *json.Decoder, open json.Delim, what string, read func() error) error {
	switch first, err := decoder.Token(); {
	case err != nil || first == nil:
		return err
	case first != open:
		return errors.New("it must be " + what)
	}
	for decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
