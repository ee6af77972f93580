package simulation

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	mebibyte = 1 << 20
	// heapPerCore sets the size at which garbage is collected. It includes the runtime's own memory, which grows in a long run.
	heapPerCore = 64 * mebibyte
	// heapSlack is how far the live heap may grow after the first runs, as caches fill.
	heapSlack = 4 * mebibyte
)

// collectAtAFixedSize replaces the rule that lets the heap grow to a multiple of
// what was live. A sidecar's router holds a sync.Pool, which keeps its whole run
// alive through the next collection, so that rule would raise its own target each time.
func collectAtAFixedSize() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(heapPerCore * int64(1+runtime.GOMAXPROCS(0)))
}

// heapWatch notices runs that leave something behind.
type heapWatch struct{ first, last, peak uint64 }

// check measures the heap between runs.
func (h *heapWatch) check(t *testing.T) {
	runtime.GC()
	runtime.GC() // a pool lets go at the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if h.last, h.peak = stats.HeapAlloc, stats.Sys; h.first == 0 {
		h.first = h.last
	}
	require.Less(t, h.last, h.first+heapSlack, "the live heap keeps growing; run with -test.memprofile to see what is kept")
}
