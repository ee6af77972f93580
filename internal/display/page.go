package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Report is the result of a command. Its JSON form is --output=json.
type Report interface {
	Describe(*Page)
	// OK decides the exit code.
	OK() bool
}

// The most rows of a table.
const (
	// Few is for examples, and Some for what an operator is to read one by one.
	Few, Some = 10, 25
	// Many is for the list that a command was asked for.
	Many = 1000
)

// The most characters in a cell. The last of a row pads no other, and is often a sentence.
const widestCell, widestLastCell = 120, 1000

// Page is aligned tables and sentences, with a blank line between them. Each table is bounded in rows and width.
type Page struct {
	// All lifts the bounds.
	All bool
	// Markdown makes it GitHub's Markdown, with tighter bounds.
	Markdown bool

	text strings.Builder
	// room is how many more rows the last table may have. It is negative by those that were left out.
	room int
	// tableAt is where in the text it begins.
	tableAt int
}

// Table begins one.
func (p *Page) Table(mostRows int, headings ...string) {
	p.endTable()
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	p.room = mostRows
	if p.Markdown {
		p.markdownHead(headings)
	} else {
		p.line(headings)
	}
}

// Row adds to the last table.
func (p *Page) Row(cells ...string) {
	if !p.All {
		p.room--
	}
	switch {
	case p.room < 0:
	case p.Markdown:
		p.markdownRow(cells)
	default:
		p.line(cells)
	}
}

// Say adds a paragraph.
func (p *Page) Say(sentence string) { p.Table(0, sentence) }

// Heading begins a section. Its text must be our own.
func (p *Page) Heading(text string) {
	if p.Markdown {
		text = "### " + text
	}
	p.Say(text)
}

func (p *Page) line(cells []string) {
	p.text.WriteString(strings.Join(p.fit(cells), "\t") + "\n")
}

// fit returns the cells, printable and within their bounds.
func (p *Page) fit(cells []string) []string {
	fitted := make([]string, len(cells))
	for i, cell := range cells {
		width := widestCell
		if i == len(cells)-1 {
			width = widestLastCell
		}
		fitted[i] = Printable(cmp.Or(cell, "-"))
		if !p.All {
			fitted[i] = shorten(fitted[i], width)
		}
	}
	return fitted
}

// shorten cuts the middle, since a name ends in its zone and a reason in its fix.
func shorten(text string, width int) string {
	const gap = "..."
	if len(text) <= width {
		return text
	}
	half := (width - len(gap)) / 2
	return strings.ToValidUTF8(text[:half], "") + gap + strings.ToValidUTF8(text[len(text)-half:], "")
}

func (p *Page) endTable() {
	if p.room < 0 && p.Markdown {
		fmt.Fprintf(&p.text, "\n... and %d more (`--all` lists them)\n", -p.room)
	} else if p.room < 0 {
		fmt.Fprintf(&p.text, "... and %d more (--all lists them)\n", -p.room)
	}
	p.room = 0
}

// String returns the page as it is printed.
func (p *Page) String() string {
	p.endTable()
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(table, p.text.String()) // a Builder does not fail
	_ = table.Flush()
	return out.String()
}

// Text returns a report as it is printed, with or without the bounds.
func Text(r Report, all bool) string {
	p := Page{All: all}
	r.Describe(&p)
	return p.String()
}
