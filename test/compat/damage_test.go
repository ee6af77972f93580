//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The edits are made to a copy of the first release, so they never go stale.
func TestEachComparisonNoticesABreakAndLetsAnAdditionPass(t *testing.T) {
	const (
		config  = "internal/config/config.go"
		metrics = "internal/metrics/metrics.go"
		metric  = "metric external_dns_route53_"
		values  = chartDir + "/values.yaml"
		schema  = chartDir + "/values.schema.json"
	)
	release := released(t, "0.1.0")
	damaged, err := unpack(release.name)
	require.NoError(t, err)
	var expected []string
	edit := func(file, old, next string, breaks ...string) {
		path := filepath.Join(damaged.dir, file)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(text), old), "%s in %s", old, file)
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), old, next, 1)), 0o600))
		expected = append(expected, breaks...)
	}

	edit("cmd/webhook/main.go", `cmd:"" help:"Show the running`, `cmd:"" name:"state" help:"Show the running`,
		"command webhook status: removed", "flag --help of webhook status: removed", "flag --version of webhook status: removed",
		"flag --output of webhook status: removed", "flag --listen-address of webhook status: removed",
		"variable EXTERNAL_DNS_LISTEN_ADDRESS of webhook status: removed")
	edit(config, `help:"Report problems as`, `name:"events" env:"EXTERNAL_DNS_KUBE_EVENTS" help:"Report problems as`,
		"flag --kube-events of webhook serve: removed", "variable EXTERNAL_DNS_KUBE_EVENTS of webhook serve: sets --kube-events: removed")
	edit(config, `default:"10m"`, `default:"5m"`, `flag --zone-rescan-interval of webhook serve: default: changed from "10m" to "5m"`)
	edit(config, `choices:"name,zone"`, `choices:"name,never"`, "flag --invalidate-on-foreign of webhook serve: choice zone: removed")
	edit(config, `default:"33554432"`, `default:"33554432" env:"BODY"`, "variable EXTERNAL_DNS_MAX_BODY_SIZE of webhook serve: removed")
	edit(config, "type Logging struct {", "type Logging struct {\nMore bool")
	edit("cmd/webhook/ask.go", `env:"-" placeholder:"ID"`, `env:"-" required:""`, "flag --hold of webhook approve-deletes: required: added")
	edit("cmd/webhook/serve.go", `"GOGC"`, `"GC"`, "variable GOGC: removed")
	edit("test/cmd/route53sim/flags.go", `default:"30s"`, `default:"1s"`, `flag --late-by of route53sim: default: changed from "30s" to "1s"`)

	edit("pkg/api/debug.go", `"/forget"`, `"/reread"`, "route POST /debug/forget on --listen-address: removed")

	edit(metrics, `"refusals_total"`, `"refused_total"`, metric+"refusals_total: removed")
	edit(metrics, `by reason.", "reason"`, `by reason.", "why"`, metric+"scans_total: label reason: removed")
	edit(metrics, `counter("stale_views_total"`, `gauge("stale_views_total"`, metric+`stale_views_total: type: changed from "counter" to "gauge"`)
	edit(metrics, `"unowned", "foreign"}`, `"unowned"}`, metric+"wanted_records: series with state=foreign: removed")

	edit(values, "\ndeleteGrace: 0s", "\nmore: 0s", "chart value .deleteGrace: removed")
	edit(schema, `"deleteGrace"`, `"more"`, "chart value .deleteGrace: refused by the schema")
	edit(values, "  percent: 50", "  percent: 10", "chart value .deletionGuard.percent: default changed from 50 to 10")
	edit(values, "tag: v0.24.0", "tag: v0.25.0")

	changes := slices.Concat(loadSurface(t, release).changesTo(loadSurface(t, damaged)), chartChanges(t, release, damaged))
	require.ElementsMatch(t, expected, texts(changes))
}
