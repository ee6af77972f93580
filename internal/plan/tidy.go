package plan

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// tidying returns the requests that tidy up after a draft.
func (d *draft) tidying() (tidy []Request) {
	keys := d.tx.Keys()
	for _, in := range d.intents {
		tidy = slices.Concat(tidy, d.updateInParent(in), d.clearAbove(in))
		for _, key := range only(keys, func(key record.Key) bool { return d.causes[key] == in.Key }) {
			cs, exists := d.claimsAt(d.after(), key)
			wasAmbiguous := slices.ContainsFunc(in.Deciding, func(old ClaimSet) bool {
				return old.Key == key && old.ambiguous
			})
			switch {
			case exists && wasAmbiguous:
				tidy = append(tidy, d.later(d.View, Withdrawal{Seen: cs}))
			case exists && in.verify:
				tidy = append(tidy, d.later(d.View, Withdrawal{Seen: cs, Of: in.Key, Adopted: true}))
			}
		}
	}
	return tidy
}

// clearAbove removes the orphans which other owners have for a child zone's apex, in the zones
// above it other than its parent. The in-tree provider pools the claims of all zones and cannot
// read a fallback, so it would take the record for its own.
func (d *draft) clearAbove(in intent) (tidy []Request) {
	if in.Name != d.Zone().Name || !in.claims() || !d.IsOurs(in.want.Claim) {
		return nil
	}
	for _, v := range d.Above() {
		if v.Zone().ID == d.Parent().Zone().ID {
			continue // a claim there may be in use, and follows the record
		}
		for _, cs := range (planner{Rules: d.Rules, View: v}).setsLeftFor(in.Key) {
			if cs.Claims[0].Owner != d.Owner && len(d.covered(v, cs.Key, in.Name)) == 0 {
				tidy = append(tidy, d.later(v, Withdrawal{Seen: cs, Of: in.Key}))
			}
		}
	}
	return tidy
}
