package provider

import (
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/translate"
)

type place struct{ zone, name string }

type located struct {
	zone string
	key  record.Key
}

// placement is a request, sorted by zone and name.
type placement struct {
	index  index.Cursor
	memory *index.Memory
	checks *health.Table
	wanted *index.Wanted
	// partial is set if some account's zones cannot be listed.
	partial  bool
	requests map[place]*ownership.Request
	// left has the names that an alias of the request points at now, and will not.
	left map[place]bool
	// settled has what needs no task.
	settled []consistency.Result

	// The rest is for the deletion guard.
	limits  guard.Limits
	plain   bool
	deletes map[record.Key]guard.Delete
	// unstamped has the dropped copies that could carry a hold and do not. hasStamp is set if some other carries one that stands.
	unstamped map[located]bool
	hasStamp  bool
	// counted has, for each wanted name, the scopes in which it counts already.
	counted map[string][]guard.Scope
	// hidesHold has the wanted names whose write would leave less sign of a hold: they are new in their zone, or lose a stamp.
	hidesHold map[place]bool
	peaks     map[string]storedPeaks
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

func (p *Provider) place(snap consistency.Snapshot, q *translate.Request) *placement {
	pl := &placement{index: index.Cursor{Index: index.New(p.rules, snap)}, partial: len(snap.Accounts) > 0, requests: map[place]*ownership.Request{}, deletes: map[record.Key]guard.Delete{},
		left: map[place]bool{}, memory: p.memory, checks: p.checkTable(), wanted: p.currentlyWanted(),
		limits: p.limits, plain: p.rules.Plain, unstamped: map[located]bool{}, counted: map[string][]guard.Scope{}, hidesHold: map[place]bool{}, peaks: p.peaksIn(snap)}
	elsewhere := func(key record.Key) bool { return !p.manages(key.Name) || len(pl.index.Enclosing(key.Name)) == 0 }
	for _, o := range q.Invalid {
		if slices.Contains(q.Unwritable, o.Key) && elsewhere(o.Key) {
			o = outsideEveryZone(o.Key)
		}
		pl.settle(record.Zone{}, o)
	}
	for _, key := range q.Unwritable {
		for _, z := range pl.index.Enclosing(key.Name) {
			at := pl.at(z, key.Name)
			at.Refused = append(at.Refused, key)
		}
	}
	for _, w := range q.Wanted {
		if elsewhere(w.Set.Key) {
			pl.settle(record.Zone{}, outsideEveryZone(w.Set.Key))
		} else {
			pl.placeWanted(w)
		}
	}
	for _, key := range q.Drops {
		if elsewhere(key) {
			pl.settle(record.Zone{}, outsideEveryZone(key))
		} else {
			pl.placeDrop(key, q.Resources[key])
		}
	}
	return pl
}

func outsideEveryZone(key record.Key) ownership.Outcome {
	return ownership.Outcome{Key: key, Action: ownership.Defer, Cause: ownership.CauseNoZone, Reason: index.NoZoneReason}
}

func (pl *placement) placeWanted(w translate.Wanted) {
	key := w.Set.Key
	all := pl.index.At(key.Name)
	copies := all.Of(key)
	ours := copies.Ours()
	zones := pl.index.Targets(key, w.OnlyZone, ours)
	if len(zones) == 0 {
		pl.settle(record.Zone{}, outsideEveryZone(key))
		return
	}
	for _, z := range zones {
		if _, isOurs := ours.In(z); !isOurs && pl.partial && index.IsDelegated(z, key) {
			pl.settle(z.Zone(), ownership.Refusal(key, ownership.CauseUnreadable, "its zone may be in an account that cannot be listed"))
			continue
		}
		at := pl.at(z, key.Name)
		if want, err := w.In(z.Zone()); err != nil {
			at.Refused = append(at.Refused, key)
			pl.settle(z.Zone(), ownership.Refusal(key, ownership.CauseInvalid, "%v", err))
		} else {
			c, present := copies.In(z)
			if from, tentative := pl.memory.Confirmable(c); tentative && !time.Now().Before(from) {
				want.Confirms = c.Claim.Revision
			}
			if was := c.Set.Alias; was != nil && was.Zone == z.Zone().ID && (want.Set.Alias == nil || want.Set.Alias.Target != record.Name(was.Target)) {
				pl.left[place{was.Zone, record.Name(was.Target)}] = true
			}
			want.Set.HealthCheck = pl.checks.In(z.Client(), want.Set.HealthCheck)
			want.Paired = want.Set.Alias != nil && pl.wanted.Has(key.OtherFamily())
			want.New = want.New || !present && len(ours) > 0 // the controller knows it from another zone
			at.Put = append(at.Put, want)
			pl.noteWanted(z, key, all)
		}
	}
	// A record that is meant for one zone leaves the others, but only once it is in its own. That is a move, which the guard does not count.
	if _, arrived := ours.In(zones[0]); arrived && w.OnlyZone != "" {
		for _, c := range ours {
			if c.Zone != zones[0] {
				pl.drop(c.Zone, key)
				if at := pl.at(c.Zone, key.Name); len(c.Holds()) > 0 && !c.Edited {
					at.Approved = append(at.Approved, c.Set) // it is wanted again, which ends its hold
				}
			}
		}
	}
}

// placeDrop deletes our copies. Where there is none, the zone's own decision says why.
func (pl *placement) placeDrop(key record.Key, resource string) {
	copies := pl.index.At(key.Name).Of(key)
	ours := copies.Ours()
	for _, c := range ours {
		pl.drop(c.Zone, key)
		pl.noteDrop(c, resource)
	}
	for _, z := range pl.index.Suitable(key) {
		if _, present := copies.In(z); !present || len(ours) == 0 {
			pl.drop(z, key)
		}
	}
}

func (pl *placement) drop(z *consistency.Zone, key record.Key) {
	at := pl.at(z, key.Name)
	at.Drop = append(at.Drop, key)
}
