package status

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// DumpFilter narrows a dump. The zero value keeps everything.
type DumpFilter struct {
	// Zone is the id or name of a zone, and Name that of a record.
	Zone, Name string
	// Summary leaves out the records, what is wanted, and the decisions.
	Summary bool
}

// Dump is what the sidecar knows.
type Dump struct {
	Settings map[string]any `json:"settings"`
	// Cipher tells the key that claims are encrypted with from any other.
	Cipher string `json:"cipher,omitempty"`
	// NotReady is why /readyz fails.
	NotReady string `json:"notReady,omitempty"`
	// NotFresh is why a name could not be read afresh, if that was asked for.
	NotFresh string `json:"notFresh,omitempty"`
	// LeftOut is set if the dump is of a name that the domain filters leave out.
	LeftOut bool `json:"leftOut,omitempty"`
	// Unlisted is set if some account's zones cannot be listed.
	Unlisted bool `json:"unlisted,omitempty"`
	// LastSync is when the controller last said what it wants.
	LastSync time.Time            `json:"lastSync,omitzero"`
	Zones    []ZoneDump           `json:"zones"`
	Wanted   []index.WantedRecord `json:"wanted,omitempty"`
	Problems []Problem            `json:"problems"`
	// Holds has each hold that stands, and Hold all of them as one.
	Holds     []guard.Hold     `json:"holds,omitempty"`
	Hold      guard.Hold       `json:"hold,omitzero"`
	Decisions []index.Decision `json:"decisions,omitempty"`
}

// ZoneDump is the view of one zone.
type ZoneDump struct {
	record.Zone
	Loaded     bool               `json:"loaded"`
	Error      string             `json:"error,omitempty"`
	AgeSeconds float64            `json:"ageSeconds"`
	Sets       int                `json:"sets"`
	States     map[plan.State]int `json:"states"`
	// ToMove counts our records whose claim is still under another naming or key.
	ToMove      int                 `json:"toMove,omitempty"`
	Records     []RecordDump        `json:"records,omitempty"`
	Unconfirmed []consistency.Write `json:"unconfirmed,omitempty"`
}

// RecordDump is one record and its ownership.
type RecordDump struct {
	record.Set
	State  plan.State      `json:"state"`
	Owner  string          `json:"owner,omitempty"`
	Claims []plan.ClaimSet `json:"claims,omitempty"`
}

// HasZone reports whether the filter keeps a zone.
func (f DumpFilter) HasZone(z record.Zone) bool {
	return (f.Zone == "" || z.Is(route53.ZoneID(f.Zone))) && (f.Name == "" || record.InZone(f.Name, z.Name))
}

// Narrow takes out of a dump, whose zones are those of the filter, what is about other zones or names.
func (d *Dump) Narrow(f DumpFilter) {
	// What is about no zone in particular belongs to those that enclose its name.
	isOther := func(zone, name string) bool {
		has := func(z ZoneDump) bool {
			return z.ID == zone || zone == "" && (name == "" || record.InZone(name, z.Name))
		}
		return f.Name != "" && name != "" && name != f.Name || f.Zone != "" && !slices.ContainsFunc(d.Zones, has)
	}
	d.Problems = slices.DeleteFunc(d.Problems, func(p Problem) bool { return isOther(p.Zone, p.Name) })
	d.Wanted = slices.DeleteFunc(d.Wanted, func(w index.WantedRecord) bool { return isOther("", w.Name) })
	d.Decisions = slices.DeleteFunc(d.Decisions, func(x index.Decision) bool { return isOther(x.Zone, x.Name) })
	for i, hold := range d.Holds {
		d.Holds[i].Records = slices.DeleteFunc(hold.Records, func(key record.Key) bool { return isOther("", key.Name) })
	}
	d.Holds = slices.DeleteFunc(d.Holds, func(hold guard.Hold) bool { return len(hold.Records) == 0 })
	d.Hold = guard.Join(d.Holds)
}

// DumpZone describes the view of a zone.
func DumpZone(rules *plan.Rules, z consistency.Zone, f DumpFilter) ZoneDump {
	d := ZoneDump{Zone: z.Zone(), Loaded: z.Loaded, Sets: z.Sets, States: map[plan.State]int{}}
	if z.Err != nil {
		d.Error = z.Err.Error()
	}
	if z.Loaded {
		d.AgeSeconds = time.Since(z.ScannedAt).Round(time.Millisecond).Seconds()
	}
	names := []string{f.Name}
	if f.Name == "" {
		names = slices.Sorted(z.Names)
	}
	for _, name := range names {
		for _, s := range rules.Records(z.View, name) {
			st := rules.Judge(z.View, s)
			if rules.MustMove(st) {
				d.ToMove++
			}
			d.States[st.State]++
			if !f.Summary {
				d.Records = append(d.Records, RecordDump{
					Set: s, State: st.State, Owner: st.Owners(), Claims: st.Deciding,
				})
			}
		}
	}
	d.Unconfirmed = slices.DeleteFunc(z.Unconfirmed(), func(w consistency.Write) bool {
		return f.Name != "" && !slices.Contains(rules.Refers(w.Name), f.Name)
	})
	return d
}
