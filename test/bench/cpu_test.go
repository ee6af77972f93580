package bench

import (
	"fmt"
	"time"
)

// The targets of CPU time, as shares of the in-tree provider's, and of memory.
const (
	idleCPUTarget   = 0.5
	singleCPUTarget = 1
	bulkCPUTarget   = 2
	chartLimit      = 512 // MiB
	growthTarget    = 10
)

var (
	large, huge = workload{Sets: largeZone}, workload{Sets: 100_000}
	crowded     = workload{Members: 100}
)

// growths lists the sizes that are each tried at ten times.
var growths = []struct {
	what       string
	small, big workload
}{
	{"Record sets: 10,000 and 100,000", large, huge},
	{"Zones of 50 sets: 50 and 500", workload{Zones: 50}, workload{Zones: 500}},
	{"Members of each of 20 names: 10 and 100", workload{Members: 10}, crowded},
	{"Wanted names that another holds: 200 and 2,000", workload{Held: 200}, workload{Held: 2_000}},
	{"Journal entries: 600 and 6,000", workload{Journaled: 600}, workload{Journaled: 6_000}},
}

type run struct {
	side
	workload
}

// footprint measures a workload once, however many rows show it.
func (r *report) footprint(s side, w workload) footprint {
	f, done := r.runs[run{s, w}]
	if !done {
		f = measureFootprint(r.t, s, w)
		r.runs[run{s, w}] = f
		r.t.Logf("real processes, side %d, %+v: sidecar %s; controller %s", s, w, f.sidecar, f.controller)
	}
	return f
}

func (r *report) cpuRows() {
	compare := func(work string, w workload, target float64, cpu func(usage) time.Duration) {
		theirs, f := cpu(r.footprint(inTree, w).controller), r.footprint(withSidecar, w)
		r.cpuRow(work, theirs, cpu(f.sidecar), cpu(f.controller), target)
	}
	idle, mixed := func(u usage) time.Duration { return u.idle }, func(u usage) time.Duration { return u.mixed }
	compare("CPU time of an idle sync, 10,000 sets", large, idleCPUTarget, idle)
	compare("CPU time of a sync with one change, 10,000 sets", large, singleCPUTarget, func(u usage) time.Duration { return u.single })
	r.bulkRows()
	compare("CPU time of an idle sync, 100,000 sets", huge, 0, idle)
	compare("CPU time of an idle sync, 20 names of 100 members", crowded, 0, idle)
	compare("CPU time of a cold start and ten mixed syncs, 10,000 sets", large, 0, mixed)
	compare("The same, 100,000 sets", huge, 0, mixed)
	for _, w := range []workload{large, huge} {
		in, ours := r.footprint(inTree, w).controller.peak, r.footprint(withSidecar, w).sidecar.peak
		r.row("Peak memory, "+number(w.Sets)+" sets", bytes(in)+", controller included", bytes(ours), ratio(ours, in), "none", "-")
	}
	r.heldRow()
}

// cpuRow has no target if that is 0.
func (r *report) cpuRow(work string, theirs, sidecar, controller time.Duration, target float64) {
	limit, result := "none", "-"
	if target > 0 {
		limit, result = atMost(target), verdict(within(sidecar+controller, theirs, target))
	}
	ours := fmt.Sprintf("%s, and %s in the controller", duration(sidecar), duration(controller))
	r.row(work, duration(theirs), ours, ratio(sidecar+controller, theirs), limit, result)
}

func (r *report) growthTable() {
	r.text(fmt.Sprintf("The sidecar alone, at ten times each size. The target is that no figure grows more than %dx:", growthTarget))
	r.head("Size", "CPU time of an idle sync", "CPU time of the ten mixed syncs", "Peak memory", "Result")
	for _, g := range growths {
		small, big := r.footprint(withSidecar, g.small).sidecar, r.footprint(withSidecar, g.big).sidecar
		cell := func(from, to, ratio string) string { return fmt.Sprintf("%s, %s: %s", from, to, ratio) }
		r.row(g.what,
			cell(duration(small.idle), duration(big.idle), ratio(big.idle, small.idle)),
			cell(duration(small.mixed), duration(big.mixed), ratio(big.mixed, small.mixed)),
			cell(bytes(small.peak), bytes(big.peak), ratio(big.peak, small.peak)),
			verdict(within(big.idle, small.idle, growthTarget) && within(big.mixed, small.mixed, growthTarget) && within(big.peak, small.peak, growthTarget)))
	}
}
