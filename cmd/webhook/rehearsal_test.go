package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/rehearsal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// wantedVariable makes the test binary a controller, which wants the endpoints in this file once.
const wantedVariable = "TEST_WANTED"

func syncOnce(file string) error {
	var wanted []*endpoint.Endpoint
	text, _ := os.ReadFile(file)
	if err := json.Unmarshal(text, &wanted); err != nil {
		return err
	}
	i := slices.IndexFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "--webhook-provider-url=") })
	_, address, _ := strings.Cut(os.Args[i], "//")
	c, err := harness.NewController(harness.ControllerConfig("blue"), &harness.Webhook{Handler: forwardTo(address)})
	if err == nil {
		_, err = c.Sync(context.Background(), wanted...)
	}
	return err
}

// wants makes the test binary a controller that wants these endpoints.
func (a *account) wants(wanted ...*endpoint.Endpoint) {
	text, err := json.Marshal(wanted)
	require.NoError(a.t, err)
	file := filepath.Join(a.t.TempDir(), "wanted")
	require.NoError(a.t, os.WriteFile(file, text, 0o600))
	a.t.Setenv(wantedVariable, file)
	a.t.Setenv("HOME", a.t.TempDir())
}

// plan runs the command for a controller that wants these endpoints, and demands that Route 53 is only read.
func (a *account) plan(code int, flags string, wanted ...*endpoint.Endpoint) string {
	a.t.Helper()
	a.wants(wanted...)
	a.Reset()
	out := a.run(code, "plan "+flags+" -- "+os.Args[0]+" --provider aws --txt-owner-id blue --dry-run")
	require.Empty(a.t, a.Batches())
	require.Empty(a.t, a.HealthChecks())
	return out
}

func TestAPlanListsWhatMovesGoesAndComes(t *testing.T) {
	a := newAccount(t)
	a.own("blue", "stays", "moves", "goes")
	wanted := append(want("stays", "comes"), of("shop", "moves", "192.0.2.2"))
	require.Equal(t, `Route 53 plan: 1 to delete, 1 to update, 1 to create, 0 held, 0 refused

Deletes

ACTION  ZONE         RECORD              OBJECT  OLD                NEW
delete  example.com  goes.example.com A  -       192.0.2.1 ttl=300  -

Other changes

ACTION  ZONE         RECORD               OBJECT              OLD                NEW
create  example.com  comes.example.com A  ingress/shop/comes  -                  192.0.2.1 ttl=300
update  example.com  moves.example.com A  ingress/shop/moves  192.0.2.1 ttl=300  192.0.2.2 ttl=300

Nothing was written.
`, a.plan(exitOK, "", wanted...))
	require.Equal(t, 2, a.Requests("", ""), "the list of zones, and one page")

	var report rehearsal.Report
	a.own("red", "theirs")
	require.NoError(t, json.Unmarshal([]byte(a.plan(exitProblems, "-o json", append(wanted, want("theirs")...)...)), &report))
	require.Len(t, report.Changes, 3)
	require.Equal(t, "theirs.example.com", report.Refused[0].Name)
	require.Contains(t, a.plan(exitOK, "--take-over-from=red", append(wanted, want("theirs")...)...), "1 to take over")
}

func TestAPlanLeavesTheJournalAndMakesNoHealthCheck(t *testing.T) {
	a := newAccount(t)
	journal := a.withJournal()
	a.own("blue", "a", "b", "c")
	require.Contains(t, a.plan(exitProblems, ""), "0 to delete, 0 to update, 0 to create, 3 held")
	require.NoFileExists(t, journal)

	out := a.plan(exitOK, "--cluster-health-check=https://lb.example.org/healthz",
		append(want("a", "b", "c"), of("shop", "app", "192.0.2.1", "id=one", "webhook/aws-failover=PRIMARY"))...)
	require.Contains(t, out, "1 to create")
	require.Regexp(t, `new-\w+ +https://lb.example.org(:443)?/healthz`, out)
}

func TestAPlanInMarkdownFitsAComment(t *testing.T) {
	a := newAccount(t)
	var wanted []*endpoint.Endpoint
	for i := range 300 {
		a.own("blue", fmt.Sprint("old", i))
		wanted = append(wanted, endpoint.NewEndpoint(fmt.Sprint("new", i, ".example.com"), "TXT", "`|<b>@team"+strings.Repeat("*", 200)),
			harness.Endpoint(fmt.Sprint("bad", i, ".example.com"), "A", fmt.Sprint("no; ", strings.Repeat("`", i))))
	}
	a.own("blue", "kept")
	out := a.plan(exitProblems, "--output=Markdown --deletion-guard-percent=100 --managed-record-types=A,TXT", append(wanted, want("kept")...)...)
	require.Less(t, len(out), 65536)
	require.Regexp(t, `(?s)^### Route 53 plan: 300 to delete.*### Deletes.*and 250 more.*### Refused.*### Other changes`, out)
	require.Contains(t, out, "&#96;&#124;&#60;b&#62;&#64;team")
	require.NotContains(t, out, "<b>")
}

func script(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "controller")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o700))
	return path
}

func TestAPlanSaysWhyItsControllerGaveNone(t *testing.T) {
	a := newAccount(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("EXTERNAL_DNS_TXT_OWNER_ID", "blue")
	for line, text := range map[string]string{
		"":                                   "name the controller",
		"-- --source=ingress":                "name the controller",
		"-- no-such-controller":              "install the version",
		"-- true":                            "without saying what it wants",
		"-- true --registry=dynamodb":        "takes txt or noop",
		"-- true --server=https://127.0.0.1": "could write",
		"-- true @flags":                     "may stand for any flag",
		"--context=prod -- true":             `no context "prod"`,
		"-- " + script(t, "seq 50; exit 3"):  "exit status 3\nwebhook: its last lines:\nwebhook:   41\n",
		"--timeout=2s -- " + script(t, "echo waiting; sleep 60"):                                                                 "--timeout of 2s has passed\nwebhook: its last lines:\nwebhook:   waiting",
		"-- " + script(t, `echo "$@"; false`) + " --provider aws --no-once --source=crd --events-emit=RecordReady --kubeconfig=": "  --source=crd --provider=webhook --once ",
	} {
		require.Contains(t, a.run(exitFailed, "plan "+line), text)
	}
	a.Deny(a.zone)
	require.Contains(t, a.run(exitFailed, "plan -- true"), "cannot read zone example.com")
	require.Zero(t, a.Requests("", sim.OpChange))
}

func TestAnInterruptedPlanLeavesNoProcess(t *testing.T) {
	newAccount(t)
	t.Setenv("HOME", t.TempDir())
	file := filepath.Join(t.TempDir(), "pid")
	ctx, interrupt := context.WithCancel(t.Context())
	exited := make(chan int)
	args := []string{"plan", "--", script(t, "trap '' TERM INT; sleep 600 & echo $! >"+file+"; wait"), "--txt-owner-id=blue"}
	go func() { exited <- run(ctx, args, console{&bytes.Buffer{}, &bytes.Buffer{}}) }()
	var child int
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(file)
		child, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return child > 0
	}, time.Minute, 10*time.Millisecond)
	interrupt()
	require.Equal(t, exitFailed, <-exited)
	require.Eventually(t, func() bool {
		state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child))
		return syscall.Kill(child, 0) != nil || bytes.Contains(state, []byte(") Z"))
	}, time.Minute, 10*time.Millisecond)
}
