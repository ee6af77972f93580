package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	eventQueue = 1024
	eventBurst = 25
	// The API server's limits in bytes, for events.k8s.io.
	maxMessage = 1024
	maxReason  = 128
)

type queuedEvent struct {
	label                 string
	key                   objectKey
	kind, reason, message string
	at                    time.Time
}

// Event queues an event of a type, Normal or Warning, for the object that the resource label names. It never blocks: the
// event is dropped when events are off or forbidden, the queue is full or the object is gone.
func (c *Client) Event(resource, eventType, reason, message string) {
	label, key, ok := parseLabel(resource)
	if !ok || c.queuedEvents == nil {
		return
	}
	select {
	case c.queuedEvents <- queuedEvent{
		label, key, eventType, truncate(cmp.Or(reason, eventType), maxReason), truncate(message, maxMessage), time.Now(),
	}:
	default:
		c.log.Debug("dropped a Kubernetes event: the queue is full", "resource", resource, "reason", reason)
	}
}

// truncate returns valid UTF-8 of at most limit bytes.
func truncate(s string, limit int) string {
	s = strings.ToValidUTF8(s, "?")
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len("...")], "") + "..."
}

// eventRights is what was learnt about creating events in one namespace.
type eventRights struct {
	core       bool // the core API worked where events.k8s.io did not
	quietUntil time.Time
}

// recorder sends the queued events. Only its own goroutine touches it.
type recorder struct {
	client   *Client
	locator  *locator
	instance string
	pace     *rate.Limiter
	rights   *lru.Cache[string, eventRights]
}

func newRecorder(c *Client) *recorder {
	pod, _ := os.Hostname()
	return &recorder{
		client:   c,
		locator:  newLocator(c),
		instance: truncate(cmp.Or(pod, component), maxReason),
		pace:     rate.NewLimiter(rate.Every(c.timing.eventEvery), eventBurst),
		rights:   newLRU[string, eventRights](4096),
	}
}

func (r *recorder) run() {
	ctx := r.client.ctx
	for {
		select {
		case <-ctx.Done():
			return
		case w := <-r.client.queuedEvents:
			if err := r.send(ctx, w); err != nil {
				r.client.log.Debug("cannot create a Kubernetes event",
					"kind", w.label, "namespace", w.key.namespace, "name", w.key.name, "error", err)
			}
		}
	}
}

func (r *recorder) send(ctx context.Context, w queuedEvent) error {
	namespace := cmp.Or(w.key.namespace, metav1.NamespaceDefault) // where a node's events go
	rights, _ := r.rights.Get(namespace)
	if time.Now().Before(rights.quietUntil) {
		return nil
	}
	if err := r.pace.Wait(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	subject, err := r.locator.locate(ctx, w.label, w.key)
	if err != nil {
		return err
	}

	for _, core := range []bool{rights.core, !rights.core} {
		err = r.create(ctx, namespace, core, subject, w)
		if err == nil {
			r.rights.Add(namespace, eventRights{core: core})
			r.client.eventsForbidden.CompareAndSwap(namespace, "")
		}
		if !apierrors.IsForbidden(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return err
		}
	}
	r.rights.Add(namespace, eventRights{quietUntil: time.Now().Add(r.client.timing.eventQuiet)})
	if was, _ := r.client.eventsForbidden.Swap(namespace).(string); was == "" {
		r.client.log.Warn(errEventsForbidden.Error(), "namespace", namespace)
	}
	return errEventsForbidden
}

var errEventsForbidden = errors.New("creating Kubernetes events is forbidden; grant the RBAC rule " +
	"{apiGroups: [events.k8s.io], resources: [events], verbs: [create]}, or set --no-kube-events")

// EventsErr says why objects do not get their events, or is nil.
func (c *Client) EventsErr() error {
	if namespace, _ := c.eventsForbidden.Load().(string); namespace != "" {
		return errEventsForbidden
	}
	return nil
}

func (r *recorder) create(
	ctx context.Context, namespace string, core bool, subject corev1.ObjectReference, w queuedEvent,
) error {
	meta := metav1.ObjectMeta{Namespace: namespace, GenerateName: component + "-"}
	version := eventsv1.SchemeGroupVersion
	var event any = eventsv1.Event{
		ObjectMeta:          meta,
		Regarding:           subject,
		Type:                w.kind,
		Action:              "Sync",
		Reason:              w.reason,
		Note:                w.message,
		EventTime:           metav1.NewMicroTime(w.at),
		ReportingController: component,
		ReportingInstance:   r.instance,
	}
	if core {
		version = corev1.SchemeGroupVersion
		event = corev1.Event{
			ObjectMeta:     meta,
			InvolvedObject: subject,
			Type:           w.kind,
			Reason:         w.reason,
			Message:        w.message,
			FirstTimestamp: metav1.NewTime(w.at),
			LastTimestamp:  metav1.NewTime(w.at),
			Count:          1,
			Source:         corev1.EventSource{Component: component},
		}
	}
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return r.client.api.rest.Post().AbsPath(apiPath(version)).Namespace(namespace).Resource("events").
		SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}
