package index

import "sync"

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

// lastSeenMap has one for each record of ours, by the hash of its place. An LRU cache would take three times the
// memory, and its order would say nothing: a record that stays as it is is not seen again.
type lastSeenMap struct {
	mu  sync.Mutex
	all map[uint64]lastSeen
}

func (s *lastSeenMap) Peek(id uint64) (lastSeen, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, ok := s.all[id]
	return seen, ok
}

// Add drops any other sighting if there is no room.
func (s *lastSeenMap) Add(id uint64, seen lastSeen) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all[id] = seen; len(s.all) <= rememberedRecords {
		return
	}
	for other := range s.all {
		if other != id {
			delete(s.all, other)
			return
		}
	}
}

func (s *lastSeenMap) Remove(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.all, id)
}

func (s *lastSeenMap) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.all)
}
