package route53sim

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	maxZonesPage   = 100
	maxZones       = 500
	maxTagLookups  = 10
	staleCountTime = time.Minute
)

func (s *Sim) describe(z *zone, f Fault) types.HostedZone {
	if s.readings.StaleRecordCount {
		f.LagTime = max(f.LagTime, staleCountTime)
	}
	var linked *types.LinkedService
	if z.service != "" {
		linked = &types.LinkedService{ServicePrincipal: new(z.service)}
	}
	return types.HostedZone{
		LinkedService: linked,
		Id:            new("/hostedzone/" + z.id), Name: new(z.name), CallerReference: new(z.reference),
		Config:                 &types.HostedZoneConfig{PrivateZone: z.private, HostedZoneTier: types.HostedZoneTierStandard},
		ResourceRecordSetCount: new(int64(z.behind(f.Lag, f.LagTime).Len())),
	}
}

func delegation(z *zone) *types.DelegationSet {
	if z.private {
		return nil
	}
	return &types.DelegationSet{NameServers: slices.Clone(nameServers)}
}

// zonesOf returns the zones of an actor's account, ordered by id.
func (s *Sim) zonesOf(actor string) (zones []*zone) {
	for _, z := range s.zones {
		if z.account == s.accounts[actor] {
			zones = append(zones, z)
		}
	}
	slices.SortFunc(zones, func(a, b *zone) int { return cmp.Compare(a.id, b.id) })
	return zones
}

// ListHostedZones returns one page of the account's zones.
func (c *Client) ListHostedZones(ctx context.Context, in *route53.ListHostedZonesInput, _ ...func(*route53.Options)) (*route53.ListHostedZonesOutput, error) {
	s := c.sim
	in = cmp.Or(in, &route53.ListHostedZonesInput{})
	return serve(ctx, s, Call{Actor: c.actor, Op: OpListZones}, func(f Fault) (*route53.ListHostedZonesOutput, error) {
		asked, err := itemsAsked(in.MaxItems, maxZonesPage)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		out := &route53.ListHostedZonesOutput{Marker: copyOf(in.Marker), MaxItems: new(int32(asked))}
		for _, z := range s.zonesOf(c.actor) {
			if z.id < aws.ToString(in.Marker) || in.HostedZoneType == types.HostedZoneTypePrivateHostedZone && !z.private {
				continue
			}
			if len(out.HostedZones) == f.pageSize(asked) {
				out.IsTruncated, out.NextMarker = true, new(z.id)
				break
			}
			out.HostedZones = append(out.HostedZones, s.describe(z, f))
		}
		return out, nil
	})
}

// GetHostedZone describes one zone.
func (c *Client) GetHostedZone(ctx context.Context, in *route53.GetHostedZoneInput, _ ...func(*route53.Options)) (*route53.GetHostedZoneOutput, error) {
	s := c.sim
	call := Call{Actor: c.actor, Op: OpGetZone, ZoneID: bareID(aws.ToString(in.Id))}
	return serve(ctx, s, call, func(f Fault) (*route53.GetHostedZoneOutput, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		z, err := s.zoneFor(c.actor, call.ZoneID)
		if err != nil {
			return nil, err
		}
		return &route53.GetHostedZoneOutput{HostedZone: new(s.describe(z, f)), DelegationSet: delegation(z)}, nil
	})
}

// CreateHostedZone adds a zone to the actor's account.
func (c *Client) CreateHostedZone(ctx context.Context, in *route53.CreateHostedZoneInput, _ ...func(*route53.Options)) (*route53.CreateHostedZoneOutput, error) {
	return serve(ctx, c.sim, Call{Actor: c.actor, Op: OpCreateZone}, func(Fault) (*route53.CreateHostedZoneOutput, error) {
		out, err := c.createZone(in)
		if err == nil {
			out.ChangeInfo = c.sim.newChange()
		}
		return out, err
	})
}

// createZone's error wording is invented.
func (c *Client) createZone(in *route53.CreateHostedZoneInput) (*route53.CreateHostedZoneOutput, error) {
	s := c.sim
	s.mu.Lock()
	defer s.mu.Unlock()
	name, reference, zones := aws.ToString(in.Name), aws.ToString(in.CallerReference), s.zonesOf(c.actor)
	switch {
	case nameProblem(name) != "":
		return nil, &types.InvalidDomainName{Message: new(nameProblem(name))}
	case reference == "":
		return nil, schemaFault("CallerReference")
	case slices.ContainsFunc(zones, func(z *zone) bool { return z.reference == reference }):
		return nil, &types.HostedZoneAlreadyExists{Message: new("A hosted zone has already been created with the caller reference " + reference)}
	case len(zones) >= maxZones:
		return nil, &types.TooManyHostedZones{Message: new("Exceeded limit MAX_HOSTED_ZONES_BY_OWNER")}
	}
	z := s.addZone(name, Account(s.accounts[c.actor]))
	z.reference, z.private = reference, in.VPC != nil || in.HostedZoneConfig != nil && in.HostedZoneConfig.PrivateZone
	return &route53.CreateHostedZoneOutput{
		HostedZone: new(s.describe(z, Fault{})), DelegationSet: delegation(z), Location: new(apiRoot + "/hostedzone/" + z.id),
	}, nil
}

// ListTagsForResources returns the tags of one to ten zones. Like AWS, it rejects
// an id that still has its "/hostedzone/".
func (c *Client) ListTagsForResources(ctx context.Context, in *route53.ListTagsForResourcesInput, _ ...func(*route53.Options)) (*route53.ListTagsForResourcesOutput, error) {
	s := c.sim
	return serve(ctx, s, Call{Actor: c.actor, Op: OpListTags, TaggedZones: in.ResourceIds}, func(Fault) (*route53.ListTagsForResourcesOutput, error) {
		if in.ResourceType != types.TagResourceTypeHostedzone {
			return nil, schemaFault("ResourceType")
		}
		if n := len(in.ResourceIds); n < 1 || n > maxTagLookups {
			return nil, schemaFault("ResourceIds")
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		out := &route53.ListTagsForResourcesOutput{}
		for _, id := range in.ResourceIds {
			if strings.Contains(id, "/") {
				return nil, schemaFault("ResourceId")
			}
			z, err := s.zoneFor(c.actor, id)
			if err != nil {
				return nil, err
			}
			set := types.ResourceTagSet{ResourceId: &id, ResourceType: in.ResourceType}
			for _, tag := range z.tags {
				set.Tags = append(set.Tags, types.Tag{Key: copyOf(tag.Key), Value: copyOf(tag.Value)})
			}
			out.ResourceTagSets = append(out.ResourceTagSets, set)
		}
		return out, nil
	})
}
