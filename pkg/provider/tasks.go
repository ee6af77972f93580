package provider

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

type place struct{ zone, name string }

// placement is a request, sorted by zone and name.
type placement struct {
	atlas atlas
	// partial is set if some account's zones cannot be listed.
	partial  bool
	requests map[place]*ownership.Request
	// settled holds what needs no task.
	settled []consistency.Result
	// deletes holds the drops that the deletion guard counts.
	deletes map[record.Key]bool
}

func (pl *placement) at(z *consistency.Zone, name string) *ownership.Request {
	where := place{z.Zone().ID, name}
	if pl.requests[where] == nil {
		pl.requests[where] = &ownership.Request{}
	}
	return pl.requests[where]
}

func (pl *placement) settle(zone record.Zone, outcomes ...ownership.Outcome) {
	pl.settled = append(pl.settled, consistency.Result{Zone: zone, Outcomes: outcomes})
}

func (p *Provider) place(snap consistency.Snapshot, q *request) *placement {
	pl := &placement{atlas: p.atlasOf(snap), partial: len(snap.Accounts) > 0, requests: map[place]*ownership.Request{}, deletes: map[record.Key]bool{}}
	elsewhere := func(key record.Key) bool { return !p.manages(key.Name) || len(pl.atlas.enclosing(key.Name)) == 0 }
	for _, o := range q.invalid {
		if slices.Contains(q.unwritable, o.Key) && elsewhere(o.Key) {
			o = outsideEveryZone(o.Key)
		}
		pl.settle(record.Zone{}, o)
	}
	for _, key := range q.unwritable {
		for _, z := range pl.atlas.enclosing(key.Name) {
			at := pl.at(z, key.Name)
			at.Refused = append(at.Refused, key)
		}
	}
	for _, w := range q.wishes {
		if elsewhere(w.Set.Key) {
			pl.settle(record.Zone{}, outsideEveryZone(w.Set.Key))
		} else {
			pl.placeWish(w)
		}
	}
	for _, key := range q.drops {
		if elsewhere(key) {
			pl.settle(record.Zone{}, outsideEveryZone(key))
		} else {
			pl.placeDrop(key)
		}
	}
	return pl
}

func outsideEveryZone(key record.Key) ownership.Outcome {
	return ownership.Outcome{Key: key, Action: ownership.Defer, Cause: ownership.CauseNoZone,
		Reason: "no managed zone is meant to hold it; check the zone filters and aws-hosted-zone-id, or set --domain-filter on the controller"}
}

func (pl *placement) placeWish(w wish) {
	key := w.Set.Key
	copies := withKey(pl.atlas.copiesAt(key.Name), key)
	ours := held(copies)
	zones := pl.atlas.targets(key, w.pin, ours)
	if len(zones) == 0 {
		pl.settle(record.Zone{}, outsideEveryZone(key))
		return
	}
	for _, z := range zones {
		if _, held := inZone(ours, z); !held && pl.partial && isDelegated(z, key) {
			pl.settle(z.Zone(), ownership.Refusal(key, ownership.CauseUnreadable, "its zone may be in an account that cannot be listed"))
			continue
		}
		at := pl.at(z, key.Name)
		if want, err := w.in(z.Zone()); err != nil {
			at.Refused = append(at.Refused, key)
			pl.settle(z.Zone(), ownership.Refusal(key, ownership.CauseInvalid, "%v", err))
		} else {
			_, present := inZone(copies, z)
			want.New = want.New || !present && len(ours) > 0 // the controller knows it from another zone
			at.Put = append(at.Put, want)
		}
	}
	// A pinned record leaves the other zones, but only once it is in its own. That is a move, which the guard does not count.
	if _, arrived := inZone(ours, zones[0]); arrived && w.pin != "" {
		for _, c := range ours {
			if c.zone != zones[0] {
				pl.drop(c.zone, key)
			}
		}
	}
}

// placeDrop deletes our copies. Where there is none, the zone's own decision says why.
func (pl *placement) placeDrop(key record.Key) {
	copies := withKey(pl.atlas.copiesAt(key.Name), key)
	ours := held(copies)
	for _, c := range ours {
		if pl.drop(c.zone, key); c.isDeletable() && !pl.at(c.zone, key.Name).Replaces(key) {
			pl.deletes[key] = true
		}
	}
	for _, z := range pl.atlas.suitable(key) {
		if _, present := inZone(copies, z); !present || len(ours) == 0 {
			pl.drop(z, key)
		}
	}
}

func (pl *placement) drop(z *consistency.Zone, key record.Key) {
	at := pl.at(z, key.Name)
	at.Drop = append(at.Drop, key)
}

// withhold takes held deletes out of every zone's request.
func (pl *placement) withhold(keys map[record.Key]bool) {
	for _, at := range pl.requests {
		at.Drop = slices.DeleteFunc(at.Drop, func(key record.Key) bool { return keys[key] })
	}
}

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
		task := consistency.Task{Zone: where.zone, Name: where.name, Keys: slices.Clone(q.Drop)}
		for _, key := range q.Drop {
			task.Request += record.Hash(key)
		}
		for _, w := range q.Put {
			task.Request, task.Keys = task.Request+w.Set.Fingerprint(), append(task.Keys, w.Set.Key)
		}
		var watch surprise
		task.Decide = func(v ownership.View) ownership.Plan {
			if watch.look(p.rules, v, where.name); watch.happened {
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
