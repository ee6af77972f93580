package route53

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Priority orders the requests that wait for their turn.
type Priority bool

// Background requests leave part of the burst unused, so that urgent ones never queue behind them.
const (
	Urgent     Priority = true
	Background Priority = false
)

// Route 53's token buckets (Developer Guide, "Throttling API requests") hold
// five seconds of requests, and 1,500 changes.
const (
	burstSeconds = 5
	changeBurst  = 1500
	// GetHealthCheckStatus has a bucket of its own.
	statusRate, statusBurst = 1, 4
)

// Pacer keeps one account's requests and changes within its limits. Other
// clusters share those, so it halves its rate when throttled, and then creeps back.
type Pacer struct {
	requests, changes *rate.Limiter
	statuses          *rate.Limiter
	ceiling           rate.Limit
	random            func() float64
	background        spacing
}

// longestGap is the most time between two background requests.
const longestGap = 30 * time.Second

// spacing keeps background requests apart while the account is throttled. Many clusters at their lowest
// rate still exceed its limit, and their writes would be throttled along with their scans. The gap
// doubles on throttling and loses a fifth on success, so it settles where three requests in four succeed.
type spacing struct {
	mu              sync.Mutex
	gap             time.Duration
	last, widenedAt time.Time
}

// widen doubles the gap, once for all the requests that were in flight together.
func (s *spacing) widen(least time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); now.Sub(s.widenedAt) >= s.gap/2 {
		s.gap, s.widenedAt = min(2*max(s.gap, least), longestGap), now
	}
}

func (s *spacing) narrow(least time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gap -= s.gap / 5
	if s.gap < least {
		s.gap = 0
	}
}

// take takes the next turn, or says how long it is until then.
func (s *spacing) take() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := s.gap - time.Since(s.last)
	if wait <= 0 {
		s.last = time.Now()
	}
	return wait
}

// NewPacer takes the account's rates, and a source of jitter in [0, 1).
func NewPacer(requestsPerSecond, changesPerSecond float64, random func() float64) *Pacer {
	return &Pacer{
		requests: rate.NewLimiter(rate.Limit(requestsPerSecond), max(2, int(requestsPerSecond*burstSeconds))),
		changes:  rate.NewLimiter(rate.Limit(changesPerSecond), changeBurst),
		statuses: rate.NewLimiter(statusRate, statusBurst),
		ceiling:  rate.Limit(requestsPerSecond),
		random:   random,
	}
}

func (p *Pacer) wait(ctx context.Context, priority Priority, changes int) error {
	if changes > 0 {
		if err := reserve(ctx, p.changes, min(changes, changeBurst)); err != nil {
			return err
		}
	}
	for priority == Background {
		short := float64(p.requests.Burst())/5 + 1 - p.requests.Tokens()
		pause := time.Duration(short/float64(p.requests.Limit())*float64(time.Second)) + time.Millisecond
		if short <= 0 {
			pause = p.background.take()
			if pause <= 0 {
				break
			}
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return reserve(ctx, p.requests, 1)
}

func reserve(ctx context.Context, limiter *rate.Limiter, n int) error {
	turn := limiter.ReserveN(time.Now(), n)
	err := Sleep(ctx, turn.Delay())
	if err != nil {
		turn.Cancel()
	}
	return err
}

// IsSlowed reports whether the account has been throttled of late.
func (p *Pacer) IsSlowed() bool { return p.requests.Limit() < p.ceiling }

// leastGap is the time between requests at the account's full rate.
func (p *Pacer) leastGap() time.Duration {
	return time.Duration(float64(time.Second) / float64(p.ceiling))
}

func (p *Pacer) slowDown() {
	p.background.widen(p.leastGap())
	p.requests.SetLimit(max(p.requests.Limit()/2, p.ceiling/10))
	p.requests.AllowN(time.Now(), max(0, int(p.requests.Tokens())-1)) // the account's bucket is empty, whatever ours says
}

func (p *Pacer) speedUp() {
	p.background.narrow(p.leastGap())
	if limit := p.requests.Limit(); limit < p.ceiling {
		p.requests.SetLimit(min(limit+p.ceiling/20, p.ceiling))
	}
}

// backOff waits before the next attempt: about 0.1 s at first, doubling to about 3 s.
func (p *Pacer) backOff(ctx context.Context, attempt int) error {
	base := 100 * time.Millisecond << min(attempt-1, 5)
	return Sleep(ctx, time.Duration(float64(base)*(0.5+p.random())))
}

// Sleep waits for the duration, or returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
