//go:build compat

package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

func TestTodayOpensTheClaimsOfARelease(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) { testClaims(t, release, today) })
}

// A rollback depends on this.
func TestAReleaseOpensTodaysClaims(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) { testClaims(t, today, release) })
}

func testClaims(t *testing.T, writer, reader *tree) {
	writer.webhook(t)
	reader.webhook(t)
	for _, k := range kinds {
		step := func(name string, test func(kind, *world, *tree)) {
			t.Run(k.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(k, k.storedBy(t, writer), reader)
			})
		}
		step("switch over", switchOver)
		step("seen by another owner", leaveAlone)
		step("update", update)
		step("delete", remove)
		step("update and switch back", func(k kind, w *world, reader *tree) {
			updateOnly(k, w, reader).stop()
			k.start(w, writer).settle()
			require.Empty(w.t, w.contents())
		})
		if k.released {
			step("take", take)
		}
	}
	t.Run("released and expired", func(t *testing.T) {
		t.Parallel()
		k := kind{name: "expired", record: address(appName), stored: "released=2", write: func(w *world, tr *tree, k kind) { releaseFor("1s", w, tr, k) }}
		w := k.storedBy(t, writer)
		end, err := time.Parse(time.RFC3339, regexp.MustCompile(`released=([^,"]+)`).FindStringSubmatch(strings.Join(w.contents(), ""))[1])
		require.NoError(t, err)
		time.Sleep(time.Until(end))
		k.start(w, reader, "--delete-grace=24h").settle()
		require.Empty(t, w.contents())
	})
}

// requireStanding demands that each of the kind's records is shown in a state, and with the holder that its claim names.
func requireStanding(c *cluster, k kind, state string) {
	c.t.Helper()
	standing := state + " " + k.ownerID()
	if k.cluster != "" && !k.pending {
		standing += "/" + k.cluster
	}
	if k.released {
		standing += " released"
	}
	require.Equal(c.t, slices.Repeat([]string{standing}, k.record.sets), c.standings())
}

func requireNoWrite(w *world) {
	w.t.Helper()
	require.Empty(w.t, w.Batches())
}

// switchOver goes on wanting what the writer last wanted.
func switchOver(k kind, w *world, reader *tree) {
	c := k.start(w, reader, "--delete-grace=24h")
	require.Equal(w.t, slices.Repeat([]string{k.ownerID()}, k.record.sets), c.listed())
	if k.pending {
		requireStanding(c, k, "unstamped")
	} else {
		requireStanding(c, k, "ours")
	}
	if k.pending || k.released {
		c.settle()
	} else {
		c.settle(k.record.at(k.record.first))
	}
	c.stop()
	requireNoWrite(w)
}

func leaveAlone(k kind, w *world, reader *tree) {
	c := w.start(reader, "green")
	if k.released {
		require.Empty(w.t, c.listed(), "what can be taken is hidden, so that the controller asks for it")
	} else {
		require.Equal(w.t, slices.Repeat([]string{k.ownerID()}, k.record.sets), c.listed())
	}
	requireStanding(c, k, "foreign")
	c.settle()
	c.stop()
	requireNoWrite(w)
}

func requireTarget(w *world, k kind, target string) {
	w.t.Helper()
	records, claims := w.sets()
	require.Len(w.t, records, k.record.sets)
	for _, line := range format(records) {
		require.Contains(w.t, line, target)
	}
	require.Len(w.t, claims, k.record.sets+k.extraClaims)
}

func updateOnly(k kind, w *world, reader *tree) *cluster {
	c := k.start(w, reader)
	c.settle(k.record.at(k.record.second))
	requireTarget(w, k, k.record.second)
	k.pending, k.released = false, false
	requireStanding(c, k, "ours")
	return c
}

func update(k kind, w *world, reader *tree) {
	updateOnly(k, w, reader).settle()
	require.Empty(w.t, w.contents())
}

// remove deletes the claim as the writer left it, unless it must be wanted first.
func remove(k kind, w *world, reader *tree) {
	c := k.start(w, reader)
	if k.pending || k.released {
		c.settle()
		requireNoWrite(w)
		c.settle(k.record.at(k.record.first))
		requireTarget(w, k, k.record.first)
	}
	c.settle()
	require.Empty(w.t, w.contents())
}

func take(k kind, w *world, reader *tree) {
	k.owner, k.cluster = "green", ""
	// An alias that is taken from a claim with no digest is claimed under both a- and cname-.
	if stored := strings.Join(w.contents(), " "); reader == today && strings.Contains(stored, " alias ") && !regexp.MustCompile(`revision=\w+\.`).MatchString(stored) {
		k.extraClaims = 1
	}
	update(k, w, reader)
}

// The in-tree provider rebuilds a claim from its labels to delete it.
func TestTheInTreeProviderDeletesTodaysClaims(t *testing.T) {
	today.webhook(t)
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			w := k.storedBy(t, today)
			cfg := w.controllerConfig(k.ownerID())
			inTree, err := harness.InTree(t.Context(), cfg, w.Client("in-tree"))
			require.NoError(t, err)
			controller, err := harness.NewController(cfg, inTree)
			require.NoError(t, err)
			_, err = controller.Sync(t.Context())
			require.NoError(t, err)
			if strings.HasPrefix(k.stored, "^_claim-") || k.record.recordType == "TXT" {
				requireNoWrite(w) // it reads no fallback name, and deletes no TXT record: see docs/design/in-tree.md
			} else {
				require.Empty(t, w.contents())
			}
		})
	}
}
