package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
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

// Describe lists every hold with its size, and its first records.
func (h Waiting) Describe(p *display.Page) {
	mostRows := max(display.Few, min(len(h.Holds), 2*display.Some))
	p.Table(mostRows, "HOLD", "SIZE", "WOULD DELETE", "OBJECT")
	total, share := 0, max(1, mostRows/len(h.Holds))
	rows := func(hold guard.Hold, keys []record.Key) {
		for _, key := range keys {
			p.Row(hold.ID, strconv.Itoa(len(hold.Records)), key.String(), h.objects[key])
		}
	}
	for _, hold := range h.Holds { // so that no hold hides another
		rows(hold, hold.Records[:min(len(hold.Records), share)])
		total += len(hold.Records)
	}
	for _, hold := range h.Holds {
		rows(hold, hold.Records[min(len(hold.Records), share):])
	}
	p.Table(display.Few, "HOLD", "WHY IT HOLDS A RECORD")
	for _, hold := range h.Holds {
		p.Row(hold.ID, hold.Why)
	}
	p.Say(display.Count(total, "delete is held.", "deletes are held."))
	if !h.Approving {
		p.Say("Nothing was approved. Add --yes to approve all that are held then, or approve just these: " +
			"webhook approve-deletes --hold=" + h.IDs())
	}
}

// Approved is the set of deletes that an approval covers.
type Approved struct{ guard.Hold }

// OK is always true: an approval that fails is an error.
func (Approved) OK() bool { return true }

// Describe lists the deletes.
func (a Approved) Describe(p *display.Page) {
	p.Table(display.Some, "APPROVED DELETE", "TYPE", "SET")
	for _, key := range a.Records {
		p.Row(key.Name, key.Type, key.ID)
	}
	p.Say(fmt.Sprintf("These %d go ahead on the next sync, unless they are wanted again by then.", len(a.Records)))
}
