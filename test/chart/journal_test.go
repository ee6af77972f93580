//go:build e2e

package chart

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

func TestTheJournalsPlaceAndRights(t *testing.T) {
	t.Parallel()
	const onVolume = "{journal: {location: 'file:/data/dns/journal'}, provider: {webhook: {extraVolumeMounts: [{name: a, mountPath: /data/}]}}}"
	for values, want := range map[string]struct{ location, granted string }{
		"":                      {"configmap:dns/edns-journal", "dns/edns-journal"},
		"fullnameOverride: r53": {"configmap:dns/r53-journal", "dns/r53-journal"},
		"{namespaced: true, sourceNamespace: shop}":  {"configmap:dns/edns-journal", "dns/edns-journal"},
		"journal: {location: 'configmap:audit/007'}": {"configmap:audit/007", "audit/007"},
		"rbac: {create: false}":                      {"configmap:dns/edns-journal", ""},
		onVolume:                                     {"file:/data/dns/journal", ""},
		"journal: {enabled: false}":                  {},
	} {
		assert.Equal(t, want.location, settings(t, container(t, renderPod(t, values), "webhook"))[variable("journal")], values)
		assert.Empty(t, render[corev1.ConfigMap](t, "ConfigMap", values), "what the chart renders, a sync resets")
		granted := ""
		for _, role := range render[rbacv1.Role](t, "Role", values) {
			for _, rule := range role.Rules {
				if rule.Resources[0] == "configmaps" && !strings.HasSuffix(role.Name, ":status") {
					require.Len(t, rule.ResourceNames, 1)
					granted += role.Namespace + "/" + rule.ResourceNames[0]
				}
			}
		}
		assert.Equal(t, want.granted, granted, values)
	}
}

func TestTheJournalOutlivesHelm(t *testing.T) {
	t.Parallel()
	n := &node{Cluster: kubetest.Start(t)}
	n.Namespace(t, "dns")
	admin := n.AdminKubeconfig(t)
	run := func(values []string, args ...string) string {
		t.Helper()
		out, err := helm(t, values, append(args, "--namespace", "dns", "--kubeconfig", admin)...)
		require.NoError(t, err)
		return out
	}
	var want []string
	// write adds an entry as the pod would, and finds all the earlier ones.
	write := func(name string) {
		t.Helper()
		spec := n.podSpec(t, "dns")
		s := journalAt(t, n.ServiceAccount(t, "dns", spec.ServiceAccountName).Kubeconfig, settings(t, container(t, spec, "webhook"))[variable("journal")])
		j := journal.New(s, journal.Options{Log: slog.New(slog.DiscardHandler)})
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, j.Check(t.Context())) }, patience, tick)
		j.Begin(t.Context(), []journal.Entry{{Key: record.Key{Name: name}}}).Landed("C1")
		require.NoError(t, j.Close(t.Context()))
		want = append(want, name)
		require.Equal(t, want, journalNames(t, s))
	}

	run([]string{required}, "install", "edns", chartWithReleasedValues(t))
	run(nil, "upgrade", "edns", chartDir, "--reuse-values")
	write("reused values")
	run([]string{required, "adopt: matching"}, "upgrade", "edns", chartDir)
	write("upgrade")
	run([]string{required}, "upgrade", "edns", chartDir, "--force-replace", "--server-side=false")
	write("forced upgrade")
	run(nil, "rollback", "edns", "3")
	write("rollback")
	run(nil, "uninstall", "edns")
	run([]string{required}, "install", "edns", chartDir)
	write("reinstall")

	var stored corev1.ConfigMap
	require.NoError(t, n.Client.Get(t.Context(), client.ObjectKey{Namespace: "dns", Name: "edns-journal"}, &stored))
	assert.Empty(t, stored.Labels, "Argo CD and Flux prune by label or annotation")
	assert.Empty(t, stored.Annotations)
	assert.Empty(t, stored.OwnerReferences)

	t.Run("the pod has no other ConfigMap", func(t *testing.T) {
		kubeconfig := n.ServiceAccount(t, "dns", "edns").Kubeconfig
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		require.NoError(t, err)
		pod, err := client.New(config, client.Options{})
		require.NoError(t, err)
		n.Apply(t, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: dns, name: existing}}")
		for _, key := range []client.ObjectKey{{Namespace: "dns", Name: "existing"}, {Namespace: "dns", Name: "new"}, {Namespace: "default", Name: "edns-journal"}} {
			other := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
			for verb, err := range map[string]error{
				"get":    pod.Get(t.Context(), key, other),
				"create": pod.Create(t.Context(), other),
				"update": pod.Update(t.Context(), other),
				"apply":  pod.Apply(t.Context(), applycorev1.ConfigMap(key.Name, key.Namespace), client.FieldOwner("test")),
			} {
				assert.True(t, apierrors.IsForbidden(err), "%s %s: %v", verb, key, err)
			}
		}
		assert.True(t, apierrors.IsForbidden(pod.List(t.Context(), &corev1.ConfigMapList{}, client.InNamespace("dns"))))
		assert.True(t, apierrors.IsForbidden(pod.Delete(t.Context(), &stored)))
	})

	assert.Contains(t, run([]string{required, "rbac: {create: false}"}, "upgrade", "edns", chartDir), "on the ConfigMap dns/edns-journal")
}

// chartWithReleasedValues copies the chart without the values that v0.1.0 lacks. Of an old chart, --reuse-values keeps only those.
func chartWithReleasedValues(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "chart")
	require.NoError(t, os.CopyFS(dir, os.DirFS(chartDir)))
	var values map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, dir+"/values.yaml")), &values))
	for _, name := range []string{"defaultsSince", "journal", "approveDeletes", "publishStatus", "job", "waitForZones", "takeOverAnnotation", "clusterHealthCheck", "healthCheckAnnotationLimit"} {
		delete(values, name)
	}
	values["deletionGuard"] = map[string]any{"names": 20, "percent": 50}
	text, err := yaml.Marshal(values)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/values.yaml", text, 0o600))
	return dir
}

// requireJournalled looks in the namespace of the test's pod.
func (n *node) requireJournalled(t *testing.T, configMap, name string) {
	t.Helper()
	s := journalAt(t, n.AdminKubeconfig(t), "configmap:"+namespaceOf(t)+"/"+configMap)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		h, err := journal.Read(t.Context(), s)
		assert.NoError(c, err)
		assert.True(c, slices.ContainsFunc(h.Entries, func(e journal.Entry) bool { return e.Name == name && e.ChangeID != "" }))
	}, patience, tick)
}

func journalAt(t *testing.T, kubeconfig, location string) journal.Storage {
	t.Helper()
	s, err := kube.Access{Kubeconfig: kubeconfig}.Journal(location)
	require.NoError(t, err)
	return s
}

func journalNames(t *testing.T, s journal.Storage) (names []string) {
	t.Helper()
	h, err := journal.Read(t.Context(), s)
	require.NoError(t, err)
	for _, e := range h.Entries {
		names = append(names, e.Name)
	}
	return names
}
