//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestAnIdleSyncListsTheZonesAndAsksKubernetesNothing(t *testing.T) {
	eachSetup(t, func(t *testing.T, w *world, s setup) {
		in := w.install(s)
		in.ingress(ingress{name: "app"})
		in.service("db", "db", ip1)
		w.comesToAnswer(w.zone, atIP1("app", "db")...)
		in.sync(3)

		w.Reset()
		asked, syncs := in.sidecarKube.requests.Load(), in.syncs.Load()
		in.sync(3)
		require.LessOrEqual(t, int64(w.Requests("", sim.OpListZones)), in.syncs.Load()-syncs+1)
		require.Zero(t, w.Requests("", sim.OpListSets)+w.Requests("", sim.OpChange)+w.Requests("", sim.OpListChecks))
		require.Equal(t, asked, in.sidecarKube.requests.Load())
	})
}

// manyIngresses creates n copies of an Ingress, for the hosts n0 and up.
func (in *installation) manyIngresses(like client.Object, n int) client.Client {
	config := rest.CopyConfig(in.cluster.Config)
	config.QPS = -1
	unpaced, err := client.New(config, client.Options{})
	require.NoError(in.t, err)
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error {
			object := &networkingv1.Ingress{}
			object.Name, object.Namespace, object.Labels = fmt.Sprint("n", i), like.GetNamespace(), like.GetLabels()
			object.Annotations = map[string]string{in.annotationPrefix + "target": ip1}
			object.Spec.Rules = []networkingv1.IngressRule{{Host: object.Name + ".example.com"}}
			return unpaced.Create(in.t.Context(), object)
		})
	}
	require.NoError(in.t, group.Wait())
	return unpaced
}

func TestFiveThousandDroppedObjectsAreJudgedWithinThreeSyncs(t *testing.T) {
	const objects = 5000
	w := newWorld(t)
	w.RemoveZone(w.zone)
	w.zone = w.AddZone("example.com", sim.Quota(3*objects))
	in := w.prepare(1, setup{release: releases[1]})
	first := in.ingress(ingress{name: "first"})
	unpaced := in.manyIngresses(first, objects-1)
	in.upgrade("provider: {webhook: {args: [--aws-changes-per-second=100000, --aws-requests-per-second=1000]}}")
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, 2+2*objects, w.Snapshot(w.zone).Len()) })
	in.sync(1)

	in.controller.Kill()
	require.NoError(t, unpaced.DeleteAllOf(t.Context(), &networkingv1.Ingress{}, client.InNamespace(first.GetNamespace())))
	asked := in.sidecarKube.requests.Load()
	in.restartController()
	in.sync(2)
	in.controller.Kill()
	require.Contains(t, in.exec(1, "status"), fmt.Sprint(" and ", objects-1, " more "))
	require.Len(t, w.answers(w.zone), objects)
	t.Logf("the sidecar made %d requests of Kubernetes, events included", in.sidecarKube.requests.Load()-asked)
}
