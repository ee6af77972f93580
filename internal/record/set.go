// Package record holds the plain types that the other packages share: zones,
// record sets and changes, with the one spelling of their names and values.
package record

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
)

// The record types that get special treatment somewhere.
const (
	A     = "A"
	AAAA  = "AAAA"
	CNAME = "CNAME"
	NS    = "NS"
	SOA   = "SOA"
	TXT   = "TXT"
)

// DefaultTTL is the TTL of every claim, and of a record that asks for none.
const DefaultTTL = 300

// CloudFrontZone is the hosted zone id of CloudFront alias targets, and
// CloudFrontChinaZone its counterpart in the aws-cn partition.
const (
	CloudFrontZone      = "Z2FDTNDATAQYW2"
	CloudFrontChinaZone = "Z3RFFRIM2A3IF5"
)

// Zone is a hosted zone.
type Zone struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Private bool   `json:"private"`
}

// Is reports whether a text, as a person types it, is the zone's id or name.
func (z Zone) Is(idOrName string) bool {
	name, _ := ParseName(idOrName) // what does not parse is no zone's name
	return name == z.Name || strings.EqualFold(name, z.ID)
}

// Key identifies a record set within a zone. Name is spelled as by [Name].
type Key struct {
	Name string `json:"name"`
	Type string `json:"type"`
	ID   string `json:"setIdentifier,omitempty"`
}

func (k Key) String() string {
	if k.ID == "" {
		return k.Name + " " + k.Type
	}
	return fmt.Sprintf("%s %s (set %q)", k.Name, k.Type, k.ID)
}

// Compare orders keys by name, type and identifier.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.Name, o.Name), cmp.Compare(k.Type, o.Type), cmp.Compare(k.ID, o.ID))
}

// IsAddress reports whether clients reach a host through sets of this type.
func (k Key) IsAddress() bool { return k.Type == A || k.Type == AAAA || k.Type == CNAME }

// Kind is the same for the keys that stand in for each other: an address, of whatever type, has that of its A.
func (k Key) Kind() Key {
	if k.IsAddress() {
		k.Type = A
	}
	return k
}

// OtherFamily returns the key of the AAAA beside an A, and otherwise that of the A.
func (k Key) OtherFamily() Key {
	if k.Type == A {
		return Key{k.Name, AAAA, k.ID}
	}
	return Key{k.Name, A, k.ID}
}

// Set is a Route 53 resource record set. One that was read keeps its values as
// they were listed, because a DELETE must repeat them. Sets are never modified
// in place: copies share Values, Alias and Routing.
type Set struct {
	Key
	TTL           int64    `json:"ttl,omitempty"`
	Values        []string `json:"values,omitempty"`
	Alias         *Alias   `json:"alias,omitempty"`
	Routing       *Routing `json:"routing,omitempty"`
	HealthCheck   string   `json:"healthCheck,omitempty"`
	TrafficPolicy bool     `json:"trafficPolicy,omitempty"`
}

// Alias is the target of an alias set.
type Alias struct {
	Target         string `json:"target"`
	Zone           string `json:"zone"`
	EvaluateHealth bool   `json:"evaluateTargetHealth"`
}

// Canonical returns the alias in the form that is compared and written.
// CloudFront has no target health, so there the flag counts as off.
func (a Alias) Canonical() Alias {
	a.Target = Name(a.Target)
	if a.Zone == CloudFrontZone || a.Zone == CloudFrontChinaZone {
		a.EvaluateHealth = false
	}
	return a
}

// Same reports whether two sets mean the same, however they are spelled.
func (s Set) Same(o Set) bool {
	if s.Key != o.Key || s.HealthCheck != o.HealthCheck || s.Routing.canonical() != o.Routing.canonical() {
		return false
	}
	if s.Alias != nil || o.Alias != nil {
		return s.Alias != nil && o.Alias != nil && s.Alias.Canonical() == o.Alias.Canonical()
	}
	return s.TTL == o.TTL &&
		(slices.Equal(s.Values, o.Values) || slices.Equal(s.CanonicalValues(), o.CanonicalValues()))
}

// CanonicalValues returns the values sorted and spelled as by [ParseValue].
// One that does not parse is kept as it is.
func (s Set) CanonicalValues() []string {
	out := make([]string, len(s.Values))
	for i, v := range s.Values {
		if parsed, err := ParseValue(s.Type, v); err == nil {
			v = parsed
		}
		out[i] = v
	}
	slices.Sort(out)
	return slices.Compact(out)
}

// Clashes reports whether Route 53 refuses to hold both of two different sets.
func (s Set) Clashes(o Set) bool {
	switch {
	case s.Name != o.Name || s.Key == o.Key:
		return false
	case s.Type != o.Type:
		return s.Type == CNAME || o.Type == CNAME
	default:
		return s.Routing.excludes(o.Routing)
	}
}

// SharesTTL reports whether two different sets are members of one weighted group, which has one TTL.
func (s Set) SharesTTL(o Set) bool {
	return s.Name == o.Name && s.Type == o.Type && s.ID != o.ID &&
		s.Alias == nil && o.Alias == nil && s.Routing.Is(Weighted) && o.Routing.Is(Weighted)
}

// Data describes what the set answers, for people.
func (s Set) Data() string {
	text := fmt.Sprintf("%s ttl=%d", strings.Join(s.Values, ","), s.TTL)
	if s.Alias != nil {
		text = "alias " + Name(s.Alias.Target)
	}
	if s.Routing != nil {
		text += " " + s.Routing.String()
	}
	if s.HealthCheck != "" {
		text += " health-check=" + s.HealthCheck
	}
	return text
}

// Detail is [Set.Data] with all of an alias's settings.
func (s Set) Detail() string {
	if s.Alias == nil {
		return s.Data()
	}
	return fmt.Sprintf("%s target-zone=%s evaluate-target-health=%t", s.Data(), s.Alias.Zone, s.Alias.EvaluateHealth)
}

var seed = maphash.MakeSeed()

// Hash returns a digest of any comparable value, valid within this process.
func Hash[T comparable](v T) uint64 { return maphash.Comparable(seed, v) }

// Fingerprint is equal for sets that are the [Set.Same], within this process.
func (s Set) Fingerprint() uint64 {
	type meaning struct {
		key            Key
		ttl            int64
		values, health string
		alias          Alias
		routing        Routing
	}
	m := meaning{key: s.Key, health: s.HealthCheck, routing: s.Routing.canonical()}
	if s.Alias != nil {
		m.alias = s.Alias.Canonical()
	} else {
		m.ttl, m.values = s.TTL, strings.Join(s.CanonicalValues(), "\n")
	}
	return Hash(m)
}

// Find returns the set with the given key.
func Find(sets []Set, key Key) (Set, bool) {
	for i := range sets {
		if sets[i].ID == key.ID && sets[i].Key == key { // the members of a name differ only in their id
			return sets[i], true
		}
	}
	return Set{}, false
}

// Without returns a copy of sets that lacks the given key.
func Without(sets []Set, key Key) []Set {
	return slices.DeleteFunc(slices.Clone(sets), func(s Set) bool { return s.Key == key })
}

// Contrast spells an old and a new set, either of which may be nil, so that they differ if the sets do.
func Contrast(old, next *Set) (oldText, nextText string) {
	if old != nil {
		oldText = old.Data()
	}
	if next != nil {
		nextText = next.Data()
	}
	if old != nil && next != nil && oldText == nextText && !old.Same(*next) {
		return old.Detail(), next.Detail()
	}
	return oldText, nextText
}

// Place is a key in one zone.
type Place struct {
	Zone string
	Key
}

// In returns the key's place in a zone.
func (k Key) In(zone string) Place { return Place{zone, k} }

// Compare orders by key, and then by zone.
func (p Place) Compare(o Place) int { return cmp.Or(p.Key.Compare(o.Key), cmp.Compare(p.Zone, o.Zone)) }
