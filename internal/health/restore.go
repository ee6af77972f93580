package health

import (
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
)

// This file has what it takes to make a deleted check again, as its maker would have.

// Describe is for [journal.Journal.DescribeChecks]. It knows our own checks, and calls nobody.
func (k *Keeper) Describe(id string) *journal.Check {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.accounts {
		if c, ok := a.ours[id]; ok {
			return &journal.Check{URL: c.URL.String(), Reference: c.Reference}
		}
	}
	return nil
}

// HasScope reports whether the check was made under the zone filters of this [Maker.Scope].
func (r Reference) HasScope(scope string) bool { return r.scope == hash(scope, len(r.scope)) }

// IsLike reports whether one sidecar made both checks, for one URL.
func (r Reference) IsLike(o Reference) bool {
	o.Made = r.Made
	return r == o
}
