package plan

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the table in docs/design/rules.md")

func inWords[T ~uint16 | ~uint32](set T, words ...string) string {
	var out []string
	for i, word := range words {
		if set&(1<<i) != 0 {
			out = append(out, word)
		}
	}
	return strings.Join(out, "; ")
}

func TestTheDocsHaveTheTable(t *testing.T) {
	const path, begin, end = "../../docs/design/rules.md", "<!-- begin table -->\n", "<!-- end table -->"
	text := "| The record is | Whose it is | Action | The record itself |\n|---|---|---|---|\n"
	for _, row := range table {
		situations := inWords(row.situation&^dropped, "missing", "as wanted", "different", "in the way", "", "", "", "", "", "", "", "already gone")
		if some := row.situation & dropped; some != 0 {
			words := inWords(some/replaced, "replaced", "unwanted, before the grace", "unwanted, in the grace", "unwanted, with the wrong weight for the grace", "unwanted, no grace left", "held by the guard", "unwanted, and not yet judged")
			situations = strings.TrimPrefix(situations+"; "+map[bool]string{true: "unwanted", false: words}[some == dropped], "; ")
		}
		rights := inWords(row.right, "no claim", "an orphan claim", "ours", "ours, with old labels", "unstamped", "edited", "pinned", "protected", "on hold", "released", "named", "another's",
			"in conflict", "was ours", "seemed ours", "`--adopt=matching`", "`--adopt=always`", "nobody's")
		effect := map[effect]string{untouched: "stays", written: "is written", removed: "is deleted"}[row.effect]
		if row.situation == gone {
			effect = "-"
		}
		text += fmt.Sprintf("| %s | %s | %s | %s |\n", situations, rights, row.action, effect)
	}
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	before, rest, _ := strings.Cut(string(page), begin)
	got, after, _ := strings.Cut(rest, end)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(before+begin+text+end+after), 0o644))
		return
	}
	require.Equal(t, text, got, "run: go test ./internal/plan -run Docs -update")
}
