package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
)

// checkReported demands a problem at the name, and something in a zone that bears it out.
func (w *world) checkReported(c *cluster, zone string, k key, what string) {
	problems := c.running.sidecar.Provider.Dump(provider.DumpFilter{Summary: true}).Problems
	// Where a weighted set takes one value, a TXT cannot join the untyped claim that has its set.
	if len(w.now(zone).claims[k]) > 0 && slices.ContainsFunc(problems, func(p provider.Problem) bool {
		return plainName(p.Name) == k.name && p.Cause == "rejected" && strings.Contains(p.Reason, "more than one resource record")
	}) {
		w.counts.reported++
		return
	}
	if w.isReportedAsMarked(c, k, problems) {
		w.counts.reported++
		return
	}
	problems = slices.DeleteFunc(problems, func(p provider.Problem) bool {
		return plainName(p.Name) != k.name || !slices.Contains([]string{"foreign", "unowned", "conflict", "blocked", "fight", "policy", "held"}, string(p.Cause))
	})
	// A name that was taken once, and is another's again in whole or in part, is not taken twice.
	fight := slices.ContainsFunc(problems, func(p provider.Problem) bool {
		return p.Cause == "fight" || (p.Cause == "conflict" || p.Cause == "blocked") && slices.Contains(c.running.took, k.name)
	})
	switch {
	case len(problems) == 0:
		w.blame(c.running, unreported, "%s in %s %s", k, zone, what)
	case !w.hasObstacle(c, k, fight):
		w.blame(c.running, unexplained, "%s in %s %s: %s", k, zone, what, problems[0].Reason)
	default:
		w.counts.reported++
	}
}

// hasObstacle reports whether any zone has a record at the name that the cluster cannot have.
func (w *world) hasObstacle(c *cluster, k key, fight bool) bool {
	wish := c.wishes[k.name]
	for zone := range w.history {
		z := w.now(zone)
		if wish.kind == "TXT" && !every(z.claims[key{k.name, "TXT", wish.id}], c.owns) {
			return true // the set that it would share holds another's untyped claim
		}
		for other, r := range z.records {
			claims := z.coveringWith(w.now(public), other)
			if other.name != k.name || c.holds(claims) && claims[0].cluster == c.id && (!isEdited(r, claims) || wish.hasKey(c.spec, other) && slices.Contains(w.zonesOf(wish), zone)) {
				continue
			}
			takeable := len(claims) > 0 && c.mayTake(wish, r, claims, time.Now()) && !fight && (!c.holds(claims) || !isEdited(r, claims)) ||
				len(claims) == 0 && (c.adopt == "always" || c.adopt == "matching" && wish.isMetBy(c.spec, other, r))
			// A record is taken only if it is the wanted one or cannot exist beside it. Another can still be in the way.
			if !takeable || other != k {
				return true
			}
		}
	}
	return false
}
