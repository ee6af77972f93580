package kube

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const rediscoverAfter = 10 * time.Minute

// locator finds the object that an event is about. It asks the API server each time: events are
// rare, and a UID for every cached object would cost more than its settings do.
type locator struct {
	client *Client
	served *lru.Cache[search, found]
}

// search is a label's kind, looked for in its known groups or in every group.
type search struct {
	label      string
	everywhere bool
}

type found struct {
	resources []resource
	at        time.Time
}

func newLocator(c *Client) *locator {
	return &locator{client: c, served: newLRU[search, found](128)}
}

// locate tries the label's known groups and then, for the unstructured source, all the others.
func (l *locator) locate(ctx context.Context, label string, key objectKey) (corev1.ObjectReference, error) {
	selector := fields.OneTermEqualSelector("metadata.name", key.name).String()
	failure := errors.New("the object does not exist")
	for _, everywhere := range []bool{false, true} {
		for _, res := range l.resources(ctx, search{label, everywhere}) {
			if res.namespaced != (key.namespace != "") {
				continue
			}
			// A list, because the official chart lets the controller list nodes but not get them.
			var uid string
			_, err := l.client.api.list(ctx, collection{resource: res, namespace: key.namespace}, selector,
				func(w *wireObject) { uid = w.Metadata.UID })
			if err != nil {
				failure = err
			} else if uid != "" {
				return corev1.ObjectReference{
					APIVersion: res.GroupVersion().String(), Kind: res.Kind,
					Namespace: key.namespace, Name: key.name, UID: types.UID(uid),
				}, nil
			}
		}
	}
	return corev1.ObjectReference{}, failure
}

func (l *locator) resources(ctx context.Context, s search) []resource {
	if f, ok := l.served.Get(s); ok && time.Since(f.at) < rediscoverAfter {
		return f.resources
	}
	var candidates []schema.GroupVersionKind
	var err error
	if s.everywhere {
		if candidates, err = l.client.api.inEveryGroup(ctx, s.label); err != nil {
			return nil
		}
	} else {
		candidates = l.client.kinds[s.label].candidates()
	}
	var resources []resource
	complete := true
	for _, gvk := range candidates {
		res, err := l.client.api.resolve(ctx, gvk)
		if err == nil {
			resources = append(resources, res)
		} else if !errors.Is(err, errNotServed) {
			complete = false
		}
	}
	// A broken aggregated API is common, and must not make every event search the cluster again.
	if complete || s.everywhere {
		l.served.Add(s, found{resources, time.Now()})
	}
	return resources
}
