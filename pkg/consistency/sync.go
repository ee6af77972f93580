package consistency

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// scanState says when a zone was scanned, and when it will be.
type scanState struct {
	scanning  chan struct{} // closed when the scan under way ends; nil if there is none
	read      atomic.Int64  // the sets that the latest scan has reached
	scannedAt time.Time
	scanBegan uint64 // the store's clock as the last scan that succeeded began
	dueAt     time.Time
	err       error
	overdue   bool // a request has given up waiting for the scan under way

	count     int    // the number of sets in the last list of zones
	explained int    // a difference between count and view that a scan did not bear out
	wrote     bool   // since the last list of zones
	hint      string // why the zone should be scanned early, or ""
	hintAfter time.Time
}

// The reasons for a scan, as the metric labels them.
const (
	reasonFirst    = "first"
	reasonInterval = "interval"
	reasonCount    = "count"
	reasonForeign  = "foreign"
)

// retryScanAfter is the pause after a failed scan, unless a sync asks for another.
const retryScanAfter = 30 * time.Second

// takeHint compares Route 53's count of sets with the view. The count may lag our own write by one sync.
func (z *zone) takeHint(count int) {
	lagging := count == z.count && z.wrote
	if off := count - z.size; z.names != nil && z.scanning == nil && off != 0 && off != z.explained && !lagging {
		z.hint = reasonCount
	}
	z.count, z.wrote = count, false
	if z.err != nil {
		z.dueAt = time.Time{}
	}
}

// hintSpacing is the least time between two hinted scans. In a busy zone the
// count moves on every sync, so the pause grows with the cost of a scan: each
// page past the third adds 15 s, which holds hinted scans to four requests a minute.
func (s *Store) hintSpacing(z *zone) time.Duration {
	return min(time.Duration(max(0, z.size/route53.PageSize-2))*15*time.Second, s.opts.RescanInterval)
}

// startDueScans starts, in the background, each scan that is due. The caller holds the lock.
func (s *Store) startDueScans() {
	now := time.Now()
	for _, z := range s.sortedZones() {
		switch {
		case s.opts.OnDemand && z.names == nil:
		case !now.Before(z.dueAt) && z.names == nil:
			s.startScan(z, reasonFirst, route53.Urgent)
		case !now.Before(z.dueAt):
			s.startScan(z, reasonInterval, route53.Background)
		case z.hint != "" && z.err == nil && !now.Before(z.hintAfter):
			s.startScan(z, z.hint, route53.Background)
		}
	}
}

// Sync brings the views up to date as far as one sync of the controller needs.
// It lists the zones, waits for first scans but never for a rescan, and repeats
// the reads that were stale. It fails if there is nothing to serve. Otherwise a
// zone that failed or is still loading is left out, as the snapshot shows.
func (s *Store) Sync(ctx context.Context) error {
	if s.isPreview {
		return nil
	}
	listing := ctx
	if deadline, ok := ctx.Deadline(); ok && len(s.accounts) > 1 {
		var cancel context.CancelFunc
		listing, cancel = context.WithTimeout(ctx, time.Until(deadline)/2) // a silent account must leave time for the others
		defer cancel()
	}
	if err := s.listZones(listing); err != nil {
		return err
	}
	if err := s.awaitFirstScans(ctx); err != nil {
		return err
	}
	var wg sync.WaitGroup
	s.mu.Lock()
	for _, z := range s.zones {
		maps.DeleteFunc(z.doubtful, func(_ string, until time.Time) bool { return time.Now().After(until) })
		if names := slices.AppendSeq(slices.Collect(maps.Keys(z.pending)), maps.Keys(z.doubtful)); len(names) > 0 {
			wg.Go(func() {
				ctx, cancel := Optional(ctx, optionalReadTime)
				defer cancel()
				_, _ = s.readNames(ctx, z, names) // the overlay stands in for a read that fails
			})
		}
	}
	s.mu.Unlock()
	wg.Wait()
	return nil
}

// Load is [Store.Sync] for a request that needs views, however old. Once there is one, it does nothing.
func (s *Store) Load(ctx context.Context) error {
	if s.anyLoaded() {
		return nil
	}
	return s.Sync(ctx)
}

func (s *Store) anyLoaded() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, z := range s.zones {
		if z.names != nil {
			return true
		}
	}
	return false
}

// awaitFirstScans waits for the zones that have no view. A zone that has failed
// or been given up on is waited for again only while there is no other to serve.
func (s *Store) awaitFirstScans(ctx context.Context) error {
	s.mu.Lock()
	s.startDueScans()
	zones := s.sortedZones()
	s.mu.Unlock()
	var errs []error
	for _, troubled := range []bool{false, true} {
		if troubled && s.anyLoaded() {
			return nil
		}
		errs = nil
		for _, z := range zones {
			s.mu.RLock()
			wait := z.names == nil && (troubled || z.err == nil && !z.overdue)
			s.mu.RUnlock()
			if wait {
				errs = append(errs, s.awaitScan(ctx, z))
			}
		}
	}
	if s.anyLoaded() {
		return nil
	}
	return errors.Join(errs...)
}

func (s *Store) awaitScan(ctx context.Context, z *zone) error {
	s.mu.RLock()
	scanning := z.scanning
	s.mu.RUnlock()
	if scanning != nil {
		select {
		case <-scanning:
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case scanning != nil && z.scanning == scanning:
		z.overdue = true
		return fmt.Errorf("zone %s (%s) is still being read", z.Name, z.ID)
	case z.err != nil:
		return fmt.Errorf("cannot read zone %s (%s): %w", z.Name, z.ID, z.err)
	}
	return nil
}

// Rescan scans zones now, side by side, and waits for them. A scan that outlasts
// the context goes on, and its result answers the next call. It returns the
// zones that are not fresh, and why.
func (s *Store) Rescan(ctx context.Context, ids []string) (failed []string, err error) {
	var zones []*zone
	s.mu.Lock()
	for _, id := range ids {
		if z := s.zones[id]; z != nil {
			zones = append(zones, z)
			if !z.overdue {
				s.startScan(z, reasonForeign, route53.Urgent)
			}
			z.overdue = false
		}
	}
	s.mu.Unlock()
	for _, z := range zones {
		if scanErr := s.awaitScan(ctx, z); scanErr != nil {
			failed, err = append(failed, z.ID), errors.Join(err, scanErr)
		}
	}
	return failed, err
}

// Hint asks for a background rescan of a zone, because a foreign claim was a surprise.
func (s *Store) Hint(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if z := s.zones[id]; z != nil {
		z.hint = reasonForeign
		s.startDueScans()
	}
}

// Start reads the zones in the background, without waiting for the controller,
// and keeps rescans on time however rarely the controller syncs.
func (s *Store) Start() {
	const tick = 5 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	s.startFirstListings()
	s.spawn(func() {
		for route53.Sleep(s.life, tick) == nil {
			s.mu.Lock()
			s.startFirstListings()
			s.startDueScans()
			s.mu.Unlock()
		}
	})
}
