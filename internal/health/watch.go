package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// How long a verdict stands. All the clusters of an account share one request a second for these.
const (
	passStands    = 5 * time.Minute
	failureStands = time.Minute
)

// verdict is what Route 53 last said of a check of ours.
type verdict struct {
	route53.Verdict
	hasPassed bool
	due       time.Time
}

// watchState is the verdicts of an account's checks, by id.
type watchState struct {
	watching bool
	verdicts map[string]verdict
	// asking is why the last request for one failed.
	asking failure
}

var errUnproven = errors.New("Route 53 has not yet seen it pass") //nolint:staticcheck // a name

// doubt says why a check is not to be given to a member that serves, or returns nil.
func (a *account) doubt(id string) error {
	switch v := a.verdicts[id]; {
	case v.hasPassed || strings.HasPrefix(id, pretended):
		return nil
	case v.Failure != "":
		return fmt.Errorf("%s has never passed (%s), and would take the traffic away; "+
			"correct the URL, or let Route 53's checkers reach it", a.ours[id].URL, v.Failure)
	case isRefusal(a.asking.err):
		return nil // the role is from before the sidecar asked
	}
	return cmp.Or(a.asking.err, errUnproven)
}

// Watch starts to ask for the verdicts that are due.
func (k *Keeper) Watch() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.accounts {
		k.startWatch(a)
	}
}

func (k *Keeper) startWatch(a *account) {
	if _, due := k.nextVerdict(a); due && !a.watching {
		a.watching = true
		k.tasks.Go(func() { k.watch(a) })
	}
}

// nextVerdict returns the check in use whose verdict has been due the longest.
func (k *Keeper) nextVerdict(a *account) (next check, due bool) {
	if !k.opts.On || a.asking.stands() || k.life.Err() != nil {
		return next, false
	}
	earliest := time.Now().Add(time.Nanosecond)
	for id, c := range a.ours {
		_, unused := a.unusedSince[id]
		if at := a.verdicts[id].due; !unused && cmp.Or(at.Compare(earliest), cmp.Compare(id, next.ID)) < 0 {
			next, earliest, due = c, at, true
		}
	}
	return next, due
}

func (k *Keeper) watch(a *account) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for c, due := k.nextVerdict(a); due; c, due = k.nextVerdict(a) {
		var found route53.Verdict
		var err error
		k.unlocked(func() { found, err = a.client.Verdict(k.life, c.HealthCheck) })
		if err != nil {
			a.asking = failed(err)
			break
		}
		stands := retrySoon
		if found.Passes {
			stands = passStands
		} else if found.Failure != "" {
			stands = failureStands
		}
		a.asking = failure{}
		a.verdicts[c.ID] = verdict{found, found.Passes || a.verdicts[c.ID].hasPassed, time.Now().Add(stands)}
		k.publish()
	}
	a.watching = false
	k.publish()
}

// Failing is a check that some set names, and that fails.
type Failing struct {
	ID      string
	URL     URL
	Failure string
}

// Failing returns such checks of ours, by id, and the refusal that keeps any from being asked about.
func (k *Keeper) Failing() (failing []Failing, refusal error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.accounts {
		if isRefusal(a.asking.err) {
			refusal = a.asking.err
			continue
		}
		for id, v := range a.verdicts {
			if v.Failure != "" && k.demand.Named[id] != nil {
				failing = append(failing, Failing{id, a.ours[id].URL, v.Failure})
			}
		}
	}
	slices.SortFunc(failing, func(a, b Failing) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(failing), refusal
}
