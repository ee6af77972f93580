package consistency

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Route 53 rejects a batch whole, and often does not say for which change. This file finds the culprits.

// suspects stands for tasks that are sent together, and apart from all others, because one of them may be
// a culprit. Their tracks remember it, so a search goes on in the next sync where it stopped.
type suspects struct {
	number uint64
	// ofAKind is set for those that differ in kind from the rest of their batch, and have not been tried alone.
	ofAKind bool
	// failures counts how often each of them has been given up.
	failures int
	reason   string
}

// compare puts suspects before others, and among them the newest: the search goes depth first.
func (s *suspects) compare(o *suspects) int {
	rank := func(s *suspects) int {
		switch {
		case s == nil:
			return 2
		case s.ofAKind:
			return 0
		}
		return 1
	}
	if by := cmp.Compare(rank(s), rank(o)); by != 0 || s == nil {
		return by
	}
	return cmp.Or(cmp.Compare(s.failures, o.failures), cmp.Compare(o.number, s.number))
}

const (
	// searchRequests bounds the batches of suspects that one sync sends to a zone.
	searchRequests = 40
	// mostMisses rejections in a row reach one task of the largest batch. A search
	// that lands nothing is allowed half as many in the next sync, down to fewestMisses.
	mostMisses, fewestMisses = 9, 2
)

// budget is what the search for culprits may still cost a zone in this sync.
type budget struct {
	requests, misses int
	fruitless        int // the syncs in a row whose search landed nothing
	landed           bool
}

func (b *budget) renew() {
	fruitless := b.fruitless
	if b.landed {
		fruitless = 0
	} else if b.requests > 0 {
		fruitless++
	}
	*b = budget{fruitless: fruitless}
}

// renewFor stands in for the next sync, which a command does not have. It reports whether the search goes on.
func (b *budget) renewFor(origin Origin) bool {
	if origin != FromCommand || !b.landed && b.fruitless >= commandEffort {
		return false
	}
	b.renew()
	return true
}

func (b *budget) allows(s *suspects) bool {
	return b.requests < searchRequests && (s.ofAKind || b.misses < max(fewestMisses, mostMisses>>min(b.fruitless, 8)))
}

// spend counts a batch that was sent. It has landed unless it has a rejection.
func (r *worker) spend(batch []*work, rejection *route53.Rejection) {
	r.queueMu.Lock()
	defer r.queueMu.Unlock()
	landed := rejection == nil
	r.zone.denial = nil
	if !landed && rejection.Denied {
		r.zone.denial = rejection
	}
	switch b := &r.zone.budget; {
	case batch[0].suspects == nil && !landed:
		b.fruitless = 0 // a new search
	case batch[0].suspects == nil:
	case landed:
		b.requests, b.misses, b.landed = b.requests+1, 0, true
	default:
		b.requests, b.misses = b.requests+1, b.misses+1
	}
}

func (r *worker) suspect(works []*work, ofAKind bool, rejection *route53.Rejection) {
	r.zone.searches++
	s := &suspects{number: r.zone.searches, ofAKind: ofAKind,
		reason: "Route 53 rejected its batch, and the search for the change at fault goes on in the next sync: " +
			rejection.Error()}
	for _, w := range works {
		w.suspects = s
	}
}

// isolate sets aside the tasks that a rejection blames. If it blames none, the batch is split.
func (r *worker) isolate(batch []*work, rejection *route53.Rejection) {
	namesCheck := func(w *work) bool {
		return w.shape.check != "" && strings.Contains(rejection.Message, w.shape.check)
	}
	// A view that was right would not have helped with these.
	certain := rejection.Denied || rejection.Quota ||
		len(rejection.Names) == 0 && slices.ContainsFunc(batch, namesCheck)
	rest := only(batch, func(w *work) bool {
		blamed := len(batch) == 1 || certain && namesCheck(w) ||
			slices.ContainsFunc(w.plan.Changes, func(c record.Change) bool {
				_, found := slices.BinarySearch(rejection.Names, c.Set.Name)
				return found
			})
		if blamed {
			r.reconsider(w, rejection, certain)
		}
		return !blamed
	})
	if certain && len(rest) < len(batch) {
		r.blameAlike(rejection, func(w *work) bool {
			if rejection.Quota {
				return len(batch) == 1 && w.shape.growth >= max(1, batch[0].shape.growth)
			}
			return w.shape.check != "" && slices.ContainsFunc(batch, func(o *work) bool {
				return o.rejection == rejection && o.shape.check == w.shape.check && namesCheck(o)
			})
		})
	}
	switch {
	case len(rest) == len(batch) || !rejection.Stale &&
		slices.ContainsFunc(rest, func(w *work) bool { return w.shape.compareKind(rest[0].shape) != 0 }):
		r.split(rest, rejection)
	case rejection.Stale && batch[0].suspects != nil: // the list of errors may be cut short, so read them all
		for _, w := range rest {
			w.stale = true
		}
	case batch[0].suspects != nil && len(rest) > 1: // likewise, and each culprit must not cost a whole batch
		r.split(rest, rejection)
	default:
		r.suspect(rest, false, rejection)
	}
}

// blameAlike spares the tasks that wait, and would be rejected for the same reason, their own request.
func (r *worker) blameAlike(rejection *route53.Rejection, alike func(*work) bool) {
	r.queueMu.Lock()
	waiting := only(r.zone.works, func(w *work) bool { return w.triaged && w.step == 0 })
	r.queueMu.Unlock()
	blamed := only(waiting, func(w *work) bool { return alike(w) && w.rejection != rejection && !w.ended })
	r.planFromCache(blamed)
	for _, w := range blamed {
		r.reconsider(w, rejection, true)
	}
}

// split parts a batch where its changes differ in kind, or else in health check or alias target, or else in the middle.
func (r *worker) split(batch []*work, rejection *route53.Rejection) {
	batch = slices.Clone(batch)
	slices.SortStableFunc(batch, func(a, b *work) int {
		return cmp.Or(a.shape.compareKind(b.shape), a.shape.compareTarget(b.shape))
	})
	middle := len(batch) / 2
	nearest := func(compare func(a, b shape) int) (at int) {
		for i := 1; i < len(batch); i++ {
			if compare(batch[i-1].shape, batch[i].shape) != 0 &&
				(at == 0 || max(i-middle, middle-i) < max(at-middle, middle-at)) {
				at = i
			}
		}
		return at
	}
	byKind := nearest(shape.compareKind)
	at := cmp.Or(byKind, nearest(shape.compareTarget), middle)
	r.suspect(batch[at:], byKind > 0, rejection)
	r.suspect(batch[:at], byKind > 0, rejection)
}

// reconsider has a task decided again, from a fresh read unless the cause is certain.
// A rejection outranks what we believed, so our own unconfirmed writes stop overlaying its names.
func (r *worker) reconsider(w *work, rejection *route53.Rejection, certain bool) {
	w.rejection, w.rejections, w.suspects, w.version = rejection, w.rejections+1, nil, 0
	w.stale = !certain
	if certain {
		w.readAt = time.Now()
	}
	if !rejection.Stale {
		w.refused = append(w.refused, assumptions(w.plan))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range namesOf(w.plan.Changes) {
		delete(r.zone.pending, name)
	}
}

// giveUp backs a task off. Those that failed for one reason are tried again together.
func (r *worker) giveUp(w *work) {
	reason := "Route 53 rejected the change: " + w.rejection.About(w.Name)
	if r.concluded == nil {
		r.concluded = map[string]*suspects{}
	}
	if r.concluded[reason] == nil {
		r.zone.searches++
		r.concluded[reason] = &suspects{
			number: r.zone.searches, failures: r.trackOf(w.task).failures + 1, reason: reason,
		}
	}
	full := 0
	if w.rejection.Quota {
		full = r.size()
	}
	r.noteFailure(w.task, r.concluded[reason], w.rejection.Stale, full)
	r.fail(w, plan.CauseRejected, r.concluded[reason].reason)
}

// postpone reports the suspects that this sync's budget does not reach.
func (r *worker) postpone(_ context.Context, works []*work) {
	for _, w := range works {
		r.noteSuspect(w.task, w.suspects)
		r.fail(w, plan.CauseRejected, w.suspects.reason)
	}
}
