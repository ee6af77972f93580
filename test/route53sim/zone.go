package route53sim

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/google/btree"
)

const (
	defaultQuota = 10_000
	keptVersions = 1_000 // how far back a read can lag
	treeDegree   = 8
)

// key is a set's identity and its place in a listing.
type key struct {
	name string // the sort key
	typ  types.RRType
	id   string
}

// entry is a stored set. The set is never modified.
type entry struct {
	key
	set *RecordSet
}

func (r Readings) keyOf(set *RecordSet) key {
	return key{r.sortKey(aws.ToString(set.Name)), set.Type, aws.ToString(set.SetIdentifier)}
}

func (r Readings) less(a, b entry) bool {
	switch {
	case a.name != b.name:
		return a.name < b.name
	case a.typ != b.typ:
		return a.typ < b.typ
	case r.IdentifiersDescend && a.id != "" && b.id != "":
		return a.id > b.id
	}
	return a.id < b.id
}

// Snapshot is one version of a zone. It never changes, and shares most of its
// memory with the versions beside it.
type Snapshot struct {
	readings Readings
	tree     *btree.BTreeG[entry]
	since    time.Time
}

// Len returns the number of sets, the apex NS and SOA included.
func (v *Snapshot) Len() int { return v.tree.Len() }

// Sets returns every set in listing order, the apex NS and SOA included.
func (v *Snapshot) Sets() []RecordSet { return cloneSets(v.from(key{}, v.Len())) }

// Named returns the sets at a name, in listing order.
func (v *Snapshot) Named(name string) []RecordSet {
	return cloneSets(v.at(v.readings.sortKey(name)))
}

// Get returns one set. The name may be spelled in any way; id is "" for a simple set.
func (v *Snapshot) Get(name, typ, id string) (RecordSet, bool) {
	if set := v.get(key{v.readings.sortKey(name), types.RRType(typ), id}); set != nil {
		return clone(set), true
	}
	return RecordSet{}, false
}

func (v *Snapshot) get(k key) *RecordSet {
	e, _ := v.tree.Get(entry{key: k})
	return e.set
}

// from returns up to n entries, beginning at start.
func (v *Snapshot) from(start key, n int) []entry {
	out := make([]entry, 0, min(n, v.Len()))
	v.tree.AscendGreaterOrEqual(entry{key: start}, func(e entry) bool {
		out = append(out, e)
		return len(out) < n
	})
	return out
}

// at returns the entries whose name has the given sort key.
func (v *Snapshot) at(name string) []entry {
	var out []entry
	v.tree.AscendGreaterOrEqual(entry{key: key{name: name}}, func(e entry) bool {
		if e.name == name {
			out = append(out, e)
		}
		return e.name == name
	})
	return out
}

// draft starts the next version. The caller holds the simulator's lock.
func (v *Snapshot) draft() *Snapshot {
	return &Snapshot{readings: v.readings, tree: v.tree.Clone(), since: time.Now()}
}

func (v *Snapshot) put(sets []RecordSet) {
	for i := range sets {
		v.tree.ReplaceOrInsert(entry{v.readings.keyOf(&sets[i]), v.readings.stored(&sets[i])})
	}
}

func cloneSets(entries []entry) []RecordSet {
	sets := make([]RecordSet, len(entries))
	for i, e := range entries {
		sets[i] = clone(e.set)
	}
	return sets
}

// cursor is a place at which an actor was told to continue a listing.
type cursor struct {
	actor string
	key
}

type zone struct {
	id, name   string
	reference  string
	private    bool
	tags       []types.Tag
	account    string
	service    string   // the one that made it, if any did
	members    []string // actors that join the account when the zone is added
	quota      int
	guardrails []types.ChangeGuardrailName // the optional ones that are on

	versions  []*Snapshot // oldest first
	protected map[key]bool
	cursors   map[cursor]bool
	queried   map[[2]string]time.Time // by name and type
	busyUntil time.Time
}

func (z *zone) now() *Snapshot { return z.versions[len(z.versions)-1] }

func (z *zone) publish(v *Snapshot) {
	if len(z.versions) > keptVersions {
		z.versions[0] = nil
		z.versions = z.versions[1:]
	}
	z.versions = append(z.versions, v)
}

// behind returns the newest version that is at least so many versions and so much
// time old, or else the oldest that is kept.
func (z *zone) behind(versions int, age time.Duration) *Snapshot {
	i := max(len(z.versions)-1-max(versions, 0), 0)
	for age > 0 && i > 0 && time.Since(z.versions[i].since) < age {
		i--
	}
	return z.versions[i]
}

// ZoneOption configures a zone for [Sim.AddZone].
type ZoneOption func(*zone)

// Private makes the zone private.
func Private() ZoneOption { return func(z *zone) { z.private = true } }

// ID chooses the zone's id.
func ID(id string) ZoneOption { return func(z *zone) { z.id = bareID(id) } }

// Tag adds a tag.
func Tag(key, value string) ZoneOption {
	return func(z *zone) { z.tags = append(z.tags, types.Tag{Key: &key, Value: &value}) }
}

// Quota sets how many sets the zone may hold. Without it the quota is AWS's
// 10,000, and is lifted if [Sim.Put] fills the zone that far.
func Quota(sets int) ZoneOption { return func(z *zone) { z.quota = sets } }

// Account puts the zone, and the given actors, in an account of their own. An
// actor sees the zones of its account only, and shares that account's rate limits.
// All else is in the account "". The actor of an assumed role is the role's ARN.
func Account(account string, actors ...string) ZoneOption {
	return func(z *zone) { z.account, z.members = account, slices.Clone(actors) }
}

func bareID(id string) string { return id[strings.LastIndexByte(id, '/')+1:] }

// CloudMap makes it a zone of that service, which Route 53 lists and does not change.
func CloudMap() ZoneOption { return func(z *zone) { z.service = "servicediscovery.amazonaws.com" } }
