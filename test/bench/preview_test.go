package bench

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

type previewCost struct {
	took     time.Duration
	requests int
}

// measurePreviews runs plan and doctor, and then one sync of the in-tree provider, with 50 new names.
func measurePreviews(t *testing.T, sets int) (plan, page, inTree previewCost) {
	route53, w := sim.New(sim.Options{}), workload{Sets: sets}
	w.store(route53)
	server := httptest.NewServer(route53.Handler())
	defer server.Close()
	work, err := json.Marshal(w)
	require.NoError(t, err)
	env := append(harness.AWSEnv(server.URL, owner), controlVariable+"="+once, workVariable+"="+string(work), "HOME="+t.TempDir())
	timed := func(runs int, run func()) previewCost {
		times := make([]time.Duration, runs)
		for i := range times {
			route53.Reset()
			began := time.Now()
			run()
			times[i] = time.Since(began)
		}
		return previewCost{median(times), route53.Requests("", "")}
	}
	command := func(want string, args ...string) previewCost {
		return timed(3, func() {
			out, code, err := process.Command(t.Context(), env, args...)
			require.NoError(t, err)
			require.Zero(t, code, out)
			require.Contains(t, out, want)
		})
	}
	flags := []string{"--txt-owner-id=" + owner}
	plan = command("0 to delete, 0 to update", append([]string{"plan", "--", os.Args[0]}, flags...)...)
	page = command("No problems", append([]string{"doctor", "--output=html"}, flags...)...)
	return plan, page, timed(1, func() {
		p, err := process.Start(os.Args[0], env)
		require.NoError(t, err)
		require.NoError(t, p.Wait())
	})
}

func (r *report) previewRows() {
	var costs [2][3]previewCost
	for i, sets := range []int{largeZone / 10, largeZone} {
		costs[i][0], costs[i][1], costs[i][2] = measurePreviews(r.t, sets)
	}
	small, large := costs[0], costs[1]
	for i, what := range []string{"`plan` of 50 new names", "`doctor --output=html`"} {
		spell := func(i int) string { return fmt.Sprint(small[i].requests, ", ", requests(large[i].requests)) }
		r.row(what+", on 1,000 and on 10,000 sets", spell(2), spell(i), ratio(large[i].requests, large[2].requests), "one sync's",
			verdict(small[i].requests <= small[2].requests && large[i].requests <= large[2].requests))
		r.row("The same: time", "-", duration(small[i].took)+", "+duration(large[i].took), ratio(large[i].took, small[i].took),
			atMost(growthTarget), verdict(within(large[i].took, small[i].took, growthTarget)))
	}
}
