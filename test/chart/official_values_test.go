//go:build e2e

package chart

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

// schema is a node of the official chart's schema, joined with its default.
type schema struct {
	Type       any
	Enum       []any
	Properties map[string]*schema
	value      any
}

// leaves maps the path of each value to its schema. A value may be in the defaults or the schema alone.
func (s *schema) leaves(path string, into map[string]*schema) {
	defaults, _ := s.value.(map[string]any)
	if len(defaults) == 0 && len(s.Properties) == 0 {
		into[path] = s
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(defaults)), slices.Collect(maps.Keys(s.Properties))) {
		child := cmp.Or(s.Properties[name], &schema{})
		child.value = defaults[name]
		child.leaves(strings.TrimPrefix(path+"."+name, "."), into)
	}
}

const marker = "4321"

// samples gives values other than the default. Where the type lets them, they hold the marker.
func (s *schema) samples(t *testing.T, path string) []any {
	if sample, ok := map[string]any{
		"annotationPrefix":   marker + "/",
		"interval":           marker + "s",
		"extraArgs":          map[string]any{"min-ttl": marker + "s"},
		"replicaCount":       0,
		"image.tag":          "v0.24." + marker,
		"sources":            []any{"node"},
		"domainFilters":      []any{marker},
		"excludeDomains":     []any{marker},
		"managedRecordTypes": []any{"MX"},
		"service.ipFamilies": []any{"IPv6"},

		"serviceMonitor.targetLabels":       []any{marker},
		"provider.webhook.image.pullPolicy": "Always",
	}[path]; ok {
		return []any{sample}
	}
	if s.Enum != nil {
		return slices.DeleteFunc(slices.Clone(s.Enum), func(v any) bool { return v == s.value || path == "policy" && v == "upsert-only" })
	}
	kind := s.Type
	if kinds, ok := kind.([]any); ok {
		kind = kinds[0]
	}
	sample, ok := map[any]any{
		"string": marker, "integer": 4321, "boolean": s.value != true,
		"object": map[string]any{"name": marker}, "array": []any{map[string]any{"name": marker, "mountPath": "/a"}},
	}[kind]
	require.True(t, ok, "%s has the type %v", path, s.Type)
	if strings.HasSuffix(path, "env") {
		sample = []any{map[string]any{"name": "A", "value": marker}}
	} else if strings.HasSuffix(path, ".args") {
		sample = []any{"--max-body-size=" + marker}
	} else if strings.HasSuffix(path, "webhook.resources") {
		sample = map[string]any{"limits": map[string]any{"cpu": marker}}
	}
	return []any{sample}
}

func valuesAt(t *testing.T, path string, value any) string {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		value = map[string]any{name: value}
	}
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestEveryOfficialValueWorksOrIsRefused(t *testing.T) {
	t.Parallel()
	dir := kubetest.OfficialChart(t, "v0.24.0")
	defaults, tree, leaves := readFile(t, dir+"/values.yaml"), &schema{}, map[string]*schema{}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, dir+"/values.schema.json")), tree))
	require.NoError(t, yaml.Unmarshal([]byte(defaults), &tree.value))
	tree.leaves("", leaves)
	require.Greater(t, len(leaves), 100)

	// The whole of the official file, and then the switches that other values hang on.
	base := func(path string) []string {
		values := []string{defaults, ourImage, "{txtOwnerId: blue, image: {tag: v0.24.0}, confirmedValues: all}"}
		for part, on := range map[string]string{
			"serviceMonitor.":      "serviceMonitor: {enabled: true}",
			"secretConfiguration.": "secretConfiguration: {enabled: true, mountPath: /secrets}",
			"sourceNamespace":      "namespaced: true",
		} {
			if strings.Contains(path, part) && !strings.HasSuffix(path, ".enabled") {
				values = append(values, on)
			}
		}
		if path == "secretConfiguration.enabled" {
			values = append(values, "secretConfiguration: {mountPath: /secrets}")
		}
		return values
	}
	refused := map[string]string{
		`{"deploymentStrategy":{"type":"RollingUpdate"}}`:         "set deploymentStrategy.type to Recreate",
		`{"registry":"aws-sd"}`:                                   "set registry to txt",
		`{"provider":{"name":"4321"}}`:                            "set it to aws or webhook",
		`{"provider":{"webhook":{"limits":{"cpu":"4321"}}}}`:      "set provider.webhook.resources.limits",
		`{"provider":{"webhook":{"limits":{"memory":"4321"}}}}`:   "set provider.webhook.resources.limits",
		`{"provider":{"webhook":{"requests":{"cpu":"4321"}}}}`:    "set provider.webhook.resources.requests",
		`{"provider":{"webhook":{"requests":{"memory":"4321"}}}}`: "set provider.webhook.resources.requests",
	}
	for path, leaf := range leaves {
		for _, sample := range leaf.samples(t, path) {
			values := valuesAt(t, path, sample)
			got, err := template(t, append(base(path), values)...)
			if fix, ok := refused[values]; ok {
				assert.ErrorContains(t, err, fix, values)
				delete(refused, values)
			} else if !assert.NoError(t, err, values) {
				continue
			} else if strings.Contains(values, marker) {
				assert.True(t, strings.Contains(got, marker) || strings.Contains(got, "NDMyMQ==") /* in a Secret */, "%s is dropped", values)
			} else {
				without, err := template(t, base(path)...)
				require.NoError(t, err)
				assert.Equal(t, path == "enabled", got == without, "%s is dropped, unless it is for a parent chart", values)
			}
		}
	}
	assert.Empty(t, refused, "the official chart has no such values")
}
