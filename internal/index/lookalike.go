package index

import (
	"sync"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// lookalikes has the claims that records seem to have under a naming that we were not told of.
type lookalikes struct {
	mu    sync.Mutex
	found map[record.Place]plan.Lookalike
	// version is that of the views that were searched, plus one.
	version uint64
}

// Lookalike returns the claim that the last search found for a record.
func (l *lookalikes) Lookalike(zone string, key record.Key) (plan.Lookalike, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	like, found := l.found[key.In(zone)]
	return like, found
}

// SearchLookalikes looks through the zones, unless it has seen these views. Of a record's
// lookalikes it keeps the likeliest, and then the first by name.
func (l *lookalikes) SearchLookalikes(rules *plan.Rules, snap consistency.Snapshot) {
	l.mu.Lock()
	known := l.version == snap.Version+1
	l.mu.Unlock()
	if known {
		return
	}
	found := map[record.Place]plan.Lookalike{}
	for _, z := range snap.Zones {
		for like := range rules.Lookalikes(z.View, z.Names) {
			where := like.Of.In(z.Zone().ID)
			best, some := found[where]
			if !some || like.Likely && !best.Likely || like.Likely == best.Likely && like.Set.Name < best.Set.Name {
				found[where] = like
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.found, l.version = found, snap.Version+1
}
