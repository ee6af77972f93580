package record

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxLabel = 63
	maxName  = 253 // 255 bytes on the wire
)

var punycode = idna.New(idna.MapForLookup(), idna.StrictDomainName(false))

// Name returns the one spelling of a name that is used throughout: lower case,
// no final dot, "*" as itself, and any other byte outside a-z, 0-9, "-" and "_"
// as a three-digit octal escape, as Route 53 lists it.
func Name(s string) string { return Fragment(strings.TrimSuffix(s, ".")) }

// Fragment spells a part of a name as [Name] does, and keeps its dots.
func Fragment(s string) string {
	i := 0
	for i < len(s) && (isPlain(s[i]) || s[i] == '.') {
		i++
	}
	if i == len(s) {
		return s
	}
	out := append(make([]byte, 0, len(s)), s[:i]...)
	for i < len(s) {
		c, width := unescape(s[i:])
		i += width
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if isPlain(c) || c == '.' && width == 1 {
			out = append(out, c)
		} else {
			out = appendOctal(out, c)
		}
	}
	return string(out)
}

// ParseName accepts a name as a person types it, Unicode included.
func ParseName(s string) (string, error) {
	s = strings.TrimSpace(s)
	if len(s) > 4*maxName+1 {
		return "", fmt.Errorf("the name is longer than %d bytes; shorten it", maxName)
	}
	if !utf8.ValidString(s) ||
		strings.ContainsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", fmt.Errorf("the name %q holds a space or an unprintable character; remove it", s)
	}
	if strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		ascii, err := punycode.ToASCII(s)
		if err != nil {
			return "", fmt.Errorf("the name %q has no Punycode form; write it as xn--...: %w", s, err)
		}
		s = ascii
	}
	s = Name(s)
	return s, CheckName(s)
}

// CheckName says why Route 53 would refuse a name spelled as by [Name].
func CheckName(name string) error {
	if name == "" {
		return errors.New("the name is empty; give a hostname")
	}
	if width(name) > maxName {
		return fmt.Errorf("the name is longer than %d bytes; shorten it", maxName)
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" {
			return fmt.Errorf("the name %q has an empty label; remove the extra dot", name)
		}
		if width(label) > maxLabel {
			return fmt.Errorf("the label %q is longer than %d bytes; shorten it", label, maxLabel)
		}
	}
	return nil
}

// InZone reports whether the name is the zone's apex or lies below it.
func InZone(name, zone string) bool {
	rest, ok := strings.CutSuffix(name, zone)
	return ok && (rest == "" || rest[len(rest)-1] == '.')
}

// SortKey returns the text by which Route 53 orders a name in a listing: the
// labels reversed, each closed by a dot.
func SortKey(name string) string {
	var b strings.Builder
	b.Grow(len(name) + 1)
	for end := len(name); end >= 0; {
		start := strings.LastIndexByte(name[:end], '.')
		b.WriteString(name[start+1 : end])
		b.WriteByte('.')
		end = start
	}
	return b.String()
}

// ListedBefore reports whether Route 53 is sure to list name a before name b.
// AWS does not say whether an escaped byte sorts as the byte or as its escape,
// so the answer is yes only if both readings agree.
func ListedBefore(a, b string) bool {
	a, b = SortKey(a), SortKey(b)
	if !strings.ContainsAny(a, `*\`) && !strings.ContainsAny(b, `*\`) {
		return a < b
	}
	return unescapeAll(a) < unescapeAll(b) &&
		strings.ReplaceAll(a, "*", `\052`) < strings.ReplaceAll(b, "*", `\052`)
}

func isPlain(c byte) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '*'
}

// width counts the bytes that a spelled name stands for.
func width(s string) int { return len(s) - 3*strings.Count(s, `\`) }

// unescape reads one byte, which may be written as an octal escape.
func unescape(s string) (c byte, width int) {
	octal := func(c byte) bool { return '0' <= c && c <= '7' }
	if len(s) >= 4 && s[0] == '\\' && octal(s[1]) && s[1] <= '3' && octal(s[2]) && octal(s[3]) {
		return (s[1]-'0')<<6 | (s[2]-'0')<<3 | (s[3] - '0'), 4
	}
	return s[0], 1
}

func unescapeAll(s string) string {
	out := make([]byte, 0, len(s))
	for len(s) > 0 {
		c, n := unescape(s)
		out, s = append(out, c), s[n:]
	}
	return string(out)
}

func appendOctal(out []byte, c byte) []byte {
	return append(out, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
}
