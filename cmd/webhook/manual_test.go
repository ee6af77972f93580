package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/manual"
)

// stage makes the world that a page tells of. It returns what stands for the page's own words.
func (a *account) stage(page string) []string {
	words := []string{
		"configmap:external-dns/external-dns-journal", "file:" + a.withJournal(), "-- external-dns", "-- " + os.Args[0], " > dns.html", "",
	}
	if page == "docs/canary.md" {
		a.member("app", "blue", 95)
		a.member("app", "green", 5)
		return words
	}
	a.own("green", "theirs")
	blue, _ := a.serve("blue")
	app, old := want("app")[0], want("old")[0]
	a.settle(blue, app, old)
	a.wants(app, old)
	switch page {
	case "docs/plan.md":
		a.wants(of("shop", "app", "192.0.2.2"), of("shop", "new", "192.0.2.3"))
	case "docs/runbook.md":
		a.Put(a.zone, address("db.legacy"), claimSet("a-gone", "blue"))
	case "docs/reference/commands.md":
		a.settle(blue, app)
	case "docs/deletes.md":
		var team []*endpoint.Endpoint
		for _, name := range numbered(30) {
			team = append(team, of("team", name, "192.0.2.1"))
		}
		a.settle(blue, append(team, app)...)
		a.settle(blue, app)
		words = append(words, "h4kq0m1v", a.diagnose(exitProblems, "").Holds[0].ID)
	}
	return words
}

func TestTheManualsCommandsRun(t *testing.T) {
	for name, page := range manual.Pages(t) {
		commands := manual.Commands(page, "webhook")
		if len(commands) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			words := strings.NewReplacer(a.stage(name)...)
			for _, c := range commands {
				code := exitOK
				if name == "docs/runbook.md" && c.Line == "webhook doctor" {
					code = exitProblems
				}
				out := a.run(code, words.Replace(c.Line))
				require.NotRegexp(t, "Nothing to do|no such change", strings.ReplaceAll(out, "Nothing to do: ", ""), c.Line)
				if c.Output != "" {
					require.Equal(t, c.Output, out)
				}
			}
		})
	}
}

func TestTheCommandsInTheManualsTextParse(t *testing.T) {
	for name, page := range manual.Pages(t) {
		for _, match := range regexp.MustCompile("`webhook ([^`\n]+)`").FindAllStringSubmatch(page, -1) {
			_, err := newParser(console{io.Discard, io.Discard}).Parse(strings.Fields(match[1]))
			assert.NoError(t, err, "%s: %s", name, match[0])
		}
	}
}
