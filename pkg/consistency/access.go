package consistency

import (
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Clients returns the identities, for calls that are about no zone. The caller must not modify them.
func (s *Store) Clients() []*route53.Client { return s.opts.Clients }

// Client returns the identity through which the zone is reached.
func (z Zone) Client() *route53.Client { return z.zone.client }
