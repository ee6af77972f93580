//go:build e2e

package chart

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestTheStatusHasRightsToItsConfigMapAlone(t *testing.T) {
	t.Parallel()
	role := renderOne[rbacv1.Role](t, "Role", "{journal: {enabled: false}, publishStatus: {location: 'configmap:audit/dns'}}")
	assert.Equal(t, "audit", role.Namespace)
	assert.Equal(t, []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"dns"}, Verbs: []string{"get", "create", "patch"}},
	}, role.Rules)

	const off = "{journal: {enabled: false}, publishStatus: {enabled: false}}"
	assert.Empty(t, render[rbacv1.Role](t, "Role", off))
	assert.NotContains(t, settings(t, container(t, renderPod(t, off), "webhook")), variable("publish-status"))
}

func TestTheStatusFollowsTheSidecar(t *testing.T) {
	t.Parallel()
	n, namespace := startNode(t), namespaceOf(t)
	n.ingress(t, "shop", "app", "")
	p := n.install(t, chartDir, required, quick, "image: {tag: v0.21.0}")
	reaches := func(labels map[string]string) (m corev1.ConfigMap) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			m = corev1.ConfigMap{}
			require.NoError(c, n.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: namespace + "-status"}, &m))
			assert.Subset(c, m.Labels, labels)
		}, patience, tick)
		return m
	}
	assert.Contains(t, reaches(map[string]string{"state": "ok", "problems": "0", "held-deletes": "0"}).Data["status"], "No problems.")

	p.sim.Put(p.zone, route53sim.Set("taken.example.com", "A", 300, "192.0.2.99"))
	n.ingress(t, "shop", "taken", "")
	troubled := map[string]string{"state": "problems", "problems": "1"}
	assert.Regexp(t, "unowned .*taken.example.com", reaches(troubled).Data["status"])
	syncs := func(more int) {
		goal := p.sim.Requests("", route53sim.OpListZones) + more
		require.Eventually(t, func() bool { return p.sim.Requests("", route53sim.OpListZones) >= goal }, patience, tick)
	}
	syncs(12) // the last write is confirmed meanwhile
	before := reaches(troubled)
	t.Log(before.Labels, before.Data["status"])
	_, err := n.Helm(t, namespace, nil, "upgrade", namespace, chartDir, "--reuse-values", "--force-replace", "--server-side=false")
	require.NoError(t, err)
	syncs(12)
	assert.Equal(t, before, reaches(troubled), "neither idle syncs nor an upgrade write it")
	assert.NotContains(t, before.Labels, "app.kubernetes.io/instance", "Argo CD prunes by it")

	require.ErrorContains(t, p.controller.stop(syscall.SIGKILL), "killed")
	require.NoError(t, p.sidecar.stop(syscall.SIGTERM))
	assert.NotContains(t, reaches(map[string]string{"state": "stopped"}).Labels, "problems")
}
