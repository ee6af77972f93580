package preflight

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

// Describe gives the table of checks, and then what [Report.Explain] does.
func (r *Report) Describe(p *display.Page) {
	p.Table(len(r.Checks), "KIND", "CHECK", "RESULT", "WHETHER")
	for _, c := range r.Checks {
		p.Row(string(c.Kind), c.Name, string(c.Status), c.About)
	}
	r.Explain(p)
}

// Explain gives each failure with its evidence and fix, and the verdict.
// Unlike the JSON, it names zones, records and roles.
func (r *Report) Explain(p *display.Page) {
	for _, paragraph := range r.paragraphs() {
		p.Table(display.Many, paragraph[0])
		for _, line := range paragraph[1:] {
			p.Row(line)
		}
	}
}

func (r *Report) paragraphs() (all [][]string) {
	for _, c := range r.Checks {
		if len(c.Details) == 0 {
			continue
		}
		lines := []string{fmt.Sprintf("%s %s: %s", c.Name, c.Status, strings.Join(c.Details, "; "))}
		for _, line := range c.evidence {
			lines = append(lines, "  "+line)
		}
		if c.Fix != "" {
			lines = append(lines, "  Fix: "+c.Fix+".")
		}
		all = append(all, lines)
	}
	for _, l := range r.Leftovers {
		all = append(all, l.describe())
	}
	if r.stoppedBy != nil {
		all = append(all, []string{"The later checks were not made: " + r.stoppedBy.Error()})
	}
	if r.Unanswered {
		all = append(all, []string{"A batch got no answer, and may yet land. The next run finds what it leaves."})
	}
	if !r.wrote() && r.plan != nil && r.Result != Unfinished {
		all = append(all, append([]string{"The other checks need to write. The plan, with a new id each time:"},
			r.plan...))
	}
	return append(all, []string{r.verdict()})
}

func (l Leftover) describe() []string {
	lines := []string{fmt.Sprintf("The run %s, begun at %s, has %d sets in the zone%s:", l.id,
		l.id.began().Format(time.RFC3339), l.Sets, l.andChecks())}
	for _, s := range l.sets {
		lines = append(lines, "  "+s.String())
	}
	for _, id := range l.checks {
		lines = append(lines, "  health check "+id)
	}
	if l.MayBeRunning {
		return append(lines, "It may still be running. From "+l.id.began().Add(longestRun).Format(time.RFC3339)+
			", --remove-leftovers --yes deletes them.")
	}
	return append(lines, "To delete them, run this again with --remove-leftovers --yes.")
}

func (l Leftover) andChecks() string {
	if l.HealthChecks == 0 {
		return ""
	}
	return " and a health check"
}

func (r *Report) wrote() bool { return r.includes(Cleanup) }

func (r *Report) includes(kind Kind) bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Kind == kind })
}

func (r *Report) verdict() string {
	switch {
	case r.Result == Passed:
		return "Passed: the rights suffice, and Route 53 behaves as the sidecar assumes."
	case r.Result == Unfinished:
		return "Unfinished: the checks that are not listed were not made."
	case r.Result == Planned && r.DryRun:
		return "This is a dry run, so nothing was written, and only the rights to read were checked. " +
			"To check the rest, add --no-dry-run --yes."
	case r.Result == Planned:
		return "Nothing was written, and only the rights to read were checked. To check the rest, add --yes."
	}
	var names []string
	for _, c := range r.Checks {
		if c.Status == Failed || c.Status == Skipped {
			names = append(names, c.Name)
		}
	}
	verdict := "Not passed: " + strings.Join(names, ", ") + "."
	if !r.includes(Assumption) {
		verdict += " No assumption was checked."
	}
	return verdict
}
