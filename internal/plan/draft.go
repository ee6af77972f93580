package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/transaction"
)

// draft is a transaction that knows records from claims, which can share a TXT set.
type draft struct {
	planner
	tx      *transaction.Transaction
	intents []intent
	// causes holds, for each claim set that is written, the record on whose account it is.
	causes map[record.Key]record.Key
	absent []record.Set
}

func (p planner) newDraft(intents []intent) *draft {
	return &draft{planner: p, tx: transaction.New(p.View), intents: intents, causes: map[record.Key]record.Key{}}
}

// edit is a view with a transaction on top.
type edit struct {
	View
	tx *transaction.Transaction
}

func (e edit) At(name string) []record.Set { return e.tx.At(name) }

// after is the zone as it will be once the draft has landed.
func (d *draft) after() View { return edit{d.View, d.tx} }

// setRecord writes a record, or removes one with no values. Claims in its TXT set stay.
func (d *draft) setRecord(s record.Set) {
	if cs, ok := d.claimsAt(d.after(), s.Key); ok {
		s.Values = append(rawValues(cs.Claims), s.Values...)
	}
	d.tx.Write(s)
}

func rawValues(claims []claim.Claim) (values []string) {
	for _, c := range claims {
		values = append(values, c.Raw)
	}
	return values
}

// writeClaims makes these the only claims in a TXT set, under a fresh revision so that
// no earlier or later batch can match them. They go ahead of its other values,
// where the registry looks. A claim set is routed like its record, because the in-tree
// provider rebuilds it so to delete it.
func (d *draft) writeClaims(cause, key record.Key, like record.Set, claims ...claim.Claim) *Outcome {
	claims = slices.Clone(claims)
	for i, c := range claims {
		c.Revision = d.revisionAt(key)
		if !c.Unreadable() {
			var err error
			if c.Raw == "" || d.IsOurs(c) { // another owner's keeps the key that it can read
				c.Key = d.Codec.Current()
			}
			if claims[i].Raw, err = d.Codec.FormatAsIs(c); err != nil {
				return refuse(cause, CauseInvalid, "%v", err)
			}
		}
	}
	s := record.Set{Key: key, TTL: record.DefaultTTL, Routing: like.Routing, HealthCheck: like.HealthCheck}
	if needsCheck(s) {
		s.Routing = &record.Routing{Policy: record.Weighted}
	}
	for _, other := range d.tx.At(key.Name) {
		if _, values := d.Split(other); other.Key == key && len(values) > 0 {
			s, s.Values = other, values
			break
		} else if s.SharesTTL(other) {
			s.TTL = other.TTL
		}
	}
	s.Values = append(rawValues(claims), s.Values...)
	d.causes[key] = cause
	d.tx.Write(s)
	return nil
}

func (d *draft) removeClaims(key record.Key) { d.writeClaims(key, key, record.Set{}) }

// swap gives a claim set a fresh revision, and a digest if it has none and is there for one record.
func (d *draft) swap(cause record.Key, cs ClaimSet) *Outcome {
	if of := d.dependants(cs.Key); len(of) == 1 && len(cs.Claims) == 1 && cs.Claims[0].Digest == "" && !cs.ambiguous {
		cs.Claims = slices.Clone(cs.Claims)
		cs.Claims[0].Digest = of[0].Digest()
	}
	stored, _ := record.Find(d.At(cs.Name), cs.Key)
	if d.asked.Lean && !stored.Routing.Is(record.Failover) {
		stored.HealthCheck = ""
	}
	return d.writeClaims(cause, cs.Key, stored, cs.Claims...)
}

func (d *draft) isWritten(setKey record.Key) bool {
	_, ok := d.causes[setKey]
	return ok
}

// isTaken reports whether the draft gives a claim set to some record.
func (d *draft) isTaken(setKey record.Key) bool {
	_, exists := d.claimsAt(d.after(), setKey)
	return exists && d.isWritten(setKey)
}

// revisionAt returns the request's revision, unless the stored claim has it already.
func (d *draft) revisionAt(key record.Key) string {
	stored, _ := d.claimsAt(d.View, key)
	if d.asked.Revision == "" ||
		slices.ContainsFunc(stored.Claims, func(c claim.Claim) bool { return c.HasRevision(d.asked.Revision) }) {
		return d.Revision()
	}
	return d.asked.Revision
}

func (d *draft) isUnasked(s record.Set) bool {
	return !slices.ContainsFunc(d.intents, func(in intent) bool { return in.Key == s.Key })
}

// dependants returns the records whose owner a claim set decides, and that the request is not about.
func (d *draft) dependants(setKey record.Key) []record.Set {
	return only(d.covered(d.View, setKey, d.name), func(s record.Set) bool {
		return hasSet(d.rank(d.View, s).Deciding, setKey) &&
			all(d.intents, func(in intent) bool { return in.Key != s.Key || in.Action == "" })
	})
}

// harmedOther finds a record that no intent is about, and that the draft harms.
func (d *draft) harmedOther() (record.Set, Ownership, bool) {
	var names []string
	for _, setKey := range d.tx.Keys() {
		names = append(names, d.namesOf(setKey.Name, d.name)...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, s := range only(d.Records(d.View, name), d.isUnasked) {
			if was := d.Judge(d.View, s); d.harms(was, d.Judge(d.after(), s)) {
				return s, was, true
			}
		}
	}
	return record.Set{}, Ownership{}, false
}

// harms reports whether a record gets another owner, or loses its typed claim. It
// loses nothing with an untyped claim that was written for another record of the name.
func (d *draft) harms(was, is Ownership) bool {
	if was.State == Unowned || is.State != Unowned {
		return was.Owners() != is.Owners() || is.State != Unowned && is.Deciding[0].shared && !was.Deciding[0].shared
	}
	return !was.Edited || !was.Deciding[0].untyped ||
		all(d.intents, func(in intent) bool { return in.stored == nil || !was.Claim.IsFor(in.stored.Digest()) })
}

// makeRoom checks that Route 53 can hold the result, and clears the claim sets in its way that serve no unasked record.
func (d *draft) makeRoom() *Outcome {
	var cleared, causes []record.Key
	for _, key := range slices.Backward(d.tx.Keys()) {
		cause, hasClaims := d.causes[key]
		if !hasClaims {
			cause = key
		}
		s, rivals := rivalsOf(d.View, d.tx, key)
		if left, values := d.Split(s); !hasClaims && len(left) > 0 && len(values) == 0 {
			// Only claims are left of a TXT record that goes. They make way for its replacement, not the reverse.
			rivals = slices.DeleteFunc(rivals, s.Clashes)
		}
		for _, other := range rivals {
			claims, values := d.Split(other)
			if len(claims) == 0 || len(values) > 0 || d.isTaken(other.Key) {
				return cannotHold(cause, s, other, d.ownedBy(other))
			}
			if inUse := d.dependants(other.Key); len(inUse) > 0 {
				return refuse(cause, CauseBlocked,
					"the claim %s of %s stands in the way, and covers %s; remove or change one of the two records",
					other.Key, claims[0].FullOwner(), inUse[0].Key)
			}
			if !hasClaims && len(d.Naming.TypedReadings(other.Name)) > 0 {
				return refuse(cause, CauseBlocked,
					"the claim %s of %s stands in the way; if it is an orphan, run `webhook prune %s`",
					other.Key, claims[0].FullOwner(), display.Literal(other.Name))
			}
			d.removeClaims(other.Key)
			cleared, causes = append(cleared, other.Key), append(causes, cause)
		}
	}
	for i, key := range cleared { // last, because a proof may swap a claim set that is in the way too
		d.proveOrphan(ClaimSet{Key: key}, causes[i])
	}
	return nil
}

// rivalsOf returns a set that is written, and those that cannot exist beside it. Only
// a newcomer has any: of two that conflict, the one that keeps its place goes on.
func rivalsOf(v View, tx *transaction.Transaction, key record.Key) (record.Set, []record.Set) {
	s, exists := record.Find(tx.At(key.Name), key)
	old, existed := record.Find(v.At(key.Name), key)
	if !exists || existed && old.TTL == s.TTL && old.Routing.SamePlace(s.Routing) {
		return s, nil
	}
	return s, only(tx.At(key.Name), func(o record.Set) bool { return s.Clashes(o) || s.SharesTTL(o) && s.TTL != o.TTL })
}

func cannotHold(cause record.Key, s, other record.Set, ownedBy string) *Outcome {
	if !s.Clashes(other) {
		return refuse(cause, CauseBlocked,
			"weighted records share one TTL, and %s%s has %d, not %d; give both the same TTL",
			other.Key, ownedBy, other.TTL, s.TTL)
	}
	return refuse(cause, CauseBlocked, "Route 53 cannot hold %s (%s) beside %s (%s)%s; remove or change one of the two",
		s.Key, s.Routing, other.Key, other.Routing, ownedBy)
}

func (p planner) ownedBy(s record.Set) string {
	if _, stored := record.Find(p.At(s.Name), s.Key); !stored {
		return ""
	}
	if st := p.Judge(p.View, s); st.State != Unowned {
		return " of " + st.Owners()
	}
	return " (which nobody owns)"
}
