package consistency

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// overlayLimit is how long a write outranks the reads that disagree with it.
const overlayLimit = 5 * time.Minute

// zone is the cached state of one hosted zone. The store's lock guards it, but for its queue.
type zone struct {
	record.Zone
	client *route53.Client
	// above has the zones that enclose it, and parent the one of those that delegates to it.
	above  []*zone
	parent *zone

	names map[string][]record.Set // nil until the first scan; writes are already applied
	size  int
	// pending holds, by name, the writes that no read has confirmed.
	pending map[string][]*write
	// doubtful holds the names that a batch with a lost reply may yet change, and until when.
	doubtful map[string]time.Time
	// touched says when a name was last written or read, while a read that began earlier is under way.
	touched map[string]uint64
	readers int
	// pollFrom is the sort key at which the next poll starts.
	pollFrom string

	scanState
	queue
	steps    arrival // of what follows a write
	searches uint64  // numbers the suspects
}

func newZone(z record.Zone) *zone {
	return &zone{
		Zone:    z,
		pending: map[string][]*write{}, doubtful: map[string]time.Time{}, touched: map[string]uint64{},
	}
}

// Write is a change that landed, and that no read has shown yet.
type Write struct {
	record.Key
	// Set is nil for a delete.
	Set *record.Set `json:"set"`
	At  time.Time   `json:"at"`
}

type write struct {
	Write
	// older holds the fingerprints of what the set was before. A read that shows one is stale.
	older []uint64
	// stranger is the fingerprint of a value that is neither this write nor an older one.
	stranger uint64
}

const absent = 1 // the fingerprint of no set

func fingerprint(sets []record.Set, key record.Key) uint64 {
	if s, ok := record.Find(sets, key); ok {
		return s.Fingerprint()
	}
	return absent
}

// view is a zone as decisions see it. It can note the names that they look at.
type view struct {
	zone      *zone
	consulted names
}

// names is a set of names in zones.
type names map[*zone]map[string]bool

func (n names) add(z *zone, name string) {
	if n[z] == nil {
		n[z] = map[string]bool{}
	}
	n[z][name] = true
}

func (v view) Zone() record.Zone { return v.zone.Zone }

func (v view) At(name string) []record.Set {
	if v.consulted != nil && record.InZone(name, v.zone.Name) {
		v.consulted.add(v.zone, name)
	}
	return v.zone.names[name]
}

func (v view) Parent() plan.View {
	if v.zone.parent == nil {
		return nil
	}
	return view{v.zone.parent, v.consulted}
}

func (v view) Above() (views []plan.View) {
	for _, z := range v.zone.above {
		if z.names != nil {
			views = append(views, view{zone: z})
		}
	}
	return views
}

func (z *zone) put(name string, sets []record.Set) {
	z.size += len(sets) - len(z.names[name])
	if len(sets) == 0 {
		delete(z.names, name)
	} else {
		z.names[name] = sets
	}
}

func (s *Store) touch(z *zone, name string, at uint64) {
	if z.readers > 0 {
		z.touched[name] = at
	}
}

// beginRead marks the start of a read, whose result must not undo anything later.
func (s *Store) beginRead(z *zone) (began uint64, end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	z.readers++
	return s.tick(), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		z.readers--
		if z.readers == 0 && len(z.touched) > 0 {
			z.touched = map[string]uint64{} // clearing it would keep the memory of a whole scan
		}
	}
}

// overlay puts a batch that landed into the view.
func (s *Store) overlay(z *zone, changes []record.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for _, c := range changes {
		name := c.Set.Name
		i := slices.IndexFunc(z.pending[name], func(w *write) bool { return w.Key == c.Set.Key })
		if i < 0 {
			i, z.pending[name] = len(z.pending[name]), append(z.pending[name], &write{})
		}
		w := z.pending[name][i]
		w.older = append(w.older, fingerprint(z.names[name], c.Set.Key))
		w.Write, w.stranger = Write{Key: c.Set.Key, At: now}, 0
		if c.Action != record.Delete {
			w.Set = &c.Set
		}
		z.put(name, c.ApplyTo(z.names[name]))
		s.touch(z, name, s.tick())
	}
	z.wrote = true
	s.version++
	s.countUnconfirmed()
}

func (s *Store) countUnconfirmed() {
	n := 0
	for _, z := range s.zones {
		for _, writes := range z.pending {
			n += len(writes)
		}
	}
	s.opts.Metrics.Unconfirmed.Set(float64(n))
}

// absorb takes in what a read showed at a name. It reports whether the read
// was stale. The caller holds the lock.
func (s *Store) absorb(z *zone, name string, sets []record.Set, began uint64) (stale bool) {
	if z.touched[name] > began {
		return false
	}
	if z.readers > 1 { // this read is one of them
		s.touch(z, name, began)
	}
	if writes := z.pending[name]; len(writes) > 0 {
		writes = slices.DeleteFunc(writes, func(w *write) bool { return w.isSettledBy(sets) })
		for _, w := range writes {
			sets = record.Without(sets, w.Key)
			if w.Set != nil {
				sets = append(sets, *w.Set)
			}
		}
		z.pending[name], stale = writes, len(writes) > 0
		if stale {
			s.opts.Metrics.StaleViews.Inc()
			s.opts.Log.Debug("stale view", "zone", z.ID, "name", name)
		} else {
			delete(z.pending, name)
		}
	}
	old := z.names[name]
	changed := len(old) != len(sets) || slices.ContainsFunc(sets, func(s record.Set) bool {
		o, ok := record.Find(old, s.Key)
		return !ok || !o.Same(s)
	})
	z.put(name, sets) // even if it means the same: a DELETE must repeat the listed spelling
	if changed {
		s.version++
	}
	return stale
}

// isSettledBy reports whether the write can stop overlaying the view: the read
// confirms it, or it is too old, or somebody has evidently written after it.
func (w *write) isSettledBy(sets []record.Set) bool {
	seen, written := fingerprint(sets, w.Key), uint64(absent)
	if w.Set != nil {
		written = w.Set.Fingerprint()
	}
	if seen == written || seen == w.stranger || time.Since(w.At) >= overlayLimit {
		return true
	}
	if seen != absent && !slices.Contains(w.older, seen) {
		w.stranger = seen
	}
	return false
}
