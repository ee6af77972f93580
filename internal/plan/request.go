package plan

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// Request is what is asked at one name in one zone. Like a [Plan], it is a value that can be printed and compared.
type Request struct {
	Zone, Name string
	Ask        Ask
	// Keys has the records that it is about. A failure that comes before any plan is reported for these.
	Keys []record.Key
	// Partial leaves alone the set identifiers that Keys lacks. They go in another batch.
	Partial bool
	// Owner and Cluster, if set, stand in for those of the rules.
	Owner, Cluster string
	// Revision, if set, is used in place of a new one. The in-tree provider deletes
	// a claim from every zone by one value, so the zones of a name must share it.
	Revision string
	// Lean leaves out what Route 53 may refuse and safety can do without: guards,
	// the health check of a claim whose record stays, and probes for rare types.
	Lean bool
}

// Ask is one kind of request, such as a [Sync], a [Transfer] or a [Withdrawal].
type Ask interface{ decide(planner) Plan }

// Plan is all that is to happen at one name in one zone.
type Plan struct {
	// Changes land in one batch or not at all.
	Changes  []record.Change
	Outcomes []Outcome
	// Absent holds sets that must be proved not to exist before Changes are sent,
	// by a DELETE of each that Route 53 answers with "not found".
	Absent []record.Set
	// Contested is set if the plan rests on a foreign or unowned record, or on
	// a foreign claim. It should be made from a fresh read.
	Contested bool
	// Foreign names the others who own a record at the name of a [Sync].
	Foreign []string
	// Tidy and Next are decided from a fresh read once Changes have landed. Next is the rest
	// of what was asked. Tidy is due even if that is no longer wanted, though safety does not rest on it.
	Tidy, Next []Request
}

// Fingerprint is equal for two requests that ask for the same at one name.
func (q Request) Fingerprint() (sum uint64) {
	switch ask := q.Ask.(type) {
	case Sync:
		for _, key := range ask.Drop {
			sum += record.Hash([2]any{key, ask.holdFor(key)})
		}
		for _, w := range ask.Put {
			sum += w.Set.Fingerprint() + record.Hash(w.Claim.Protected)
		}
	case Withdrawal:
		sum = record.Hash(ask.Seen.Claims[0].Raw)
	}
	return sum
}

// Decide turns a request into a plan. Routed members that do not fit in
// one batch go in several, if they can change apart.
func (r *Rules) Decide(v View, q Request, now time.Time) Plan {
	whole := r.plannerFor(v, q, now).decide()
	if transaction.Fits(whole.Changes) {
		return whole
	}
	first, rest, ok := q.halves()
	if !ok {
		return whole
	}
	half := r.Decide(v, first, now)
	if half.refusals() > whole.refusals() {
		return whole
	}
	half.Next = append(half.Next, rest)
	return half
}

func contested(o Outcome, changes ...record.Change) Plan {
	return Plan{Changes: changes, Outcomes: []Outcome{o}, Contested: true}
}

func (p Plan) refusals() int {
	return len(only(p.Outcomes, func(o Outcome) bool { return o.Action == Refuse }))
}

// halves parts a request by set identifier, in the order of its keys.
func (q Request) halves() (first, rest Request, ok bool) {
	var ids []string
	for _, key := range q.Keys {
		if !slices.Contains(ids, key.ID) {
			ids = append(ids, key.ID)
		}
	}
	part := func(ids []string) Request {
		p := q
		p.Partial = true
		p.Keys = only(q.Keys, func(key record.Key) bool { return slices.Contains(ids, key.ID) })
		return p
	}
	first, rest = part(ids[:len(ids)/2]), part(ids[len(ids)/2:])
	rest.Lean = false
	return first, rest, len(ids) > 1
}

// planner plans one request.
type planner struct {
	*Rules
	View
	asked Request
	// name is that of the records. The request's own may be a claim's.
	name string
	now  time.Time
}

func (r *Rules) plannerFor(v View, q Request, now time.Time) planner {
	p := planner{Rules: r, View: v, asked: q, name: q.Name, now: now}
	if q.Owner != "" {
		return p.as(q.Owner, q.Cluster)
	}
	return p
}

func (p planner) decide() Plan { return p.asked.Ask.decide(p) }

// as plans in another owner's name, and so does what follows from its plans.
func (p planner) as(owner, cluster string) planner {
	rules := *p.Rules
	rules.Owner, rules.Cluster = owner, cluster
	p.Rules = &rules
	p.asked.Owner, p.asked.Cluster = owner, cluster
	return p
}

// concerns reports whether a record is in this batch's part of the request.
func (p planner) concerns(key record.Key) bool {
	return !p.asked.Partial || slices.ContainsFunc(p.asked.Keys, func(k record.Key) bool { return k.ID == key.ID })
}

// later returns a request that follows this one, under a revision of its own.
func (p planner) later(zone View, ask Ask) Request {
	q := p.asked
	q.Zone, q.Ask = zone.Zone().ID, ask
	q.Revision, q.Lean = "", false
	return q
}
