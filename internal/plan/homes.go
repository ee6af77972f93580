package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// This file chooses the typed claim sets that an intent's claim is written to.

// namingsOf returns those that an intent's claim is meant to have: ours, unless the record stays with another owner.
// A take-over that does not write the record keeps the namings of its claim sets
// too, since only a swap makes the new owner's claim firm.
func (p planner) namingsOf(in intent) []*claim.Naming {
	if in.Action == TakeOver && in.effect == untouched && p.IsOurs(in.want.Claim) {
		return namingsOfSets(append([]ClaimSet{{naming: &p.Naming}}, in.Deciding...))
	}
	if in.stored == nil || len(in.Deciding) == 0 || p.IsOurs(in.want.Claim) ||
		!claim.SameOwner(in.Claim, in.want.Claim) {
		return []*claim.Naming{&p.Naming}
	}
	return namingsOfSets(in.Deciding)
}

func namingsOfSets(sets []ClaimSet) (namings []*claim.Naming) {
	for _, cs := range sets {
		if !slices.Contains(namings, cs.naming) {
			namings = append(namings, cs.naming)
		}
	}
	return namings
}

// homesUnder returns a record's homes under several namings. Where another
// record is in the place of one, no claim set can hide either.
func (p planner) homesUnder(namings []*claim.Naming, s record.Set, claimType string) (keys []record.Key) {
	for i, n := range namings {
		keys = append(keys, only(p.homes(p.View, n, s, claimType), func(key record.Key) bool {
			return !slices.Contains(keys, key) && (i == 0 || p.occupant(p.View, key) == "")
		})...)
	}
	return keys
}

// andEvery returns the given namings, and then all the others.
func (p planner) andEvery(namings []*claim.Naming) []*claim.Naming {
	return append(slices.Clip(namings),
		only(slices.Collect(p.Naming.Each), func(n *claim.Naming) bool { return !slices.Contains(namings, n) })...)
}

// unseen returns the typed claim sets of a stored record that the view lacks and may hide.
func (p planner) unseen(in intent) []record.Key {
	if in.stored == nil || !p.mayHideSet(p.View, *in.stored, in.Ownership) {
		return nil
	}
	namings := namingsOfSets(in.Deciding)
	if in.mayHideAnywhere() {
		namings = p.andEvery(p.namingsOf(in))
	}
	return only(p.homesUnder(namings, p.like(intent{want: Want{Set: *in.stored}}), ""), func(key record.Key) bool {
		return !hasSet(in.inZone(), key)
	})
}

// isForAliasOnly reports whether a claim set covers an A only while that is an alias, as cname- does. a- covers any.
func (p planner) isForAliasOnly(in intent, setKey record.Key) bool {
	return in.Type == record.A && p.Naming.Gives(in.Name, record.CNAME, setKey.Name)
}

// keepsCover reports whether a home must be written so that the claims of a record that stays cover what they did.
// Only a write of an alias shows that it has not become a plain A, which must neither lose an owner nor gain one.
func (p planner) keepsCover(in intent, home record.Key) bool {
	typed := only(in.Deciding, func(cs ClaimSet) bool { return !cs.shared && !cs.InParent })
	aliasOnly := all(typed, func(cs ClaimSet) bool { return p.isForAliasOnly(in, cs.Key) })
	return in.effect == untouched && len(typed) > 0 && p.isForAliasOnly(in, home) == aliasOnly
}

// placing is where an intent's claim goes.
type placing struct {
	// keys are those that it is written to, and homes all in which it could stay.
	homes, keys     []record.Key
	doubled, spread bool
}

// place chooses the typed claim sets of an intent's claim: the ones that exist, the one that the controller looks for,
// and any that may be hidden. If a neighbour's naming could hide one, as it can an orphan under a record that is
// created, the claim is spread over every home of every naming. Its next write gathers it again.
func (p planner) place(in intent, lends bool) placing {
	like, namings, unseen := p.like(in), p.namingsOf(in), p.unseen(in)
	homes := p.homesUnder(namings, like, in.want.ClaimType)
	every := p.homesUnder(p.andEvery(namings), like, in.want.ClaimType)
	first := p.homes(p.View, namings[0], like, in.want.ClaimType)
	spare := in.Claim.Spread && !in.Claim.Doubled && in.want.ClaimType != "" && len(unseen) == 0 && len(namings) == 1
	keys := only(homes, func(key record.Key) bool {
		_, exists := p.claimsAt(p.View, key)
		return exists && !spare || key == homes[0] || slices.Contains(unseen, key) ||
			lends && key.Name == namings[0].Standard(in.Name, record.CNAME) ||
			slices.Contains(first, key) && p.keepsCover(in, key)
	})
	underFirst := len(only(keys, func(key record.Key) bool { return slices.Contains(first, key) }))
	hiddenElsewhere := slices.ContainsFunc(unseen, func(key record.Key) bool {
		return slices.Contains(every, key) && !slices.Contains(homes, key)
	})
	if hiddenElsewhere || in.stored == nil && !p.asked.Lean && len(every) > len(homes) {
		return placing{every, every, underFirst > 1, true}
	}
	return placing{homes, keys, underFirst > 1, len(keys) > underFirst}
}
