package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestPreflightTakesTheSidecarsSettingsFromTheEnvironment(t *testing.T) {
	a := newAccount(t)
	for name, value := range map[string]string{
		"TXT_OWNER_ID": "blue", "CLUSTER_ID": "east", "TXT_PREFIX": "own.", "DELETION_GUARD_WINDOW": "1h", "DRY_RUN": "true", "YES": "true",
		"DOMAIN_FILTER": "shop.example.com", "AWS_ZONE_MATCH_PARENT": "true",
	} {
		t.Setenv("EXTERNAL_DNS_"+name, value)
	}
	require.Contains(t, a.run(exitOK, "preflight --zone=Example.com. --yes"), "This is a dry run")
	require.Contains(t, a.run(exitOK, "preflight --zone=zpublic --no-dry-run"), "add --yes")
	require.Zero(t, a.Requests("", sim.OpChange))

	require.Regexp(t, `(?s)^In the zone example.com \(ZPUBLIC\).*fallback-claims +passed.*Passed: `, a.run(exitOK, "preflight --zone=ZPUBLIC --no-dry-run --yes"))
	var batches strings.Builder
	for _, batch := range a.Commits() {
		require.Contains(t, batch.Comment, "by=preflight owner=blue cluster=east")
		batches.WriteString(batch.String())
	}
	require.Regexp(t, `own\.a-app\.rights\.preflight-\w+\.shop\.example\.com`, batches.String())
	require.Len(t, a.Sets(a.zone), 2)

	t.Setenv("EXTERNAL_DNS_REGISTRY", "noop")
	require.NotContains(t, a.run(exitOK, "preflight --zone=ZPUBLIC"), "_claim-")
}

func TestPreflightCannotRun(t *testing.T) {
	a := newAccount(t)
	for flags, message := range map[string]string{
		"":                             "--zone",
		"--zone=example.org":           "no hosted zone has the id or name",
		"--zone=ZPUBLIC --type=a,bad":  `--type is "bad"; use one of: A,`,
		"--zone=ZPUBLIC --under=a..b":  "give a domain in the zone",
		"--zone=Z --aws-assume-role=x": "write it like arn:",
		"--zone=Z --txt-prefix=a..":    "extra dot",
	} {
		require.Contains(t, a.run(exitFailed, "preflight --yes "+flags), message)
	}
	a.Inject(sim.Match{}, sim.Fault{Err: &smithy.GenericAPIError{Code: "InvalidClientTokenId", Message: "no such key\u009b2J"}})
	require.Contains(t, a.run(exitFailed, "preflight --zone=ZPUBLIC --aws-api-retries=1"), `no such key\u009b2J`)
	require.Zero(t, a.Requests("", sim.OpChange))
}

func TestPreflightsJSONNamesNothingAndStandardErrorHasTheRest(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/dns"
	telling := func(code string) sim.Fault {
		return sim.Fault{Err: &smithy.GenericAPIError{Code: code, Message: role + " at app.example.com in ZPUBLIC"}}
	}
	for _, c := range []struct {
		at     sim.Match
		fault  sim.Fault
		code   int
		result preflight.Status
		says   string
	}{
		{sim.Match{Op: sim.OpAssumeRole}, telling("AccessDenied"), exitProblems, preflight.Failed, "sts:TagSession"},
		{sim.Match{Op: sim.OpChange}, telling("AccessDenied"), exitProblems, preflight.Failed, "route53:ChangeResourceRecordSets"},
		{sim.Match{Op: sim.OpChange, Skip: 17, Times: 4}, telling("InvalidChangeBatch"), exitProblems, preflight.Failed, "Route 53 rejected"},
		{sim.Match{Op: sim.OpChange, Skip: 17, Times: 1}, telling("InternalFailure"), exitFailed, preflight.Unfinished, `"unanswered": true`},
	} {
		a := newAccount(t)
		a.Inject(c.at, c.fault)
		var out, log bytes.Buffer
		require.Equal(t, c.code, run(t.Context(), strings.Fields("preflight --zone=ZPUBLIC --yes -o json --aws-assume-role="+role), console{&out, &log}), &log)
		var report preflight.Report
		require.NoError(t, json.Unmarshal(out.Bytes(), &report))
		require.Equal(t, c.result, report.Result)
		require.Contains(t, out.String(), c.says)
		require.NotRegexp(t, `123456789012|role/|example|ZPUBLIC|preflight-`, out.String())
		require.Contains(t, log.String(), role+" at app.example.com in ZPUBLIC")
	}
}

func TestPreflightsChecksAreDocumented(t *testing.T) {
	a := newAccount(t)
	var out bytes.Buffer
	args := strings.Fields("preflight --zone=ZPUBLIC --yes -o json --deletion-guard-window=1h")
	require.Equal(t, exitOK, run(a.t.Context(), args, console{&out, &bytes.Buffer{}}))
	var report preflight.Report
	require.NoError(t, json.Unmarshal(out.Bytes(), &report))
	for _, check := range report.Checks {
		require.True(t, check.Kind == preflight.Unknown || strings.Contains(doc(t, "design/preflight.md"), "`"+check.Name+"`"), check.Name)
	}
}

func TestPreflightBringsNoTestCodeIntoTheBinary(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "/internal/preflight\n")
	require.NotRegexp(t, `(?m)^testing$|route53-webhook/test/`, string(packages))
}
