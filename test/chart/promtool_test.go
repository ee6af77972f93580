//go:build e2e

package chart

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// renderRules returns the chart's PrometheusRule as a rule file.
func renderRules(t *testing.T, values string) string {
	t.Helper()
	file, err := yaml.Marshal(renderOne[map[string]any](t, "PrometheusRule", values)["spec"])
	require.NoError(t, err)
	return string(file)
}

func TestEachAlertFires(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "rules", chartDir+"/files/alerts.yaml")

	cases := readFile(t, "testdata/alerts_test.yaml")
	for _, a := range alerts(t) {
		assert.Contains(t, cases, `alertname="`+a.Alert+`"`)
	}
	path := writeFile(t, "alerts_test.yaml", cases)
	rules := renderRules(t, "{prometheusRule: {enabled: true}, serviceMonitor: {enabled: true}}")
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "rules.yaml"), []byte(rules), 0o600))
	promtool(t, "test", "rules", path)
}

func TestAlertSettings(t *testing.T) {
	t.Parallel()
	rules := renderRules(t, `
prometheusRule:
  enabled: true
  selector: app="dns"
  disabled: [ExternalDNSRoute53Twin]
  alertLabels: {team: edge}
  maxSyncAgeSeconds: 7200
  runbookUrl: https://wiki.example.com/dns`)
	promtool(t, "check", "rules", writeFile(t, "rules.yaml", rules))
	assert.NotContains(t, rules, "ExternalDNSRoute53Twin")
	assert.Contains(t, rules, "> 7200")
	got := parseAlerts(t, rules)
	assert.Len(t, got, len(alerts(t))-1)
	for _, a := range got {
		for _, use := range selector.FindAllStringSubmatch(a.Expr, -1) {
			assert.Contains(t, use[2], `app="dns"`, a.Alert)
		}
		assert.Equal(t, "edge", a.Labels["team"])
		assert.NotEmpty(t, a.Labels["severity"])
		assert.Regexp(t, `^https://wiki\.example\.com/dns#[a-z-]+$`, a.Annotations["runbook_url"])
	}
}

func TestDashboard(t *testing.T) {
	t.Parallel()
	configMap := renderOne[corev1.ConfigMap](t, "ConfigMap", "grafanaDashboard: {enabled: true}")
	assert.JSONEq(t, readFile(t, chartDir+"/files/dashboard.json"), configMap.Data["external-dns-route53.json"])

	var rules []map[string]string
	for _, query := range dashboardQueries(t) {
		rules = append(rules, map[string]string{"record": "query", "expr": strings.ReplaceAll(query, "$__rate_interval", "5m")})
	}
	file, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	require.NoError(t, err)
	promtool(t, "check", "rules", "--lint=none", writeFile(t, "rules.yaml", string(file)))
}
