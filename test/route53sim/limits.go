package route53sim

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"golang.org/x/time/rate"
)

// The token buckets of the Developer Guide's "Throttling for API requests" page.
const (
	requestRate, requestBurst = 10, 50
	changeRate, changeBurst   = 100, 1_500

	createCheckRate, createCheckBurst = 0.5, 50
	deleteCheckRate, deleteCheckBurst = 3, 15
	checkStatusRate, checkStatusBurst = 1, 4
)

type bucket = rate.Limiter

type bucketKey struct{ account, name string }

// RateLimits turns AWS's token buckets on or off, and refills them. Each account
// has 10 requests a second with a burst of 50, and 100 changes a second with a
// burst of 1,500, of which an UPSERT takes two. Health checks are created at 0.5 a
// second with a burst of 50, deleted at 3 a second with a burst of 15, and asked for their status once a second with a burst of 4.
func (s *Sim) RateLimits(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limited = on
	clear(s.buckets)
}

func (s *Sim) bucket(actor, name string, refill rate.Limit, burst int) *bucket {
	k := bucketKey{s.accounts[actor], name}
	if s.buckets[k] == nil {
		s.buckets[k] = rate.NewLimiter(refill, burst)
	}
	return s.buckets[k]
}

// spendRequest takes a request token. AWS also has a bucket for each action, but
// all the others are the size of the account's, so they are never the first to run out.
func (s *Sim) spendRequest(c Call) bool {
	switch {
	case !s.limited || c.Op == OpAssumeRole:
		return true
	case !s.bucket(c.Actor, "requests", requestRate, requestBurst).Allow():
		return false
	case c.Op == OpCreateCheck:
		return s.bucket(c.Actor, string(c.Op), createCheckRate, createCheckBurst).Allow()
	case c.Op == OpCheckStatus:
		return s.bucket(c.Actor, string(c.Op), checkStatusRate, checkStatusBurst).Allow()
	case c.Op == OpDeleteCheck:
		return s.bucket(c.Actor, string(c.Op), deleteCheckRate, deleteCheckBurst).Allow()
	}
	return true
}

// reserveChanges reports whether the account can afford a batch, and returns the
// function that pays for it.
func (s *Sim) reserveChanges(actor string, changes []types.Change) (pay func(), ok bool) {
	if !s.limited {
		return func() {}, true
	}
	cost := 0
	for _, c := range changes {
		cost += weight(c)
	}
	cost = min(cost, maxBatchValues) // a larger batch must be told of its size, not throttled for ever
	b := s.bucket(actor, "changes", changeRate, changeBurst)
	return func() { b.AllowN(time.Now(), cost) }, b.TokensAt(time.Now()) >= float64(cost)
}
