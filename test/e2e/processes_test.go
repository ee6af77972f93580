//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// busy makes an apply take many batches, with no pause and no guard.
var busy = []string{"--aws-batch-change-size=12", "--aws-requests-per-second=10000", "--aws-changes-per-second=100000", "--deletion-guard-percent=100"}

// wish is a list of endpoints, and the zone that fulfils it.
type wish struct {
	endpoints []*endpoint.Endpoint
	sets      []string
}

// randomWish wants each of 20 names as an A, a CNAME or a weighted A, or not at all.
func randomWish(random *rand.Rand) wish {
	var w wish
	for i := range 20 {
		name, recordType, target := fmt.Sprintf("n%02d", i), "A", fmt.Sprintf("192.0.2.%d", random.IntN(250))
		var options []string
		routing := ""
		switch random.IntN(5) {
		case 0:
			continue
		case 1:
			recordType, target = "CNAME", target+".example.net"
		case 2:
			options, routing = []string{"id=one", "webhook/aws-weight=1"}, " id=one weight=1"
		}
		w.endpoints = append(w.endpoints, ep(name, recordType, target, options...))
		w.sets = append(w.sets, name+" "+recordType+" "+target+routing, strings.ToLower(recordType)+"-"+name+" claim(blue)"+routing)
	}
	return w
}

// requirePaired demands that, after every batch, each record had blue's claim and each claim its record.
func (w *world) requirePaired() {
	w.t.Helper()
	for _, batch := range w.Commits() {
		var claims, needed []string
		for _, set := range short(batch.After.Sets()) {
			if f := strings.Fields(set); strings.HasPrefix(f[1], "claim(") {
				claims = append(claims, set)
			} else {
				needed = append(needed, strings.Join(append([]string{strings.ToLower(f[1]) + "-" + f[0], "claim(blue)"}, f[3:]...), " "))
			}
		}
		require.ElementsMatch(w.t, needed, claims, "after %v", batch)
	}
}

// converges syncs until the zone is as wished and nothing is planned, and demands that nothing more is written.
func (w *world) converges(want wish, controllers ...*harness.Controller) {
	w.t.Helper()
	syncAll := func(t assert.TestingT) {
		for _, c := range controllers {
			changes, err := c.Sync(w.t.Context(), want.endpoints...)
			assert.NoError(t, err)
			assert.False(t, changes.HasChanges())
		}
		assert.ElementsMatch(t, want.sets, w.contents())
	}
	eventually(w.t, func(t *assert.CollectT) { syncAll(t) })
	batches := len(w.Batches())
	syncAll(w.t)
	require.Len(w.t, w.Batches(), batches)
}

func TestKilledMidApplyAHundredTimes(t *testing.T) {
	t.Parallel()
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 1))
	var want wish
	landedLate := false
	for round := range 100 {
		sidecar := w.sidecar("blue", busy...)
		// The kill comes with one of the first three batches: before it arrives,
		// after it has landed, or while it is on its way, to land in the next round.
		moment, late := round%3, w.LateWrites()
		stop := w.When(sim.Match{Op: sim.OpChange, Skip: random.IntN(3), Times: 1}, func(sim.Call) sim.Fault {
			for _, write := range late {
				write.Land()
			}
			switch moment {
			case 0:
				sidecar.Kill()
				return sim.Fault{Err: sim.ErrConnectionLost}
			case 1:
				return sim.Fault{After: sidecar.Kill}
			}
			return sim.Fault{Hold: true, After: sidecar.Kill}
		})
		want = randomWish(random)
		_, err := drive(t, sidecar, "blue").Sync(t.Context(), want.endpoints...)
		require.Error(t, err)
		w.requirePaired()
		require.EqualError(t, sidecar.Wait(), "signal: killed")
		stop()
		landedLate = landedLate || slices.ContainsFunc(w.Commits(), func(b sim.Batch) bool { return b.Late })
		w.Reset()
	}
	require.True(t, landedLate, "no write landed late")
	w.converges(want, drive(t, w.sidecar("blue", busy...), "blue"))
	w.requirePaired()
}

func TestSIGTERMLetsTheBatchInFlightFinish(t *testing.T) {
	t.Parallel()
	w, want := newWorld(t), randomWish(rand.New(rand.NewPCG(2, 2)))
	sidecar := w.sidecar("blue", busy...)
	w.Before(sim.Match{Op: sim.OpChange, Times: 1}, func() {
		sidecar.Terminate()
		assert.NoError(t, sidecar.Await("stopping", func() bool { return strings.Contains(sidecar.Log(), "stopping") }))
		for range 20 { // gives a process that does not wait the time to end
			_, err := process.Get(sidecar.HealthURL() + "/healthz")
			assert.NoError(t, err)
		}
	})
	_, err := drive(t, sidecar, "blue").Sync(t.Context(), want.endpoints...)
	require.ErrorContains(t, err, "503", "the controller must get an answer that it survives")
	require.NoError(t, sidecar.Wait())
	require.Len(t, w.Batches(), 1)
	require.Equal(t, len(w.contents())/2, strings.Count(sidecar.Log(), "msg=changed"), "the reply must have been heard")

	w.converges(want, drive(t, w.sidecar("blue", busy...), "blue"))
	w.requirePaired()
}

// quarrel lets the controllers sync different wishes at once. Only a survivable status may come of it.
func (w *world) quarrel(controllers ...*harness.Controller) {
	var wg sync.WaitGroup
	for i, c := range controllers {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(3, uint64(i)))
			for range 10 {
				if _, err := c.Sync(w.t.Context(), randomWish(random).endpoints...); err != nil {
					assert.Regexp(w.t, `code 50[03]`, err.Error())
				}
			}
		})
	}
	wg.Wait()
}

func TestConcurrentRequestsCorruptNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	sidecar := w.sidecar("blue", busy...)
	var controllers []*harness.Controller
	for range 6 {
		controllers = append(controllers, drive(t, sidecar, "blue"))
	}
	w.quarrel(controllers...)
	w.converges(randomWish(rand.New(rand.NewPCG(4, 4))), controllers...)
	w.requirePaired()
}

func TestTwoReplicasCorruptNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	flags := slices.Concat(busy, []string{"--cluster-id=one", "--zone-rescan-interval=1s"})
	first, second := drive(t, w.sidecar("blue", flags...), "blue"), drive(t, w.sidecar("blue", flags...), "blue")
	w.quarrel(first, second)
	require.Greater(t, len(w.Batches()), len(w.Commits()), "the replicas never collided")
	w.converges(randomWish(rand.New(rand.NewPCG(5, 5))), first, second)
	w.requirePaired()
}

var goroutineTotal = regexp.MustCompile(`^goroutine profile: total (\d+)`)

// goroutines returns the count and the stacks, once the idle connections to Route 53 are closed.
func (w *world) goroutines(t require.TestingT, s *process.Sidecar) (int, string) {
	w.server.CloseClientConnections()
	profile, err := process.Get(s.URL() + "/debug/pprof/goroutine?debug=1")
	require.NoError(t, err)
	require.Regexp(t, goroutineTotal, profile)
	total, err := strconv.Atoi(goroutineTotal.FindStringSubmatch(profile)[1])
	require.NoError(t, err)
	return total, profile
}

func TestNoGoroutineLeaks(t *testing.T) {
	t.Parallel()
	w, random := newWorld(t), rand.New(rand.NewPCG(6, 6))
	sidecar := w.sidecar("blue", slices.Concat(busy, []string{"--request-deadline=200ms", "--zone-rescan-interval=1s"})...)
	c := drive(t, sidecar, "blue")
	w.converges(randomWish(random), c)
	var before int
	eventually(t, func(t *assert.CollectT) {
		var profile string
		before, profile = w.goroutines(t, sidecar)
		assert.NotContains(t, profile, "persistConn", "it is not at rest yet")
	})

	failed := 0
	faults := []func() func(){
		w.Hang, w.Outage,
		func() func() { return w.LoseReplies(2) },
		func() func() { return w.Throttle(2) },
		func() func() { return w.ShortPages(3) },
		func() func() { return w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Hang: true}) },
	}
	for round := range 60 {
		stop := faults[round%len(faults)]()
		if _, err := c.Sync(t.Context(), randomWish(random).endpoints...); err != nil {
			failed++
		}
		stop()
		_, _ = c.Sync(t.Context(), randomWish(random).endpoints...) // may still feel the fault
	}
	require.NotZero(t, failed)
	w.converges(randomWish(random), c)
	w.requirePaired()
	eventually(t, func(t *assert.CollectT) {
		after, profile := w.goroutines(t, sidecar)
		assert.LessOrEqual(t, after, before, profile)
	})
}
