package preflight

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// This file checks the rights that need no write, and finds the zone as the sidecar would.

// otherZonesRead keeps a run short in an account with many zones.
const otherZonesRead = 50

// identity is a client, and the answer to its last request.
type identity struct {
	client  *route53.Client
	witness *route53.Witness
}

// seenZone is a zone, and the identity that the sidecar would use for it.
type seenZone struct {
	record.Zone
	identity
	// managed is set if the zone passes every filter.
	managed bool
}

var (
	assumeRole = Check{Name: "assume-role", Kind: Right, About: "each role can be assumed",
		Fix: "allow sts:AssumeRole in the caller's policy and in the role's trust policy, " +
			"with sts:TagSession under EKS Pod Identity, " +
			"and check --aws-assume-role-external-id"}
	listZones = Check{Name: "list-zones", Kind: Right, About: "each identity may list zones",
		Fix: `allow route53:ListHostedZones on "*", for the caller and for each role`}
	zoneRoles = Check{Name: "zone-roles", Kind: Right, About: "each --aws-zone-role sees its zone",
		Fix: "give --aws-zone-role a role in the account that has the zone"}
	listTags = Check{Name: "list-tags", Kind: Right, About: "the tags of zones may be read",
		Fix: "allow route53:ListTagsForResources on every zone that passes the other filters"}
	listSets = Check{Name: "list-sets", Kind: Right, About: "each managed zone may be read",
		Fix: "allow route53:ListResourceRecordSets on the zone, " +
			"or leave it out with --zone-id-filter or --domain-filter"}
)

func (r *run) connect(ctx context.Context) ([]identity, error) {
	accesses, err := r.AWS.Accesses()
	if err != nil {
		return nil, err
	}
	connect := r.Connect
	if connect == nil {
		connect = route53.Connect
	}
	var all []identity
	pacers, counters := map[string]*route53.Pacer{}, metrics.New()
	for _, access := range accesses {
		api, err := connect(ctx, access.Identity)
		if err != nil {
			return nil, err
		}
		if pacers[access.Account()] == nil {
			pacers[access.Account()] = route53.NewPacer(r.AWS.AWSRequestsPerSecond,
				r.AWS.AWSChangesPerSecond, rand.Float64)
		}
		witness := &route53.Witness{API: api}
		all = append(all, identity{witness: witness, client: &route53.Client{
			Name: access.String(), Only: access.Only, API: witness, Pacer: pacers[access.Account()],
			ReadAttempts: r.AWS.AWSAPIRetries, Metrics: counters,
		}})
	}
	return all, nil
}

// checkReading sets the zone and its identity, and reports whether the zone can be read.
func (r *run) checkReading(ctx context.Context) (bool, error) {
	identities, err := r.connect(ctx)
	if err != nil {
		return false, err
	}
	r.identities = identities
	var zones []seenZone
	for _, id := range identities {
		seen, err := r.zonesOf(ctx, id, identities)
		if err != nil {
			return false, fmt.Errorf("cannot list the hosted zones with %s: %w", id.client.Name, err)
		}
		for _, z := range seen {
			if !slices.ContainsFunc(zones, func(o seenZone) bool { return o.ID == z.ID }) {
				zones = append(zones, z)
			}
		}
	}
	if !slices.ContainsFunc(zones, func(z seenZone) bool { return z.Is(r.Zone) }) && r.report.has(Failed) {
		return false, nil // the denial is why
	}
	target, err := r.chooseZone(zones)
	if err != nil {
		return false, err
	}
	r.zone, r.identity = target.Zone, target.identity
	readable, err := r.read(ctx, target)
	if err != nil {
		return false, err
	}
	return readable, r.readOthers(ctx,
		slices.DeleteFunc(zones, func(z seenZone) bool { return !z.managed || z.ID == target.ID }))
}

// zonesOf returns the zones that the sidecar would reach with one of its
// identities. A denial is a failed check, and no error.
func (r *run) zonesOf(ctx context.Context, id identity, all []identity) ([]seenZone, error) {
	listed, err := id.client.Zones(ctx)
	switch answer := id.witness.Last; {
	case answer.RoleDenied:
		r.report.add(assumeRole.denied(id, err))
		return nil, nil
	case err != nil && !answer.Denied:
		return nil, err
	case r.AWS.AWSAssumeRole != "" || len(id.client.Only) > 0:
		r.report.add(assumeRole.passed())
	}
	if err != nil {
		r.report.add(listZones.denied(id, err))
		return nil, nil
	}
	r.report.add(listZones.passed())
	for _, name := range id.client.Only {
		if slices.ContainsFunc(listed, func(z route53.ListedZone) bool { return z.Is(name) }) {
			r.report.add(zoneRoles.passed())
		} else {
			r.report.add(zoneRoles.failed("a role does not list its zone", id.client.Name+" lists no zone "+name))
		}
	}
	var zones []seenZone
	for _, z := range listed {
		isFor := func(id identity) bool { return slices.ContainsFunc(id.client.Only, z.Is) }
		if isFor(id) || len(id.client.Only) == 0 && !slices.ContainsFunc(all, isFor) {
			zones = append(zones, seenZone{z.Zone, id, r.Zones.LeftOutBy(r.filter, z.Zone) == "" && z.Service == ""})
		}
	}
	return r.filterByTags(ctx, id, zones)
}

func (r *run) filterByTags(ctx context.Context, id identity, zones []seenZone) ([]seenZone, error) {
	var ids []string
	for _, z := range zones {
		if z.managed {
			ids = append(ids, z.ID)
		}
	}
	if len(r.Zones.AWSZoneTags) == 0 || len(ids) == 0 {
		return zones, nil
	}
	tags, err := id.client.Tags(ctx, ids)
	switch {
	case id.witness.Last.Denied:
		r.report.add(listTags.denied(id, err))
		return nil, nil
	case err != nil:
		return nil, err
	}
	r.report.add(listTags.passed())
	for i, z := range zones {
		zones[i].managed = z.managed && r.Zones.AcceptsTags(tags[z.ID])
	}
	return zones, nil
}

func (r *run) chooseZone(zones []seenZone) (seenZone, error) {
	named := slices.DeleteFunc(slices.Clone(zones), func(z seenZone) bool { return !z.Is(r.Zone) })
	if len(named) == 0 {
		return seenZone{}, fmt.Errorf("no hosted zone has the id or name %q; check --zone, "+
			"and that the credentials are for its account", r.Zone)
	}
	named = slices.DeleteFunc(named, func(z seenZone) bool { return !z.managed })
	switch len(named) {
	case 0:
		return seenZone{}, fmt.Errorf("the zone %q is left out by --domain-filter, "+
			"--zone-id-filter or another zone flag; choose a zone that the sidecar manages", r.Zone)
	case 1:
		return named[0], nil
	}
	var ids []string
	for _, z := range named {
		ids = append(ids, z.ID)
	}
	return seenZone{}, errors.New("several zones are named " + named[0].Name +
		"; give --zone one of their ids: " + strings.Join(ids, ", "))
}

func (r *run) readOthers(ctx context.Context, zones []seenZone) error {
	if len(zones) > otherZonesRead {
		check := listSets.passed()
		check.Details = []string{fmt.Sprintf("only the first %d of the other zones were tried", otherZonesRead)}
		r.report.add(check)
	}
	for _, z := range zones[:min(len(zones), otherZonesRead)] {
		if _, err := r.read(ctx, z); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) read(ctx context.Context, z seenZone) (bool, error) {
	_, err := z.client.List(ctx, z.ID, route53.Cursor{}, 1, route53.Urgent)
	if err == nil {
		r.report.add(listSets.passed())
		return true, nil
	}
	err = fmt.Errorf("cannot read the zone %s (%s): %w", z.Name, z.ID, err)
	if !z.witness.Last.Denied {
		return false, err
	}
	r.report.add(listSets.denied(z.identity, err))
	return false, nil
}
