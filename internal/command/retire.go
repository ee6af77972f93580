package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Retiring says whose records are to be deleted.
type Retiring struct {
	Selection survey.Selection
	// From is an owner id, or OWNER/CLUSTER.
	From string
	// TakeDown lets a name stop resolving.
	TakeDown bool
}

const retireNote = "If this owner's external-dns runs again, it creates its records anew, at their full weight. " +
	"Unless you know that it is gone for good, drain it instead."

// retirement is a [Retiring] with what the zones hold, and what the owner keeps beside its records.
type retirement struct {
	Retiring
	*survey.Survey
	access survey.Zones
	// revision is shared by all its requests.
	revision string
	// peaks removes the sets of version 0.2's deletion guard, once no record is left for them to guard.
	peaks []plan.Request
	// accounts has only the owner's checks.
	accounts []survey.Account
}

// Retire plans to delete an owner's records and claims, and then what it kept beside them.
func Retire(ctx context.Context, z survey.Zones, t Retiring) (*Repair, error) {
	s, err := surveyWhole(ctx, z, t.Selection, survey.Selection{})
	if err != nil {
		return nil, err
	}
	r := &retirement{Retiring: t, Survey: s, access: z, revision: z.Rules.Revision()}
	chosen, strays := s.ChosenBy(t.Selection), z.ChosenStrays(s, t.Selection)
	repair := &Repair{zones: z, requests: r.recordRequests(chosen), warning: retireNote, retirement: r}
	if len(t.Selection.Types) == 0 {
		repair.requests = slices.Concat(repair.requests, r.leftoverRequests(chosen), r.orphanRequests(strays))
	}
	r.peaks = r.peaksRequests()
	r.accounts, repair.described = r.findChecks(ctx)
	hasChecks := slices.ContainsFunc(r.accounts, func(a survey.Account) bool { return len(a.Checks) > 0 })
	missed := t.Selection.Unmatched(append(survey.NamesOf(chosen), z.NamesOfStrays(strays)...))
	switch {
	case len(repair.requests) > 0 || (len(r.peaks) > 0 || hasChecks) && r.isLeftEmpty(nil):
	case len(missed) > 0 && s.Knows(t.From):
		return nil, survey.NothingMatches(missed[0], "record or claim")
	default:
		return nil, whyUnowned(plan.Owner{ID: t.From}, chosen, ownsNone(s, t.From, chosen))
	}
	for _, p := range missed { // an interrupted run may have removed it
		repair.notes = append(repair.notes, fmt.Sprintf("%q matches no record or claim, or no longer.", p.Text))
	}
	repair.notes = append(repair.notes, passedOver(chosen, t.From)...)
	return repair, nil
}

func (r retirement) recordRequests(chosen []*survey.Record) []plan.Request {
	requests := requestsFor(survey.OwnedBy(chosen, r.From), plan.Request{Revision: r.revision})
	eviction := plan.Eviction{From: r.From, Types: r.Selection.Types}
	for i, q := range requests {
		requests[i].Ask = plan.Retirement{
			Eviction: eviction, Named: r.Selection.SpellsOut(q.Name), TakeDown: r.TakeDown,
		}
	}
	return requests
}

func (r retirement) isAllTheirs(cs plan.ClaimSet) bool {
	return !slices.ContainsFunc(cs.Claims, func(c claim.Claim) bool { return !c.Names(r.From) })
}

// leftoverRequests removes the owner's outranked claims on the records of others.
// One that also covers a record of its own goes with that.
func (r retirement) leftoverRequests(chosen []*survey.Record) (requests []plan.Request) {
	taken := map[record.Place]bool{}
	for _, e := range survey.OwnedBy(r.Entries, r.From) {
		for _, cs := range slices.Concat(e.Deciding, e.Outranked) {
			taken[cs.In(e.Zone.ID)] = true
		}
	}
	for _, e := range chosen {
		for _, cs := range e.Outranked {
			if at := cs.In(e.Zone.ID); r.isAllTheirs(cs) && !taken[at] {
				taken[at] = true
				requests = append(requests, plan.Request{
					Zone: e.Zone.ID, Name: cs.Name, Keys: []record.Key{cs.Key}, Revision: r.revision,
					Ask: plan.LeftoverRemoval{From: r.From, Set: cs.Key, Of: e.Key},
				})
			}
		}
	}
	return requests
}

func (r retirement) orphanRequests(strays []*survey.Stray) (requests []plan.Request) {
	for _, st := range strays {
		if st.Flags == "" && r.isAllTheirs(st.ClaimSet) {
			requests = append(requests, withdrawal(st))
		}
	}
	return requests
}

// identities returns each owner and cluster id that the retired sidecars may have had.
func (r retirement) identities() []claim.Claim {
	owners := ownersNamed(r.From)
	for _, c := range r.Owners {
		if c.Names(r.From) && !slices.ContainsFunc(owners,
			func(h claim.Claim) bool { return h.Owner == c.Owner && h.Cluster == c.Cluster }) {
			owners = append(owners, claim.Claim{Owner: c.Owner, Cluster: c.Cluster})
		}
	}
	return owners
}

func (r retirement) peaksRequests() (requests []plan.Request) {
	identities := r.identities()
	r.access.Store.Read(func(snap consistency.Snapshot) {
		for _, zone := range snap.Zones {
			for _, c := range identities {
				removal := plan.PeaksRemoval{Of: plan.Owner{ID: c.Owner, Cluster: c.Cluster}}
				if q, exists := removal.RequestIn(zone.View); exists && r.Selection.HasZone(zone.Zone()) {
					requests = append(requests, q)
				}
			}
		}
	})
	return requests
}

func deletedBy(steps []Step) map[record.Place]bool {
	deleted := map[record.Place]bool{}
	for _, step := range steps {
		if step.Action == plan.Delete {
			deleted[step.place()] = true
		}
	}
	return deleted
}

// isLeftEmpty reports whether the owner has no record once the steps are done.
func (r retirement) isLeftEmpty(steps []Step) bool {
	deleted := deletedBy(steps)
	return !slices.ContainsFunc(r.Entries, func(e *survey.Record) bool {
		return e.Names(r.From) && !deleted[e.In(e.Zone.ID)]
	})
}
