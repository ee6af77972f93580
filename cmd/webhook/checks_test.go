package main

import (
	"math/rand/v2"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/health"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// managedCheck makes a check as a sidecar with these flags would have, a while ago, and returns its id.
func (a *account) managedCheck(age time.Duration, host string, flags ...string) string {
	cfg, err := config.ParseServe(flags...)
	require.NoError(a.t, err)
	opts, err := cfg.HealthChecks()
	require.NoError(a.t, err)
	out, err := a.Client("operator").CreateHealthCheck(a.t.Context(), &sdk.CreateHealthCheckInput{
		CallerReference:   new(opts.NewReference(health.URL{Scheme: "http", Host: host, Port: 80, Path: "/healthz"}, time.Now().Add(-age), rand.Float64())),
		HealthCheckConfig: &types.HealthCheckConfig{Type: types.HealthCheckTypeHttp, FullyQualifiedDomainName: &host, Port: new(int32(80)), ResourcePath: new("/healthz")},
	})
	require.NoError(a.t, err)
	return *out.HealthCheck.Id
}

// checked gives blue a member that names a check, beside one of green's.
func (a *account) checked(name, check string) {
	a.member(name, "green", 10)
	a.Put(a.zone, sim.Checked(sim.Weighted(address(name), "blue", 90), check), sim.Checked(sim.Weighted(claimSet("a-"+name, "blue,external-dns/cluster=one"), "blue", 90), check))
}

func (a *account) checkIDs() (ids []string) {
	for _, c := range a.HealthChecks() {
		ids = append(ids, c.ID)
	}
	return ids
}

func (a *account) deny(op sim.Op) (mend func()) {
	return a.Inject(sim.Match{Op: op}, sim.Fault{Err: sim.ErrAccessDenied})
}

var blueOne = []string{"--txt-owner-id=blue", "--cluster-id=one"}

func TestTheDoctorFindsDeletedAndLeakedChecks(t *testing.T) {
	a := newAccount(t)
	a.AddHealthCheck("hand-made", "deleted")
	a.checked("broken", "deleted")
	a.RemoveHealthCheck("deleted")
	a.checked("fine", a.managedCheck(time.Hour, "a.example.net", blueOne...))
	leaked := a.managedCheck(time.Hour, "b.example.net", blueOne...)
	a.managedCheck(0, "c.example.net", blueOne...)
	other := a.AddZone("example.org")
	a.Put(other, sim.Checked(sim.Weighted(sim.Set("x.example.org", "A", 300, "192.0.2.1"), "x", 1), a.managedCheck(time.Hour, "d.example.net", blueOne...)))

	const flags = "--ignore=unchecked --domain-filter=example.com"
	d := a.diagnose(exitProblems, flags)
	require.Equal(t, [][]string{{"leaked-check"}, {"deleted-check broken", "leaked-check"}}, [][]string{spell(d.Problems), spell(d.Notices)})
	require.Contains(t, d.Problems[0].Detail, leaked+" of http://b.example.net/healthz, made by blue/one")
	a.diagnose(exitOK, flags+" fine.example.com")

	a.Deny(other)
	d = a.diagnose(exitOK, flags)
	require.Equal(t, []string{"deleted-check broken", "unknown", "unknown", "unknown"}, spell(d.Notices))
	require.Contains(t, d.Notices[0].Detail, "cannot be seen: it is another account's, or has been deleted")
	a.deny(sim.OpListChecks)
	require.Regexp(t, "(?s)WEIGHTED NAME.*were not looked for.*route53:ListHealthChecks.*No problems found", a.run(exitOK, "doctor "+flags))
}

func TestRetireDeletesTheChecksThatItLeavesUnused(t *testing.T) {
	a := newAccount(t)
	a.AddHealthCheck("hand-made")
	shared, own, spare := a.managedCheck(0, "a.example.net", blueOne...), a.managedCheck(0, "b.example.net", blueOne...), a.managedCheck(0, "c.example.net", blueOne...)
	elsewhere, twins := a.managedCheck(0, "d.example.net", blueOne...), a.managedCheck(0, "a.example.net", "--txt-owner-id=blue", "--cluster-id=two")
	for name, check := range map[string]string{"first": shared, "second": shared, "third": own, "fourth": "hand-made"} {
		a.checked(name, check)
	}
	a.Put(a.AddZone("example.org"), sim.Checked(sim.Weighted(sim.Set("x.example.org", "A", 300, "192.0.2.1"), "x", 1), elsewhere))
	const retire = "retire --from=blue/one --domain-filter=example.com "

	require.Regexp(t, "(?s)delete +"+own+".*3 to do", a.run(exitOK, retire+"first.* third.*"))
	require.Contains(t, a.run(exitOK, retire+"first.* third.* --yes --dry-run"), "3 to do")
	require.Empty(t, a.DeletedHealthChecks())
	a.run(exitOK, retire+"first.* third.* --yes")
	require.Equal(t, []string{"hand-made", shared, spare, elsewhere, twins}, a.checkIDs())

	mend := a.deny(sim.OpListChecks)
	require.Regexp(t, "(?s)run this again.*2 done, 1 refused", a.run(exitProblems, retire+"* --yes"))
	mend()
	require.Regexp(t, "(?s)x.example.org A .* still names it.*2 done, 1 refused", a.run(exitProblems, retire+"* --yes"))
	require.Equal(t, []string{"hand-made", elsewhere, twins}, a.checkIDs())
	for _, c := range a.DeletedHealthChecks() {
		require.Empty(t, c.InUse)
	}
}

func TestRetireKeepsACheckThatAHiddenZoneMayName(t *testing.T) {
	a := newAccount(t)
	a.Deny(a.AddZone("example.org"))
	wide := a.managedCheck(0, "a.example.net", blueOne...)
	a.checked("wide", wide)
	a.checked("narrow", a.managedCheck(0, "a.example.net", append(blueOne, "--domain-filter=example.com")...))
	require.Contains(t, a.run(exitProblems, "retire --from=blue * --domain-filter=example.com --yes"), "delete-health-check --health-check-id "+wide)
	require.Equal(t, []string{wide}, a.checkIDs())
}

func TestUndoOfARetirementMakesTheCheckAgain(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	flags := []string{"--cluster-weight=90", "--cluster-health-check=https://lb.example.net/healthz?deep=1"}
	blue, _ := a.serve("blue", flags...)
	a.settle(blue, want("one", "two", "three")...)
	first := a.HealthChecks()[0]
	a.fromLaptop()
	a.run(exitProblems, "drain --from=blue * --yes")
	a.run(exitOK, "retire --from=blue * --take-down --yes")
	require.Empty(t, a.HealthChecks())

	require.Regexp(t, "(?s)create +- +https://lb.example.net/healthz.*4 to do", a.run(exitOK, "undo --since=1h --action=drain,retire *"))
	require.Empty(t, a.HealthChecks())
	mend := a.deny(sim.OpCreateCheck)
	require.Contains(t, a.run(exitProblems, "undo --since=1h --action=drain,retire one.example.com --yes"), "go back with no health check")
	require.EqualValues(t, 90, a.weightOf("one", "blue"))
	mend()
	a.run(exitOK, "undo --since=1h --action=drain,retire two.example.com --yes")
	require.Contains(t, a.run(exitOK, undoAll+" --action=drain,retire"), "2 done, 0 refused, 1 already so")
	require.Contains(t, a.run(exitOK, undoAll+" --action=drain,retire"), "Nothing to do")
	require.Len(t, a.HealthChecks(), 1)
	second := a.HealthChecks()[0]
	require.Equal(t, first.Config, second.Config)
	for _, r := range a.list("").Records {
		require.Equal(t, second.ID, r.HealthCheck)
	}

	restarted, _ := a.serve("blue", flags...)
	a.run(exitOK, "unpin * --yes")
	a.Reset()
	a.settle(restarted, want("one", "two", "three")...)
	require.Empty(t, a.Batches(), "it takes the new check for its own")
	require.Len(t, a.HealthChecks(), 1)
}
