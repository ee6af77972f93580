package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// This file is the doctor's look at holds, pins and automatic ids, which it reads from the claims alone.

// Hold is the deletes of one owner that wait for approval under one id.
type Hold struct {
	ID      string   `json:"id"`
	Owner   string   `json:"owner"`
	Records []Marked `json:"records"`
}

// Marked is a record that is held or pinned.
type Marked struct {
	Zone string `json:"zone"`
	record.Key
	Owner    string `json:"owner"`
	Resource string `json:"resource,omitempty"`
}

func marked(e *survey.Record) Marked { return Marked{e.Zone.ID, e.Key, e.Owners(), e.Claim.Resource} }

// checkHolds lists a hold whole if any of its records is chosen, because an approval covers them all.
func (d *doctor) checkHolds(chosen []*survey.Record) {
	type holdOf struct{ id, owner string }
	records := map[holdOf][]Marked{}
	for _, e := range chosen {
		for _, id := range e.Holds() {
			records[holdOf{id, e.Owners()}] = nil
		}
	}
	for _, e := range d.Entries {
		for _, id := range e.Holds() {
			if known, ok := records[holdOf{id, e.Owners()}]; ok {
				records[holdOf{id, e.Owners()}] = append(known, marked(e))
			}
		}
	}
	for _, h := range slices.SortedFunc(maps.Keys(records),
		func(a, b holdOf) int { return cmp.Or(cmp.Compare(a.owner, b.owner), cmp.Compare(a.id, b.id)) }) {
		d.Holds = append(d.Holds, Hold{h.id, h.owner, records[h]})
		why := "too many were to go"
		if guard.IsOfObject(h.id) {
			why = "their objects still name them"
		}
		detail := fmt.Sprintf("the hold %s keeps %s of %s, since %s; want them again, "+
			"or approve in that owner's pod or with its chart value approveDeletes: [%[1]s]; "+
			"if that cluster is gone, use retire",
			h.id, display.Count(len(records[h]), "record", "records"), h.owner, why)
		d.find("held", records[h][0].Zone, record.Key{}, detail, "webhook approve-deletes --hold="+display.Quote(h.id))
	}
}

// checkTwins notes each owner whose claims carry the automatic ids of
// several clusters. Only a sidecar knows which is its own.
func (d *doctor) checkTwins(chosen []*survey.Record) {
	ids := map[string][]string{}
	for _, e := range chosen {
		if c := e.Claim; c.AutoID != "" && !slices.Contains(ids[c.Owner], c.AutoID) {
			ids[c.Owner] = append(ids[c.Owner], c.AutoID)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(ids)) {
		if len(ids[owner]) > 1 {
			detail := fmt.Sprintf("%d clusters have records under the owner id %s, and none deletes another's; "+
				"the status in each pod lists those that it has never wanted", len(ids[owner]), owner)
			d.note("twin", "", record.Key{}, detail, "webhook status")
		}
	}
}

func (d *doctor) checkPins(chosen []*survey.Record) {
	type pinsOf struct {
		zone  record.Zone
		owner string
	}
	var order []pinsOf
	names := map[pinsOf][]string{}
	for _, e := range chosen {
		if of := (pinsOf{e.Zone, e.Claim.FullOwner()}); e.IsPinned() {
			d.Pinned, names[of] = append(d.Pinned, marked(e)), append(names[of], e.Name)
			if len(names[of]) == 1 {
				order = append(order, of)
			}
		}
	}
	for _, of := range order {
		pattern := "PATTERN"
		if all := names[of]; all[0] == all[len(all)-1] {
			pattern = display.Literal(all[0])
		}
		d.find("pinned", of.zone.ID, record.Key{},
			fmt.Sprintf("%s has %s; once unpinned, one that no object wants is deleted", of.owner,
				display.Count(len(names[of]), "pinned record", "pinned records")),
			d.command("unpin", of.zone, "--from="+display.Quote(of.owner), pattern))
	}
}
