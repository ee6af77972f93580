package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// Waiting is the deletes that wait for approval in a running sidecar. It has at least one hold.
type Waiting struct {
	Holds []guard.Hold `json:"holds"`
	// Approving says that an approval follows, so that none need be suggested.
	Approving bool `json:"-"`

	objects map[record.Key]string
}

// Waiting asks for the holds that stand.
func (s Sidecar) Waiting(ctx context.Context) (Waiting, error) {
	summary, err := s.Summary(ctx)
	if err != nil {
		return Waiting{}, err
	}
	if len(summary.Holds) == 0 {
		return Waiting{}, errors.New("no deletes are held")
	}
	return Waiting{Holds: summary.Holds, objects: summary.Objects()}, nil
}

// IDs returns the ids of the holds, as --hold takes them.
func (h Waiting) IDs() string {
	var ids []string
	for _, hold := range h.Holds {
		ids = append(ids, hold.ID)
	}
	return strings.Join(ids, ",")
}

// OK is always true, as for any plan.
func (Waiting) OK() bool { return true }

// mostHeldRows is how many records are listed before each further hold gets only its first.
const mostHeldRows = 50

// Print lists every hold with its size, and its first records.
func (h Waiting) Print(w io.Writer) error {
	var p display.Page
	p.Section("HOLD", "SIZE", "WOULD DELETE", "OBJECT")
	total, listed := 0, 0
	for _, hold := range h.Holds {
		rows := max(1, min(display.MostAlike, mostHeldRows-listed))
		for _, key := range hold.Records[:min(len(hold.Records), rows)] {
			p.Row(hold.ID, fmt.Sprint(len(hold.Records)), key.String(), h.objects[key])
			listed++
		}
		total += len(hold.Records)
	}
	for _, hold := range h.Holds[:min(len(h.Holds), display.MostAlike)] {
		status.SayWhy(&p, hold)
	}
	summary := display.Count(total, "delete is held", "deletes are held")
	if listed < total {
		summary += fmt.Sprintf(", of which %d are not listed (--output=json lists all)", total-listed)
	}
	p.Say(summary + ".")
	if !h.Approving {
		p.Say("Nothing was approved. Add --yes to approve all that are held then, or approve just these: " +
			"webhook approve-deletes --hold=" + h.IDs())
	}
	return p.Print(w)
}

// Approved is the set of deletes that an approval covers.
type Approved struct{ guard.Hold }

// OK is always true: an approval that fails is an error.
func (Approved) OK() bool { return true }

// Print lists the deletes.
func (a Approved) Print(w io.Writer) error {
	var p display.Page
	p.Section("APPROVED DELETE", "TYPE", "SET")
	for _, key := range a.Records {
		p.Row(key.Name, key.Type, key.ID)
	}
	p.Say(fmt.Sprintf("These %d go ahead on the next sync, unless they are wanted again by then.", len(a.Records)))
	return p.Print(w)
}
