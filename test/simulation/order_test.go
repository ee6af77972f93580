package simulation

// This file keeps the order of goroutines and of Go's maps out of a run. Virtual
// time moves only once every goroutine waits, so events that have an instant each
// happen in one order. Every request, and each zone's worker, therefore first waits for an instant of its own.

import (
	"cmp"
	"testing/synctest"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
)

const (
	// longestTurn holds so many nanoseconds that two requests hardly ever draw the same one.
	longestTurn = 10 * time.Millisecond
	// unpaced is a rate at which no request queues. Goroutines that start together
	// would reach the queue in any order. Latency and stalls hold requests up instead.
	unpaced = 1e18
)

// hash depends only on its arguments.
func hash(seed uint64, n int64, words ...string) uint64 {
	mix := func(h uint64) uint64 {
		h = (h ^ h>>32) * 0x9e3779b97f4a7c15
		h = (h ^ h>>29) * 0xbf58476d1ce4e5b9
		return h ^ h>>32
	}
	h := mix(mix(seed+1) + uint64(n))
	for _, word := range words {
		for i := range len(word) {
			h = (h ^ uint64(word[i])) * 0x100000001b3
		}
		h = mix(h + 1)
	}
	return h
}

// awaitTurn waits for an instant that depends on what is asked. It fails if the process has crashed.
func (p *process) awaitTurn(request ...string) error {
	p.w.waiting.Add(1)
	defer p.w.waiting.Add(-1)
	turn := hash(p.w.seed^hash(0, 0, p.actor), time.Now().UnixNano(), request...) % uint64(longestTurn)
	if route53.Sleep(p.life, 1+time.Duration(turn)) != nil {
		return errCrashed
	}
	return nil
}

// awaitQuiet lets background work go on for as long as only its turn holds it up.
func (w *world) awaitQuiet() {
	for synctest.Wait(); w.waiting.Load() > 0; synctest.Wait() {
		time.Sleep(longestTurn)
	}
}

// random gives the same number to all who draw at one instant, so their order does not matter.
func (p *process) random() float64 {
	return float64(hash(p.w.seed, time.Now().UnixNano(), p.actor)>>11) / (1 << 53)
}

// shuffled compares lists of words in an order that the seed and the time choose.
func (w *world) shuffled(a, b []string) int {
	now := time.Now().UnixNano()
	return cmp.Compare(hash(w.seed, now, a...), hash(w.seed, now, b...))
}

// planOrder stands in for the order of the planner's map.
type planOrder struct{ *world }

func (w planOrder) Compare(a, b *endpoint.Endpoint) int {
	return w.shuffled([]string{a.DNSName, a.RecordType, a.SetIdentifier}, []string{b.DNSName, b.RecordType, b.SetIdentifier})
}
