package route53sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/google/btree"
)

// Options configures a simulator. The zero value is a prompt, unthrottled Route 53.
type Options struct {
	Readings Readings
	// RateLimits starts with AWS's token buckets on; see [Sim.RateLimits].
	RateLimits bool
	// SyncDelay is how long GetChange answers PENDING.
	SyncDelay time.Duration
	// MaxErrors is how many of a batch's problems a rejection lists; 0 means all.
	// AWS may list only the first few (external-dns#3007).
	MaxErrors int
	// Seed fixes which members of their groups a series of DNS queries is given.
	Seed uint64
}

// Sim is a simulated Route 53, safe for concurrent use. Methods that take a zone
// id, other than Apply, panic if there is no such zone.
type Sim struct {
	readings  Readings
	syncDelay time.Duration
	maxErrors int

	mu           sync.Mutex // never held while waiting or while running a caller's function
	zones        map[string]*zone
	zonesMade    int
	accounts     map[string]string      // by actor
	roles        map[string]string      // ARN by access key id
	policies     map[string]*conditions // by actor
	checks       map[string]*check      // by id, deleted ones included
	checkVersion int                    // rises when a check is made or deleted
	checkQuota   int
	goneTargets  map[string]bool          // by canonical name
	targets      map[string]outsideTarget // by canonical name
	endpoints    map[endpoint]netip.AddrPort
	rng          *rand.Rand
	limited      bool
	buckets      map[bucketKey]*bucket
	hooks        []*hook
	late         []*LateWrite
	submitted    []time.Time // by change number
	requests     map[counter]int
	throttled    map[counter]int
	log          []Batch
	observers    []func(Batch)
	undelivered  []Batch
	delivering   bool
}

// New returns a simulator with no zones.
func New(o Options) *Sim {
	return &Sim{
		readings: o.Readings, syncDelay: o.SyncDelay, maxErrors: o.MaxErrors, limited: o.RateLimits,
		zones:       map[string]*zone{},
		accounts:    map[string]string{},
		roles:       map[string]string{},
		policies:    map[string]*conditions{},
		checks:      map[string]*check{},
		checkQuota:  defaultCheckQuota,
		goneTargets: map[string]bool{},
		targets:     map[string]outsideTarget{},
		endpoints:   map[endpoint]netip.AddrPort{},
		rng:         rand.New(rand.NewPCG(o.Seed, 0)),
		buckets:     map[bucketKey]*bucket{},
		requests:    map[counter]int{},
		throttled:   map[counter]int{},
	}
}

var nameServers = []string{"ns-1.route53sim.test.", "ns-2.route53sim.test."}

// AddZone adds a hosted zone holding its NS and SOA sets. It returns the id,
// without "/hostedzone/"; every method accepts either form.
func (s *Sim) AddZone(name string, options ...ZoneOption) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addZone(name, options...).id
}

func (s *Sim) addZone(name string, options ...ZoneOption) *zone {
	s.zonesMade++
	z := &zone{id: fmt.Sprintf("ZSIM%06d", s.zonesMade), name: Canonical(name), protected: map[key]bool{}, cursors: map[cursor]bool{}}
	for _, option := range options {
		option(z)
	}
	if s.zones[z.id] != nil {
		panic("route53sim: two zones have the id " + z.id)
	}
	z.reference = cmp.Or(z.reference, z.id)
	for _, actor := range z.members {
		s.accounts[actor] = z.account
	}
	first := &Snapshot{readings: s.readings, tree: btree.NewG(treeDegree, s.readings.less), since: time.Now()}
	first.put([]RecordSet{
		Set(name, "NS", 172800, nameServers...),
		Set(name, "SOA", 900, nameServers[0]+" hostmaster.route53sim.test. 1 7200 900 1209600 86400"),
	})
	z.publish(first)
	s.zones[z.id] = z
	return z
}

// RemoveZone deletes a hosted zone, whatever it holds.
func (s *Sim) RemoveZone(zoneID string) {
	s.withZone(zoneID, func(z *zone) { delete(s.zones, z.id) })
}

// Zone describes a hosted zone.
type Zone struct {
	ID, Name, Account string
	Private           bool
}

// Zones returns the zones of every account, ordered by id.
func (s *Sim) Zones() []Zone {
	s.mu.Lock()
	defer s.mu.Unlock()
	var zones []Zone
	for _, z := range s.zones {
		zones = append(zones, Zone{ID: z.id, Name: z.name, Account: z.account, Private: z.private})
	}
	slices.SortFunc(zones, func(a, b Zone) int { return cmp.Compare(a.ID, b.ID) })
	return zones
}

func (s *Sim) withZone(zoneID string, f func(*zone)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	z := s.zones[bareID(zoneID)]
	if z == nil {
		panic(fmt.Sprintf("route53sim: no zone has the id %q; use the id that AddZone returned", zoneID))
	}
	f(z)
}

// Put stores sets as one new version of the zone, replacing any of the same
// identity. It validates nothing, and is neither logged nor shown to OnCommit.
func (s *Sim) Put(zoneID string, sets ...RecordSet) {
	s.withZone(zoneID, func(z *zone) {
		next := z.now().draft()
		next.put(sets)
		z.publish(next)
		if z.quota == 0 && next.Len() >= defaultQuota {
			z.quota = math.MaxInt
		}
	})
}

// Remove is the reverse of Put. It looks only at name, type and set identifier.
func (s *Sim) Remove(zoneID string, sets ...RecordSet) {
	s.withZone(zoneID, func(z *zone) {
		next := z.now().draft()
		for i := range sets {
			next.tree.Delete(entry{key: s.readings.keyOf(&sets[i])})
		}
		z.publish(next)
	})
}

// Apply validates, applies and logs a batch as Route 53 would. It is no request:
// it meets no hook, rate limit or account boundary, and is not counted.
func (s *Sim) Apply(actor, zoneID string, changes ...types.Change) error {
	return s.land(Batch{Actor: actor, ZoneID: bareID(zoneID), Changes: cloneChanges(changes)})
}

// Snapshot returns the zone as it is now.
func (s *Sim) Snapshot(zoneID string) (v *Snapshot) {
	s.withZone(zoneID, func(z *zone) { v = z.now() })
	return v
}

// Sets returns every set in listing order, the apex NS and SOA included.
func (s *Sim) Sets(zoneID string) []RecordSet { return s.Snapshot(zoneID).Sets() }

// Get returns one set. The name may be spelled in any way; id is "" for a simple set.
func (s *Sim) Get(zoneID, name, typ, id string) (RecordSet, bool) {
	return s.Snapshot(zoneID).Get(name, typ, id)
}

// RemoveAliasTarget deletes a load balancer or other target outside Route 53. The
// aliases to it stay; see [Readings.AliasTargetMustExist] and [Readings.GoneTargetUnhealthy].
func (s *Sim) RemoveAliasTarget(name string) {
	s.locked(func() { s.goneTargets[targetKey(name)] = true })
}

// Protect turns on record set protection for a name and type, until stop is called.
func (s *Sim) Protect(zoneID, name, typ string) (stop func()) {
	k := key{name: s.readings.sortKey(name), typ: types.RRType(typ)}
	s.withZone(zoneID, func(z *zone) { z.protected[k] = true })
	return func() { s.withZone(zoneID, func(z *zone) { delete(z.protected, k) }) }
}
