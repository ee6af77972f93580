package simulation

import (
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// staysPrivate reports whether a wanted record rightly stays out of a public zone, and a notice says so. It does if only the
// private zone has it or, where none has, a record that it would succeed, and no claim says that this was sent to both.
func (w *world) staysPrivate(c *cluster, zone string, k key) bool {
	problems := c.running.problems()
	noticed := slices.ContainsFunc(problems, func(p status.Problem) bool {
		return p.Cause == "notice" && p.Zone == zone && key{plainName(p.Name), p.Type, p.ID} == k
	})
	if !noticed || zone == private || c.wishes[k.name].onlyZone != "" || w.history[private] == nil {
		return false
	}
	_, exists := w.now(private).records[k]
	isAddress := func(k key) bool { return slices.Contains([]string{"A", "AAAA", "CNAME"}, k.kind) }
	found := false
	for id := range w.history {
		z := w.now(id)
		for other := range z.records {
			isKin := !exists && other.name == k.name && (other.kind == k.kind || isAddress(other) && isAddress(k))
			claims := z.coveringWith(w.now(public), other)
			isPublished := id != private || len(claims) > 0 && every(claims, func(c claim) bool { return c.both })
			if isPublished && (other == k || isKin && c.holds(claims)) {
				return false
			}
			found = found || !isPublished && (other == k || isKin)
		}
	}
	return found
}
