package route53sim

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
)

// Op is the name of an API operation.
type Op string

// The operations that the simulator serves.
const (
	OpListZones  Op = "ListHostedZones"
	OpGetZone    Op = "GetHostedZone"
	OpCreateZone Op = "CreateHostedZone"
	OpListTags   Op = "ListTagsForResources"
	OpListSets   Op = "ListResourceRecordSets"
	OpChange     Op = "ChangeResourceRecordSets"
	OpGetChange  Op = "GetChange"
	OpAssumeRole Op = "AssumeRole"

	OpCreateCheck Op = "CreateHealthCheck"
	OpGetCheck    Op = "GetHealthCheck"
	OpCheckStatus Op = "GetHealthCheckStatus"
	OpListChecks  Op = "ListHealthChecks"
	OpDeleteCheck Op = "DeleteHealthCheck"
	OpChangeTags  Op = "ChangeTagsForResource"
)

// Call is a request, as a hook sees it before it is served.
type Call struct {
	Actor  string
	Op     Op
	ZoneID string // without "/hostedzone/"; "" if the operation has no one zone

	// StartName, which is canonical, StartType and StartID are where an OpListSets
	// begins. Continues is set if that is where an earlier page told this actor to go on,
	// or if an OpListChecks has a marker.
	StartName, StartType, StartID string
	Continues                     bool

	// Changes is the batch of an OpChange. A hook must not modify it.
	Changes []types.Change

	// TaggedZones are the zones that an OpListTags asks about.
	TaggedZones []string

	// HealthCheckID is the subject of an OpGetCheck, OpCheckStatus, OpDeleteCheck or OpChangeTags.
	// CallerReference belongs to an OpCreateCheck.
	HealthCheckID, CallerReference string

	// RoleARN, ExternalID and Session belong to an OpAssumeRole.
	RoleARN, ExternalID, Session string
}

// Fault is what a hook does to a call. The zero value does nothing.
type Fault struct {
	// Delay passes before the call is served; a caller that gives up meanwhile is
	// not served. ReplyDelay passes after.
	Delay, ReplyDelay time.Duration
	// Hang leaves the call unserved until the caller gives up or the hook is stopped.
	Hang bool
	// Err is answered instead of serving the call.
	Err error
	// LoseReply serves the call and then breaks the connection.
	LoseReply bool
	// After runs once the call has been served, before the caller hears of it.
	After func()

	// PageSize shortens a page of record sets, zones or health checks.
	PageSize int
	// Lag and LagTime serve a page, or the record counts, from so many versions and
	// so much time ago. Every batch, Put and Remove makes a version; 1,000 are kept.
	// Health checks have versions of their own, one for each creation or deletion.
	Lag     int
	LagTime time.Duration
	// From serves a page of record sets from this version.
	From *Snapshot
	// MidPage runs when half of a page has been read; see [Readings.TornWithinPage].
	MidPage func()

	// LandAfter answers a write with Err, or else a broken connection, and
	// validates and applies it this much later. Creating, tagging and deleting a
	// health check are writes too.
	LandAfter time.Duration
	// Hold is LandAfter with no timer: the write waits in [Sim.LateWrites].
	Hold bool
	// Busy is how long a write occupies its zone. Its reply waits that long, and
	// other writes meanwhile are answered PriorRequestNotComplete.
	Busy time.Duration
}

type hook struct {
	decide  func(Call) Fault
	stopped chan struct{}
}

// Intercept shows every request to decide, until stop is called. decide runs on the
// caller's goroutine, possibly concurrently, with no lock held: it may block, and
// may use the simulator. The faults of several hooks combine: delays add up, the
// shortest page and the longest lag win, and otherwise the oldest hook does.
func (s *Sim) Intercept(decide func(Call) Fault) (stop func()) {
	h := &hook{decide, make(chan struct{})}
	s.locked(func() { s.hooks = append(slices.Clip(s.hooks), h) })
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if i := slices.Index(s.hooks, h); i >= 0 {
			s.hooks = slices.Concat(s.hooks[:i], s.hooks[i+1:])
			close(h.stopped)
		}
	}
}

// ClearFaults stops every hook. Late writes stay on their way.
func (s *Sim) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.hooks {
		close(h.stopped)
	}
	s.hooks = nil
}

func (f *Fault) add(g Fault) {
	f.Delay += g.Delay
	f.ReplyDelay += g.ReplyDelay
	f.LoseReply, f.Hold = f.LoseReply || g.LoseReply, f.Hold || g.Hold
	f.Lag, f.LagTime, f.Busy = max(f.Lag, g.Lag), max(f.LagTime, g.LagTime), max(f.Busy, g.Busy)
	f.From, f.LandAfter = cmp.Or(f.From, g.From), cmp.Or(f.LandAfter, g.LandAfter)
	f.After, f.MidPage = both(f.After, g.After), both(f.MidPage, g.MidPage)
	if f.Err == nil {
		f.Err = g.Err
	}
	if g.PageSize > 0 && (f.PageSize == 0 || g.PageSize < f.PageSize) {
		f.PageSize = g.PageSize
	}
}

func both(f, g func()) func() {
	if f == nil {
		return g
	}
	if g == nil {
		return f
	}
	return func() { f(); g() }
}

// pageSize is the size of a page of which the caller asked for asked.
func (f Fault) pageSize(asked int) int { return min(asked, cmp.Or(f.PageSize, asked)) }

// arrive counts a call, asks the hooks about it, and waits as they say.
func (s *Sim) arrive(ctx context.Context, c Call) (f Fault, err error) {
	if err := ctx.Err(); err != nil {
		return f, err
	}
	var hooks []*hook
	s.locked(func() {
		s.requests[counter{c.Actor, c.Op}]++
		hooks = s.hooks
	})
	for _, h := range hooks {
		g := h.decide(c)
		f.add(g)
		if g.Hang {
			select {
			case <-h.stopped:
			case <-ctx.Done():
				return f, ctx.Err()
			}
		}
	}
	return f, sleep(ctx, f.Delay)
}

// admit applies the request limit, the account boundary and the actor's policy.
func (s *Sim) admit(c Call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.spendRequest(c) {
		return ErrThrottling
	}
	if c.Op == OpListSets || c.Op == OpChange || c.Op == OpGetZone {
		z, err := s.zoneFor(c.Actor, c.ZoneID)
		if err != nil {
			return err
		}
		if c.Op == OpChange && z.service != "" { // as in aws-sdk-java-v2#6754
			return &smithy.GenericAPIError{Code: "AccessDenied", Message: "The resource hostedzone/" + z.id + " can only be managed through " + z.service}
		}
	}
	return s.authorize(c)
}

func (s *Sim) zoneFor(actor, zoneID string) (*zone, error) {
	z := s.zones[zoneID]
	if z == nil {
		return nil, noSuchZone(zoneID)
	}
	if z.account != s.accounts[actor] {
		return nil, ErrAccessDenied
	}
	return z, nil
}

// depart takes a call's outcome back to the caller, as the hooks say.
func (s *Sim) depart(ctx context.Context, c Call, f Fault, outcome error) error {
	if errors.Is(outcome, ErrThrottling) {
		s.locked(func() { s.throttled[counter{c.Actor, c.Op}]++ })
	}
	if f.After != nil {
		f.After()
	}
	if err := sleep(ctx, f.ReplyDelay); err != nil {
		return err
	}
	if f.LoseReply {
		return ErrConnectionLost
	}
	return outcome
}

// serve takes any call but a write through its life.
func serve[T any](ctx context.Context, s *Sim, c Call, answer func(Fault) (*T, error)) (out *T, err error) {
	f, err := s.arrive(ctx, c)
	if err != nil {
		return nil, asSDKError(c.Op, err)
	}
	if err = f.Err; err == nil {
		err = s.admit(c)
	}
	if err == nil {
		out, err = answer(f)
	}
	if err = s.depart(ctx, c, f, err); err != nil {
		return nil, asSDKError(c.Op, err)
	}
	return out, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
