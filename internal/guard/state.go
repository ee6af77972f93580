package guard

import (
	"maps"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// State is what the guard knows between syncs. It is not safe for concurrent use.
//
// Forgetting it deletes nothing that is held: a hold is stamped on claims, and is in the journal
// until then, and an edit shows in a digest. Only approvals are kept nowhere else.
type State struct {
	limits Limits
	random func() float64
	past   Past

	// stamped is what the zones last showed, and asked has the controller's deletes that are held or approved.
	stamped, asked map[record.Place]Delete
	// pending has the id of each hold that the zones do not show yet.
	pending map[record.Place]string
	// deferred has those that have given way to another hold's stamp, which a stale read may have shown.
	deferred map[record.Place]string
	// outdated has the stamps whose record has been wanted since, and that no write has cleared yet.
	outdated map[record.Place][]string
	begun    map[string]begun
	isWanted func(record.Place) bool

	// flagged has the ids that are approved from the start, and accepted
	// those whose approval has started the window anew.
	flagged            []string
	approved, accepted map[string]bool
	approvedEdits      map[record.Place]string
}

// begun is when a hold began, and why if this process began it.
type begun struct {
	at  time.Time
	why string
}

// NewState takes the ids of the holds that are approved from the start, and a source of numbers in [0, 1).
func NewState(limits Limits, approved []string, random func() float64) *State {
	s := &State{
		limits: limits, random: random, flagged: approved, isWanted: func(record.Place) bool { return false },
		pending: map[record.Place]string{}, deferred: map[record.Place]string{},
		begun:    map[string]begun{},
		approved: map[string]bool{}, accepted: map[string]bool{}, approvedEdits: map[record.Place]string{},
	}
	for _, id := range approved {
		s.approved[id] = true
	}
	return s
}

// See takes in our records whose claims carry a hold, and the values of the sets of peaks that version 0.2 left.
// It keeps the map.
func (s *State) See(stamped map[record.Place]Delete, peaks []string, now time.Time) {
	s.stamped = stamped
	for at, d := range stamped {
		s.noteStamps(d)
		if asked, is := s.asked[at]; is {
			asked.Stamps = d.Stamps
			s.asked[at] = asked
		}
	}
	for _, value := range peaks {
		if k, ok := parsePeak(value); ok && len(s.accepted) == 0 && !slices.Contains(s.past.peaks, k) {
			s.past.peaks = append(s.past.peaks, k)
		}
	}
	s.past.forget(now, s.limits.Window)
}

// HasPeaks reports whether a stored peak still counts.
func (s *State) HasPeaks(now time.Time) bool {
	s.past.forget(now, s.limits.Window)
	return len(s.past.peaks) > 0
}

// Brings reports whether an action that leaves a record makes it ours.
func Brings(a plan.Action) bool {
	return a == plan.Create || a == plan.TakeOver || a == plan.Adopt
}

// Came takes in a record that has become ours.
func (s *State) Came(r Record, now time.Time) { s.past.note(now, true, r) }

// Want takes in what the controller wants. With quiet, its last sync saw the records and asked for no delete.
// It returns the places whose hold has ended before it was stamped.
func (s *State) Want(isWanted func(record.Place) bool, quiet bool) (ended []record.Place) {
	s.isWanted = isWanted
	maps.DeleteFunc(s.asked, func(at record.Place, _ Delete) bool { return quiet || isWanted(at) })
	maps.DeleteFunc(s.deferred, func(at record.Place, _ string) bool { return isWanted(at) })
	for at := range s.pending {
		if isWanted(at) {
			ended = append(ended, at)
			delete(s.pending, at)
		}
	}
	s.noteOutdated()
	s.forgetEnded()
	slices.SortFunc(ended, record.Place.Compare)
	return ended
}

// Question says what is worth asking a delete's object.
type Question uint8

// The questions.
const (
	Nothing Question = iota
	// WhyItGoes is for a delete that is under no hold.
	WhyItGoes
	// WhetherItStillNames is for one that its object keeps on hold. No edit counts then, and no loss of pods.
	WhetherItStillNames
)

// Question returns what the verdict on a delete depends on.
func (s *State) Question(d Delete) Question {
	holds := s.holdsOf(d)
	switch {
	case d.Edit != "":
		return Nothing
	case len(holds) == 0 && !d.Uncounted && !s.limits.IsOff():
		return WhyItGoes
	case len(holds) > 0 && !slices.ContainsFunc(holds, isOfThreshold) && slices.ContainsFunc(holds, s.waits):
		return WhetherItStillNames
	}
	return Nothing
}

// Verdict says what becomes of a sync's deletes. One that is in neither map goes ahead, whatever its stamps.
type Verdict struct {
	// Held has the id that a held record's claims must carry. That of an edited record is empty.
	Held map[record.Place]string
	// Awaited has those that wait for Kubernetes.
	Awaited map[record.Place]bool
	// Begun has the holds that this sync begins.
	Begun []Hold
}

// Check takes all the deletes of a sync. With blind, the controller believes that its earlier ones were made.
func (s *State) Check(sync Sync, blind bool) Verdict {
	if !blind || s.asked == nil {
		s.asked = map[record.Place]Delete{}
	}
	deletes, holdOfRecord := slices.Clone(sync.Deletes), map[Record]string{}
	for i := range deletes {
		d := &deletes[i]
		s.endHolds(d)
		if holds := s.holdsOf(*d); len(holds) > 0 {
			holdOfRecord[d.anywhere()] = holds[0]
		}
	}
	var fresh []Delete
	var joined []Record
	for _, d := range deletes {
		if id := holdOfRecord[d.anywhere()]; id != "" && len(s.holdsOf(d)) == 0 && !d.Uncounted && d.Edit == "" {
			s.pending[d.Place] = id // a write landed in one zone, and not in another
			joined = append(joined, d.Record)
		}
		delete(s.asked, d.Place)
		switch {
		case d.Edit != "" || len(s.holdsOf(d)) > 0:
			s.asked[d.Place] = d
		case !d.Uncounted:
			fresh = append(fresh, d)
		}
	}
	s.forgetEnded()
	s.approveFlaggedEdits()
	s.updatePast(sync.Now, joined)

	v := Verdict{Held: map[record.Place]string{}, Awaited: map[record.Place]bool{}}
	v.Begun = s.judge(sync, fresh, v.Awaited)
	for at, d := range s.asked {
		switch id := s.holdOf(d); id {
		case "":
			delete(s.deferred, at)
		case editedMark:
			v.Held[at] = ""
		default:
			v.Held[at] = id
		}
	}
	return v
}

// endHolds takes those from a delete that hold it no longer.
func (s *State) endHolds(d *Delete) {
	s.noteStamps(*d)
	if s.Question(*d) == WhetherItStillNames && (d.Reason == Given || d.Reason == Replaced) {
		delete(s.pending, d.Place)
		delete(s.deferred, d.Place)
		delete(s.stamped, d.Place)
		d.Stamps = nil
	}
}

// updatePast brings the past up to the start of a sync, in which some copies have joined their records' holds.
// A hold that neither we nor the journal know of may have begun just now.
// An approval starts the window anew: its operator has accepted the smaller size.
func (s *State) updatePast(now time.Time, joined []Record) {
	s.past.justHeld = slices.DeleteFunc(joined, func(r Record) bool { return !s.AwaitsStamp(r.Place) })
	var found []string
	for _, at := range slices.SortedFunc(maps.Keys(s.asked), record.Place.Compare) {
		d := s.asked[at]
		id := s.holdOf(d)
		_, known := s.begun[id]
		switch {
		case d.Edit != "" || d.Uncounted:
		case id == "" && !s.accepted[s.holdsOf(d)[0]]:
			s.accepted[s.holdsOf(d)[0]] = true
			s.past.events, s.past.peaks = nil, nil
		case id != "" && !known:
			s.past.justHeld, found = append(s.past.justHeld, d.Record), append(found, id)
		}
	}
	for _, id := range found {
		s.begun[id] = begun{at: now}
	}
	s.past.noteWent(now, s.past.justHeld)
	s.past.forget(now, s.limits.Window)
}

// judge begins the holds that the deletes under none call for, and notes those that are awaited.
func (s *State) judge(sync Sync, fresh []Delete, awaited map[record.Place]bool) (holds []Hold) {
	ours := sync.Ours
	sync.Deletes = fresh
	sync.Ours = func(yield func(Record) bool) {
		for r := range ours {
			if _, away := s.asked[r.Place]; !away && !yield(r) {
				return
			}
		}
	}
	grounds := Judge(s.limits, sync, s.past)

	var went []Record
	numbers := map[Ground]int{}
	for _, d := range fresh {
		ground, held := grounds[d.anywhere()]
		if !held && d.Reason == Awaited {
			awaited[d.Place] = true
			continue
		}
		went = append(went, d.Record)
		if !held {
			continue
		}
		if _, has := numbers[ground]; !has {
			numbers[ground] = len(holds)
			holds = append(holds, Hold{ID: newID(ground, s.random), Why: ground.Text})
		}
		hold := &holds[numbers[ground]]
		hold.add(d.Record)
		s.begun[hold.ID] = begun{sync.Now, ground.Text}
		s.pending[d.Place], s.asked[d.Place] = hold.ID, d
	}
	if s.limits.Window > 0 {
		s.past.noteWent(sync.Now, went)
	}
	return holds
}

// forgetEnded ends the approval of an edited record that is no longer dropped, or has another value.
func (s *State) forgetEnded() {
	maps.DeleteFunc(s.approvedEdits, func(at record.Place, value string) bool { return s.asked[at].Edit != value })
}

// IsApproved reports whether a delete has been approved, and not withdrawn.
func (s *State) IsApproved(zone string, key record.Key) bool {
	at := key.In(zone)
	d, held := s.asked[at]
	if !held {
		d, held = s.stamped[at]
	}
	return held && !s.isWanted(at) && s.holdOf(d) == ""
}
