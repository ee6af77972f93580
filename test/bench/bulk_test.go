package bench

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// This file measures real processes that change thousands of records at once.

const bulkNames = 5_000

type spent struct{ sidecar, controller time.Duration }

// measureBulk returns the CPU time of creating, updating and deleting the records. Each counts the sync after it too.
func measureBulk(t *testing.T, s side) (steps [3]spent) {
	route53 := sim.New(sim.Options{})
	zone := workload{}.store(route53)
	server := httptest.NewServer(route53.Handler())
	defer server.Close()
	var sidecar *process.Sidecar
	webhookURL := ""
	if s == withSidecar {
		sidecar = startSidecarProcess(t, server.URL, workload{}, "--deletion-guard-percent=100")
		defer sidecar.Kill()
		webhookURL = sidecar.URL()
	}
	controller := startController(t, server.URL, webhookURL, workload{})
	defer controller.Kill()
	sofar := func() spent {
		if sidecar == nil {
			return spent{0, cpuOf(t, controller.Process)}
		}
		return spent{cpuOf(t, sidecar.Process), cpuOf(t, controller.Process)}
	}
	controller.sync(0)
	for i, query := range []string{"", moved, nothing} {
		before := sofar()
		controller.sync(bulkNames, query)
		require.NotEmpty(t, route53.Commits())
		route53.Reset()
		controller.sync(bulkNames, query)
		require.Empty(t, route53.Batches())
		steps[i] = spent{sofar().sidecar - before.sidecar, sofar().controller - before.controller}
	}
	require.Equal(t, 2, route53.Snapshot(zone).Len())
	return steps
}

func (r *report) bulkRows() {
	p := both(func(s side) [3]spent { return measureBulk(r.t, s) })
	for i, verb := range []string{"create", "update", "delete"} {
		work := fmt.Sprintf("CPU time to %s %s records", verb, number(bulkNames))
		r.cpuRow(work, p.inTree[i].controller, p.sidecar[i].sidecar, p.sidecar[i].controller, bulkCPUTarget)
	}
}

// heldRow has a sidecar hold the delete of every record, and then runs a command beside it.
func (r *report) heldRow() {
	t, route53 := r.t, sim.New(sim.Options{})
	huge.store(route53)
	server := httptest.NewServer(route53.Handler())
	defer server.Close()
	sidecar := startSidecarProcess(t, server.URL, workload{}, "--journal=file:"+filepath.Join(t.TempDir(), "journal"))
	defer sidecar.Kill()
	controller := startController(t, server.URL, sidecar.URL(), huge)
	defer controller.Kill()
	controller.sync(0)
	for range 3 {
		controller.sync(0, nothing)
	}
	require.NotEmpty(t, route53.Commits())

	command := 0
	for _, args := range [][]string{{"doctor", "--aws-requests-per-second=10000"}, {"status", "--listen-address=" + sidecar.Address}} {
		command = max(command, peakOfCommand(t, chartEnv(server.URL), args...))
	}
	own := peakOf(t, sidecar.Process)
	r.row("Peak memory with 100,000 sets, all held, and a command beside it", "-",
		fmt.Sprintf("%s, and %s in the command", bytes(own), bytes(command)), "-",
		number(chartLimit)+" MiB", verdict(own+command <= chartLimit*mib))
}

// peakOfCommand runs one that finds held deletes.
func peakOfCommand(t *testing.T, env []string, args ...string) (peak int) {
	binary, err := process.Build()
	require.NoError(t, err)
	p, err := process.Start(binary, env, args...)
	require.NoError(t, err)
	for ; p.Running(); time.Sleep(5 * time.Millisecond) {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())) // it may just have ended
		_, rest, _ := strings.Cut(string(text), "VmHWM:")
		var kib int
		_, _ = fmt.Sscan(rest, &kib)
		peak = max(peak, kib<<10)
	}
	require.Contains(t, p.Log(), "approve-deletes")
	return peak
}

func (r *report) drainRow() {
	const zones, allowed = 1_000, 20
	t, route53 := r.t, sim.New(sim.Options{})
	workload{Members: 1, Zones: zones - 1}.store(route53)
	server := httptest.NewServer(route53.Handler())
	defer server.Close()
	name := newHost("weighted", domain, 0).name
	out, _, err := process.Command(t.Context(), chartEnv(server.URL), "drain", "--from="+owner, "--zone="+domain, "--yes", name)
	require.NoError(t, err)
	require.Len(t, route53.Commits(), 1, out)
	n := route53.Requests("", "")
	r.row("`drain --zone` for one name, among 1,000 zones", "-", requests(n), "-", requests(allowed), verdict(n <= allowed))
}
