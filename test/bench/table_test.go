package bench

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

const mib = 1 << 20

// TestTable is the benchmark. It fails if a scenario goes wrong; a target that is missed is printed as such.
func TestTable(t *testing.T) {
	if *tableFile == "" {
		t.Skip("make bench runs this")
	}
	t.Cleanup(process.RemoveBuild)
	r := &report{t: t, runs: map[run]footprint{}}
	heaps := churn(t, churnMarks...)

	r.head("Work", "In-tree", "Sidecar", "Ratio", "Target", "Result")
	r.requestRows()
	r.waitingRows()
	r.cpuRows()
	r.commandRows()
	r.footprintRows(heaps)
	for _, row := range stressRows() {
		r.row(row.cells(row.measure(t))...)
	}
	r.text("Harder cases, which have no target:")
	r.head("Work", "In-tree", "Sidecar", "Ratio")
	r.harderRows()
	r.text("Real processes, by the size of the zone:")
	r.sizeTable()
	r.growthTable()
	r.text("The sidecar's live heap, with 10 of 40 names replaced on every sync:")
	r.churnTable(heaps)
	r.write()
}

// TestCPU is the part of TestTable that is about CPU time and peak memory:
//
//	go test ./test/bench -v -timeout 30m -run TestCPU -args -table=$PWD/cpu.md
func TestCPU(t *testing.T) {
	if *tableFile == "" {
		t.Skip("make bench runs these rows")
	}
	t.Cleanup(process.RemoveBuild)
	r := &report{t: t, runs: map[run]footprint{}}
	r.head("Work", "In-tree", "Sidecar", "Ratio", "Target", "Result")
	r.cpuRows()
	r.growthTable()
	r.write()
}

// TestCommands is the part of TestTable that is about commands. It is run like TestCPU.
func TestCommands(t *testing.T) {
	if *tableFile == "" {
		t.Skip("make bench runs these rows")
	}
	t.Cleanup(process.RemoveBuild)
	r := &report{t: t}
	r.head("Work", "In-tree", "Sidecar", "Ratio", "Target", "Result")
	r.commandRows()
	r.write()
}

func (r *report) commandRows() {
	r.drainRow()
	r.statusRow()
	r.undoRows()
	r.previewRows()
}

func (r *report) write() {
	t := r.t
	r.text(fmt.Sprintf("Measured by `make bench` with %s on %s/%s, %d cores (%s).",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), procText(t, "cpuinfo", "model name")))
	require.NoError(t, os.WriteFile(*tableFile, []byte(strings.TrimSpace(r.out.String())+"\n"), 0o644))
}

var (
	sizes      = []int{1_000, largeZone, 100_000}
	churnMarks = []int{100, 1_000, 2_500, 5_000, 7_500, 10_000}
)

type pair[T any] struct{ inTree, sidecar T }

func both[T any](measure func(side) T) pair[T] { return pair[T]{measure(inTree), measure(withSidecar)} }

// report gathers Markdown.
type report struct {
	t    *testing.T
	out  strings.Builder
	runs map[run]footprint
}

func (r *report) text(paragraph string) { fmt.Fprintf(&r.out, "\n%s\n\n", paragraph) }

func (r *report) head(cells ...string) {
	fmt.Fprintf(&r.out, "| %s |\n|%s\n", strings.Join(cells, " | "), strings.Repeat("---|", len(cells)))
}

// row also logs the row, so that a run which is stopped still shows what it measured.
func (r *report) row(cells ...string) {
	line := "| " + strings.Join(cells, " | ") + " |"
	r.t.Log(line)
	fmt.Fprintln(&r.out, line)
}

func (r *report) requestRows() {
	t := r.t
	counted := func(work string, target float64, measure func(side) int) {
		n := both(measure)
		r.row(work, requests(n.inTree), requests(n.sidecar), ratio(n.sidecar, n.inTree), atMost(target), verdict(within(n.sidecar, n.inTree, target)))
	}
	n := both(func(s side) int { return idle(t, s, 1) })
	r.row("Idle sync, 10,000 record sets", requests(n.inTree), requests(n.sidecar), ratio(n.sidecar, n.inTree), requests(1), verdict(n.sidecar == 1))
	counted("An hour of them, rescans included", idleHourTarget, func(s side) int { return idle(t, s, 60) })
	counted("One new name in that zone, re-reads included", oneNameTarget, func(s side) int { return oneName(t, s) })
	d := both(func(s side) time.Duration { return afterNeighbour(t, s) })
	r.row("The same, at 150 ms a call, just after a neighbour wrote", duration(d.inTree), duration(d.sidecar), ratio(d.sidecar, d.inTree),
		atMost(neighbourTarget), verdict(within(d.sidecar, d.inTree, neighbourTarget)))
	counted("300 new names in an empty zone, one rejected without being named", badNameTarget, func(s side) int { return badName(t, s, 0) })
}

func (r *report) waitingRows() {
	t := r.t
	cold := func(work string, zones, sets int, target float64) {
		p := both(func(s side) progress { return coldStart(t, s, zones, sets) })
		in, ours := p.inTree, p.sidecar
		r.row(work+": all read", duration(in.done), duration(ours.done), ratio(ours.done, in.done), atMost(target), verdict(within(ours.done, in.done, target)))
		r.row("The same: first successful sync", in.outcome(), ours.outcome(), ratio(ours.synced, in.synced),
			atMost(target)+", no timeout", verdict(within(ours.synced, in.synced, target) && ours.slowest < timeout))
	}
	cold("Cold start on 40,000 sets", 1, 40_000, bigStartTarget)
	cold("Cold start on 50 zones of 40 sets", 50, 40, manyZonesTarget)

	const allowed = 30 * time.Second // 4,000 changes take 25 s, at 100 a second after a burst of 1,500
	p := both(func(s side) progress { return manyNames(t, s) })
	r.row("2,000 new names beside 10,000 sets: all written", p.inTree.written(), p.sidecar.written(), ratio(p.sidecar.done, p.inTree.done),
		"30 s: 1.2x the limit's 25 s", verdict(p.sidecar.done <= allowed && p.sidecar.slowest < timeout))

	f := both(func(s side) fleetResult { return fleet{clusters: 20, syncs: 30, apart: 21 * time.Second}.run(t, s) })
	r.row("20 clusters sharing 10,000 sets, for 30 minutes", f.inTree.String(), f.sidecar.String(), ratio(f.sidecar.requests, f.inTree.requests),
		atMost(fleetTarget)+", no failed sync", verdict(within(f.sidecar.requests, f.inTree.requests, fleetTarget) && f.sidecar.failures == 0))
}

func (r *report) footprintRows(heaps []int) {
	list := r.footprint(withSidecar, large).list
	r.row("Cached `GET /records`, 10,000 sets", "-", duration(list), "-", "25 ms", verdict(list <= 25*time.Millisecond))
	size := r.footprint(withSidecar, huge).listBytes
	r.row("Size of `/records`, 100,000 sets", "-", bytes(size), "-", "32 MiB", verdict(size < 32*mib))
	half, end := heaps[len(heaps)-3], heaps[len(heaps)-1]
	r.row("Live heap with churn, at sync 5,000 and at sync 10,000", "-", bytes(half)+", "+bytes(end), "-", "flat: within 5%", verdict(within(end, half, 1.05)))
}

func (r *report) harderRows() {
	t := r.t
	n := both(func(s side) int { return badName(t, s, largeZone) })
	r.row("The 300 names with one rejected, spread among 10,000 sets", requests(n.inTree), requests(n.sidecar), ratio(n.sidecar, n.inTree))
	p := both(func(s side) progress { return coldStart(t, s, 1, 100_000) })
	r.row("Cold start on 100,000 sets: all read", duration(p.inTree.done), duration(p.sidecar.done), ratio(p.sidecar.done, p.inTree.done))
	r.row("The same: first successful sync", p.inTree.outcome(), p.sidecar.outcome(), ratio(p.sidecar.synced, p.inTree.synced))
	f := both(func(s side) fleetResult { return fleet{clusters: 20, syncs: 10}.run(t, s) })
	r.row("The 20 clusters, started and syncing at the same instant, for 10 minutes", f.inTree.String(), f.sidecar.String(), ratio(f.sidecar.requests, f.inTree.requests))
}

func (r *report) sizeTable() {
	heading := []string{"Record sets"}
	for _, sets := range sizes {
		heading = append(heading, number(sets))
	}
	r.head(heading...)
	line := func(what string, cell func(in, ours footprint) string) {
		cells := []string{what}
		for _, sets := range sizes {
			cells = append(cells, cell(r.footprint(inTree, workload{Sets: sets}), r.footprint(withSidecar, workload{Sets: sets})))
		}
		r.row(cells...)
	}
	line("Sidecar: CPU time of the ten mixed syncs and of an idle one, peak memory", func(_, ours footprint) string { return ours.sidecar.String() })
	line("Its controller", func(_, ours footprint) string { return ours.controller.String() })
	line("A controller with the in-tree provider", func(in, _ footprint) string { return in.controller.String() })
	line("Idle sync with the sidecar", func(_, ours footprint) string { return duration(ours.idleSync) })
	line("Idle sync with the in-tree provider", func(in, _ footprint) string { return duration(in.idleSync) })
	line("Cached `GET /records`: time, size", func(_, ours footprint) string { return duration(ours.list) + ", " + bytes(ours.listBytes) })
}

func (r *report) churnTable(heaps []int) {
	heading, cells := []string{"Syncs"}, []string{"Live heap"}
	for i, syncs := range churnMarks {
		heading, cells = append(heading, number(syncs)), append(cells, bytes(heaps[i]))
	}
	r.head(heading...)
	r.row(cells...)
}

func (u usage) String() string {
	return duration(u.mixed) + ", " + duration(u.idle) + ", " + bytes(u.peak)
}

func (p progress) outcome() string {
	if p.failures == 0 {
		return duration(p.synced)
	}
	return fmt.Sprintf("%s, after %d failed", duration(p.synced), p.failures)
}

func (p progress) written() string {
	return fmt.Sprintf("%s; %s; failed syncs: %d", duration(p.done), requests(p.requests), p.failures)
}

func (f fleetResult) String() string {
	return fmt.Sprintf("%s, %s throttled; %d of %d syncs failed", requests(f.requests), number(f.throttled), f.failures, f.syncs)
}

func within[T ~int | ~int64](ours, theirs T, share float64) bool {
	return float64(ours) <= share*float64(theirs)
}

func ratio[T ~int | ~int64](ours, theirs T) string {
	return fmt.Sprintf("%.2fx", float64(ours)/float64(theirs))
}

func atMost(share float64) string { return fmt.Sprintf("%gx", share) }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**MISSED**"
}

func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func requests(n int) string {
	if n == 1 {
		return "1 request"
	}
	return number(n) + " requests"
}

func duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func bytes(n int) string { return fmt.Sprintf("%.1f MiB", float64(n)/mib) }
