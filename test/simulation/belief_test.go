package simulation

// The guard counts what its process believes, and reads lag. This file bounds that belief from the requests alone.

import (
	"maps"
	"slices"
	"strings"
)

// standing is all that the guard of one cluster asks about a record in one version of a zone. It is zero if the record is not the cluster's.
type standing struct {
	// counts is set if the record is one of the cluster's names: stamped with its id, and not released.
	counts, kept, edited bool
	holds                string // the ids, with spaces between
	namespace, digest    string
}

func (s *process) standingIn(z *state, k key) standing {
	claims := z.covering(k)
	if !s.holds(claims) || !s.hasStamped(claims[0]) {
		return standing{}
	}
	m := marksOf(claims)
	return standing{
		counts: claims[0].released.IsZero(), kept: m.keep(), edited: isEdited(z.records[k], claims),
		holds: strings.Join(m.holds, " "), namespace: claims[0].namespace, digest: z.records[k].digest,
	}
}

// belief has each standing that a process may take a record to have. The true one is first.
type belief []standing

// sure returns the standing, or a zero one if the process may believe another.
func (b belief) sure() standing {
	if len(b) != 1 {
		return standing{}
	}
	return b[0]
}

// beliefs covers every record that is the cluster's, or may seem so. A process may believe any version that it was
// lately served, unless that was the newest one and a write of its own to the record has been acknowledged since.
// It may believe a zone empty until it has been served the last page.
func (w *world) beliefs(p *process) map[place]belief {
	out := map[place]belief{}
	for zone := range w.history {
		lately := (&send{process: p, reads: len(p.reads)}).lately(zone)
		lagged, keys := map[*state]bool{w.now(zone): false}, maps.Clone(w.now(zone).records)
		for _, r := range slices.Backward(p.reads) {
			if r.zone == zone && len(lately) > 0 {
				lagged[r.state], lately = lagged[r.state] || r.lagged, lately[1:]
			}
		}
		for z := range lagged {
			maps.Copy(keys, z.records)
		}
		writes := those(w.sends, func(s *send) bool { return s.process == p && s.acknowledged && s.left.zone == zone })
		for _, s := range writes {
			maps.Copy(keys, s.left.records)
		}
		for k := range keys {
			b, written := belief{p.standingIn(w.now(zone), k)}, lastWritten(writes, k)
			add := func(s standing) {
				if !slices.Contains(b, s) {
					b = append(b, s)
				}
			}
			for z, lags := range lagged {
				if written != nil && z.since.Before(written.since) {
					if add(p.standingIn(written, k)); !lags {
						continue
					}
				}
				add(p.standingIn(z, k))
			}
			if !p.scanned[zone] {
				add(standing{})
			}
			if len(b) > 1 || b[0] != (standing{}) {
				out[place{zone, k}] = b
			}
		}
	}
	return out
}

// lastWritten returns the zone as the last of these batches to write a record, or its claims, left it.
func lastWritten(writes []*send, k key) *state {
	for _, s := range slices.Backward(writes) {
		if s.wrote[k] {
			return s.left
		}
	}
	return nil
}
