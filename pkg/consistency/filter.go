package consistency

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// This file chooses the zones to manage, of those that an identity sees.

const (
	// tagsTTL is how long the tags of a zone are believed without asking again.
	tagsTTL = 5 * time.Minute
	// tagsPatience is how old they may get, while asking fails, before that is reported.
	tagsPatience = 3 * tagsTTL
)

// LeftOut is a zone that is not managed.
type LeftOut struct {
	record.Zone
	// Flag is the one that leaves it out. If none does, Service is the AWS service to which it belongs.
	Flag, Service string
}

// catalog is what one listing found.
type catalog struct {
	zones   []route53.ListedZone
	leftOut []LeftOut
	tagsErr error
}

func (c catalog) isSame(o catalog) bool {
	return slices.Equal(c.leftOut, o.leftOut) && sameFailure(c.tagsErr, o.tagsErr) &&
		slices.EqualFunc(c.zones, o.zones, func(a, b route53.ListedZone) bool { return a.ID == b.ID })
}

// tags is those of an identity's zones, by id.
type tags struct {
	byZone map[string]map[string]string
	readAt time.Time
}

// filter fails only if no tags have ever been read. Otherwise the last ones stand, and a new zone waits for its own.
func (s *Store) filter(a *account, zones []route53.ListedZone) (c catalog, err error) {
	leaveOut := func(why func(route53.ListedZone) LeftOut) {
		zones = slices.DeleteFunc(zones, func(z route53.ListedZone) bool {
			out := why(z)
			if out != (LeftOut{}) {
				out.Zone = z.Zone
				c.leftOut = append(c.leftOut, out)
			}
			return out != LeftOut{}
		})
	}
	leaveOut(func(z route53.ListedZone) LeftOut {
		if !s.isFor(a.client, z.Zone) {
			return LeftOut{Flag: "aws-zone-role"}
		}
		return LeftOut{Flag: s.opts.LeftOutBy(z.Zone)}
	})
	if s.opts.AcceptTags != nil {
		c.tagsErr = s.refreshTags(a, zones)
		if c.tagsErr != nil && a.byZone == nil {
			return catalog{}, c.tagsErr
		}
		leaveOut(func(z route53.ListedZone) LeftOut {
			if s.opts.AcceptTags(a.byZone[z.ID]) {
				return LeftOut{}
			}
			return LeftOut{Flag: "aws-zone-tags"}
		})
	}
	leaveOut(func(z route53.ListedZone) LeftOut { return LeftOut{Service: z.Service} })
	c.zones = zones
	return c, nil
}

// refreshTags returns a failure only if it matters.
func (s *Store) refreshTags(a *account, zones []route53.ListedZone) error {
	var ids []string
	for _, z := range zones {
		ids = append(ids, z.ID)
	}
	lacking := slices.ContainsFunc(ids, func(id string) bool { return a.byZone[id] == nil })
	if !lacking && time.Since(a.readAt) < tagsTTL {
		return nil
	}
	byZone, err := a.client.Tags(s.life, ids)
	switch {
	case err == nil:
		a.tags = tags{byZone, time.Now()}
	case !lacking && time.Since(a.readAt) < tagsPatience:
		return nil
	}
	return err
}

// isFor reports whether the identity is the one to use for a zone: its own role if it has one.
func (s *Store) isFor(client *route53.Client, z record.Zone) bool {
	names := func(c *route53.Client) bool {
		return slices.ContainsFunc(c.Only, z.Is)
	}
	return names(client) || len(client.Only) == 0 && !slices.ContainsFunc(s.opts.Clients, names)
}
