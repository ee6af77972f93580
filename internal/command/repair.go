// Package command holds what an operator runs. A command that writes selects records and makes requests,
// which the sidecar's own planner and executor carry out. The others read the zones, a journal or a running sidecar.
package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// surveyWhole insists on every zone of a scope, because a claim in one can cover a record in another.
func surveyWhole(ctx context.Context, z survey.Zones, sel, scope survey.Selection) (*survey.Survey, error) {
	s, err := z.Read(ctx, sel, scope)
	if err == nil && len(s.Failures) > 0 {
		failures := errors.Join(slices.Collect(maps.Values(s.Failures))...)
		err = fmt.Errorf("%w; fix that, or leave it out with --domain-filter or --zone-id-filter", failures)
	}
	return s, err
}

// choose returns the records of a selection. It reads other zones than
// theirs only to look for an owner that these do not know.
func choose(
	ctx context.Context, z survey.Zones, sel survey.Selection, owners ...string,
) (*survey.Survey, []*survey.Record, error) {
	s, err := surveyWhole(ctx, z, sel, sel)
	if err == nil && len(sel.Zones) > 0 &&
		slices.ContainsFunc(owners, func(owner string) bool { return owner != "" && !s.Knows(owner) }) {
		s, err = surveyWhole(ctx, z, sel, survey.Selection{})
	}
	if err != nil {
		return nil, nil, err
	}
	chosen := s.ChosenBy(sel)
	if missed := sel.Unmatched(survey.NamesOf(chosen)); len(missed) > 0 {
		return nil, nil, survey.NothingMatches(missed[0], "record")
	}
	return s, chosen, nil
}

// requestsFor returns a request like the given one for each name of the records, which are in the order of a survey.
func requestsFor(entries []*survey.Record, like plan.Request) (requests []plan.Request) {
	for _, e := range entries {
		if n := len(requests); n == 0 || requests[n-1].Zone != e.Zone.ID || requests[n-1].Name != e.Name {
			like.Zone, like.Name = e.Zone.ID, e.Name
			requests = append(requests, like)
		}
		last := &requests[len(requests)-1]
		last.Keys = append(last.Keys, e.Key)
	}
	return requests
}

func newRepair(z survey.Zones, entries []*survey.Record, like plan.Request) *Repair {
	return &Repair{zones: z, requests: requestsFor(entries, like)}
}

// Receiver is the owner that a repair gives records to.
type Receiver struct {
	Owner string
	// New allows an owner that has no claim yet. Without it, such a one is taken for a typing mistake.
	New bool
}

func (to Receiver) check(s *survey.Survey) error {
	if err := claim.CheckID(to.Owner); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	i := slices.IndexFunc(s.Owners, func(c claim.Claim) bool { return c.Owner != to.Owner && c.Names(to.Owner) })
	if i >= 0 {
		return fmt.Errorf("--to takes an owner id, not a cluster; give --to=%s, "+
			"and the cluster that wants a name first gets it", display.Quote(s.Owners[i].Owner))
	}
	if !to.New && !s.Knows(to.Owner) {
		return unknownOwner(s, to.Owner, "check its spelling, or add --new-owner")
	}
	return nil
}

const pendingNote = "The new owner's sidecar deletes none of these before it has wanted it. " +
	"An owner on the in-tree provider deletes what it does not want."

func ownsNone(s *survey.Survey, owner string, chosen []*survey.Record) error {
	if !s.Knows(owner) {
		return unknownOwner(s, owner, "check its spelling")
	}
	return fmt.Errorf("%q owns none of the %d records that match; the doctor command shows who does",
		owner, len(chosen))
}

// Transfer plans to give records from one owner to another.
func Transfer(ctx context.Context, z survey.Zones, sel survey.Selection, from string, to Receiver) (*Repair, error) {
	if from == to.Owner {
		return nil, errors.New("--from and --to are the same; name two owners")
	}
	s, chosen, err := choose(ctx, z, sel, from, to.Owner)
	if err != nil {
		return nil, err
	}
	owned := survey.OwnedBy(chosen, from)
	// If the receiver has them, an earlier run has done the work.
	if len(owned) == 0 && !slices.ContainsFunc(chosen, func(e *survey.Record) bool {
		return e.Claim.Owner == to.Owner && e.Claim.Revision != ""
	}) {
		return nil, ownsNone(s, from, chosen)
	}
	if err := to.check(s); err != nil {
		return nil, err
	}
	r := newRepair(z, owned, plan.Request{Ask: plan.Transfer{From: from, To: to.Owner, Types: sel.Types}})
	r.warning = pendingNote
	return r, nil
}

// Adopt plans to give unowned records an owner.
func Adopt(ctx context.Context, z survey.Zones, sel survey.Selection, to Receiver) (*Repair, error) {
	s, chosen, err := choose(ctx, z, sel, to.Owner)
	if err != nil {
		return nil, err
	}
	if err := to.check(s); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(chosen, func(e *survey.Record) bool { return e.Lookalike != nil }); i >= 0 {
		st := chosen[i].Lookalike
		return nil, fmt.Errorf("%s seems to have the claim %s of %q, which %s would show; "+
			"give the controller's naming flags, or a neighbour's as %s, "+
			"or remove that claim with prune --any-naming", chosen[i].Key, st.Name,
			st.Claims[0].FullOwner(), st.Flags, st.Also)
	}
	unowned := survey.Keep(chosen, func(e *survey.Record) bool { return e.State == plan.Unowned })
	r := newRepair(z, unowned, plan.Request{Ask: plan.Adoption{To: to.Owner, Types: sel.Types}})
	r.warning = pendingNote
	if others := len(chosen) - len(unowned) - len(survey.OwnedBy(chosen, to.Owner)); others > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%d records that match have another owner, and are left alone; "+
			"the transfer command moves those.", others))
	}
	return r, nil
}

// Disown plans to remove an owner's claims, and keep the records.
func Disown(ctx context.Context, z survey.Zones, sel survey.Selection, from string) (*Repair, error) {
	s, chosen, err := choose(ctx, z, sel, from)
	if err != nil {
		return nil, err
	}
	owned := survey.OwnedBy(chosen, from)
	if len(owned) == 0 && !slices.ContainsFunc(chosen,
		func(e *survey.Record) bool { return e.State == plan.Unowned && e.Lookalike == nil }) {
		return nil, ownsNone(s, from, chosen)
	}
	return newRepair(z, owned, plan.Request{Ask: plan.Disowning{From: from, Types: sel.Types}}), nil
}

func withdrawal(st *survey.Stray) plan.Request {
	return plan.Request{
		Zone: st.Zone.ID, Name: st.Name, Keys: []record.Key{st.Key}, Ask: plan.Withdrawal{Seen: st.ClaimSet},
	}
}

// Prune plans to remove orphans: those of one owner, or of all if from is empty.
// anyNaming includes the claims that other naming flags would tie to a record.
func Prune(ctx context.Context, z survey.Zones, sel survey.Selection, from string, anyNaming bool) (*Repair, error) {
	s, err := surveyWhole(ctx, z, sel, survey.Selection{})
	if err != nil {
		return nil, err
	}
	if from != "" && !s.Knows(from) {
		return nil, unknownOwner(s, from, "check its spelling")
	}
	r, strays := &Repair{zones: z}, z.ChosenStrays(s, sel)
	missed := sel.Unmatched(append(z.NamesOfStrays(strays), survey.NamesOf(s.Entries)...))
	for _, p := range missed {
		if p.Glob != "" || len(missed) == len(sel.Patterns) {
			return nil, survey.NothingMatches(p, "record or claim")
		}
		r.notes = append(r.notes, fmt.Sprintf("There is no claim for %s, or no longer.", p.Name)) // an interrupted run may have removed it
	}
	spared := 0
	for _, st := range strays {
		switch {
		case from != "" && slices.ContainsFunc(st.Claims, func(c claim.Claim) bool { return !c.Names(from) }):
		case st.Flags != "" && !anyNaming:
			spared++
		default:
			r.requests = append(r.requests, withdrawal(st))
		}
	}
	if spared > 0 {
		r.notes = append(r.notes,
			fmt.Sprintf("%d claims seem to cover records under another prefix or suffix, and are left alone; "+
				"the doctor command says which, and --any-naming removes them all the same.", spared))
	}
	return r, nil
}

func unknownOwner(s *survey.Survey, owner, fix string) error {
	if (claim.Claim{Owner: owner}).Unreadable() {
		return errors.New("a claim that is encrypted with a key that we lack has no owner that we could name; " +
			"give that key as --also-txt-aes-key, and then name the owner that the doctor command shows")
	}
	owners := map[string]bool{}
	for _, c := range s.Owners {
		owners[fmt.Sprintf("%q", c.FullOwner())] = true
	}
	known := "there are no claims at all"
	if len(owners) > 0 {
		known = "the owners are " + strings.Join(slices.Sorted(maps.Keys(owners)), ", ")
	}
	return fmt.Errorf("no claim names the owner %q: %s; %s", owner, known, fix)
}
