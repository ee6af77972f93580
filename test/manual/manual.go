// Package manual reads the examples out of the user docs, so that tests can run them.
//
// Those of the webhook binary run in cmd/webhook, and those of helm and the manifests in test/chart.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root is the repository, as seen from a package two levels down.
const Root = "../../"

// Pages returns the text of each page of the manual, by its path in the repository.
func Pages(t testing.TB) map[string]string {
	return Read(t, "README.md", "docs/*.md", "docs/reference/*.md")
}

// Read returns the text of each file that matches a pattern, by its path in the repository.
func Read(t testing.TB, patterns ...string) map[string]string {
	pages := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(Root + pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			pages[strings.TrimPrefix(path, Root)] = string(text)
		}
	}
	return pages
}

// Blocks returns a page's blocks of code in some languages, like "sh|console".
func Blocks(page, languages string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```(?:"+languages+")\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// Command is one line of a shell, and what it prints if the page shows that.
type Command struct{ Line, Output string }

var comment = regexp.MustCompile(` +# .*`)

// Commands returns those of a page that run a program, in order.
func Commands(page, program string) (commands []Command) {
	add := func(line, output string) {
		if strings.HasPrefix(line, program+" ") {
			commands = append(commands, Command{comment.ReplaceAllString(line, ""), output})
		}
	}
	for _, block := range Blocks(page, "sh|console") {
		if typed, isConsole := strings.CutPrefix(block, "$ "); isConsole {
			line, output, _ := strings.Cut(typed, "\n")
			add(line, output)
			continue
		}
		for line := range strings.SplitSeq(strings.ReplaceAll(block, "\\\n", ""), "\n") {
			add(line, "")
		}
	}
	return commands
}
