package kube

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Question asks what has become of the object behind a record that is no longer wanted.
type Question struct {
	// Resource is the object, written like ingress/shop/web, and Host the name of the record.
	Resource, Host string
	// Since, if not zero, is the time from which an edit counts.
	Since time.Time
	// Sync is a time that stands for the sync. Its questions share the answers of the API server.
	Sync time.Time
	// Brief keeps to the cache, so the finding is never [NoAddress].
	Brief bool
}

// Finding is the first of these that is true of an object.
type Finding uint8

// The findings.
const (
	// CannotTell: it is of no known kind, or RBAC hides it.
	CannotTell Finding = iota
	// Unanswered: the API server has not said, and may later.
	Unanswered
	// Gone: it does not exist, or is being deleted.
	Gone
	// Edited: its spec, labels or annotations were seen to change.
	Edited
	// NoAddress: it takes its addresses from pods or nodes, and there are none.
	NoAddress
	// NamesHost: it spells out the host.
	NamesHost
	// LacksHost: it does not. A template may give it all the same.
	LacksHost
)

// evidence is what is kept of an object to judge the delete of its records.
type evidence struct {
	// content changes with spec, labels and annotations, and editedAt is when it was last seen to, in Unix nanoseconds.
	content  uint64
	editedAt int64
	// otherHosts has those of annotations under a prefix that we do not read, since the prefix may be what is wrong.
	otherHosts  []string
	addresses   addressSource
	terminating bool
}

var contentSeed = maphash.MakeSeed()

// contentOf takes an object's JSON. The API server spells equal values alike.
func contentOf(text []byte) uint64 {
	var parts struct {
		Metadata struct{ Labels, Annotations json.RawMessage }
		Spec     json.RawMessage
	}
	_ = json.Unmarshal(text, &parts) // its decoder reports what is wrong with the text
	return maphash.Bytes(contentSeed,
		slices.Concat(parts.Metadata.Labels, []byte{0}, parts.Metadata.Annotations, []byte{0}, parts.Spec))
}

func (o *object) addEvidence(w *wireObject) {
	o.content = w.content
	o.terminating = w.Metadata.DeletionTimestamp != ""
	o.addresses = addressSourceOf(w)
	for key, value := range w.Metadata.Annotations {
		if strings.HasSuffix(key, "/hostname") || strings.HasSuffix(key, "/internal-hostname") {
			o.otherHosts = append(o.otherHosts, slices.DeleteFunc(spelled(strings.Split(value, ",")), o.names)...)
		}
	}
}

// after returns the object as the successor of one that was cached, or of the zero value.
func (o object) after(old object) object {
	o.editedAt = old.editedAt
	if old.content != 0 && old.content != o.content {
		o.editedAt = time.Now().UnixNano()
	}
	return o
}

func (o *object) names(host string) bool {
	return slices.Contains(o.otherHosts, host) ||
		slices.ContainsFunc(o.offers, func(entry offer) bool { return has(entry.hosts, host) })
}

// Examine answers from the cache of the object's kind. Within the budget of direct requests, it asks whether a Service
// has pods or nodes, and looks again at an object that it would hold responsible: the controller's cache may be
// ahead of ours. It reads beyond --namespace, which may be the very filter that hides the object.
func (c *Client) Examine(ctx context.Context, q Question) Finding {
	label, key, ok := parseLabel(q.Resource)
	if !ok || key.namespace == "" {
		return CannotTell
	}
	seen, hidden := false, false // in some group of its kind
	for _, s := range c.sources[label] {
		cache, err := s.cacheFor(ctx, key.namespace)
		if err != nil && !err.forbidden && !err.notServed {
			return Unanswered
		}
		if err != nil {
			hidden = hidden || err.forbidden
			continue
		}
		if o, exists := cache.get(key); exists {
			return s.examine(ctx, key, o, q)
		}
		seen = true
	}
	if seen && !hidden {
		return Gone
	}
	return CannotTell
}

func (s *source) examine(ctx context.Context, key objectKey, o object, q Question) Finding {
	named := o.names(q.Host)
	switch {
	case o.terminating:
		return Gone
	case !q.Since.IsZero() && o.editedAt > q.Since.UnixNano():
		return Edited
	case q.Brief:
		named = named || o.addresses == podsOfHeadless && o.names(parentOf(q.Host))
	case o.addresses != itsOwn:
		if finding := s.examineService(ctx, key, o, q); finding != NamesHost {
			return finding
		}
		named = true
	}
	switch {
	case !named:
		return LacksHost
	case q.Brief || q.Since.IsZero():
		return NamesHost
	}
	return s.confirm(ctx, key, o, q.Sync)
}

// confirm goes by the cache if there is no budget left, or no answer.
func (s *source) confirm(ctx context.Context, key objectKey, cached object, sync time.Time) Finding {
	now, err := s.fetcher.current(ctx, key, sync)
	switch {
	case apierrors.IsNotFound(err) || err == nil && now.terminating:
		return Gone
	case err == nil && now.content != cached.content:
		return Edited
	}
	return NamesHost
}
