package ownership

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// Decide turns the request for one name into a plan. What must be refused is
// taken out, with whatever depends on it, and the rest is decided again.
func (r *Rules) Decide(v View, name string, q Request) Plan {
	var refusals []Outcome
	contested := false
	for _, key := range q.Refused {
		q, refusals = q.without(Outcome{Key: key}, refusals)
	}
	for {
		e := r.newEdit(v, name)
		e.revision = q.Revision
		refusal := e.try(q)
		contested = contested || e.plan.Contested
		if refusal == nil {
			e.plan.Outcomes, e.plan.Contested = append(refusals, e.plan.Outcomes...), contested
			return e.plan
		}
		contested = contested || refusal.Cause != CauseInvalid
		left := len(q.Put) + len(q.Drop)
		if q, refusals = q.without(*refusal, append(refusals, *refusal)); left == len(q.Put)+len(q.Drop) {
			return Plan{Outcomes: refusals, Contested: contested} // the refusal is about a bystander
		}
	}
}

// without takes a refused record out of the request. A record that it would
// have replaced stays. And where one address family is not ours to have, we do
// not add the other, which would split the name's traffic.
func (q Request) without(refusal Outcome, refusals []Outcome) (Request, []Outcome) {
	key := refusal.Key
	if slices.Contains(q.Drop, key) {
		q.Drop = slices.DeleteFunc(slices.Clone(q.Drop), func(k record.Key) bool { return k == key })
		return q, refusals
	}
	q.Put = slices.DeleteFunc(slices.Clone(q.Put), func(w Want) bool {
		k := w.Set.Key
		tied := k != key && w.New && k.ID == key.ID && k.IsAddress() && key.IsAddress() && refusal.Cause != "" && refusal.Cause != CauseInvalid
		if tied {
			refusals = append(refusals, Refusal(k, refusal.Cause, "it goes with %s: %s", key, refusal.Reason))
		}
		return tied || k == key
	})
	q.Drop = slices.DeleteFunc(slices.Clone(q.Drop), func(k record.Key) bool {
		replaced := k.Type == key.Type || k.IsAddress() && key.IsAddress() || k.Type == record.CNAME || key.Type == record.CNAME
		if replaced {
			refusals = append(refusals, Outcome{Key: k, Action: Defer, Cause: CauseBlocked,
				Reason: "it stays until its replacement, " + key.String() + ", can be written"})
		}
		return replaced
	})
	return q, refusals
}

func (e *edit) try(q Request) *Outcome {
	if e.anchorFirst(q) {
		return e.finish()
	}
	for _, key := range q.Drop {
		if refusal := e.drop(key, q); refusal != nil {
			return refusal
		}
	}
	for _, w := range q.Put {
		if refusal := e.put(w, q); refusal != nil {
			return refusal
		}
	}
	return e.finish()
}

func (q Request) takeOverFrom() []string {
	var owners []string
	for _, w := range q.Put {
		owners = append(owners, w.TakeOverFrom...)
	}
	return owners
}

func (e *edit) drop(key record.Key, q Request) *Outcome {
	s, present := record.Find(e.Records(e.before, key.Name), key)
	if e.Policy != PolicySync {
		e.note(key, Defer, CausePolicy, "--policy=%s forbids deletes", e.Policy)
		return nil
	}
	if !present {
		e.dropOrphans(key)
		return nil
	}
	st := e.Judge(e.before, s)
	inTheWay := slices.ContainsFunc(q.Put, func(w Want) bool { return w.Set.Clashes(s) })
	switch released := st.Claim.Released; {
	case inTheWay && !st.State.Held():
		// The put that it blocks decides.
	case st.State == Foreign:
		e.plan.Contested = true
		e.note(key, Keep, "", "we no longer want it, and it has passed to %s", st.Holders())
	case !st.State.Held() || s.TrafficPolicy:
		return new(e.Explain(e.before, s, st))
	case st.State == Unstamped && !inTheWay:
		e.note(key, Defer, CausePolicy, "this cluster never asked for it, so it is not deleted; want it once, or run the disown command")
	case inTheWay || q.Replaces(key):
		e.remove(s, st.Locks)
		e.note(key, Delete, "", "it is replaced")
	case q.Now.Before(released):
		e.note(key, Defer, "", "it is released until %s", released.UTC().Format(time.RFC3339))
	case released.IsZero() && e.DeleteGrace > 0:
		claim := st.Claim
		claim.Released = q.Now.Add(e.DeleteGrace + time.Second - 1).Truncate(time.Second)
		e.hold(holding{set: s, claim: claim}, st.Locks)
		e.note(key, Release, "", "any sidecar may take it until %s", claim.Released.UTC().Format(time.RFC3339))
	default:
		e.remove(s, st.Locks)
		e.note(key, Delete, "", "it is no longer wanted")
	}
	return nil
}

// dropOrphans removes our claims on a record that is already gone. A read
// cannot show that it is gone, so Route 53 must say so first.
func (e *edit) dropOrphans(key record.Key) {
	var orphans []Lock
	if !e.Plain {
		shape := record.Set{Key: key}
		if key.Type == record.A {
			shape.Alias = &record.Alias{}
		}
		orphans = slices.DeleteFunc(e.locks(e.before, shape), func(l Lock) bool {
			return l.ambiguous || !e.allOurs(l) || len(e.covered(e.before, l.Key, e.name)) > 0
		})
	}
	if len(orphans) == 0 {
		e.note(key, Keep, "", "it is already gone")
		return
	}
	e.fence(key, orphans)
	for _, l := range orphans {
		e.proveOrphan(l.Key, key)
	}
	e.note(key, Prune, "", "it is already gone, and its claim goes too")
}
