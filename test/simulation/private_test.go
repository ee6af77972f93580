package simulation

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

// staysPrivate reports whether a wanted record is to stay out of a public zone: only the
// private one has it, and no claim says that it was sent to both. If it is the cluster's, a notice must say so.
func (w *world) staysPrivate(c *cluster, zone string, k key) bool {
	if zone == private || c.wishes[k.name].onlyZone != "" || w.history[private] == nil {
		return false
	}
	for other := range w.history {
		if _, exists := w.now(other).records[k]; exists != (other == private) {
			return false
		}
	}
	claims := w.now(private).coveringWith(w.now(public), k)
	if len(claims) > 0 && claims[0].both {
		return false
	}
	problems := c.running.sidecar.Provider.Dump(provider.DumpFilter{Summary: true}).Problems
	isNotice := func(p provider.Problem) bool {
		return p.Cause == "notice" && p.Zone == zone && key{plainName(p.Name), p.Type, p.ID} == k
	}
	if c.holds(claims) && claims[0].cluster == c.id && !slices.ContainsFunc(problems, isNotice) {
		w.blame(c.running, unreported, "%s is left out of %s", k, zone)
	}
	return true
}
