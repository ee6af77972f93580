package provider

import (
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// atlas finds the zones of a name. It is valid as long as its snapshot.
type atlas struct {
	rules  *ownership.Rules
	byName map[string][]*consistency.Zone
}

// copyOf is a record as one zone holds it.
type copyOf struct {
	zone *consistency.Zone
	set  record.Set
	ownership.Standing
}

func (p *Provider) atlasOf(snap consistency.Snapshot) atlas {
	a := atlas{p.rules, map[string][]*consistency.Zone{}}
	for i := range snap.Zones {
		name := snap.Zones[i].Zone().Name
		a.byName[name] = append(a.byName[name], &snap.Zones[i])
	}
	return a
}

// enclosing returns every zone that could hold the name, the nearest first.
func (a atlas) enclosing(name string) []*consistency.Zone {
	var zones []*consistency.Zone
	for more := true; more; _, name, more = strings.Cut(name, ".") {
		zones = append(zones, a.byName[name]...)
	}
	return zones
}

// suitable returns the zones that a record belongs in: every private zone that
// encloses it, and the nearest public one. A delegation belongs above the zone that it names.
func (a atlas) suitable(key record.Key) []*consistency.Zone {
	public := ""
	return slices.DeleteFunc(a.enclosing(key.Name), func(z *consistency.Zone) bool {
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

// isDelegated reports whether the zone hands the record's name to other name servers.
func isDelegated(z *consistency.Zone, key record.Key) bool {
	for name := key.Name; name != z.Zone().Name; _, name, _ = strings.Cut(name, ".") {
		cut := record.Key{Name: name, Type: record.NS}
		if _, found := record.Find(z.At(name), cut); found && cut != key {
			return true
		}
	}
	return false
}

// copiesAt returns the records at a name, in every zone.
func (a atlas) copiesAt(name string) []copyOf {
	var copies []copyOf
	for _, z := range a.enclosing(name) {
		for _, s := range a.rules.Records(z.View, name) {
			copies = append(copies, copyOf{z, s, a.rules.Judge(z.View, s)})
		}
	}
	return copies
}

func withKey(copies []copyOf, key record.Key) []copyOf {
	return without(copies, func(c copyOf) bool { return c.set.Key != key })
}

func held(copies []copyOf) []copyOf {
	return without(copies, func(c copyOf) bool { return !c.State.Held() })
}

// without leaves its argument as it is, and copies it only if there is something to drop.
func without[T any](all []T, drop func(T) bool) []T {
	if !slices.ContainsFunc(all, drop) {
		return slices.Clip(all)
	}
	return slices.DeleteFunc(slices.Clone(all), drop)
}

func inZone(copies []copyOf, z *consistency.Zone) (copyOf, bool) {
	i := slices.IndexFunc(copies, func(c copyOf) bool { return c.zone == z })
	if i < 0 {
		return copyOf{}, false
	}
	return copies[i], true
}

// lacksAny reports whether one of the zones has none of the copies.
func lacksAny(copies []copyOf, zones []*consistency.Zone) bool {
	return slices.ContainsFunc(zones, func(z *consistency.Zone) bool {
		_, ok := inZone(copies, z)
		return !ok
	})
}

// targets returns the zones to write a record to: the one that it is pinned to,
// or else those that suit it and any other in which we already hold it.
func (a atlas) targets(key record.Key, pin string, ours []copyOf) []*consistency.Zone {
	if pin != "" {
		return slices.DeleteFunc(a.enclosing(key.Name), func(z *consistency.Zone) bool { return !strings.EqualFold(z.Zone().ID, pin) })
	}
	zones := a.suitable(key)
	for _, c := range ours {
		if !slices.Contains(zones, c.zone) {
			zones = append(zones, c.zone)
		}
	}
	return zones
}
