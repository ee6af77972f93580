package ownership

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// This file says what becomes of the locks that a record had, and that do not get its new claim.

// settle removes such locks, or lets them stay with their holder. One that the intent rests on is swapped.
func (d *draft) settle(in intent) *Outcome {
	for _, l := range in.inZone() {
		switch {
		case d.isWritten(l.Key):
		case !d.stays(l):
			d.removeLock(l.Key)
			if in.Action == Prune {
				d.proveOrphan(l, in.Key)
			}
		case hasLock(in.Locks, l.Key):
			if refusal := d.swap(in.Key, l); refusal != nil {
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

// isAlien reports whether a lock is a third party's untyped one that the intent can leave alone, with any
// record that it covers unseen. It cannot where the in-tree provider, unable to read our claim, would go by it.
func (d *draft) isAlien(in intent, l Lock) bool {
	if !l.untyped || in.Action == Disown || in.Action == Prune || sameHolder(l.Claims[0], in.Claim) || sameHolder(l.Claims[0], in.want.Claim) {
		return false
	}
	home := d.homes(d.View, d.namingsOf(in)[0], d.like(in), in.want.ClaimType)[0]
	readable := l.naming == d.namingsOf(in)[0] && !IsFallback(home.Name) && (in.Type != record.A || in.want.Set.Alias == nil || home.Name == l.naming.Standard(in.Name, record.CNAME))
	// One that a sidecar keeps for a bystander is outranked only for as long as that has a typed lock, which nothing here fences.
	kept := l.Claims[0].Digest != "" && slices.ContainsFunc(d.covered(d.View, l.Key, d.name), func(s record.Set) bool {
		return d.isBystander(s) && l.Claims[0].isFor(s.Digest())
	})
	return !in.claims() || (readable || kept) && len(d.dependants(l.Key)) == 0
}
