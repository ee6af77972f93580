package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// Ref identifies an endpoint. Resource is its resource label; the rest is as the controller sent it.
type Ref struct {
	Resource, DNSName, RecordType, SetIdentifier string
	// Targets has one on each line, if they may have been merged from several objects. Otherwise it is "".
	Targets string
}

// Settings returns the aws/* properties that the controller would have given the in-tree
// provider for the endpoint, such as "aws/weight", with their values as written. The map is nil
// when there are none; it is shared, and must not be modified.
//
// An error means that the settings are unknown, not that there are none. But a [MergedError] comes
// with them, and so does the error of a cache that may have missed a change. Its text names the fix
// and stays the same while the cause does. Only the first calls for a kind, and a few for objects
// that are not cached yet, wait for the API server.
func (c *Client) Settings(ctx context.Context, ref Ref) (map[string]string, error) {
	label, key, ok := parseLabel(ref.Resource)
	sources := c.sources[label]
	switch {
	case !ok && ref.SetIdentifier != "":
		return nil, errNoLabel // it is routed, by settings that cannot be found
	case !ok || len(sources) == 0:
		return nil, nil
	case key.namespace == "" && sources[0].from == annotations:
		return nil, nil // those kinds are namespaced, so this is the unstructured source's namesake
	case c.ctx.Err() != nil:
		return nil, errClosed
	case len(c.namespaces) > 0 && !c.namespaces[key.namespace]:
		return nil, sources[0].errorf(key.namespace,
			"--namespace leaves it out; give the sidecar the controller's namespaces")
	}

	// A label may stand for several groups. The controller has our rights, so it cannot have read
	// one that is forbidden or not served; any other failure may hide the object that it did read.
	var excluded *kindError
	caches := make([]*informer, 0, 2)
	for _, s := range sources {
		cache, err := s.cacheFor(ctx, key.namespace)
		switch {
		case err == nil:
			caches = append(caches, cache)
		case !err.forbidden && !err.notServed:
			return nil, err
		case excluded == nil || excluded.notServed && err.forbidden:
			excluded = err
		}
	}
	if len(caches) == 0 {
		return nil, excluded
	}

	own, found, err := agreed(caches, ref, func(i *informer) (object, bool) { return i.get(key) })
	if !found {
		own, found, err = agreed(caches, ref, func(i *informer) (object, bool) {
			return i.source.fetcher.get(ctx, key)
		})
	}
	switch {
	case err != nil:
		return nil, err
	case found && ref.Targets != "":
		return own.settings, cmp.Or(checkMerge(ctx, caches, ref, own), checkCurrent(caches, ref, own))
	case found:
		return own.settings, checkCurrent(caches, ref, own)
	case excluded != nil && excluded.forbidden:
		return nil, excluded
	}
	if behind := slices.IndexFunc(caches, (*informer).isBehind); behind >= 0 {
		return nil, caches[behind].watchLost()
	}
	return nil, fmt.Errorf("cannot find %s, or this endpoint in it, as %s: a recent change settles by the next sync; "+
		"otherwise check that the sidecar and the controller read the same cluster and kind, %s",
		ref.Resource, caches[0].source.gvk.GroupKind(), workaround)
}

// checkCurrent returns an error if the cache has lost its watch, and the object in it lacks the endpoint's
// host. The edit that has added the host may have named its zone too.
func checkCurrent(caches []*informer, ref Ref, own object) error {
	behind := slices.IndexFunc(caches, (*informer).isBehind)
	if behind < 0 || ref.DNSName == "" {
		return nil
	}
	host := canonicalName(ref.DNSName)
	if slices.ContainsFunc(own.offers, func(o offer) bool { return has(o.hosts, host) }) {
		return nil
	}
	return caches[behind].watchLost()
}

// agreed reads the object in each group, and returns the first, with the
// endpoint's settings, if all that have it agree.
func agreed(caches []*informer, ref Ref, read func(*informer) (object, bool)) (object, bool, error) {
	var first *source
	var own object
	for _, cache := range caches {
		o, ok := read(cache)
		if !ok {
			continue
		}
		these, ok := o.settingsFor(cache.source.from, ref)
		switch {
		case !ok:
		case first == nil:
			first, own = cache.source, o
			own.settings = these
		case !maps.Equal(own.settings, these):
			return object{}, true, fmt.Errorf("%s exists in both %s and %s with different aws-* annotations: make "+
				"them equal, delete one, %s",
				ref.Resource, first.gvk.Group, cache.source.gvk.Group, workaround)
		}
	}
	return own, first != nil, nil
}
