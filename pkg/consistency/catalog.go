package consistency

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// account is the list of zones that one identity sees.
type account struct {
	client *route53.Client
	catalog
	listedAt time.Time
	err      error
	listing  chan struct{} // closed when the listing under way ends; nil if there is none

	tags // only the listing under way touches these
}

// listZones lists the zones of every identity, side by side. It fails only if
// none could be listed. Throttling is no failure if there is an earlier list.
func (s *Store) listZones(ctx context.Context) error {
	s.mu.Lock()
	listings := make([]chan struct{}, len(s.accounts))
	overdue := make([]bool, len(s.accounts))
	for i, a := range s.accounts {
		overdue[i] = a.listing != nil && a.err != nil
		if a.err != nil || a.listedAt.IsZero() || time.Since(a.listedAt) >= s.opts.ZoneListTTL {
			s.startListing(a)
		}
		listings[i] = a.listing
	}
	s.mu.Unlock()

	for i, listing := range listings {
		if listing != nil && (!overdue[i] || !slices.Contains(overdue, false)) {
			s.awaitListing(ctx, s.accounts[i], listing)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, a := range s.accounts {
		if a.err != nil && (a.listedAt.IsZero() || !errors.Is(a.err, route53.ErrThrottled)) {
			errs = append(errs, fmt.Errorf("cannot list the hosted zones with %s: %w", a.client.Name, a.err))
		}
	}
	if len(errs) == len(s.accounts) {
		return errors.Join(errs...)
	}
	return s.life.Err()
}

// startListing lists an identity's zones in the background, unless that is under way. The caller holds the lock.
func (s *Store) startListing(a *account) {
	if done := make(chan struct{}); a.listing == nil && s.spawn(func() { s.list(a, done) }) {
		a.listing = done
	}
}

// startFirstListings lists the zones of each identity that has no list yet. One that
// is denied is left to the syncs, once another has a list. The caller holds the lock.
func (s *Store) startFirstListings() {
	served := slices.ContainsFunc(s.accounts, func(a *account) bool { return !a.listedAt.IsZero() })
	for _, a := range s.accounts {
		if a.listedAt.IsZero() && (!served || !route53.IsLasting(a.err)) {
			s.startListing(a)
		}
	}
}

// awaitListing gives up early on a listing that is being throttled, if there is an earlier one to go by.
func (s *Store) awaitListing(ctx context.Context, a *account, listing chan struct{}) {
	patience := time.NewTimer(optionalReadTime)
	defer patience.Stop()
	for {
		select {
		case <-listing:
			return
		case <-patience.C:
		case <-ctx.Done():
		}
		s.mu.Lock()
		throttled := a.client.Pacer.IsSlowed()
		giveUp := ctx.Err() != nil || throttled && !a.listedAt.IsZero()
		if giveUp && a.listing == listing {
			s.version++
			a.err = errors.New("ListHostedZones: no answer in time")
			if throttled {
				a.err = fmt.Errorf("ListHostedZones: %w", route53.ErrThrottled)
			}
		}
		s.mu.Unlock()
		if giveUp {
			return
		}
	}
}

func (s *Store) list(a *account, done chan struct{}) {
	defer close(done)
	var found catalog
	zones, err := a.client.Zones(s.life)
	if err == nil {
		found, err = s.filter(a, zones)
	}
	if s.noteListing(a, found, err) {
		s.onChange()
	}
}

// noteListing takes in what a listing found, and reports whether that is news.
func (s *Store) noteListing(a *account, found catalog, err error) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = !sameFailure(a.err, err) || err == nil && (a.listedAt.IsZero() || !a.isSame(found))
	if changed {
		s.version++
	}
	a.listing, a.err = nil, err
	if err != nil {
		return changed
	}
	a.catalog, a.listedAt = found, time.Now()
	s.rebuildZones()
	for _, listed := range found.zones {
		if z := s.zones[listed.ID]; z.client == a.client {
			z.takeHint(listed.Count)
		}
	}
	s.startDueScans()
	return changed
}

func sameFailure(a, b error) bool { return (a == nil) == (b == nil) }

// rebuildZones makes the zones those that the accounts last listed, and keeps their views.
func (s *Store) rebuildZones() {
	zones, changed := map[string]*zone{}, false
	for _, a := range s.accounts {
		for _, listed := range a.zones {
			if zones[listed.ID] != nil {
				continue
			}
			z := s.zones[listed.ID]
			if z == nil {
				z, changed = newZone(listed.Zone), true
				z.client = a.client
			}
			zones[listed.ID] = z
		}
	}
	if !changed && len(zones) == len(s.zones) {
		return
	}
	s.zones = zones
	s.linkZones()
}

// linkZones tells each zone of those above it.
func (s *Store) linkZones() {
	s.version++
	byName := map[string][]*zone{}
	for _, z := range s.sortedZones() {
		byName[z.Name] = append(byName[z.Name], z)
	}
	for _, z := range s.zones {
		z.above, z.parent = nil, nil
		for _, name, more := strings.Cut(z.Name, "."); more; _, name, more = strings.Cut(name, ".") {
			z.above = append(z.above, byName[name]...)
		}
		for _, p := range z.above {
			if isBetterParent(z, p) {
				z.parent = p
			}
		}
	}
}

// isBetterParent prefers a zone of the child's own visibility, and then the nearest.
func isBetterParent(child, p *zone) bool {
	old := child.parent
	switch {
	case old == nil:
		return true
	case old.Private != p.Private:
		return p.Private == child.Private
	}
	return len(p.Name) > len(old.Name)
}
