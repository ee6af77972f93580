package main

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestTheDoctorOpensWithALineForEachCluster(t *testing.T) {
	a := newAccount(t)
	a.own("blue", "one", "two")
	a.Put(a.zone, address("bare"))
	for name, weight := range map[string]int64{"w": 75, "x": 25} {
		a.Put(a.zone, sim.Weighted(address(name), "b", weight), sim.Weighted(claimSet("a-"+name, "blue"), "b", weight),
			sim.Weighted(address(name), "g", 25), sim.Weighted(claimSet("a-"+name, "green"), "g", 25))
	}
	a.run(exitOK, "pin --yes one.example.com")
	require.Regexp(t, `^CLUSTER +RECORDS +WEIGHTED TRAFFIC +FAILING CHECKS +HELD +PINNED
blue +4 +62.5% +0 +0 +1
green +2 +37.5% +0 +0 +0

`, a.run(exitProblems, "doctor"))
}

func TestHistoryMergesJournals(t *testing.T) {
	a := newAccount(t)
	a.own("blue", "one", "two", "three")
	blue, green := "file:"+a.withJournal(), "file:"+a.withJournal()
	for _, line := range []string{blue + " one", green + " two", blue + " three"} {
		a.run(exitOK, "pin --yes --journal="+line+".example.com")
	}
	both := "history --journal=" + blue + " --journal=" + green
	row := func(journal, name string) string {
		return `\S+ +` + regexp.QuoteMeta(journal) + ` +ZPUBLIC +` + name + `.*\n`
	}
	timeline := `^TIME +CLUSTER .*\n` + row(blue, "one") + row(green, "two") + row(blue, "three")
	require.Regexp(t, timeline+"$", a.run(exitOK, both+" --journal="+blue))
	require.NotContains(t, a.run(exitOK, "history"), "CLUSTER")

	missing := " --journal=file:" + t.TempDir() + "/missing"
	require.Regexp(t, timeline+`\nNot shown, file:.*/missing: the journal does not exist`, a.run(exitProblems, both+missing))
	a.run(exitFailed, "history"+missing+missing+"2")
	require.Contains(t, a.run(exitFailed, both+" --context=a --context=b --context=c"), "give as many of each")
}

func TestAHorizonIsUndoneAndHandedBackByItself(t *testing.T) {
	a, c := newJournalled(t)
	private := a.AddZone("example.com", sim.Private())
	outer := of("web", "app", "192.0.2.1", "webhook/aws-hosted-zone-id="+a.zone)
	inner := of("intra", "app", "10.0.0.1", "webhook/aws-hosted-zone-id="+private)
	cname := harness.Endpoint("lb.example.com", "CNAME", "lb-1.us-east-1.elb.amazonaws.com", "webhook/alias=false")
	a.settle(c, outer, inner, cname)
	a.run(exitOK, "doctor")
	risks := a.run(exitProblems, "hand-back --controller=v0.24.0 *")
	require.Regexp(t, `overwrite +ZPUBLIC +app.example.com A +another zone has its own answer`, risks)
	require.Regexp(t, `overwrite +`+private+` +app.example.com A +another zone has its own answer`, risks)
	require.Regexp(t, `overwrite +ZPUBLIC +lb.example.com CNAME +its form comes from the annotation webhook-alias`, risks)

	since := sinceNow()
	outer.Targets[0] = "192.0.2.2"
	a.settle(c, outer, cname)
	a.run(exitOK, "undo --yes --object=*/intra/*"+since)
	answers := func() []string {
		public, _ := a.Get(a.zone, "app.example.com", "A", "")
		own, _ := a.Get(private, "app.example.com", "A", "")
		return append(sim.Values(public), sim.Values(own)...)
	}
	require.Equal(t, []string{"192.0.2.2", "10.0.0.1"}, answers())
	outer.Targets[0] = "192.0.2.3"
	for range 2 {
		_, _ = c.Sync(t.Context(), outer, cname)
	}
	require.Equal(t, []string{"192.0.2.3", "10.0.0.1"}, answers(), "the pin is of one zone")
	a.settle(c, outer, inner, cname)
	a.run(exitOK, "status")
	a.run(exitOK, "doctor")
}
