package api

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// A request is measured as text, before any of it is decoded: "{}," is 3 bytes, and 136 as an endpoint.
// No controller's endpoint is as short as endpointBytes, and no real target as short as valueBytes.
const (
	freeEndpoints, endpointBytes = 20_000, 48
	freeValues, valueBytes       = 500_000, 8
	// maxEndpoint is more than a Kubernetes object can hold.
	maxEndpoint = 2 << 20
	// applyFactor is an endpoint and its claim, in multiples of the endpoint. The shortest
	// endpoint, with the longest owner id and an encrypted claim, needs about 10.
	applyFactor = 12

	// drainTime is how long a refused request may go on being sent.
	drainTime = time.Minute
)

// largest is the greatest size that was noted.
type largest struct{ atomic.Int64 }

func (l *largest) note(size int64) {
	for old := l.Load(); size > old && !l.CompareAndSwap(old, size); {
		old = l.Load()
	}
}

// applyLimit grows with what the controller was given to plan from, so that it can change all of that at once.
func (s *Server) applyLimit() int64 {
	const ample = 1 << 50 // keeps the sum from overflowing
	return 2*min(s.MaxBody, ample) + applyFactor*(s.listed.Load()+s.adjusted.Load())
}

// received is a body that has been read and measured. To close it lets go of its text.
type received struct{ bytes.Buffer }

func (r *received) Close() error {
	r.Buffer = bytes.Buffer{}
	return nil
}

// receive reads a whole body, or says which limit it is past.
func (s *Server) receive(
	w http.ResponseWriter, r *http.Request, operation string, by time.Time,
) (io.ReadCloser, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return http.NoBody, nil
	}
	m := meter{limit: s.MaxBody, endpointDepth: 1}
	if operation == "apply" {
		m = meter{limit: s.applyLimit(), endpointDepth: 2}
	}
	if r.ContentLength > m.limit {
		return nil, m.tooLarge()
	}
	conn := http.NewResponseController(w)
	_ = conn.SetReadDeadline(by) // fails only where there is no connection
	body := &received{}
	body.Grow(int(min(max(0, r.ContentLength), s.MaxBody)))
	_, err := io.Copy(io.MultiWriter(&m, body), r.Body)
	switch over := m.check(); {
	case over != nil:
		return nil, over
	case err != nil:
		return nil, fmt.Errorf("the request did not arrive whole within --request-deadline: %w", err)
	}
	_ = conn.SetReadDeadline(time.Time{})
	return body, nil
}

// turnAway answers 503 at once, and then reads the rest of the request. To close a connection
// with data unread resets it, and a controller that is still sending does not survive that.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, operation string, err error) {
	s.Log.Warn("request turned away", "operation", operation, "reason", err.Error())
	s.Provider.TurnedAway(err)
	conn, text := http.NewResponseController(w), err.Error()+"\n"
	_ = conn.EnableFullDuplex() // these fail only where there is no connection
	_ = conn.SetReadDeadline(time.Now().Add(drainTime))
	w.Header().Set("Connection", "close")
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(w, text)
	_ = conn.Flush()
	if r.Body != nil {
		_, _ = io.Copy(io.Discard, r.Body) // the caller may hang up once it has the answer
	}
}

// meter counts what a JSON text holds, by its punctuation. Whether it is JSON is the decoder's business.
type meter struct {
	limit         int64
	endpointDepth int

	size, endpoints, values int64
	// start is where the current endpoint began, and longest the most bytes in one.
	start, longest    int64
	depth             int
	inString, escaped bool
}

// Write fails once the text is past a limit.
func (m *meter) Write(text []byte) (int, error) {
	for _, c := range text {
		m.size++
		switch {
		case m.escaped:
			m.escaped = false
		case c == '"':
			m.inString = !m.inString
		case m.inString:
			m.escaped = c == '\\'
		case c == ']' || c == '}':
			m.depth--
		case c == '[' || c == '{':
			m.depth++
			m.nextValue()
		case c == ',':
			m.nextValue()
		}
	}
	return len(text), m.check()
}

func (m *meter) nextValue() {
	m.values++
	if m.depth == m.endpointDepth {
		m.endpoints, m.longest, m.start = m.endpoints+1, max(m.longest, m.size-m.start), m.size
	}
}

func (m *meter) check() error {
	switch {
	case m.size > m.limit:
		return m.tooLarge()
	case max(m.longest, m.size-m.start) > maxEndpoint:
		return fmt.Errorf("an endpoint is over %d bytes; no record set holds that much", maxEndpoint)
	case m.endpoints > freeEndpoints+m.size/endpointBytes:
		return fmt.Errorf("the request has too many endpoints for its size: over %d, and one more for every %d bytes",
			freeEndpoints, endpointBytes)
	case m.values > freeValues+m.size/valueBytes:
		return fmt.Errorf("the request has too many values for its size: over %d, and one more for every %d bytes",
			freeValues, valueBytes)
	}
	return nil
}

func (m *meter) tooLarge() error {
	return fmt.Errorf("the request is over %d bytes; narrow the controller's sources, or raise --max-body-size",
		m.limit)
}
