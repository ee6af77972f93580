package provider

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/translate"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// This file tells the deletion guard of a request's deletes, and applies its verdict.

// drop is a delete of one of our copies, as the guard and as the planner know it.
type drop struct {
	guard.Delete
	set record.Set
	// shortened is set if the object's name may have been cut to fit in the claim.
	shortened bool
}

// placeJudged places a request as the deletion guard allows.
func (p *Provider) placeJudged(ctx context.Context, q *translate.Request, blind bool) (pl *placement) {
	var drops []drop
	var added, likely []guard.Record
	identified := p.identify(ctx)
	if len(q.Drops) > 0 {
		p.guard.recall(ctx)
	}
	failed := p.ledger.Failed()
	isStoring := p.guard.isStoring(failed)
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		pl = p.place(snap, q)
		if p.rules.Policy == plan.PolicySync {
			drops = p.findDrops(pl, q.Objects)
		}
		if len(drops) > 0 || isStoring {
			added, likely = pl.findAdded(failed)
		}
	})
	if len(drops) > 0 && p.listed.Load() == nil {
		p.list(nil) // shows the guard what is stored
	}
	sync := guard.Sync{Deletes: p.giveReasons(ctx, drops, pl.wanted, blind), Added: likely, Now: time.Now()}
	for i, d := range sync.Deletes {
		if !identified && d.Reason != guard.Replaced {
			sync.Deletes[i].Reason = guard.Awaited
		}
	}
	var verdict guard.Verdict
	p.opts.Store.Read(func(snap consistency.Snapshot) {
		sync.Ours = p.deletable(snap, pl.wanted)
		verdict = p.guard.check(sync, blind)
	})
	p.guard.store(ctx, verdict.Begun)
	p.obey(pl, drops, verdict)
	if p.guard.isStoring(failed) {
		pl.postpone(added)
	}
	return pl
}

// findDrops returns the drops that could be made, by record and zone. It takes out those of records that
// another cluster with our owner id may want, which the controller asks for in every sync.
func (p *Provider) findDrops(pl *placement, objects translate.Objects) (drops []drop) {
	for _, where := range pl.sorted() {
		at := pl.asks[where]
		at.Drop = slices.DeleteFunc(at.Drop, func(key record.Key) bool {
			c, exists := pl.copyAt(where.zone, key)
			if exists && p.rules.PredatesAutoID(c.Ownership) && p.guard.awaitsStamp(key.In(where.zone)) {
				c.State = plan.Ours // an earlier release has held it, and was ended before it could say so in the claim
			}
			if !exists || !c.IsOurs() || c.IsPinned() || c.IsProtected() ||
				c.State == plan.Unstamped && !at.Replaces(key) {
				at.Unjudged = append(at.Unjudged, key)
				return exists && p.rules.NeverWanted(c.Ownership)
			}
			d := drop{set: c.Set, shortened: c.Claim.MayBeShortened()}
			d.Record = recordOf(c)
			d.Stamps = c.Holds()
			d.Uncounted = !c.IsDeletable()
			d.Object = cmp.Or(d.Object, objects.Of(where.zone, key))
			if c.Edited {
				d.Edit, d.Revision = c.Set.Digest(), c.Claim.Revision
			}
			if at.Replaces(key) {
				d.Reason = guard.Replaced
			}
			if !c.Claim.Released.IsZero() {
				at.Unjudged = append(at.Unjudged, key)
			}
			drops = append(drops, d)
			return false
		})
	}
	slices.SortStableFunc(drops, func(a, b drop) int { return a.Key.Compare(b.Key) })
	return drops
}

func (pl *placement) copyAt(zone string, key record.Key) (index.Copy, bool) {
	for _, c := range pl.index.At(key.Name).Of(key) {
		if c.ZoneID() == zone {
			return c, true
		}
	}
	return index.Copy{}, false
}

func recordOf(c index.Copy) guard.Record {
	return guard.Record{Place: c.Set.In(c.ZoneID()), Object: c.Claim.Resource}
}

// findAdded returns the records that a request gives us, and those of them that are
// likely to count. One whose last write failed may well fail again.
func (pl *placement) findAdded(failed []status.Problem) (added, likely []guard.Record) {
	failing := map[record.Key]bool{}
	for _, f := range failed {
		failing[f.Key] = true
	}
	for _, where := range pl.sorted() {
		for _, w := range pl.asks[where].Put {
			if c, exists := pl.copyAt(where.zone, w.Set.Key); exists && c.IsDeletable() {
				continue
			}
			r := guard.Record{Place: w.Set.In(where.zone), Object: w.Claim.Resource}
			added = append(added, r)
			if !failing[r.Key] && !w.Claim.Protected {
				likely = append(likely, r)
			}
		}
	}
	return added, likely
}

// deletable yields our records that could be deleted. Without claims, only the controller knows which those are.
func (p *Provider) deletable(snap consistency.Snapshot, wanted *index.Wanted) func(func(guard.Record) bool) {
	return func(yield func(guard.Record) bool) {
		for i := range snap.Zones {
			z := &snap.Zones[i]
			for name := range z.Names {
				for _, s := range p.rules.Records(z.View, name) {
					c := index.Copy{Zone: z, Set: s, Ownership: p.rules.Judge(z.View, s)}
					if !c.IsDeletable() || c.IsPinned() || c.IsProtected() || p.skips(s.Type) || !p.manages(name) {
						continue
					}
					r := recordOf(c)
					if p.rules.Plain {
						w, isWanted := wanted.Find(r.Zone, s.Key)
						r.Object = w.Resource
						if !isWanted {
							continue
						}
					}
					if !yield(r) {
						return
					}
				}
			}
		}
	}
}

// obey turns each held delete into a stamp where that is lacking, and takes it out elsewhere.
func (p *Provider) obey(pl *placement, drops []drop, v guard.Verdict) {
	for _, d := range drops {
		at := pl.asks[place{d.Zone, d.Name}]
		id, held := v.Held[d.Place]
		switch {
		case v.Awaited[d.Place]:
			pl.settle(record.Zone{ID: d.Zone}, plan.Outcome{Key: d.Key, Action: plan.Defer, Cause: plan.CauseQueued,
				Reason: "its delete waits until Kubernetes says what has become of its object; if that lasts, " +
					"the log has the cause"})
		case !held && d.Edit != "":
			at.Approved = append(at.Approved, d.set)
			continue
		case !held:
			at.ApprovedHolds = append(at.ApprovedHolds, d.Stamps...)
			continue
		case id != "" && !slices.Contains(d.Stamps, id) && !p.rules.Plain:
			at.Stamps = append(at.Stamps, plan.Stamp{Key: d.Key, Hold: id})
			at.ApprovedHolds = append(at.ApprovedHolds, d.Stamps...)
			continue
		}
		at.Drop = slices.DeleteFunc(at.Drop, func(key record.Key) bool { return key == d.Key })
	}
}
