package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Step is one line of a plan, or of its result.
type Step struct {
	Zone string `json:"zone"`
	plan.Outcome
	// ThenDeleted is set if the step takes away the last thing that keeps the sidecar from deleting the record.
	ThenDeleted bool `json:"thenDeleted,omitempty"`
}

func (s Step) place() record.Place { return s.In(s.Zone) }

// fallsShort reports whether the step, though it is not refused, does not do what the command is for.
func (s Step) fallsShort() bool { return s.Cause == plan.CauseNotice }

func (s Step) isRefused() bool { return s.Action == plan.Refuse }

func countSteps[S any](steps []S, counts func(S) bool) (n int) {
	for _, s := range steps {
		if counts(s) {
			n++
		}
	}
	return n
}

// CheckStep is a step that is about a managed health check.
type CheckStep struct {
	Action plan.Action `json:"action"`
	ID     string      `json:"id,omitempty"`
	URL    string      `json:"url,omitempty"`
	Reason string      `json:"reason"`
}

func (s CheckStep) isRefused() bool { return s.Action == plan.Refuse }

// Result is the plan of a repair, or what became of it.
type Result struct {
	Applied bool `json:"applied"`
	// DryRun is set if --dry-run keeps the plan from being carried out.
	DryRun bool        `json:"dryRun,omitempty"`
	Steps  []Step      `json:"steps"`
	Checks []CheckStep `json:"healthChecks,omitempty"`
	// Unchanged counts the records that need no step.
	Unchanged int      `json:"unchanged,omitempty"`
	Notes     []string `json:"notes,omitempty"`
	// Unknowns says what an undo could not know, and so may have missed.
	Unknowns []string `json:"unknowns,omitempty"`
	// Risks has what the in-tree provider would do after a hand-back.
	Risks []Risk `json:"risks,omitempty"`
}

func (r *Repair) result(steps []Step) Result {
	result := Result{Steps: []Step{}, Risks: r.risks, Unknowns: r.unknowns}
	for _, step := range steps {
		if step.Action == plan.Keep && !step.fallsShort() {
			result.Unchanged++
		} else {
			result.Steps = append(result.Steps, step)
		}
	}
	if r.warning != "" && slices.ContainsFunc(steps, Step.Writes) {
		result.Notes = []string{r.warning}
	}
	result.Notes = append(result.Notes, r.notes...)
	return result
}

// Names returns the names at which something was, or would be, written.
func (r Result) Names() []string {
	var names []string
	for _, step := range r.Steps {
		if step.Writes() {
			names = append(names, step.Name)
		}
	}
	return names
}

// OK reports whether nothing was refused, falls short, is at risk or is unknown.
func (r Result) OK() bool {
	return len(r.Risks)+len(r.Unknowns) == 0 && !slices.ContainsFunc(r.Checks, CheckStep.isRefused) &&
		!slices.ContainsFunc(r.Steps, func(s Step) bool { return s.isRefused() || s.fallsShort() })
}

// Describe gives the steps as a table.
func (r Result) Describe(p *display.Page) {
	if len(r.Steps) > 0 {
		p.Table(display.Many, "ACTION", "ZONE", "RECORD", "DETAIL")
	}
	steps := r.Steps
	if len(steps) > display.Many && !p.All { // what needs an operator is not to be cut off
		isFine := func(s Step) bool { return !s.isRefused() && !s.fallsShort() && !s.ThenDeleted }
		steps = append(slices.DeleteFunc(slices.Clone(steps), isFine),
			slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return !isFine(s) })...)
	}
	for _, s := range steps {
		p.Row(strings.Replace(string(s.Action), string(plan.TakeOver), "transfer", 1), s.Zone, s.String(), s.Reason)
	}
	if len(r.Checks) > 0 {
		p.Table(display.Many, "ACTION", "HEALTH CHECK", "URL", "DETAIL")
	}
	for _, s := range r.Checks {
		p.Row(string(s.Action), s.ID, s.URL, s.Reason)
	}
	if len(r.Risks) > 0 {
		p.Table(display.Many, "IN-TREE WOULD", "ZONE", "RECORD", "WHY, AND WHAT TO DO FIRST")
	}
	for _, risk := range r.Risks {
		p.Row(risk.Fate, risk.Zone, risk.String(), risk.Reason)
	}
	for _, note := range slices.Concat(r.Notes, r.Unknowns) {
		p.Say(note)
	}
	refusedChecks := countSteps(r.Checks, CheckStep.isRefused)
	empty := len(r.Steps)+len(r.Checks) == 0
	changes := len(r.Names()) + len(r.Checks) - refusedChecks
	rest := fmt.Sprintf("%d refused", countSteps(r.Steps, Step.isRefused)+refusedChecks)
	if short := countSteps(r.Steps, Step.fallsShort); short > 0 {
		rest += ", " + display.Count(short, "still gets traffic", "still get traffic")
	}
	if r.Unchanged > 0 {
		rest += fmt.Sprintf(", %d already so", r.Unchanged)
	}
	switch {
	case empty && r.Unchanged > 0:
		p.Say(fmt.Sprintf("Nothing to do: %s already so.", display.Count(r.Unchanged, "record is", "records are")))
	case empty && len(r.Unknowns) > 0:
		p.Say("What the journal does have leaves nothing to undo.")
	case empty:
		p.Say("Nothing to do.")
	case r.Applied:
		p.Say(fmt.Sprintf("%d done, %s.", changes, rest))
	case r.DryRun:
		p.Say(fmt.Sprintf("%d to do, %s. Nothing was written, because this is a dry run (--dry-run, "+
			"or EXTERNAL_DNS_DRY_RUN in the pod); "+
			"to write all the same, give --no-dry-run --yes.", changes, rest))
	default:
		p.Say(fmt.Sprintf("%d to do, %s. Nothing was written; add --yes to go ahead.", changes, rest))
	}
}
