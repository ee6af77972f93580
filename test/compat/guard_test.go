//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	peaksSet = "_guard-peaks-"
	// withAutoID matches a claim that has an automatic cluster id.
	withAutoID = `revision=\w+-\w{6}\.`
)

func names(n int) (wanted []*endpoint.Endpoint) {
	for i := range n {
		wanted = append(wanted, harness.Endpoint(fmt.Sprintf("n%02d.example.com", i), "A", "192.0.2.1", "resource=ingress/shop/app"))
	}
	return wanted
}

// inKubernetes returns the flags for an API server that identifies its cluster, and serves nothing else.
func inKubernetes(t *testing.T) []string {
	mux := http.NewServeMux()
	mux.HandleFunc("/api/v1/namespaces/default/services/kubernetes", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"metadata": {"name": "kubernetes", "uid": "one"}}`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	const text = "{current-context: x, contexts: [{name: x, context: {cluster: x}}], clusters: [{name: x, cluster: {server: %q}}]}"
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, text, server.URL), 0o600))
	return []string{"--kubeconfig=" + path, "--controller-pod=off"}
}

// afterTheRelease runs a test of 0.2.0 and then today's binary, with the flags for no automatic id and for one.
func afterTheRelease(t *testing.T, test func(t *testing.T, w *world, release *tree, flags []string)) {
	release := released(t, "0.2.0")
	release.webhook(t)
	today.webhook(t)
	for name, flags := range map[string][]string{"no Kubernetes": nil, "automatic id": inKubernetes(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t), release, flags)
		})
	}
}

func journalFlag(t *testing.T) string {
	return "--journal=file:" + filepath.Join(t.TempDir(), "journal")
}

func (w *world) requireRecords(n int) {
	w.t.Helper()
	records, _ := w.sets()
	require.Len(w.t, records, n)
}

func (w *world) text() string { return strings.Join(w.contents(), "\n") }

// hold demands one hold, of so many records, and returns its id.
func (c *cluster) hold(records int) string {
	c.t.Helper()
	text, err := process.Get(c.URL() + "/debug/dump")
	require.NoError(c.t, err)
	var dump struct {
		Holds []struct {
			ID      string
			Records []json.RawMessage
		}
	}
	require.NoError(c.t, json.Unmarshal([]byte(text), &dump))
	require.Len(c.t, dump.Holds, 1)
	require.Len(c.t, dump.Holds[0].Records, records)
	return dump.Holds[0].ID
}

func (c *cluster) approve(id string) {
	c.t.Helper()
	_, err := run(scratch, []string{}, today.webhook(c.t), "approve-deletes", "--hold="+id, "--listen-address="+c.Address)
	require.NoError(c.t, err)
}

// goesWhenApproved demands that a hold of 30 of 40 names stands under its id, beside so many new ones that it looks small.
func (w *world) goesWhenApproved(c *cluster, id string) {
	w.t.Helper()
	wanted := slices.Concat(names(10), names(90)[40:])
	c.settle(wanted...)
	require.Equal(w.t, id, c.hold(30))
	w.requireRecords(90)
	c.approve(id)
	c.settle(wanted...)
	w.requireRecords(60)
}

func TestAReleasesHoldStandsUntilItIsApproved(t *testing.T) {
	afterTheRelease(t, func(t *testing.T, w *world, release *tree, flags []string) {
		journal := journalFlag(t)
		c := w.start(release, "blue", journal, "--deletion-guard-window=1h")
		c.settle(names(40)...)
		c.settle(names(10)...)
		id := c.hold(30)
		c.stop()

		w.goesWhenApproved(w.start(today, "blue", append(flags, journal)...), id)
		require.NotContains(t, w.text(), peaksSet)
		if flags != nil {
			require.Regexp(t, withAutoID, w.text())
		}
	})
}

func TestAReleasesHoldStandsThoughItsStampsNeverLanded(t *testing.T) {
	afterTheRelease(t, func(t *testing.T, w *world, release *tree, flags []string) {
		journal := journalFlag(t)
		c := w.start(release, "blue", journal, "--request-deadline=1s")
		c.settle(names(40)...)
		stop := w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Hang: true})
		_, _ = c.controller.Sync(t.Context(), names(10)...) // its answer is of no account
		id := c.hold(30)
		c.Kill()
		stop()
		require.NotContains(t, w.text(), id)

		w.goesWhenApproved(w.start(today, "blue", append(flags, journal)...), id)
	})
}

// halved has a release delete 40 of 80 names, which passes no threshold.
func (w *world) halved(release *tree, flags ...string) {
	w.t.Helper()
	c := w.start(release, "blue", flags...)
	c.settle(names(80)...)
	c.settle(names(40)...)
	c.stop()
	w.requireRecords(40)
}

// holdsTwentyMore demands that a delete is held which only the window can hold, and returns the id.
func (w *world) holdsTwentyMore(c *cluster) string {
	w.t.Helper()
	c.settle(names(40)...)
	c.settle(names(20)...)
	w.requireRecords(40)
	return c.hold(20)
}

func TestAReleasesPeakHoldsAFurtherDelete(t *testing.T) {
	afterTheRelease(t, func(t *testing.T, w *world, release *tree, flags []string) {
		w.halved(release, "--deletion-guard-window=1h")
		c := w.start(today, "blue", flags...)
		id := w.holdsTwentyMore(c)
		require.Contains(t, w.text(), peaksSet)
		c.approve(id)
		c.settle(names(20)...)
		w.requireRecords(20)
		require.NoError(t, c.Await("the removal of the peaks", func() bool { return !strings.Contains(w.text(), peaksSet) }))
	})
}

func TestAReleasesPeaksAreRemovedOnceTheyEnd(t *testing.T) {
	afterTheRelease(t, func(t *testing.T, w *world, release *tree, flags []string) {
		w.halved(release, "--deletion-guard-window=4s")
		require.NotEmpty(t, slices.DeleteFunc(w.Commits(), func(b sim.Batch) bool {
			return !strings.Contains(strings.Join(format(b.After.Sets()), ""), peaksSet)
		}))
		c := w.start(today, "blue", flags...)
		require.NoError(t, c.Await("the removal of the peaks", func() bool {
			c.sync(names(40)...)
			return !strings.Contains(w.text(), peaksSet)
		}))
		w.requireRecords(40)
	})
}

func TestAReleasesJournalServesTheWindowHistoryAndUndo(t *testing.T) {
	afterTheRelease(t, func(t *testing.T, w *world, release *tree, flags []string) {
		journal := journalFlag(t)
		w.halved(release, journal)
		require.NotContains(t, w.text(), peaksSet)
		c := w.start(today, "blue", append(flags, journal)...)
		w.holdsTwentyMore(c)
		c.stop()

		history, err := run(scratch, w.env(), today.webhook(t), "history", journal, "n79.example.com")
		require.NoError(t, err)
		require.Regexp(t, `(?s)n79.example.com A +create.*n79.example.com A +delete.* 192.0.2.1 .*ingress/shop/app`, string(history))
		w.repair(today, "undo", journal, "--since="+w.firstDelete(journal), "n7*.example.com")
		w.requireRecords(50)
	})
}

// firstDelete returns the time of the journal's first.
func (w *world) firstDelete(journal string) string {
	w.t.Helper()
	text, err := run(scratch, w.env(), today.webhook(w.t), "history", journal, "--output=json")
	require.NoError(w.t, err)
	type change struct{ Time, Action string }
	var history struct{ Changes []change }
	require.NoError(w.t, json.Unmarshal(text, &history))
	i := slices.IndexFunc(history.Changes, func(c change) bool { return c.Action == "delete" })
	require.GreaterOrEqual(w.t, i, 0)
	return history.Changes[i].Time
}

// A rollback depends on this.
func TestAReleaseUpdatesAndDeletesRecordsWithAnAutomaticID(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		w, plain, alias := newWorld(t), address(appName), aliasPair("www.example.com")
		c := w.start(today, "blue", inKubernetes(t)...)
		c.settle(append(names(1), plain.at(plain.first), alias.at(alias.first))...)
		c.stop()
		_, claims := w.sets()
		require.Len(t, claims, 4)
		for _, claim := range format(claims) {
			require.Regexp(t, withAutoID, claim)
		}

		c = w.start(release, "blue")
		c.settle(plain.at(plain.second), alias.at(alias.second))
		w.requireRecords(3)
		require.NotContains(t, w.text(), plain.first)
		require.NotContains(t, w.text(), alias.first)
		c.settle()
		require.Empty(t, w.contents())
	})
}
