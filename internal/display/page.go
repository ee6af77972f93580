package display

import (
	"cmp"
	"io"
	"strings"
	"text/tabwriter"
)

// Report is the result of a command. Its JSON form is --output=json.
type Report interface {
	Print(io.Writer) error
	// OK decides the exit code.
	OK() bool
}

// Page is aligned tables and sentences, with a blank line between them.
type Page struct{ text strings.Builder }

func (p *Page) Row(cells ...string) {
	for i, cell := range cells {
		if i > 0 {
			p.text.WriteByte('\t')
		}
		p.text.WriteString(Printable(cmp.Or(cell, "-")))
	}
	p.text.WriteByte('\n')
}

func (p *Page) Section(headings ...string) {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	p.Row(headings...)
}

func (p *Page) Say(sentence string) { p.Section(sentence) }

func (p *Page) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, p.text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// MostAlike bounds the rows of a table whose records all have the same story.
const MostAlike = 10

// NotListed says that such a table was cut short, if it was.
func NotListed(total int) string {
	if total <= MostAlike {
		return ""
	}
	return " (--output=json lists all)"
}
