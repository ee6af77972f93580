package simulation

// This file judges the one command that changes records.

import (
	"slices"
	"strings"
	"time"

	operator "github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
)

const (
	undoneWrongly offence = "reversible: undo wrote what never was"
	undoneOver    offence = "reversible: undo overwrote another's change"
	undoneLoosely offence = "reversible: undo did not pin"
)

// undoSince is the --since of an undo that has none.
const undoSince = 10 * time.Minute

func undoChoice(flags string) (choice operator.Choice, err error) {
	choice.Since = time.Now().Add(-undoSince)
	for flag := range strings.FieldsSeq(strings.ReplaceAll(flags, "'", "")) {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "--since":
			choice.Since, err = operator.ParseSince(value, time.Now())
		case "--object":
			choice.Objects = strings.Split(value, ",")
		case "--action":
			choice.Actions = strings.Split(value, ",")
		}
	}
	return choice, err
}

// judgeUndo judges a record that an undo has created, changed or deleted.
func (v verdict) judgeUndo(k key) {
	_, existed := v.before.records[k]
	is, exists := v.after.records[k]
	had, has := v.before.covering(k), v.after.covering(k)
	sameJournal := those(v.sends, func(s *send) bool { return s != v.send && s.journalOf == v.journalOf })
	if existed && !slices.ContainsFunc(sameJournal, func(s *send) bool { return v.isKnownTo(s, k) }) {
		v.blame(v.process, undoneOver, "%s was %s of %s", k, v.before.records[k].data, holders(had))
	}
	if !exists {
		if !slices.ContainsFunc(v.passages(), func(p passage) bool { return p.name == k.name && p.exists && p.written }) {
			v.blame(v.process, undoneWrongly, "%s made way for nothing", k)
		}
		return
	}
	v.counts.accidents.undone++
	earlier := v.history[v.after.zone]
	switch earlier = earlier[:len(earlier)-1]; {
	case !slices.ContainsFunc(earlier, func(z *state) bool { return z.records[k] == is }):
		v.blame(v.process, undoneWrongly, "%s never was %s", k, is.data)
	case existed && holders(had) != holders(has),
		!slices.ContainsFunc(earlier, func(z *state) bool { return z.records[k] != record{} && holders(z.covering(k)) == holders(has) }):
		v.blame(v.process, undoneWrongly, "%s went from %s to %s", k, holders(had), holders(has))
	case len(has) > 0 && (!marksOf(has).pinned || isEdited(is, has) || !has[0].released.IsZero()):
		v.blame(v.process, undoneLoosely, "%s has the claim %s", k, has[0].text)
	}
}

// isKnownTo reports whether a batch left the record, with its holder, as the undo found it. The sender
// of one that was never acknowledged cannot tell whether the record is still as it was read.
func (v verdict) isKnownTo(s *send, k key) bool {
	versions := []*state{s.left}
	if !s.acknowledged {
		versions = append(s.seen(v.before.zone), s.left)
	}
	return slices.ContainsFunc(versions, func(z *state) bool {
		return z != nil && z.zone == v.before.zone && z.records[k] == v.before.records[k] && holders(z.covering(k)) == holders(v.before.covering(k))
	})
}
