package manual

import (
	"cmp"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	code    = regexp.MustCompile("(?s)```.*?```")
	link    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.+)$`)
)

func anchors(page string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(match[1]), "")
		found = append(found, strings.ReplaceAll(plain, " ", "-"))
	}
	return found
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	pages, linked := Read(t, "*.md", "docs/*.md", "docs/*/*.md"), map[string]bool{"README.md": true}
	for name, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if strings.HasPrefix(match[1], "http") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			file = path.Join(path.Dir(name), cmp.Or(file, path.Base(name)))
			_, err := os.Stat(Root + file)
			assert.NoError(t, err, name)
			if anchor != "" {
				assert.Contains(t, anchors(pages[file]), anchor, "%s links to %s", name, match[1])
			}
			linked[file] = linked[file] || file != name
		}
	}
	for name := range pages {
		assert.True(t, linked[name], name)
	}
}

func TestTheChartNamesOnlyPagesThatExist(t *testing.T) {
	for name, text := range Read(t, "charts/*/values.yaml", "charts/*/templates/*", "deploy/*.yaml", "deploy/*/*.yaml") {
		for _, page := range regexp.MustCompile(`docs/[\w/-]+\.md`).FindAllString(text, -1) {
			assert.FileExists(t, Root+page, name)
		}
	}
}

func TestEachPageStartsWithACommand(t *testing.T) {
	for name, text := range Pages(t) {
		if name != "README.md" && name != "docs/glossary.md" {
			assert.Regexp(t, "^# .*\n\n```(sh|console)\n", text, name)
		}
	}
}

func TestTheMakeCommandsExist(t *testing.T) {
	for name, text := range Read(t, "*.md", "docs/*.md") {
		for _, c := range Commands(text, "make") {
			out, err := exec.Command("sh", "-c", c.Line+" --just-print --directory="+Root).CombinedOutput()
			assert.NoError(t, err, "%s: %s\n%s", name, c.Line, out)
		}
	}
}
