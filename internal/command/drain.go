package command

import (
	"context"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

const drainNote = "What is drained is pinned, so its cluster cannot take the traffic back; " +
	"the unpin command lets it. " +
	"Resolvers keep their answers for the record's TTL, " +
	"and weight 0 still gets traffic while every other member is unhealthy."

// Drain plans to set an owner's weighted records to weight 0, and to pin them.
func Drain(ctx context.Context, z survey.Zones, sel survey.Selection, from string) (*Repair, error) {
	s, chosen, err := choose(ctx, z, sel, from)
	if err != nil {
		return nil, err
	}
	owned := survey.OwnedBy(chosen, from)
	if len(owned) == 0 {
		return nil, whyUnowned(plan.Owner{ID: from}, chosen, ownsNone(s, from, chosen))
	}
	ask := plan.Draining{Eviction: plan.Eviction{From: from, Types: sel.Types}}
	r := newRepair(z, owned, plan.Request{Ask: ask, Revision: z.Rules.Revision()})
	r.warning, r.notes = drainNote, passedOver(chosen, from)
	return r, nil
}

// passedOver says which records may be an owner's though they were not chosen.
func passedOver(chosen []*survey.Record, from string) (notes []string) {
	var unstamped, hidden []*survey.Record
	for _, e := range chosen {
		switch {
		case e.Names(from):
		case e.Lookalike != nil && e.Lookalike.Claims[0].Names(from):
			hidden = append(hidden, e)
		case e.State != plan.Unowned && e.Claim.FullOwner() == e.Claim.Owner &&
			slices.ContainsFunc(ownersNamed(from), func(h claim.Claim) bool { return h.Owner == e.Claim.Owner }):
			unstamped = append(unstamped, e)
		}
	}
	if len(unstamped) > 0 {
		notes = append(notes, "Left alone: "+display.Count(len(unstamped), "record", "records")+
			" of "+unstamped[0].Claim.Owner+" with no cluster's stamp, such as "+unstamped[0].String()+
			"; --from="+display.Quote(unstamped[0].Claim.Owner)+" chooses those, and every cluster's.")
	}
	if len(hidden) > 0 {
		notes = append(notes, "Left alone: "+display.Count(len(hidden), "record", "records")+
			" that "+from+" seems to own under another naming, such as "+hidden[0].String()+
			"; "+hidden[0].Lookalike.Also+" shows those.")
	}
	return notes
}

// ownersNamed returns each way to read OWNER or OWNER/CLUSTER, since an id may hold a slash.
func ownersNamed(from string) []claim.Claim {
	owners := []claim.Claim{{Owner: from}}
	for i, c := range from {
		if c == '/' {
			owners = append(owners, claim.Claim{Owner: from[:i], Cluster: from[i+1:]})
		}
	}
	return owners
}
