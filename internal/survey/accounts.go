package survey

import (
	"cmp"
	"context"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Check is a health check. Its reference is valid if a sidecar made it.
type Check struct {
	route53.HealthCheck
	Ref     health.Reference
	Managed bool
}

// Account is the health checks that one identity sees, or why it sees none.
type Account struct {
	Client *route53.Client
	Checks []Check
	Err    error
}

func ListChecks(ctx context.Context, client *route53.Client) Account {
	listed, err := client.HealthChecks(ctx)
	a := Account{Client: client, Err: err}
	for _, h := range listed {
		ref, managed := health.ParseReference(h.Reference)
		a.Checks = append(a.Checks, Check{h, ref, managed})
	}
	return a
}

// ManagedChecks returns the ids of the checks that sidecars made, in the accounts where one of the records has a check.
func (s *Survey) ManagedChecks(ctx context.Context, records []*Record) (managed map[string]bool, err error) {
	managed, listed := map[string]bool{}, map[*route53.Client]bool{}
	for _, e := range records {
		if client := s.Clients[e.Zone.ID]; e.HealthCheck != "" && !listed[client] {
			a := ListChecks(ctx, client)
			for _, c := range a.Checks {
				managed[c.ID] = c.Managed
			}
			listed[client], err = true, cmp.Or(err, a.Err)
		}
	}
	return managed, err
}

func (a Account) Has(id string) bool {
	return slices.ContainsFunc(a.Checks, func(c Check) bool { return c.ID == id })
}

func (c Check) ByHand() string {
	return "aws route53 delete-health-check --health-check-id " + display.Quote(c.ID)
}

// DoubtAbout says why a check that no set was seen to name may be in use all the same, or returns nil. Zones that
// IAM hides do not matter if the check's maker had our zone filters: it managed none of them.
func (z Zones) DoubtAbout(c Check, use health.Use, s *Survey) error {
	if len(s.Failures) == 0 && c.Ref.HasScope(z.Scope) {
		return nil
	}
	return use.Denied
}
