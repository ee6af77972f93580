package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

func nothingMatches(p pattern, what string) error {
	return fmt.Errorf("%q matches no %s; give a full name, or a quoted pattern like '*.example.com'", p.text, what)
}

func namesOf(entries []entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	return names
}

// surveyAll insists on every zone, because a claim in one can cover a record in another.
func (z Zones) surveyAll(ctx context.Context, sel Selection) (*survey, error) {
	s, err := z.survey(ctx, sel)
	if err == nil && len(s.failures) > 0 {
		err = fmt.Errorf("%w; fix that, or leave it out with --domain-filter or --zone-id-filter", errors.Join(slices.Collect(maps.Values(s.failures))...))
	}
	return s, err
}

func (z Zones) choose(ctx context.Context, sel Selection) (*survey, []entry, error) {
	s, err := z.surveyAll(ctx, sel)
	if err != nil {
		return nil, nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return !sel.has(e) })
	if missed := sel.unmatched(namesOf(chosen)); len(missed) > 0 {
		return nil, nil, nothingMatches(missed[0], "record")
	}
	return s, chosen, nil
}

func (z Zones) repair(entries []entry, decide func(v plan.View, name string) plan.Plan) *Repair {
	r := &Repair{zones: z}
	for _, e := range slices.CompactFunc(entries, func(a, b entry) bool { return a.zone == b.zone && a.Name == b.Name }) {
		r.tasks = append(r.tasks, consistency.Task{
			Zone: e.zone.ID, Name: e.Name, Keys: []record.Key{e.Key},
			Decide: func(v plan.View) plan.Plan { return decide(v, e.Name) },
		})
	}
	return r
}

// Receiver is the owner that a repair gives records to.
type Receiver struct {
	Owner string
	// New allows an owner that has no claim yet. Without it, such a one is taken for a typing mistake.
	New bool
}

func (to Receiver) check(s *survey) error {
	if err := claim.CheckID(to.Owner); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	if i := slices.IndexFunc(s.claims, func(c claim.Claim) bool { return c.Owner != to.Owner && c.Names(to.Owner) }); i >= 0 {
		return fmt.Errorf("--to takes an owner id, not a cluster; give --to=%s, and the cluster that wants a name first gets it", Quote(s.claims[i].Owner))
	}
	if !to.New && !s.knows(to.Owner) {
		return s.unknownOwner(to.Owner, "check its spelling, or add --new-owner")
	}
	return nil
}

const pendingNote = "The new owner's sidecar deletes none of these before it has wanted it. An owner on the in-tree provider deletes what it does not want."

func ownedBy(owner string) func(entry) bool {
	return func(e entry) bool {
		return slices.ContainsFunc(e.Claims(), func(c claim.Claim) bool { return c.Names(owner) })
	}
}

func (s *survey) ownsNone(owner string, chosen []entry) error {
	if !s.knows(owner) {
		return s.unknownOwner(owner, "check its spelling")
	}
	return fmt.Errorf("%q holds none of the %d records that match; the doctor command shows who does", owner, len(chosen))
}

// Transfer plans to give records from one owner to another.
func (z Zones) Transfer(ctx context.Context, sel Selection, from string, to Receiver) (*Repair, error) {
	if from == to.Owner {
		return nil, errors.New("--from and --to are the same; name two owners")
	}
	s, chosen, err := z.choose(ctx, sel)
	if err != nil {
		return nil, err
	}
	// If the receiver has them, an earlier run has done the work.
	if !slices.ContainsFunc(chosen, ownedBy(from)) && !slices.ContainsFunc(chosen, func(e entry) bool {
		return e.Claim.Owner == to.Owner && e.Claim.Revision != ""
	}) {
		return nil, s.ownsNone(from, chosen)
	}
	if err := to.check(s); err != nil {
		return nil, err
	}
	r := z.repair(slices.DeleteFunc(chosen, func(e entry) bool { return !ownedBy(from)(e) }), func(v plan.View, name string) plan.Plan {
		return z.Rules.Transfer(v, name, sel.types, from, to.Owner)
	})
	r.warning = pendingNote
	return r, nil
}

// Adopt plans to give unowned records an owner.
func (z Zones) Adopt(ctx context.Context, sel Selection, to Receiver) (*Repair, error) {
	s, chosen, err := z.choose(ctx, sel)
	if err != nil {
		return nil, err
	}
	if err := to.check(s); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(chosen, func(e entry) bool { return e.lookalike != nil }); i >= 0 {
		st := chosen[i].lookalike
		return nil, fmt.Errorf("%s seems to have the claim %s of %q, which %s would show; give the controller's naming flags, or a neighbour's as %s, "+
			"or remove that claim with prune --any-naming", chosen[i].Key, st.Name, st.Claims[0].FullOwner(), st.flags, st.also)
	}
	others := len(slices.DeleteFunc(slices.Clone(chosen), func(e entry) bool { return e.State == plan.Unowned || ownedBy(to.Owner)(e) }))
	r := z.repair(slices.DeleteFunc(chosen, func(e entry) bool { return e.State != plan.Unowned }), func(v plan.View, name string) plan.Plan {
		return z.Rules.AdoptFor(v, name, sel.types, to.Owner)
	})
	if r.warning = pendingNote; others > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%d records that match have another owner, and are left alone; the transfer command moves those.", others))
	}
	return r, nil
}

// Disown plans to remove an owner's claims, and keep the records.
func (z Zones) Disown(ctx context.Context, sel Selection, from string) (*Repair, error) {
	s, chosen, err := z.choose(ctx, sel)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(chosen, ownedBy(from)) && !slices.ContainsFunc(chosen, func(e entry) bool { return e.State == plan.Unowned && e.lookalike == nil }) {
		return nil, s.ownsNone(from, chosen)
	}
	return z.repair(slices.DeleteFunc(chosen, func(e entry) bool { return !ownedBy(from)(e) }), func(v plan.View, name string) plan.Plan {
		return z.Rules.DisownFrom(v, name, sel.types, from)
	}), nil
}

// chosenStrays matches a claim by its own name, or by that of the record that it was for.
func (z Zones) chosenStrays(s *survey, sel Selection) []*stray {
	return slices.DeleteFunc(slices.Clone(s.strays), func(st *stray) bool { return !sel.hasZone(st.zone) || !sel.hasName(z.Rules.Refers(st.Name)...) })
}

func (z Zones) namesOfStrays(strays []*stray) []string {
	var names []string
	for _, st := range strays {
		names = append(names, z.Rules.Refers(st.Name)...)
	}
	return names
}

func (z Zones) pruneTask(st *stray) consistency.Task {
	return consistency.Task{
		Zone: st.zone.ID, Name: st.Name, Keys: []record.Key{st.Key},
		Decide: func(v plan.View) plan.Plan { return z.Rules.PruneOrphan(v, st.ClaimSet) },
	}
}

// Prune plans to remove orphans: those of one owner, or of all if from is empty.
// anyNaming includes the claims that other naming flags would tie to a record.
func (z Zones) Prune(ctx context.Context, sel Selection, from string, anyNaming bool) (*Repair, error) {
	s, err := z.surveyAll(ctx, sel)
	if err != nil {
		return nil, err
	}
	if from != "" && !s.knows(from) {
		return nil, s.unknownOwner(from, "check its spelling")
	}
	r, strays := &Repair{zones: z}, z.chosenStrays(s, sel)
	missed := sel.unmatched(append(z.namesOfStrays(strays), namesOf(s.entries)...))
	for _, p := range missed {
		if p.glob != "" || len(missed) == len(sel.patterns) {
			return nil, nothingMatches(p, "record or claim")
		}
		r.notes = append(r.notes, fmt.Sprintf("There is no claim for %s, or no longer.", p.name)) // an interrupted run may have removed it
	}
	spared := 0
	for _, st := range strays {
		switch {
		case from != "" && slices.ContainsFunc(st.Claims, func(c claim.Claim) bool { return !c.Names(from) }):
		case st.flags != "" && !anyNaming:
			spared++
		default:
			r.tasks = append(r.tasks, z.pruneTask(st))
		}
	}
	if spared > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%d claims seem to cover records under another prefix or suffix, and are left alone; "+
			"the doctor command says which, and --any-naming removes them all the same.", spared))
	}
	return r, nil
}
