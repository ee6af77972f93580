package health

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// recheckElsewhere is the pause before we look again at a check that may be in use in a zone that we do not manage.
const recheckElsewhere = 24 * time.Hour

// sweepState is how far each check of ours is on its way to deletion. Every key is a check's id.
type sweepState struct {
	sweeping bool
	// unusedSince is since when no set in the views has named the check, and no need has rested on it.
	unusedSince map[string]time.Time
	// spared has the checks that a sweep did not delete. The error is nil if that is no fault.
	spared map[string]failure
	// condemned has the checks whose delete was sent. None is attached again.
	condemned map[string]bool
	// seen has the checks that a set in the views has ever named.
	seen map[string]bool
}

// grace is how long a check stays unused before it is deleted. Another replica's view can show it
// in use for one interval more, and that replica's write then shows in ours within another.
func (k *Keeper) grace() time.Duration { return 2 * k.opts.Interval }

func (k *Keeper) noteUse(a *account) {
	for id, c := range a.ours {
		named := k.demand.Named[id] != nil
		if named {
			a.seen[id] = true
		}
		if _, noted := a.unusedSince[id]; named || a.granted[c.URL] && a.picks[c.URL] == id {
			delete(a.unusedSince, id)
			delete(a.spared, id)
		} else if !noted {
			a.unusedSince[id] = time.Now()
		}
	}
}

// forgetGone drops what is kept of checks that no longer exist.
func (a *account) forgetGone() {
	gone := func(id string) bool { _, ok := a.ours[id]; return !ok }
	maps.DeleteFunc(a.unusedSince, func(id string, _ time.Time) bool { return gone(id) })
	maps.DeleteFunc(a.spared, func(id string, _ failure) bool { return gone(id) })
	maps.DeleteFunc(a.verdicts, func(id string, _ verdict) bool { return gone(id) })
	maps.DeleteFunc(a.seen, func(id string, _ bool) bool { return gone(id) })
	maps.DeleteFunc(a.condemned, func(id string, _ bool) bool { return gone(id) })
}

// unused returns the checks that are due for deletion, with the start of their disuse.
func (k *Keeper) unused(a *account) map[string]time.Time {
	due := maps.Clone(a.unusedSince)
	maps.DeleteFunc(due, func(id string, since time.Time) bool {
		return time.Since(since) < k.grace() || a.spared[id].stands()
	})
	return due
}

// Sweep starts to delete the checks that have been unused for long enough.
func (k *Keeper) Sweep() {
	k.mu.Lock()
	defer k.mu.Unlock()
	complete := k.demand.Complete
	for _, a := range k.accounts {
		if unused := k.unused(a); len(unused) > 0 && !a.sweeping && k.life.Err() == nil {
			a.sweeping = true
			k.tasks.Go(func() { k.sweep(a, unused, complete) })
		}
	}
}

// sweep deletes those of the checks that no set in the whole account names.
// complete is that of the demand that found them unused.
func (k *Keeper) sweep(a *account, due map[string]time.Time, complete bool) {
	use, err := FindUse(k.life, a.client)
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(due)) {
		c := a.ours[id]
		_, named := use.Named[id]
		switch again := time.Now().Add(max(k.opts.Interval, retryLater)); {
		case !a.unusedSince[id].Equal(due[id]): // it was used meanwhile, or is gone
		case err != nil:
			a.spared[id] = failure{err, again}
		case named && !complete:
			a.spared[id] = failure{nil, again}
		case named, use.Denied != nil && !c.inScope && !a.seen[id]: // it is, or may be, that of a sidecar of ours with other zones
			a.spared[id] = failure{nil, time.Now().Add(recheckElsewhere)}
		case use.Denied != nil && (!c.inScope || !complete):
			a.spared[id] = failure{fmt.Errorf("it may be in use: %w", use.Denied), again}
		default:
			k.remove(a, c, again)
		}
	}
	a.sweeping = false
	k.publish()
}

func (k *Keeper) remove(a *account, c check, again time.Time) {
	a.condemned[c.ID] = true
	var err error
	k.unlocked(func() { err = a.client.DeleteHealthCheck(k.life, c.ID) })
	if err != nil {
		a.spared[c.ID] = failure{err, again}
		return
	}
	delete(a.ours, c.ID)
	delete(a.managed, c.ID)
	delete(a.unlisted, c.ID)
	delete(a.unusedSince, c.ID)
	delete(a.spared, c.ID)
	a.blocked = failure{} // there may be room under the quota now
	k.opts.Log.Info("deleted an unused health check", "id", c.ID, "url", c.URL.String(), "with", a.client.Name)
}

// Undeleted says of each unused check that cannot be deleted why not.
func (k *Keeper) Undeleted() (reasons []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.accounts {
		for id, f := range a.spared {
			if f.err != nil {
				reasons = append(reasons,
					fmt.Sprintf("the unused health check %s of %s is not deleted, and AWS bills for it: %v",
						id, a.ours[id].URL, f.err))
			}
		}
	}
	slices.Sort(reasons)
	return reasons
}
