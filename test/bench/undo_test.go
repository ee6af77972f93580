package bench

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// undoCost is what the commands take beside a zone of 10,000 sets, and 100 small ones.
type undoCost struct {
	history, one, all time.Duration
	requests          int // of the undo of one name
}

// measureUndo fills a journal with deletes in the large zone. Each undo only plans.
func measureUndo(t *testing.T, entries int) (cost undoCost) {
	route53, path := sim.New(sim.Options{}), filepath.Join(t.TempDir(), "journal")
	zone := workload{Sets: largeZone, Zones: 100}.store(route53)
	server := httptest.NewServer(route53.Handler())
	defer server.Close()
	j, gone := journal.New(journal.File(path), journal.Options{}), newHosts(owner, 0, entries)
	for hosts := range slices.Chunk(gone, 250) {
		var batch []journal.Entry
		for _, h := range hosts {
			old := &record.Set{Key: record.Key{Name: h.name, Type: record.A}, TTL: 300, Values: []string{"192.0.2.1"}}
			batch = append(batch, journal.Entry{
				Zone: zone, Key: old.Key, Action: "delete", By: journal.BySidecar, Object: h.resource,
				Old: old, OldClaim: &journal.Claim{Owner: owner, Resource: h.resource},
			})
		}
		j.Begin(t.Context(), batch).Landed("C1")
	}
	require.NoError(t, j.Close(t.Context()))

	env := append(chartEnv(server.URL), "EXTERNAL_DNS_JOURNAL=file:"+path, "EXTERNAL_DNS_AWS_REQUESTS_PER_SECOND=10000",
		"EXTERNAL_DNS_LISTEN_ADDRESS="+strings.TrimPrefix(server.URL, "http://"))
	timed := func(want string, args ...string) time.Duration {
		times := make([]time.Duration, 3)
		for i := range times {
			route53.Reset()
			began := time.Now()
			out, code, err := process.Command(t.Context(), env, args...)
			times[i] = time.Since(began)
			require.NoError(t, err)
			require.Zero(t, code, out)
			require.Contains(t, out, want)
		}
		return median(times)
	}
	cost.history = timed(gone[entries-1].name, "history")
	cost.all = timed(fmt.Sprint(entries, " to do"), "undo", "--since=1h", "*")
	cost.one = timed("1 to do", "undo", "--since=1h", gone[0].name)
	cost.requests = route53.Requests("", sim.OpListSets)
	return cost
}

func (r *report) undoRows() {
	small, full := measureUndo(r.t, journal.Keep/10), measureUndo(r.t, journal.Keep)
	row := func(what string, small, full time.Duration) {
		r.row(what+", with a journal of 1,000 and of 10,000", "-", duration(small)+", "+duration(full), ratio(full, small),
			atMost(growthTarget), verdict(within(full, small, growthTarget)))
	}
	row("`history`", small.history, full.history)
	row("The plan of an `undo` of one name among 10,000 sets", small.one, full.one)
	row("The plan of an `undo` of every entry", small.all, full.all)
	const pages = largeZone/300 + 2
	r.row("Pages that the `undo` of one name reads, beside 100 other zones", "-", requests(full.requests), "-",
		"its own zone's", verdict(full.requests <= pages))
}
