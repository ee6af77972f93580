package index

import (
	"fmt"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Bounds on what is remembered. Forgetting is always safe: a record is then reported instead of healed.
const (
	rememberedRecords   = 1 << 17
	rememberedRevisions = 1 << 15
	rememberedTakeOvers = 1 << 15
	rememberedDecisions = 1 << 12
	rememberedTwins     = 100
	// twinAlarm is how long the alarm lasts after the last claim that we did not write.
	twinAlarm = time.Hour
)

type located struct {
	zone string
	key  record.Key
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
	random    func() float64
	ours      lastSeenMap
	tentative *lru.Cache[uint64, time.Time]
	revisions *lru.Cache[string, struct{}]
	took      *lru.Cache[located, []string]
	decisions *lru.Cache[located, Decision]
	strangers *lru.Cache[located, status.Problem]
	// known has the zones that have been listed before.
	// Only See and FinishLook use it, and they must not run concurrently.
	known map[string]bool

	mu sync.Mutex
	// disturbed has the names at which something other than See has changed what is remembered.
	disturbed map[consistency.NameHash]bool
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

// NewMemory returns an empty memory. random gives numbers in [0, 1), for revisions.
func NewMemory(random func() float64) *Memory {
	return &Memory{
		random: random, known: map[string]bool{},
		ours: lastSeenMap{all: map[uint64]lastSeen{}}, revisions: newCache[string, struct{}](rememberedRevisions),
		took: newCache[located, []string](rememberedTakeOvers), decisions: newCache[located, Decision](rememberedDecisions),
		tentative: newCache[uint64, time.Time](rememberedRecords), strangers: newCache[located, status.Problem](rememberedTwins),
	}
}

// NewRevision returns the revision for a claim, and remembers that it is ours.
func (m *Memory) NewRevision() string {
	revision := claim.NewRevision(m.random)
	m.revisions.Add(revision, struct{}{})
	return revision
}

// WasOurs reports whether the record, exactly as it is now, was last seen under a claim of ours with its digest.
func (m *Memory) WasOurs(zone string, set record.Set) bool {
	seen, ok := m.ours.Peek(record.Hash(located{zone, set.Key}))
	return ok && seen.sure && seen.record == set.Fingerprint()
}

// SeemedOurs is [Memory.WasOurs] for any claim of ours.
func (m *Memory) SeemedOurs(zone string, set record.Set) bool {
	seen, ok := m.ours.Peek(record.Hash(located{zone, set.Key}))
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
	owners, _ := m.took.Peek(located{zone, key})
	return slices.Contains(owners, owner)
}

// See notes a record, which may give or end the right to heal it.
// It raises the alarm for a claim in our name that we did not write.
func (m *Memory) See(rules *plan.Rules, c Copy) {
	where := located{c.ZoneID(), c.Set.Key}
	id := record.Hash(where)
	if c.IsOurs() && c.IsTentative() {
		m.tentative.ContainsOrAdd(tentativeID(c), time.Now())
	}
	seen, ok := m.ours.Peek(id)
	switch {
	case c.State == plan.Ours:
		text := record.Hash(c.Claim.Raw)
		if !m.known[where.zone] {
			seen.first = text
		}
		if text != seen.first && text != seen.last && !m.mayHaveWritten(c.Claim) && !c.Claim.IsByCommand() && m.ours.Len() < rememberedRecords {
			m.alarm(where, c, "was written by someone else")
		}
		// A record that changes under one claim was edited by someone else, who may have removed the claim as well.
		sure := !slices.ContainsFunc(c.Claims(), func(c claim.Claim) bool { return c.Digest == "" })
		if (sure || !seen.outranked && (seen.record == 0 || text != seen.last)) && !c.Edited && !c.Borrowed && !c.IsTentative() {
			seen.record, seen.sure = c.Set.Fingerprint(), sure
		}
		seen.last = text
		m.ours.Add(id, seen)
	case c.State.IsForeign() && slices.ContainsFunc(c.Outranked, func(cs plan.ClaimSet) bool { return rules.IsOurs(cs.Claims[0]) }):
		seen.record, seen.outranked = 0, true
		m.ours.Add(id, seen)
	case c.State.IsForeign() && rules.Cluster == "" && c.Claim.Owner == rules.Owner && c.Claim.Cluster != "":
		m.alarm(where, c, "belongs to the cluster "+c.Claim.Cluster)
		fallthrough
	case ok && (c.State != plan.Unowned || seen.record != c.Set.Fingerprint()):
		m.forget(where)
	}
}

// IsYielded is [plan.Rules.HasYielded] for any number of clusters, as far as this process has seen the record under our id.
func (m *Memory) IsYielded(rules *plan.Rules, c Copy) bool {
	_, wasOurs := m.ours.Peek(record.Hash(located{c.ZoneID(), c.Set.Key}))
	return rules.HasYielded(c.Ownership) || wasOurs && c.Claim.AutoID != "" && rules.NeverWanted(c.Ownership)
}

// mayHaveWritten cannot tell for a revision that was shortened to fit.
func (m *Memory) mayHaveWritten(c claim.Claim) bool {
	return m.revisions.Contains(c.Revision) || c.Digest != "" && len(c.Revision) < claim.RevisionLength
}

// Forget makes sure that the record is not healed.
func (m *Memory) Forget(zone string, key record.Key) {
	m.forget(located{zone, key})
	m.disturb(key.Name)
}

func (m *Memory) disturb(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.disturbed == nil {
		m.disturbed = map[consistency.NameHash]bool{}
	}
	m.disturbed[consistency.HashOf(name)] = true
}

// TakeDisturbed returns the names whose records must be seen again even if they are the same, since
// the last call. It reports false if that may be any, because the memory is full and drops some.
func (m *Memory) TakeDisturbed() (names map[consistency.NameHash]bool, complete bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	names, m.disturbed = m.disturbed, nil
	return names, m.ours.Len() < rememberedRecords
}

func (m *Memory) forget(where located) {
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

func (m *Memory) alarm(where located, c Copy, what string) {
	m.strangers.Add(where, status.Problem{Zone: where.zone, Key: where.key, Cause: plan.CauseTwin, Since: time.Now(), Reason: fmt.Sprintf(
		"its claim has our owner id %q, but %s; if another cluster has this owner id, give each its own --cluster-id", c.Claim.Owner, what)})
}

// Twins returns the alarms that still stand.
func (m *Memory) Twins() []status.Problem {
	var found []status.Problem
	for _, p := range m.strangers.Values() {
		if time.Since(p.Since) < twinAlarm {
			found = append(found, p)
		}
	}
	return found
}

// NoteWrite remembers a write that landed.
func (m *Memory) NoteWrite(result consistency.Result, o plan.Outcome) {
	defer m.disturb(o.Name)
	where := located{result.Zone.ID, o.Key}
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
	m.decisions.Add(located{zone, o.Key}, Decision{Zone: zone, Outcome: o, DryRun: dryRun && o.Writes(), At: time.Now()})
}

// Decisions returns the last decision about each record, the oldest first.
func (m *Memory) Decisions() []Decision { return m.decisions.Values() }

// ForgetTakeOvers ends the memory of take-overs whose setting has gone, so that
// a name can be moved again later. It reports whether there were any.
func (m *Memory) ForgetTakeOvers(ended func(name, owner string) bool) bool {
	forgot := false
	for _, where := range m.took.Keys() {
		owners, _ := m.took.Peek(where)
		left := without(owners, func(owner string) bool { return ended(where.key.Name, owner) })
		if forgot = forgot || len(left) < len(owners); len(left) == 0 {
			m.took.Remove(where)
		} else if len(left) < len(owners) {
			m.took.Add(where, left)
		}
	}
	return forgot
}
