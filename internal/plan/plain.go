package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// decidePlain plans without claims. The controller's registry vouches for what it
// updates and deletes, and a record that it believes to be new is nobody's to overwrite.
func (p planner) decidePlain(q Sync) (plan Plan, refusal *Outcome) {
	tx, stored := transaction.New(p.View), p.Records(p.View, p.name)
	for _, key := range q.Drop {
		in := intent{Outcome: Outcome{Key: key}}
		if s, exists := record.Find(stored, key); exists {
			in.stored = &s
			in = p.follow(unwanted, ours, in)
			if slices.Contains(q.Unjudged, key) && !q.Replaces(key) {
				in = p.follow(unjudged, ours, in)
			}
		} else {
			in = p.follow(gone, noClaim, in)
		}
		plan.Outcomes = append(plan.Outcomes, in.outcome())
		if in.Writes() {
			tx.Write(record.Set{Key: key})
		}
	}
	for _, w := range q.Put {
		w, refusal = w.completedFrom(stored)
		if refusal != nil {
			return Plan{}, refusal
		}
		in := intent{Outcome: Outcome{Key: w.Set.Key}, want: w}
		switch s, exists := record.Find(stored, in.Key); {
		case !exists:
			in = p.follow(absent, noClaim, in)
		case s.Same(w.Set):
			in = p.follow(same, ours, in)
		case s.TrafficPolicy:
			return Plan{}, new(p.Explain(p.View, s, Ownership{}))
		case w.New:
			return Plan{}, refuse(in.Key, CauseUnowned, "it exists with other values, "+
				"and without the txt registry its owner is unknown; delete it first")
		default:
			in.stored = &s
			in = p.follow(differs, ours, in)
		}
		plan.Outcomes = append(plan.Outcomes, in.outcome())
		if in.Writes() {
			tx.Write(w.Set)
		}
	}
	for _, key := range slices.Backward(tx.Keys()) {
		if s, rivals := rivalsOf(p.View, tx, key); len(rivals) > 0 {
			return Plan{}, cannotHold(key, s, rivals[0], "")
		}
	}
	plan.Changes = tx.Changes()
	return plan, nil
}
