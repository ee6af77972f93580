package kube

import (
	"context"
	"net/http"
	"time"
)

// impatient gives up on a request whose answer has not begun in time, or whose context ends. client-go does
// neither while a kubeconfig's credential plugin runs, and a watch's own deadline is minutes away.
type impatient struct {
	next     http.RoundTripper
	patience time.Duration
}

func (t impatient) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(r.Context(), t.patience)
	defer cancel()
	type result struct {
		answer *http.Response
		err    error
	}
	results := make(chan result)
	go func() {
		answer, err := t.next.RoundTrip(r.Clone(r.Context()))
		select {
		case results <- result{answer, err}:
		case <-ctx.Done():
			if err == nil {
				_ = answer.Body.Close()
			}
		}
	}()
	select {
	case got := <-results:
		return got.answer, got.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
