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

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/report"
)

// Hold is a set of deletes that wait for approval.
type Hold struct {
	// ID is random. That of the edited records changes with them and their values.
	ID      string       `json:"id"`
	Records []record.Key `json:"records"`
}

// An id starts with a letter, so that YAML takes none for a number.
const (
	stampedMark = "h"
	editedMark  = "e"
)

// IDPattern matches the id of a hold.
var IDPattern = regexp.MustCompile(`^[0-9a-v]{8}$`)

func newID(random func() float64) string { return stampedMark + ownership.NewRevision(random)[1:] }

// holdOf returns the id under which a delete waits, editedMark for an edited record, or "".
func (g *Guard) holdOf(key record.Key, d Delete) string {
	if d.Edited != "" {
		if g.approvedEdits[key] == d.Edited {
			return ""
		}
		return editedMark
	}
	if i := slices.IndexFunc(d.Stamps, g.waits); i >= 0 {
		return d.Stamps[i]
	}
	return ""
}

// forgetApprovedEdits ends an approval whose record is no longer dropped, or has another value.
func (g *Guard) forgetApprovedEdits() {
	maps.DeleteFunc(g.approvedEdits, func(key record.Key, value string) bool { return g.asked[key].Edited != value })
}

// deletes yields each delete that is held or approved.
func (g *Guard) deletes(yield func(record.Key, Delete) bool) {
	for key, d := range g.asked {
		if !yield(key, d) {
			return
		}
	}
	for key, d := range g.stamped {
		if _, asked := g.asked[key]; !asked && !g.isWanted(key) && !yield(key, d) {
			return
		}
	}
}

// holds returns those that stand, by id.
func (g *Guard) holds() []Hold {
	byID := map[string][]record.Key{}
	for key, d := range g.deletes {
		if id := g.holdOf(key, d); id != "" {
			byID[id] = append(byID[id], key)
		}
	}
	var holds []Hold
	for id, keys := range byID {
		if slices.SortFunc(keys, record.Key.Compare); id == editedMark {
			id = g.idOfEdits(keys)
		}
		holds = append(holds, Hold{id, keys})
	}
	slices.SortFunc(holds, func(a, b Hold) int { return cmp.Compare(a.ID, b.ID) })
	return holds
}

// idOfEdits needs no stamp to outlast a restart, and the claims' random revisions keep it from coming back.
func (g *Guard) idOfEdits(keys []record.Key) string {
	var text []byte
	for _, key := range keys {
		text = fmt.Appendln(text, key, g.asked[key].Edited, g.asked[key].Revision)
	}
	sum := sha256.Sum256(text)
	return editedMark + hex.EncodeToString(sum[:4])[1:]
}

// Holds returns the holds that stand.
func (g *Guard) Holds() []Hold {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.holds()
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
// ids are given, with commas between, or else all that stand now.
func (g *Guard) Approve(ids string) (Hold, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	holds := g.holds()
	all := Join(holds)
	if len(holds) == 0 {
		return all, errors.New("no deletes are held")
	}
	if chosen := strings.Fields(strings.ReplaceAll(ids, ",", " ")); len(chosen) > 0 {
		for _, id := range chosen {
			if !slices.ContainsFunc(holds, func(h Hold) bool { return h.ID == id }) {
				return all, fmt.Errorf("no hold has the id %q, or the held deletes have changed; those that stand are %s, and the status command lists them", report.Clip(id), all.ID)
			}
		}
		holds = slices.DeleteFunc(holds, func(h Hold) bool { return !slices.Contains(chosen, h.ID) })
	}
	for _, hold := range holds {
		g.approve(hold)
	}
	g.publish()
	return Join(holds), nil
}

func (g *Guard) approve(hold Hold) {
	g.opts.Log.Warn("held deletes approved", "hold", hold.ID, "records", len(hold.Records))
	if g.asked[hold.Records[0]].Edited == "" {
		g.approved[hold.ID] = true
		return
	}
	for _, key := range hold.Records {
		g.approvedEdits[key] = g.asked[key].Edited
	}
}

// approveEdits applies the ids that are approved from the start to the edited records.
func (g *Guard) approveEdits() {
	if len(g.opts.Approved) == 0 {
		return
	}
	for _, hold := range g.holds() {
		if slices.Contains(g.opts.Approved, hold.ID) {
			g.approve(hold)
		}
	}
}

// IsApproved reports whether a delete has been approved, and not withdrawn.
func (g *Guard) IsApproved(key record.Key) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	d, held := g.asked[key]
	if !held {
		d, held = g.stamped[key]
	}
	return held && !g.isWanted(key) && g.holdOf(key, d) == ""
}

func (g *Guard) publish() {
	var found []report.Problem
	names, reasons := map[string]bool{}, map[string]string{editedMark: ownership.EditedReason}
	for key, d := range g.deletes {
		id := g.holdOf(key, d)
		if id == "" {
			continue
		}
		if reasons[id] == "" {
			reasons[id] = fmt.Sprintf("%s; if that is meant, run the approve-deletes command, or set --approve-deletes=%s",
				cmp.Or(g.reasons[id], "its delete was held before this sidecar started"), id)
		}
		names[key.Name] = true
		found = append(found, report.Problem{Key: key, Cause: ownership.CauseHeld, Reason: reasons[id], Resource: d.Resource})
	}
	maps.DeleteFunc(g.reasons, func(id, _ string) bool { return reasons[id] == "" })
	g.opts.Metrics.HeldDeletes.Set(float64(len(names)))
	g.opts.Board.Replace(report.FromGuard, found)
}
