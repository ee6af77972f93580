package route53sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Batch is one attempt to change a zone.
type Batch struct {
	Time    time.Time
	Actor   string
	ZoneID  string
	Comment string
	// Changes are as they were sent: names are not canonical.
	Changes []types.Change
	// Err is why the batch was not applied, or nil if it was.
	Err error
	// Late marks a batch that arrived after its caller had been given an error.
	Late bool
	// ReplyLost marks a batch whose reply was dropped.
	ReplyLost bool
	// Before and After are the zone on either side of an applied batch.
	Before, After *Snapshot
}

// String writes a heading and then one line for each change.
func (b Batch) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s in %s", b.Actor, b.ZoneID)
	if b.Late {
		out.WriteString(", late")
	}
	if b.ReplyLost {
		out.WriteString(", reply lost")
	}
	if b.Err != nil {
		fmt.Fprintf(&out, ": rejected: %v", b.Err)
	} else {
		out.WriteString(": applied")
	}
	for _, c := range b.Changes {
		if c.ResourceRecordSet != nil {
			fmt.Fprintf(&out, "\n  %s %s", c.Action, Format(*c.ResourceRecordSet))
		}
	}
	return out.String()
}

// Batches returns every batch since the last Reset, rejected ones included, in
// the order in which they were decided.
func (s *Sim) Batches() []Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

// Commits returns the batches that were applied.
func (s *Sim) Commits() []Batch {
	return slices.DeleteFunc(s.Batches(), func(b Batch) bool { return b.Err != nil })
}

// OnBatch calls f after every batch, applied or not, in order and one at a time.
// f may use the simulator, but by then the zone may be newer than Batch.After.
func (s *Sim) OnBatch(f func(Batch)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observers = append(s.observers, f)
}

// OnCommit is OnBatch for applied batches only.
func (s *Sim) OnCommit(f func(Batch)) {
	s.OnBatch(func(b Batch) {
		if b.Err == nil {
			f(b)
		}
	})
}

// record logs a batch. The caller holds the lock, and calls deliver after releasing it.
func (s *Sim) record(b Batch) {
	b.Time = time.Now()
	s.log = append(s.log, b)
	s.undelivered = append(s.undelivered, b)
}

// deliver shows logged batches to the observers. If a delivery is under way, that
// one takes them, which keeps the order and lets an observer call Apply.
func (s *Sim) deliver() {
	for s.deliverOne() {
	}
}

func (s *Sim) deliverOne() bool {
	s.mu.Lock()
	if s.delivering || len(s.undelivered) == 0 {
		s.mu.Unlock()
		return false
	}
	b, observers := s.undelivered[0], s.observers
	s.undelivered, s.delivering = s.undelivered[1:], true
	s.mu.Unlock()
	defer s.locked(func() { s.delivering = false })
	for _, observe := range observers {
		observe(b)
	}
	return true
}

func (s *Sim) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

type counter struct {
	actor string
	op    Op
}

// Requests counts the requests since the last Reset, failed ones included. An
// empty actor or op stands for all.
func (s *Sim) Requests(actor string, op Op) int { return s.total(s.requests, actor, op) }

// Throttled counts those of Requests that were answered Throttling.
func (s *Sim) Throttled(actor string, op Op) int { return s.total(s.throttled, actor, op) }

func (s *Sim) total(counts map[counter]int, actor string, op Op) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c, count := range counts {
		if (actor == "" || actor == c.actor) && (op == "" || op == c.op) {
			n += count
		}
	}
	return n
}

// Reset clears the request counts and the log of batches.
func (s *Sim) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.requests)
	clear(s.throttled)
	s.log = nil
}
