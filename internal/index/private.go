package index

import (
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// IsPublic reports whether anyone can query the zone.
func IsPublic(z *consistency.Zone) bool { return !z.Zone().Private }

// PrivateOf returns the private ones among the zones.
func PrivateOf(zones []*consistency.Zone) []*consistency.Zone { return without(zones, IsPublic) }

// Kin returns, of all that a name has, the copies of a record or, if it has none, those that it may succeed or pair
// with. A name does not become public because its record changes type or gains a set identifier.
func (ix Index) Kin(all Copies, key record.Key, takeOverFrom []string, now time.Time) Copies {
	if own := all.Of(key); len(own) > 0 {
		return own
	}
	return all.only(func(c *Copy) bool {
		alike := c.Set.Type == key.Type || c.Set.IsAddress() && key.IsAddress()
		sibling := c.Set.ID != key.ID && c.Set.ID != "" && key.ID != ""
		return alike && (c.IsOurs() || !sibling && ix.rules.MayTake(c.Zone.View, c.Set, c.Ownership, takeOverFrom, now))
	})
}

// ArePrivate reports whether there are copies, and none is in a public zone or was sent to one as well.
func (cs Copies) ArePrivate() bool {
	return len(cs) > 0 && !slices.ContainsFunc(cs, func(c Copy) bool {
		doubted := slices.ContainsFunc(c.Claims(), func(other claim.Claim) bool { return !other.Both })
		return IsPublic(c.Zone) || c.Claim.Both && !doubted
	})
}

// MayHavePrivateZone reports whether a private zone encloses the name,
// managed or not, or one that is yet to be listed may.
func (ix Index) MayHavePrivateZone(name string) bool {
	encloses := func(z consistency.LeftOut) bool { return z.Private && record.InZone(name, z.Name) }
	return len(PrivateOf(ix.Enclosing(name))) > 0 || slices.ContainsFunc(ix.leftOut, encloses) || ix.Awaited(name) != ""
}

// Awaited names an identity whose zones have never been listed and may enclose the name, or returns "".
func (ix Index) Awaited(name string) string {
	mayEnclose := func(idOrName string) bool {
		zone, _ := record.ParseName(idOrName) // what does not parse counts as an id
		return !strings.Contains(zone, ".") || record.InZone(name, zone)
	}
	for _, client := range ix.awaited {
		if len(client.Only) == 0 || slices.ContainsFunc(client.Only, mayEnclose) {
			return client.Name
		}
	}
	return ""
}
