package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/charts"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/reference")

func doc(t *testing.T, name string) string {
	text, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(text)
}

func commands() []*kong.Node { return newParser(console{io.Discard, io.Discard}).Model.Children }

func requireGenerated(t *testing.T, name, tables string) {
	const mark = "-update -->\n"
	text := doc(t, "reference/"+name)
	intro, _, _ := strings.Cut(text, mark)
	if *update {
		require.NoError(t, os.WriteFile("../../docs/reference/"+name, []byte(intro+mark+tables), 0o600))
		return
	}
	require.Equal(t, intro+mark+tables, text, "run: go test ./cmd/webhook -run Reference -update")
}

// spellFlag gives a flag with its default, or else with a word for its value.
func spellFlag(f *kong.Flag) string {
	name := "--" + f.Name
	if value := cmp.Or(f.Default, f.PlaceHolder); value != "" {
		name += "=" + strings.ReplaceAll(value, "|", `\|`)
	}
	if f.IsSlice() {
		return "`" + name + "`…"
	}
	return "`" + name + "`"
}

const flagLegend = "\nA value that is not in capitals is the default. … marks a flag that can be repeated.\n"

func TestTheFlagReferenceIsTrue(t *testing.T) {
	var values map[string]struct{ Value, Instead, Known string }
	require.NoError(t, yaml.Unmarshal(charts.Flags, &values))
	var tables strings.Builder
	tables.WriteString(flagLegend)
	group := ""
	for _, f := range commands()[0].Flags {
		require.Equal(t, []string{"EXTERNAL_DNS_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))}, f.Envs)
		if f.Group.Title != group {
			group = f.Group.Title
			fmt.Fprintf(&tables, "\n## %s\n\n| Flag | Chart value | Meaning |\n|---|---|---|\n", group)
		}
		row := values[f.Name]
		value := cmp.Or(row.Value, row.Instead, row.Known)
		if value != "" {
			value = "`" + strings.ReplaceAll(value, " and ", "`, `") + "`"
		}
		fmt.Fprintf(&tables, "| %s | %s | %s |\n", spellFlag(f), value, f.Help)
	}
	requireGenerated(t, "flags.md", tables.String())
}

func TestTheCommandReferenceIsTrue(t *testing.T) {
	tables := "\n## The commands\n\n| Command | Does |\n|---|---|\n"
	users, all := map[[2]string][]string{}, commands()[1:]
	for _, command := range all {
		usage := command.Name
		for _, arg := range command.Positional {
			usage += " " + strings.NewReplacer("<", "", ">", "", " ...", "...").Replace(strings.ToUpper(arg.Summary()))
		}
		tables += fmt.Sprintf("| `%s` | %s |\n", usage, command.Help)
		for _, f := range command.Flags {
			if row := [2]string{spellFlag(f), f.Help}; f.Group == nil {
				users[row] = append(users[row], command.Name)
			}
		}
	}
	writers := users[[2]string{"`--yes`", "Carry out the plan. Without this, it is only printed."}]
	tables += "\n## Their flags\n" + flagLegend + "Those that write are " + strings.Join(writers, ", ") +
		".\n\n| Flag | Commands | Meaning |\n|---|---|---|\n"
	for _, row := range slices.SortedFunc(maps.Keys(users), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		names := users[row]
		if rest := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(writers, name) }); len(names)-len(rest) == len(writers) {
			names = append(rest, "those that write")
		}
		tables += fmt.Sprintf("| %s | %s | %s |\n", row[0], strings.Join(names, ", "), row[1])
	}
	requireGenerated(t, "commands.md", tables)
}

func TestTheMetricReferenceIsTrue(t *testing.T) {
	descriptions := make(chan *prometheus.Desc, 100)
	metrics.New().Registry.Describe(descriptions)
	close(descriptions)
	parts := regexp.MustCompile(`fqName: "` + metrics.Prefix + `(\w+)", help: "(.*?)",.*variableLabels: \{(.*?)\}`)
	var rows []string
	for d := range descriptions {
		m := parts.FindStringSubmatch(d.String())
		require.NotNil(t, m, d)
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |\n", m[1], strings.ReplaceAll(m[3], ",", ", "), m[2]))
	}
	slices.Sort(rows)
	requireGenerated(t, "metrics.md", "\n| Name | Labels | Meaning |\n|---|---|---|\n"+strings.Join(rows, ""))
}

func TestEveryCauseIsInTheRunbook(t *testing.T) {
	for _, cause := range plan.Causes() {
		require.Contains(t, doc(t, "runbook.md"), "`"+string(cause)+"`")
	}
}
