package status

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

// Describe gives the report as tables.
func (d Diagnosis) Describe(p *display.Page) {
	d.describeClusters(p)
	p.Table(display.Some, "ZONE", "ID", "OWNER", "RECORDS")
	for _, o := range d.Owners {
		p.Row(display.ZoneName(o.Zone), o.Zone.ID, cmp.Or(o.Owner, "(nobody)"), strconv.Itoa(o.Records))
	}
	if len(d.Shares) > 0 {
		p.Table(display.Some, "WEIGHTED NAME", "TYPE", "ZONE", "SET", "OWNER", "WEIGHT", "SHARE")
	}
	for _, s := range d.Shares {
		share := fmt.Sprintf("%.1f%%", s.Percent)
		if s.Failing {
			share += " (its check fails)"
		}
		p.Row(s.Name, s.Type, s.Zone, s.ID, s.Owner, strconv.FormatInt(s.Weight, 10), share)
	}
	d.describeMarks(p)
	if d.HandMade > 0 {
		p.Say(display.Count(d.HandMade, "unowned record is", "unowned records are") + " for mail, delegation, " +
			"certificates or the like, which is no problem; --type lists those of a type.")
	}
	for alike := range byKind(d.Notices) {
		p.Table(display.Few, "NOTICE", "ZONE", "RECORD", "DETAIL")
		for _, f := range alike {
			p.Row(f.Kind, f.Zone, display.KeyText(f.Key), f.Detail)
		}
		p.Say(display.Count(len(alike), "notice", "notices") + " of this kind. For the first: " + alike[0].Fix)
	}
	d.describeProblems(p)
}

// byKind yields the findings of each kind that has any.
func byKind(findings []Finding) iter.Seq[[]Finding] {
	return func(yield func([]Finding) bool) {
		for _, kind := range Kinds() {
			alike := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Kind != kind })
			if len(alike) > 0 && !yield(alike) {
				return
			}
		}
	}
}

// describeProblems lists the first few of each kind, so that no kind hides another.
func (d Diagnosis) describeProblems(p *display.Page) {
	if len(d.Problems) == 0 {
		p.Say("No problems found.")
		return
	}
	var shown []Finding
	var more []string
	for alike := range byKind(d.Problems) {
		if !p.All && len(alike) > display.Few {
			more = append(more, fmt.Sprintf("%d more of the kind %s", len(alike)-display.Few, alike[0].Kind))
			alike = alike[:display.Few]
		}
		shown = append(shown, alike...)
	}
	p.Table(len(shown), "#", "PROBLEM", "ZONE", "RECORD", "DETAIL")
	for i, f := range shown {
		p.Row(strconv.Itoa(i+1), f.Kind, f.Zone, display.KeyText(f.Key), f.Detail)
	}
	if len(more) > 0 {
		p.Say("... and " + strings.Join(more, ", ") + " (--all lists them)")
	}
	p.Table(len(shown), "#", "FIX (a command that writes first prints its plan; add --yes to carry it out)")
	for i, f := range shown {
		p.Row(strconv.Itoa(i+1), f.Fix)
	}
}

func (d Diagnosis) describeMarks(p *display.Page) {
	if len(d.Holds) > 0 {
		p.Table(display.Some, "HOLD", "OWNER", "ZONE", "HELD DELETE", "OBJECT")
	}
	for _, h := range d.Holds {
		for _, r := range h.Records {
			p.Row(h.ID, h.Owner, r.Zone, r.String(), r.Resource)
		}
	}
	if len(d.Pinned) > 0 {
		p.Table(display.Few, "PINNED RECORD", "OWNER", "ZONE", "OBJECT")
	}
	for _, r := range d.Pinned {
		p.Row(r.String(), r.Owner, r.Zone, r.Resource)
	}
}
