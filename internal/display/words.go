package display

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

var shellSafe = regexp.MustCompile(`^[\w./:=@+-]+$`)

// Quote makes a text one word of a shell command.
func Quote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Literal returns the argument that selects just this name.
func Literal(name string) string {
	if strings.HasPrefix(name, "-") {
		return "-- " + Quote(strings.ReplaceAll(name, "*", `\*`))
	}
	return Quote(strings.ReplaceAll(name, "*", `\*`))
}

func TimeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func Ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return time.Since(t).Round(time.Second).String() + " ago"
}

// Printable escapes whatever in a text from a zone could steer a terminal or break a table.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func ZoneName(z record.Zone) string {
	if z.Private {
		return z.Name + " (private)"
	}
	return z.Name
}

func KeyText(key record.Key) string {
	if key == (record.Key{}) {
		return ""
	}
	return key.String()
}

// Count spells a number with the words that suit it.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}
