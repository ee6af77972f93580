package guard

import (
	"cmp"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Recall takes in the journal's entries of earlier processes, the oldest first. It rebuilds
// the window, and takes up the holds of which nobody has learnt that they were stamped.
func (s *State) Recall(entries []journal.Entry, now time.Time) {
	var past Past
	pending := map[record.Place]string{}
	for _, e := range entries {
		r := Record{e.In(e.Zone), e.Object}
		was, is := cmp.Or(e.OldClaim, &journal.Claim{}), cmp.Or(e.NewClaim, &journal.Claim{})
		// A delete that may not have landed ends no hold. An update does,
		// since it was sent for a record that was wanted.
		if !e.Unknown || e.New != nil && is.Hold == "" && is.Released.IsZero() {
			delete(pending, r.Place)
		}
		if e.New != nil && Brings(plan.Action(e.Action)) {
			past.note(e.Time, true, r)
		}
		switch plan.Action(e.Action) {
		case plan.Hold:
			if _, known := s.begun[is.Hold]; !known {
				s.begun[is.Hold] = begun{at: e.Time}
			}
			if e.Unknown {
				pending[r.Place] = is.Hold
			}
			past.note(e.Time, false, r)
		case plan.Delete, plan.Release:
			switch {
			case was.Hold != "" && isOfThreshold(was.Hold):
				if !s.accepted[was.Hold] {
					s.accepted[was.Hold], past.events = true, nil
				}
			case was.Released.IsZero():
				past.note(e.Time, false, r)
			}
		}
	}
	for at, id := range pending {
		s.pending[at] = cmp.Or(s.pending[at], id)
	}
	for _, d := range s.stamped {
		s.noteStamps(d)
	}
	s.past.events = append(past.events, s.past.events...)
	s.past.forget(now, s.limits.Window)
}
