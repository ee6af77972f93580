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
)

// surveyWhole insists on every zone of a scope, because a claim in one can cover a record in another.
func (z Zones) surveyWhole(ctx context.Context, sel, scope Selection) (*survey, error) {
	s, err := z.surveyOf(ctx, sel, scope)
	if err == nil && len(s.failures) > 0 {
		failures := errors.Join(slices.Collect(maps.Values(s.failures))...)
		err = fmt.Errorf("%w; fix that, or leave it out with --domain-filter or --zone-id-filter", failures)
	}
	return s, err
}

// choose returns the records of a selection. It reads other zones than theirs only to look for an owner that these do not know.
func (z Zones) choose(ctx context.Context, sel Selection, owners ...string) (*survey, []*entry, error) {
	s, err := z.surveyWhole(ctx, sel, sel)
	if err == nil && len(sel.zones) > 0 && slices.ContainsFunc(owners, func(owner string) bool { return owner != "" && !s.knows(owner) }) {
		s, err = z.surveyWhole(ctx, sel, Selection{})
	}
	if err != nil {
		return nil, nil, err
	}
	chosen := s.chosenBy(sel)
	if missed := sel.unmatched(namesOf(chosen)); len(missed) > 0 {
		return nil, nil, nothingMatches(missed[0], "record")
	}
	return s, chosen, nil
}

// requestsFor returns a request like the given one for each name of the records, which are in the order of a survey.
func requestsFor(entries []*entry, like plan.Request) (requests []plan.Request) {
	for _, e := range entries {
		if n := len(requests); n == 0 || requests[n-1].Zone != e.zone.ID || requests[n-1].Name != e.Name {
			like.Zone, like.Name = e.zone.ID, e.Name
			requests = append(requests, like)
		}
		last := &requests[len(requests)-1]
		last.Keys = append(last.Keys, e.Key)
	}
	return requests
}

func (z Zones) repair(entries []*entry, like plan.Request) *Repair {
	return &Repair{zones: z, requests: requestsFor(entries, like)}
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
	if i := slices.IndexFunc(s.owners, func(c claim.Claim) bool { return c.Owner != to.Owner && c.Names(to.Owner) }); i >= 0 {
		return fmt.Errorf("--to takes an owner id, not a cluster; give --to=%s, and the cluster that wants a name first gets it", Quote(s.owners[i].Owner))
	}
	if !to.New && !s.knows(to.Owner) {
		return s.unknownOwner(to.Owner, "check its spelling, or add --new-owner")
	}
	return nil
}

const pendingNote = "The new owner's sidecar deletes none of these before it has wanted it. An owner on the in-tree provider deletes what it does not want."

func ownedBy(entries []*entry, owner string) []*entry {
	return keep(entries, func(e *entry) bool { return e.Names(owner) })
}

func (s *survey) ownsNone(owner string, chosen []*entry) error {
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
	s, chosen, err := z.choose(ctx, sel, from, to.Owner)
	if err != nil {
		return nil, err
	}
	owned := ownedBy(chosen, from)
	// If the receiver has them, an earlier run has done the work.
	if len(owned) == 0 && !slices.ContainsFunc(chosen, func(e *entry) bool {
		return e.Claim.Owner == to.Owner && e.Claim.Revision != ""
	}) {
		return nil, s.ownsNone(from, chosen)
	}
	if err := to.check(s); err != nil {
		return nil, err
	}
	r := z.repair(owned, plan.Request{Ask: plan.Transfer{From: from, To: to.Owner, Types: sel.types}})
	r.warning = pendingNote
	return r, nil
}

// Adopt plans to give unowned records an owner.
func (z Zones) Adopt(ctx context.Context, sel Selection, to Receiver) (*Repair, error) {
	s, chosen, err := z.choose(ctx, sel, to.Owner)
	if err != nil {
		return nil, err
	}
	if err := to.check(s); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(chosen, func(e *entry) bool { return e.lookalike != nil }); i >= 0 {
		st := chosen[i].lookalike
		return nil, fmt.Errorf("%s seems to have the claim %s of %q, which %s would show; give the controller's naming flags, or a neighbour's as %s, "+
			"or remove that claim with prune --any-naming", chosen[i].Key, st.Name, st.Claims[0].FullOwner(), st.flags, st.also)
	}
	unowned := keep(chosen, func(e *entry) bool { return e.State == plan.Unowned })
	r := z.repair(unowned, plan.Request{Ask: plan.Adoption{To: to.Owner, Types: sel.types}})
	r.warning = pendingNote
	if others := len(chosen) - len(unowned) - len(ownedBy(chosen, to.Owner)); others > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%d records that match have another owner, and are left alone; the transfer command moves those.", others))
	}
	return r, nil
}

// Disown plans to remove an owner's claims, and keep the records.
func (z Zones) Disown(ctx context.Context, sel Selection, from string) (*Repair, error) {
	s, chosen, err := z.choose(ctx, sel, from)
	if err != nil {
		return nil, err
	}
	owned := ownedBy(chosen, from)
	if len(owned) == 0 && !slices.ContainsFunc(chosen, func(e *entry) bool { return e.State == plan.Unowned && e.lookalike == nil }) {
		return nil, s.ownsNone(from, chosen)
	}
	return z.repair(owned, plan.Request{Ask: plan.Disowning{From: from, Types: sel.types}}), nil
}

func withdrawal(st *stray) plan.Request {
	return plan.Request{Zone: st.zone.ID, Name: st.Name, Keys: []record.Key{st.Key}, Ask: plan.Withdrawal{Seen: st.ClaimSet}}
}

// Prune plans to remove orphans: those of one owner, or of all if from is empty.
// anyNaming includes the claims that other naming flags would tie to a record.
func (z Zones) Prune(ctx context.Context, sel Selection, from string, anyNaming bool) (*Repair, error) {
	s, err := z.surveyWhole(ctx, sel, Selection{})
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
			r.requests = append(r.requests, withdrawal(st))
		}
	}
	if spared > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%d claims seem to cover records under another prefix or suffix, and are left alone; "+
			"the doctor command says which, and --any-naming removes them all the same.", spared))
	}
	return r, nil
}
