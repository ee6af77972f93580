//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// change is one thing that a release offered, and that is gone or different.
type change struct {
	text string
	// names has each way in which the changelog may name the thing, the most precise first.
	names []string
	// now is what the changelog must say has become of it.
	now string
}

const changesHeading = "| Setting | Was | Now | To upgrade |"

// requireNamed demands that CHANGELOG.md names each change since a release.
func requireNamed(t *testing.T, release *tree, changes []change) {
	t.Helper()
	changelog, err := os.ReadFile(filepath.Join(today.dir, "CHANGELOG.md"))
	require.NoError(t, err)
	for _, c := range unnamed(t, string(changelog), release.version, changes) {
		t.Errorf("%s\nundo that, or add a row to CHANGELOG.md: | `%s` | ... | %s | ... |", c.text, c.names[0], c.now)
	}
}

// unnamed returns the changes that have no row in a section above the version's. A mention elsewhere excuses nothing.
func unnamed(t *testing.T, changelog, version string, changes []change) []change {
	since, _, found := strings.Cut(changelog, "\n## "+version+"\n")
	require.True(t, found, "CHANGELOG.md has no section %s", version)
	changes = slices.Clone(changes)
	inTable := false
	for line := range strings.SplitSeq(since, "\n") {
		inTable = line == changesHeading || inTable && strings.HasPrefix(line, "|")
		cells := strings.Split(strings.Trim(line, "|"), "|")
		if !inTable || len(cells) != 4 {
			continue
		}
		settings, now, step := strings.Split(strings.TrimSpace(cells[0]), ", "), strings.TrimSpace(cells[2]), strings.TrimSpace(cells[3])
		changes = slices.DeleteFunc(changes, func(c change) bool {
			named := slices.ContainsFunc(c.names, func(name string) bool { return slices.Contains(settings, "`"+name+"`") })
			return named && (now == c.now || strings.HasPrefix(now, c.now+". ")) && step != ""
		})
	}
	return changes
}

func texts(changes []change) (out []string) {
	for _, c := range changes {
		out = append(out, c.text)
	}
	return out
}

func TestARowExcusesOnlyWhatItNames(t *testing.T) {
	const (
		grace   = "flag --delete-grace of webhook serve"
		guard   = "flag --guard of webhook serve"
		guardBy = "flag --guard-by of webhook serve"
	)
	was := &surface{Offers: map[string]string{
		grace: "", guard: "", guard + ": default": "0s", guardBy: "", guardBy + ": default": "0s", guardBy + ": choice zone": "",
		"flag --type of webhook doctor": "", "flag --type of webhook prune": "", "metric up": "",
	}}
	is := &surface{Offers: map[string]string{guard: "", guard + ": default": "1h", guardBy: "", guardBy + ": default": "1h"}}
	changes := append(was.changesTo(is), defaultChanges("", object{"guard": object{"by": []any{}}}, object{"guard": object{"by": []any{"a", "b"}}})...)
	require.Len(t, changes, 8)

	row := func(setting, now string) string {
		return fmt.Sprintf("%s\n|---|---|---|---|\n| %s | old | %s | Do this. |\n", changesHeading, setting, now)
	}
	for entry, want := range map[string]string{
		row("`--guard`", "`1h`"):                      guard + `: default: changed from "0s" to "1h"`,
		row("`--guard-by`", "`1h`. It is safer."):     guardBy + `: default: changed from "0s" to "1h"`,
		row("`--guard-by`", "choice zone removed"):    guardBy + ": choice zone: removed",
		row("`--other`, `--delete-grace`", "removed"): grace + ": removed",
		row("`doctor --type`", "removed"):             "flag --type of webhook doctor: removed",
		row("`up`", "removed"):                        "metric up: removed",
		row("`guard.by`", "`a,b`"):                    "chart value .guard.by: default changed from [] to [a b]",

		row("`--guard`", "`2h`"):                                         "",
		row("`--guard`", "`2h`. Or `1h`."):                               "",
		row("`--guard-by`", "removed"):                                   "",
		row("`--delete-grace`", "`1h`"):                                  "",
		row("`--delete`, `--delete-grace-2`, `delete-grace`", "removed"): "",
		row("`--other`", "removed. Use `--delete-grace`."):               "",
		row("`--type`", "removed"):                                       "",
		row("`guard`, `by`", "`a,b`"):                                    "",
		"`--delete-grace` is removed.\n":                                 "",
		"| `--delete-grace` | old | removed | In another table. |\n":     "",
		changesHeading + "\n| `--delete-grace` | old | removed | |\n":    "",
		"\n## 0.1.0\n\n" + row("`--delete-grace`", "removed"):            "",
	} {
		left := texts(unnamed(t, "## 0.2.0\n\n"+entry+"\n## 0.1.0\n", "0.1.0", changes))
		excused := slices.DeleteFunc(texts(changes), func(text string) bool { return slices.Contains(left, text) })
		require.Equal(t, want, strings.Join(excused, "\n"), entry)
	}
}
