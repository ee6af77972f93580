package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Hold is a set of deletes that wait for approval.
type Hold struct {
	// ID is random. That of the edited records changes with them and their values.
	ID      string       `json:"id"`
	Records []record.Key `json:"records"`
	Why     string       `json:"why,omitempty"`
	// Copies has each record in each of its zones, in the order of Records.
	Copies []Record `json:"-"`
}

// add takes the copies of a record one after the other.
func (h *Hold) add(r Record) {
	if n := len(h.Records); n == 0 || h.Records[n-1] != r.Key {
		h.Records = append(h.Records, r.Key)
	}
	h.Copies = append(h.Copies, r)
}

// An id starts with a letter, so that YAML takes none for a number. The letter says what began the hold.
const (
	thresholdMark = "h"
	objectMark    = "o"
	editedMark    = "e"
)

// IDPattern matches the id of a hold.
var IDPattern = regexp.MustCompile(`^[0-9a-v]{8}$`)

func newID(g Ground, random func() float64) string {
	if g.OfObject {
		return objectMark + claim.NewRevision(random)[1:]
	}
	return thresholdMark + claim.NewRevision(random)[1:]
}

func isOfThreshold(id string) bool { return !IsOfObject(id) }

// IsOfObject reports whether a hold is for records that their objects still name. A new process would begin it again.
func IsOfObject(id string) bool { return strings.HasPrefix(id, objectMark) }

func (s *State) waits(id string) bool { return !s.approved[id] }

// holdOf returns the id under which a delete waits, editedMark for an edited record, or "".
func (s *State) holdOf(d Delete) string {
	if d.Edit != "" {
		if s.approvedEdits[d.Place] == d.Edit {
			return ""
		}
		return editedMark
	}
	holds := s.holdsOf(d)
	if i := slices.IndexFunc(holds, s.waits); i >= 0 {
		return holds[i]
	}
	return ""
}

// Holds returns those that stand, by id.
func (s *State) Holds() []Hold {
	standing := map[record.Place]Delete{}
	for at, d := range s.stamped {
		if !s.isWanted(at) {
			standing[at] = d
		}
	}
	maps.Copy(standing, s.asked)
	byID := map[string]*Hold{}
	for _, at := range slices.SortedFunc(maps.Keys(standing), record.Place.Compare) {
		id := s.holdOf(standing[at])
		if id == "" {
			continue
		}
		if byID[id] == nil {
			byID[id] = &Hold{ID: id, Why: s.why(id)}
		}
		byID[id].add(standing[at].Record)
	}
	var holds []Hold
	for id, hold := range byID {
		if id == editedMark {
			hold.ID = s.idOfEdits(hold.Copies)
		}
		holds = append(holds, *hold)
	}
	slices.SortFunc(holds, func(a, b Hold) int { return cmp.Compare(a.ID, b.ID) })
	return holds
}

func (s *State) why(id string) string {
	switch {
	case id == editedMark:
		return "someone has changed or remade it since we wrote it; to keep it, run the disown command"
	case IsOfObject(id):
		return stillNamed.Text
	}
	return cmp.Or(s.begun[id].why, "its delete was held before this sidecar started")
}

// idOfEdits needs no stamp to outlast a restart, and the claims' random revisions keep it from coming back.
func (s *State) idOfEdits(edited []Record) string {
	var text []byte
	for _, r := range edited {
		text = fmt.Appendln(text, r.Key, s.asked[r.Place].Edit, s.asked[r.Place].Revision)
	}
	sum := sha256.Sum256(text)
	return editedMark + hex.EncodeToString(sum[:4])[1:]
}

// Join returns holds as one, whose id is theirs with commas between.
func Join(holds []Hold) (all Hold) {
	var ids []string
	for _, hold := range holds {
		ids, all.Records = append(ids, hold.ID), append(all.Records, hold.Records...)
	}
	all.ID = strings.Join(ids, ",")
	slices.SortFunc(all.Records, record.Key.Compare)
	return all
}

// Approve lets the deletes of some holds go ahead on the next sync: those whose
// ids are given, with commas between, or else all that stand now. It returns them.
func (s *State) Approve(ids string) ([]Hold, error) {
	holds := s.Holds()
	if len(holds) == 0 {
		return nil, errors.New("no deletes are held")
	}
	chosen := strings.Fields(strings.ToLower(strings.ReplaceAll(ids, ",", " ")))
	for _, id := range chosen {
		if !slices.ContainsFunc(holds, func(h Hold) bool { return h.ID == id }) {
			return nil, fmt.Errorf("no hold has the id %.256q, or the held deletes have changed; "+
				"those that stand are %s, and the status command lists them", id, Join(holds).ID)
		}
	}
	if len(chosen) > 0 {
		holds = slices.DeleteFunc(holds, func(h Hold) bool { return !slices.Contains(chosen, h.ID) })
	}
	for _, hold := range holds {
		s.approve(hold)
	}
	return holds, nil
}

func (s *State) approve(hold Hold) {
	if !strings.HasPrefix(hold.ID, editedMark) {
		s.approved[hold.ID] = true
		rest := newID(Ground{OfObject: IsOfObject(hold.ID)}, s.random)
		for at, id := range s.pending {
			if _, shown := s.asked[at]; id == hold.ID && !shown { // a read has hidden it from the operator
				s.pending[at], s.begun[rest] = rest, s.begun[id]
			}
		}
		return
	}
	for _, r := range hold.Copies {
		s.approvedEdits[r.Place] = s.asked[r.Place].Edit
	}
}

// approveFlaggedEdits applies the ids that are approved from the start to the edited records.
func (s *State) approveFlaggedEdits() {
	if !slices.ContainsFunc(s.flagged, func(id string) bool { return strings.HasPrefix(id, editedMark) }) {
		return
	}
	for _, hold := range s.Holds() {
		if slices.Contains(s.flagged, hold.ID) {
			s.approve(hold)
		}
	}
}
