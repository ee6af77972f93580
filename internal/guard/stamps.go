package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file says which holds a record is under while its stamps lag: a write may fail, and a read may be stale.

// noteStamps ends the wait for a stamp once that is there. It defers it while another holds the record as firmly.
func (s *State) noteStamps(d Delete) {
	id := cmp.Or(s.pending[d.Place], s.deferred[d.Place])
	if id == "" {
		return
	}
	delete(s.pending, d.Place)
	delete(s.deferred, d.Place)
	serves := func(stamp string) bool { return isOfThreshold(stamp) || IsOfObject(id) }
	switch {
	case slices.Contains(d.Stamps, id):
	case slices.ContainsFunc(s.stampsOf(d), serves):
		s.deferred[d.Place] = id
	default:
		s.pending[d.Place] = id
	}
}

// noteOutdated finds the stamps that wanted records still carry.
// One stands again if its record is dropped before it is approved.
func (s *State) noteOutdated() {
	outdated := map[record.Place][]string{}
	for at, d := range s.stamped {
		if s.isWanted(at) {
			outdated[at] = d.Stamps
		} else if ids := s.outdated[at]; len(ids) > 0 && !slices.ContainsFunc(ids, s.waits) {
			outdated[at] = ids
		}
	}
	s.outdated = outdated
}

// stampsOf leaves out those whose approval was not for this delete.
func (s *State) stampsOf(d Delete) []string {
	outdated := s.outdated[d.Place]
	if len(outdated) == 0 {
		return d.Stamps
	}
	isSpent := func(id string) bool { return slices.Contains(outdated, id) && !s.waits(id) }
	return slices.DeleteFunc(slices.Clone(d.Stamps), isSpent)
}

// holdsOf returns the ids of the holds that a delete is under, stamped or not.
func (s *State) holdsOf(d Delete) []string {
	if id := s.pending[d.Place]; id != "" {
		return append([]string{id}, s.stampsOf(d)...)
	}
	return s.stampsOf(d)
}

// Unstamped returns, by id, when each hold began that some record's claims do not show yet,
// and that nobody has approved. It passes over the places to ignore.
func (s *State) Unstamped(ignore map[record.Place]bool) map[string]time.Time {
	since := map[string]time.Time{}
	for at, id := range s.pending {
		if s.waits(id) && !ignore[at] {
			since[id] = s.begun[id].at
		}
	}
	return since
}

// AwaitsStamp reports whether a record is under a hold that its claims do not show yet, and that nobody has approved.
func (s *State) AwaitsStamp(at record.Place) bool {
	return s.pending[at] != "" && s.waits(s.pending[at])
}
