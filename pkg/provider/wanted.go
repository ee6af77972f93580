package provider

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/ownership"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

// wanted is what the controller last sent to be adjusted. It is one sync old,
// unfiltered, and empty after a restart, so it informs reports and steering but never safety.
type wanted struct {
	names map[string][]WantedRecord
	// digest changes with anything that the listing depends on.
	digest uint64
}

// WantedRecord is a record that the controller asked for.
type WantedRecord struct {
	record.Key
	Resource     string   `json:"resource,omitempty"`
	Pin          string   `json:"pinnedTo,omitempty"`
	TakeOverFrom []string `json:"takeOverFrom,omitempty"`
}

func (w *wanted) add(r WantedRecord) {
	if _, ok := w.find(r.Key); !ok || len(r.TakeOverFrom) > 0 {
		w.remove(r.Key)
		w.names[r.Name] = append(w.names[r.Name], r)
		w.digest += record.Hash([2]string{r.Name, strings.Join(r.TakeOverFrom, ",")})
	}
}

// share uses the previous sync's records at a name if they are the same, so that two syncs do not hold them twice.
func (w *wanted) share(name string, previous *wanted) {
	if old := previous.names[name]; len(old) > 0 && reflect.DeepEqual(old, w.names[name]) {
		w.names[old[0].Name] = slices.Clip(old)
	}
}

func (w *wanted) remove(key record.Key) {
	if records, ok := w.names[key.Name]; ok {
		w.names[key.Name] = without(records, func(r WantedRecord) bool { return r.Key == key })
	}
}

func (w *wanted) find(key record.Key) (WantedRecord, bool) {
	for _, r := range w.names[key.Name] {
		if r.Key == key {
			return r, true
		}
	}
	return WantedRecord{}, false
}

func (w *wanted) has(key record.Key) bool {
	_, ok := w.find(key)
	return ok
}

func (w *wanted) takeOverFrom(name string) []string {
	var owners []string
	for _, r := range w.names[name] {
		owners = append(owners, r.TakeOverFrom...)
	}
	return owners
}

func (p *Provider) currentlyWanted() *wanted {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wanted
}

// noteWanted starts a new sync. If the one before sent no changes, it had none to send.
func (p *Provider) noteWanted(w *wanted, found []Problem) {
	p.mu.Lock()
	quiet, at := !p.applied && !p.adjustedAt.IsZero(), p.adjustedAt
	p.wanted, p.applied, p.adjustedAt = w, false, time.Now()
	p.mu.Unlock()

	p.problems.replace(sourceAudit, found)
	if quiet {
		p.problems.replace(sourceApply, nil)
		p.succeeded("sync", at)
	}
	p.problems.replace(sourceGuard, p.guard.lift(func(key record.Key) bool { return quiet || w.has(key) }))
	if p.memory.forgetTakeOvers(func(name, holder string) bool {
		owner := func(setting string) bool { return setting == holder || strings.HasPrefix(holder, setting+"/") }
		return w.names[name] == nil || !slices.ContainsFunc(p.rules.TakeOverFrom, owner) && !slices.ContainsFunc(w.takeOverFrom(name), owner)
	}) {
		p.dropListing()
	}
}

func (p *Provider) dropListing() {
	p.listMu.Lock()
	defer p.listMu.Unlock()
	p.listed = nil
}

// audit reports the wanted records that are someone else's. The controller
// passes over those in silence, so no apply would ever tell of them.
func (a *adjuster) audit() {
	counts := map[string]int{"ours": 0, "absent": 0, "unowned": 0, "foreign": 0}
	now := time.Now()
	for name, records := range a.wanted.names {
		if !a.manages(name) {
			continue
		}
		copies := a.atlas.copiesAt(name)
		for _, w := range records {
			for _, z := range a.atlas.targets(w.Key, w.Pin, nil) {
				if z.Loaded {
					counts[a.auditIn(z, w, copies, now)]++
				}
			}
		}
	}
	for state, n := range counts {
		a.opts.Metrics.Wanted.WithLabelValues(state).Set(float64(n))
	}
}

func (a *adjuster) auditIn(z *consistency.Zone, w WantedRecord, copies []copyOf, now time.Time) (state string) {
	closed := func(c copyOf) bool {
		return !c.State.Held() && !a.rules.MayTake(c.zone.View, c.set, c.Standing, w.TakeOverFrom, now)
	}
	report := func(cause ownership.Cause, reason string) {
		a.found = append(a.found, Problem{Zone: z.Zone().ID, Key: w.Key, Cause: cause, Reason: reason, Resource: w.Resource})
	}
	if c, ok := inZone(withKey(copies, w.Key), z); ok {
		if c.State.Held() {
			return "ours"
		}
		if closed(c) {
			why := a.rules.Explain(z.View, c.set, c.Standing)
			report(why.Cause, why.Reason)
		}
		if c.State == ownership.Unowned {
			return "unowned"
		}
		return "foreign"
	}
	// The controller creates nothing beside a record that is not its own, if it manages that
	// record's type. We cannot see which types those are, so the rarer ones get a sync's grace.
	for _, c := range copies {
		if c.set.ID == w.ID && closed(c) && (c.set.IsAddress() && w.IsAddress() || a.previous.has(w.Key)) {
			why := a.rules.Explain(c.zone.View, c.set, c.Standing)
			report(ownership.CauseBlocked, "the controller will not create it beside "+c.set.String()+" in zone "+c.zone.Zone().ID+": "+why.Reason)
			break
		}
	}
	return "absent"
}
