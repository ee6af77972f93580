package simulation

import (
	"math/rand/v2"
	"time"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

type faultKind int

const (
	shortPage faultKind = iota
	laggingRead
	laggingSpell
	stall
	throttle
	serverError
	lostReply
	lateWrite
	crash
	faultKinds
)

var faultNames = [faultKinds]string{
	"short pages", "lagging reads", "reads in a lagging spell", "stalls", "throttles", "server errors", "lost replies", "late writes", "crashes",
}

// usualRates holds the chance of each fault for each request that it can befall.
var usualRates = [faultKinds]float64{
	shortPage: 0.3, laggingRead: 0.08, laggingSpell: 0.1, stall: 0.02, throttle: 0.04, serverError: 0.03, lostReply: 0.08, lateWrite: 0.08, crash: 0.01,
}

const (
	spell      = 40 * time.Second
	latestLand = 8 * time.Minute
)

// outage is a time in which every write of a cluster to one zone fails.
type outage struct {
	zone   string
	length time.Duration
}

// dice returns numbers that depend only on their arguments, and not on which goroutine drew first.
func dice(seed uint64, label string, n int64) *rand.Rand {
	return rand.New(rand.NewPCG(hash(seed, n, label), seed))
}

// faultSource decides the latency and the faults of one request, with the lock held.
// For a lagging read, it also returns the version of the zone that is served.
type faultSource func(*process, sim.Call) (sim.Fault, *state)

func (w *world) setFaults(source faultSource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = source
}

func (w *world) intercept(call sim.Call) sim.Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.processes[call.Actor]
	var f sim.Fault
	var served *state
	if w.faults != nil {
		f, served = w.faults(p, call)
	}
	if call.Op == sim.OpListSets && f.Err == nil {
		crashAfter := f.After
		f.After = func() {
			w.noteRead(p, call, served)
			if crashAfter != nil {
				crashAfter()
			}
		}
	}
	return f
}

func (w *world) drawFault(p *process, call sim.Call) (f sim.Fault, served *state) {
	// A scan and a re-read can start at the same instant, so they count apart.
	stream := p.name + " " + call.ZoneID + " " + string(call.Op) + " " + call.StartName
	w.requests[stream]++
	roll := dice(w.seed, stream, w.requests[stream])
	upTo := func(d time.Duration) time.Duration { return time.Duration(1 + roll.Int64N(int64(d))) }
	var hit [faultKinds]bool
	for kind, rate := range w.rates {
		hit[kind] = roll.Float64() < rate
	}
	befall := func(kind faultKind, what string) {
		w.counts.faults[kind]++
		if what != "" {
			w.say("%s: %s %s %s", p.actor, call.Op, call.ZoneID, what)
		}
	}

	f.Delay, f.ReplyDelay = upTo(200*time.Millisecond), upTo(100*time.Millisecond)
	if hit[stall] {
		befall(stall, "stalls")
		f.Delay += upTo(25 * time.Second)
	}
	if hit[crash] || call.Op == sim.OpChange && roll.Float64() < 4*w.rates[crash] {
		if f.After = func() { w.crash(p) }; roll.IntN(2) == 0 {
			f.After = nil
			w.kill(p) // the request is on its way
		}
	}
	switch write := call.Op == sim.OpChange; {
	case hit[throttle]:
		befall(throttle, "is throttled")
		if f.Err = sim.ErrThrottling; write && roll.IntN(3) == 0 {
			f.Err = sim.ErrPriorRequest
		}
	case hit[serverError], write && p.command == nil && time.Now().Before(w.members[p.name].outages[call.ZoneID]):
		befall(serverError, "fails")
		f.Err = sim.ErrUnavailable
	case write && hit[lateWrite]:
		befall(lateWrite, "is cut off, and will land late")
		f.LandAfter = upTo([]time.Duration{time.Second, 10 * time.Second, 90 * time.Second, latestLand}[roll.IntN(4)])
	case write && hit[lostReply]:
		befall(lostReply, "loses its reply")
		f.LoseReply = true
	case call.Op == sim.OpListZones && hit[laggingRead]:
		f.Lag = 1 + roll.IntN(3)
	case call.Op == sim.OpListSets:
		if hit[shortPage] {
			befall(shortPage, "")
			f.PageSize = 1 + roll.IntN(4)
		}
		history, kind := w.history[call.ZoneID], laggingRead
		i := len(history) - 1
		if began := time.Now().Truncate(spell); dice(w.seed, p.name+" "+call.ZoneID, began.Unix()).Float64() < w.rates[laggingSpell] {
			for kind = laggingSpell; i > 0 && history[i].since.After(began); {
				i--
			}
		} else if hit[laggingRead] {
			i = max(0, i-1-roll.IntN(4))
		}
		if i < len(history)-1 {
			served, f.From = history[i], history[i].snapshot
			befall(kind, "from "+brief(plainName(call.StartName))+" shows the zone as at "+w.clock(served.since))
		}
	}
	return f, served
}
