package rehearsal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// Report is what a sidecar would do.
type Report struct {
	// Changes has the deletes first.
	Changes []Change `json:"changes"`
	Held    []Held   `json:"held"`
	// Refused has the faults that the sidecar would report, the held deletes aside.
	Refused []status.Problem `json:"refused"`
	Notices []status.Problem `json:"notices"`
	// HealthChecks has the URL of each that would be made, by the id that stands for it.
	HealthChecks map[string]string `json:"healthChecks,omitempty"`
	// ClaimsOnly counts the records that keep their value and owner, and get a new claim.
	ClaimsOnly int `json:"claimsOnly"`
}

// Change is what becomes of a record in one zone, over all the syncs that it takes.
type Change struct {
	Action plan.Action `json:"action"`
	Zone   record.Zone `json:"zone"`
	record.Key
	Old    *record.Set `json:"old,omitempty"`
	New    *record.Set `json:"new,omitempty"`
	Object string      `json:"object,omitempty"`
}

// Held is a delete that would wait for approval.
type Held struct {
	Zone string `json:"zone"`
	record.Key
	Object string `json:"object,omitempty"`
	Why    string `json:"why"`
}

// change is a [Change] in the making. Its action is the last that did more than write a value, if any did.
type change struct {
	Change
	held bool
}

func (r *Rehearsal) note(zone record.Zone, o plan.Outcome) {
	if o.Action == plan.Prune {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes++
	c := r.net[o.In(zone.ID)]
	if c == nil {
		c = &change{Change: Change{Zone: zone, Key: o.Key, Old: o.Old.Set}}
		r.net[o.In(zone.ID)] = c
	}
	c.New, c.Object, c.held = o.New.Set, cmp.Or(o.Object(), c.Object), o.Action == plan.Hold
	if slices.Contains([]plan.Action{plan.Release, plan.TakeOver, plan.Adopt, plan.Heal, plan.Disown}, o.Action) {
		c.Action = o.Action
	}
}

func (r *Rehearsal) report(dump status.Dump) Report {
	out := Report{
		Changes: []Change{}, Held: []Held{}, Refused: []status.Problem{}, Notices: []status.Problem{},
		HealthChecks: r.Checks.Table().Pretended(),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var others []Change
	for _, at := range slices.SortedFunc(maps.Keys(r.net), record.Place.Compare) {
		switch c := r.net[at]; {
		case c.held || c.Old == nil && c.New == nil:
		case c.New == nil:
			c.Action = plan.Delete
			out.Changes = append(out.Changes, c.Change)
		case c.Action == plan.Release:
			out.Changes = append(out.Changes, c.Change)
		case c.Old == nil:
			c.Action = plan.Create
			others = append(others, c.Change)
		case c.Action != "" || !c.Old.Same(*c.New):
			c.Action = cmp.Or(c.Action, plan.Update)
			others = append(others, c.Change)
		default:
			out.ClaimsOnly++
		}
	}
	out.Changes = append(out.Changes, others...)
	for _, hold := range dump.Holds {
		for _, c := range hold.Copies {
			out.Held = append(out.Held, Held{c.Zone, c.Key, c.Object, hold.Why})
		}
	}
	slices.SortFunc(out.Held, func(a, b Held) int { return a.In(a.Zone).Compare(b.In(b.Zone)) })
	for _, p := range dump.Problems {
		switch {
		case p.Cause == plan.CauseHeld || p.Subject == status.DeletesSubject:
		case p.Cause.IsFault():
			out.Refused = append(out.Refused, p)
		default:
			out.Notices = append(out.Notices, p)
		}
	}
	return out
}

// OK reports whether nothing would be held or refused.
func (r Report) OK() bool { return len(r.Held)+len(r.Refused) == 0 }

// goes is true of a record that is deleted, at once or after its grace.
func (c Change) goes() bool { return c.Action == plan.Delete || c.Action == plan.Release }

func (r Report) summary() string {
	counts := map[plan.Action]int{}
	for _, c := range r.Changes {
		counts[c.Action]++
	}
	var parts []string
	for i, action := range []plan.Action{
		plan.Delete, plan.Update, plan.Create, plan.Release, plan.TakeOver, plan.Adopt, plan.Heal, plan.Disown,
	} {
		if i < 3 || counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", counts[action], strings.ReplaceAll(string(action), "-", " ")))
		}
	}
	return fmt.Sprintf("Route 53 plan: %s, %d held, %d refused", strings.Join(parts, ", "), len(r.Held), len(r.Refused))
}

// Describe gives a summary, and then what needs most care first.
func (r Report) Describe(p *display.Page) {
	p.Heading(r.summary())
	deletes := len(r.Changes)
	if i := slices.IndexFunc(r.Changes, func(c Change) bool { return !c.goes() }); i >= 0 {
		deletes = i
	}
	describeChanges(p, "Deletes", r.Changes[:deletes])
	if len(r.Held) > 0 {
		p.Heading("Deletes that would wait for approval")
		p.Table(display.Many, "ZONE", "RECORD", "OBJECT", "WHY")
	}
	for i, h := range r.Held {
		if i > 0 && h.Why == r.Held[i-1].Why {
			h.Why = "as above"
		}
		p.Row(h.Zone, h.String(), h.Object, h.Why)
	}
	describeProblems(p, "Refused", r.Refused)
	describeChanges(p, "Other changes", r.Changes[deletes:])
	if len(r.HealthChecks) > 0 {
		p.Heading("Health checks to make, which AWS bills for")
		p.Table(display.Some, "SHOWN AS", "URL")
	}
	for _, id := range slices.Sorted(maps.Keys(r.HealthChecks)) {
		p.Row(id, r.HealthChecks[id])
	}
	describeProblems(p, "Notices", r.Notices)
	if r.ClaimsOnly > 0 {
		p.Say(display.Count(r.ClaimsOnly, "record keeps its value, and gets", "records keep their values, and get") +
			" a new ownership claim.")
	}
	p.Say("Nothing was written.")
}

func describeChanges(p *display.Page, heading string, changes []Change) {
	if len(changes) > 0 {
		p.Heading(heading)
		p.Table(display.Many, "ACTION", "ZONE", "RECORD", "OBJECT", "OLD", "NEW")
	}
	for _, c := range changes {
		old, next := record.Contrast(c.Old, c.New)
		p.Row(string(c.Action), display.ZoneName(c.Zone), c.String(), c.Object, old, next)
	}
}

func describeProblems(p *display.Page, heading string, problems []status.Problem) {
	if len(problems) > 0 {
		p.Heading(heading)
		status.DescribeProblems(p, problems)
	}
}
