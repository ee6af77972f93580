// Package operator holds the commands that an operator runs: those that read and repair
// ownership in Route 53, those that show and undo changes, and those that ask a running sidecar.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

const progressEvery = 2 * time.Second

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

// entry is a record in a zone.
type entry struct {
	// parent is the managed zone above, if there is one.
	zone, parent record.Zone
	record.Set
	plan.Ownership
	// lookalike is the claim that seems to cover this unowned record under another naming.
	lookalike *stray
}

// stray is a claim that covers no record.
type stray struct {
	zone record.Zone
	plan.ClaimSet
	// flags, if not empty, is the naming under which it would cover a record. It is then no orphan.
	// also is the flag that has it count beside our own naming.
	flags, also string
}

// survey is every record and stray claim of the zones.
type survey struct {
	zones   []record.Zone
	entries []*entry
	strays  []*stray
	// owners has a bare claim for each owner and cluster that any claim names.
	owners []claim.Claim
	// clients has the identity that reaches each zone, by its id.
	clients map[string]*route53.Client
	// failures holds why a zone or an account could not be read, by its id or name.
	failures map[string]error
}

// await waits for some work, and reports its progress if it takes long.
func (z Zones) await(done <-chan struct{}, describe func() string) {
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

// survey reads every zone.
func (z Zones) survey(ctx context.Context, sel Selection) (*survey, error) {
	return z.surveyOf(ctx, sel, Selection{})
}

// surveyOf reads the zones that bear on the records of a scope: their own, and any that could have a copy or a claim.
func (z Zones) surveyOf(ctx context.Context, sel, scope Selection) (*survey, error) {
	var needed map[string]bool
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		needed, err = z.load(ctx, scope)
	}()
	z.await(done, z.scanProgress)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	s := &survey{clients: map[string]*route53.Client{}}
	z.Store.Read(func(snap consistency.Snapshot) {
		s.failures = maps.Clone(snap.Accounts)
		used := map[located]bool{}
		zones := slices.DeleteFunc(snap.Zones, func(zone consistency.Zone) bool { return !needed[zone.Zone().ID] })
		for _, zone := range zones {
			s.clients[zone.Zone().ID] = zone.Client()
			s.zones = append(s.zones, zone.Zone())
			if zone.Loaded {
				z.addRecords(s, zone, used)
			} else {
				s.failures[zone.Zone().ID] = fmt.Errorf("cannot read zone %s: %w", zone.Zone().Name, zone.Err)
			}
		}
		unowned := s.unownedByName()
		for _, zone := range zones {
			z.addStrays(s, zone, used, unowned)
		}
	})
	if !slices.ContainsFunc(s.zones, sel.hasZone) {
		return nil, errors.New("no hosted zone matches; check the credentials, --zone and the zone filters")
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
		chosen := slices.DeleteFunc(slices.Clone(snap.Zones), func(zone consistency.Zone) bool { return !scope.hasZone(zone.Zone()) })
		for _, zone := range snap.Zones {
			name, id := zone.Zone().Name, zone.Zone().ID
			isKin := func(o consistency.Zone) bool {
				return record.InZone(name, o.Zone().Name) || record.InZone(o.Zone().Name, name)
			}
			if !scope.hasZone(zone.Zone()) && !(scope.mayHaveNameIn(name) && slices.ContainsFunc(chosen, isKin)) {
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

type located struct {
	zone string
	key  record.Key
}

func (z Zones) addRecords(s *survey, zone consistency.Zone, used map[located]bool) {
	for _, name := range slices.Sorted(zone.Names) {
		for _, set := range z.Rules.Records(zone.View, name) {
			e := &entry{zone: zone.Zone(), Set: set, Ownership: z.Rules.Judge(zone.View, set)}
			if zone.Parent() != nil {
				e.parent = zone.Parent().Zone()
			}
			for _, cs := range slices.Concat(e.Deciding, e.Outranked) {
				if !cs.InParent {
					used[located{e.zone.ID, cs.Key}] = true
				}
			}
			for _, cs := range z.Rules.SetsInParent(zone.View, set) {
				used[located{zone.Parent().Zone().ID, cs.Key}] = true
			}
			if z.Filter.Match(name) {
				s.entries = append(s.entries, e)
			}
		}
	}
}

func (s *survey) unownedByName() map[string][]*entry {
	unowned := map[string][]*entry{}
	for _, e := range s.entries {
		if e.State == plan.Unowned {
			unowned[e.Name] = append(unowned[e.Name], e)
		}
	}
	return unowned
}

func (z Zones) addStrays(s *survey, zone consistency.Zone, used map[located]bool, unowned map[string][]*entry) {
	for _, name := range slices.Sorted(zone.Names) {
		for _, set := range zone.At(name) {
			if set.Type != record.TXT {
				continue
			}
			claims, _ := z.Rules.Split(set)
			s.noteOwners(claims)
			if len(claims) == 0 || used[located{zone.Zone().ID, set.Key}] {
				continue
			}
			refers := z.Rules.Refers(name)
			if !slices.ContainsFunc(refers, z.Filter.Match) || slices.ContainsFunc(refers, func(name string) bool { return s.mayBeElsewhere(zone, name, unowned) }) {
				continue
			}
			st := &stray{zone: zone.Zone(), ClaimSet: plan.ClaimSet{Key: set.Key, Claims: claims}}
			if !claim.IsFallback(name) {
				st.resemble(z.Rules, zone.View, unowned)
			}
			s.strays = append(s.strays, st)
		}
	}
}

func (s *survey) noteOwners(claims []claim.Claim) {
	for _, c := range claims {
		if !slices.ContainsFunc(s.owners, func(o claim.Claim) bool { return o.Owner == c.Owner && o.Cluster == c.Cluster }) {
			s.owners = append(s.owners, claim.Claim{Owner: c.Owner, Cluster: c.Cluster})
		}
	}
}

// mayBeElsewhere reports whether a claim of this zone may cover a record of
// another: the in-tree provider looks for a record's claim in all of its zones.
func (s *survey) mayBeElsewhere(zone consistency.Zone, name string, unowned map[string][]*entry) bool {
	child := slices.IndexFunc(s.zones, func(z record.Zone) bool { return z.Name == name })
	_, delegated := record.Find(zone.At(name), record.Key{Name: name, Type: record.NS})
	switch {
	case name != zone.Zone().Name && child >= 0 && s.failures[s.zones[child].ID] != nil, delegated && child < 0:
		return true
	default:
		return slices.ContainsFunc(unowned[name], func(e *entry) bool { return e.zone.ID != zone.Zone().ID })
	}
}

// resemble ties a stray to the records that another naming would have it cover. Given the wrong prefix, every
// claim would pass for an orphan and every record for unowned, and the repairs would destroy the zone's ownership.
func (st *stray) resemble(rules *plan.Rules, v plan.View, unowned map[string][]*entry) {
	for like := range rules.Lookalikes(v, slices.Values([]string{st.Name})) {
		if like.Set.Key != st.Key {
			continue
		}
		if name, value := like.Flag(); st.flags == "" {
			st.flags, st.also = "--"+strings.TrimPrefix(name, "also-")+"="+Quote(value), "--"+name+"="+Quote(value)
		}
		for _, e := range unowned[like.Of.Name] {
			if e.zone == st.zone && e.Key == like.Of {
				e.lookalike = st
			}
		}
	}
	if st.flags == "" && !rules.Naming.Recognises(st.Name) {
		st.flags, st.also = "--txt-prefix=PREFIX", "--also-txt-prefix=PREFIX"
	}
}

// knows reports whether any claim is an owner's, given as OWNER or OWNER/CLUSTER.
func (s *survey) knows(owner string) bool {
	return slices.ContainsFunc(s.owners, func(c claim.Claim) bool { return c.Names(owner) })
}

func (s *survey) unknownOwner(owner, fix string) error {
	if (claim.Claim{Owner: owner}).Unreadable() {
		return errors.New("a claim that is encrypted with a key that we lack has no owner that we could name; give that key as --also-txt-aes-key, and then name the owner that the doctor command shows")
	}
	owners := map[string]bool{}
	for _, c := range s.owners {
		owners[fmt.Sprintf("%q", c.FullOwner())] = true
	}
	known := "there are no claims at all"
	if len(owners) > 0 {
		known = "the owners are " + strings.Join(slices.Sorted(maps.Keys(owners)), ", ")
	}
	return fmt.Errorf("no claim names the owner %q: %s; %s", owner, known, fix)
}

func nothingMatches(p pattern, what string) error {
	return fmt.Errorf("%q matches no %s; give a full name, or a quoted pattern like '*.example.com'", p.text, what)
}

func namesOf(entries []*entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	return names
}

// chosenStrays matches a claim by its own name, or by that of the record that it was for.
func (z Zones) chosenStrays(s *survey, sel Selection) []*stray {
	return slices.DeleteFunc(slices.Clone(s.strays), func(st *stray) bool { return !sel.hasZone(st.zone) || !sel.hasName(z.Rules.Refers(st.Name)...) })
}

func (z Zones) namesOfStrays(strays []*stray) []string {
	var names []string
	for _, st := range strays {
		names = append(names, z.Rules.Refers(st.Name)...)
	}
	return names
}

// chosenBy returns the records of a selection.
func (s *survey) chosenBy(sel Selection) []*entry {
	return keep(s.entries, sel.has)
}

// keep returns the records that pass a test.
func keep(entries []*entry, test func(*entry) bool) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !test(e) })
}
