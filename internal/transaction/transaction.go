// Package transaction turns "expect these sets, write those" into a Route 53 batch.
//
// Route 53 has no version numbers, but a batch is atomic, a CREATE fails if its
// set exists, and a DELETE fails unless its set matches exactly. So a set is
// replaced by deleting it as it was read and creating its successor. If the read
// was wrong, the whole batch fails and nothing changes.
package transaction

import (
	"cmp"
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Zone is a zone as it was read.
type Zone interface {
	At(name string) []record.Set
}

// Transaction is a set of writes, each of which expects its set to be as it was read.
type Transaction struct {
	read   Zone
	writes map[record.Key]*record.Set // nil stands for a removal
	guards map[record.Key]bool
	blind  map[record.Key]bool
	// names holds the sets at each name that is written, as the transaction leaves them.
	names map[string][]record.Set
}

// New starts a transaction that writes nothing.
func New(read Zone) *Transaction {
	return &Transaction{read: read, writes: map[record.Key]*record.Set{}, guards: map[record.Key]bool{},
		blind: map[record.Key]bool{},
		names: map[string][]record.Set{}}
}

// Write creates or replaces a set. One with neither values nor an alias is removed.
func (t *Transaction) Write(s record.Set) {
	t.writes[s.Key], t.names[s.Name] = nil, record.Without(t.At(s.Name), s.Key)
	if len(s.Values) > 0 || s.Alias != nil {
		t.writes[s.Key], t.names[s.Name] = &s, append(t.names[s.Name], s)
	}
}

// Guard expects a set that is not written to be as it was read, by deleting and
// creating it unchanged. Route 53 may skip such a pair, so nothing can rest on a guard.
func (t *Transaction) Guard(key record.Key) { t.guards[key] = true }

// Overwrite drops what the write of a set expects, where an UPSERT can make that write.
func (t *Transaction) Overwrite(key record.Key) { t.blind[key] = true }

// At returns the sets at a name as the transaction leaves them. The caller must not modify them.
func (t *Transaction) At(name string) []record.Set {
	if sets, written := t.names[name]; written {
		return sets
	}
	return t.read.At(name)
}

// Keys returns the sets that are written or removed, sorted.
func (t *Transaction) Keys() []record.Key {
	return slices.SortedFunc(maps.Keys(t.writes), record.Key.Compare)
}

// RulesOut reports whether the transaction fails if a set with this key exists unseen.
func (t *Transaction) RulesOut(key record.Key) bool {
	return slices.ContainsFunc(Effects(t.Changes()), func(c record.Change) bool {
		s := c.Set
		rival := s.Type == key.Type && (s.ID == key.ID || s.ID == "" || key.ID == "") ||
			s.Type != key.Type && (s.Type == record.CNAME || key.Type == record.CNAME)
		return s.Name == key.Name && rival
	})
}

// Changes compiles the transaction. [Batch] puts the result in order.
func (t *Transaction) Changes() []record.Change {
	keys := slices.AppendSeq(t.Keys(), maps.Keys(t.guards))
	slices.SortFunc(keys, record.Key.Compare)
	var out []record.Change
	for _, key := range slices.Compact(keys) {
		old, existed := record.Find(t.read.At(key.Name), key)
		next, written := t.writes[key]
		if existed && (!written || next != nil && old.Same(*next)) {
			next = &old
			if !t.guards[key] {
				continue
			}
		}
		if existed && next != nil && t.blind[key] && t.canUpsert(old, *next) {
			out = append(out, record.Change{Action: record.Upsert, Set: *next})
			continue
		}
		if existed {
			out = append(out, record.Change{Action: record.Delete, Set: old})
		}
		if next != nil {
			out = append(out, record.Change{Action: record.Create, Set: *next})
		}
	}
	return out
}

// canUpsert reports false for what an UPSERT cannot change: alias or not, the
// routing policy (external-dns issue 1411), and the TTL that a weighted group shares.
func (t *Transaction) canUpsert(old, next record.Set) bool {
	return (old.Alias == nil) == (next.Alias == nil) && old.Routing.SamePlace(next.Routing) &&
		(old.TTL == next.TTL || !slices.ContainsFunc(t.read.At(old.Name), old.SharesTTL))
}

// Batch joins compiled transactions, in an order that Route 53 accepts, since it
// checks changes one by one (octodns issue 366): deletes, aliases first; then
// plain sets; then aliases, of which the caller puts a target first.
func Batch(transactions ...[]record.Change) []record.Change {
	rank := func(c record.Change) int {
		switch {
		case c.Action == record.Delete && c.Set.Alias != nil:
			return 0
		case c.Action == record.Delete:
			return 1
		case c.Set.Alias != nil:
			return 4
		case c.Set.Type == record.TXT:
			return 2
		}
		return 3
	}
	changes := slices.Concat(transactions...)
	slices.SortStableFunc(changes, func(a, b record.Change) int { return cmp.Compare(rank(a), rank(b)) })
	return changes
}

// Fits reports whether Route 53 takes the changes in one request.
func Fits(changes []record.Change) bool { return record.SizeOf(changes).Within(record.MaxBatch) }

// Effects returns the changes less the guards, which say nothing of what a zone holds.
func Effects(changes []record.Change) []record.Change {
	deleted, guards := map[record.Key]record.Set{}, map[record.Key]bool{}
	for _, c := range changes {
		if c.Action == record.Delete {
			deleted[c.Set.Key] = c.Set
		} else if old, ok := deleted[c.Set.Key]; ok && old.Same(c.Set) {
			guards[c.Set.Key] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c record.Change) bool { return guards[c.Set.Key] })
}
