package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// line is the problems that have one cause and one fix. The first stands for all.
type line struct {
	Problem
	count int
	zones map[string]bool
	// rank is its place among the lines of its cause.
	rank int
}

// fix returns what follows the first semicolon of a reason, less the problem's own name and zone.
func (p Problem) fix() string {
	_, fix, found := strings.Cut(p.Reason, "; ")
	if !found {
		fix = p.Reason
	}
	if strings.HasPrefix(p.Name, "*") {
		fix = strings.ReplaceAll(fix, display.Literal(p.Name), "")
	}
	for _, own := range [...]string{p.Name, p.Zone} {
		if own != "" {
			fix = strings.ReplaceAll(fix, own, "")
		}
	}
	return fix
}

// linesOf puts the first line of every cause before any second, so that a bounded table hides no cause.
func linesOf(problems []Problem) (lines []*line) {
	type kind struct {
		cause        plan.Cause
		subject, fix string
	}
	byKind, ranks := map[kind]*line{}, map[plan.Cause]int{}
	for _, p := range problems {
		k := kind{cause: p.Cause, fix: p.fix()}
		if p.Name == "" {
			k.subject = p.Subject
		}
		l := byKind[k]
		if l == nil {
			l = &line{Problem: p, zones: map[string]bool{}}
			byKind[k], lines = l, append(lines, l)
		}
		l.count++
		l.zones[p.Zone] = true
		if p.Since.Before(l.Since) {
			l.Since = p.Since
		}
	}
	// What is about the whole sidecar or a zone may be why records fail.
	slices.SortStableFunc(lines, func(a, b *line) int {
		return cmp.Or(min(len(a.Name), 1)-min(len(b.Name), 1), b.count-a.count)
	})
	for _, l := range lines {
		l.rank = ranks[l.Cause]
		ranks[l.Cause]++
	}
	slices.SortStableFunc(lines, func(a, b *line) int { return a.rank - b.rank })
	return lines
}

func eachAlone(problems []Problem) (lines []*line) {
	for _, p := range problems {
		lines = append(lines, &line{Problem: p, count: 1})
	}
	return lines
}

// linesFor groups the problems, unless the page is to show all.
func linesFor(p *display.Page, problems []Problem) []*line {
	if p.All {
		return eachAlone(problems)
	}
	return linesOf(problems)
}

// DescribeProblems adds a table with a line for each cause and fix. Unlike that of a status, it has no times.
func DescribeProblems(p *display.Page, problems []Problem) {
	lines := linesFor(p, problems)
	if len(lines) > 0 {
		p.Table(display.Some, "CAUSE", "ZONE", "RECORD", "OBJECT", "REASON")
	}
	for _, l := range lines {
		zone, what, reason := l.cells()
		p.Row(string(l.Cause), zone, what, l.Resource, reason)
	}
}

func (l *line) cells() (zone, what, reason string) {
	zone, what, reason = l.Zone, display.KeyText(l.Key), l.Reason
	if len(l.zones) > 1 {
		zone = strconv.Itoa(len(l.zones)) + " zones"
	}
	if l.count > 1 && what != "" {
		what += fmt.Sprintf(" and %d more", l.count-1)
	}
	if l.count > 1 && strings.Contains(reason, " "+display.Literal(l.Name)+"`") {
		reason += "; the command takes more names, or a pattern"
	}
	return zone, what, reason
}

// describeLines adds a table of the faults, and one of the rest.
func describeLines(p *display.Page, lines []*line, spelling Spelling) {
	table := func(heading string, mostRows int, faults bool) {
		own := slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return l.Cause.IsFault() != faults })
		if len(own) > 0 {
			p.Table(mostRows, heading, "ZONE", "RECORD", "OBJECT", "SINCE", "REASON")
		}
		for i, l := range own {
			if i < mostRows || p.All {
				l.Reason = spelling.Of(l.Reason)
			}
			zone, what, reason := l.cells()
			p.Row(string(l.Cause), zone, what, l.Resource, display.Ago(l.Since), reason)
		}
	}
	table("PROBLEM", display.Some, true)
	table("NOTICE", display.Few, false)
}
