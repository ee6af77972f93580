package consistency

import (
	"context"
	"sync"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// Reading is a [Store.Freshen] that can be interrupted, and then goes on where it stopped.
// Names that lie far apart cost a request each, so many of them take longer than a sync has.
type Reading struct {
	store *Store
	zone  *zone
	began uint64

	mu    sync.Mutex
	fresh names
}

// NewReading begins a reading of a zone. It calls nobody.
func (s *Store) NewReading(id string) *Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Reading{store: s, zone: s.zones[id], began: s.tick(), fresh: names{}}
}

// Continue reads the names that look consults, other than those that have been read since the
// reading began. It returns nil once none is left. look also sees what an interrupted call has read.
func (r *Reading) Continue(ctx context.Context, look func(plan.View)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isOvertaken() {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := r.store.freshen(ctx, r.zone, r.fresh, look)
	if err != nil {
		_, _ = r.store.consult(view{zone: r.zone}, look) // there is an error to return already
	}
	return err
}

// isOvertaken reports whether the zone is no longer managed, or a later scan has read all of it.
func (r *Reading) isOvertaken() bool {
	r.store.mu.RLock()
	defer r.store.mu.RUnlock()
	return r.zone == nil || r.store.zones[r.zone.ID] != r.zone || r.zone.scanBegan > r.began
}

// Has reports whether the reading has read a name in its zone.
func (r *Reading) Has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fresh[r.zone][name]
}
