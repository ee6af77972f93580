package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"slices"
	"strings"

	"sigs.k8s.io/external-dns/endpoint"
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
	status, reason := http.StatusBadRequest, "the body is not the JSON that this route takes: "+err.Error()
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		status, reason = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d bytes; send less, or raise --max-body-size", tooLarge.Limit)
	}
	s.Log.Warn("bad request", "status", status, "reason", reason)
	http.Error(w, reason, status)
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
		return errors.New("more follows the first value")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// decodeEndpoints reads one endpoint at a time, so that the text of a long list is never in memory whole.
func decodeEndpoints(body io.Reader) ([]*endpoint.Endpoint, error) {
	decoder := json.NewDecoder(body)
	switch first, err := decoder.Token(); {
	case err != nil:
		return nil, err
	case first == nil:
		return nil, expectEnd(decoder) // how Go spells an empty list
	case first != json.Delim('['):
		return nil, errors.New("it must be a list of endpoints")
	}
	var endpoints []*endpoint.Endpoint
	for decoder.More() {
		var ep *endpoint.Endpoint
		if err := decoder.Decode(&ep); err != nil {
			return nil, err
		}
		endpoints = append(endpoints, ep)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	return endpoints, expectEnd(decoder)
}

// encodeEndpoints lets go of each endpoint once it is written. The text comes
// in pieces, because one buffer would be kept beside all the endpoints, and copied as it grew.
func encodeEndpoints(endpoints []*endpoint.Endpoint) (pieces net.Buffers, size int64) {
	const pieceSize = 64 << 10
	out := bytes.NewBufferString("[")
	encoder := json.NewEncoder(out)
	for i, ep := range endpoints {
		if i > 0 {
			out.WriteByte(',')
		}
		_ = encoder.Encode(ep) // strings into a buffer cannot fail
		if endpoints[i] = nil; out.Len() >= pieceSize {
			pieces, size = append(pieces, bytes.Clone(out.Bytes())), size+int64(out.Len())
			out.Reset()
		}
	}
	out.WriteByte(']')
	return append(pieces, out.Bytes()), size + int64(out.Len())
}
