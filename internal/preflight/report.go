package preflight

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// A report's JSON is meant to be posted. So an exported field holds only our own words and numbers.
// Whatever comes from AWS, the zone or the settings is unexported, and only printed.

// Kind says what a check is about.
type Kind string

// The kinds of check.
const (
	Right      Kind = "right"
	Assumption Kind = "assumption"
	Unknown    Kind = "unknown"
	Cleanup    Kind = "cleanup"
)

// Status is the outcome of a check or of a run.
type Status string

// An unknown is Yes, No or Unseen, and any other check Passed, Failed or Skipped.
// A right that the sidecar can do without is No where it is lacking.
// A run is Passed, Failed, Planned if it was not to write, or Unfinished.
const (
	Passed     Status = "passed"
	Failed     Status = "failed"
	Skipped    Status = "skipped"
	Yes        Status = "yes"
	No         Status = "no"
	Unseen     Status = "unseen"
	Planned    Status = "planned"
	Unfinished Status = "unfinished"
)

// Check is one right, assumption or unknown, and what became of it.
type Check struct {
	Name    string   `json:"name"`
	Kind    Kind     `json:"kind"`
	About   string   `json:"about"`
	Status  Status   `json:"status"`
	Details []string `json:"details,omitempty"`
	Fix     string   `json:"fix,omitempty"`

	evidence []string
}

func (c Check) passed() Check {
	c.Status, c.Fix = Passed, ""
	return c
}

func (c Check) failed(detail string, evidence ...string) Check {
	c.Status = Failed
	c.Details = []string{detail}
	c.evidence = evidence
	return c
}

func (c Check) denied(id identity, err error) Check {
	return c.failed("IAM denied it", id.client.Name+": "+err.Error())
}

// Leftover is what an earlier run has in the zone.
type Leftover struct {
	Sets         int  `json:"sets"`
	HealthChecks int  `json:"healthChecks,omitempty"`
	MayBeRunning bool `json:"mayBeRunning"`

	id     runID
	sets   []record.Set
	checks []string
}

// Report is what a run found.
type Report struct {
	// Version is the caller's to set.
	Version string  `json:"version,omitempty"`
	Result  Status  `json:"result"`
	DryRun  bool    `json:"dryRun,omitempty"`
	Checks  []Check `json:"checks"`
	// Stopped is set if an error kept the later checks from being made.
	Stopped bool `json:"stopped,omitempty"`
	// Unanswered is set if a batch got no answer, and so may land after the clean-up.
	Unanswered bool       `json:"unanswered,omitempty"`
	Leftovers  []Leftover `json:"leftovers,omitempty"`

	plan      []string
	stoppedBy error
}

// OK reports whether nothing failed.
func (r *Report) OK() bool { return r.Result == Passed || r.Result == Planned }

// add notes a check. One that is made several times fails if it fails once.
func (r *Report) add(c Check) {
	i := slices.IndexFunc(r.Checks, func(o Check) bool { return o.Name == c.Name })
	if i < 0 {
		r.Checks = append(r.Checks, c)
		return
	}
	known := &r.Checks[i]
	if c.Status == Failed || c.Status == No && c.Kind == Right {
		known.Status, known.Fix = c.Status, c.Fix
	}
	known.Details, known.evidence = slices.Compact(append(known.Details, c.Details...)), append(known.evidence,
		c.evidence...)
}

func (r *Report) has(status Status) bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == status })
}

// isRefuted reports whether an assumption has failed. No later error changes that verdict.
func (r *Report) isRefuted() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Kind == Assumption && c.Status == Failed })
}

func (r *Report) conclude(err error) {
	switch {
	case err != nil:
		r.Result = Unfinished
	case r.has(Failed) || r.has(Skipped):
		r.Result = Failed
	case r.Result != Planned:
		r.Result = Passed
	}
}
