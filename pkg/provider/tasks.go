package provider

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// tasks returns one task for each name in each zone. An in-zone alias comes after its target.
func (p *Provider) tasks(pl *placement, surprised func(zone string)) []consistency.Task {
	depths := map[place]int{}
	for where := range pl.requests {
		depths[where] = pl.aliasDepth(where, 0)
	}
	var tasks []consistency.Task
	revisions := map[string]string{}
	for _, where := range slices.SortedFunc(maps.Keys(pl.requests), func(a, b place) int {
		return cmp.Or(cmp.Compare(depths[a], depths[b]), cmp.Compare(a.name, b.name), cmp.Compare(a.zone, b.zone))
	}) {
		q := *pl.requests[where]
		if revisions[where.name] == "" {
			revisions[where.name] = p.rules.Revision()
		}
		q.Revision = revisions[where.name]
		task := consistency.Task{Zone: where.zone, Name: where.name, Keys: slices.Clone(q.Drop), Last: pl.left[where] && len(q.Put) == 0}
		for _, key := range q.Drop {
			task.Request += record.Hash([2]any{key, q.Holds[key]})
		}
		for _, w := range q.Put {
			task.Request, task.Keys = task.Request+w.Set.Fingerprint(), append(task.Keys, w.Set.Key)
			task.Request += record.Hash(w.Claim.Protected)
		}
		var watch index.Surprise
		task.Decide = func(v plan.View) plan.Plan {
			if watch.Look(p.rules, v, where.name); watch.Happened() {
				surprised(where.zone)
			}
			q.Now = time.Now()
			return p.rules.Decide(v, where.name, q)
		}
		if len(task.Keys) > 0 {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

func (pl *placement) aliasDepth(where place, depth int) int {
	const deepest = 8 // also ends a loop
	if at := pl.requests[where]; at != nil && depth < deepest {
		for _, w := range at.Put {
			if alias := w.Set.Alias; alias != nil && alias.Zone == where.zone {
				return pl.aliasDepth(place{where.zone, alias.Target}, depth+1)
			}
		}
	}
	return depth
}
