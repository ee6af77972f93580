package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func address(name string) sim.RecordSet { return sim.Set(name+".example.com", "A", 300, "192.0.2.1") }

func claimSet(name string, owners ...string) sim.RecordSet {
	for i, owner := range owners {
		owners[i] = `"heritage=external-dns,external-dns/owner=` + owner + `"`
	}
	return sim.Set(name+".example.com", "TXT", 300, owners...)
}

func (a *account) own(owner string, names ...string) {
	for _, name := range names {
		a.Put(a.zone, address(name), claimSet("a-"+name, owner))
	}
}

// ownerOf reads the claim of an A record as the registry does. It returns "" if there is none.
func (a *account) ownerOf(name string) string {
	set, ok := a.Get(a.zone, "a-"+name+".example.com", "TXT", "")
	if !ok {
		return ""
	}
	labels, err := endpoint.NewLabelsFromStringPlain(sim.Values(set)[0])
	require.NoError(a.t, err)
	return labels["owner"]
}

func (a *account) has(name string) bool {
	_, ok := a.Get(a.zone, name+".example.com", "A", "")
	return ok
}

func (a *account) diagnose(code int, flags string) (d status.Diagnosis) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.run(code, "doctor -o JSON "+flags)), &d))
	return d
}

func want(names ...string) (out []*endpoint.Endpoint) {
	for _, name := range names {
		out = append(out, harness.Endpoint(name+".example.com", "A", "192.0.2.1", "resource=ingress/shop/"+name))
	}
	return out
}

func syncs(t *testing.T, c *harness.Controller, names ...string) {
	t.Helper()
	for range 2 {
		_, err := c.Sync(t.Context(), want(names...)...)
		require.NoError(t, err)
	}
}

func TestTheDoctorsFixesWork(t *testing.T) {
	a := newAccount(t)
	a.own("b", "fine")
	a.own("default", "old")
	a.Put(a.zone, address("bare"), address("*.wild"), address("x.wild"), claimSet("a-x.wild", "c"), claimSet("a-gone", "a"), address("both"), claimSet("a-both", "a", "b"),
		sim.Weighted(address("w"), "blue", 95), sim.Weighted(claimSet("a-w", "a"), "blue", 95),
		sim.Weighted(address("w"), "green", 5), sim.Weighted(claimSet("a-w", `b\033[2J`), "green", 5))

	table := a.run(exitProblems, "doctor --txt-owner-id=b")
	require.Regexp(t, `w.example.com +A +ZPUBLIC +blue +a +95 +95.0%`, table)
	require.Regexp(t, `example.com +ZPUBLIC +\(nobody\) +2\n`, table)
	require.NotContains(t, table, "\x1b")
	require.Zero(t, a.Requests("", sim.OpChange))

	var kinds []string
	for _, problem := range a.diagnose(exitProblems, "--txt-owner-id=b").Problems {
		kinds = append(kinds, problem.Kind)
		a.run(exitOK, strings.Replace(problem.Fix, "PATTERN", "*", 1)+" --yes")
	}
	require.Equal(t, []string{"conflict", "default-owner", "unowned", "unowned", "orphan"}, kinds)
	require.Empty(t, a.diagnose(exitOK, "").Problems)
	for name, owner := range map[string]string{"both": "b", "old": "b", "bare": "b", "*.wild": "b", "x.wild": "c", "gone": ""} {
		require.Equal(t, owner, a.ownerOf(name), name)
	}
}

func TestTheDoctorComparesHorizonsAndSurvivesAnUnreadableZone(t *testing.T) {
	a := newAccount(t)
	a.own("b", "same", "differs", "missing")
	private := a.AddZone("example.com", sim.Private())
	a.Put(private, address("same"), claimSet("a-same", "b"), sim.Set("differs.example.com", "A", 300, "10.0.0.1"), claimSet("a-differs", "b"))
	a.Deny(a.AddZone("example.org"))
	var found []string
	for _, problem := range a.diagnose(exitProblems, "").Problems {
		found = append(found, problem.Kind+" "+problem.Name)
	}
	require.ElementsMatch(t, []string{"unreadable ", "drift differs.example.com", "drift missing.example.com"}, found)
	a.diagnose(exitOK, "--ignore=drift,unreadable")
	require.Contains(t, a.run(exitFailed, "prune * --yes"), "cannot read zone example.org")
}

func TestTheWrongNamingDestroysNothing(t *testing.T) {
	for flag, claimName := range map[string]string{
		"--txt-prefix=_external-dns.":        "_external-dns.a-app",
		"--txt-prefix=txt":                   "txta-app",
		"--txt-suffix=-owner":                "a-app-owner",
		"--txt-prefix='%{record_type}.own.'": "a.own.app",
		"--txt-wildcard-replacement=any":     "a-any",
	} {
		t.Run(flag, func(t *testing.T) {
			a := newAccount(t)
			a.Put(a.zone, address(map[bool]string{true: "*", false: "app"}[claimName == "a-any"]), claimSet(claimName, "a"))
			problems := a.diagnose(exitProblems, "").Problems
			require.Len(t, problems, 1)
			require.Equal(t, "webhook doctor "+flag, problems[0].Fix)
			a.run(exitOK, problems[0].Fix)
			require.Contains(t, a.run(exitOK, "prune * --yes"), "left alone")
			require.Contains(t, a.run(exitFailed, "adopt --txt-owner-id=b * --yes"), flag)
			require.Zero(t, a.Requests("", sim.OpChange))
		})
	}
}

func TestPruneSparesWhatIsInUse(t *testing.T) {
	a := newAccount(t)
	a.Put(a.AddZone("child.example.com"), address("child"))
	a.Put(a.zone, claimSet("a-child", "a"), sim.Set("far.example.com", "NS", 300, "ns.example.org"), claimSet("ns-far", "a"), claimSet("a-far", "a"),
		claimSet("a-hidden", "a"), claimSet("a-orphan", "a"), claimSet("cname-others", "c"))
	a.Freeze(a.zone)
	a.Put(a.zone, address("hidden"))
	require.Contains(t, a.run(exitProblems, "prune --from=a * --yes"), "1 done, 1 refused")
	require.Equal(t, []string{"a", "a", "a", ""}, []string{a.ownerOf("child"), a.ownerOf("far"), a.ownerOf("hidden"), a.ownerOf("orphan")})
	_, kept := a.Get(a.zone, "cname-others.example.com", "TXT", "")
	require.True(t, kept)
}

func TestBadArgumentsWriteNothing(t *testing.T) {
	a := newAccount(t)
	a.own("a", "app")
	a.own("b", "other")
	t.Setenv("EXTERNAL_DNS_YES", "true")
	require.Contains(t, a.run(exitOK, "transfer --from=a --to=b APP.example.com."), "add --yes")
	for line, message := range map[string]string{
		"transfer --from=a --to=b app.example.com nope.*": `"nope.*" matches no record`,
		"transfer --from=x --to=b app.example.com":        `the owners are "a", "b"`,
		"transfer --from=a --to=bb app.example.com":       "--new-owner",
		"transfer --from=a --to=b other.example.com":      "owns none",
		"transfer --from=a --to=a app.example.com":        "the same",
		"transfer --from=a --to=b [":                      "neither a name nor a pattern",
		"transfer --from=a --to=b --type=X *":             "--type is",
		"transfer --from=a --to=b --zone=Z9 *":            "no hosted zone matches",
		"adopt app.example.com":                           "--to",
		"disown --from=x app.example.com":                 "no claim names",
		"prune nope.example.com":                          "matches no record or claim",
		"prune":                                           "patterns",
	} {
		require.Contains(t, a.run(exitFailed, line+" --yes"), message, line)
	}
	require.Zero(t, a.Requests("", sim.OpChange))
}

func TestATransferIsFenced(t *testing.T) {
	a := newAccount(t)
	a.own("a", "app")
	a.RivalWrite("c", a.zone, sim.Upsert(claimSet("a-app", "c")))
	require.Contains(t, a.run(exitProblems, "transfer --from=a --to=b --new-owner app.example.com --yes"), "somebody changed it")
	require.Equal(t, "c", a.ownerOf("app"))
}

func TestAnInterruptedTransferCanBeRunAgain(t *testing.T) {
	a := newAccount(t)
	a.own("a", "one", "two", "three")
	const line = "transfer --from=a --txt-owner-id=b --aws-batch-change-size=2 *.example.com --yes"
	ctx, interrupt := context.WithCancel(t.Context())
	a.Before(sim.Match{Op: sim.OpChange, Times: 1}, interrupt)
	var out bytes.Buffer
	require.Equal(t, exitFailed, run(ctx, strings.Fields(line), console{&out, &out}))
	require.Contains(t, out.String(), "run the command again")
	require.Contains(t, a.run(exitOK, line), "2 done")
	require.Contains(t, a.run(exitOK, line), "Nothing to do")
	require.Len(t, a.Commits(), 3)
}

func TestTheReceiverDeletesNothingThatItNeverWanted(t *testing.T) {
	a := newAccount(t)
	a.own("a", "now", "later")
	b, _ := a.serve("b")
	syncs(t, b)
	a.run(exitOK, "transfer --from=a *.example.com --yes")
	syncs(t, b, "now")
	require.Contains(t, a.run(exitOK, "explain later.example.com"), "never deleted")
	syncs(t, b)
	require.Equal(t, []bool{false, true}, []bool{a.has("now"), a.has("later")})
	require.Equal(t, "b", a.ownerOf("later"))
}

func TestADisownedRecordIsNotHealed(t *testing.T) {
	a := newAccount(t)
	a.own("b", "elsewhere")
	require.Contains(t, a.run(exitOK, "disown --from=b elsewhere.example.com --yes"), "restart it now")
	b, _ := a.serve("b")
	syncs(t, b, "app")
	require.NotContains(t, a.run(exitOK, "disown app.example.com --yes"), "restart")
	syncs(t, b, "app")
	require.Contains(t, a.run(exitProblems, "explain App.Example.com."), "has no owner, and ingress/shop/app wants it")
	syncs(t, b)
	require.True(t, a.has("app"))
	require.Empty(t, a.ownerOf("app"))
}

func TestApprovingHeldDeletes(t *testing.T) {
	a := newAccount(t)
	require.Contains(t, a.run(exitFailed, "status"), "404")
	for i := range 25 {
		a.own("b", fmt.Sprint("app", i))
	}
	b, _ := a.serve("b")
	require.Contains(t, a.run(exitFailed, "approve-deletes"), "no deletes are held")
	syncs(t, b)
	require.Contains(t, a.run(exitProblems, "explain app1.example.com"), "approve-deletes")
	command := suggested(t, "approve-deletes", a.run(exitProblems, "status"))
	require.Contains(t, a.run(exitOK, command), "These 25 go ahead")
	syncs(t, b)
	require.Len(t, a.Sets(a.zone), 2)
	require.Contains(t, a.run(exitOK, "status"), "No problems.")
	require.Contains(t, a.run(exitOK, "explain app.example.org"), "No managed zone")
}

func TestALongScanShowsItsProgress(t *testing.T) {
	a := newAccount(t)
	a.own("b", "one", "two")
	var out bytes.Buffer
	progress := &sharedBuffer{}
	a.ShortPages(4)
	a.Before(sim.Match{Op: sim.OpListSets, Continues: true}, func() {
		assert.Eventually(t, func() bool { return progress.String() != "" }, 12*time.Second, 10*time.Millisecond)
	})
	require.Equal(t, exitOK, run(t.Context(), []string{"doctor", "--output=json"}, console{&out, progress}))
	require.Contains(t, progress.String(), "read 4 of 6 record sets")
	require.True(t, json.Valid(out.Bytes()))
}
