package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// draft writes the records, then their claims, then the other claim sets that they had, and checks the result.
func (p planner) draft(intents []intent) (*draft, *Outcome) {
	d := p.newDraft(slices.Clone(intents))
	for i, in := range intents {
		concerns := func(cs ClaimSet) bool { return !d.isAlien(in, cs) }
		d.intents[i].Deciding = only(in.Deciding, concerns)
		d.intents[i].Outranked = only(in.Outranked, concerns)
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
		d.setRecord(record.Set{
			Key: in.Key, TTL: record.DefaultTTL, Routing: in.stored.Routing, HealthCheck: in.stored.HealthCheck,
		})
	case in.claims() && !d.asked.Lean && in.vouchesForRecord():
		d.tx.Guard(in.Key)
	}
	if in.Borrowed && !d.asked.Lean {
		d.tx.Guard(in.OtherFamily())
	}
}

// mayUpsert reports whether the controller's create has met a record that is beyond doubt ours.
func (d *draft) mayUpsert(in intent) bool {
	return in.Rewrite && in.State == Ours && !in.Edited && !in.IsTentative() && in.Type != record.TXT &&
		len(d.unseen(in)) == 0
}

// vouchesForRecord reports whether a new claim says something of its record that the old ones did not.
func (in intent) vouchesForRecord() bool {
	return in.State == Unowned || in.Action == TakeOver || in.Edited || in.confirms || in.IsShared()
}

// claim writes an intent's claim to its typed claim sets. An untyped claim set that no other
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
	like, next := d.like(in), in.want.Claim
	next.Lends = d.keepsLending(in)
	placed := d.place(in, next.Lends)
	homes, keys := placed.homes, placed.keys
	next.Doubled, next.Spread = placed.doubled, placed.spread
	if next.Digest == "" || !in.Edited {
		next.Digest = in.want.Set.Digest()
	}
	for _, cs := range in.inZone() {
		if cs.untyped && !cs.ambiguous && !d.ends(cs) && len(d.dependants(cs.Key)) == 0 &&
			!d.isWritten(cs.Key) && !needsCheck(like) {
			keys = append(keys, cs.Key)
		}
	}
	for _, key := range keys {
		if occupant := d.occupant(d.after(), key); occupant != "" {
			return refuse(in.Key, CauseBlocked,
				"its claim would go where the record %s is; rename one of the two, or set --txt-prefix", occupant)
		}
		next.Tentative = !d.isFirmAt(in, key, homes)
		if refusal := d.writeClaims(in.Key, key, like, next); refusal != nil {
			return refusal
		}
	}
	return nil
}

// isFirmAt reports whether the claim that an intent writes to a key is not tentative. Only a write of
// the record shows that it is there. Without one, a claim is as firm as the one that it succeeds.
func (d *draft) isFirmAt(in intent, key record.Key, homes []record.Key) bool {
	editedOther := in.Action == "" && in.Edited // its tentative claim would be void at once
	return in.effect == written || in.confirms || editedOther ||
		slices.ContainsFunc(slices.Concat(in.Deciding, in.Outranked), func(cs ClaimSet) bool {
			alike := func(home record.Key) bool { return d.isForAliasOnly(in, home) == d.isForAliasOnly(in, cs.Key) }
			moves := !cs.shared && !cs.InParent && !slices.Contains(homes, cs.Key) && alike(key)
			return !cs.IsTentative() && (cs.Key == key || moves) && (cs.shared || !in.IsTentative())
		})
}

// keepsLending reports whether an alias's claim must go on covering its AAAA, seen or not, because nothing fences that.
func (d *draft) keepsLending(in intent) bool {
	_, claimed := d.claimsOfAAAA(d.View, in.want.Set)
	return in.effect != written && in.Type == record.A && in.want.Set.Alias != nil && !claimed &&
		slices.ContainsFunc(in.Deciding, func(cs ClaimSet) bool {
			return !cs.InParent && cs.Name == cs.naming.Standard(in.Name, record.CNAME) && cs.Claims[0].CoversAAAA()
		}) &&
		all(d.intents, func(o intent) bool { return o.Key != in.OtherFamily() || o.claims() })
}

// inherit refuses to create a record under another's claim that is in use.
func (d *draft) inherit(in intent) *Outcome {
	if cs, ok := d.claimsAt(d.View, in.Key); ok && !all(cs.Claims, d.IsOurs) {
		return refuse(in.Key, CauseForeign, "the TXT set of this name holds a claim of %s; choose another name",
			cs.Claims[0].FullOwner())
	}
	for _, cs := range in.Deciding {
		if others := d.dependants(cs.Key); len(others) > 0 && !d.isNamed(cs.Claims, in.want.TakeOverFrom) {
			return refuse(in.Key, CauseForeign,
				"its claim %s is owned by %s, and covers %s; to share it, set --take-over-from=%[2]s",
				cs.Name, cs.Owners(), others[0].Key)
		}
	}
	return nil
}
