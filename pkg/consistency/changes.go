package consistency

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// loggedChanges is how many changed names a zone keeps. Past that it forgets them, and every name counts as changed.
const loggedChanges = 1 << 12

// NameHash stands for a name. Where two share one, a change of either counts for both.
type NameHash uint32

// HashOf returns the hash of a name.
func HashOf(name string) NameHash { return NameHash(record.Hash(name)) }

// changeLog gives each name of a zone a version, which moves with any difference, even of spelling.
type changeLog struct {
	latest uint64
	// versions has those above floor.
	versions map[NameHash]uint64
	floor    uint64
}

func (l *changeLog) note(name string) {
	if l.versions == nil || len(l.versions) >= loggedChanges {
		l.versions, l.floor = map[NameHash]uint64{}, l.latest
	}
	l.latest++
	l.versions[HashOf(name)] = l.latest
}

// Mark is the place of a snapshot in the history of the views. It outlives the snapshot.
type Mark struct {
	zones            []markedZone
	listed, complete bool
}

type markedZone struct {
	zone    *zone
	loaded  bool
	version uint64
}

// Mark returns the snapshot's place.
func (snap Snapshot) Mark() Mark {
	m := Mark{zones: make([]markedZone, len(snap.Zones)), listed: snap.Listed, complete: len(snap.Accounts) == 0}
	for i, z := range snap.Zones {
		m.zones[i] = markedZone{z.zone, z.Loaded, z.zone.changes.latest}
	}
	return m
}

// ChangedSince returns the names whose sets have changed, in any zone. It reports
// false if anything may have: the zones are not the same, or the mark is too old.
func (snap Snapshot) ChangedSince(m Mark) (map[NameHash]bool, bool) {
	same := func(was markedZone, z Zone) bool {
		return was.zone == z.zone && was.loaded == z.Loaded && was.version >= z.zone.changes.floor
	}
	if m.listed != snap.Listed || m.complete != (len(snap.Accounts) == 0) || !slices.EqualFunc(m.zones, snap.Zones, same) {
		return nil, false
	}
	changed := map[NameHash]bool{}
	for _, was := range m.zones {
		if was.version == was.zone.changes.latest {
			continue
		}
		for name, version := range was.zone.changes.versions {
			if version > was.version {
				changed[name] = true
			}
		}
	}
	return changed, true
}
