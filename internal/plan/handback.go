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

// HandBack asks to give each of our records the claim that the in-tree provider looks for. Their other claims stay.
type HandBack struct {
	AliasClaim string
	Types      Types
}

func (ask HandBack) decide(p planner) Plan {
	return p.operate(ask.Types, func(in *intent) {
		if !in.State.IsOurs() {
			return
		}
		key, possible := p.InTreeKey(p.Zone().Name, *in.stored, ask.AliasClaim)
		switch {
		case !possible || hasSet(in.Deciding, key) && !p.MustMove(in.Ownership):
			in.Action, in.Reason = Keep, "it needs no other claim in its zone"
		case in.Edited:
			in.Outcome = Refusal(in.Key, CauseHeld, "someone has changed it since we wrote it; "+
				"let the sidecar repair it, or run the disown command")
		default:
			in.want.Claim, in.want.ClaimType = in.kept(), inTreeType(*in.stored, ask.AliasClaim)
			in.Action, in.Reason = Update, "it gets the claim "+key.Name
			if hasSet(in.Deciding, key) {
				in.Reason = "its claim " + key.Name + " is to be the only one, and have the current key"
			}
		}
	})
}

// ApexHandBack is a [HandBack] for the apex of a child zone, whose claim the in-tree provider keeps in the zone above.
// The claim in the record's own zone outranks it, so the sidecar's judgement does not change.
type ApexHandBack struct {
	AliasClaim string
	Record     record.Set
	Claim      claim.Claim
}

func (ask ApexHandBack) decide(p planner) Plan {
	s := ask.Record
	key, _ := p.InTreeKey(p.Zone().Name, s, ask.AliasClaim)
	cs, exists := p.claimsAt(p.View, key)
	wouldCover := func(o record.Set) bool {
		return o.ID == s.ID && (o.Type == s.Type || o.IsAddress() && s.IsAddress())
	}
	switch {
	case exists && all(cs.Claims, p.IsOurs):
		return Plan{}
	case exists:
		const reason = "%s needs this claim, which is owned by %s; if it is an orphan, delete it"
		return contested(Refusal(key, CauseForeign, reason, s.Key, cs.Claims[0].FullOwner()))
	case p.occupant(p.View, key) != "",
		slices.ContainsFunc(p.At(key.Name), record.Set{Key: key, Routing: s.Routing}.Clashes),
		slices.ContainsFunc(p.Records(p.View, s.Name), wouldCover):
		const reason = "%s needs this claim, and the zone above has other records at one of the two names; remove those"
		return contested(Refusal(key, CauseBlocked, reason, s.Key))
	}
	d := p.newDraft(nil)
	plain := claim.Claim{Owner: ask.Claim.Owner, Cluster: ask.Claim.Cluster, Resource: ask.Claim.Resource}
	if refusal := d.writeClaims(key, key, s, plain); refusal != nil {
		return contested(*refusal)
	}
	why := "it covers " + s.String() + ", the apex of a child zone"
	return contested(Outcome{Key: key, Action: Create, Reason: why}, d.tx.Changes()...)
}
