package provider

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

var errSkipped = errors.New("the sidecar's --managed-record-types or --exclude-record-types skips its type, " +
	"and the controller's does not; give both the same")

type place struct{ zone, name string }

// placement is a request, sorted by zone and name.
type placement struct {
	index  index.Cursor
	memory *index.Memory
	checks *health.Table
	wanted *index.Wanted
	// partial is set if some account's zones cannot be listed.
	partial bool
	asks    map[place]*plan.Sync
	// settled has what needs no request.
	settled []consistency.Result
}

func (pl *placement) at(z *consistency.Zone, name string) *plan.Sync {
	where := place{z.Zone().ID, name}
	if pl.asks[where] == nil {
		pl.asks[where] = &plan.Sync{}
	}
	return pl.asks[where]
}

func (pl *placement) settle(zone record.Zone, outcomes ...plan.Outcome) {
	pl.settled = append(pl.settled, consistency.Result{Zone: zone, Outcomes: outcomes})
}

func (p *Provider) place(snap consistency.Snapshot, q *translate.Request) *placement {
	pl := &placement{
		index: index.Cursor{Index: index.New(p.rules, snap)}, partial: len(snap.Accounts) > 0,
		memory: p.memory, checks: p.checkTable(), wanted: p.currentlyWanted(),
		asks: map[place]*plan.Sync{},
	}
	// passOver returns the outcome of a record that is none of our business, if it is one.
	passOver := func(key record.Key) (plan.Outcome, bool) {
		if p.skips(key.Type) {
			return plan.Outcome{Key: key, Action: plan.Defer, Cause: plan.CausePolicy, Reason: errSkipped.Error()}, true
		}
		return outsideEveryZone(key), !p.manages(key.Name) || len(pl.index.Enclosing(key.Name)) == 0
	}
	for _, o := range q.Invalid {
		if instead, passed := passOver(o.Key); passed && slices.Contains(q.Unwritable, o.In(o.Zone)) {
			o.Outcome = instead
		}
		pl.settle(record.Zone{ID: o.Zone}, o.Outcome)
	}
	for _, refused := range q.Unwritable {
		for _, z := range pl.index.Enclosing(refused.Name) {
			if refused.Zone == "" || strings.EqualFold(refused.Zone, z.Zone().ID) {
				at := pl.at(z, refused.Name)
				at.Refused = append(at.Refused, refused.Key)
			}
		}
	}
	for _, w := range q.Wanted {
		if o, passed := passOver(w.Set.Key); passed {
			pl.settle(record.Zone{}, o)
		} else {
			p.placeWanted(pl, w)
		}
	}
	for _, at := range q.Drops {
		switch o, passed := passOver(at.Key); {
		case passed:
			pl.settle(record.Zone{}, o)
		case at.Zone != "" || pl.wanted.IsSplit(at.Key):
			pl.placeSplitDrop(at)
		default:
			p.sentToBoth.Remove(at.Key)
			pl.placeDrop(at.Key)
		}
	}
	return pl
}

func outsideEveryZone(key record.Key) plan.Outcome {
	return plan.Outcome{Key: key, Action: plan.Defer, Cause: plan.CauseNoZone, Reason: status.NoZoneReason}
}

func (p *Provider) placeWanted(pl *placement, w translate.Wanted) {
	key := w.Set.Key
	all := pl.index.At(key.Name)
	copies := all.Of(key)
	ours := copies.Ours()
	zones, _ := p.zonesFor(pl.index.Index, key, w, all)
	if len(zones) == 0 {
		pl.settle(record.Zone{}, outsideEveryZone(key))
		return
	}
	if why := unseenPrivate(pl.index.Index, w, zones, all); why != "" {
		for _, z := range zones {
			at := pl.at(z, key.Name)
			at.Refused = append(at.Refused, key)
			pl.settle(z.Zone(), plan.Refusal(key, plan.CauseUnreadable, "%s", why))
		}
		return
	}
	w.Claim.Both = p.noteBoth(pl.index.Index, w, zones, ours)
	for _, z := range zones {
		_, isOurs := ours.In(z)
		if _, delegated := index.Delegation(z, key); delegated && !isOurs && pl.partial {
			pl.settle(z.Zone(), plan.Refusal(key, plan.CauseUnreadable,
				"its zone may be in an account that cannot be listed"))
			continue
		}
		at := pl.at(z, key.Name)
		if want, err := w.In(z.Zone()); err != nil {
			at.Refused = append(at.Refused, key)
			pl.settle(z.Zone(), plan.Refusal(key, plan.CauseInvalid, "%v", err))
		} else {
			c, present := copies.In(z)
			if from, tentative := pl.memory.Confirmable(c); tentative && !time.Now().Before(from) {
				want.Confirms = c.Claim.Revision
			}
			want.Set.HealthCheck = pl.checks.In(z.Client(), want.Set.HealthCheck)
			if asked, ok := pl.wanted.Find(z.Zone().ID, key); ok && len(want.TakeOverFrom) == 0 {
				want.TakeOverFrom = asked.TakeOverFrom // an update does not carry the annotation
			}
			want.Paired = want.Set.Alias != nil && pl.wanted.HasIn(z.Zone().ID, key.OtherFamily())
			want.New = want.New || !present && len(ours) > 0 // the controller knows it from another zone
			at.Put = append(at.Put, want)
		}
	}
	// A record that is meant for one zone leaves the others, but only once it is in its own.
	// The zone of one that was merely found to be private is not its object's
	// choice, and a public copy may have shown up since.
	asked, _ := pl.wanted.Find(w.OnlyZone, key)
	chosen := w.OnlyZone != "" && !w.Split && !pl.wanted.IsUnknown() && !asked.Private && !asked.Split
	if _, arrived := ours.In(zones[0]); arrived && chosen {
		for _, c := range ours {
			if c.Zone != zones[0] {
				pl.leave(c, !ours.AreSplit() || pl.wanted.HomeOf(c) != "")
			}
		}
	}
}

// placeDrop deletes our copies. Where there is none, the zone's own decision says why.
func (pl *placement) placeDrop(key record.Key) {
	copies := pl.index.At(key.Name).Of(key)
	ours := copies.Ours()
	for _, c := range ours {
		pl.drop(c.Zone, key)
	}
	for _, z := range pl.index.Suitable(key) {
		if _, present := copies.In(z); !present || len(ours) == 0 {
			pl.drop(z, key)
		}
	}
}

// drop passes over a record that the request also wants in the zone.
func (pl *placement) drop(z *consistency.Zone, key record.Key) *plan.Sync {
	at := pl.at(z, key.Name)
	if !slices.Contains(at.Keys(), key) && !slices.Contains(at.Refused, key) {
		at.Drop = append(at.Drop, key)
	}
	return at
}

// requests returns one for each name in each zone.
func (pl *placement) requests(newRevision func() string) (requests []plan.Request) {
	revisions := map[string]string{}
	for _, where := range pl.sorted() {
		ask := *pl.asks[where]
		if keys := ask.Keys(); len(keys) > 0 {
			if revisions[where.name] == "" {
				revisions[where.name] = newRevision()
			}
			requests = append(requests, plan.Request{
				Zone: where.zone, Name: where.name, Ask: ask, Keys: keys, Revision: revisions[where.name],
			})
		}
	}
	return requests
}

func (pl *placement) sorted() []place {
	return slices.SortedFunc(maps.Keys(pl.asks), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.zone, b.zone))
	})
}
