package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func requireWithin(t *testing.T, ours, theirs int, share float64) {
	t.Helper()
	require.True(t, within(ours, theirs, share), "%d requests are more than %g of the in-tree provider's %d", ours, share, theirs)
}

func TestSoakRequestsInLargeZone(t *testing.T) {
	t.Parallel()
	perSync := idle(t, inTree, 1) // it keeps nothing, so no sync of its costs less
	t.Run("idle sync", func(t *testing.T) {
		require.Equal(t, 1, idle(t, unplanned, 1))
	})
	t.Run("idle hour", func(t *testing.T) {
		requireWithin(t, idle(t, unplanned, 60), 60*perSync, idleHourTarget)
	})
	t.Run("one new name", func(t *testing.T) {
		requireWithin(t, oneName(t, unplanned), perSync, oneNameTarget)
	})
	t.Run("clusters that keep changing the count of sets", func(t *testing.T) {
		f := fleet{clusters: 2, syncs: 30, apart: 21 * time.Second}
		got := f.run(t, unplanned)
		require.Zero(t, got.failures+got.missing)
		requireWithin(t, got.requests, got.syncs*perSync, fleetTarget)
	})
}

func TestRequestsToIsolateBadName(t *testing.T) {
	t.Parallel()
	requireWithin(t, badName(t, withSidecar, 0), badName(t, inTree, 0), badNameTarget)
}

func TestRequestsToStartOnManyZones(t *testing.T) {
	t.Parallel()
	got := coldStart(t, withSidecar, 50, 4)
	require.Zero(t, got.failures)
	require.Equal(t, 1+50, got.requests)
}
