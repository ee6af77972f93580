package route53sim

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onVirtualTime runs test in a synctest bubble.
func onVirtualTime(t *testing.T, o Options, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) { test(t, inProcess(t, o)) })
}

func TestFrontEndsFailAlike(t *testing.T) {
	classify := func(err error) string {
		out := fmt.Sprint("retryable=", retry.NewStandard().IsErrorRetryable(err))
		if api, ok := errors.AsType[smithy.APIError](err); ok {
			response, _ := errors.AsType[*awshttp.ResponseError](err)
			out += fmt.Sprintf(" %d %T %v", response.HTTPStatusCode(), api, api)
		}
		return out
	}
	faults := []error{nil, ErrThrottling, ErrPriorRequest, ErrAccessDenied, ErrUnavailable, ErrInternal, ErrConnectionLost}
	for _, o := range []Options{{}, {Readings: Readings{LegacyErrors: true}}} {
		wire, direct := overHTTP(t, o), inProcess(t, o)
		for _, fault := range faults {
			wire.Inject(Match{Times: 1}, Fault{Err: fault})
			direct.Inject(Match{Times: 1}, Fault{Err: fault})
			want := wire.change(Delete(a("a.z")))
			require.Error(t, want)
			assert.Equal(t, classify(want), classify(direct.change(Delete(a("a.z")))))
		}
	}
}

func TestTornPages(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		f.Put("Z", a("a.z"), a("b.z"), a("c.z"))
		f.ShortPages(3)
		f.BetweenPages("Z", func() { f.Remove("Z", a("a.z"), a("c.z")) })
		assert.Equal(t, "a b", f.names())
		assert.Equal(t, "b", f.names())
	})
}

func TestTornWithinPage(t *testing.T) {
	for torn, want := range map[bool]string{false: "a b c d", true: "a b c"} {
		f := overHTTP(t, Options{Readings: Readings{TornWithinPage: torn}})
		f.Put("Z", a("a.z"), a("b.z"), a("c.z"), a("d.z"))
		f.Inject(Match{}, Fault{MidPage: func() { f.Remove("Z", a("a.z"), a("d.z")) }})
		assert.Equal(t, want, f.names())
	}
}

func TestLaggingReads(t *testing.T) {
	onVirtualTime(t, Options{Readings: Readings{StaleRecordCount: true}}, func(t *testing.T, f fixture) {
		f.Put("Z", a("a.z"))
		time.Sleep(time.Hour)
		thaw := f.Freeze("Z")
		f.Put("Z", a("b.z"))
		require.NoError(t, f.change(Create(a("c.z"))))
		assert.Equal(t, "a", f.names())
		thaw()

		stop := f.LagReads(1)
		assert.Equal(t, "a b", f.names())
		require.Error(t, f.change(Create(a("c.z"))), "writes are judged by the real zone")
		stop()

		zone, err := f.GetHostedZone(t.Context(), &route53.GetHostedZoneInput{Id: new("Z")})
		require.NoError(t, err)
		assert.EqualValues(t, 3, *zone.HostedZone.ResourceRecordSetCount)

		f.LagReadsBy(time.Second)
		assert.Equal(t, "a", f.names())
		time.Sleep(time.Second)
		assert.Equal(t, "a b c", f.names())
	})
}

func TestLostReplyAndRival(t *testing.T) {
	bothWays(t, Options{}, func(t *testing.T, f fixture) {
		f.LoseReplies(1)
		require.Error(t, f.change(Create(a("a.z"))))
		assert.Equal(t, "a", f.names())

		f.RivalWrite("rival", "Z", Create(a("b.z")))
		require.ErrorContains(t, f.change(Create(a("b.z"))), "already exists")
		assert.Equal(t, "rival in Z: applied\n  CREATE b.z A 60 192.0.2.1", f.Commits()[1].String())
	})
}

func TestLateWritesAreJudgedWhenTheyLand(t *testing.T) {
	onVirtualTime(t, Options{}, func(t *testing.T, f fixture) {
		f.DelayWrites(1, time.Minute)
		require.ErrorIs(t, f.change(Create(a("a.z"))), ErrConnectionLost)
		f.HoldWrites(3)
		for _, name := range []string{"b.z", "c.z", "d.z"} {
			require.Error(t, f.change(Create(a(name))))
		}
		assert.Empty(t, f.names())
		time.Sleep(time.Hour)
		assert.Equal(t, "a", f.names())

		f.Put("Z", Set("b.z", "CNAME", 60, "x"))
		f.LateWrites()[1].Drop()
		f.LandLateWrites()
		assert.Equal(t, "a b d", f.names())
		require.Len(t, f.Batches(), 3)
		assert.Contains(t, f.Batches()[1].String(), "late: rejected")
	})
}

func TestRateLimits(t *testing.T) {
	onVirtualTime(t, Options{RateLimits: true}, func(t *testing.T, f fixture) {
		f.AddZone("other", Account("other", "stranger"))
		served := func(actor string) (n int) {
			for range 100 {
				if _, err := f.Client(actor).ListHostedZones(t.Context(), nil); err == nil {
					n++
				}
			}
			return n
		}
		assert.Equal(t, 50, served("me"))
		assert.Equal(t, 0, served("neighbour"))
		assert.Equal(t, 50, served("stranger"))
		time.Sleep(time.Second)
		assert.Equal(t, 10, served("me"))
		assert.Equal(t, 140, f.Throttled("me", ""))

		time.Sleep(time.Minute)
		upserts := many(500, func(i int) types.Change { return Upsert(numbered(i)) })
		require.NoError(t, f.change(upserts...))
		time.Sleep(4 * time.Second)
		require.ErrorIs(t, f.change(upserts...), ErrThrottling)
		time.Sleep(time.Second)
		require.NoError(t, f.change(upserts...))
	})
}

func TestWhetherRejectedBatchesSpendTokens(t *testing.T) {
	deletes := many(1000, func(i int) types.Change { return Delete(numbered(i)) })
	for _, free := range []bool{false, true} {
		onVirtualTime(t, Options{RateLimits: true, Readings: Readings{RejectedBatchesAreFree: free}}, func(t *testing.T, f fixture) {
			require.Error(t, f.change(deletes...))
			assert.Equal(t, !free, errors.Is(f.change(deletes...), ErrThrottling))
		})
	}
}

func TestOverlappingWrites(t *testing.T) {
	onVirtualTime(t, Options{SyncDelay: time.Minute}, func(t *testing.T, f fixture) {
		f.SlowWrites(time.Second)
		first := make(chan error)
		go func() { first <- f.change(Create(a("a.z"))) }()
		synctest.Wait()
		require.ErrorIs(t, f.change(Create(a("b.z"))), ErrPriorRequest)
		require.NoError(t, <-first)
		require.NoError(t, f.change(Create(a("b.z"))))

		change, err := f.GetChange(t.Context(), &route53.GetChangeInput{Id: new("C1")})
		require.NoError(t, err)
		assert.Equal(t, types.ChangeStatusPending, change.ChangeInfo.Status)
	})
}

func TestLatencyAndHangsHonourTheContext(t *testing.T) {
	onVirtualTime(t, Options{}, func(t *testing.T, f fixture) {
		within := func(d time.Duration, name string) error {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			_, err := f.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
				HostedZoneId: new("Z"), ChangeBatch: &types.ChangeBatch{Changes: []types.Change{Create(a(name))}},
			})
			return err
		}
		f.Latency(4 * time.Second)
		require.ErrorIs(t, within(time.Second, "unsent.z"), context.DeadlineExceeded)
		require.ErrorIs(t, within(3*time.Second, "unanswered.z"), context.DeadlineExceeded)
		require.NoError(t, within(5*time.Second, "done.z"))

		f.Hang()
		require.ErrorIs(t, within(time.Hour, "hung.z"), context.DeadlineExceeded)
		time.AfterFunc(time.Minute, f.ClearFaults)
		require.NoError(t, within(time.Hour, "resumed.z"))
		assert.Equal(t, "done resumed unanswered", f.names())
	})
}

func TestDenyOutageAndThrottle(t *testing.T) {
	f := overHTTP(t, Options{})
	stop := f.Deny("Z")
	_, err := f.firstPage(nil)
	assert.Contains(t, answer(t, err), "AccessDenied")
	_, err = f.ListHostedZones(t.Context(), nil)
	require.NoError(t, err)
	stop()

	stop = f.Outage()
	assert.Contains(t, answer(t, f.change(Create(a("a.z")))), "ServiceUnavailable")
	stop()

	f.Throttle(1)
	assert.Equal(t, "Throttling: Rate exceeded", answer(t, f.change(Create(a("a.z")))))
	require.NoError(t, f.change(Create(a("a.z"))))
}
