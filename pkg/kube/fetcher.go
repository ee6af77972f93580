package kube

import (
	"context"
	"sync"
	"time"
)

const fetchesPerWindow = 25

// fetcher gets objects that the controller's informer has seen before ours. Each window allows a
// number of requests and a total time for them, so that neither many misses nor a slow API server
// can hold up a sync. Answers, "not found" among them, are kept until the window ends.
type fetcher struct {
	source *source

	mu      sync.Mutex // held across the request: concurrent callers share its answer
	ends    time.Time
	spent   time.Duration
	answers map[objectKey]*object // nil for an object that could not be had
}

func newFetcher(s *source) *fetcher { return &fetcher{source: s} }

func (f *fetcher) get(ctx context.Context, key objectKey) (object, bool) {
	t := f.source.client.timing
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if now.After(f.ends) {
		f.ends, f.spent, f.answers = now.Add(t.fetchWindow), 0, map[objectKey]*object{}
	}
	answer, asked := f.answers[key]
	if !asked && len(f.answers) < fetchesPerWindow && f.spent < t.fetchTime && ctx.Err() == nil {
		answer = f.request(ctx, key, t.fetchTime-f.spent)
		f.answers[key] = answer
		f.spent += time.Since(now)
	}
	if answer == nil {
		return object{}, false
	}
	return *answer, true
}

func (f *fetcher) request(ctx context.Context, key objectKey, limit time.Duration) *object {
	s, c := f.source, f.source.client
	ctx, cancel := context.WithTimeout(withKlog(ctx, c.log), limit)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	var w *wireObject
	res, err := s.resolve(ctx)
	if err == nil {
		w, err = c.api.get(ctx, s.collection(res, key.namespace), key.name)
	}
	if err != nil {
		c.log.Debug("cannot get a Kubernetes object that is not cached",
			"kind", s.gvk.GroupKind().String(), "namespace", key.namespace, "name", key.name, "error", err)
		return nil
	}
	return &s.keep(w).object
}
