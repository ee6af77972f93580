package consistency

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

// Work belongs to its zone, not to the request that brought it. Each zone has a
// queue and, while that is not empty, one goroutine that works it off.

// Planner turns requests into plans. It runs while no view changes, and again after each rejection.
type Planner interface {
	Decide(plan.View, plan.Request, time.Time) plan.Plan
}

// Origin says who asks, and so what becomes of requests that take long.
type Origin int

// The origins.
const (
	// FromHousekeeping stands beside whatever else is asked.
	FromHousekeeping Origin = iota
	// FromCommand does too. Nobody will ask again, so it gets the effort of several syncs.
	FromCommand
	// FromSync replaces what earlier syncs asked. A request that is made again keeps its progress.
	FromSync
	// FromBlindSync adds to that, since its controller takes all that it has asked for as done.
	FromBlindSync
)

// Order is a set of requests, at most one for each name in a zone.
type Order struct {
	Origin   Origin
	Planner  Planner
	Requests []plan.Request
	// Report is called, concurrently, as each request ends, and End once after the last, with whether any was dropped.
	Report func(Result)
	End    func(stopped bool)
}

// Result is the end of a request, or of one that followed from it.
type Result struct {
	Zone     record.Zone
	Outcomes []plan.Outcome
	// Changes holds what landed or, in a dry run, what would have.
	Changes []record.Change
	// ChangeID is Route 53's id of the batch. It is empty if the reply was lost.
	ChangeID string
	// SentAt is no later than the batch's time in the journal.
	SentAt time.Time
	// Contested is set if the name was read afresh because others hold something there.
	Contested bool
	// Surprised is set if a read showed a foreign owner there that the cache did not have.
	Surprised bool
}

// Job is an order under way.
type Job struct {
	// Done is closed once every task has ended.
	Done <-chan struct{}
	// Stop drops the tasks that have not been sent, without a result.
	Stop context.CancelFunc
}

type job struct {
	Order
	done    chan struct{}
	left    int // its tasks and steps that have not ended
	stopped bool
}

// task is a request. While its fingerprint stays the same, it keeps its place in
// the queue, and a name that keeps failing, or keeps being undone, is backed off.
type task struct {
	plan.Request
	fingerprint uint64
}

// work is a task and its progress.
type work struct {
	// The store's queue lock guards these.
	job       *job
	synced    bool    // the next sync replaces it
	origin    taskKey // the task that it is, or follows
	successor *task   // the same request, as a later sync made it
	withdrawn bool
	triaged   bool

	// The rest is the zone's worker's alone.
	*task
	planner Planner
	arrival *arrival
	step    int // 0 for the task itself
	plan    plan.Plan
	version uint64 // of the views that the plan was made from
	shape   shape
	// after has the works that must land first, or in the same batch.
	after   []*work
	foreign Surprise
	readAt  time.Time // when it was last decided from a fresh read
	stale   bool      // it must be, again
	ended   bool
	change  string // the id of the batch that landed
	sentAt  time.Time

	failures   int // in earlier syncs
	suspects   *suspects
	rejection  *route53.Rejection
	rejections int
	refused    []uint64 // the assumptions of the plans that were rejected, other than for a stale read
}

// arrival stands for the tasks that came to a zone together. Arrivals take
// turns, so a backlog delays a newcomer by one batch.
type arrival struct{ number, served uint64 }

// queue is the work of one zone. The store's queue lock guards it.
type queue struct {
	works   []*work // by kind and then arrival, those in hand included
	inHand  []*work
	abandon context.CancelFunc // ends the wait of the batch in hand
	working bool
	turns   uint64
	budget  budget
	// denial is the answer to the last batch, if IAM refused that.
	denial *route53.Rejection
}

// Execute carries out an order in the background, zones side by side. In a dry run, it does so in a [Store.Preview].
func (s *Store) Execute(o Order) (Job, error) {
	if s.opts.DryRun && !s.isPreview {
		s = s.Preview()
	}
	tasks := make([]task, len(o.Requests))
	zones := map[string]*zone{}
	s.mu.RLock()
	for i, q := range o.Requests {
		tasks[i] = task{q, q.Fingerprint()}
		if z := s.zones[q.Zone]; z != nil && z.names != nil {
			zones[q.Zone] = z
		}
	}
	s.mu.RUnlock()
	o.Requests = nil
	j := &job{Order: o, done: make(chan struct{}), left: len(tasks) + 1}
	synced := o.Origin == FromSync || o.Origin == FromBlindSync

	var left []*job // each once for a task that it no longer has
	var unread []task
	s.queueMu.Lock()
	if s.life.Err() != nil {
		s.queueMu.Unlock()
		return Job{}, errors.New("the sidecar is shutting down")
	}
	earlier := map[taskKey]*work{}
	for z := range s.busy {
		for _, w := range z.works {
			if synced && w.synced && !w.withdrawn {
				earlier[w.origin] = w
			}
		}
	}
	s.arrivals++
	arrivals, outdated := map[*zone]*arrival{}, map[*work]bool{}
	for i := range tasks {
		t, z := &tasks[i], zones[tasks[i].Zone]
		if z == nil {
			unread = append(unread, *t)
			continue
		}
		if arrivals[z] == nil {
			arrivals[z] = &arrival{number: s.arrivals}
			z.budget.renew()
		}
		old := earlier[taskKey{t.Zone, t.Name}]
		delete(earlier, taskKey{t.Zone, t.Name})
		if old != nil && old.successor.fingerprint == t.fingerprint {
			old.job.stopped, left = true, append(left, old.job)
			old.job = j
			if old.step == 0 {
				old.successor = t
			}
			continue
		}
		outdated[old] = true
		s.push(z, &work{
			task: t, successor: t, job: j, planner: o.Planner, synced: synced,
			origin: taskKey{t.Zone, t.Name}, arrival: arrivals[z],
		})
	}
	if o.Origin == FromSync {
		for w := range maps.Values(earlier) {
			outdated[w] = true
		}
	}
	left = append(left, s.drop(func(w *work) bool { return outdated[w] })...)
	s.queueMu.Unlock()

	for _, t := range unread {
		j.Report(Result{
			Zone:     record.Zone{ID: t.Zone},
			Outcomes: refusals(t.Keys, plan.CauseUnreadable, "its zone has not been read yet"),
		})
		left = append(left, j)
	}
	s.release(append(left, j))
	return Job{Done: j.done, Stop: func() { s.withdraw(func(w *work) bool { return w.job == j }) }}, nil
}

// push adds work to a zone, and sees that it has a worker. The caller holds the queue lock.
func (s *Store) push(z *zone, w *work) {
	z.works = append(z.works, w)
	if !z.working {
		z.working, s.busy[z] = true, true
		s.tasks.Go((&worker{Store: s, zone: z}).run)
	}
}

// Withdraw drops what syncs have asked at some names, as far as it has not been sent.
func (s *Store) Withdraw(at func(name string) bool) {
	s.withdraw(func(w *work) bool { return w.synced && at(w.origin.name) })
}

func (s *Store) withdraw(chosen func(*work) bool) {
	s.queueMu.Lock()
	left := s.drop(chosen)
	s.queueMu.Unlock()
	s.release(left)
}

// drop takes tasks out of every queue, and returns their jobs. One in hand is left to its
// worker. What only tidies up after a write is never dropped. The caller holds the queue lock.
func (s *Store) drop(chosen func(*work) bool) (left []*job) {
	for z := range s.busy {
		inHand := map[*work]bool{}
		for _, w := range z.inHand {
			inHand[w] = true
		}
		z.works = slices.DeleteFunc(z.works, func(w *work) bool {
			if w.step > 0 && !w.synced || w.withdrawn || !chosen(w) {
				return false
			}
			w.withdrawn, w.job.stopped = true, true
			if inHand[w] {
				z.abandon()
				return false
			}
			left = append(left, w.job)
			return true
		})
	}
	return left
}

// release takes one task from each of the jobs, and ends those that have no more.
func (s *Store) release(jobs []*job) {
	var over []*job
	s.queueMu.Lock()
	for _, j := range jobs {
		j.left--
		if j.left == 0 {
			over = append(over, j)
		}
	}
	s.queueMu.Unlock()
	for _, j := range over {
		j.End(j.stopped)
		close(j.done)
	}
}

// Backlog is the work that waits in a zone.
type Backlog struct {
	Names map[string]bool
	// Denial is the answer to the zone's last batch, if IAM refused that.
	Denial *route53.Rejection
}

// Queued returns the backlogs, by zone id.
func (s *Store) Queued() map[string]Backlog {
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	queued := map[string]Backlog{}
	for z := range s.busy {
		for _, w := range z.works {
			b, begun := queued[w.origin.zone]
			if !begun {
				b = Backlog{map[string]bool{}, z.denial}
				queued[w.origin.zone] = b
			}
			b.Names[w.origin.name] = true
		}
	}
	return queued
}
