package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// This file claims records that have no claim in their zone. There is nothing
// to swap, so each way of doing it needs its own check.

// adoptAndOverwrite is --adopt=always. An alias is claimed under both of its
// names, to be sure that neither was taken, and then gives up the spare one.
func (e *edit) adoptAndOverwrite(h holding, stored record.Set, inherited []Lock) {
	e.plan.Contested = true
	e.fence(stored.Key, inherited)
	e.claimEveryForm(h)
	e.note(stored.Key, Adopt, "", "nobody owned it, and --adopt=always: %s", h.set.Data())
	keep := e.typedKeys(h.set, h.claimType)[0]
	for _, key := range slices.Concat(e.typedKeys(stored, ""), e.typedKeys(h.set, "")) {
		if key == keep {
			continue
		}
		_ = e.write(key, h.set, h.claim) // a claim that does not fit is refused by addClaims
		e.then(e.before.Zone().ID, func(v View) Plan { return e.dropSpare(v, h.set, keep, key) })
		return
	}
}

func (r *Rules) dropSpare(v View, s record.Set, keep, spare record.Key) Plan {
	kept, hasKept := r.lockAt(v, keep)
	extra, hasExtra := r.lockAt(v, spare)
	e := r.newEdit(v, s.Name)
	like, _ := record.Find(v.At(keep.Name), keep)
	if !hasKept || !hasExtra || !r.allOurs(kept, extra) || e.write(keep, like, kept.Claims...) != nil {
		return Plan{}
	}
	e.after.setClaims(spare, s)
	if keep != r.Naming.own(v.Zone().Name, s.Key) { // cname- covers the record only while it is an alias
		if now, _ := record.Find(v.At(s.Name), s.Key); !now.Same(s) {
			return Plan{}
		}
		e.after.setRecord(s)
		e.after.upsert[s.Key] = true
	}
	return Plan{Changes: e.after.changes()}
}

// claimAsItIs heals, or adopts a matching record. Nothing can fence that, so it
// leaves the record alone, and looks again once the claim has landed.
func (e *edit) claimAsItIs(w Want, stored record.Set, q Request) *Outcome {
	same := stored.Same(w.Set)
	switch {
	case e.wasOurs(e.before, stored):
		e.note(stored.Key, Heal, "", "its claim had gone, and the record is as we left it")
	case same:
		e.note(stored.Key, Adopt, "", "nobody owned it, and it equals what is wanted")
	default:
		return refuse(stored.Key, CauseUnowned, "the record exists, nobody owns it, and it differs from what is wanted (%s); "+
			"to overwrite it, run the adopt command or set --adopt=always", stored.Data())
	}
	var next func(View) Plan
	if !same {
		next = func(v View) Plan { return e.Decide(v, e.name, Request{Put: []Want{w}, Now: q.Now}) }
	}
	e.claimAndVerify(holding{stored, w.Claim, w.ClaimType}, next)
	return nil
}

// claimAndVerify claims an unowned record, and gives the claim back if a fresh
// read shows that the record had changed, or had another claim all along.
func (e *edit) claimAndVerify(h holding, next func(View) Plan) {
	e.plan.Contested = true
	e.hold(h, nil)
	e.verifyClaims(next, h)
}

// verifyClaims follows claims that nothing fenced. If none is given back, next decides, unless it is nil.
func (e *edit) verifyClaims(next func(View) Plan, claimed ...holding) {
	e.then(e.before.Zone().ID, func(v View) Plan {
		undo := e.newEdit(v, e.name)
		for _, h := range claimed {
			if now, present := record.Find(e.Records(v, e.name), h.set.Key); present && now.Same(h.set) && e.Judge(v, now).State != Conflict {
				continue
			}
			undo.note(h.set.Key, Refuse, CauseUnowned, "the record changed while it was being claimed, so the claim was given back")
			for _, key := range e.typedKeys(h.set, h.claimType) {
				if stored, ok := record.Find(v.At(key.Name), key); ok && e.after.sets[key] != nil && stored.Same(*e.after.sets[key]) {
					undo.after.setClaims(key, stored)
				}
			}
		}
		if len(undo.plan.Outcomes) == 0 && next != nil {
			return next(v)
		}
		return Plan{Changes: undo.after.changes(), Outcomes: undo.plan.Outcomes}
	})
}

// anchorFirst handles the records that are to be deleted, but have no claim in
// this zone to fence the delete with. They get one first, by a CREATE that fails
// if somebody else has one, and the request is then decided again.
func (e *edit) anchorFirst(q Request) bool {
	if e.Plain || e.Policy != PolicySync {
		return false
	}
	for _, s := range e.Records(e.before, e.name) {
		inTheWay := slices.ContainsFunc(q.Put, func(w Want) bool { return w.Set.Clashes(s) })
		if !inTheWay && !slices.Contains(q.Drop, s.Key) || slices.ContainsFunc(q.Put, func(w Want) bool { return w.Set.Key == s.Key }) {
			continue
		}
		st := e.Judge(e.before, s)
		takeable := inTheWay && e.MayTake(e.before, s, st, q.takeOverFrom(), q.Now)
		switch {
		case st.State == Unowned && takeable && (e.Adopt == AdoptAlways || e.wasOurs(e.before, s)):
			e.claimEveryForm(holding{set: s, claim: Claim{Owner: e.Owner, Cluster: Pending}})
			e.note(s.Key, Adopt, "", "nobody owned it, and it stands in the way of a wanted record")
		case st.State != Unowned && st.Locks[0].InParent && (st.State == Ours || inTheWay && st.State == Unstamped || takeable):
			e.hold(holding{set: s, claim: st.Claim}, st.Locks)
			e.note(s.Key, Update, "", "it gets a claim in its own zone before it is deleted")
		}
	}
	if len(e.holdings) == 0 {
		return false
	}
	e.plan.Contested, q.Revision = true, ""
	e.verifyClaims(func(v View) Plan { return e.Decide(v, e.name, q) }, e.holdings...)
	return true
}

// claimEveryForm claims an unowned record under each name that a neighbour's
// claim could have, so that the batch fails if there is one that we did not see.
func (e *edit) claimEveryForm(h holding) {
	e.hold(h, nil)
	for _, key := range e.typedKeys(h.set, h.claimType) {
		_ = e.write(key, h.set, h.claim) // a claim that does not fit is refused by addClaims
	}
}
