package provider

import (
	"context"
	"maps"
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
	// NotReady is why /readyz fails.
	NotReady string `json:"notReady,omitempty"`
	// NotFresh is why a name could not be read afresh, if that was asked for.
	NotFresh string `json:"notFresh,omitempty"`
	// LastSync is when the controller last said what it wants.
	LastSync time.Time      `json:"lastSync,omitzero"`
	Zones    []ZoneDump     `json:"zones"`
	Wanted   []WantedRecord `json:"wanted,omitempty"`
	Problems []Problem      `json:"problems"`
	// Holds has each hold that stands, and Hold all of them as one.
	Holds     []Hold     `json:"holds,omitempty"`
	Hold      Hold       `json:"hold,omitzero"`
	Decisions []Decision `json:"decisions,omitempty"`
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

// Dump describes the sidecar's state. It calls nobody.
func (p *Provider) Dump(f DumpFilter) Dump {
	if name, err := record.ParseName(f.Name); err == nil {
		f.Name = name
	}
	named := func(name string) bool { return f.Name == "" || name == f.Name }
	d := Dump{Settings: p.opts.Settings, Zones: []ZoneDump{}}
	if err := p.Ready(); err != nil {
		d.NotReady = err.Error()
	}
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		for _, z := range snap.Zones {
			chosen := f.Zone == "" || z.Zone().Is(route53.ZoneID(f.Zone))
			if chosen && (f.Name == "" || record.InZone(f.Name, z.Zone().Name)) {
				d.Zones = append(d.Zones, p.dumpZone(z, f))
			}
		}
	})
	// What is about no zone in particular belongs to those that enclose its name.
	keep := func(zone, name string) bool {
		return (name == "" || named(name)) && (f.Zone == "" || slices.ContainsFunc(d.Zones, func(z ZoneDump) bool {
			return z.ID == zone || zone == "" && (name == "" || record.InZone(name, z.Name))
		}))
	}
	p.ledger.End(false)
	p.publish()
	d.Problems = slices.DeleteFunc(p.problems.List(), func(p Problem) bool { return !keep(p.Zone, p.Name) })
	for _, hold := range p.guard.holds() {
		if hold.Records = slices.DeleteFunc(hold.Records, func(key record.Key) bool { return !keep("", key.Name) }); len(hold.Records) > 0 {
			d.Holds = append(d.Holds, hold)
		}
	}
	d.Hold = guard.Join(d.Holds)
	latest := p.currentSync()
	d.LastSync = latest.adjustedAt
	if f.Summary {
		return d
	}
	d.Wanted = latest.wanted.Sorted(func(name string) bool { return keep("", name) })
	d.Decisions = slices.DeleteFunc(p.memory.Decisions(), func(x Decision) bool { return !keep(x.Zone, x.Name) })
	return d
}

func (p *Provider) dumpZone(z consistency.Zone, f DumpFilter) ZoneDump {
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
		for _, s := range p.rules.Records(z.View, name) {
			st := p.rules.Judge(z.View, s)
			if p.rules.MustMove(st) {
				d.ToMove++
			}
			if d.States[st.State]++; !f.Summary {
				d.Records = append(d.Records, RecordDump{Set: s, State: st.State, Owner: st.Owners(), Claims: st.Deciding})
			}
		}
	}
	d.Unconfirmed = slices.DeleteFunc(z.Unconfirmed(), func(w consistency.Write) bool {
		return f.Name != "" && !slices.Contains(p.rules.Refers(w.Name), f.Name)
	})
	return d
}

// Forget reads names afresh, and forgets that their records were ever ours.
// Without that, a claim that an operator removed on purpose would be healed.
func (p *Provider) Forget(ctx context.Context, names []string) error {
	defer p.dropListing()
	return p.readAfresh(ctx, names, p.memory.Forget)
}

// FreshDump is [Provider.Dump] once the filter's name has been read afresh.
func (p *Provider) FreshDump(ctx context.Context, f DumpFilter) Dump {
	name, err := record.ParseName(f.Name)
	if err == nil {
		err = p.readAfresh(ctx, []string{name}, func(string, record.Key) {})
	}
	d := p.Dump(f)
	if err != nil {
		d.NotFresh = err.Error()
	}
	return d
}

func (p *Provider) readAfresh(ctx context.Context, names []string, each func(zone string, key record.Key)) error {
	byZone := map[string][]string{}
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		ix := index.New(p.rules, snap)
		for _, name := range names {
			for _, z := range ix.Enclosing(record.Name(name)) {
				byZone[z.Zone().ID] = append(byZone[z.Zone().ID], record.Name(name))
			}
		}
	})
	for _, zone := range slices.Sorted(maps.Keys(byZone)) {
		err := p.opts.Store.Freshen(ctx, zone, func(v plan.View) {
			for _, name := range byZone[zone] {
				for _, s := range p.rules.Records(v, name) {
					p.rules.Judge(v, s) // so that its claims are read too
					each(zone, s.Key)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
