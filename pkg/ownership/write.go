package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// intent is what is to become of one record. One with no action only keeps a bystander with its holder.
type intent struct {
	Outcome
	effect
	// stored is nil if the record is not there. Standing is as it was read.
	stored *record.Set
	Standing
	// want is the record and its claim as they are to be, if the intent leaves both.
	want Want
	// confirms makes a tentative claim firm, and verify looks at a new one again.
	confirms, verify bool
}

func (in intent) claims() bool { return in.effect != removed && in.Action != Disown }

func (in intent) precededBy(first string) string {
	return first + "; next, " + string(in.Action) + " " + in.Key.String() + ": " + in.Reason
}

// planner plans at one name.
type planner struct {
	*Rules
	View
	name     string
	revision string // that of the request, or ""
	// lean leaves out what Route 53 may refuse and safety can do without: guards,
	// the health check of a claim whose record stays, and probes for rare types.
	lean bool
}

// plan decides, and is ready to decide again leanly.
func (r *Rules) plan(v View, name, revision string, decide func(planner) Plan) Plan {
	plan := decide(planner{r, v, name, revision, false})
	plan.Else = func(v View) Plan { return decide(planner{r, v, name, revision, true}) }
	return plan
}

// like returns the set whose routing and health check an intent's claims get.
func (p planner) like(in intent) record.Set {
	s := in.want.Set
	if p.lean && in.effect == untouched {
		s.HealthCheck = "" // it may have been deleted
	}
	return s
}

// unseen returns the typed locks of a stored record that the view lacks and may hide.
func (p planner) unseen(in intent) []record.Key {
	if in.stored == nil || !p.mayHideLock(p.View, *in.stored, in.Standing) {
		return nil
	}
	return only(p.homes(p.View, p.like(intent{want: Want{Set: *in.stored}}), ""), func(key record.Key) bool { return !hasLock(in.inZone(), key) })
}

// anchors returns what must land before the intents can. A batch proves a lock
// absent by creating it, which it cannot do for a record that it deletes.
func (p planner) anchors(intents []intent) (out []intent) {
	for _, in := range only(intents, intent.Writes) {
		if !all(p.unseen(in), func(key record.Key) bool {
			return in.claims() && slices.Contains(p.homes(p.View, p.like(in), ""), key)
		}) {
			first := p.anchor(*in.stored, in.Standing)
			first.Reason = in.precededBy(first.Reason)
			out = append(out, first)
		}
	}
	return out
}

// anchor gives a record typed locks of its own, and leaves it with its holder. One that has none becomes ours.
func (p planner) anchor(s record.Set, st Standing) intent {
	in := intent{Outcome: Outcome{Key: s.Key, Action: Update, Reason: "it gets a claim of its own"}, stored: &s, Standing: st, want: Want{Set: s, Claim: st.Claim}}
	switch {
	case st.State == Unowned:
		in.Action, in.want.Claim = Adopt, Claim{Owner: p.Owner, Cluster: Pending}
	case st.Locks[0].ambiguous:
		in.want.Claim.Cluster = Pending
	}
	return in
}

// compile turns intents into a plan, or returns the first reason not to. A
// bystander that would lose its holder is anchored, and the batch is built again.
func (p planner) compile(intents []intent) (Plan, *Outcome) {
	var plan Plan
	for _, in := range intents {
		plan.Outcomes = append(plan.Outcomes, in.Outcome)
	}
	writes := only(intents, intent.Writes)
	if len(writes) > 0 && isTorn(p.Records(p.View, p.name)) {
		return Plan{}, refuse(writes[0].Key, CauseBlocked, "the name was read while it changed, and shows records that cannot exist together; it is read again")
	}
	for len(writes) > 0 {
		d, refusal := p.draft(writes)
		if refusal != nil {
			return Plan{}, refusal
		}
		s, was, harmed := d.harmedBystander()
		if !harmed {
			plan.Changes, plan.Absent, plan.Then = d.tx.Changes(), d.absent, d.then()
			break
		}
		if was.State == Unowned || was.State == Conflict || was.Claim.Unreadable() || d.isTaken(p.homes(p.View, s, "")[0]) {
			return Plan{}, refuse(writes[0].Key, CauseBlocked, "its claim would also cover %s%s; rename one of the two, or change --txt-wildcard-replacement", s.Key, p.heldBy(s))
		}
		bystander := p.anchor(s, was)
		bystander.Action = ""
		writes = append(writes, bystander)
	}
	plan.Contested = len(plan.Absent) > 0 || slices.ContainsFunc(append(intents, writes...), p.isContested)
	return plan, nil
}

// isTorn reports whether the records of a name come from different versions of the zone.
func isTorn(records []record.Set) bool {
	return slices.ContainsFunc(records, func(s record.Set) bool {
		return (s.Type == record.CNAME || s.ID == "") && slices.ContainsFunc(records, s.Clashes)
	})
}

// isContested reports whether an intent rests on more than a claim of ours that it can swap.
func (p planner) isContested(in intent) bool {
	if in.stored == nil {
		return !all(in.Claims(), p.IsOurs)
	}
	return !in.State.Held() || in.Locks[0].InParent || in.Writes() && (in.Edited || in.IsTentative()) ||
		in.Writes() && slices.ContainsFunc(in.inZone(), func(l Lock) bool { return l.shared && in.effect == removed || !all(l.Claims, p.IsOurs) })
}

// draft writes the records, then their typed locks, then the other locks that they had, and checks the result.
func (p planner) draft(intents []intent) (*draft, *Outcome) {
	d := p.newDraft(slices.Clone(intents))
	for i, in := range intents {
		concerns := func(l Lock) bool { return !d.isAlien(in, l) }
		d.intents[i].Locks, d.intents[i].Leftovers = only(in.Locks, concerns), only(in.Leftovers, concerns)
	}
	intents = d.intents
	for _, in := range intents {
		switch {
		case in.effect == written:
			d.setRecord(in.want.Set)
			if in.Rewrite && in.State == Ours && !in.Edited && !in.IsTentative() && in.Type != record.TXT && len(p.unseen(in)) == 0 {
				d.tx.Overwrite(in.Key) // the controller's create has met a record of ours
			}
		case in.effect == removed && in.stored != nil:
			d.setRecord(record.Set{Key: in.Key, TTL: record.DefaultTTL, Routing: in.stored.Routing, HealthCheck: in.stored.HealthCheck})
		case in.claims() && !p.lean && (in.State == Unowned || in.Action == TakeOver || in.Edited || in.confirms || in.Locks[0].shared):
			d.tx.Guard(in.Key)
		}
		if in.Borrowed && !p.lean {
			d.tx.Guard(in.OtherFamily())
		}
	}
	for _, in := range only(intents, intent.claims) {
		if in.Action == Create {
			if refusal := d.inherit(in); refusal != nil {
				return nil, refusal
			}
		}
		if refusal := d.claim(in); refusal != nil {
			return nil, refusal
		}
	}
	for _, in := range intents {
		for _, l := range in.inZone() {
			if refusal := d.settle(in, l); refusal != nil {
				return nil, refusal
			}
		}
	}
	for _, in := range intents {
		if len(in.witness) > 0 && !d.isWritten(in.witness[0].Key) {
			if refusal := d.swap(in.Key, in.witness[0]); refusal != nil {
				return nil, refusal
			}
		}
	}
	return d, d.makeRoom()
}

// isAlien reports whether a lock is a third party's untyped one that the intent can leave alone, with any
// record that it covers unseen. It cannot where the in-tree provider, unable to read our claim, would go by it.
func (d *draft) isAlien(in intent, l Lock) bool {
	if !l.untyped || in.Action == Disown || in.Action == Prune || sameHolder(l.Claims[0], in.Claim) || sameHolder(l.Claims[0], in.want.Claim) {
		return false
	}
	home := d.homes(d.View, d.like(in), in.want.ClaimType)[0]
	readable := !IsFallback(home.Name) && (in.Type != record.A || in.want.Set.Alias == nil || home.Name == d.Naming.Standard(in.Name, record.CNAME))
	return !in.claims() || readable && len(d.dependants(l.Key)) == 0
}

// claim writes an intent's claim to its typed locks: those that exist, the one that
// the controller looks for, and any that may be hidden. An untyped lock that no other
// record needs gets the same value, because external-dns before v0.18 deletes both by one.
func (d *draft) claim(in intent) *Outcome {
	like := d.like(in)
	homes, unseen := d.homes(d.View, like, in.want.ClaimType), d.unseen(in)
	keys := only(homes, func(key record.Key) bool {
		_, exists := d.lockAt(d.View, key)
		return exists || key == homes[0] || slices.Contains(unseen, key)
	})
	claim := in.want.Claim
	if claim.Doubled, claim.Lends = len(keys) > 1, d.keepsLending(in); claim.Digest == "" || !in.Edited {
		claim.Digest = in.want.Set.Digest()
	}
	for _, l := range in.inZone() {
		if l.untyped && !l.ambiguous && !d.ends(l) && len(d.dependants(l.Key)) == 0 && !d.isWritten(l.Key) && !needsCheck(like) {
			keys = append(keys, l.Key)
		}
	}
	for _, key := range keys {
		if occupant := d.occupant(d.after(), key); occupant != "" {
			return refuse(in.Key, CauseBlocked, "its claim would go where the record %s is; rename one of the two, or set --txt-prefix", occupant)
		}
		// Only a write of the record shows that it is there. Without one, a claim is as firm as the one that it succeeds.
		// An edited bystander's would be void at once.
		claim.Tentative = in.effect != written && !in.confirms && (in.Action != "" || !in.Edited) && !slices.ContainsFunc(slices.Concat(in.Locks, in.Leftovers), func(l Lock) bool {
			moves := !l.shared && !l.InParent && !slices.Contains(homes, l.Key)
			return !l.IsTentative() && (l.Key == key || moves) && (l.shared || !in.IsTentative())
		})
		if refusal := d.setLock(in.Key, key, like, claim); refusal != nil {
			return refusal
		}
	}
	return nil
}

// keepsLending reports whether an alias's claim must go on covering its AAAA, seen or not, because nothing fences that.
func (d *draft) keepsLending(in intent) bool {
	_, claimed := d.lockOfAAAA(d.View, in.want.Set)
	return in.effect != written && in.Type == record.A && in.want.Set.Alias != nil && !claimed &&
		slices.ContainsFunc(in.Locks, func(l Lock) bool { return l.Name == d.Naming.Standard(in.Name, record.CNAME) && l.Claims[0].lends() }) &&
		all(d.intents, func(o intent) bool { return o.Key != in.OtherFamily() || o.claims() })
}

// inherit refuses to create a record under another's claim that is in use.
func (d *draft) inherit(in intent) *Outcome {
	if l, ok := d.lockAt(d.View, in.Key); ok && !all(l.Claims, d.IsOurs) {
		return refuse(in.Key, CauseForeign, "the TXT set of this name holds a claim of %s; choose another name", l.Claims[0].Holder())
	}
	for _, l := range in.Locks {
		if others := d.dependants(l.Key); len(others) > 0 && !d.isNamed(l.Claims, in.want.TakeOverFrom) {
			return refuse(in.Key, CauseForeign, "its claim %s is held by %s, and covers %s; to share it, set --take-over-from=%[2]s",
				l.Name, Standing{Locks: []Lock{l}}.Holders(), others[0].Key)
		}
	}
	return nil
}

// settle handles a lock that an intent's record had, and that did not get its claim.
// One that stays keeps its holder, and is swapped if the intent rests on it.
func (d *draft) settle(in intent, l Lock) *Outcome {
	switch {
	case d.isWritten(l.Key):
	case !d.stays(l):
		d.removeLock(l.Key)
		if in.Action == Prune {
			d.proveOrphan(l, in.Key)
		}
	case hasLock(in.Locks, l.Key):
		return d.swap(in.Key, l)
	}
	return nil
}

// stays reports whether an untyped lock goes on covering a record, or may belong to one that we do not see.
func (d *draft) stays(l Lock) bool {
	had := d.covered(d.View, l.Key, d.name)
	return l.ambiguous || l.untyped && !d.ends(l) && slices.ContainsFunc(d.covered(d.after(), l.Key, d.name), func(s record.Set) bool {
		_, before := record.Find(had, s.Key)
		return before
	})
}

// ends reports whether an untyped lock must go: because a record of its holder does, or a
// CNAME comes, or the in-tree provider would give its holder a record that is another's now.
// It does not stay for a bystander, which may have gone unseen: that is anchored instead.
func (d *draft) ends(l Lock) bool {
	return slices.ContainsFunc(d.intents, func(in intent) bool {
		switch {
		case !hasLock(in.inZone(), l.Key):
			return false
		case !in.claims():
			return in.Action == Disown || sameHolder(l.Claims[0], in.Claim)
		}
		return in.want.Set.Clashes(record.Set{Key: l.Key}) ||
			(in.Action == Create || in.Action == TakeOver) && !sameHolder(l.Claims[0], in.want.Claim) && len(d.dependants(l.Key)) > 0
	})
}
