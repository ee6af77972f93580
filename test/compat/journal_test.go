//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestUndoKnowsARepairInAReleasesJournal(t *testing.T) {
	release, w, flag := released(t, "0.2.0"), newWorld(t), journalFlag(t)
	c := w.start(release, "blue", flag)
	c.settle(names(2)...)
	w.Put(w.Zones()[0].ID, sim.Set("n00.example.com", "A", 300, "192.0.2.9"))
	c.stop()
	c = w.start(release, "blue", flag)
	c.settle(names(1)...)
	require.NoError(t, c.Stop())
	w.repair(today, "undo", flag, "--since=1h", "*")
	w.requireRecords(2)
	require.NotContains(t, w.text(), "192.0.2.9")
}

// A rollback depends on this.
func TestAReleaseHonoursTodaysUndoAndOpensItsThinnedJournal(t *testing.T) {
	release, w, flag := released(t, "0.2.0"), newWorld(t), journalFlag(t)
	c := w.start(today, "blue", flag)
	c.settle(names(2)...)
	c.settle(names(1)...)
	require.NoError(t, c.Stop())
	j := journal.New(journal.File(strings.TrimPrefix(flag, "--journal=file:")), journal.Options{})
	stamp := &record.Set{Key: record.Key{Name: "other.example.com", Type: record.A}}
	for range 24 {
		j.Begin(t.Context(), slices.Repeat([]journal.Entry{{Key: stamp.Key, Old: stamp, New: stamp}}, 500)).Landed("C1")
	}
	require.NoError(t, j.Close(t.Context()))
	w.repair(today, "undo", flag, "--since=1h", "n01.example.com")

	history, err := run(scratch, w.env(), release.webhook(t), "history", flag, "n01.example.com")
	require.NoError(t, err)
	require.Regexp(t, `(?s) delete .* create .* undo `, string(history))
	require.NotContains(t, string(history), "damaged")

	c = w.start(release, "blue", flag)
	c.settle(append(names(1), harness.Endpoint("new.example.com", "A", "192.0.2.1"))...)
	require.NoError(t, c.Stop())
	w.requireRecords(3)
	history, err = run(scratch, w.env(), today.webhook(t), "history", flag, "new.example.com")
	require.NoError(t, err)
	require.Contains(t, string(history), "new.example.com A")
}
