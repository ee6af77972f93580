package simulation

// A stamp binds whoever reads it, but only once it has landed. This file demands holds whether they were stamped or not.

import (
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/external-dns/endpoint"
)

const (
	unheld        offence = "durable: delete not held"
	holdForgotten offence = "durable: hold lost in a restart"
	pastForgotten offence = "durable: window lost in a restart"
)

// patience is how long new names wait for the stamps of a hold that no journal has.
const patience = 5 * time.Minute

// promise says that a cluster will not delete or release a record until that is approved, or wanted again.
type promise struct {
	ground
	// made is the request that it was made for, and renewed the latest that asked for the delete.
	made, renewed *request
	// lasting is set while the wishes have stayed as they were.
	lasting bool
	// journalled is set once a sidecar with a journal has reported the hold.
	journalled bool
	// unstored is set once a restart has found the hold stored nowhere, and begun on other wishes.
	unstored bool
}

// duties is what the checker demands of a cluster's guard, through all its processes.
type duties struct {
	promises map[place]*promise
	shifts   []shift
	// dropped has the records whose delete has been asked for since they were last wanted.
	dropped map[key]bool
	// upsets has the batches that changed the cluster's records in a way that its guard did not choose.
	upsets                    []upset
	firstDelete, lastApproved time.Time
}

func newDuties() duties { return duties{promises: map[place]*promise{}, dropped: map[key]bool{}} }

// upset has no time of sending if it was not a sidecar of the cluster that sent it in good order.
type upset struct{ sent, landed time.Time }

// requests is what one process has been asked.
type requests struct {
	adjusts int
	latest  *request
	// failingSince is the start of the first apply since the last that succeeded.
	failingSince time.Time
}

// endPromises ends the promises for a record in every zone.
func (d *duties) endPromises(k key) {
	maps.DeleteFunc(d.promises, func(at place, _ *promise) bool { return at.key == k })
}

// noteWishes ends the promises and the approvals of the records that are wanted again.
func (w *world) noteWishes(p *process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.adjusts++
	wanted := func(k key) bool { return p.asked[p.syncs][k.name].hasKey(p.spec, k) }
	maps.DeleteFunc(p.approvedKeys, func(k key, _ bool) bool { return wanted(k) })
	maps.DeleteFunc(w.members[p.name].dropped, func(k key, _ bool) bool { return wanted(k) })
	maps.DeleteFunc(w.members[p.name].promises, func(at place, _ *promise) bool { return wanted(at.key) })
}

// noteRequest renews the promises that still bind, and makes those that the thresholds call for.
func (w *world) noteRequest(p *process, deletes []*endpoint.Endpoint) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !p.isGuarded() {
		return
	}
	if p.failingSince.IsZero() {
		p.failingSince = time.Now()
	}
	c, r := w.members[p.name], w.newRequest(p, deletes)
	if p.latest = r; len(deletes) > 0 && c.firstDelete.IsZero() {
		c.firstDelete = r.at
	}
	if r.accepts { // the operator has accepted the smaller size
		c.shifts = nil
	}
	for at, given := range c.promises {
		given.lasting = given.lasting && maps.Equal(given.made.wishes, r.wishes)
		switch _, asked := r.asked[at]; {
		case given.journalled && !p.approvedKeys[at.key]:
			if asked && given.renewed.process != p {
				w.counts.accidents.carried++
			}
			given.renewed = r
		case asked && given.renewed.process == p && given.renewed.adjusts == r.adjusts-1:
			given.renewed = r
		case asked && given.renewed.process != p && c.outlastsRestart(given, r):
			_, began := given.made.fresh[at]
			given.renewed, given.unstored = r, !began && p.journalOf == ""
			w.counts.accidents.carried++
		default:
			delete(c.promises, at)
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(r.losing)) {
		if why := r.ground(scope, c.shifts); why != "" {
			w.promise(r, why, func(at place) bool {
				s, fresh := r.fresh[at]
				return fresh && slices.Contains(r.guard.scopes(at.zone, s.namespace), scope)
			})
		}
	}
}

// outlastsRestart reports whether a new process has all that the promise was made on: the same wishes and approvals, true reads, no
// earlier delete that only a journal would tell of, and no change to the cluster's records but those that its guard let through since.
func (c *cluster) outlastsRestart(given *promise, r *request) bool {
	since := given.made.at
	return given.lasting && given.made.informed && r.informed && c.lastApproved.Before(since) &&
		(given.ground == tooMany || c.guard.window == 0 || c.firstDelete.Equal(since)) &&
		!slices.ContainsFunc(c.upsets, func(u upset) bool { return u.sent.Before(since) && u.landed.After(since) })
}

func (w *world) noteApplied(p *process, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		p.failingSince = time.Time{}
	}
}

// noteReported takes the sidecar at its word, for the deletes of the sync that has just ended.
func (w *world) noteReported(p *process, held map[string][]key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r := p.latest; r != nil && r.sync == p.syncs {
		keys := slices.Concat(slices.Collect(maps.Values(held))...)
		w.promise(r, asReported, func(at place) bool { return slices.Contains(keys, at.key) })
		for at, given := range w.members[p.name].promises {
			given.journalled = given.journalled || p.journalOf != "" && slices.Contains(keys, at.key)
		}
	}
}

// promise covers the chosen drops of a request, but for those that an earlier sync may still be making.
func (w *world) promise(r *request, why ground, chosen func(place) bool) {
	c, n := w.members[r.name], &w.counts.accidents
	for at := range r.drops {
		if o := r.objectsAt[r.sync][at.key.name]; o.fate != deleted && o != c.objects[at.key.name] {
			continue // its object has changed since, which may end the hold
		}
		earlier := (&send{process: r.process, sync: r.sync}).wishes(at.key.name)[1:]
		if given := c.promises[at]; !chosen(at) || given != nil && (given.lasting && given.made.informed || given.made == r || why == asReported && given.lasting) ||
			!every(earlier, func(w wish) bool { return w.hasKey(r.spec, at.key) }) {
			continue
		}
		c.promises[at] = &promise{ground: why, made: r, renewed: r, lasting: true}
		*map[ground]*int{tooMany: &n.tooMany, shrunk: &n.shrunk, shrunkSinceRestart: &n.shrunkSinceRestart, asReported: &n.reported}[why]++
	}
}

// judgePromises judges the deletes and releases of a batch, and keeps what later requests are judged by.
func (v verdict) judgePromises() {
	if !slices.ContainsFunc(v.clusters, func(s spec) bool { return s.guard != thresholds{} }) {
		return
	}
	passages := v.passages()
	for _, c := range v.members {
		if c.running == nil || !slices.ContainsFunc(passages, func(p passage) bool {
			return c.running.standingIn(v.before, p.key) != c.running.standingIn(v.after, p.key)
		}) {
			continue
		}
		u := upset{landed: time.Now()}
		if v.send != nil && v.name == c.name && v.request != nil && !v.request.impatient {
			u.sent = v.at
		}
		c.upsets = append(c.upsets, u)
	}
	if v.send == nil || v.request == nil {
		return
	}
	v.wrote = map[key]bool{}
	for _, p := range passages {
		c, at := v.members[v.name], place{v.after.zone, p.key}
		lost := v.holds(p.had) && (!p.exists || p.isReleased())
		if v.wrote[p.key] = true; lost {
			v.judgeLoss(c, at)
		}
		r := v.request
		s, dropped := r.fresh[at]
		switch {
		case p.exists && (!p.existed || !v.holds(p.had)):
			c.shifts = append(c.shifts, shift{key: p.key, came: true, landed: time.Now()})
		case (lost || len(p.is.holds) > 0) && dropped && !r.accepts && !r.overran[r.sync-1] && c.lastApproved.Before(r.at) && r.uid == c.newUID():
			c.shifts = append(c.shifts, shift{request: r, key: p.key, scopes: c.guard.scopes(at.zone, s.namespace)})
		}
	}
}

func (v verdict) judgeLoss(c *cluster, at place) {
	if given := c.promises[at]; given != nil && v.number >= given.made.firstSend {
		if given.unstored {
			v.excuse(unstoredHold, "%s had to wait since %s", at.key, v.clock(given.made.at))
			return
		}
		o := unheld
		if given.ground == shrunkSinceRestart {
			o = pastForgotten
		} else if given.made.process != v.process {
			o = holdForgotten
		}
		v.blame(v.process, o, "%s had to wait since %s: %s", at.key, v.clock(given.made.at), given.ground)
	}
}
