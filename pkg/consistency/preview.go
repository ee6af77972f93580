package consistency

import (
	"cmp"
	"context"
	"maps"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// Preview returns a copy of the views in which [Store.Execute] works as it does here, but calls nobody:
// each batch lands in the copy. It ends with this store, and needs no closing.
func (s *Store) Preview() *Store {
	p := newStore(Options{BatchLimit: s.opts.BatchLimit, Log: s.opts.Log})
	p.isPreview = true
	p.life, p.tasks = s.life, s.tasks
	s.mu.RLock()
	defer s.mu.RUnlock()
	for id, z := range s.zones {
		p.zones[id] = newZone(z.Zone)
		p.zones[id].names, p.zones[id].size = maps.Clone(z.names), z.size
	}
	p.linkZones()
	return p
}

// Pretend reads every zone, and makes the store its own preview: from then on it calls nobody. It precedes any other use.
func (s *Store) Pretend(ctx context.Context) error {
	err := s.Sync(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isPreview = true
	return cmp.Or(context.Cause(ctx), err)
}

// pretend is [worker.send] in a preview.
func (r *worker) pretend(batch []*work) {
	r.mu.Lock()
	for _, c := range transaction.Effects(changesOf(batch)) {
		r.zone.put(c.Set.Name, c.ApplyTo(r.zone.names[c.Set.Name]))
	}
	r.version++
	r.mu.Unlock()
	for _, w := range batch {
		r.finish(w, w.plan.Changes)
	}
}
