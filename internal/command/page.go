package command

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Report is the result of a command. Its JSON form is --output=json.
type Report interface {
	Print(io.Writer) error
	// OK decides the exit code.
	OK() bool
}

// page is aligned tables and sentences, with a blank line between them.
type page struct{ text strings.Builder }

func (p *page) row(cells ...string) {
	for i, cell := range cells {
		if i > 0 {
			p.text.WriteByte('\t')
		}
		p.text.WriteString(Printable(cmp.Or(cell, "-")))
	}
	p.text.WriteByte('\n')
}

func (p *page) section(headings ...string) {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	p.row(headings...)
}

func (p *page) say(sentence string) { p.section(sentence) }

func (p *page) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, p.text.String()); err != nil {
		return err
	}
	return table.Flush()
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

func zoneName(z record.Zone) string {
	if z.Private {
		return z.Name + " (private)"
	}
	return z.Name
}

func keyText(key record.Key) string {
	if key == (record.Key{}) {
		return ""
	}
	return key.String()
}

// count spells a number with the words that suit it.
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// mostAlike bounds the rows of a table whose records all have the same story.
const mostAlike = 10

// notListed says that such a table was cut short, if it was.
func notListed(total int) string {
	if total <= mostAlike {
		return ""
	}
	return " (--output=json lists all)"
}
