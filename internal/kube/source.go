package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// source is one kind in one API group. It starts the informers that the client's rights allow.
type source struct {
	client   *Client
	gvk      schema.GroupVersionKind
	from     origin
	trimmer  *trimmer
	resolved atomic.Pointer[resource]
	retries  *rate.Limiter // shared by the per-namespace informers, of which there may be many
	fetcher  *fetcher

	mu        sync.Mutex
	informers map[string]*informer // by namespace; "" is cluster-wide
	impatient time.Time            // until then nobody waits for a first list
}

func newSource(c *Client, gvk schema.GroupVersionKind, from origin, t *trimmer) *source {
	s := &source{
		client:    c,
		gvk:       gvk,
		from:      from,
		trimmer:   t,
		retries:   rate.NewLimiter(rate.Every(c.timing.retryMin/2), 10),
		informers: map[string]*informer{},
	}
	s.fetcher = newFetcher(s)
	return s
}

func (s *source) resolve(ctx context.Context) (resource, error) {
	if res := s.resolved.Load(); res != nil {
		return *res, nil
	}
	res, err := s.client.api.resolve(ctx, s.gvk)
	if err == nil {
		s.resolved.Store(&res)
	}
	return res, err
}

func (s *source) collection(res resource, namespace string) collection {
	return collection{resource: res, namespace: namespace, withSpec: true}
}

func (s *source) keep(w *wireObject) *revision {
	m := &w.Metadata
	o := s.trimmer.trim(s.from, w)
	o.addEvidence(w)
	return &revision{objectKey{m.Namespace, m.Name}, m.ResourceVersion, o}
}

// cacheFor returns a usable informer that covers the namespace.
func (s *source) cacheFor(ctx context.Context, namespace string) (*informer, *kindError) {
	if len(s.client.namespaces) > 0 {
		return s.ready(ctx, namespace)
	}
	all, err := s.ready(ctx, "")
	switch {
	case err == nil:
		s.stopNamespaced()
	case err.forbidden:
		return s.ready(ctx, namespace)
	}
	return all, err
}

// ready starts the informer if need be, and gives it until its deadline to list.
func (s *source) ready(ctx context.Context, namespace string) (*informer, *kindError) {
	s.mu.Lock()
	i := s.informers[namespace]
	started := i == nil
	if started {
		i = startInformer(s, namespace)
		s.informers[namespace] = i
	}
	impatient := s.impatient
	s.mu.Unlock()

	select {
	case <-i.settled:
		return i, i.unusable()
	default:
	}
	if now := time.Now(); now.After(impatient) && (started || now.Before(i.waitUntil)) {
		select {
		case <-i.settled:
		case <-ctx.Done():
		case <-s.client.ctx.Done():
		case <-time.After(i.waitUntil.Sub(now)):
			// Otherwise a silent API server would cost a wait for each namespace.
			s.mu.Lock()
			s.impatient = time.Now().Add(s.client.timing.retryMax)
			s.mu.Unlock()
		}
	}
	return i, i.unusable()
}

// stopNamespaced drops the informers that a working cluster-wide one makes redundant.
func (s *source) stopNamespaced() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.informers) == 1 {
		return
	}
	for namespace, i := range s.informers {
		if namespace != "" {
			i.stop()
			delete(s.informers, namespace)
		}
	}
}
