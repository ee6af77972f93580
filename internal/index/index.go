// Package index knows which zones a name belongs in, whose each copy of a record
// is, and what the process remembers of its records and of what is wanted.
package index

import (
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Index finds the zones and the records of a name. It is valid as long as its snapshot.
type Index struct {
	rules  *plan.Rules
	zones  []consistency.Zone
	byName map[string][]*consistency.Zone
	// complete is set if the zones of every account are known.
	complete bool
	// awaited and leftOut are as in the snapshot.
	awaited []*route53.Client
	leftOut []consistency.LeftOut
}

// New indexes the zones of a snapshot.
func New(rules *plan.Rules, snap consistency.Snapshot) Index {
	ix := Index{
		rules: rules, zones: snap.Zones, byName: map[string][]*consistency.Zone{},
		complete: snap.Listed && len(snap.Accounts) == 0, awaited: snap.Awaited, leftOut: snap.LeftOut,
	}
	for i := range snap.Zones {
		name := snap.Zones[i].Zone().Name
		ix.byName[name] = append(ix.byName[name], &snap.Zones[i])
	}
	return ix
}

// Enclosing returns every zone that could contain the name, the nearest first.
func (ix Index) Enclosing(name string) []*consistency.Zone {
	var zones []*consistency.Zone
	for more := true; more; _, name, more = strings.Cut(name, ".") {
		zones = append(zones, ix.byName[name]...)
	}
	return zones
}

// IsComplete reports whether the zones of every account are known.
func (ix Index) IsComplete() bool { return ix.complete }

// IsOutside reports whether it is certain that no zone could contain the name.
func (ix Index) IsOutside(name string) bool { return ix.complete && len(ix.Enclosing(name)) == 0 }

// Suitable returns the zones that a record belongs in: every private zone that
// encloses it, and the nearest public one. A delegation belongs above the zone that it names.
func (ix Index) Suitable(key record.Key) []*consistency.Zone {
	public := ""
	return slices.DeleteFunc(ix.Enclosing(key.Name), func(z *consistency.Zone) bool {
		zone := z.Zone()
		if zone.Name == key.Name && (key.Type == record.NS || key.Type == "DS") {
			return true
		}
		if !zone.Private && public == "" {
			public = zone.Name
		}
		return !zone.Private && zone.Name != public
	})
}

// Delegation returns the NS record by which a zone hands a record's name to other name servers, if it has one.
func Delegation(z *consistency.Zone, key record.Key) (record.Set, bool) {
	for name := key.Name; name != z.Zone().Name; _, name, _ = strings.Cut(name, ".") {
		cut := record.Key{Name: name, Type: record.NS}
		if ns, found := record.Find(z.At(name), cut); found && cut != key {
			return ns, true
		}
	}
	return record.Set{}, false
}

// At returns the records at a name, in every zone.
func (ix Index) At(name string) (copies Copies) {
	for _, z := range ix.Enclosing(name) {
		records := ix.rules.Records(z.View, name)
		copies = slices.Grow(copies, len(records))
		for _, s := range records {
			copies = append(copies, Copy{z, s, ix.rules.Judge(z.View, s)})
		}
	}
	return copies
}

// Cursor is an [Index] for a caller that goes through records in the order of their names. It judges each name once.
type Cursor struct {
	Index
	name   string
	copies Copies
}

// At is [Index.At]. The caller must not modify the result.
func (c *Cursor) At(name string) Copies {
	if name != c.name {
		c.name, c.copies = name, c.Index.At(name)
	}
	return c.copies
}

// Targets returns the zones to write a record to: the one that it is meant for,
// or else those that suit it and any other in which it is already ours.
func (ix Index) Targets(key record.Key, onlyZone string, ours Copies) []*consistency.Zone {
	if onlyZone != "" {
		return slices.DeleteFunc(ix.Enclosing(key.Name), func(z *consistency.Zone) bool {
			return !strings.EqualFold(z.Zone().ID, onlyZone)
		})
	}
	zones := ix.Suitable(key)
	for _, c := range ours {
		if !slices.Contains(zones, c.Zone) {
			zones = append(zones, c.Zone)
		}
	}
	return zones
}
