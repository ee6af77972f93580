// Package survey reads the zones for a command: whose each record is, which
// claims cover none, and which health checks exist.
package survey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

const progressEvery = 2 * time.Second

// ErrNoZone says that there is nothing to read.
var ErrNoZone = errors.New("no hosted zone matches; check the credentials, --zone and the zone filters")

// Zones is an operator's access to Route 53.
type Zones struct {
	Store  *consistency.Store
	Rules  *plan.Rules
	Filter *endpoint.DomainFilter
	// Scope spells the zone filters, as the reference of a managed health check has them.
	Scope string
	// Progress is told how a long scan or write is getting on.
	Progress io.Writer
}

// Survey is every record and stray claim of the zones.
type Survey struct {
	Zones   []record.Zone
	Entries []*Record
	Strays  []*Stray
	// Owners has a bare claim for each owner and cluster that any claim names.
	Owners []claim.Claim
	// Clients has the identity that reaches each zone, by its id.
	Clients map[string]*route53.Client
	// Failures holds why a zone or an account could not be read, by its id or name.
	Failures map[string]error
}

// Await waits for some work, and reports its progress if it takes long.
func (z Zones) Await(done <-chan struct{}, describe func() string) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			_, _ = fmt.Fprintln(z.Progress, describe())
		}
	}
}

// ReadAll reads every zone.
func (z Zones) ReadAll(ctx context.Context, sel Selection) (*Survey, error) {
	return z.Read(ctx, sel, Selection{})
}

// Read reads the zones that bear on the records of a scope: their own, and any that could have a copy or a claim.
func (z Zones) Read(ctx context.Context, sel, scope Selection) (*Survey, error) {
	var needed map[string]bool
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		needed, err = z.load(ctx, scope)
	}()
	z.Await(done, z.scanProgress)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	s := &Survey{Clients: map[string]*route53.Client{}}
	z.Store.Read(func(snap consistency.Snapshot) {
		s.Failures = maps.Clone(snap.Accounts)
		used := map[record.Place]bool{}
		zones := slices.DeleteFunc(snap.Zones, func(zone consistency.Zone) bool { return !needed[zone.Zone().ID] })
		for _, zone := range zones {
			s.Clients[zone.Zone().ID] = zone.Client()
			s.Zones = append(s.Zones, zone.Zone())
			if zone.Loaded {
				z.addRecords(s, zone, used)
			} else {
				s.Failures[zone.Zone().ID] = fmt.Errorf("cannot read zone %s: %w", zone.Zone().Name, zone.Err)
			}
		}
		unowned := s.unownedByName()
		for _, zone := range zones {
			z.addStrays(s, zone, used, unowned)
		}
	})
	if !slices.ContainsFunc(s.Zones, sel.HasZone) {
		return nil, ErrNoZone
	}
	return s, nil
}

// load returns the ids of the zones that a scope needs, having read them. It fails if none could be read.
func (z Zones) load(ctx context.Context, scope Selection) (needed map[string]bool, err error) {
	if err := z.Store.Sync(ctx); err != nil {
		return nil, err
	}
	needed = map[string]bool{}
	var unread []string
	z.Store.Read(func(snap consistency.Snapshot) {
		chosen := slices.DeleteFunc(slices.Clone(snap.Zones), func(zone consistency.Zone) bool {
			return !scope.HasZone(zone.Zone())
		})
		for _, zone := range snap.Zones {
			name, id := zone.Zone().Name, zone.Zone().ID
			isKin := func(o consistency.Zone) bool {
				return record.InZone(name, o.Zone().Name) || record.InZone(o.Zone().Name, name)
			}
			matters := scope.HasZone(zone.Zone()) || scope.mayHaveNameIn(name) && slices.ContainsFunc(chosen, isKin)
			if !matters {
				continue
			}
			needed[id] = true
			if !zone.Loaded && zone.Err == nil {
				unread = append(unread, id)
			}
		}
	})
	if failed, err := z.Store.Rescan(ctx, unread); len(failed) == len(needed) {
		return nil, err
	}
	return needed, nil
}

func (z Zones) scanProgress() (text string) {
	z.Store.Read(func(snap consistency.Snapshot) {
		read, listed := 0, 0
		for _, zone := range snap.Zones {
			read, listed = read+zone.Read, listed+zone.Listed
		}
		text = fmt.Sprintf("read %d of %d record sets in %d zones", read, listed, len(snap.Zones))
	})
	return text
}

func (z Zones) addRecords(s *Survey, zone consistency.Zone, used map[record.Place]bool) {
	for _, name := range slices.Sorted(zone.Names) {
		for _, set := range z.Rules.Records(zone.View, name) {
			e := &Record{Zone: zone.Zone(), Set: set, Ownership: z.Rules.Judge(zone.View, set)}
			if zone.Parent() != nil {
				e.Parent = zone.Parent().Zone()
			}
			for _, cs := range slices.Concat(e.Deciding, e.Outranked) {
				if !cs.InParent {
					used[cs.In(e.Zone.ID)] = true
				}
			}
			for _, cs := range z.Rules.SetsInParent(zone.View, set) {
				used[cs.In(zone.Parent().Zone().ID)] = true
			}
			if z.Filter.Match(name) {
				s.Entries = append(s.Entries, e)
			}
		}
	}
}

// Knows reports whether any claim is an owner's, given as OWNER or OWNER/CLUSTER.
func (s *Survey) Knows(owner string) bool {
	return slices.ContainsFunc(s.Owners, func(c claim.Claim) bool { return c.Names(owner) })
}

// ChosenBy returns the records of a selection.
func (s *Survey) ChosenBy(sel Selection) []*Record {
	return Keep(s.Entries, sel.has)
}
