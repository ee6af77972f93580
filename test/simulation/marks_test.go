package simulation

// This file judges what becomes of a record whose claims say that it is held, protected or pinned.

import (
	"maps"
	"slices"
)

const (
	heldDeleted      offence = "durable: held record deleted"
	heldChanged      offence = "durable: held record changed"
	protectedDeleted offence = "durable: protected record deleted"
	protectedTaken   offence = "durable: protected record taken"
	pinnedChanged    offence = "durable: pinned record changed"
	markRemoved      offence = "durable: mark removed"
	markMissing      offence = "durable: written without its mark"
	markUnasked      offence = "durable: mark that nobody asked for"
)

// marks are what any of a record's claims says of it.
type marks struct {
	protected, pinned bool
	holds             []string
}

func marksOf(claims []claim) (m marks) {
	for _, c := range claims {
		m.protected, m.pinned = m.protected || c.protected, m.pinned || c.pinned
		if c.hold != "" && !slices.Contains(m.holds, c.hold) {
			m.holds = append(m.holds, c.hold)
		}
	}
	return m
}

// keep reports whether no sidecar may delete or take the record.
func (m marks) keep() bool { return m.protected || m.pinned }

// suit reports whether they are those of a record that is as wished.
func (m marks) suit(w wish) bool { return m.protected == w.protect && len(m.holds) == 0 }

// passage is what one batch did to one record.
type passage struct {
	key
	existed, exists, written bool
	had, has                 []claim
	was, is                  marks
}

func (p passage) isReleased() bool {
	return len(p.had) > 0 && len(p.has) > 0 && p.had[0].released.IsZero() && !p.has[0].released.IsZero()
}

// passages returns one for each record that the batch wrote, or whose claims it changed.
func (v verdict) passages() (out []passage) {
	records := maps.Clone(v.before.records)
	maps.Copy(records, v.after.records)
	for _, k := range sortedKeys(records) {
		p := passage{key: k, written: v.before.records[k] != v.after.records[k], had: v.before.covering(k), has: v.after.covering(k)}
		if p.written || !slices.Equal(p.had, p.has) {
			_, p.existed = v.before.records[k]
			_, p.exists = v.after.records[k]
			p.was, p.is = marksOf(p.had), marksOf(p.has)
			out = append(out, p)
		}
	}
	return out
}

// judgeMarks binds sidecars and commands. People and the in-tree provider know of no marks.
func (v verdict) judgeMarks() {
	if v.send == nil || v.inTree {
		return
	}
	for _, p := range v.passages() {
		if v.command != nil {
			v.judgeCommandsMarks(p)
			continue
		}
		if !p.written && p.exists && len(p.has) == 0 && v.cameAfterProbe(p.key) {
			continue // its claim was an orphan, and that limit is counted
		}
		v.judgePinned(p)
		v.judgeProtected(p)
		v.judgeHeld(p)
	}
}

func (v verdict) judgePinned(p passage) {
	switch {
	case !p.was.pinned && p.is.pinned:
		v.blame(v.process, markUnasked, "%s was not pinned", p.key)
	case !p.was.pinned:
	case !p.written && !p.isReleased() && v.endsRestoration(p):
	case p.written || holders(p.had) != holders(p.has) || p.isReleased():
		v.blame(v.process, pinnedChanged, "%s was pinned for %s", p.key, holders(p.had))
	case !p.is.pinned:
		v.blame(v.process, markRemoved, "%s was pinned", p.key)
	}
}

// endsRestoration reports whether only an undo had pinned the record, and its owner wants it as it stands.
func (v verdict) endsRestoration(p passage) bool {
	return v.holds(p.had) && v.holds(p.has) && every(p.had, func(c claim) bool { return c.restored || !c.pinned }) &&
		slices.ContainsFunc(v.wishes(p.name), func(w wish) bool {
			return w.isMetBy(v.spec, p.key, v.after.records[p.key]) && slices.Contains(v.zonesOf(w), v.after.zone)
		})
}

// wantsAs reports whether the sender wants the record in this zone, with or without the annotation.
func (v verdict) wantsAs(k key, protect bool) bool {
	return slices.ContainsFunc(v.wishes(k.name), func(w wish) bool {
		return w.protect == protect && w.hasKey(v.spec, k) && slices.Contains(v.zonesOf(w), v.after.zone)
	})
}

func (v verdict) judgeProtected(p passage) {
	switch {
	case p.was.protected && (!p.exists || p.isReleased()):
		v.blame(v.process, protectedDeleted, "%s was protected for %s", p.key, holders(p.had))
	case p.was.protected && !v.holds(p.had) && (p.written || holders(p.had) != holders(p.has)):
		v.blame(v.process, protectedTaken, "%s was protected for %s", p.key, holders(p.had))
	case p.was.protected && !p.is.protected && (!v.holds(p.had) || !v.wantsAs(p.key, false)):
		v.blame(v.process, markRemoved, "%s was protected", p.key)
	case p.exists && p.written && !p.is.protected && !v.wantsAs(p.key, false) && v.wantsAs(p.key, true):
		v.blame(v.process, markMissing, "%s is not protected", p.key)
	case !p.was.protected && p.is.protected && !v.wantsAs(p.key, true):
		v.blame(v.process, markUnasked, "%s was not protected", p.key)
	case !p.was.protected && p.is.protected:
		v.counts.accidents.protected++
	}
}

func (v verdict) judgeHeld(p passage) {
	// A record that is wanted again in one zone alone has no hold any more, and leaves the others.
	wanted := slices.ContainsFunc(v.wishes(p.name), func(w wish) bool {
		return w.hasKey(v.spec, p.key) && slices.Contains(v.zonesOf(w), v.after.zone) == (p.exists && !p.isReleased())
	})
	stays := every(p.was.holds, func(id string) bool { return slices.Contains(p.is.holds, id) })
	switch ours := v.holds(p.had); {
	case len(p.was.holds) == 0:
		if len(p.is.holds) > 0 {
			v.counts.accidents.stamped++
		}
	case stays && !p.written && !p.isReleased():
	case !ours && v.mayTakeNow(p.key, p.had):
		v.counts.accidents.takenWhileHeld++
	case ours && wanted:
		v.counts.accidents.restored++
	case ours && every(p.was.holds, func(id string) bool { return v.hasApproved(id, v.at) }) && (!p.exists || p.isReleased()):
		v.counts.accidents.approved++
	case ours && !p.written && len(p.is.holds) > 0 && every(p.was.holds, func(id string) bool { return v.hasApproved(id, v.at) }):
		v.counts.accidents.stamped++ // a stale read has hidden the approved stamp, so it is held anew
	case ours && v.isReasoned(p) && (!p.exists || p.isReleased() || !p.written && len(p.is.holds) > 0):
		v.counts.accidents.reasoned++
	case !p.exists || p.isReleased():
		v.blame(v.process, heldDeleted, "%s was held under %s", p.key, p.was.holds)
	case p.written:
		v.blame(v.process, heldChanged, "%s was held under %s", p.key, p.was.holds)
	default:
		v.blame(v.process, markRemoved, "%s was held under %s", p.key, p.was.holds)
	}
}

// judgeCommandsMarks lets a command change only the marks that it is for, and only at a name that it was given.
func (v verdict) judgeCommandsMarks(p passage) {
	does := func(verbs ...string) bool { return v.command.names(p.name) && slices.Contains(verbs, v.command.verb) }
	switch {
	case does("disown") && len(p.has) == 0, does("undo", "retire") && !p.exists:
	case p.was.pinned && !p.is.pinned && !does("unpin"),
		p.was.protected && !p.is.protected && !does("unprotect"),
		!every(p.was.holds, func(id string) bool { return slices.Contains(p.is.holds, id) }) && !does("transfer"):
		v.blame(v.process, markRemoved, "%s, by %s", p.key, v.command)
	case !p.was.pinned && p.is.pinned && !does("pin", "undo", "drain"),
		!p.was.protected && p.is.protected && (p.existed || !does("undo")),
		!every(p.is.holds, func(id string) bool { return slices.Contains(p.was.holds, id) }):
		v.blame(v.process, markUnasked, "%s, by %s", p.key, v.command)
	case !p.was.pinned && p.is.pinned:
		v.counts.accidents.pinned++
	}
}
