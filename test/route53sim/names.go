package route53sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	maxLabelBytes = 63
	maxNameBytes  = 255
)

// labels splits a name into lower-case labels with their escapes decoded.
func labels(name string) []string {
	parts := strings.Split(strings.TrimSuffix(name, "."), ".")
	for i, part := range parts {
		parts[i] = decodeLabel(part)
	}
	return parts
}

func decodeLabel(label string) string {
	if !strings.ContainsFunc(label, needsEscape) {
		return label
	}
	out := make([]byte, 0, len(label))
	for i := 0; i < len(label); i++ {
		c := label[i]
		if b, ok := octalEscape(label[i:]); ok {
			c, i = b, i+3
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		out = append(out, c)
	}
	return string(out)
}

// octalEscape decodes a leading \ooo.
func octalEscape(s string) (byte, bool) {
	if len(s) < 4 || s[0] != '\\' {
		return 0, false
	}
	n, err := strconv.ParseUint(s[1:4], 8, 8)
	return byte(n), err == nil
}

func needsEscape(c rune) bool {
	return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_'
}

// joinLabels writes labels with a closing dot, escaping the bytes that escape picks.
func joinLabels(parts []string, escape func(rune) bool) string {
	out := make([]byte, 0, 64)
	for _, part := range parts {
		for i := range len(part) {
			if escape(rune(part[i])) {
				out = fmt.Appendf(out, `\%03o`, part[i])
			} else {
				out = append(out, part[i])
			}
		}
		out = append(out, '.')
	}
	return string(out)
}

// Canonical spells a name as Route 53 lists it: lower case, with octal escapes
// and a trailing dot.
func Canonical(name string) string {
	return joinLabels(labels(name), needsEscape)
}

// sortKey is what a listing is ordered by: "com.example.www.".
func (r Readings) sortKey(name string) string {
	parts := labels(name)
	slices.Reverse(parts)
	if r.EscapesSortAsText {
		return joinLabels(parts, needsEscape)
	}
	// These two stay escaped so that different names have different keys.
	return joinLabels(parts, func(c rune) bool { return c == '.' || c == '\\' })
}

// within reports whether a canonical name is at or below a canonical zone name.
func within(name, zone string) bool {
	return name == zone || strings.HasSuffix(name, "."+zone)
}

// nameProblem says why a name is malformed (terraform#18482, cdk-preflight), or returns "".
func nameProblem(name string) string {
	size := 1
	for _, label := range labels(name) {
		size += len(label) + 1
		switch {
		case label == "":
			return fatal("DomainLabelEmpty (Domain label is empty)", strings.TrimSuffix(name, "."))
		case len(label) > maxLabelBytes:
			return fatal("DomainLabelTooLong (Domain label is too long)", label)
		}
	}
	if size > maxNameBytes {
		return fatal("DomainNameTooLong (Domain name is too long)", name)
	}
	return unsupported(name, func(c rune) bool { return c <= ' ' || c >= 127 })
}

// unsupported rejects the first character that bad picks. Route 53 quotes only that character.
func unsupported(s string, bad func(rune) bool) string {
	for _, c := range s {
		if bad(c) {
			return fatal("UnsupportedCharacter (Value contains unsupported characters)", string(c))
		}
	}
	return ""
}

func fatal(kind, value string) string {
	return fmt.Sprintf("FATAL problem: %s encountered with '%s'", kind, value)
}
