package display

import (
	"fmt"
	"strings"
)

// The most rows and bytes in a table of Markdown. Six such tables fit in the 65,536 characters of a comment on GitHub.
const markdownRows, markdownBytes = 50, 10_000

// markdownHead takes a single heading for a paragraph.
func (p *Page) markdownHead(headings []string) {
	p.tableAt, p.room = p.text.Len(), min(p.room, markdownRows)
	if len(headings) == 1 {
		p.line(headings)
		return
	}
	fmt.Fprintf(&p.text, "| %s |\n|%s\n", strings.Join(headings, " | "), strings.Repeat("---|", len(headings)))
}

func (p *Page) markdownRow(cells []string) {
	cells = p.fit(cells)
	for i, cell := range cells {
		if cell != "-" {
			cells[i] = code(cell)
		}
	}
	row := "| " + strings.Join(cells, " | ") + " |\n"
	if !p.All && p.text.Len()-p.tableAt+len(row) > markdownBytes {
		p.room = -1
		return
	}
	p.text.WriteString(row)
}

// code keeps a text from being read as markup, a link or a mention, or from ending its cell.
func code(text string) string {
	if !strings.ContainsAny(text, "`|") {
		return "`" + text + "`"
	}
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune("`|\\*_~[]<>&$@#:", r) {
			fmt.Fprintf(&out, "&#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return "<code>" + out.String() + "</code>"
}
