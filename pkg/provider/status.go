package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// This file gathers the state from which package status derives the problems.

// results has what each operation last had to say of itself as a whole.
type results struct{ list, adjust, apply, housekeeping []status.Problem }

// note changes the results. It publishes nothing.
func (p *Provider) note(change func(*results)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.results)
}

func (p *Provider) state() status.State {
	s := status.State{
		Owner: p.rules.Owner, DryRun: p.opts.DryRun, Ledger: p.ledger, Queued: p.opts.Store.Queued(),
		Holds: p.guard.holds(), IsApproved: p.guard.isApproved, Twins: p.memory.Twins(), Journal: p.opts.Journal.Err(),
	}
	s.Pulse, s.Wanted = p.currentPulse(), p.currentlyWanted()
	s.Deleted = p.losses.Deleted(s.Wanted)
	s.Deleted.Journalled = p.opts.Journal != nil
	s.Results = p.verdictProblems()
	if p.opts.Objects != nil {
		s.Events = p.opts.Objects.EventsErr()
	}
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		s.Zones, s.Results = status.ZonesOf(snap), append(s.Results, p.opts.ZoneFilters.Problems(snap)...)
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Results = slices.Concat(s.Results, p.results.list, p.results.adjust, p.results.apply, p.results.housekeeping)
	return s
}

// publish brings the log, the metrics and the events up to date.
func (p *Provider) publish() {
	p.publishMu.Lock()
	defer p.publishMu.Unlock()
	p.board.Publish(p.state())
}

// Ready says why the zones have not been read yet, or returns nil. While the
// views are being written, it repeats its last answer.
func (p *Provider) Ready() error {
	look := func(snap consistency.Snapshot) { p.ready.Store(new(status.ZonesOf(snap).Ready())) }
	if p.ready.Load() == nil {
		p.opts.Store.Read(look)
	} else {
		p.opts.Store.TryRead(look)
	}
	return *p.ready.Load()
}

// Loaded is [status.Progress]. It calls nobody.
func (p *Provider) Loaded() (done bool, progress string) {
	p.opts.Store.Read(func(snap consistency.Snapshot) { done, progress = status.Progress(snap) })
	return done, progress
}

// Dump describes the sidecar's state. It calls nobody, and changes nothing.
func (p *Provider) Dump(f status.DumpFilter) status.Dump {
	if name, err := record.ParseName(f.Name); err == nil {
		f.Name = name
	}
	state := p.state()
	d := status.Dump{
		Settings: p.opts.Settings, Zones: []status.ZoneDump{}, Holds: state.Holds, LastSync: p.currentSync().adjustedAt,
		Cipher: p.rules.Codec.Cipher(),
	}
	d.Problems = append([]status.Problem{}, p.board.Problems(state)...)
	d.LeftOut, d.Unlisted = f.Name != "" && !p.manages(f.Name), !state.Zones.AreAllListed()
	if err := state.Zones.Ready(); err != nil {
		d.NotReady = err.Error()
	}
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		for _, z := range snap.Zones {
			if f.HasZone(z.Zone()) {
				d.Zones = append(d.Zones, status.DumpZone(p.rules, z, f))
			}
		}
	})
	if !f.Summary {
		d.Wanted, d.Decisions = state.Wanted.Sorted(), p.memory.Decisions()
	}
	d.Narrow(f)
	return d
}

// Status is the summary of a [Provider.Dump]. Before the first sync, it looks for holds first.
func (p *Provider) Status(ctx context.Context) status.Summary {
	p.prepare(ctx)
	return status.Summary{Dump: p.Dump(status.DumpFilter{Summary: true})}
}

// Forget reads names afresh, and forgets that their records were ever ours.
// Without that, a claim that an operator removed on purpose would be healed.
func (p *Provider) Forget(ctx context.Context, names []string) error {
	return p.readAfresh(ctx, names, p.memory.Forget)
}

// Unwanted returns the records at some names that only a pin or a protection keeps from being deleted.
func (p *Provider) Unwanted(names []string) []record.Place {
	wanted, found := p.currentlyWanted(), []record.Place{}
	if wanted.IsUnknown() || p.opts.DryRun || p.rules.Policy != plan.PolicySync {
		return found
	}
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		ix := index.New(p.rules, snap)
		for _, name := range names {
			for _, c := range ix.At(name) {
				if c.State == plan.Ours && p.manages(name) && !p.skips(c.Set.Type) && !wanted.HasIn(c.ZoneID(), c.Set.Key) {
					found = append(found, c.Set.In(c.ZoneID()))
				}
			}
		}
	})
	return found
}

// FreshDump is [Provider.Dump] once the filter's name has been read afresh.
func (p *Provider) FreshDump(ctx context.Context, f status.DumpFilter) status.Dump {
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
