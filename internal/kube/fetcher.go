package kube

import (
	"context"
	"errors"
	"sync"
	"time"
)

const fetchesPerWindow = 25

var errNoBudget = errors.New("the direct requests for this kind are used up for now")

// fetcher asks the API server what the caches cannot say, as of objects that the controller's informer has seen
// before ours. Each window allows a number of requests and a total time for them, so that neither
// many misses nor a slow API server can hold up a sync.
type fetcher struct {
	source *source

	mu       sync.Mutex // held across the request: concurrent callers share its answer
	ends     time.Time
	spent    time.Duration
	requests int
	// answers is kept until the window ends. It has nil for an object that could not be had.
	answers map[objectKey]*object
	// objects and pods, the backends of Services, are kept for one sync, since an object may have many names.
	sync    time.Time
	objects map[objectKey]reply[object]
	pods    map[objectKey]reply[[]string]
}

type reply[T any] struct {
	value T
	err   error
}

func newFetcher(s *source) *fetcher { return &fetcher{source: s} }

func (f *fetcher) lock() {
	f.mu.Lock()
	if now := time.Now(); now.After(f.ends) {
		f.ends = now.Add(f.source.client.timing.fetchWindow)
		f.spent = 0
		f.requests = 0
		f.answers = map[objectKey]*object{}
	}
}

func (f *fetcher) lockFor(sync time.Time) {
	f.lock()
	if !f.sync.Equal(sync) || f.pods == nil {
		f.sync = sync
		f.objects = map[objectKey]reply[object]{}
		f.pods = map[objectKey]reply[[]string]{}
	}
}

// request makes one if the budget allows. The caller holds the lock.
func (f *fetcher) request(ctx context.Context, send func(context.Context) error) error {
	c := f.source.client
	if f.requests >= fetchesPerWindow || f.spent >= c.timing.fetchTime || ctx.Err() != nil {
		return errNoBudget
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(withKlog(ctx, c.log), c.timing.fetchTime-f.spent)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	err := send(ctx)
	f.requests, f.spent = f.requests+1, f.spent+time.Since(began)
	if err != nil {
		c.log.Debug("a direct request to Kubernetes has failed", "kind", f.source.gvk.GroupKind().String(),
			"error", err)
	}
	return err
}

// get returns an object as it was at some time in this window.
func (f *fetcher) get(ctx context.Context, key objectKey) (object, bool) {
	f.lock()
	defer f.mu.Unlock()
	if _, asked := f.answers[key]; !asked {
		if o, err := f.fetch(ctx, key); err == nil {
			f.answers[key] = &o
		} else if !errors.Is(err, errNoBudget) {
			f.answers[key] = nil
		}
	}
	if f.answers[key] == nil {
		return object{}, false
	}
	return *f.answers[key], true
}

// current returns an object as it was at some time in a sync.
func (f *fetcher) current(ctx context.Context, key objectKey, sync time.Time) (object, error) {
	f.lockFor(sync)
	defer f.mu.Unlock()
	r, asked := f.objects[key]
	if !asked {
		r.value, r.err = f.fetch(ctx, key)
	}
	if !errors.Is(r.err, errNoBudget) {
		f.objects[key] = r
	}
	return r.value, r.err
}

func (f *fetcher) fetch(ctx context.Context, key objectKey) (o object, _ error) {
	s := f.source
	err := f.request(ctx, func(ctx context.Context) error {
		res, err := s.resolve(ctx)
		if err != nil {
			return err
		}
		w, err := s.client.api.get(ctx, s.collection(res, key.namespace), key.name)
		if err == nil {
			o = s.keep(w).object
		}
		return err
	})
	return o, err
}

// backends is [api.listBackends], asked once in a sync.
func (f *fetcher) backends(
	ctx context.Context, service objectKey, from addressSource, sync time.Time,
) ([]string, error) {
	f.lockFor(sync)
	defer f.mu.Unlock()
	if from == allNodes {
		service = objectKey{}
	}
	r, asked := f.pods[service]
	if !asked {
		r.err = f.request(ctx, func(ctx context.Context) (err error) {
			r.value, err = f.source.client.api.listBackends(ctx, service, from)
			return err
		})
	}
	if !errors.Is(r.err, errNoBudget) {
		f.pods[service] = r
	}
	return r.value, r.err
}
