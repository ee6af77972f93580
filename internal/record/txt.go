package record

import "strings"

// MaxTXTString is the most bytes in one quoted string of a TXT value.
const MaxTXTString = 255

// Unquote returns the strings of a TXT value such as `"a" "b"`. It reports
// false if the value is anything but a run of quoted strings.
func Unquote(value string) ([]string, bool) {
	rest := strings.TrimSpace(value)
	if n := len(rest); n >= 2 && rest[0] == '"' && rest[n-1] == '"' && !strings.ContainsAny(rest[1:n-1], `"\`) {
		return []string{rest[1 : n-1]}, true
	}
	var parts []string
	for rest != "" {
		part, after, ok := cutQuoted(rest)
		if !ok {
			return nil, false
		}
		parts, rest = append(parts, part), strings.TrimLeft(after, " \t")
	}
	return parts, len(parts) > 0
}

func cutQuoted(s string) (text, rest string, ok bool) {
	if s[0] != '"' {
		return "", "", false
	}
	var out []byte
	for i := 1; i < len(s); {
		c, width := unescape(s[i:])
		switch {
		case width == 1 && c == '"':
			return string(out), s[i+1:], true
		case width == 1 && c == '\\' && i+1 < len(s):
			c, width = s[i+1], 2
		}
		out = append(out, c)
		i += width
	}
	return "", "", false
}

// Quote spells texts as one TXT value, splitting any that is too long for one string.
func Quote(texts ...string) string {
	out := make([]byte, 0, MaxTXTString) // on the stack, and enough for a claim
	for _, text := range texts {
		for first := true; first || text != ""; first = false {
			n := min(len(text), MaxTXTString)
			if len(out) > 0 {
				out = append(out, ' ')
			}
			out, text = appendQuoted(out, text[:n]), text[n:]
		}
	}
	return string(out)
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ' || c > '~':
			out = appendOctal(out, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
