package route53sim

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Match selects calls. An empty field matches anything.
type Match struct {
	Actor  string
	Op     Op
	ZoneID string
	// Continues selects only the later pages of a listing.
	Continues bool
	// Skip lets so many matching calls pass first. Times then limits how many are
	// affected; 0 means all.
	Skip, Times int
}

// When calls decide for the calls that m selects, until stop is called.
func (s *Sim) When(m Match, decide func(Call) Fault) (stop func()) {
	var seen atomic.Int64
	return s.Intercept(func(c Call) Fault {
		if m.Actor != "" && m.Actor != c.Actor || m.Op != "" && m.Op != c.Op ||
			m.ZoneID != "" && bareID(m.ZoneID) != c.ZoneID || m.Continues && !c.Continues {
			return Fault{}
		}
		if n := int(seen.Add(1)) - m.Skip; n <= 0 || m.Times > 0 && n > m.Times {
			return Fault{}
		}
		return decide(c)
	})
}

// Inject gives f to the calls that m selects.
func (s *Sim) Inject(m Match, f Fault) (stop func()) {
	return s.When(m, func(Call) Fault { return f })
}

// Before runs f just before each call that m selects.
func (s *Sim) Before(m Match, f func()) (stop func()) {
	return s.When(m, func(Call) Fault { f(); return Fault{} })
}

// BetweenPages runs f once, between two pages of the next listing of a zone that
// has two. If f changes the zone, that listing is torn.
func (s *Sim) BetweenPages(zoneID string, f func()) (stop func()) {
	return s.Before(Match{Op: OpListSets, ZoneID: zoneID, Continues: true, Times: 1}, f)
}

// RivalWrite applies a rival's batch once, just ahead of the next write to a zone.
// Its outcome is in [Sim.Batches].
func (s *Sim) RivalWrite(rival, zoneID string, changes ...types.Change) (stop func()) {
	return s.Before(Match{Op: OpChange, ZoneID: zoneID, Times: 1}, func() { _ = s.Apply(rival, zoneID, changes...) })
}

// ShortPages ends every page after at most size items.
func (s *Sim) ShortPages(size int) (stop func()) { return s.Inject(Match{}, Fault{PageSize: size}) }

// LagReads serves every page from so many versions ago.
func (s *Sim) LagReads(versions int) (stop func()) { return s.Inject(Match{}, Fault{Lag: versions}) }

// LagReadsBy serves every page from the zone as it was d ago.
func (s *Sim) LagReadsBy(d time.Duration) (stop func()) { return s.Inject(Match{}, Fault{LagTime: d}) }

// Freeze serves every page of a zone from the zone as it is now. Writes, and the
// record count, still follow the real one.
func (s *Sim) Freeze(zoneID string) (stop func()) {
	return s.Inject(Match{ZoneID: zoneID}, Fault{From: s.Snapshot(zoneID)})
}

// Latency makes every call take d, half on the way in and half on the way out.
func (s *Sim) Latency(d time.Duration) (stop func()) {
	return s.Inject(Match{}, Fault{Delay: d / 2, ReplyDelay: d - d/2})
}

// SlowWrites makes each write occupy its zone for d; see [Fault.Busy].
func (s *Sim) SlowWrites(d time.Duration) (stop func()) { return s.Inject(Match{}, Fault{Busy: d}) }

// Throttle answers the next n calls with Throttling; 0 means all.
func (s *Sim) Throttle(n int) (stop func()) {
	return s.Inject(Match{Times: n}, Fault{Err: ErrThrottling})
}

// LoseReplies serves the next n writes and breaks their connections; 0 means all.
func (s *Sim) LoseReplies(n int) (stop func()) {
	return s.Inject(Match{Op: OpChange, Times: n}, Fault{LoseReply: true})
}

// DelayWrites breaks the connections of the next n writes and lands each d later; 0 means all.
func (s *Sim) DelayWrites(n int, d time.Duration) (stop func()) {
	return s.Inject(Match{Op: OpChange, Times: n}, Fault{LandAfter: d})
}

// HoldWrites breaks the connections of the next n writes and keeps them for
// [Sim.LandLateWrites]; 0 means all.
func (s *Sim) HoldWrites(n int) (stop func()) {
	return s.Inject(Match{Op: OpChange, Times: n}, Fault{Hold: true})
}

// Outage answers every call with 503.
func (s *Sim) Outage() (stop func()) { return s.Inject(Match{}, Fault{Err: ErrUnavailable}) }

// Hang answers no call until stop is called.
func (s *Sim) Hang() (stop func()) { return s.Inject(Match{}, Fault{Hang: true}) }

// Deny answers 403 to reads and writes of one zone, which is still listed.
func (s *Sim) Deny(zoneID string) (stop func()) {
	return s.Inject(Match{ZoneID: zoneID}, Fault{Err: ErrAccessDenied})
}

// LateWrite is a batch, or a change to a health check, whose caller has been given an
// error, and which has not taken effect yet.
type LateWrite struct {
	Op Op
	// Batch has only its Actor unless Op is OpChange.
	Batch Batch
	apply func() // runs with the lock held
	sim   *Sim
	timer *time.Timer
}

func (s *Sim) postponeBatch(b Batch, f Fault) {
	b.Late = true
	w := &LateWrite{Op: OpChange, Batch: b}
	w.apply = func() { _ = s.commit(w.Batch) } // logged, and nobody is left to tell
	s.postpone(w, f)
}

func (s *Sim) postpone(w *LateWrite, f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.sim = s
	if !f.Hold {
		w.timer = time.AfterFunc(f.LandAfter, w.Land)
	}
	s.late = append(s.late, w)
}

// LateWrites returns the writes that are on their way, oldest first.
func (s *Sim) LateWrites() []*LateWrite {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.late)
}

// LandLateWrites lands them all now, oldest first.
func (s *Sim) LandLateWrites() {
	for _, w := range s.LateWrites() {
		w.Land()
	}
}

// Land validates the write against the zone as it is now, and applies it if it
// passes. The outcome is in [Sim.Batches]. A write lands at most once.
func (w *LateWrite) Land() {
	defer w.sim.deliver()
	w.sim.locked(func() {
		if w.take() {
			w.apply()
		}
	})
}

// Drop loses the write for good.
func (w *LateWrite) Drop() { w.sim.locked(func() { w.take() }) }

func (w *LateWrite) take() bool {
	i := slices.Index(w.sim.late, w)
	if i < 0 {
		return false
	}
	w.sim.late = slices.Delete(w.sim.late, i, i+1)
	if w.timer != nil {
		w.timer.Stop()
	}
	return true
}
