package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

// LostAction is that of a journal's entry which says that another owner has taken a record. Nothing was written.
const LostAction = "lost"

// owned is the records that we have in one zone, as hashes of their keys. Of a zone
// that only the journal tells of, the name is not known.
type owned struct {
	zone record.Zone
	keys map[uint64]struct{}
}

func (o owned) add(key record.Key) { o.keys[record.Hash(key)] = struct{}{} }

func (o owned) has(key record.Key) bool {
	_, ok := o.keys[record.Hash(key)]
	return ok
}

// Losses knows what the zones alone cannot show: which records were ours, and
// have since been taken, deleted, or gone with their zone. It is safe for concurrent use.
type Losses struct {
	mu      sync.Mutex
	owned   map[string]owned
	taken   map[record.Place]time.Time
	deleted map[record.Place]deletion
}

type deletion struct {
	at     time.Time
	object string
}

// NewLosses returns one that knows of no record.
func NewLosses() *Losses {
	return &Losses{owned: map[string]owned{}, taken: map[record.Place]time.Time{}, deleted: map[record.Place]deletion{}}
}

// Note takes in a change that has landed, or a journal's entry. isOurs says whether it left the record ours.
func (l *Losses) Note(e journal.Entry, isOurs bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := e.In(e.Zone)
	if e.Action == LostAction {
		l.taken[at] = e.Time
	}
	if e.Old == nil && e.New == nil {
		return
	}
	delete(l.taken, at)
	delete(l.deleted, at)
	if e.New == nil && e.By == journal.BySidecar && !plan.IsSuperseded(e.Reason) {
		l.deleted[at] = deletion{e.Time, e.Object}
	}
	if l.owned[e.Zone].keys == nil {
		l.owned[e.Zone] = owned{keys: map[uint64]struct{}{}}
	}
	if e.New != nil && isOurs {
		l.owned[e.Zone].add(e.Key)
	} else {
		delete(l.owned[e.Zone].keys, record.Hash(e.Key))
	}
}

// Loss is a record that another owner has just been seen to have taken.
type Loss struct {
	Problem
	To string
}

// Review gives each difference of an audit that is a loss that cause. It returns
// the losses that are new, and a problem for each zone that has gone.
func (l *Losses) Review(audit Audit, c Comparison) (fresh []Loss, gone []Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := map[record.Place]time.Time{}
	for i := range audit.Differences {
		d := &audit.Differences[i]
		at := d.In(d.Zone)
		delete(l.deleted, at) // it is wanted, or has been put back
		if d.owner == "" {
			continue
		}
		when, known := l.taken[at]
		if !known && l.owned[d.Zone].has(d.Key) {
			when, fresh = c.Now, append(fresh, Loss{d.Problem, d.owner})
		}
		if !when.IsZero() {
			taken[at] = when
			d.Cause = plan.CauseLost
			d.Reason = fmt.Sprintf("it was ours until %s, when we found that %s had taken it; "+
				"if that was meant, remove the host from its object here, and if not, "+
				"end the take-over there and run `webhook transfer --from=%s %s`",
				display.TimeText(when), d.owner, display.Quote(d.owner), display.Literal(d.Name))
		}
	}
	maps.DeleteFunc(l.taken, func(at record.Place, _ time.Time) bool { return audit.owned[at.Zone].keys != nil })
	maps.Copy(l.taken, taken)
	maps.Copy(l.owned, audit.owned)
	maps.DeleteFunc(l.deleted, func(_ record.Place, d deletion) bool { return c.Now.Sub(d.at) > lately })
	return fresh, l.goneZones(c)
}

// goneZones forgets a zone once none of the records that we had there is wanted, or each has another like it.
func (l *Losses) goneZones(c Comparison) (gone []Problem) {
	ix := index.New(c.Rules, c.Zones)
	for id, had := range l.owned {
		if !ix.IsComplete() || slices.ContainsFunc(c.Zones.Zones, func(z consistency.Zone) bool { return z.Zone().ID == id }) {
			continue
		}
		leftOut := slices.IndexFunc(c.Zones.LeftOut, func(z consistency.LeftOut) bool { return z.ID == id })
		homeless := had.countHomeless(ix, c)
		if homeless == 0 || leftOut >= 0 && had.zone.ID == "" { // the filters were changed for this start
			delete(l.owned, id)
			continue
		}
		fix := "make it again, and the records return, or " + checkAccount
		if leftOut >= 0 {
			fix = whyLeftOut(c.Zones.LeftOut[leftOut])
		}
		gone = append(gone, Problem{Zone: id, Cause: plan.CauseZoneMissing, Reason: fmt.Sprintf(
			"the zone %s has gone, with %s still wanted; %s", cmp.Or(display.ZoneName(had.zone), id),
			display.Count(homeless, "record of ours that is", "records of ours that are"), fix)})
	}
	return gone
}

func (o owned) countHomeless(ix index.Index, c Comparison) (n int) {
	isLike := func(z *consistency.Zone) bool { return o.zone.ID == "" || z.Zone().Private == o.zone.Private }
	for name := range c.Wanted.Names {
		for _, w := range c.Wanted.At(name) {
			movedOn := w.Pin != "" && len(ix.Targets(w.Key, w.Pin, nil)) > 0
			if o.has(w.Key) && c.Manages(name) && !movedOn && !slices.ContainsFunc(ix.Suitable(w.Key), isLike) {
				n++
			}
		}
	}
	return n
}
