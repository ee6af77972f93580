package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file says what becomes of the claim sets that a record had, and that do not get its new claim.

// settle removes such claim sets, or lets them stay with their owner. One that the intent rests on is swapped.
func (d *draft) settle(in intent) *Outcome {
	for _, cs := range in.inZone() {
		switch {
		case d.isWritten(cs.Key):
		case !d.stays(cs):
			d.removeClaims(cs.Key)
			if in.Action == Prune {
				d.proveOrphan(cs, in.Key)
			}
		case hasSet(in.Deciding, cs.Key):
			if refusal := d.swap(in.Key, cs); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func (d *draft) swapWitness(in intent) *Outcome {
	if len(in.witness) == 0 || d.isWritten(in.witness[0].Key) {
		return nil
	}
	return d.swap(in.Key, in.witness[0])
}

// stays reports whether an untyped claim set goes on covering a record, or may belong to one that we do not see.
func (d *draft) stays(cs ClaimSet) bool {
	had := d.covered(d.View, cs.Key, d.name)
	return cs.ambiguous || cs.untyped && !d.ends(cs) &&
		slices.ContainsFunc(d.covered(d.after(), cs.Key, d.name), func(s record.Set) bool {
			_, before := record.Find(had, s.Key)
			return before
		})
}

// ends reports whether an untyped claim set must go: because a record of its owner does, or a
// CNAME comes, or the in-tree provider would give its owner a record that is another's now.
// It does not stay for an unasked record, which may have gone unseen: that gets a claim of its own instead.
func (d *draft) ends(cs ClaimSet) bool {
	return slices.ContainsFunc(d.intents, func(in intent) bool {
		switch {
		case !hasSet(in.inZone(), cs.Key):
			return false
		case !in.claims():
			return in.Action == Disown || claim.SameOwner(cs.Claims[0], in.Claim)
		}
		return in.want.Set.Clashes(record.Set{Key: cs.Key}) ||
			(in.Action == Create || in.Action == TakeOver) && !claim.SameOwner(cs.Claims[0], in.want.Claim) &&
				len(d.dependants(cs.Key)) > 0
	})
}

// isAlien reports whether a claim set is a third party's untyped one that the intent can leave alone, with any
// record that it covers unseen. It cannot where the in-tree provider, unable to read our claim, would go by it.
func (d *draft) isAlien(in intent, cs ClaimSet) bool {
	if !cs.untyped || in.Action == Disown || in.Action == Prune || claim.SameOwner(cs.Claims[0], in.Claim) ||
		claim.SameOwner(cs.Claims[0], in.want.Claim) {
		return false
	}
	home := d.homes(d.View, d.namingsOf(in)[0], d.like(in), in.want.ClaimType)[0]
	readable := cs.naming == d.namingsOf(in)[0] && !claim.IsFallback(home.Name) &&
		(in.Type != record.A || in.want.Set.Alias == nil || home.Name == cs.naming.Standard(in.Name, record.CNAME))
	// One that a sidecar keeps for an unasked record is outranked only for as long as
	// that has a typed claim set, which nothing here fences.
	kept := cs.Claims[0].Digest != "" &&
		slices.ContainsFunc(d.covered(d.View, cs.Key, d.name), func(s record.Set) bool {
			return d.isUnasked(s) && cs.Claims[0].IsFor(s.Digest())
		})
	return !in.claims() || (readable || kept) && len(d.dependants(cs.Key)) == 0
}
