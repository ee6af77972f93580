//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

// surface is what an operator can use of the binaries: commands, flags, variables, routes and metrics.
type surface struct {
	// Offers must stay, each with its value. "THING: DETAIL" is a detail of the offer "THING".
	Offers map[string]string
	// Demands must not be added to an offer that was released. Each names that offer.
	Demands map[string]string
}

func TestCommandsFlagsVariablesRoutesAndMetricsAreKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, release *tree) {
		requireNamed(t, release, loadSurface(t, release).changesTo(loadSurface(t, today)))
	})
}

func (s *surface) changesTo(next *surface) (changes []change) {
	for offer, before := range s.Offers {
		thing, detail, isDetail := strings.Cut(offer, ": ")
		if _, kept := next.Offers[thing]; isDetail && !kept {
			continue // the thing itself is reported
		}
		switch now, kept := next.Offers[offer]; {
		case !kept:
			changes = append(changes, change{offer + ": removed", s.namesOf(thing), strings.TrimSpace(detail + " removed")})
		case now != before:
			text := fmt.Sprintf("%s: changed from %q to %q", offer, before, now)
			changes = append(changes, change{text, s.namesOf(thing), strings.TrimPrefix(detail+" `"+now+"`", "default ")})
		}
	}
	for demand, offer := range next.Demands {
		if _, released := s.Offers[offer]; released && s.Demands[demand] == "" {
			thing, detail, _ := strings.Cut(demand, ": ")
			changes = append(changes, change{demand + ": added", s.namesOf(thing), detail})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.text, b.text) })
	return changes
}

// namesOf spells a thing like "flag --hold of webhook approve-deletes" as a user would: "approve-deletes --hold".
// A setting of the sidecar is one thing in every command that has it, so it may go without its command.
func (s *surface) namesOf(thing string) []string {
	what, command, ofCommand := strings.Cut(thing, " of ")
	_, name, _ := strings.Cut(what, " ")
	if !ofCommand {
		return []string{strings.TrimPrefix(name, "webhook ")}
	}
	names := []string{strings.TrimPrefix(command, "webhook ") + " " + name}
	if _, isSetting := s.Offers[what+" of webhook serve"]; isSetting && strings.HasPrefix(command, "webhook") {
		names = append(names, name)
	}
	return names
}

func loadSurface(t *testing.T, tr *tree) *surface {
	if tr.surface == nil {
		s := &surface{}
		s.probe(t, tr, "cmd/webhook")
		s.probe(t, tr, "test/cmd/route53sim")
		s.scrape(t, tr)
		s.findVariables(t, tr)
		tr.surface = s
	}
	return tr.surface
}

// probe builds a command with files that make it describe itself and exit. They use
// some of its unexported names. Before changing the probe to follow one of those,
// copy testdata/probe to testdata/probe-COMMIT (7 digits) for each release that needs the old one.
func (s *surface) probe(t *testing.T, tr *tree, command string) {
	dir := filepath.Join(today.dir, "test", "compat", "testdata", "probe")
	if _, err := os.Stat(dir + "-" + tr.name); err == nil {
		dir += "-" + tr.name
	}
	binary := tr.build(t, command, filepath.Join(dir, "flags.go"), filepath.Join(dir, filepath.Base(command)+".go"))
	out, err := run(scratch, harness.AWSEnv(newWorld(t).url, "probe"), binary)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(out, s))
}

// scrape adds the metrics that only the serve command registers.
func (s *surface) scrape(t *testing.T, tr *tree) {
	page, err := process.Get(newWorld(t).start(tr, "blue").HealthURL() + "/metrics")
	require.NoError(t, err)
	for _, m := range regexp.MustCompile(`(?m)^# TYPE (\S+) (\S+)$`).FindAllStringSubmatch(page, -1) {
		s.Offers["metric "+m[1]], s.Offers["metric "+m[1]+": type"] = "", m[2]
	}
}

// findVariables adds the variables that are read by name, and not through a flag.
func (s *surface) findVariables(t *testing.T, tr *tree) {
	read, files := regexp.MustCompile(`os\.(?:Getenv|LookupEnv)\("(\w+)"\)`), os.DirFS(tr.dir)
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		require.NoError(t, fs.WalkDir(files, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(files, path)
			for _, m := range read.FindAllSubmatch(source, -1) {
				s.Offers["variable "+string(m[1])] = ""
			}
			return err
		}))
	}
}
