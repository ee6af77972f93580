package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Every source of the controller merges the targets of its objects that share a name, a type and a set identifier,
// CNAMEs aside. The result has the label and the settings of one of them. This file finds the others.

// Part is an object that has given an endpoint targets, and the zone that it names, as written, or "".
type Part struct{ Resource, Zone string }

// MergedError says that an endpoint has the targets of objects that spell their zone differently.
// It comes with the settings of the object in the endpoint's label, which are known.
type MergedError struct {
	// Parts is sorted.
	Parts []Part
}

func (e *MergedError) Error() string { return fmt.Sprint("the targets are merged from ", e.Parts) }

// offerIndex finds the objects that have a host or, of those that spell out none, a target.
type offerIndex map[string][]objectKey

func (o offer) indexedBy() []string {
	if len(o.hosts) > 0 {
		return o.hosts
	}
	return o.targets
}

// replace takes out what an object had, and puts in what it has.
func (x offerIndex) replace(key objectKey, had, has []offer) {
	for _, o := range had {
		for _, text := range o.indexedBy() {
			x[text] = slices.DeleteFunc(x[text], func(k objectKey) bool { return k == key })
			if len(x[text]) == 0 {
				delete(x, text)
			}
		}
	}
	for _, o := range has {
		for _, text := range o.indexedBy() {
			if keys := x[text]; len(keys) == 0 || keys[len(keys)-1] != key {
				x[text] = append(keys, key)
			}
		}
	}
}

// candidate is an offer that may be part of an endpoint.
type candidate struct {
	Part
	targets []string
}

func (i *informer) candidates(label string, ref Ref, targets []string) (found []candidate) {
	i.mu.RLock()
	defer i.mu.RUnlock()
	host := canonicalName(ref.DNSName)
	for _, text := range append([]string{host}, targets...) {
		for _, key := range i.offered[text] {
			for _, o := range i.objects[key].offers {
				if o.setIdentifier == ref.SetIdentifier && (len(o.hosts) == 0 || slices.Contains(o.hosts, host)) {
					found = append(found, candidate{
						Part{label + "/" + key.namespace + "/" + key.name, o.zone}, o.targets,
					})
				}
			}
		}
	}
	return found
}

// isBehind reports whether the informer has gone without a watch for longer than it takes to renew one.
func (i *informer) isBehind() bool {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return !i.lostAt.IsZero() && time.Since(i.lostAt) > i.source.client.timing.retryMin
}

// everywhere returns the caches of all the namespaces that the controller reads, and why they may lack an object.
func (i *informer) everywhere(ctx context.Context) (caches []*informer, unseen error) {
	namespaces := i.source.client.namespaces
	if len(namespaces) == 0 {
		caches = []*informer{i}
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		if cache, err := i.source.cacheFor(ctx, namespace); err == nil {
			caches = append(caches, cache)
		} else if !err.forbidden {
			unseen = err
		}
	}
	if behind := slices.IndexFunc(caches, (*informer).isBehind); behind >= 0 {
		unseen = caches[behind].watchLost()
	}
	return caches, unseen
}

// offerFor returns what the object has given the endpoint. Of a DNSEndpoint's entries the first counts.
func (o object) offerFor(from origin, ref Ref, targets []string) offer {
	host := canonicalName(ref.DNSName)
	for _, entry := range o.offers {
		matches := entry.setIdentifier == ref.SetIdentifier && slices.Contains(entry.hosts, host)
		if from == annotations || matches && (len(entry.targets) == 0 || shareAny(entry.targets, targets)) {
			return entry
		}
	}
	return offer{}
}

func shareAny(these, sorted []string) bool {
	return slices.ContainsFunc(these, func(text string) bool { return has(sorted, text) })
}

func has(sorted []string, text string) bool {
	_, found := slices.BinarySearch(sorted, text)
	return found
}

// checkMerge returns a [MergedError] if the endpoint has a target from an object with another zone than its own.
// To share the host is not enough: the controller's filters may hide that object, as from one of two installations.
func checkMerge(ctx context.Context, caches []*informer, ref Ref, own object) error {
	label, _, _ := parseLabel(ref.Resource)
	targets := spelled(strings.Split(ref.Targets, "\n"))
	mine := own.offerFor(caches[0].source.from, ref, targets)
	// foreign has the targets that no object with the endpoint's own zone explains.
	zone, foreign := mine.zone, except(targets, mine.targets)
	if len(foreign) == 0 {
		return nil
	}
	var candidates []candidate
	var unseen error
	for _, cache := range caches {
		all, err := cache.everywhere(ctx)
		unseen = cmp.Or(unseen, err)
		for _, i := range all {
			candidates = append(candidates, i.candidates(label, ref, targets)...)
		}
	}
	for _, c := range candidates {
		if c.Zone == zone {
			foreign = except(foreign, c.targets)
		}
	}
	unexplained := foreign
	for _, c := range candidates {
		unexplained = except(unexplained, c.targets)
	}

	var parts []Part
	for _, c := range candidates {
		if c.Zone != zone && (shareAny(c.targets, foreign) || len(c.targets) == 0 && len(unexplained) > 0) {
			parts = append(parts, c.Part)
		}
	}
	if len(parts) > 0 {
		parts = append(parts, Part{ref.Resource, zone})
		slices.SortFunc(parts, func(a, b Part) int {
			return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Zone, b.Zone))
		})
		return &MergedError{slices.Compact(parts)}
	}
	if len(unexplained) > 0 {
		return unseen // they may be those of an object that the cache lacks
	}
	return nil
}

func except(these, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(these), func(text string) bool { return has(sorted, text) })
}
