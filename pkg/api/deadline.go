package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
)

// maxOverdue is how many calls of one operation may go on after their answer. Each holds its request.
const maxOverdue = 4

var (
	errOverdue = errors.New("the work has outlasted --request-deadline, and goes on")
	errPanic   = errors.New("an internal error; the log has the cause")
)

// bounded receives a request, and answers it within the deadline whatever the handler does. The
// handler's context ends a little earlier, so that it can give an answer of its own.
func (s *Server) bounded(operation string) func(http.Handler) http.Handler {
	var overdue atomic.Int32
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(withOwnRoute(r.Context()), s.Deadline-s.Deadline/20)
			defer cancel()
			last := time.Now().Add(s.Deadline - s.Deadline/40)
			if overdue.Load() >= maxOverdue {
				s.turnAway(w, r, operation,
					errors.New("earlier requests are stuck; save /debug/pprof/goroutine?debug=2, "+
						"and restart the sidecar"))
				return
			}
			body, err := s.receive(w, r, operation, last)
			if err != nil {
				s.turnAway(w, r, operation, err)
				return
			}
			r = r.WithContext(ctx)
			r.Body = body

			g, done := &gate{to: w, header: http.Header{}}, make(chan struct{})
			go func() {
				defer close(done)
				if !s.survives(operation, func() { next.ServeHTTP(g, r) }) {
					http.Error(g, errPanic.Error(), http.StatusInternalServerError)
				}
				if !g.open() {
					overdue.Add(-1)
				}
			}()
			timer := time.NewTimer(time.Until(last))
			defer timer.Stop()
			select {
			case <-done:
			case <-timer.C:
				if g.taken.CompareAndSwap(false, true) {
					overdue.Add(1)
					s.failed(w, operation, errOverdue)
				} else {
					<-done // it is writing its answer
				}
			}
		})
	}
}

// withOwnRoute copies what is left to route, because chi reuses its context once the request is answered.
func withOwnRoute(ctx context.Context) context.Context {
	own := chi.NewRouteContext()
	if shared := chi.RouteContext(ctx); shared != nil {
		own.Routes = shared.Routes
		own.RoutePath = shared.RoutePath
		own.RouteMethod = shared.RouteMethod
	}
	return context.WithValue(ctx, chi.RouteCtxKey, own)
}

// survives logs a panic, and reports whether there was none.
func (s *Server) survives(operation string, work func()) (ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error("panic", "operation", operation, "reason", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	work()
	return true
}

// gate passes a handler's answer on, unless the deadline has answered first.
// Unlike [http.TimeoutHandler], it keeps no copy of the answer.
type gate struct {
	to     http.ResponseWriter
	header http.Header
	taken  atomic.Bool // by the handler or by the deadline
	won    bool        // by the handler, which alone reads this
}

func (g *gate) open() bool {
	if g.taken.CompareAndSwap(false, true) {
		g.won = true
		maps.Copy(g.to.Header(), g.header)
	}
	return g.won
}

func (g *gate) Header() http.Header { return g.header }

func (g *gate) WriteHeader(status int) {
	if g.open() {
		g.to.WriteHeader(status)
	}
}

func (g *gate) Write(p []byte) (int, error) {
	if !g.open() {
		return 0, http.ErrHandlerTimeout
	}
	return g.to.Write(p)
}
