package bench

import (
	"fmt"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// usage is what a process has cost since it started.
type usage struct {
	cpu  time.Duration
	peak int // resident bytes
}

func usageOf(t *testing.T, p *process.Process) usage {
	const tick = 10 * time.Millisecond // Linux's USER_HZ
	var user, system, kib int
	stat := strings.Fields(procText(t, fmt.Sprintf("%d/stat", p.PID()), ") "))
	_, err := fmt.Sscan(strings.Join(stat[11:13], " "), &user, &system)
	require.NoError(t, err)
	_, err = fmt.Sscan(procText(t, fmt.Sprintf("%d/status", p.PID()), "VmHWM:"), &kib)
	require.NoError(t, err)
	return usage{time.Duration(user+system) * tick, kib << 10}
}

// procText returns the rest of the first line with the marker, in a file below /proc.
func procText(t *testing.T, file, marker string) string {
	text, err := os.ReadFile("/proc/" + file)
	require.NoError(t, err, "the benchmark needs Linux")
	_, rest, _ := strings.Cut(string(text), marker)
	rest, _, _ = strings.Cut(rest, "\n")
	return strings.Trim(rest, " \t:")
}

// footprint is what ten syncs cost in real processes.
type footprint struct {
	controller, sidecar usage
	idleSync            time.Duration
	// list is the time of a cached GET /records, and listBytes its size.
	list      time.Duration
	listBytes int
}

// measureFootprint runs the work of ten minutes without the pauses: a cold start, ten
// syncs of which three add names, and a neighbour's write that makes the sidecar rescan.
func measureFootprint(t *testing.T, s side, sets int) (f footprint) {
	const syncs, namesAtOnce = 10, 50
	route53 := sim.New(sim.Options{})
	zone := route53.AddZone(domain)
	route53.Put(zone, setsOf(owner, hostsFilling(owner, domain, sets))...)
	server := httptest.NewServer(route53.Handler())
	defer server.Close()

	var sidecar *process.Sidecar
	webhookURL := ""
	if s == withSidecar {
		var err error
		sidecar, err = process.StartSidecar(harness.AWSEnv(server.URL, owner), "--txt-owner-id="+owner)
		require.NoError(t, err)
		defer sidecar.Kill()
		require.NoError(t, sidecar.AwaitURL(sidecar.HealthURL()+"/readyz"))
		webhookURL = sidecar.URL()
	}
	controller := startController(t, server.URL, webhookURL)
	defer controller.Kill()

	var idle []time.Duration
	for n := 1; n <= syncs; n++ {
		switch {
		case n == 5:
			route53.Put(zone, setsOf("green", newHosts("green", 0, 1))...)
		case n == syncs && sidecar != nil:
			awaitNeighbour(t, sidecar)
		}
		if took := controller.sync(sets, n/3*namesAtOnce); n%3 != 0 {
			idle = append(idle, took)
		}
	}
	require.Equal(t, sets+2+2+syncs/3*namesAtOnce*2, route53.Snapshot(zone).Len())
	require.Len(t, route53.Batches(), syncs/3)

	f.controller, f.idleSync = usageOf(t, controller.Process), median(idle)
	if sidecar != nil {
		f.sidecar = usageOf(t, sidecar.Process)
		f.list, f.listBytes = timeList(t, sidecar)
	}
	return f
}

// awaitNeighbour waits for the rescan that finds the neighbour's name. It asks rarely, since an answer costs the sidecar time.
func awaitNeighbour(t *testing.T, sidecar *process.Sidecar) {
	h := newHosts("green", 0, 1)[0]
	require.NoError(t, sidecar.Await("the end of a rescan", func() bool {
		time.Sleep(time.Second)
		dump, err := process.Get(sidecar.URL() + "/debug/dump?name=" + h.name)
		return err == nil && strings.Contains(dump, h.resource)
	}))
}

func timeList(t *testing.T, sidecar *process.Sidecar) (took time.Duration, size int) {
	times := make([]time.Duration, 21)
	for i := range times {
		time.Sleep(150 * time.Millisecond) // each lists the zones, which the sidecar paces
		began := time.Now()
		body, err := process.Get(sidecar.URL() + "/records")
		require.NoError(t, err)
		times[i], size = time.Since(began), len(body)
	}
	return median(times), size
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// churn returns how far the live heap has grown after each of the given numbers of syncs.
// Every sync deletes ten of forty names, and creates ten that were never seen before.
func churn(t *testing.T, after ...int) []int {
	const names, replaced = 40, 10
	return simulate(t, sim.Options{}, func(w *world) (heaps []int) {
		before := liveHeap()
		c := w.start(withSidecar, owner, nil)
		c.want(newHosts(owner, 0, names))
		for n := 1; len(heaps) < len(after); n++ {
			c.wanted = c.wanted[replaced:]
			c.want(newHosts(owner, names+n*replaced, replaced))
			c.tick()
			require.Zero(w.t, c.failures)
			if w.Reset(); n == after[len(heaps)] {
				// The simulator keeps old versions, which are not the sidecar's memory.
				sets := w.Sets(w.zone)
				w.Sim = sim.New(sim.Options{})
				w.Put(w.AddZone(domain, sim.ID(w.zone)), sets...)
				c.client.API = w.Client(owner)
				heaps = append(heaps, liveHeap()-before)
			}
		}
		require.Zero(w.t, w.missing(c.wanted))
		require.Equal(w.t, 2+2*names, w.Snapshot(w.zone).Len())
		return heaps
	})
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
