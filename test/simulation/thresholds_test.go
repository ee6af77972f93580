package simulation

// This file is the checker's own reading of when the deletion guard must hold a sync's deletes.

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"
)

// request is one apply of a controller, with bounds on what its sidecar can have counted.
type request struct {
	*process
	at        time.Time
	sync      int
	adjusts   int // how many times the process had been told what is wanted
	firstSend int
	wishes    map[string]wish
	// asked has the deletes that are surely of a record that counts, and that has no mark, edit or approval.
	// Those in drops are at a name where nothing is wanted, so none is a replacement.
	asked, drops map[place]standing
	// The cluster has at least least and at most most names. It loses at least losing, and is left with at most left.
	least, most, losing, left census
	// stands is set if an unwanted record surely has a stamp that is not approved, and accepts if a delete may be approved.
	stands, accepts bool
	// informed is set if the process can believe nothing but the truth, and has no earlier work under way.
	informed bool
	// impatient is set if the applies of the process have failed for so long that no write waits for another.
	impatient bool
}

// census holds names by scope.
type census map[string]map[string]bool

func (c census) add(name string, scopes []string) {
	for _, scope := range scopes {
		if c[scope] == nil {
			c[scope] = map[string]bool{}
		}
		c[scope][name] = true
	}
}

func (t thresholds) scopes(zone, namespace string) []string {
	scopes := []string{"all"}
	if t.byZone {
		scopes = append(scopes, "zone "+zone)
	}
	if t.byNamespace {
		scopes = append(scopes, "namespace "+namespace)
	}
	return scopes
}

func (t thresholds) arePassed(lost, of int) bool { return lost > t.names && lost*100 > of*t.percent }

func (w *world) newRequest(p *process, deletes []*endpoint.Endpoint) *request {
	r := &request{
		process: p, at: time.Now(), sync: p.syncs, adjusts: p.adjusts, firstSend: len(w.sends), wishes: p.asked[p.syncs],
		asked: map[place]standing{}, drops: map[place]standing{}, least: census{}, most: census{}, losing: census{}, left: census{},
		informed: !p.overran[p.syncs-1], impatient: time.Since(p.failingSince) >= patience,
	}
	if len(deletes) == 0 {
		return r
	}
	deleted := map[key]bool{}
	for _, ep := range deletes {
		deleted[key{ep.DNSName, ep.RecordType, ep.SetIdentifier}] = true
	}
	beliefs := w.beliefs(p)
	for at, b := range beliefs {
		if deleted[at.key] && slices.ContainsFunc(b, func(s standing) bool { return !every(strings.Fields(s.holds), p.awaits) }) {
			p.approvedKeys[at.key] = true
		}
		r.accepts = r.accepts || deleted[at.key] && p.approvedKeys[at.key]
	}
	for at, b := range beliefs {
		r.count(at, b, deleted[at.key])
	}
	for scope, names := range r.most {
		r.left[scope] = maps.Clone(names)
		maps.DeleteFunc(r.left[scope], func(name string, _ bool) bool { return r.losing[scope][name] })
	}
	for name, wish := range r.wishes {
		for _, zone := range w.zonesOf(wish) {
			r.left.add(name, p.guard.scopes(zone, wish.inNamespace()))
		}
	}
	return r
}

func (r *request) count(at place, b belief, deleted bool) {
	name, s := at.key.name, b.sure()
	for _, maybe := range those(b, func(s standing) bool { return s.counts }) {
		r.most.add(name, r.guard.scopes(at.zone, maybe.namespace))
	}
	r.informed = r.informed && len(b) == 1
	r.stands = r.stands || !r.wishes[name].hasKey(r.spec, at.key) && slices.ContainsFunc(strings.Fields(s.holds), r.awaits)
	if !s.counts {
		return
	}
	scopes := r.guard.scopes(at.zone, s.namespace)
	if r.least.add(name, scopes); !deleted || s.kept || s.edited || s.holds != "" || r.approvedKeys[at.key] {
		return
	}
	if r.asked[at] = s; r.wishes[name].kind == "" {
		r.drops[at] = s
		r.losing.add(name, scopes)
	}
}

// peak is how many names a scope had, at least, in a sync that went on to delete one of them.
type peak struct {
	*request
	scope string
	// shown is the version of the zone that the delete left.
	shown *state
}

// binds reports whether a later request must know of the peak. Another process can know only what it has read.
func (k peak) binds(r *request) bool {
	if r.at.Sub(k.at) >= r.guard.window || k.process == r.process {
		return r.at.Sub(k.at) < r.guard.window
	}
	return !k.impatient && r.scanned[k.shown.zone] &&
		every(r.reads, func(page read) bool { return page.zone != k.shown.zone || !page.since.Before(k.shown.since) })
}

// ground is why deletes must be held.
type ground string

const (
	tooMany            ground = "one sync deletes too many"
	further            ground = "another hold stands"
	shrunk             ground = "too many have gone within the window"
	shrunkSinceRestart ground = "too many have gone within the window, some before a restart"
	asReported         ground = "it was reported as held"
)

// ground says why the drops must be held, or returns "" if they need not surely be.
func (r *request) ground(peaks []peak) ground {
	for scope, names := range r.losing {
		if r.guard.arePassed(len(names), len(r.most[scope])) {
			return tooMany
		}
	}
	if r.stands {
		return further
	}
	passed := those(peaks, func(k peak) bool {
		had := len(k.least[k.scope])
		return len(r.losing[k.scope]) > 0 && k.binds(r) && r.guard.arePassed(had-len(r.left[k.scope]), had)
	})
	switch {
	case len(passed) == 0:
		return ""
	case slices.ContainsFunc(passed, func(k peak) bool { return k.process == r.process }):
		return shrunk
	}
	return shrunkSinceRestart
}
