package chart

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

const (
	root     = "../../"
	chartDir = root + "charts/external-dns-route53-webhook"
)

type alert struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func parseAlerts(t *testing.T, ruleFile string) []alert {
	t.Helper()
	var file struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal([]byte(ruleFile), &file))
	require.Len(t, file.Groups, 1, "the chart reads only the first group")
	require.NotEmpty(t, file.Groups[0].Rules)
	return file.Groups[0].Rules
}

func alerts(t *testing.T) []alert {
	return parseAlerts(t, readFile(t, chartDir+"/files/alerts.yaml"))
}

func dashboardQueries(t *testing.T) []string {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, chartDir+"/files/dashboard.json")), &dashboard))
	var queries []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func TestEveryAlertLinksToTheRunbook(t *testing.T) {
	var anchors []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(readFile(t, root+"docs/runbook.md"), -1) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(plain, " ", "-"))
	}
	for _, a := range alerts(t) {
		_, anchor, ok := strings.Cut(a.Annotations["runbook_url"], "/docs/runbook.md#")
		assert.True(t, ok, a.Alert)
		assert.Contains(t, anchors, anchor, a.Alert)
	}
}

// declared maps each series name to its labels, and those to the values that exist from the start.
func declared(t *testing.T) map[string]map[string][]string {
	t.Helper()
	m := metrics.New()
	series := map[string]map[string][]string{}

	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		m.Registry.Describe(descriptions)
	}()
	shape := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`)
	for description := range descriptions {
		parts := shape.FindStringSubmatch(description.String())
		require.NotNil(t, parts, description.String())
		labels := map[string][]string{"cluster": nil, "namespace": nil, "job": nil} // Prometheus adds these
		for label := range strings.SplitSeq(parts[2], ",") {
			labels[label] = nil
		}
		series[parts[1]] = labels
		if strings.HasSuffix(parts[1], "_duration_seconds") {
			labels["le"] = nil
			series[parts[1]+"_bucket"] = labels
		}
	}

	for _, cause := range plan.Causes() {
		m.Problems.WithLabelValues(string(cause))
	}
	families, err := m.Registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		labels := series[family.GetName()]
		for _, metric := range family.GetMetric() {
			for _, pair := range metric.GetLabel() {
				labels[pair.GetName()] = append(labels[pair.GetName()], pair.GetValue())
			}
		}
	}
	return series
}

var (
	selector = regexp.MustCompile(`(` + metrics.Prefix + `\w+)(?:\{([^}]*)\})?`)
	matcher  = regexp.MustCompile(`(\w+)[=!~]+"([^"]*)"`)
	grouping = regexp.MustCompile(`by \(([^)]*)\)`)
)

func TestEveryMetricLabelAndValueUsedExists(t *testing.T) {
	series := declared(t)
	queries := dashboardQueries(t)
	for _, a := range alerts(t) {
		queries = append(queries, a.Expr)
	}
	for _, query := range queries {
		uses := selector.FindAllStringSubmatch(query, -1)
		require.NotEmpty(t, uses, query)
		for _, use := range uses {
			labels, ok := series[use[1]]
			require.True(t, ok, "no metric %s", use[1])
			for _, match := range matcher.FindAllStringSubmatch(use[2], -1) {
				require.Contains(t, labels, match[1], query)
				if !slices.Contains([]string{"cluster", "namespace", "job"}, match[1]) {
					assert.Subset(t, labels[match[1]], strings.Split(match[2], "|"), query)
				}
			}
		}
		if by := grouping.FindStringSubmatch(query); by != nil {
			for label := range strings.SplitSeq(by[1], ", ") {
				assert.Contains(t, series[uses[0][1]], label, query)
			}
		}
	}
}

func TestEveryCauseAlertsOrIsKnownNotTo(t *testing.T) {
	// A held delete has a gauge of its own, and a queue or a silent controller alerts as a stall; the others follow from the settings, or from an operator.
	covered := []plan.Cause{plan.CauseHeld, "queued", plan.CauseNoSync, plan.CauseNoZone, plan.CausePolicy, plan.CauseNotice,
		plan.CausePinned, plan.CauseProtected}
	for _, a := range alerts(t) {
		for _, match := range matcher.FindAllStringSubmatch(a.Expr, -1) {
			if match[1] == "cause" {
				for cause := range strings.SplitSeq(match[2], "|") {
					covered = append(covered, plan.Cause(cause))
				}
			}
		}
	}
	assert.ElementsMatch(t, plan.Causes(), covered)
}
