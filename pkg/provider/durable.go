package provider

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/transaction"
)

// After a restart the deletion guard knows only what Route 53 has. Other writes could hide the cause of a hold that
// was never stamped, and deletes a peak that was never stored. So those two are written first.

// unstoredPatience is how long other writes wait for them. A zone that takes no write must not stop the others for good.
const unstoredPatience = 5 * time.Minute

// storeFirst writes what the guard needs stored, and waits for that for half of the time that is left. It reports whether there was any.
func (p *Provider) storeFirst(ctx context.Context, pl *placement, resources map[record.Key]string) (bool, error) {
	tasks := append(p.peakTasks(pl.zonesLacking(p.guard.Peaks())), p.tasks(pl.stamps(), func(string) {})...)
	if len(tasks) == 0 || p.opts.DryRun {
		return false, nil
	}
	// What fails is asked again with the rest, and reported then.
	t := &tally{Provider: p, resources: resources, note: func(Problem, bool) {}}
	job, err := p.opts.Store.Replace(tasks, true, func(result consistency.Result) {
		if len(result.Changes) > 0 {
			t.add(result)
		}
	}, func(bool) {})
	if err != nil {
		return false, err
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	select {
	case <-job.Done:
	case <-ctx.Done():
	}
	if p.opts.Stagger != nil {
		p.opts.Stagger("")
	}
	return true, nil
}

// postponeUnsafe takes out of the request what must wait until more is stored.
func (p *Provider) postponeUnsafe(pl *placement, lackingPeaks []record.Zone) {
	const stampLacks = "the new hold is stamped"
	lacksStamp := len(pl.stamps().requests) > 0 && !pl.hasStamp
	if !p.isPatient(!p.opts.DryRun && (lacksStamp || len(lackingPeaks) > 0)) {
		return
	}
	for where, at := range pl.requests {
		postpone := func(key record.Key, unstored string) bool {
			pl.settle(record.Zone{ID: where.zone}, ownership.Refusal(key, ownership.CauseWrite, "it waits, for up to %s, until %s in Route 53", unstoredPatience, unstored))
			return true
		}
		if lacksStamp && pl.hidesHold[where] {
			at.Put = slices.DeleteFunc(at.Put, func(w ownership.Want) bool { return postpone(w.Set.Key, stampLacks) })
			at.Drop = slices.DeleteFunc(at.Drop, func(key record.Key) bool { return at.Holds[key] == "" })
		}
		lacksPeaks := slices.ContainsFunc(lackingPeaks, func(z record.Zone) bool { return z.ID == where.zone })
		at.Drop = slices.DeleteFunc(at.Drop, func(key record.Key) bool {
			return pl.shrinks(at, key) && (lacksStamp && postpone(key, stampLacks) || lacksPeaks && postpone(key, "the deletion guard's peaks are stored"))
		})
	}
}

func (p *Provider) isPatient(unstored bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !unstored {
		p.unstoredSince = time.Time{}
	} else if p.unstoredSince.IsZero() {
		p.unstoredSince = time.Now()
	}
	return unstored && time.Since(p.unstoredSince) < unstoredPatience
}

// zonesLacking returns the zones that lose names, and do not have these peaks.
func (pl *placement) zonesLacking(peaks []string) []record.Zone {
	lacking := map[string]record.Zone{}
	for where, at := range pl.requests {
		stored := pl.peaks[where.zone]
		if len(peaks) > 0 && !slices.Equal(stored.values, peaks) && slices.ContainsFunc(at.Drop, func(key record.Key) bool { return pl.shrinks(at, key) }) {
			lacking[where.zone] = stored.zone
		}
	}
	var zones []record.Zone
	for _, id := range slices.Sorted(maps.Keys(lacking)) {
		zones = append(zones, lacking[id])
	}
	return zones
}

// storedPeaks is our set of peaks in one zone. It has no values if it is not there.
type storedPeaks struct {
	zone   record.Zone
	values []string
}

func (p *Provider) peaksIn(snap consistency.Snapshot) map[string]storedPeaks {
	byZone := map[string]storedPeaks{}
	for _, z := range snap.Zones {
		key := p.rules.PeaksKey(z.Zone())
		s, _ := record.Find(z.At(key.Name), key)
		byZone[z.Zone().ID] = storedPeaks{z.Zone(), slices.Sorted(slices.Values(s.Values))}
	}
	return byZone
}

// peakTasks brings our set of peaks up to date in some zones. With no peak left, that removes it.
func (p *Provider) peakTasks(zones []record.Zone) (tasks []consistency.Task) {
	for _, zone := range zones {
		asked := record.Set{Key: p.rules.PeaksKey(zone), Values: p.guard.Peaks()}
		tasks = append(tasks, consistency.Task{Zone: zone.ID, Name: asked.Name, Keys: []record.Key{asked.Key}, Request: asked.Fingerprint(),
			Decide: func(v ownership.View) ownership.Plan { return p.planPeaks(v, asked.Key) }})
	}
	return tasks
}

// planPeaks keeps the stored peaks that still count, since an earlier read may have missed them.
func (p *Provider) planPeaks(v ownership.View, key record.Key) ownership.Plan {
	stored, _ := record.Find(v.At(key.Name), key)
	s, tx := record.Set{Key: key, TTL: record.DefaultTTL, Values: p.guard.Peaks(stored.Values...)}, transaction.New(v)
	if tx.Write(s); len(tx.Changes()) == 0 {
		return ownership.Plan{}
	}
	outcome := ownership.Outcome{Key: key, Action: ownership.Update, Reason: "it keeps how many names we have had within --deletion-guard-window"}
	if len(s.Values) == 0 {
		outcome.Action, outcome.Reason = ownership.Prune, "no peak of --deletion-guard-window counts any more"
	}
	return ownership.Plan{Changes: tx.Changes(), Outcomes: []ownership.Outcome{outcome}}
}

// spentPeaks returns the zones whose set of peaks can go.
func (p *Provider) spentPeaks(list *listing) (zones []record.Zone) {
	for _, id := range slices.Sorted(maps.Keys(list.peaks)) {
		if stored := list.peaks[id]; len(stored.values) > 0 && len(p.guard.Peaks()) == 0 {
			zones = append(zones, stored.zone)
		}
	}
	return zones
}
