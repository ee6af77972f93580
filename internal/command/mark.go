package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

var markWarnings = map[plan.Action]string{
	plan.Pin:   "No sidecar changes or deletes a pinned record. Once its object says what you want, run the unpin command.",
	plan.Unpin: "Once it is unpinned, a record follows its object again, and one that no object wants is deleted.",
	plan.Unprotect: "Once it is unprotected, a record that no object wants is deleted. " +
		"An object that still has the annotation webhook-protect protects it again.",
}

// Foresee marks the steps of an unpin or an unprotect after which the running sidecar deletes the record.
func (r *Result) Foresee(ctx context.Context, s Sidecar) {
	if len(r.Names()) == 0 {
		return
	}
	unwanted, err := s.Unwanted(ctx, r.Names())
	if err != nil {
		r.Notes = append(r.Notes, "No sidecar was reached here, so it is not known which of them no object wants.")
		return
	}
	for i, step := range r.Steps {
		if c := step.New.Claim; step.Writes() && c != nil && !c.Pinned && !c.Protected && unwanted[step.place()] {
			r.Steps[i].ThenDeleted, r.Steps[i].Reason = true, "no object wants it, so it is then deleted: "+step.Old.Set.Data()
		}
	}
	if n := countSteps(r.Steps, func(s Step) bool { return s.ThenDeleted }); n > 0 {
		r.Notes = append(r.Notes, display.Count(n, "record is", "records are")+" then deleted, unless the deletion guard holds that.")
	}
}

// Mark plans to pin, unpin or unprotect records. With no owner id, those that match must have just one.
func Mark(
	ctx context.Context, z survey.Zones, sel survey.Selection, of plan.Owner, action plan.Action,
) (*Repair, error) {
	s, chosen, err := choose(ctx, z, sel, of.ID)
	if err != nil {
		return nil, err
	}
	if of.ID == "" {
		if of, err = soleOwner(chosen); err != nil {
			return nil, err
		}
	}
	owned := survey.Keep(chosen, func(e *survey.Record) bool { return slices.ContainsFunc(e.Claims(), of.Has) })
	if len(owned) == 0 {
		return nil, whyUnowned(of, chosen, ownsNone(s, of.String(), chosen))
	}
	others := len(chosen) - len(owned)
	r := newRepair(z, owned, plan.Request{Ask: plan.Marking{Of: of, Action: action, Types: sel.Types}})
	r.warning = markWarnings[action]
	if others > 0 {
		r.notes = []string{fmt.Sprintf("Left alone: %s that %s does not own; --from names another owner.",
			display.Count(others, "record", "records"), of)}
	}
	return r, nil
}

func soleOwner(chosen []*survey.Record) (plan.Owner, error) {
	found := map[string]bool{}
	for _, e := range chosen {
		for _, c := range e.Claims() {
			if c.Owner != "" && !c.Unreadable() {
				found[c.Owner] = true
			}
		}
	}
	switch owners := slices.Sorted(maps.Keys(found)); len(owners) {
	case 0:
		return plan.Owner{}, whyUnowned(plan.Owner{}, chosen,
			fmt.Errorf("nobody owns the %s, and the mark is kept in a claim; run the adopt command first",
				display.Count(len(chosen), "record that matches", "records that match")))
	case 1:
		return plan.Owner{ID: owners[0]}, nil
	default:
		return plan.Owner{}, fmt.Errorf("the records that match belong to %s; name one with --from",
			strings.Join(owners, " and "))
	}
}

// whyUnowned blames the naming flags or the key if they may hide the records' claims, and else returns the fallback.
func whyUnowned(of plan.Owner, chosen []*survey.Record, fallback error) error {
	for _, e := range chosen {
		switch {
		case e.Lookalike != nil && (of.ID == "" || of.Has(e.Lookalike.Claims[0])):
			return fmt.Errorf("%s seems to have the claim %s, which %s would show; give the controller's naming flags",
				e.Key, e.Lookalike.Name, e.Lookalike.Flags)
		case e.Claim.Unreadable():
			return fmt.Errorf("the claim of %s is encrypted with a key that we lack; %s", e.Key, giveKey)
		}
	}
	return fallback
}
