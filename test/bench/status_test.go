package bench

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// statusRow runs the command beside a sidecar whose every wanted name is another owner's.
func (r *report) statusRow() {
	const mostLines = 100
	t, route53, w := r.t, sim.New(sim.Options{}), workload{Held: 37_500} // a third are aliases, of two records each
	w.store(route53)
	server := httptest.NewServer(route53.Handler())
	defer server.Close()
	sidecar := startSidecarProcess(t, server.URL, w)
	defer sidecar.Kill()
	controller := startController(t, server.URL, sidecar.URL(), w)
	defer controller.Kill()

	var syncs, runs []time.Duration
	var out string
	controller.sync(0)
	for range 5 {
		syncs = append(syncs, controller.sync(0))
		began := time.Now()
		var err error
		out, _, err = process.Command(t.Context(), chartEnv(server.URL), "status", "--listen-address="+sidecar.Address)
		require.NoError(t, err)
		runs = append(runs, time.Since(began))
	}
	require.Contains(t, out, "and 49999 more")
	took, idle, lines := median(runs), median(syncs), strings.Count(out, "\n")
	r.row("`status` with 100,000 sets and 50,000 problems", "-",
		fmt.Sprintf("%s and %d lines; an idle sync takes %s", duration(took), lines, duration(idle)), "-",
		fmt.Sprintf("an idle sync, %d lines", mostLines), verdict(took <= idle && lines < mostLines))
}
