// Package consistency keeps a cached view of each zone, and writes through it.
//
// Reads may be torn or stale, and the cache adds its own age. That is safe,
// because plans are conditional (see package ownership). This package makes it
// converge: it re-reads what a batch touched, overlays writes until a read
// confirms them, believes a rejection over a read, and rescans on a hint.
package consistency

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Options configures a [Store].
type Options struct {
	Clients []*route53.Client
	// LeftOutBy names the flag that keeps a zone from being managed, or returns "".
	// AcceptTags, if not nil, narrows the zones further.
	LeftOutBy  func(record.Zone) string
	AcceptTags func(map[string]string) bool

	// OnDemand reads a zone only once [Store.Rescan] asks for it.
	OnDemand       bool
	RescanInterval time.Duration
	ZoneListTTL    time.Duration
	BatchLimit     record.Size
	BatchInterval  time.Duration
	DryRun         bool
	// Writer is named in each batch's comment, and in the Journal, which may be nil.
	Writer  Writer
	Journal *journal.Journal

	// Random returns jitter in [0, 1).
	Random func() float64
	// Stagger, if set, is called as a zone's worker starts. It lets a
	// simulation choose the order of workers that start together.
	Stagger func(zoneID string)
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Store holds the views. It is safe for concurrent use.
type Store struct {
	opts      Options
	isPreview bool

	life  context.Context // ends at Close
	end   context.CancelFunc
	tasks *sync.WaitGroup
	scans chan struct{} // bounds the zones that are scanned at once

	records *lru.Cache[taskKey, track]

	queueMu  sync.Mutex // guards what follows, and every zone's queue. No other lock is taken under it.
	busy     map[*zone]bool
	arrivals uint64

	mu       sync.RWMutex // guards what follows, and every zone
	accounts []*account
	zones    map[string]*zone
	onChange func()
	clock    uint64 // orders reads and writes
	version  uint64 // changes with any view
}

const (
	concurrentScans = 16
	trackedNames    = 1 << 15
)

// New returns a store that has read nothing yet.
func New(opts Options) *Store {
	s := newStore(opts)
	s.life, s.end = context.WithCancel(context.Background())
	s.tasks = &sync.WaitGroup{}
	for _, client := range opts.Clients {
		s.accounts = append(s.accounts, &account{client: client})
	}
	return s
}

func newStore(opts Options) *Store {
	s := &Store{
		opts: opts, zones: map[string]*zone{}, busy: map[*zone]bool{}, scans: make(chan struct{}, concurrentScans),
	}
	s.onChange = func() {}
	s.records, _ = lru.New[taskKey, track](trackedNames) // fails only for a size below 1
	return s
}

// Close stops all work. It waits for any batch in flight.
func (s *Store) Close() {
	s.mu.Lock()
	s.queueMu.Lock()
	s.end()
	s.queueMu.Unlock()
	s.mu.Unlock()
	s.tasks.Wait()
}

// OnChange has f called whenever the reading of a zone, or of the list of
// zones, begins to succeed or to fail. It precedes any use.
func (s *Store) OnChange(f func()) { s.onChange = f }

// spawn runs work that outlives a request. The caller holds the lock.
func (s *Store) spawn(work func()) bool {
	if s.life.Err() != nil {
		return false
	}
	s.tasks.Go(work)
	return true
}

func (s *Store) tick() uint64 {
	s.clock++
	return s.clock
}

// Snapshot is the state of every zone at one moment. It is valid only inside [Store.Read].
type Snapshot struct {
	// Version changes whenever a view, the list of zones or the failure of that does.
	Version uint64
	// Zones is sorted by name and id.
	Zones []Zone
	// Accounts holds the error of each identity whose zones cannot be listed, by its name.
	Accounts map[string]error
	// Listed is set once some identity's zones have been listed.
	Listed bool
	// Unlisted names the identities whose zones have never been listed.
	Unlisted []string
	// Awaited has the clients of those identities.
	Awaited []*route53.Client
	// LeftOut has the zones that were listed, and are not managed.
	LeftOut []LeftOut
	// Tags is why the tags of some zones are unknown, or long out of date.
	Tags error
}

// Zone is the view of one zone, and how good it is.
type Zone struct {
	plan.View
	// Loaded is false until a scan has finished. The view is then not empty, but unknown.
	Loaded bool
	// Err is why the last scan failed.
	Err       error
	ScannedAt time.Time
	Sets      int
	// Listed is Route 53's own count of sets, and Read how many the latest scan has reached.
	Listed, Read int

	zone *zone
}

// Names yields every name in the view, in no order.
func (z Zone) Names(yield func(string) bool) { maps.Keys(z.zone.names)(yield) }

// Unconfirmed returns the writes that still overlay the view.
func (z Zone) Unconfirmed() []Write {
	var out []Write
	for _, writes := range z.zone.pending {
		for _, w := range writes {
			out = append(out, w.Write)
		}
	}
	slices.SortFunc(out, func(a, b Write) int { return a.Compare(b.Key) })
	return out
}

// Read calls f while no view changes. f must not call the store.
func (s *Store) Read(f func(Snapshot)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	f(s.snapshot())
}

// TryRead is [Store.Read], unless that would have to wait. It reports whether it called f.
func (s *Store) TryRead(f func(Snapshot)) bool {
	if !s.mu.TryRLock() {
		return false
	}
	defer s.mu.RUnlock()
	f(s.snapshot())
	return true
}

func (s *Store) snapshot() Snapshot {
	snap := Snapshot{Version: s.version, Accounts: map[string]error{}}
	for _, z := range s.sortedZones() {
		snap.Zones = append(snap.Zones, Zone{
			View: view{zone: z}, Loaded: z.names != nil, Err: z.err, ScannedAt: z.scannedAt,
			Sets: z.size, Listed: z.count, Read: int(z.read.Load()), zone: z,
		})
	}
	for _, a := range s.accounts {
		snap.Listed = snap.Listed || !a.listedAt.IsZero()
		if a.err != nil {
			snap.Accounts[a.client.Name] = a.err
		}
		if a.listedAt.IsZero() {
			snap.Unlisted, snap.Awaited = append(snap.Unlisted, a.client.Name), append(snap.Awaited, a.client)
		}
		for _, z := range a.leftOut {
			if s.zones[z.ID] == nil {
				snap.LeftOut = append(snap.LeftOut, z)
			}
		}
		snap.Tags = cmp.Or(snap.Tags, a.tagsErr)
	}
	return snap
}

func (s *Store) sortedZones() []*zone {
	return slices.SortedFunc(maps.Values(s.zones), func(a, b *zone) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

func (s *Store) zone(id string) *zone {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.zones[id]
}

// Clients returns the identities, for calls that are about no zone. The caller must not modify them.
func (s *Store) Clients() []*route53.Client { return s.opts.Clients }

// Client returns the identity through which the zone is reached.
func (z Zone) Client() *route53.Client { return z.zone.client }
