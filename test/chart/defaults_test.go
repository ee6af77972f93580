//go:build e2e

package chart

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

func TestAnUpgradeBringsTheNewDefaultsAndKeepsWhatWasSet(t *testing.T) {
	t.Parallel()
	c, released := kubetest.Start(t), releasedChart(t, "f526b2f")
	changed := func(r *release) []string {
		got := settings(t, container(t, r.deployment().Spec.Template.Spec, "webhook"))
		return []string{got[variable("take-over-annotation")], got[variable("deletion-guard-window")], got[variable("deletion-guard-by")]}
	}
	for values, want := range map[string][]string{
		"": {"off", "1h", "zone\nnamespace"},
		"{takeOverAnnotation: all, deletionGuard: {window: 0s, by: [zone]}}": {"all", "0s", "zone"},
	} {
		r := install(t, c, "edns", released, []string{required, values})
		r.refuses("use --reset-then-reuse-values", nil, "--reuse-values")
		r.upgrade(nil, "--reset-then-reuse-values")
		assert.Equal(t, want, changed(r), values)

		r.upgrade(nil, "--reuse-values", "--set=takeOverAnnotation=all,deletionGuard.window=0s,deletionGuard.by=none")
		assert.Equal(t, []string{"all", "0s", "none"}, changed(r))
		r.upgrade(nil, "--reuse-values", "--set=deletionGuard.window=0")
		assert.Equal(t, []string{"all", "0", "none"}, changed(r))
	}

	t.Run("with all three set", func(t *testing.T) {
		r := install(t, c, "edns", released, []string{required, "{takeOverAnnotation: off, deletionGuard: {window: 2h, by: [zone]}}"})
		r.upgrade(nil, "--reuse-values")
		assert.Equal(t, []string{"off", "2h", "zone"}, changed(r))
	})
}

func TestTheSidecarIsToldTheControllersRecordTypes(t *testing.T) {
	t.Parallel()
	const fromSecret = "valueFrom: {secretKeyRef: {name: types, key: excluded}}"
	c := kubetest.Start(t)
	c.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: types, namespace: dns}, stringData: {excluded: AAAA}}")
	for values, want := range map[string][2]string{
		"":                            {"A\nAAAA\nCNAME", ""},
		"managedRecordTypes: [A, MX]": {"A\nMX", ""},
		"{managedRecordTypes: [A], extraArgs: [--managed-record-types, TXT]}":                      {"A\nTXT", ""},
		"extraArgs: {managed-record-types: [A, NS], exclude-record-types: NS}":                     {"A\nNS", "NS"},
		"{managedRecordTypes: [A], env: [{name: EXTERNAL_DNS_MANAGED_RECORD_TYPES, value: MX}]}":   {"A", ""},
		"env: [{name: EXTERNAL_DNS_MANAGED_RECORD_TYPES, value: MX}]":                              {"MX", ""},
		"env: [{name: EXTERNAL_DNS_EXCLUDE_RECORD_TYPES, " + fromSecret + "}]":                     {"A\nAAAA\nCNAME", "AAAA"},
		"{extraArgs: ['--exclude-record-types=$(SKIP)'], env: [{name: SKIP, " + fromSecret + "}]}": {"A\nAAAA\nCNAME", "AAAA"},
	} {
		for _, origin := range []string{"", switched} {
			_, env := c.Resolve(t, "dns", container(t, podOf(t, required, origin, values), "webhook"))
			assert.Contains(t, env, variable("managed-record-types")+"="+want[0], values)
			assert.Equal(t, want[1] != "", slices.Contains(env, variable("exclude-record-types")+"="+want[1]), values)
		}
	}
}

func TestNoContainerLooksForTheControllersPod(t *testing.T) {
	t.Parallel()
	const values = "{job: {command: [doctor]}, preflight: {zone: Z1}}"
	job := renderOne[batchv1.Job](t, "Job", values).Spec.Template.Spec
	all := slices.Concat(job.Containers, renderOne[corev1.Pod](t, "Pod", values).Spec.Containers)
	all = append(all, container(t, renderPod(t, values), "webhook"))
	for _, c := range all {
		assert.Equal(t, "off", settings(t, c)[variable("controller-pod")], c.Name)
	}
}
