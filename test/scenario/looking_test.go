package scenario_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

func TestADumpBetweenAdjustAndApplyChangesNothing(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		b, wanted := w.sidecar("b"), []*endpoint.Endpoint{ep("app", "A", ip1)}
		for range 2 { // the apply of the first is lost, and that of the second is yet to come
			time.Sleep(time.Minute)
			_, err := b.hook.Records(t.Context())
			require.NoError(t, err)
			_, err = b.hook.AdjustEndpoints(wanted)
			require.NoError(t, err)
		}
		require.Empty(t, b.problems())
		require.NoError(t, b.create(wanted...))
		require.Empty(t, b.problems())
		require.Zero(t, b.logged("msg=problem"))
	})
}

func TestListingWritesNothingAndHousekeepingFollowsASync(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		w.put(claim("a-gone", "b", "revision=12345678."+record.Set{TTL: 300, Values: []string{ip1}}.Digest()+"T"))
		b := w.sidecar("b")
		b.rescan()
		b.rescan()
		require.Empty(t, w.Batches())
		b.sync()
		w.holds()
	})
}
