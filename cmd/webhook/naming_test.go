package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestTheDoctorNamesANeighboursPrefix(t *testing.T) {
	a := newAccount(t)
	a.Put(a.zone, sim.Alias("app.example.com", "A", "lb.us-east-1.elb.amazonaws.com", "Z35SXDOTRQ7X7K", true),
		claimSet("_external_dns.app", "a"), claimSet("_external_dns.cname-app", "a"))
	problems := a.diagnose(exitProblems, "").Problems
	require.Len(t, problems, 1)
	require.Equal(t, "webhook doctor --txt-prefix=_external_dns.", problems[0].Fix)

	a.Put(a.zone, address("web"), claimSet("a-web", "b"))
	problem := a.diagnose(exitProblems, "").Problems[0]
	require.Contains(t, problem.Detail, "of a seem")
	require.Equal(t, "webhook doctor --also-txt-prefix=_external_dns.", problem.Fix)
	require.Contains(t, a.run(exitOK, problem.Fix), "No problems found")
}

func TestPruneTellsAnOrphanFromAnotherNaming(t *testing.T) {
	a := newAccount(t)
	a.Put(a.zone, sim.Set("app.example.com", "CNAME", 300, "x.org"), claimSet("own.cname-app", "b"), claimSet("own.cname.app", "a"),
		address("*"), claimSet("own.a-old", "b"))
	out := a.run(exitOK, "prune --txt-prefix=own. --yes *")
	require.Contains(t, out, "own.a-old.example.com")
	require.Contains(t, out, "1 done")
	require.Len(t, a.Sets(a.zone), 2+4)
}

func TestNoCommandTakesAnUnreadableClaimForAnOwner(t *testing.T) {
	a, key := newAccount(t), strings.Repeat("k", 32)
	text := endpoint.Labels{"owner": "a", "resource": "ingress/shop/web"}.Serialize(true, true, []byte(key))
	a.Put(a.zone, address("app"), sim.Set("a-app.example.com", "TXT", 300, text))
	for _, command := range [][]string{{"transfer", "--to=b", "--new-owner"}, {"disown"}, {"pin"}} {
		var out, errs strings.Builder
		require.Equal(t, exitFailed, run(t.Context(), append(command, "--from=(encrypted with another key)", "--yes", "app.example.com"), console{&out, &errs}))
		require.Contains(t, errs.String(), "a key that we lack")
	}
	require.Empty(t, a.Commits())
	a.run(exitOK, "transfer --from=a --to=b --new-owner --yes --also-txt-aes-key="+key+" app.example.com")
}

func TestTheDoctorCountsHandMadeRecordsApart(t *testing.T) {
	a := newAccount(t)
	set := func(name, recordType, value string) sim.RecordSet {
		return sim.Set(name+"example.com", recordType, 300, value)
	}
	a.Put(a.zone, set("", "MX", "10 mail.example.org"), set("", "TXT", `"v=spf1 -all"`), set("_dmarc.", "TXT", `"v=DMARC1; p=none"`),
		set("team.", "NS", "ns.example.org"), set("_1f3a.", "CNAME", "_9c2e.acm-validations.aws"), set("s1._domainkey.", "CNAME", "s1.example.org"),
		set("", "CAA", `0 issue "amazon.com"`))
	require.Equal(t, 7, a.diagnose(exitOK, "").HandMade)
	require.NotContains(t, a.run(exitOK, "doctor"), "adopt")
	require.Len(t, a.diagnose(exitProblems, "--type=mx").Problems, 1)
}
