package provider

import (
	"maps"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// Version 0.2 kept the guard's window in a TXT set of each zone. Such a set counts until it ends, and is then removed.

// peaksIn returns ours, by zone.
func (p *Provider) peaksIn(snap consistency.Snapshot) map[string]record.Set {
	byZone := map[string]record.Set{}
	for _, z := range snap.Zones {
		key := claim.PeaksKey(p.rules.Owner, p.rules.Cluster, z.Zone())
		if s, found := record.Find(z.At(key.Name), key); found {
			byZone[z.Zone().ID] = s
		}
	}
	return byZone
}

// spentPeaks returns the tasks that remove them, once none counts.
func (p *Provider) spentPeaks(list *listing) (tasks []plan.Request) {
	if look(p.guard, func(s *guard.State) bool { return s.HasPeaks(time.Now()) }) {
		return nil
	}
	ask := plan.PeaksRemoval{Of: plan.Owner{ID: p.rules.Owner, Cluster: p.rules.Cluster}}
	for _, zone := range slices.Sorted(maps.Keys(list.peaks)) {
		s := list.peaks[zone]
		tasks = append(tasks, plan.Request{Zone: zone, Name: s.Name, Keys: []record.Key{s.Key}, Ask: ask})
	}
	return tasks
}
