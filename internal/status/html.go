package status

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// shownAtFirst is how many items of a list the page shows until more are asked for.
const shownAtFirst = 12

// htmlPage is what the template is given.
type htmlPage struct {
	Diagnosis
	Time    time.Time
	Records []*survey.Record
	// Weighted has the members of each weighted name.
	Weighted [][]Share
	// Findings has the first few problems of every kind before the rest, so that no kind hides another.
	Findings []Finding
	Zones    map[string]string

	Style      template.CSS
	Script     template.JS
	ScriptHash string
	Shown      int
}

// WriteHTML writes one page that needs nothing else.
func (d Diagnosis) WriteHTML(w io.Writer) error {
	hash := sha256.Sum256([]byte(pageJS))
	page := htmlPage{
		Diagnosis: d, Time: time.Now(), Records: d.records, Zones: map[string]string{}, Shown: shownAtFirst,
		Style: template.CSS(pageCSS), Script: template.JS(pageJS), //nolint:gosec // our own files
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	for _, o := range d.Owners {
		page.Zones[o.Zone.ID] = display.ZoneName(o.Zone)
	}
	groups := map[record.Place]int{}
	for _, s := range d.Shares {
		if _, known := groups[s.group()]; !known {
			groups[s.group()], page.Weighted = len(page.Weighted), append(page.Weighted, nil)
		}
		page.Weighted[groups[s.group()]] = append(page.Weighted[groups[s.group()]], s)
	}
	fails := func(members []Share) bool {
		return slices.ContainsFunc(members, func(s Share) bool { return s.Failing })
	}
	page.Weighted = append(slices.DeleteFunc(slices.Clone(page.Weighted), func(m []Share) bool { return !fails(m) }),
		slices.DeleteFunc(page.Weighted, fails)...)
	var rest []Finding
	for alike := range byKind(d.Problems) {
		first := min(len(alike), 2)
		page.Findings, rest = append(page.Findings, alike[:first]...), append(rest, alike[first:]...)
	}
	page.Findings = append(page.Findings, rest...)

	colours := map[string]int{}
	for i, c := range d.Clusters {
		const inPalette = 8
		colours[c.Owner] = 1 + i%inPalette
	}
	t, err := template.New("").Funcs(template.FuncMap{
		"text": display.Printable, "key": display.KeyText, "time": display.TimeText, "count": display.Count,
		"colour": func(owner string) int { return colours[owner] },
		"states": func(e *survey.Record) string {
			return strings.TrimSuffix(strings.Join(e.States(page.Time), ", "), "active")
		},
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	return errors.Join(t.Execute(out, page), out.Flush())
}
