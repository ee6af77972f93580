package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"
)

// This file is the checker's own reading of when the deletion guard must hold a sync's deletes.

// request is one apply of a controller, with bounds on what its sidecar can have counted.
type request struct {
	*process
	at        time.Time
	sync      int
	adjusts   int // how many times the process had been told what is wanted
	firstSend int
	wishes    map[string]wish
	// asked has the deletes that are surely of a record that counts, and that has no mark, edit or approval.
	// Those in drops are at a name where nothing is wanted, so none is a replacement. Those in fresh are under no hold yet.
	asked, drops, fresh map[place]standing
	// The cluster has at least least and at most most names. It loses at least losing, and is left with at most left.
	least, most, losing, left census
	// accepts is set if a delete may be approved.
	accepts bool
	// informed is set if the process can believe nothing but the truth, and has no earlier work under way.
	informed bool
	// impatient is set if the applies of the process have failed for so long that no write waits for another.
	impatient bool
}

// census holds names by scope. Each set identifier makes a name of its own.
type census map[string]map[key]bool

func (c census) add(k key, scopes []string) {
	for _, scope := range scopes {
		if c[scope] == nil {
			c[scope] = map[key]bool{}
		}
		c[scope][key{name: k.name, id: k.id}] = true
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
		asked: map[place]standing{}, drops: map[place]standing{}, fresh: map[place]standing{},
		least: census{}, most: census{}, losing: census{}, left: census{},
		informed: !p.overran[p.syncs-1], impatient: time.Since(p.failingSince) >= patience,
	}
	deleted := map[key]bool{}
	for _, ep := range deletes {
		deleted[key{ep.DNSName, ep.RecordType, ep.SetIdentifier}] = true
	}
	beliefs, c := w.beliefs(p), w.members[p.name]
	for at, b := range beliefs {
		if slices.ContainsFunc(b, func(s standing) bool { return !every(strings.Fields(s.holds), p.awaits) }) {
			p.approvedKeys[at.key] = true
		}
		// An approved id may also be that of a hold which only the journal has.
		if c.dropped[at.key] && p.journalOf != "" && len(c.approveFlag) > 0 {
			p.approvedKeys[at.key] = true
		}
		r.accepts = r.accepts || p.approvedKeys[at.key]
	}
	for at, b := range beliefs {
		r.count(at, b, deleted[at.key], c.dropped[at.key])
	}
	maps.Copy(c.dropped, deleted)
	for _, wish := range r.wishes {
		for _, zone := range w.zonesOf(wish) {
			for _, s := range wish.sets(p.spec) {
				r.left.add(keyOf(s), p.guard.scopes(zone, wish.inNamespace()))
			}
		}
	}
	return r
}

func (r *request) count(at place, b belief, deleted, before bool) {
	s, unwanted := b.sure(), deleted && r.wishes[at.key.name].kind == ""
	for _, maybe := range those(b, func(s standing) bool { return s.counts && !s.kept }) {
		r.most.add(at.key, r.guard.scopes(at.zone, maybe.namespace))
		if !unwanted || len(b) > 1 {
			r.left.add(at.key, r.guard.scopes(at.zone, maybe.namespace))
		}
	}
	r.informed = r.informed && len(b) == 1
	if !s.counts || s.kept {
		return
	}
	scopes := r.guard.scopes(at.zone, s.namespace)
	if !before {
		r.least.add(at.key, scopes)
	}
	if !deleted || s.edited || s.holds != "" || r.approvedKeys[at.key] {
		return
	}
	if r.asked[at] = s; !unwanted {
		return
	}
	if r.drops[at] = s; !before {
		r.fresh[at] = s
		r.losing.add(at.key, scopes)
	}
}

// shift is a record that a sidecar of the cluster has deleted, released or stamped for a request, or else made its own.
type shift struct {
	*request
	key    key
	scopes []string
	came   bool
	landed time.Time
}

// ground is why deletes must be held.
type ground string

const (
	tooMany            ground = "one sync deletes too many"
	shrunk             ground = "too many have gone within the window"
	shrunkSinceRestart ground = "too many have gone within the window, some before a restart"
	asReported         ground = "it was reported as held"
)

// ground says why the fresh drops in a scope must be held, or returns "" if they need not surely be.
func (r *request) ground(scope string, shifts []shift) (why ground) {
	if r.guard.arePassed(len(r.losing[scope]), len(r.most[scope])) {
		return tooMany
	}
	for i, first := range slices.Backward(shifts) {
		switch {
		case first.came:
		case r.at.Sub(first.at) >= r.guard.window || first.process != r.process && r.journalOf == "":
			return ""
		case !r.hasShrunk(scope, first.request, shifts[i:], shifts):
		case first.process == r.process:
			return shrunk
		default:
			return shrunkSinceRestart
		}
	}
	return ""
}

// hasShrunk compares what has surely gone since an earlier request with what may have come.
func (r *request) hasShrunk(scope string, then *request, since, all []shift) bool {
	went, came := census{scope: maps.Clone(r.losing[scope])}, census{}
	for _, s := range since {
		if !s.came {
			went.add(s.key, s.scopes)
		}
	}
	for _, s := range all {
		if s.came && !s.landed.Before(then.at.Add(-longestWait)) {
			came.add(s.key, []string{scope})
		}
	}
	lost := 0
	for name := range went[scope] {
		if then.least[scope][name] && !r.left[scope][name] && !came[scope][name] {
			lost++
		}
	}
	for name := range r.left[scope] {
		if !then.least[scope][name] || !r.least[scope][name] || came[scope][name] {
			lost--
		}
	}
	return r.guard.arePassed(lost, lost+len(r.left[scope]))
}
