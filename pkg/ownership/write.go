package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// draft writes the records, then their claims, then the other locks that they had, and checks the result.
func (p planner) draft(intents []intent) (*draft, *Outcome) {
	d := p.newDraft(slices.Clone(intents))
	for i, in := range intents {
		concerns := func(l Lock) bool { return !d.isAlien(in, l) }
		d.intents[i].Locks, d.intents[i].Leftovers = only(in.Locks, concerns), only(in.Leftovers, concerns)
		d.writeRecord(d.intents[i])
	}
	for _, step := range []func(intent) *Outcome{d.claim, d.settle, d.swapWitness, d.expectSurvivor} {
		for _, in := range d.intents {
			if refusal := step(in); refusal != nil {
				return nil, refusal
			}
		}
	}
	return d, d.makeRoom()
}

func (d *draft) writeRecord(in intent) {
	switch {
	case in.effect == written:
		d.setRecord(in.want.Set)
		if d.mayUpsert(in) {
			d.tx.Overwrite(in.Key)
		}
	case in.effect == removed && in.stored != nil:
		d.setRecord(record.Set{Key: in.Key, TTL: record.DefaultTTL, Routing: in.stored.Routing, HealthCheck: in.stored.HealthCheck})
	case in.claims() && !d.lean && in.vouchesForRecord():
		d.tx.Guard(in.Key)
	}
	if in.Borrowed && !d.lean {
		d.tx.Guard(in.OtherFamily())
	}
}

// mayUpsert reports whether the controller's create has met a record that is beyond doubt ours.
func (d *draft) mayUpsert(in intent) bool {
	return in.Rewrite && in.State == Ours && !in.Edited && !in.IsTentative() && in.Type != record.TXT && len(d.unseen(in)) == 0
}

// vouchesForRecord reports whether a new claim says something of its record that the old ones did not.
func (in intent) vouchesForRecord() bool {
	return in.State == Unowned || in.Action == TakeOver || in.Edited || in.confirms || in.IsShared()
}

// claim writes an intent's claim to its typed locks. An untyped lock that no other
// record needs gets the same value, because external-dns before v0.18 deletes both by one.
func (d *draft) claim(in intent) *Outcome {
	if !in.claims() {
		return nil
	}
	if in.Action == Create {
		if refusal := d.inherit(in); refusal != nil {
			return refusal
		}
	}
	like, claim := d.like(in), in.want.Claim
	claim.Lends = d.keepsLending(in)
	placed := d.place(in, claim.Lends)
	homes, keys := placed.homes, placed.keys
	if claim.Doubled, claim.Spread = placed.doubled, placed.spread; claim.Digest == "" || !in.Edited {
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
		claim.Tentative = !d.isFirmAt(in, key, homes)
		if refusal := d.setLock(in.Key, key, like, claim); refusal != nil {
			return refusal
		}
	}
	return nil
}

// isFirmAt reports whether the claim that an intent writes to a key is not tentative. Only a write of
// the record shows that it is there. Without one, a claim is as firm as the one that it succeeds.
func (d *draft) isFirmAt(in intent, key record.Key, homes []record.Key) bool {
	editedBystander := in.Action == "" && in.Edited // its tentative claim would be void at once
	return in.effect == written || in.confirms || editedBystander || slices.ContainsFunc(slices.Concat(in.Locks, in.Leftovers), func(l Lock) bool {
		alike := func(home record.Key) bool { return d.isForAliasOnly(in, home) == d.isForAliasOnly(in, l.Key) }
		moves := !l.shared && !l.InParent && !slices.Contains(homes, l.Key) && alike(key)
		return !l.IsTentative() && (l.Key == key || moves) && (l.shared || !in.IsTentative())
	})
}

// keepsLending reports whether an alias's claim must go on covering its AAAA, seen or not, because nothing fences that.
func (d *draft) keepsLending(in intent) bool {
	_, claimed := d.lockOfAAAA(d.View, in.want.Set)
	return in.effect != written && in.Type == record.A && in.want.Set.Alias != nil && !claimed &&
		slices.ContainsFunc(in.Locks, func(l Lock) bool {
			return !l.InParent && l.Name == l.naming.Standard(in.Name, record.CNAME) && l.Claims[0].lends()
		}) &&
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
