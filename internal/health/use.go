package health

import (
	"context"
	"errors"
	"fmt"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Use is what a fresh listing of a whole account says of its health checks.
type Use struct {
	// Named has a set that names each check, by the check's id.
	Named map[string]record.Key
	// Denied is why IAM kept some zone from being read, or nil. Sets there may name any check.
	Denied error
}

// FindUse lists every zone of the identity's account, whatever the zone filters.
// Route 53 deletes a check that is in use, and has no call that tells whether one is.
func FindUse(ctx context.Context, client *route53.Client) (Use, error) {
	zones, err := client.Zones(ctx)
	if err != nil {
		return Use{}, err
	}
	use := Use{Named: map[string]record.Key{}}
	for _, zone := range zones {
		for next := new(route53.Cursor); next != nil; {
			page, err := client.List(ctx, zone.ID, *next, route53.PageSize, route53.Background)
			if err != nil {
				err = fmt.Errorf("cannot read zone %s (%s): %w", zone.Name, zone.ID, err)
				if !errors.Is(err, route53.ErrDenied) {
					return Use{}, err
				}
				use.Denied = err
			}
			for _, s := range page.Sets {
				if s.HealthCheck != "" {
					use.Named[s.HealthCheck] = s.Key
				}
			}
			next = page.Next
		}
	}
	return use, nil
}
