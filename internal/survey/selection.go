package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Selection chooses records. With no patterns, types or zones, it chooses all.
type Selection struct {
	Patterns []pattern
	Types    []string
	Zones    []string
}

// pattern is a name, or a glob in which * also spans dots. The wildcard label itself is written \*.
type pattern struct {
	Text, Glob, Name string
}

// Select checks names or patterns, record types, and ids or names of zones.
func Select(patterns, types, zones []string) (Selection, error) {
	s := Selection{Zones: zones}
	for _, text := range patterns {
		p := pattern{Text: text}
		glob := strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), ".")), `\052`, `\*`)
		var err error
		if strings.ContainsAny(strings.ReplaceAll(glob, `\*`, ""), "*?[") {
			p.Glob = glob
			_, err = path.Match(glob, "")
		} else {
			p.Name, err = record.ParseName(strings.ReplaceAll(glob, `\*`, "*"))
		}
		if err != nil {
			return s, fmt.Errorf("%q is neither a name nor a pattern like '*.example.com': %w", text, err)
		}
		s.Patterns = append(s.Patterns, p)
	}
	for _, t := range types {
		t = strings.ToUpper(t)
		if record.Example(t) == "" {
			return s, fmt.Errorf("--type is %q; use one of %s", t, strings.Join(record.Types(), ", "))
		}
		s.Types = append(s.Types, t)
	}
	return s, nil
}

// At returns the selection of some names in some zones.
func At(zones, names []string) Selection {
	s := Selection{Zones: zones}
	for _, name := range names {
		s.Patterns = append(s.Patterns, pattern{Text: name, Name: name})
	}
	return s
}

func (p pattern) Matches(name string) bool {
	if p.Glob == "" {
		return name == p.Name
	}
	ok, _ := path.Match(p.Glob, name) // Select has checked the syntax
	return ok
}

func (s Selection) HasZone(z record.Zone) bool {
	return len(s.Zones) == 0 || slices.ContainsFunc(s.Zones, func(o string) bool { return z.Is(route53.ZoneID(o)) })
}

// HasName reports whether the patterns match any of the names.
func (s Selection) HasName(names ...string) bool {
	return len(s.Patterns) == 0 ||
		slices.ContainsFunc(s.Patterns, func(p pattern) bool { return slices.ContainsFunc(names, p.Matches) })
}

// mayHaveNameIn reports whether any name that it chooses could lie in a zone of this name.
func (s Selection) mayHaveNameIn(zone string) bool {
	return len(s.Patterns) == 0 ||
		slices.ContainsFunc(s.Patterns, func(p pattern) bool { return p.Glob != "" || record.InZone(p.Name, zone) })
}

func (s Selection) has(e *Record) bool {
	return s.HasZone(e.Zone) && s.HasKey(e.Key)
}

func (s Selection) HasKey(key record.Key) bool {
	return (len(s.Types) == 0 || slices.Contains(s.Types, key.Type)) && s.HasName(key.Name)
}

func (s Selection) IsAll() bool {
	return len(s.Types)+len(s.Zones) == 0 &&
		(len(s.Patterns) == 0 || slices.ContainsFunc(s.Patterns, func(p pattern) bool { return p.Glob == "*" }))
}

// SpellsOut reports whether a name was given in full, and not just matched by a glob.
func (s Selection) SpellsOut(name string) bool {
	return slices.ContainsFunc(s.Patterns, func(p pattern) bool { return p.Name == name })
}

// Unmatched returns the patterns that match none of the names.
func (s Selection) Unmatched(names []string) []pattern {
	return slices.DeleteFunc(slices.Clone(s.Patterns), func(p pattern) bool {
		return slices.ContainsFunc(names, p.Matches)
	})
}

func NothingMatches(p pattern, what string) error {
	return fmt.Errorf("%q matches no %s; give a full name, or a quoted pattern like '*.example.com'", p.Text, what)
}
