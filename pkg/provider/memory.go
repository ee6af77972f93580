package provider

import (
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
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

// sighting is a record as it was when we last saw it claimed by us.
type sighting struct {
	record uint64
	// first and last are digests of its claim. A stale read can bring back the first, which an earlier process wrote.
	first, last uint64
	// written is set if we have written the record since the last look.
	written bool
}

// Decision is what was last decided about a record.
type Decision struct {
	Zone string `json:"zone,omitempty"`
	ownership.Outcome
	DryRun bool      `json:"dryRun,omitempty"`
	At     time.Time `json:"at"`
}

// memory is all that the process remembers beside the views. It implements [ownership.Memory].
type memory struct {
	random    func() float64
	ours      *lru.Cache[uint64, sighting]
	revisions *lru.Cache[string, struct{}]
	took      *lru.Cache[located, string]
	decisions *lru.Cache[located, Decision]
	strangers *lru.Cache[located, Problem]
	// known holds the zones that have been listed before. The lock of the listing guards it.
	known map[string]bool
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

func newMemory(random func() float64) *memory {
	return &memory{
		random: random, known: map[string]bool{},
		ours: newCache[uint64, sighting](rememberedRecords), revisions: newCache[string, struct{}](rememberedRevisions),
		took: newCache[located, string](rememberedTakeOvers), decisions: newCache[located, Decision](rememberedDecisions),
		strangers: newCache[located, Problem](rememberedTwins),
	}
}

func (m *memory) newRevision() string {
	revision := ownership.NewRevision(m.random)
	m.revisions.Add(revision, struct{}{})
	return revision
}

func (m *memory) WasOurs(zone string, set record.Set) bool {
	seen, ok := m.ours.Peek(record.Hash(located{zone, set.Key}))
	return ok && seen.record == set.Fingerprint()
}

func (m *memory) TookFrom(zone string, key record.Key) string {
	holder, _ := m.took.Peek(located{zone, key})
	return holder
}

// see notes a record of the listing, and raises the alarm for a claim in our name that we did not write.
func (m *memory) see(rules *ownership.Rules, c copyOf) {
	where := located{c.zone.Zone().ID, c.set.Key}
	id := record.Hash(where)
	seen, ok := m.ours.Peek(id)
	switch {
	case c.State == ownership.Ours:
		claim := record.Hash(c.Claim.Raw)
		if !m.known[where.zone] {
			seen.first = claim
		}
		if claim != seen.first && claim != seen.last && !m.revisions.Contains(c.Claim.Revision) && m.ours.Len() < rememberedRecords {
			m.alarm(where, c, "was written by someone else")
		}
		// A record that changes under one claim was edited by someone else, who may have removed the claim as well.
		// Under a claim that we wrote, only the record that we wrote is ours.
		if (seen.record == 0 || claim != seen.last && !seen.written) && !m.revisions.Contains(c.Claim.Revision) && !c.Borrowed {
			seen.record = c.set.Fingerprint()
		}
		m.ours.Add(id, sighting{record: seen.record, first: seen.first, last: claim})
	case c.State.IsForeign() && rules.Cluster == "" && c.Claim.Owner == rules.Owner && c.Claim.Cluster != "":
		m.alarm(where, c, "belongs to the cluster "+c.Claim.Cluster)
		fallthrough
	case ok && (c.State != ownership.Unowned || seen.record != c.set.Fingerprint()):
		m.forget(where)
	}
}

// forget makes sure that the record is not healed.
func (m *memory) forget(where located) {
	if seen, ok := m.ours.Peek(record.Hash(where)); ok {
		seen.record = 0
		m.ours.Add(record.Hash(where), seen)
	}
}

func (m *memory) finishLook(snap consistency.Snapshot) {
	for _, z := range snap.Zones {
		m.known[z.Zone().ID] = z.Loaded
	}
}

func (m *memory) alarm(where located, c copyOf, what string) {
	m.strangers.Add(where, Problem{Zone: where.zone, Key: where.key, Cause: ownership.CauseTwin, Since: time.Now(), Reason: fmt.Sprintf(
		"its claim has our owner id %q, but %s; if another cluster has this owner id, give each its own --cluster-id", c.Claim.Owner, what)})
}

func (m *memory) twins() []Problem {
	var found []Problem
	for _, p := range m.strangers.Values() {
		if time.Since(p.Since) < twinAlarm {
			found = append(found, p)
		}
	}
	return found
}

func (m *memory) noteWrite(result consistency.Result, o ownership.Outcome) {
	where := located{result.Zone.ID, o.Key}
	if o.From != "" {
		m.took.Add(where, o.From)
	}
	if seen, ok := m.ours.Peek(record.Hash(where)); ok && o.Action != ownership.Adopt {
		seen.written = true // also if only the claim changed
		m.ours.Add(record.Hash(where), seen)
	}
	if o.Action == ownership.Delete || o.Action == ownership.Prune {
		m.ours.Remove(record.Hash(where))
		return
	}
	for _, c := range result.Changes {
		if c.Set.Key == o.Key && c.Action != record.Delete {
			seen, _ := m.ours.Peek(record.Hash(where))
			seen.record, seen.written = c.Set.Fingerprint(), true
			m.ours.Add(record.Hash(where), seen)
		}
	}
}

func (m *memory) noteDecision(zone string, o ownership.Outcome, dryRun bool) {
	m.decisions.Add(located{zone, o.Key}, Decision{Zone: zone, Outcome: o, DryRun: dryRun && o.Writes(), At: time.Now()})
}

// forgetTakeOvers ends the memory of take-overs whose setting has gone, so that
// a name can be moved again later. It reports whether there were any.
func (m *memory) forgetTakeOvers(ended func(name, holder string) bool) bool {
	forgot := false
	for _, where := range m.took.Keys() {
		if holder, ok := m.took.Peek(where); ok && ended(where.key.Name, holder) {
			forgot = m.took.Remove(where) || forgot
		}
	}
	return forgot
}
