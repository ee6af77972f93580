package survey

import (
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

func (s *Survey) unownedByName() map[string][]*Record {
	unowned := map[string][]*Record{}
	for _, e := range s.Entries {
		if e.State == plan.Unowned {
			unowned[e.Name] = append(unowned[e.Name], e)
		}
	}
	return unowned
}

func (z Zones) addStrays(s *Survey, zone consistency.Zone, used map[record.Place]bool, unowned map[string][]*Record) {
	for _, name := range slices.Sorted(zone.Names) {
		for _, set := range zone.At(name) {
			if set.Type != record.TXT {
				continue
			}
			claims, _ := z.Rules.Split(set)
			s.noteOwners(claims)
			if len(claims) == 0 || used[set.In(zone.Zone().ID)] {
				continue
			}
			refers := z.Rules.Refers(name)
			if !slices.ContainsFunc(refers, z.Filter.Match) ||
				slices.ContainsFunc(refers, func(name string) bool { return s.mayBeElsewhere(zone, name, unowned) }) {
				continue
			}
			st := &Stray{Zone: zone.Zone(), ClaimSet: plan.ClaimSet{Key: set.Key, Claims: claims}}
			if !claim.IsFallback(name) {
				st.resemble(z.Rules, zone.View, unowned)
			}
			s.Strays = append(s.Strays, st)
		}
	}
}

func (s *Survey) noteOwners(claims []claim.Claim) {
	for _, c := range claims {
		if !slices.ContainsFunc(s.Owners,
			func(o claim.Claim) bool { return o.Owner == c.Owner && o.Cluster == c.Cluster }) {
			s.Owners = append(s.Owners, claim.Claim{Owner: c.Owner, Cluster: c.Cluster})
		}
	}
}

// mayBeElsewhere reports whether a claim of this zone may cover a record of
// another: the in-tree provider looks for a record's claim in all of its zones.
func (s *Survey) mayBeElsewhere(zone consistency.Zone, name string, unowned map[string][]*Record) bool {
	child := slices.IndexFunc(s.Zones, func(z record.Zone) bool { return z.Name == name })
	_, delegated := record.Find(zone.At(name), record.Key{Name: name, Type: record.NS})
	switch {
	case name != zone.Zone().Name && child >= 0 && s.Failures[s.Zones[child].ID] != nil, delegated && child < 0:
		return true
	default:
		return slices.ContainsFunc(unowned[name], func(e *Record) bool { return e.Zone.ID != zone.Zone().ID })
	}
}

// resemble ties a stray to the records that another naming would have it cover. Given the wrong prefix, every
// claim would pass for an orphan and every record for unowned, and the repairs would destroy the zone's ownership.
func (st *Stray) resemble(rules *plan.Rules, v plan.View, unowned map[string][]*Record) {
	for like := range rules.Lookalikes(v, slices.Values([]string{st.Name})) {
		if like.Set.Key != st.Key {
			continue
		}
		if name, value := like.Flag(); st.Flags == "" {
			st.Flags = "--" + strings.TrimPrefix(name, "also-") + "=" + display.Quote(value)
			st.Also = "--" + name + "=" + display.Quote(value)
		}
		for _, e := range unowned[like.Of.Name] {
			if e.Zone == st.Zone && e.Key == like.Of {
				e.Lookalike = st
			}
		}
	}
	if st.Flags == "" && !rules.Naming.Recognises(st.Name) {
		st.Flags, st.Also = "--txt-prefix=PREFIX", "--also-txt-prefix=PREFIX"
	}
}

// ChosenStrays matches a claim by its own name, or by that of the record that it was for.
func (z Zones) ChosenStrays(s *Survey, sel Selection) []*Stray {
	return slices.DeleteFunc(slices.Clone(s.Strays), func(st *Stray) bool {
		return !sel.HasZone(st.Zone) || !sel.HasName(z.Rules.Refers(st.Name)...)
	})
}

func (z Zones) NamesOfStrays(strays []*Stray) []string {
	var names []string
	for _, st := range strays {
		names = append(names, z.Rules.Refers(st.Name)...)
	}
	return names
}
