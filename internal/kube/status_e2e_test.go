//go:build e2e

package kube

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

func TestStatusOnARealAPIServer(t *testing.T) {
	cluster, ctx := kubetest.Start(t), t.Context()
	account := cluster.ServiceAccount(t, "dns", "sidecar")
	open := func(namespace, pod string) *StatusMap {
		m, err := NewStatusMap(account.Kubeconfig, namespace, "status", pod)
		require.NoError(t, err)
		return m
	}
	stored := func() *corev1.ConfigMap {
		m := new(corev1.ConfigMap)
		require.NoError(t, cluster.Client.Get(ctx, client.ObjectKey{Namespace: "dns", Name: "status"}, m))
		return m
	}
	shows := func(m *StatusMap, s Status) bool {
		shown, err := m.Shows(ctx, s)
		require.NoError(t, err)
		return shown
	}
	old, successor := open("dns", "old"), open("dns", strings.Repeat("n", 62)+"-cut")
	ok := Status{Labels: map[string]string{"state": "ok", "problems": "0"}, Text: "\"a\": <b> é \n"}
	stopped := Status{Labels: map[string]string{"state": "stopped"}, Text: "stopped"}

	require.ErrorContains(t, old.Publish(ctx, ok), "resourceNames: [status], verbs: [get, create, patch]")
	cluster.Grant(t, account, "", "", "configmaps", "get", "create", "patch")
	require.ErrorContains(t, open("absent", "old").Publish(ctx, ok), "create the namespace absent")
	require.NoError(t, old.PublishLast(ctx, stopped))
	assert.False(t, shows(old, stopped), "a pod that never published leaves nothing")
	require.NoError(t, old.Publish(ctx, ok))
	assert.True(t, shows(old, ok))

	edited := stored()
	edited.Labels["state"], edited.Labels["team"], edited.Data["note"] = "edited", "dns", "hello"
	require.NoError(t, cluster.Client.Update(ctx, edited))
	assert.False(t, shows(old, ok))
	require.NoError(t, old.Publish(ctx, ok))

	require.NoError(t, successor.Publish(ctx, ok))
	require.NoError(t, old.PublishLast(ctx, stopped))
	assert.True(t, shows(successor, ok), "an evicted pod does not speak for its successor")
	require.Error(t, old.apply(ctx, stopped, edited.ResourceVersion), "nor if it read the ConfigMap just before")

	require.NoError(t, successor.PublishLast(ctx, stopped))
	assert.Equal(t, map[string]string{componentLabel: statusComponent, "pod": strings.Repeat("n", 62), "state": "stopped", "team": "dns"}, stored().Labels)
	assert.Equal(t, map[string]string{"status": "stopped", "note": "hello"}, stored().Data)
}
