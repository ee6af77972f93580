package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/guard"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// published is a publisher, with stand-ins for its sidecar and its ConfigMap.
type published struct {
	metrics *metrics.Metrics
	log     sharedBuffer
	stop    func()

	mu                     sync.Mutex
	interval               time.Duration // of the controller, or 0 if it does not sync
	state                  status.Dump
	stored                 kube.Status
	dumps, writes, refused int
	err                    error
	hangs                  bool
}

func withPublisher(t *testing.T, test func(*testing.T, *published)) {
	synctest.Test(t, func(t *testing.T) {
		p := &published{metrics: metrics.New(), state: status.Dump{Zones: []status.ZoneDump{{Loaded: true}}}}
		p.stop = sync.OnceFunc((&publisher{to: p, log: slog.New(slog.NewTextHandler(&p.log, nil)), metrics: p.metrics, dump: p.dump}).start())
		defer p.stop()
		synctest.Wait()
		test(t, p)
	})
}

func (p *published) dump() status.Dump {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dumps++
	p.state.Zones[0].AgeSeconds++
	return p.state
}

func (p *published) Publish(ctx context.Context, s kube.Status) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.hangs:
		<-ctx.Done()
		return ctx.Err()
	case p.err != nil:
		p.refused++
		return p.err
	}
	p.stored, p.writes = s, p.writes+1
	return nil
}

func (p *published) PublishLast(ctx context.Context, s kube.Status) error { return p.Publish(ctx, s) }

func (p *published) Shows(_ context.Context, s kube.Status) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stored.Text == s.Text, nil
}

// after makes a change, lets time pass, and returns the state that is published.
func (p *published) after(d time.Duration, change func()) string {
	p.mu.Lock()
	change()
	p.mu.Unlock()
	for end := time.Now().Add(d); time.Now().Before(end); synctest.Wait() {
		p.mu.Lock()
		if p.interval > 0 && time.Since(p.state.LastSync) >= p.interval {
			p.state.LastSync = time.Now()
		}
		p.mu.Unlock()
		time.Sleep(publishTick)
	}
	return p.stored.Labels["state"]
}

func (p *published) addProblem() {
	p.state.Problems = append(p.state.Problems, status.Problem{Cause: plan.CauseWrite, Reason: "it keeps failing", Since: time.Now()})
	p.metrics.Problems.WithLabelValues(string(plan.CauseWrite)).Inc()
}

func TestTheStatusIsWrittenOnlyWhenItChanges(t *testing.T) {
	withPublisher(t, func(t *testing.T, p *published) {
		require.Equal(t, stateStarting, p.after(time.Minute, func() {}))
		require.Equal(t, stateOK, p.after(publishTick, func() { p.interval = time.Minute }))
		require.Contains(t, p.stored.Text, "No problems.")
		require.Equal(t, stateProblems, p.after(publishTick, p.addProblem))
		require.Contains(t, p.stored.Text, "it keeps failing")
		require.Equal(t, "1", p.stored.Labels["problems"])

		p.after(6*time.Hour, func() { p.dumps = 0 })
		require.Equal(t, 3, p.writes)
		require.Equal(t, 6*4, p.dumps)

		p.after(dumpEvery, func() { p.state.Problems[0].Reason = "no metric shows this" })
		require.Contains(t, p.stored.Text, "no metric shows this")
		require.Equal(t, stateProblems, p.after(verifyEvery, func() { p.stored = kube.Status{} }), "it is put back")

		p.stop()
		require.Equal(t, stateStopped, p.stored.Labels["state"])
		require.NotContains(t, p.stored.Labels, "problems")
	})
}

func TestASilentControllerIsNotOK(t *testing.T) {
	withPublisher(t, func(t *testing.T, p *published) {
		require.Equal(t, stateOK, p.after(2*publishTick, func() { p.interval = time.Minute }))
		require.Equal(t, stateNoSync, p.after(2*publishTick, func() {
			p.addProblem()
			p.state.Problems[0].Cause = plan.CauseNoSync
		}))
	})
}

func TestAFailingAPIServerIsAskedSlowlyAndHoldsNothingUp(t *testing.T) {
	withPublisher(t, func(t *testing.T, p *published) {
		p.after(0, func() { p.interval, p.err = time.Minute, errors.New("forbidden") })
		for range 10 * verifyEvery / publishTick {
			p.after(publishTick, p.addProblem)
		}
		require.Equal(t, 10, p.refused)
		require.Equal(t, 1, strings.Count(p.log.String(), "forbidden"))
		require.Equal(t, stateProblems, p.after(verifyEvery, func() { p.err = nil }))
		require.Equal(t, "120", p.stored.Labels["problems"])

		p.after(publishTick, func() { p.addProblem(); p.hangs = true })
		began := time.Now()
		p.stop()
		require.Equal(t, farewellTime, time.Since(began))
	})
}

func TestALargeStatusIsCut(t *testing.T) {
	var d status.Dump
	for i := range 20_000 {
		key := record.Key{Name: fmt.Sprint(i, ".example.com"), Type: "A"}
		d.Problems = append(d.Problems, status.Problem{Key: key, Cause: plan.CauseWrite, Reason: strings.Repeat("é", 1000*max(100-i, 0)/100+1)})
		d.Hold.Records = append(d.Hold.Records, key)
	}
	d.Hold.ID = "a1b2c3d4"
	d.Holds = append(d.Holds, d.Hold)
	s := summarize(d)
	require.Subset(t, s.Labels, map[string]string{"problems": "20000", "held-deletes": "20000"})
	require.Contains(t, s.Text, "and 19990 more")
	require.Contains(t, s.Text, "a1b2c3d4")
	require.Equal(t, strings.ToValidUTF8(s.Text, "?"), s.Text)

	for i := range 2_000 {
		d.Holds = append(d.Holds, guard.Hold{ID: fmt.Sprint(i), Records: d.Hold.Records[i : i+10]})
	}
	require.Less(t, strings.Count(summarize(d).Text, "\n"), 100)
}

func TestOnlyABadPlaceForTheStatusStopsTheSidecar(t *testing.T) {
	a := newAccount(t)
	for _, place := range []string{"status", "file:/status", "configmap:dns", "configmap:dns/Status"} {
		require.Contains(t, a.run(exitFailed, "--txt-owner-id=b --listen-address=127.0.0.1:0 --publish-status="+place), "configmap:NAMESPACE/NAME")
	}
	_, log := a.serve("b", "--publish-status=configmap:dns/status")
	require.Contains(t, log.String(), "the status is not published")
}
