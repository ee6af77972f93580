package command

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Selection chooses records. With no patterns, types or zones, it chooses all.
type Selection struct {
	patterns []pattern
	types    []string
	zones    []string
}

// pattern is a name, or a glob in which * also spans dots. The wildcard label itself is written \*.
type pattern struct {
	text, glob, name string
}

// Select checks names or patterns, record types, and ids or names of zones.
func Select(patterns, types, zones []string) (Selection, error) {
	s := Selection{zones: zones}
	for _, text := range patterns {
		p := pattern{text: text}
		glob := strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), ".")), `\052`, `\*`)
		var err error
		if strings.ContainsAny(strings.ReplaceAll(glob, `\*`, ""), "*?[") {
			p.glob = glob
			_, err = path.Match(glob, "")
		} else {
			p.name, err = record.ParseName(strings.ReplaceAll(glob, `\*`, "*"))
		}
		if err != nil {
			return s, fmt.Errorf("%q is neither a name nor a pattern like '*.example.com': %w", text, err)
		}
		s.patterns = append(s.patterns, p)
	}
	for _, t := range types {
		if t = strings.ToUpper(t); record.Example(t) == "" {
			return s, fmt.Errorf("--type is %q; use one of %s", t, strings.Join(record.Types(), ", "))
		}
		s.types = append(s.types, t)
	}
	return s, nil
}

func (p pattern) matches(name string) bool {
	if p.glob == "" {
		return name == p.name
	}
	ok, _ := path.Match(p.glob, name) // Select has checked the syntax
	return ok
}

func (s Selection) hasZone(z record.Zone) bool {
	return len(s.zones) == 0 || slices.ContainsFunc(s.zones, func(o string) bool { return z.Is(route53.ZoneID(o)) })
}

func (s Selection) hasName(names ...string) bool {
	return len(s.patterns) == 0 || slices.ContainsFunc(s.patterns, func(p pattern) bool { return slices.ContainsFunc(names, p.matches) })
}

// mayHaveNameIn reports whether any name that it chooses could lie in a zone of this name.
func (s Selection) mayHaveNameIn(zone string) bool {
	return len(s.patterns) == 0 || slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.glob != "" || record.InZone(p.name, zone) })
}

func (s Selection) has(e *entry) bool {
	return s.hasZone(e.zone) && s.hasKey(e.Key)
}

func (s Selection) hasKey(key record.Key) bool {
	return (len(s.types) == 0 || slices.Contains(s.types, key.Type)) && s.hasName(key.Name)
}

func (s Selection) isAll() bool {
	return len(s.types)+len(s.zones) == 0 && (len(s.patterns) == 0 || slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.glob == "*" }))
}

// spellsOut reports whether a name was given in full, and not just matched by a glob.
func (s Selection) spellsOut(name string) bool {
	return slices.ContainsFunc(s.patterns, func(p pattern) bool { return p.name == name })
}

// unmatched returns the patterns that match none of the names.
func (s Selection) unmatched(names []string) []pattern {
	return slices.DeleteFunc(slices.Clone(s.patterns), func(p pattern) bool { return slices.ContainsFunc(names, p.matches) })
}

var shellSafe = regexp.MustCompile(`^[\w./:=@+-]+$`)

// Quote makes a text one word of a shell command.
func Quote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// literal returns the argument that selects just this name.
func literal(name string) string {
	if strings.HasPrefix(name, "-") {
		return "-- " + Quote(strings.ReplaceAll(name, "*", `\*`))
	}
	return Quote(strings.ReplaceAll(name, "*", `\*`))
}
