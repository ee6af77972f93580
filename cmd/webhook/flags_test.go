package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/flags.md")

func doc(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", name))
	require.NoError(t, err)
	return string(text)
}

func commands() []*kong.Node { return newParser(console{io.Discard, io.Discard}).Model.Children }

func TestTheFlagReferenceIsTrue(t *testing.T) {
	var tables strings.Builder
	group := ""
	for _, f := range commands()[0].Flags {
		require.Equal(t, []string{"EXTERNAL_DNS_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))}, f.Envs)
		if f.Group.Title != group {
			group = f.Group.Title
			fmt.Fprintf(&tables, "\n## %s\n\n| Flag | Default | Meaning |\n|---|---|---|\n", group)
		}
		name, fallback, help := f.Name, "", f.Help
		if f.PlaceHolder != "" {
			name += "=" + strings.ReplaceAll(f.PlaceHolder, "|", `\|`)
		}
		if f.Default != "" {
			fallback = "`" + f.Default + "`"
		}
		if f.IsSlice() {
			help += " Repeatable."
		}
		fmt.Fprintf(&tables, "| `--%s` | %s | %s |\n", name, fallback, help)
	}
	text := doc(t, "flags.md")
	intro, _, _ := strings.Cut(text, "\n## ")
	if *update {
		require.NoError(t, os.WriteFile(filepath.Join("..", "..", "docs", "flags.md"), []byte(intro+tables.String()), 0o600))
		return
	}
	require.Equal(t, intro+tables.String(), text, "run: go test ./cmd/webhook -run FlagReference -update")
}

func TestEveryCommandFlagMetricAndCauseIsDocumented(t *testing.T) {
	for _, command := range commands()[1:] {
		require.Contains(t, doc(t, "commands.md"), "`"+command.Name)
		for _, f := range command.Flags {
			require.True(t, f.Group != nil || strings.Contains(doc(t, "commands.md"), "`--"+f.Name), f.Name)
		}
	}
	for _, cause := range plan.Causes() {
		require.Contains(t, doc(t, "runbook.md"), "`"+string(cause)+"`")
	}
	source, err := os.ReadFile("../../internal/metrics/metrics.go")
	require.NoError(t, err)
	var declared, documented []string
	for _, m := range regexp.MustCompile(`(?:counter\(|gauge\(|Prefix \+ )"(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		declared = append(declared, m[1])
	}
	_, table, _ := strings.Cut(doc(t, "observability.md"), metrics.Prefix)
	for _, m := range regexp.MustCompile("(?m)^\\| `([a-z_]+)`").FindAllStringSubmatch(table, -1) {
		documented = append(documented, m[1])
	}
	require.ElementsMatch(t, declared, slices.Compact(documented))
}
