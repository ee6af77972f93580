package index

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Bounds on what is remembered. Forgetting is always safe: a record is then reported instead of healed.
const (
	rememberedRecords   = 1 << 17
	rememberedTakeOvers = 1 << 15
	rememberedDecisions = 1 << 12
	rememberedTwins     = 100
	// twinAlarm is how long the alarm lasts after the last claim that we did not write.
	twinAlarm = time.Hour
)

// lastSeen is a record as it was when we last saw it claimed by us.
type lastSeen struct {
	record uint64
	// first and last are hashes of its claim. A stale read can bring back the first, which an earlier process wrote.
	first, last uint64
	// sure is set if the claim had the record's digest.
	sure bool
	// outranked is set if another's claim was seen above ours. A torn read can show ours alone.
	outranked bool
}

// Twin is a claim with our owner id that another process wrote.
type Twin struct {
	record.Place
	// Cluster is the cluster id that it has, if we have none.
	Cluster string
	seenAt  time.Time
}

// Decision is what was last decided about a record.
type Decision struct {
	Zone string `json:"zone,omitempty"`
	plan.Outcome
	DryRun bool      `json:"dryRun,omitempty"`
	At     time.Time `json:"at"`
}

// Memory is all that the process remembers beside the views. It implements [plan.Memory].
type Memory struct {
	lookalikes
	random func() float64
	// secret signs our revisions.
	secret    float64
	ours      *lru.Cache[uint64, lastSeen]
	tentative *lru.Cache[uint64, time.Time]
	took      *lru.Cache[record.Place, []string]
	decisions *lru.Cache[record.Place, Decision]
	strangers *lru.Cache[record.Place, Twin]
	// known has the zones that have been listed before.
	// Only See and FinishLook use it, and they must not run concurrently.
	known   map[string]bool
	version atomic.Uint64
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

// NewMemory returns an empty memory. random gives numbers in [0, 1), for revisions.
func NewMemory(random func() float64) *Memory {
	return &Memory{
		random: random, known: map[string]bool{},
		secret: random(), ours: newCache[uint64, lastSeen](rememberedRecords),
		took:      newCache[record.Place, []string](rememberedTakeOvers),
		decisions: newCache[record.Place, Decision](rememberedDecisions),
		tentative: newCache[uint64, time.Time](rememberedRecords),
		strangers: newCache[record.Place, Twin](rememberedTwins),
	}
}

// NewRevision returns the revision for a claim.
func (m *Memory) NewRevision() string { return m.sign(claim.NewRevision(m.random)) }

// sign makes the end of a revision follow from its start, so that we know our own however many we write.
// One of another process passes for ours once in a thousand times.
func (m *Memory) sign(revision string) string {
	const signed = claim.RevisionLength - 2
	start := revision[:min(len(revision), signed)]
	sum := sha256.Sum256(fmt.Append(nil, m.secret, start))
	return start + strings.ToLower(base32.HexEncoding.EncodeToString(sum[:]))[:2]
}

// WasOurs reports whether the record, exactly as it is now, was last seen under a claim of ours with its digest.
func (m *Memory) WasOurs(zone string, set record.Set) bool {
	seen, ok := m.ours.Peek(record.Hash(set.In(zone)))
	return ok && seen.sure && seen.record == set.Fingerprint()
}

// SeemedOurs is [Memory.WasOurs] for any claim of ours.
func (m *Memory) SeemedOurs(zone string, set record.Set) bool {
	seen, ok := m.ours.Peek(record.Hash(set.In(zone)))
	return ok && seen.record == set.Fingerprint()
}

// Confirmable returns the time from which a read may confirm the copy's claim,
// if that is ours and tentative. A restart only makes it later.
func (m *Memory) Confirmable(c Copy) (time.Time, bool) {
	if !c.IsOurs() || !c.IsTentative() {
		return time.Time{}, false
	}
	since, ok := m.tentative.Peek(tentativeID(c))
	return since.Add(plan.ConfirmAfter), ok
}

func tentativeID(c Copy) uint64 { return record.Hash([3]string{c.ZoneID(), c.Set.Name, c.Claim.Raw}) }

// TookFrom reports whether a take-over setting has taken the record from this owner.
func (m *Memory) TookFrom(zone string, key record.Key, owner string) bool {
	owners, _ := m.took.Peek(key.In(zone))
	return slices.Contains(owners, owner)
}

// See notes a record, which may give or end the right to heal it.
// It raises the alarm for a claim in our name that we did not write.
func (m *Memory) See(rules *plan.Rules, c Copy) {
	where := c.Set.In(c.ZoneID())
	id := record.Hash(where)
	if c.IsOurs() && c.IsTentative() {
		m.tentative.ContainsOrAdd(tentativeID(c), time.Now())
	}
	seen, ok := m.ours.Peek(id)
	switch {
	case c.State == plan.Ours:
		text := record.Hash(c.Claim.Raw)
		if !m.known[where.Zone] {
			seen.first = text
		}
		if text != seen.first && text != seen.last && !m.mayHaveWritten(c.Claim) &&
			!c.Claim.IsByCommand() && m.ours.Len() < rememberedRecords {
			m.strangers.Add(where, Twin{Place: where, seenAt: time.Now()})
		}
		// A record that changes under one claim was edited by someone else, who may have removed the claim as well.
		sure := !slices.ContainsFunc(c.Claims(), func(c claim.Claim) bool { return c.Digest == "" })
		if (sure || !seen.outranked && (seen.record == 0 || text != seen.last)) && !c.Edited &&
			!c.Borrowed && !c.IsTentative() {
			seen.record, seen.sure = c.Set.Fingerprint(), sure
		}
		seen.last = text
		m.ours.Add(id, seen)
	case c.State.IsForeign() &&
		slices.ContainsFunc(c.Outranked, func(cs plan.ClaimSet) bool { return rules.IsOurs(cs.Claims[0]) }):
		seen.record, seen.outranked = 0, true
		m.ours.Add(id, seen)
	case c.State.IsForeign() && rules.Cluster == "" && c.Claim.Owner == rules.Owner && c.Claim.Cluster != "":
		m.strangers.Add(where, Twin{Place: where, Cluster: c.Claim.Cluster, seenAt: time.Now()})
		fallthrough
	case ok && (c.State != plan.Unowned || seen.record != c.Set.Fingerprint()):
		m.forget(where)
	}
}

// IsYielded is [plan.Rules.HasYielded] for any number of clusters, as far
// as this process has seen the record under our id.
func (m *Memory) IsYielded(rules *plan.Rules, c Copy) bool {
	_, wasOurs := m.ours.Peek(record.Hash(c.Set.In(c.ZoneID())))
	return rules.HasYielded(c.Ownership) || wasOurs && c.Claim.AutoID != "" && rules.NeverWanted(c.Ownership)
}

// mayHaveWritten cannot tell for a revision that was shortened to fit.
func (m *Memory) mayHaveWritten(c claim.Claim) bool {
	if len(c.Revision) < claim.RevisionLength {
		return c.Digest != ""
	}
	return m.sign(c.Revision) == c.Revision
}

// Forget makes sure that the record is not healed.
func (m *Memory) Forget(zone string, key record.Key) {
	m.forget(key.In(zone))
	m.version.Add(1)
}

// Version changes whenever anything but [Memory.See] changes what is remembered of records.
func (m *Memory) Version() uint64 { return m.version.Load() }

func (m *Memory) forget(where record.Place) {
	if seen, ok := m.ours.Peek(record.Hash(where)); ok {
		seen.record = 0
		m.ours.Add(record.Hash(where), seen)
	}
}

// FinishLook notes that every record of the snapshot has been seen.
func (m *Memory) FinishLook(snap consistency.Snapshot) {
	for _, z := range snap.Zones {
		m.known[z.Zone().ID] = z.Loaded
	}
}

// Twins returns those that were seen lately.
func (m *Memory) Twins() []Twin {
	return slices.DeleteFunc(m.strangers.Values(), func(t Twin) bool { return time.Since(t.seenAt) >= twinAlarm })
}

// NoteWrite remembers a write that landed.
func (m *Memory) NoteWrite(result consistency.Result, o plan.Outcome) {
	defer m.version.Add(1)
	where := o.In(result.Zone.ID)
	if o.From != "" {
		owners, _ := m.took.Peek(where)
		m.took.Add(where, append(without(owners, func(owner string) bool { return owner == o.From }), o.From))
	}
	if o.Action == plan.Delete || o.Action == plan.Prune {
		m.ours.Remove(record.Hash(where))
	}
	var own []record.Change // a name may have a hundred records, and this is called for each
	for i := range result.Changes {
		if result.Changes[i].Set.Key == o.Key {
			own = append(own, result.Changes[i])
		}
	}
	for _, c := range transaction.Effects(own) {
		if c.Action != record.Delete {
			seen, _ := m.ours.Peek(record.Hash(where))
			seen.record, seen.sure = c.Set.Fingerprint(), true
			m.ours.Add(record.Hash(where), seen)
		}
	}
}

// NoteDecision remembers what was decided about a record.
func (m *Memory) NoteDecision(zone string, o plan.Outcome, dryRun bool) {
	m.decisions.Add(o.In(zone), Decision{Zone: zone, Outcome: o, DryRun: dryRun && o.Writes(), At: time.Now()})
}

// Decisions returns the last decision about each record, the oldest first.
func (m *Memory) Decisions() []Decision { return m.decisions.Values() }

// ForgetTakeOvers ends the memory of take-overs whose setting has gone, so that a name can be moved again later.
func (m *Memory) ForgetTakeOvers(ended func(name, owner string) bool) {
	for _, where := range m.took.Keys() {
		owners, _ := m.took.Peek(where)
		switch left := without(owners, func(owner string) bool { return ended(where.Name, owner) }); len(left) {
		case len(owners):
			continue
		case 0:
			m.took.Remove(where)
		default:
			m.took.Add(where, left)
		}
		m.version.Add(1)
	}
}
