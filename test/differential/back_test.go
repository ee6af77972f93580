package differential

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// These back what docs/design/in-tree.md says about switching back.

func inBubble(t *testing.T, s setup, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t, s)) })
}

func TestBackAnUnwantedRecordIsDeletedWhateverItsLabels(t *testing.T) {
	for _, c := range []struct{ labels, flag string }{
		{"cluster=pending,external-dns/owner=blue", "--cluster-id=one"},
		{"cluster=another,external-dns/owner=blue", "--cluster-id=one"},
		{"owner=blue,external-dns/released=2100-01-01T00:00:00Z", "--delete-grace=1h"},
	} {
		t.Run(c.labels, func(t *testing.T) {
			inBubble(t, setup{Flags: []string{c.flag}}, func(t *testing.T, w *world) {
				claim := `"heritage=external-dns,external-dns/` + c.labels + `"`
				w.Put(publicZone, sim.Set("app.example.com", "A", 300, "192.0.2.1"), sim.Set("a-app.example.com", "TXT", 300, claim))
				_, err := w.start(renamed).sync()
				require.NoError(t, err)
				require.Len(t, w.contents(), 2, "the sidecar keeps it")
				w.start(inTree).settle()
				require.Empty(t, w.contents())
			})
		})
	}
}

func TestBackAnUpdateDropsTheAddedLabels(t *testing.T) {
	inBubble(t, setup{Flags: []string{"--cluster-id=one"}}, func(t *testing.T, w *world) {
		w.start(renamed).settle(app("A", "192.0.2.1")...)
		w.start(inTree).settle(app("A", "192.0.2.2")...)
		claim, _ := w.Get(publicZone, "a-app.example.com", "TXT", "")
		require.Equal(t, []string{ours}, sim.Values(claim))
	})
}

func TestBackARecordWithAFallbackClaimIsLeftAlone(t *testing.T) {
	inBubble(t, setup{DefaultTypes: true}, func(t *testing.T, w *world) {
		w.start(renamed).settle(harness.Endpoint("example.com", "A", "192.0.2.1"))
		before, c := w.contents(), w.start(inTree)
		c.rests(harness.Endpoint("example.com", "A", "192.0.2.2"))
		c.rests()
		require.Equal(t, before, w.contents())
		w.start(renamed).settle()
		require.Empty(t, w.contents())
	})
}

func TestBackAClusterWeightGoes(t *testing.T) {
	inBubble(t, setup{Flags: []string{"--cluster-weight=5"}}, func(t *testing.T, w *world) {
		w.start(renamed).settle(app("A", "192.0.2.1")...)
		w.start(inTree).settle(app("A", "192.0.2.1")...)
		_, simple := w.Get(publicZone, "app.example.com", "A", "")
		require.True(t, simple)
	})
}

// A write that reaches only one of two zones leaves their claims with different revisions.
func TestBackCopiesWithDifferentRevisionsTakeASecondSync(t *testing.T) {
	inBubble(t, setup{}, func(t *testing.T, w *world) {
		c := w.start(renamed)
		c.settle(app("A", "192.0.2.1")...)
		w.AddZone("example.com", sim.ID(privateZone), sim.Private())
		c.settle(app("A", "192.0.2.1")...)
		require.Len(t, w.contents(), 4)

		c = w.start(inTree)
		_, err := c.sync()
		require.Error(t, err)
		require.Len(t, w.contents(), 2)
		_, _ = c.sync() // fails in the zone that is already clean
		require.Empty(t, w.contents())
		c.rests()
	})
}
