package ownership

import "github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"

// followInParent keeps the claims that a child zone's apex has in the zone above
// in step with the record, for the in-tree provider, which reads only those. A
// batch cannot span zones, so this follows the write. A nil claim removes them.
func (e *edit) followInParent(s record.Set, claim *Claim) {
	if e.Plain {
		return
	}
	seen := e.ParentLocks(e.before, s)
	if len(seen) == 0 {
		return
	}
	e.then(e.before.Parent().Zone().ID, func(parent View) Plan {
		follow := e.newEdit(parent, s.Name)
		for _, l := range seen {
			stored, _ := record.Find(parent.At(l.Name), l.Key)
			now, ok := e.lockAt(parent, l.Key)
			if !ok || now.Claims[0].Raw != l.Claims[0].Raw || len(e.covered(parent, l.Key, s.Name)) > 0 {
				continue
			}
			routed := stored
			routed.Routing, routed.HealthCheck = s.Routing, s.HealthCheck
			switch {
			case claim == nil:
				follow.after.setClaims(l.Key, s)
				follow.note(l.Key, Prune, "", "it covered the apex of a child zone, which no longer needs it")
			case !sameHolder(now.Claims[0], *claim) || !routed.Same(stored):
				if refusal := follow.write(l.Key, s, *claim); refusal != nil {
					return Plan{Outcomes: []Outcome{*refusal}}
				}
				follow.note(l.Key, Update, "", "it covers the apex of a child zone, which changed")
			}
		}
		follow.plan.Changes = follow.after.changes()
		return follow.plan
	})
}
