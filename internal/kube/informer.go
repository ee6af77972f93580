package kube

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// informer mirrors one kind in one namespace, or in all. It is the store of a client-go
// reflector. A shared informer would not do: once synced, it never says that it has lost touch.
type informer struct {
	source    *source
	namespace string
	stop      context.CancelFunc
	settled   chan struct{} // closed by the first list or the first failure
	settle    func()
	waitUntil time.Time

	mu      sync.RWMutex
	objects map[objectKey]object // nil until the first list
	offered offerIndex
	lostAt  time.Time  // when the cache was last known to be current; zero under a watch
	failure *kindError // why it is unlisted, or would be stale
	logged  string     // the failure last logged, until a watch opens
}

func startInformer(s *source, namespace string) *informer {
	ctx, stop := context.WithCancel(s.client.ctx)
	i := &informer{
		source:    s,
		namespace: namespace,
		stop:      stop,
		settled:   make(chan struct{}),
		waitUntil: time.Now().Add(s.client.timing.syncWait),
		failure: s.errorf(namespace,
			"the API server has not finished listing them; if this lasts, check the network path to it"),
	}
	i.settle = sync.OnceFunc(func() { close(i.settled) })
	s.client.spawn(func() { i.run(ctx) })
	return i
}

// unusable returns why the cache must not be served, or nil.
func (i *informer) unusable() *kindError {
	i.mu.RLock()
	defer i.mu.RUnlock()
	if i.objects != nil && (i.lostAt.IsZero() || time.Since(i.lostAt) < i.source.client.timing.staleAfter) {
		return nil
	}
	return i.failure
}

func (i *informer) get(key objectKey) (object, bool) {
	i.mu.RLock()
	defer i.mu.RUnlock()
	o, ok := i.objects[key]
	return o, ok
}

func (i *informer) run(ctx context.Context) {
	t := i.source.client.timing
	delay := t.retryMin
	for {
		began := time.Now()
		i.listAndWatch(ctx)
		if time.Since(began) > t.staleAfter {
			delay = t.retryMin
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(delay, 0.25)):
		}
		if i.namespace != "" && i.source.retries.Wait(ctx) != nil {
			return
		}
		delay = min(2*delay, t.retryMax)
	}
}

// listAndWatch returns when the reflector can go on only by listing again.
func (i *informer) listAndWatch(ctx context.Context) {
	res, err := i.source.resolve(ctx)
	if err != nil {
		i.fail(ctx, res, err)
		return
	}
	lw := listWatch{i, i.source.collection(res, i.namespace)}
	reflector := cache.NewReflectorWithOptions(lw, &revision{}, i, cache.ReflectorOptions{Name: res.plural})
	if err := reflector.ListAndWatchWithContext(ctx); err != nil {
		i.fail(ctx, res, err)
	}
}

func (i *informer) fail(ctx context.Context, res resource, err error) {
	if ctx.Err() != nil {
		return
	}
	s := i.source
	failure := s.explain(i.namespace, res, err)
	if failure.notServed {
		s.resolved.Store(nil) // another version may have replaced it
	}
	// Neither is a fault in itself: namespaced rights, and a kind served in only one of its groups.
	expected := failure.notServed || failure.forbidden && i.namespace == ""

	i.mu.Lock()
	if i.objects != nil {
		failure.text = "the cache may be stale: " + failure.text
	}
	news := i.logged != failure.text
	i.failure, i.logged = failure, failure.text
	i.mu.Unlock()
	i.settle()

	level := slog.LevelDebug
	if news && !expected {
		level = slog.LevelWarn
	}
	s.client.log.Log(ctx, level, "cannot watch Kubernetes objects",
		"kind", s.gvk.GroupKind().String(), "namespace", i.namespace, "error", err)
}

// watching records that a watch has opened or ended.
func (i *informer) watching(open bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if open {
		i.lostAt, i.logged, i.failure = time.Time{}, "", i.watchLost()
	} else if i.lostAt.IsZero() {
		i.lostAt = time.Now()
	}
}

func (i *informer) watchLost() *kindError {
	return i.source.errorf(i.namespace, "the watch is broken, so the cache may be stale; check the API server's health")
}

// Add, Update, Delete, Replace and Resync implement cache.ReflectorStore.

func (i *informer) Add(obj any) error { return i.Update(obj) }

func (i *informer) Update(obj any) error {
	r := obj.(*revision)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.offered.replace(r.key, i.objects[r.key].offers, r.object.offers)
	i.objects[r.key] = r.object.after(i.objects[r.key])
	return nil
}

func (i *informer) Delete(obj any) error {
	key := obj.(*revision).key
	i.mu.Lock()
	defer i.mu.Unlock()
	i.offered.replace(key, i.objects[key].offers, nil)
	delete(i.objects, key)
	return nil
}

func (i *informer) Replace(list []any, _ string) error {
	objects, offered := make(map[objectKey]object, len(list)), offerIndex{}
	for _, obj := range list {
		r := obj.(*revision)
		old, _ := i.get(r.key)
		objects[r.key] = r.object.after(old)
		offered.replace(r.key, nil, r.object.offers)
	}
	i.mu.Lock()
	i.objects, i.offered, i.lostAt, i.failure = objects, offered, time.Now(), i.watchLost()
	i.mu.Unlock()
	i.settle()
	return nil
}

func (i *informer) Resync() error { return nil }

// listWatch feeds a reflector with trimmed objects.
type listWatch struct {
	informer   *informer
	collection collection
}

// IsWatchListSemanticsUnSupported turns streamed lists off, because their back-off in client-go
// v0.35 ignores the context and hides the failure.
func (listWatch) IsWatchListSemanticsUnSupported() bool { return true }

// ListWithContext ignores the reflector's options, under which the API server would not page.
func (lw listWatch) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	s := lw.informer.source
	list := new(internalversion.List)
	version, err := s.client.api.list(ctx, lw.collection, "", func(w *wireObject) {
		list.Items = append(list.Items, s.keep(w))
	})
	if err != nil {
		return nil, err
	}
	list.ResourceVersion = version
	return list, nil
}

func (lw listWatch) WatchWithContext(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	i := lw.informer
	decoder, err := i.source.client.api.watch(ctx, lw.collection, opts, i.source.keep)
	if err != nil {
		i.fail(ctx, lw.collection.resource, err) // the reflector retries some without returning
		return nil, err
	}
	i.watching(true)
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return trackedWatch{watch.NewStreamWatcher(decoder, reporter), i}, nil
}

// List and Watch complete cache.ListerWatcher. The reflector calls the forms with a context.

func (lw listWatch) List(opts metav1.ListOptions) (runtime.Object, error) {
	return lw.ListWithContext(lw.informer.source.client.ctx, opts)
}

func (lw listWatch) Watch(opts metav1.ListOptions) (watch.Interface, error) {
	return lw.WatchWithContext(lw.informer.source.client.ctx, opts)
}

// trackedWatch tells the informer when it ends. The reflector stops every watch, however it ended.
type trackedWatch struct {
	watch.Interface
	informer *informer
}

func (w trackedWatch) Stop() {
	w.informer.watching(false)
	w.Interface.Stop()
}
