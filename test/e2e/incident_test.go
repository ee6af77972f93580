//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/cmd/demo/incident"
)

const prefixFlag = "--txt-prefix=" + incident.Prefix

func (w *world) census() incident.Census { return incident.Count(w.Snapshot(w.zone)) }

func TestTheIncidentLeavesTheInTreeProviderOwningNothing(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		tear, err := incident.Stage(t.Context(), w.Sim, w.zone)
		require.NoError(t, err)
		c := r.inTree(w, incident.Receiver, newSource(t, incident.Endpoints(incident.Receiver)...), prefixFlag)
		c.syncs(1)
		require.NoError(t, tear.Err())
		require.Equal(t, incident.Census{Resolving: 14, Owned: map[string]int{}}, w.census())
		require.Contains(t, c.Log(), "All records are already up to date")
	})
}

func TestTheIncidentThenUpdateRestartAndDelete(t *testing.T) {
	t.Parallel()
	for _, cacheTime := range []string{"0s", "3m"} {
		t.Run("provider-cache-time="+cacheTime, func(t *testing.T) {
			eachRelease(t, func(t *testing.T, w *world, r release) { surviveTheIncident(t, w, r, cacheTime) })
		})
	}
}

func surviveTheIncident(t *testing.T, w *world, r release, cacheTime string) {
	const owner = incident.Receiver
	reach := func(target string) {
		t.Helper()
		eventually(t, func(t *assert.CollectT) {
			for _, name := range incident.Names() {
				assert.Equal(t, incident.Standing{Target: target, Owners: []string{owner}}, incident.Look(w.Snapshot(w.zone), name))
			}
		})
	}
	tear, err := incident.Stage(t.Context(), w.Sim, w.zone)
	require.NoError(t, err)
	sidecar := w.sidecar(owner, prefixFlag)
	c := r.withSidecar(t, sidecar, owner, newSource(t, incident.Endpoints(owner)...), prefixFlag, "--provider-cache-time="+cacheTime)
	reach(incident.Target(owner))
	require.NoError(t, tear.Err())

	c.want(incident.Endpoints("second")...)
	reach(incident.Target("second"))

	// A refused connection would end the controller, so it is held while the sidecar is away.
	restart := func() {
		require.NoError(t, sidecar.Stop())
		sidecar = w.sidecar(owner, prefixFlag, "--listen-address="+sidecar.Address)
	}
	c.between(restart)
	c.syncs(1)
	require.Equal(t, 2, w.Requests(owner, "ChangeResourceRecordSets"), "a restart must write nothing")

	c.between(func() { // the first thing that this sidecar hears of is a change
		restart()
		c.want(incident.Endpoints("third")...)
	})
	reach(incident.Target("third"))

	c.want() // with no object to say why, the loss of every name is held
	c.syncs(2)
	require.Equal(t, len(incident.Names()), w.census().Resolving)
	w.command(0, w.env(owner), "approve-deletes", "--yes", "--listen-address="+sidecar.Address)
	eventually(t, func(t *assert.CollectT) { assert.Zero(t, w.census().Resolving) })
	c.syncs(0)
	for _, name := range incident.Names() {
		require.Zero(t, incident.Look(w.Snapshot(w.zone), name), name)
	}
	require.Equal(t, 5, w.Requests(owner, "ChangeResourceRecordSets"))
	require.NotContains(t, c.Log(), "level=error")
}
