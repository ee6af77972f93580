package consistency

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

const (
	firstPause   = time.Minute
	longestPause = 16 * time.Minute
	// fightWrites is how often the same request may land before that counts as a fight.
	fightWrites = 3
	// forgetAfter ends the count of a name that has been left in peace.
	forgetAfter = time.Hour
)

type taskKey struct{ zone, name string }

// track is the history of one request for one name. A different request starts a new one.
type track struct {
	request  uint64
	at       time.Time
	writes   int
	failures int
	until    time.Time
	cause    plan.Cause
	reason   string
	// suspects, if not nil, are those with which it is to be sent.
	suspects *suspects
	// full is the size of the zone, if that was at its quota. Another size ends the back-off.
	full int
	// settled is set once a fresh read has left nothing to write.
	settled bool
}

func pause(times int) time.Duration { return min(firstPause<<min(times, 8), longestPause) }

func (s *Store) trackOf(t *task) track {
	tr, ok := s.records.Get(taskKey{t.Zone, t.Name})
	if !ok || tr.request != t.fingerprint || time.Since(tr.at) > forgetAfter {
		return track{request: t.fingerprint}
	}
	return tr
}

// remember stores a track, and drops those that no longer count.
func (s *Store) remember(t *task, tr track) {
	s.records.Add(taskKey{t.Zone, t.Name}, tr)
	for key, old, ok := s.records.GetOldest(); ok &&
		time.Since(old.at) > forgetAfter; key, old, ok = s.records.GetOldest() {
		s.records.Remove(key)
	}
}

// noteWrite counts a request that landed. One that has to land again and again is being undone by someone.
func (s *Store) noteWrite(t *task) {
	tr := s.trackOf(t)
	tr.at = time.Now()
	tr.until = time.Time{}
	tr.failures = 0
	tr.suspects = nil
	tr.full = 0
	tr.settled = false
	tr.writes++
	if tr.writes >= fightWrites {
		tr.until, tr.cause = tr.at.Add(2*pause(tr.writes-fightWrites+2)), plan.CauseFight
		tr.reason = "we have had to write it again and again, so someone else is changing it; " +
			"look for a second cluster with this owner id, or another tool that manages the name"
	}
	s.remember(t, tr)
}

// onlyReweights reports whether a plan only moves released members with their siblings.
// The request stays the same meanwhile, and nothing was undone.
func onlyReweights(p plan.Plan) bool {
	reweights := func(o plan.Outcome) bool { return o.Action == plan.Release && !o.IsOfClaimOnly() }
	return slices.ContainsFunc(p.Outcomes, reweights) &&
		!slices.ContainsFunc(p.Outcomes, func(o plan.Outcome) bool { return o.Writes() && !reweights(o) })
}

// followsCommand reports whether a plan changes only what an operator's command has left, as after an unpin.
func followsCommand(p plan.Plan) bool {
	return len(p.Outcomes) > 0 && !slices.ContainsFunc(p.Outcomes, func(o plan.Outcome) bool {
		return o.Writes() && (o.Old.Claim == nil || !o.Old.Claim.IsByCommand())
	})
}

// noteFailure backs a name off. A stale read may clear by itself, so it gets two more syncs first.
func (s *Store) noteFailure(t *task, with *suspects, stale bool, full int) {
	const staleChances = 2
	tr := s.trackOf(t)
	tr.at = time.Now()
	tr.cause = plan.CauseRejected
	tr.reason = with.reason
	tr.suspects = with
	tr.full = full
	tr.failures++
	if !stale {
		tr.until = tr.at.Add(2 * pause(tr.failures-1))
	} else if tr.failures > staleChances {
		tr.until = tr.at.Add(pause(tr.failures - 1 - staleChances))
	}
	s.remember(t, tr)
}

func (s *Store) noteSuspect(t *task, with *suspects) {
	tr := s.trackOf(t)
	tr.at, tr.suspects = time.Now(), with
	s.remember(t, tr)
}

func (s *Store) noteSettled(t *task) {
	tr := s.trackOf(t)
	tr.at, tr.settled = time.Now(), true
	s.remember(t, tr)
}
