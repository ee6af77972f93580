package ownership

import (
	"fmt"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// edit gathers what is to happen to the records at one name, and then works
// out what must happen to their claims.
type edit struct {
	*Rules
	before View
	after  *draft
	name   string
	// revision is that of the request, or "".
	revision string

	holdings []holding    // records that get a claim
	fenced   []fence      // claims that must be swapped or deleted
	subjects []record.Key // records whose holder is meant to change
	plan     Plan
}

// holding is a record and the claim that it is to have.
type holding struct {
	set       record.Set
	claim     Claim
	claimType string // the type in the claim's name; "" if any that exists will do
}

// fence is a claim, and the record on whose account it is touched.
type fence struct {
	Lock
	cause record.Key
}

func (r *Rules) newEdit(v View, name string) *edit {
	return &edit{Rules: r, before: v, name: name, after: &draft{
		View: v, rules: r, sets: map[record.Key]*record.Set{}, upsert: map[record.Key]bool{},
	}}
}

func (e *edit) note(key record.Key, action Action, cause Cause, format string, args ...any) {
	e.plan.Outcomes = append(e.plan.Outcomes, Outcome{Key: key, Action: action, Cause: cause, Reason: fmt.Sprintf(format, args...)})
}

func (e *edit) then(zone string, decide func(View) Plan) {
	e.plan.Then = append(e.plan.Then, Step{Zone: zone, Decide: decide})
}

func refuse(key record.Key, cause Cause, format string, args ...any) *Outcome {
	return new(Refusal(key, cause, format, args...))
}

// fence makes the batch conditional on the claims staying as they were read.
func (e *edit) fence(cause record.Key, locks []Lock) {
	e.subjects = append(e.subjects, cause)
	for _, l := range locks {
		if !l.InParent && !slices.ContainsFunc(e.fenced, func(f fence) bool { return f.Key == l.Key }) {
			e.fenced = append(e.fenced, fence{l, cause})
		}
		e.plan.Contested = e.plan.Contested || l.InParent || !e.allOurs(l)
	}
}

// hold gives a record a claim, in place of those that it had.
func (e *edit) hold(h holding, had []Lock) {
	e.fence(h.set.Key, had)
	e.holdings = append(e.holdings, h)
	e.followInParent(h.set, &h.claim)
}

// remove deletes a record, and those of its claims that cover nothing else.
func (e *edit) remove(s record.Set, had []Lock) {
	e.fence(s.Key, had)
	e.after.removeRecord(s)
	e.followInParent(s, nil)
}

// finish settles the claims and checks the result. It returns the first reason not to go ahead.
func (e *edit) finish() *Outcome {
	steps := []func() *Outcome{e.settleFences, e.addClaims, e.clearTheWay, e.spareBystanders, e.doubtClaims}
	if e.Plain {
		steps = []func() *Outcome{e.clearTheWay}
	}
	for _, step := range steps {
		if refusal := step(); refusal != nil {
			return refusal
		}
	}
	e.plan.Changes = e.after.changes()
	return nil
}

// write stores a claim under a fresh revision, so that no earlier or later batch can match it.
func (e *edit) write(key record.Key, like record.Set, claims ...Claim) *Outcome {
	var values []string
	for _, c := range claims {
		value := c.Raw
		if !c.Unreadable() {
			c.Revision = e.revisionAt(key)
			var err error
			if value, err = e.Codec.Format(c); err != nil {
				return refuse(like.Key, CauseInvalid, "%v", err)
			}
		}
		values = append(values, value)
	}
	e.after.setClaims(key, like, values...)
	return nil
}

// revisionAt returns the request's revision, unless the stored claim has it already.
func (e *edit) revisionAt(key record.Key) string {
	stored, _ := e.lockAt(e.before, key)
	if e.revision == "" || slices.ContainsFunc(stored.Claims, func(c Claim) bool { return c.Revision == e.revision }) {
		return e.Revision()
	}
	return e.revision
}

func (e *edit) holdingOf(key record.Key) (holding, bool) {
	i := slices.IndexFunc(e.holdings, func(h holding) bool { return h.set.Key == key })
	if i < 0 {
		return holding{}, false
	}
	return e.holdings[i], true
}

// settleFences swaps or deletes each fenced claim, by what it goes on to cover.
func (e *edit) settleFences() *Outcome {
	type fate struct {
		like   record.Set
		claims []Claim
	}
	fates := make([]fate, len(e.fenced))
	for i, f := range e.fenced {
		held, shared := e.futureOf(f.Lock)
		typed := f.Name != e.Naming.Standard(e.name, untyped)
		switch {
		case f.ambiguous:
			e.plan.Absent = append(e.plan.Absent, e.probes(f.Key, e.Naming.typedReadings(f.Name))...)
		case held != nil && (!shared || typed):
			fates[i] = fate{held.set, []Claim{held.claim}}
			// An untyped claim may also cover a record that we do not see, unless a CNAME rules that out.
			if !typed && f.Claims[0].Holder() != held.claim.Holder() && held.set.Type != record.CNAME {
				e.plan.Absent = append(e.plan.Absent, e.probes(f.Key, []reading{{e.name, untyped}})...)
			}
		case shared && (held == nil || sameHolder(f.Claims[0], held.claim) && len(f.Claims) == 1):
			like, _ := record.Find(e.before.At(f.Name), f.Key)
			like.Key = f.cause
			fates[i] = fate{like, f.Claims}
		}
	}
	for i, f := range e.fenced {
		if refusal := e.write(f.Key, fates[i].like, fates[i].claims...); refusal != nil {
			return refusal
		}
	}
	return nil
}

// futureOf returns the first of our holdings that a claim will cover, and
// whether it also goes on covering a record that is not our business.
func (e *edit) futureOf(l Lock) (held *holding, shared bool) {
	earlier := e.covered(e.before, l.Key, e.name)
	for _, s := range e.covered(e.after, l.Key, e.name) {
		if h, ok := e.holdingOf(s.Key); ok {
			if held == nil {
				held = &h
			}
		} else if _, was := record.Find(earlier, s.Key); was && !slices.Contains(e.subjects, s.Key) {
			shared = true
		}
	}
	return held, shared
}

// addClaims gives each holding the claim that the controller's version looks for.
func (e *edit) addClaims() *Outcome {
	for _, h := range e.holdings {
		if refusal := e.addClaim(h); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (e *edit) addClaim(h holding) *Outcome {
	keys := e.typedKeys(h.set, h.claimType)
	for i, key := range keys {
		if _, exists := e.lockAt(e.after, key); exists && (i == 0 || h.claimType == "") {
			return nil
		}
	}
	if s, ok := record.Find(e.Records(e.after, keys[0].Name), keys[0]); ok && e.Judge(e.after, s).State != Unowned {
		return refuse(h.set.Key, CauseBlocked, "its claim would go into the managed TXT record %s; rename one of the two, or set --txt-prefix", s.Name)
	}
	return e.write(keys[0], h.set, h.claim)
}

// typedKeys returns where a record's typed claim may be, the preferred place
// first. An alias A has two: every version of the registry reads cname-, and a- is read since v0.22.
func (e *edit) typedKeys(s record.Set, claimType string) []record.Key {
	zone := e.before.Zone().Name
	own := e.Naming.own(zone, s.Key)
	legacy, ok := e.Naming.within(zone, s.Key, record.CNAME)
	switch {
	case !ok || s.Alias == nil || s.Type != record.A:
		return []record.Key{own}
	case claimType == record.A:
		return []record.Key{own, legacy}
	}
	return []record.Key{legacy, own}
}

// clearTheWay checks that Route 53 can hold the result. A claim of this name
// that stands in the way goes if it covers none but our holdings, once Route 53
// has confirmed that it covers no record that we do not see.
func (e *edit) clearTheWay() *Outcome {
	for _, h := range e.holdings {
		keys := []record.Key{h.set.Key}
		if !e.Plain {
			keys = append(keys, e.typedKeys(h.set, h.claimType)...)
		}
		for _, key := range keys {
			s := e.after.sets[key]
			if s == nil {
				continue
			}
			for _, other := range e.after.At(key.Name) {
				if refusal := e.makeRoom(h, *s, other); refusal != nil {
					return refusal
				}
			}
		}
	}
	return nil
}

func (e *edit) makeRoom(h holding, s, other record.Set) *Outcome {
	if other.Key != s.Key && inOneWeightedGroup(s, other) && s.TTL != other.TTL {
		return refuse(h.set.Key, CauseBlocked, "weighted records share one TTL, and %s%s has %d, not %d; give both the same TTL",
			other.Key, e.heldBy(other), other.TTL, s.TTL)
	}
	if !s.Clashes(other) {
		return nil
	}
	if claims, values := e.Split(other); !e.Plain && other.Type == record.TXT && len(values) == 0 {
		lock := Lock{Key: other.Key, Claims: claims}
		sameName := s.Key != h.set.Key || other.Name == e.Naming.Standard(e.name, untyped) && len(e.Naming.typedReadings(other.Name)) == 0
		if _, shared := e.futureOf(lock); sameName && !shared {
			e.plan.Contested = e.plan.Contested || !e.allOurs(lock)
			e.after.setClaims(other.Key, other)
			e.proveOrphan(other.Key, h.set.Key)
			return nil
		}
		return refuse(h.set.Key, CauseBlocked, "the claim %s of %s stands in the way; if it is an orphan, run the prune command", other.Key, claims[0].Holder())
	}
	return refuse(h.set.Key, CauseBlocked, "Route 53 cannot hold %s (%s) beside %s (%s)%s; remove or change one of the two",
		s.Key, s.Routing, other.Key, other.Routing, e.heldBy(other))
}

func (e *edit) heldBy(s record.Set) string {
	if e.Plain {
		return ""
	}
	if st := e.Judge(e.before, s); st.State != Unowned {
		return " of " + st.Holders()
	}
	return ", which nobody owns,"
}

// spareBystanders keeps the rule "no theft" for the records that the request
// does not mention: each must end with the holder that it had. One that loses a
// shared claim gets a claim of its own.
func (e *edit) spareBystanders() *Outcome {
	names := []string{e.name}
	for key := range e.after.sets {
		if key.Type == record.TXT {
			names = append(names, e.namesOf(key, e.name)...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, s := range e.Records(e.before, name) {
			if len(e.subjects) == 0 || slices.Contains(e.subjects, s.Key) {
				continue
			}
			was := e.Judge(e.before, s)
			if was.State != Unowned && e.Judge(e.after, s).State == Unowned && !was.Claim.Unreadable() {
				claim := was.Claim
				if was.Locks[0].ambiguous {
					claim.Cluster = Pending
				}
				if refusal := e.write(e.typedKeys(s, "")[0], s, claim); refusal != nil {
					return refusal
				}
			}
			is := e.Judge(e.after, s)
			if (was.State == Unowned) != (is.State == Unowned) || !sameHolder(was.Claim, is.Claim) {
				return refuse(e.subjects[len(e.subjects)-1], CauseBlocked,
					"its claim would also cover %s%s; rename one of the two, or change --txt-wildcard-replacement", s.Key, e.heldBy(s))
			}
		}
	}
	return nil
}
