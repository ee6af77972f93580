package health

import (
	"errors"
	"maps"
	"time"

	"golang.org/x/time/rate"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

const (
	// retrySoon is the pause after a failure that may pass, and retryLater that after a refusal.
	retrySoon  = 20 * time.Second
	retryLater = 5 * time.Minute
	// listingLag is how long a check that we made counts although no listing shows it.
	listingLag = 5 * time.Minute

	// Route 53 allows 50 creates at once, and then one in two seconds.
	createBurst = 50
	createRate  = 0.5
)

// check is one of ours.
type check struct {
	route53.HealthCheck
	made time.Time
	// inScope is set if it was made under today's zone filters, and edited if it no longer asks what it was made to.
	inScope, edited bool
}

// failure is an error, and when to try again.
type failure struct {
	err   error
	retry time.Time
}

func failed(err error) failure {
	pause := retrySoon
	if isRefusal(err) {
		pause = retryLater
	}
	return failure{err, time.Now().Add(pause)}
}

func (f failure) stands() bool { return time.Now().Before(f.retry) }

func isRefusal(err error) bool {
	return errors.Is(err, route53.ErrDenied) || errors.Is(err, route53.ErrCheckQuota) ||
		errors.Is(err, route53.ErrCheckRefused) || errors.Is(err, errors.ErrUnsupported)
}

// account is what one identity knows of its account's checks.
type account struct {
	client  *route53.Client
	creates *rate.Limiter
	// working is closed when the listing and creating under way end. It is nil if there is none.
	working chan struct{}

	// managed has every check's id, and whether some sidecar made it.
	managed  map[string]bool
	ours     map[string]check
	listedAt time.Time
	listing  failure
	// unlisted has when we made each check that no listing has shown yet.
	unlisted map[string]time.Time
	// missing has the ids that sets named, and that the last listing did not have.
	missing map[string]bool
	doubted bool

	choice
	// refused has the failed create of each URL. blocked is the last failure that any create would meet.
	refused map[URL]failure
	blocked failure
	// asked has the reference of each create whose outcome is unknown.
	asked map[URL]string

	sweepState
	watchState
}

func newAccount(client *route53.Client) *account {
	return &account{
		client: client, creates: rate.NewLimiter(createRate, createBurst),
		managed: map[string]bool{}, ours: map[string]check{}, unlisted: map[string]time.Time{},
		refused: map[URL]failure{}, asked: map[URL]string{},
		watchState: watchState{verdicts: map[string]verdict{}},
		sweepState: sweepState{
			unusedSince: map[string]time.Time{}, spared: map[string]failure{}, condemned: map[string]bool{},
			seen: map[string]bool{},
		},
	}
}

// mustList reports whether choosing needs a new listing: there is none, or the views or Route 53 contradict it.
func (k *Keeper) mustList(a *account) bool {
	switch {
	case a.listing.stands() || !k.opts.On && isRefusal(a.listing.err):
		return false
	case a.listedAt.IsZero():
		return true
	case !k.opts.On:
		return false
	case a.doubted && time.Since(a.listedAt) >= retrySoon:
		return true
	}
	for id, client := range k.demand.Named {
		if _, known := a.managed[id]; client == a.client && !known && !a.missing[id] {
			return true // perhaps another replica's
		}
	}
	return false
}

// mayList reports whether the regular listing is due, which finds a check that someone has deleted.
func (k *Keeper) mayList(a *account) bool {
	return (k.opts.On || len(a.ours) > 0) && !a.listing.stands() && time.Since(a.listedAt) >= k.opts.Interval
}

// work lists and creates until nothing is due.
func (k *Keeper) work(a *account) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.mustList(a) || k.mayList(a) {
		k.list(a)
	}
	for k.life.Err() == nil {
		url := k.nextCreate(a)
		if url == nil {
			break
		}
		if time.Since(a.listedAt) >= retrySoon { // another replica may have made it since
			k.list(a)
			if a.listing.err != nil {
				break
			}
			url = k.nextCreate(a)
			if url == nil {
				break
			}
		}
		k.create(a, *url)
	}
	close(a.working)
	a.working = nil
	k.startWatch(a)
}

// unlocked makes a call without the lock, which the caller holds.
func (k *Keeper) unlocked(call func()) {
	k.mu.Unlock()
	defer k.mu.Lock()
	call()
}

func (k *Keeper) list(a *account) {
	defer k.publish()
	var all []route53.HealthCheck
	var err error
	named := k.demand.Named
	k.unlocked(func() { all, err = a.client.HealthChecks(k.life) })
	if err != nil {
		a.listing = failed(err)
		return
	}
	before, doubted := a.ours, a.doubted
	a.managed = map[string]bool{}
	a.ours = map[string]check{}
	a.missing = map[string]bool{}
	a.listedAt, a.listing, a.doubted = time.Now(), failure{}, false
	for _, h := range all {
		k.note(a, h)
		delete(a.unlisted, h.ID)
		maps.DeleteFunc(a.asked, func(_ URL, reference string) bool { return reference == h.Reference })
	}
	maps.DeleteFunc(a.unlisted, func(_ string, at time.Time) bool { return doubted || time.Since(at) >= listingLag })
	for id := range a.unlisted {
		k.note(a, before[id].HealthCheck)
	}
	for id := range named {
		if _, known := a.managed[id]; !known {
			a.missing[id] = true
		}
	}
	a.forgetGone()
}

func (k *Keeper) note(a *account, h route53.HealthCheck) {
	ref, managed := ParseReference(h.Reference)
	a.managed[h.ID] = managed
	if managed && ref.IsOf(k.opts.Owner, k.opts.Cluster) {
		own := k.opts.hashes(h.URL)
		a.ours[h.ID] = check{
			HealthCheck: h, made: ref.Made, inScope: ref.scope == own.scope, edited: ref.url != own.url,
		}
	}
}

// nextCreate returns the URL to make a check of now, or nil.
func (k *Keeper) nextCreate(a *account) *URL {
	if k.opts.DryRun || a.listing.stands() || a.blocked.stands() {
		return nil
	}
	for _, url := range a.toMake {
		if !a.refused[url].stands() {
			return &url
		}
	}
	return nil
}

func (k *Keeper) create(a *account, url URL) {
	defer k.publish()
	if a.asked[url] == "" {
		a.asked[url] = k.opts.NewReference(url, time.Now(), k.opts.Random())
	}
	reference := a.asked[url]
	var made route53.HealthCheck
	var err error
	k.unlocked(func() {
		if err = a.creates.Wait(k.life); err == nil {
			made, err = a.client.CreateHealthCheck(k.life, reference, url)
		}
	})
	if err == nil || isRefusal(err) || errors.Is(err, route53.ErrReferenceUsed) {
		delete(a.asked, url)
	}
	delete(a.refused, url)
	a.blocked = (failure{})
	switch {
	case err == nil:
		k.note(a, made)
		a.unlisted[made.ID] = time.Now()
		k.opts.Log.Info("made a health check", "id", made.ID, "url", url.String(), "with", a.client.Name)
	case errors.Is(err, route53.ErrCheckRefused):
		a.refused[url] = failed(err)
	default:
		a.blocked = failed(err)
	}
}
