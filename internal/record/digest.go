package record

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strconv"
	"strings"
)

var digestDigits = base32.NewEncoding("0123456789abcdefghijklmnopqrstuv")

// Digest sums up what a set answers, in eight characters. Route 53's respelling
// of a set does not change it, and the copies of a record in two zones share it,
// as do the A and AAAA of an alias.
// Claims store it, so the text that it is taken over must never change:
// docs/design/claims.md defines it.
func (s Set) Digest() string {
	r := s.Routing.canonical()
	lines := append(make([]string, 0, 20), s.HealthCheck, string(r.Policy), strconv.FormatInt(r.Weight, 10),
		strconv.Itoa(int(r.Bias)),
		r.Region, r.Role, r.Continent, r.Country, r.Subdivision, r.LocalZone, r.Latitude,
		r.Longitude, r.Location, r.LocationKind)
	if s.Alias != nil {
		alias := s.Alias.Canonical()
		lines = append(lines, "alias", strings.TrimPrefix(alias.Target, "dualstack."),
			strconv.FormatBool(alias.EvaluateHealth))
	} else {
		lines = append(append(lines, strconv.FormatInt(s.TTL, 10)), s.digestValues()...)
	}
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return digestDigits.EncodeToString(sum[:5])
}

// digestValues forgets where a text is split into strings, and the letter case of all else.
func (s Set) digestValues() []string {
	values := s.CanonicalValues()
	for i, value := range values {
		if s.Type != TXT {
			values[i] = strings.ToLower(value)
		} else if parts, ok := Unquote(value); ok {
			values[i] = Quote(strings.Join(parts, ""))
		}
	}
	slices.Sort(values)
	return values
}
