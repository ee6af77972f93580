package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// The in-tree provider knows one naming and one key, and looks for a record's claim under one name.
// aliasClaim is the type in that name for an alias A: CNAME before external-dns v0.22, and A since.

func inTreeType(s record.Set, aliasClaim string) string {
	if s.Alias != nil && s.Type == record.A {
		return aliasClaim
	}
	return s.Type
}

// InTreeKey returns where the in-tree provider looks for a record's claim, and whether a zone can hold it there.
func (r *Rules) InTreeKey(zone string, s record.Set, aliasClaim string) (record.Key, bool) {
	key, within := r.Naming.Within(zone, s.Key, inTreeType(s, aliasClaim))
	return key, within && !needsCheck(s)
}

// HandBack gives each of our records at a name the claim that the in-tree provider looks for. Their other claims stay.
func (r *Rules) HandBack(v View, name string, types []string, aliasClaim string) Plan {
	return r.operate(v, name, types, func(in *intent) {
		if !in.State.IsOurs() {
			return
		}
		key, possible := r.InTreeKey(v.Zone().Name, *in.stored, aliasClaim)
		switch {
		case !possible || hasSet(in.Deciding, key) && !r.MustMove(in.Ownership):
			in.Action, in.Reason = Keep, "it needs no other claim in its zone"
		case in.Edited:
			in.Outcome = Refusal(in.Key, CauseHeld, "someone has changed it since we wrote it; let the sidecar repair it, or run the disown command")
		default:
			in.want.Claim, in.want.ClaimType = in.kept(), inTreeType(*in.stored, aliasClaim)
			in.Action, in.Reason = Update, "it gets the claim "+key.Name
			if hasSet(in.Deciding, key) {
				in.Reason = "its claim " + key.Name + " is to be the only one, and have the current key"
			}
		}
	})
}

// HandBackApex does so for the apex of a child zone, whose claim the in-tree provider keeps in the zone above.
// The claim in the record's own zone outranks it, so the sidecar's judgement does not change.
func (r *Rules) HandBackApex(parent View, s record.Set, owner claim.Claim, aliasClaim string) Plan {
	key, _ := r.InTreeKey(parent.Zone().Name, s, aliasClaim)
	refuse := func(o *Outcome) Plan { return Plan{Outcomes: []Outcome{*o}, Contested: true} }
	switch cs, exists := r.claimsAt(parent, key); {
	case exists && all(cs.Claims, r.IsOurs):
		return Plan{}
	case exists:
		return refuse(new(Refusal(key, CauseForeign, "%s needs this claim, which is held by %s; if it is an orphan, delete it", s.Key, cs.Claims[0].FullOwner())))
	case r.occupant(parent, key) != "" || slices.ContainsFunc(parent.At(key.Name), record.Set{Key: key, Routing: s.Routing}.Clashes) ||
		slices.ContainsFunc(r.Records(parent, s.Name), func(o record.Set) bool { return o.ID == s.ID && (o.Type == s.Type || o.IsAddress() && s.IsAddress()) }):
		return refuse(new(Refusal(key, CauseBlocked, "%s needs this claim, and the zone above has other records at one of the two names; remove those", s.Key)))
	}
	d := planner{Rules: r, View: parent, name: s.Name}.newDraft(nil)
	if refusal := d.writeClaims(key, key, s, claim.Claim{Owner: owner.Owner, Cluster: owner.Cluster, Resource: owner.Resource}); refusal != nil {
		return refuse(refusal)
	}
	return Plan{Changes: d.tx.Changes(), Contested: true, Outcomes: []Outcome{{Key: key, Action: Create, Reason: "it covers " + s.String() + ", the apex of a child zone"}}}
}
