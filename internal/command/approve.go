package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

// Held is the deletes that wait for approval in a running sidecar. It has at least one hold.
type Held struct {
	Holds []provider.Hold `json:"holds"`
	// Approving says that an approval follows, so that none need be suggested.
	Approving bool `json:"-"`

	objects map[record.Key]string
}

// Held asks for the holds that stand.
func (s Sidecar) Held(ctx context.Context) (Held, error) {
	status, err := s.Status(ctx)
	if err != nil {
		return Held{}, err
	}
	if len(status.Holds) == 0 {
		return Held{}, errors.New("no deletes are held")
	}
	return Held{Holds: status.Holds, objects: status.objects()}, nil
}

// IDs returns the ids of the holds, as --hold takes them.
func (h Held) IDs() string {
	var ids []string
	for _, hold := range h.Holds {
		ids = append(ids, hold.ID)
	}
	return strings.Join(ids, ",")
}

// OK is always true, as for any plan.
func (Held) OK() bool { return true }

// mostHeldRows is how many records are listed before each further hold gets only its first.
const mostHeldRows = 50

// Print lists every hold with its size, and its first records.
func (h Held) Print(w io.Writer) error {
	var p page
	p.section("HOLD", "SIZE", "WOULD DELETE", "OBJECT")
	total, listed := 0, 0
	for _, hold := range h.Holds {
		rows := max(1, min(mostAlike, mostHeldRows-listed))
		for _, key := range hold.Records[:min(len(hold.Records), rows)] {
			p.row(hold.ID, fmt.Sprint(len(hold.Records)), key.String(), h.objects[key])
			listed++
		}
		total += len(hold.Records)
	}
	for _, hold := range h.Holds[:min(len(h.Holds), mostAlike)] {
		sayWhy(&p, hold)
	}
	summary := count(total, "delete is held", "deletes are held")
	if listed < total {
		summary += fmt.Sprintf(", of which %d are not listed (--output=json lists all)", total-listed)
	}
	p.say(summary + ".")
	if !h.Approving {
		p.say("Nothing was approved. Add --yes to approve all that are held then, or approve just these: " +
			"webhook approve-deletes --hold=" + h.IDs())
	}
	return p.print(w)
}
