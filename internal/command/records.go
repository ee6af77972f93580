package command

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// Listing is the result of the records command.
type Listing struct {
	Records []Listed `json:"records"`
	// Unreadable says why a zone or an account is missing.
	Unreadable []string `json:"unreadable,omitempty"`
	Notes      []string `json:"notes,omitempty"`
}

// Listed is a record, and what its claims say.
type Listed struct {
	Zone string `json:"zone"`
	record.Set
	// Owner is empty for nobody.
	Owner    string `json:"owner"`
	Resource string `json:"resource,omitempty"`
	// States has at least one word. docs/design/commands.md lists them.
	States       []string  `json:"states"`
	FormerWeight int64     `json:"formerWeight,omitempty"`
	Released     time.Time `json:"released,omitzero"`
}

// Records lists the chosen records: those of one owner, or of all if from is empty.
func Records(ctx context.Context, z survey.Zones, sel survey.Selection, from string) (Listing, error) {
	s, err := z.ReadAll(ctx, sel)
	if err != nil {
		return Listing{}, err
	}
	chosen := s.ChosenBy(sel)
	switch missed := sel.Unmatched(survey.NamesOf(chosen)); {
	case len(s.Failures) > 0: // what is missed may be there
	case len(missed) > 0:
		return Listing{}, survey.NothingMatches(missed[0], "record")
	case from != "" && !s.Knows(from):
		return Listing{}, whyUnowned(plan.Owner{ID: from}, chosen, ownsNone(s, from, chosen))
	}
	l, now := Listing{Records: []Listed{}}, time.Now()
	for _, where := range slices.Sorted(maps.Keys(s.Failures)) {
		l.Unreadable = append(l.Unreadable, s.Failures[where].Error())
	}
	for _, e := range chosen {
		if from == "" || e.Names(from) {
			l.Records = append(l.Records, Listed{
				e.Zone.ID, e.Set, e.Owners(), e.Claim.Resource, e.States(now), e.Claim.FormerWeight, e.Claim.Released,
			})
		}
	}
	slices.SortStableFunc(l.Records, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Zone, b.Zone), a.Compare(b.Key))
	})
	if from != "" {
		l.Notes = passedOver(chosen, from)
	} else if i := slices.IndexFunc(chosen, func(e *survey.Record) bool { return e.Lookalike != nil }); i >= 0 {
		l.Notes = []string{"Some records that show as unowned, such as " + chosen[i].String() +
			", seem to have claims that " + chosen[i].Lookalike.Flags + " would show."}
	}
	return l, nil
}

// OK reports whether every zone was read.
func (l Listing) OK() bool { return len(l.Unreadable) == 0 }

// Describe gives the records as a table.
func (l Listing) Describe(p *display.Page) {
	if len(l.Records) == 0 {
		p.Say("There is no such record.")
	} else {
		p.Table(display.Many, "NAME", "TYPE", "SET", "ZONE", "OWNER", "WEIGHT", "STATE", "OBJECT", "TARGET")
	}
	for _, r := range l.Records {
		p.Row(r.Name, r.Type, r.ID, r.Zone, r.Owner, r.weight(), strings.Join(r.States, ","), r.Resource, r.target())
	}
	for _, note := range slices.Concat(l.Notes, l.Unreadable) {
		p.Say(note)
	}
}

// weight spells the weight, or else whatever routing the record has.
func (r Listed) weight() string {
	switch {
	case r.Routing == nil:
		return ""
	case !r.Routing.Is(record.Weighted):
		return r.Routing.String()
	case r.FormerWeight > 0 && r.Routing.Weight == 0:
		return "0 (was " + strconv.FormatInt(r.FormerWeight, 10) + ")"
	}
	return strconv.FormatInt(r.Routing.Weight, 10)
}

func (r Listed) target() string {
	if r.Alias != nil {
		return "alias " + record.Name(r.Alias.Target)
	}
	return strings.Join(r.Values, ",")
}
