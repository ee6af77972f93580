package bench

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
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

const (
	mixedSyncs   = 10
	writingSyncs = mixedSyncs / 3
)

// usage is what a process has cost.
type usage struct {
	// mixed is the CPU time from its start to the end of the mixed syncs, and idle the mean of a later sync.
	mixed, idle time.Duration
	// single is the mean of a sync that adds one name.
	single time.Duration
	peak   int // resident bytes
}

// cpuOf adds up the threads of a process. The process's own counter has steps of 10 ms.
func cpuOf(t *testing.T, p *process.Process) (sum time.Duration) {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID()))
	require.NoError(t, err, "the benchmark needs Linux")
	for _, thread := range threads {
		var ran time.Duration
		_, err := fmt.Sscan(procText(t, fmt.Sprintf("%d/task/%s/schedstat", p.PID(), thread.Name()), ""), &ran)
		require.NoError(t, err)
		sum += ran
	}
	return sum
}

func peakOf(t *testing.T, p *process.Process) int {
	var kib int
	_, err := fmt.Sscan(procText(t, fmt.Sprintf("%d/status", p.PID()), "VmHWM:"), &kib)
	require.NoError(t, err)
	return kib << 10
}

// procText returns the rest of the first line with the marker, in a file below /proc.
func procText(t *testing.T, file, marker string) string {
	text, err := os.ReadFile("/proc/" + file)
	require.NoError(t, err, "the benchmark needs Linux")
	_, rest, _ := strings.Cut(string(text), marker)
	rest, _, _ = strings.Cut(rest, "\n")
	return strings.Trim(rest, " \t:")
}

// footprint is what a workload costs in real processes.
type footprint struct {
	controller, sidecar usage
	idleSync            time.Duration
	// list is the time of a cached GET /records, and listBytes its size.
	list      time.Duration
	listBytes int
}

// measureFootprint runs the work of ten minutes without the pauses: a cold start, ten syncs of
// which three add names, and a neighbour's write that makes the sidecar rescan. Idle syncs follow.
func measureFootprint(t *testing.T, s side, w workload) (f footprint) {
	route53 := sim.New(sim.Options{})
	zone := w.store(route53)
	stored := route53.Snapshot(zone).Len()
	server := httptest.NewServer(route53.Handler())
	defer server.Close()

	var sidecar *process.Sidecar
	processes, webhookURL := map[*usage]*process.Process{}, ""
	if s == withSidecar {
		sidecar = startSidecarProcess(t, server.URL, w)
		defer sidecar.Kill()
		processes[&f.sidecar], webhookURL = sidecar.Process, sidecar.URL()
	}
	controller := startController(t, server.URL, webhookURL, w)
	defer controller.Kill()
	processes[&f.controller] = controller.Process

	for n := 1; n <= mixedSyncs; n++ {
		switch {
		case n == 5:
			route53.Put(zone, setsOf("green", newHosts("green", 0, 1))...)
		case n == mixedSyncs && sidecar != nil:
			awaitNeighbour(t, sidecar)
		}
		controller.sync(n / 3 * w.step())
	}
	for u, p := range processes {
		u.mixed = cpuOf(t, p)
	}
	batches := len(route53.Batches())
	if w.Journaled == 0 {
		require.Equal(t, writingSyncs, batches)
	}

	// There are enough for several collections of garbage.
	idle := make([]time.Duration, 20)
	if w == huge {
		idle = idle[:6]
	}
	for i := range idle {
		idle[i] = controller.sync(writingSyncs * w.step())
	}
	for u, p := range processes {
		u.idle, u.peak = (cpuOf(t, p)-u.mixed)/time.Duration(len(idle)), peakOf(t, p)
	}
	require.Equal(t, stored+2+2*writingSyncs*w.step(), route53.Snapshot(zone).Len())
	require.Len(t, route53.Batches(), batches)

	if w == large {
		const singles = 10
		for u, p := range processes {
			u.single = -cpuOf(t, p)
		}
		for n := 1; n <= singles; n++ {
			controller.sync(writingSyncs*w.step() + n)
		}
		for u, p := range processes {
			u.single = (u.single + cpuOf(t, p)) / singles
		}
		require.Len(t, route53.Batches(), batches+singles)
	}

	if f.idleSync = median(idle); sidecar != nil && w.Sets > 0 {
		f.list, f.listBytes = timeList(t, sidecar)
	}
	return f
}

func startSidecarProcess(t *testing.T, simulatorURL string, w workload, more ...string) *process.Sidecar {
	flags := []string{"--txt-owner-id=" + owner, "--request-deadline=" + (process.Patience / 2).String()} // a busy machine must not fail a sync
	if w.Sets == 0 {                                                                                      // these are compared only by CPU time and memory, which waiting does not add to
		flags = append(flags, "--aws-requests-per-second=10000", "--aws-changes-per-second=100000")
	}
	if w.Journaled > 0 {
		flags = append(flags, "--journal=file:"+filepath.Join(t.TempDir(), "journal"))
	}
	sidecar, err := process.StartSidecar(chartEnv(simulatorURL), append(flags, more...)...)
	require.NoError(t, err)
	t.Cleanup(sidecar.Kill)
	require.NoError(t, sidecar.AwaitURL(sidecar.HealthURL()+"/readyz"))
	return sidecar
}

// chartEnv has the GOMEMLIMIT that the chart gives the sidecar, and so each command beside it.
func chartEnv(simulatorURL string) []string {
	return append(harness.AWSEnv(simulatorURL, owner), fmt.Sprint("GOMEMLIMIT=", chartLimit/2, "MiB"))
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
