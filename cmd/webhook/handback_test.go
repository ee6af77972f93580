package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	oldLB = "old.us-east-1.elb.amazonaws.com"
	newLB = "new.us-east-1.elb.amazonaws.com"
)

func aliasTo(name, recordType, target string) sim.RecordSet {
	return sim.Alias(name+".example.com", recordType, target, "Z35SXDOTRQ7X7K", true)
}

// inTreeSyncs runs the in-tree provider of v0.21 for b, until it has had time to settle.
func (a *account) inTreeSyncs(wanted ...*endpoint.Endpoint) {
	cfg := harness.ControllerConfig("b")
	p, err := harness.InTree(a.t.Context(), cfg, a.Client("in-tree"))
	require.NoError(a.t, err)
	c, err := harness.NewController(cfg, p)
	require.NoError(a.t, err)
	for range 3 {
		_, err := c.Sync(a.t.Context(), wanted...)
		require.NoError(a.t, err)
	}
}

func TestAfterHandBackTheInTreeProviderMovesEveryRecord(t *testing.T) {
	for command, stale := range map[string]int{"": 5, "hand-back --txt-owner-id=b --also-txt-prefix=old. --controller=V0.21.0 --yes": 0} {
		a := newAccount(t)
		child := a.AddZone("sub.example.com")
		wantedAt := func(target string) []*endpoint.Endpoint {
			return []*endpoint.Endpoint{ep("modern", "CNAME", target), ep("borrowed", "CNAME", target), ep("moved", "A", target, "alias=true"), ep("sub", "CNAME", target)}
		}
		c, _ := a.serve("b")
		_, err := c.Sync(t.Context(), ep("sub", "CNAME", oldLB))
		require.NoError(t, err)
		a.Put(a.zone, aliasTo("modern", "A", oldLB), aliasTo("modern", "AAAA", oldLB), claimSet("a-modern", "b"), claimSet("aaaa-modern", "b"),
			aliasTo("borrowed", "A", oldLB), aliasTo("borrowed", "AAAA", oldLB), claimSet("cname-borrowed", "b"),
			aliasTo("moved", "A", oldLB), claimSet("old.cname-moved", "b"))
		if command != "" {
			require.Contains(t, a.run(exitOK, strings.TrimSuffix(command, "--yes")), "5 to do")
			require.Contains(t, a.run(exitOK, command), "5 done")
			require.Contains(t, a.run(exitOK, command), "aaaa-borrowed.example.com is to be the only one")
			require.Contains(t, a.run(exitOK, command), "Nothing to do")
		}
		a.inTreeSyncs(wantedAt(newLB)...)
		require.Equal(t, stale, strings.Count(strings.Join(a.records(), " "), oldLB), a.records())
		require.Len(t, a.Sets(child), 2+4)
	}
}

func TestHandBackGivesAnAliasTheClaimOfTheVersion(t *testing.T) {
	a := newAccount(t)
	a.Put(a.zone, aliasTo("app", "A", oldLB), claimSet("cname-app", "b"), aliasTo("theirs", "A", oldLB), claimSet("cname-theirs", "a"))
	require.Contains(t, a.run(exitOK, "hand-back --txt-owner-id=b --controller=0.21 --yes"), "Nothing to do")
	require.Contains(t, a.run(exitOK, "hand-back --txt-owner-id=b --controller=v0.24.0 --yes --dry-run"), "dry run")
	require.Empty(t, a.Commits())
	out := a.run(exitOK, "hand-back --txt-owner-id=b --controller=example.org:5000/external-dns:v0.99.1@sha256:00 --yes")
	require.Contains(t, out, "it gets the claim a-app.example.com")
	require.Contains(t, out, "v0.99 is newer")
	require.Len(t, a.Sets(a.zone), 2+5)

	for flags, want := range map[string]string{"--controller=latest": "like v0.21.0", "--controller=v0.14.2": "v0.15 or later", "--controller=v0.21 --txt-owner-id=": "--txt-owner-id"} {
		require.Contains(t, a.run(exitFailed, "hand-back "+flags), want)
	}
}

func TestHandBackListsTheRecordsThatWouldLoseAManagedCheck(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.AddHealthCheck("own")
	c, _ := a.serve("b", "--cluster-health-check=https://lb.example.net/")
	a.settle(c, ep("managed", "A", "192.0.2.1", "id=one", "webhook/aws-weight=5"),
		ep("own", "A", "192.0.2.1", "id=one", "webhook/aws-weight=5", "webhook/aws-health-check-id=own"))
	out := a.run(exitProblems, "hand-back --txt-owner-id=b --controller=v0.24")
	require.Regexp(t, `overwrite .*managed.example.com .*its health check is a managed one`, out)
	require.NotContains(t, out, "own.example.com")

	a.Inject(sim.Match{Op: sim.OpListChecks}, sim.Fault{Err: sim.ErrAccessDenied})
	require.Contains(t, a.run(exitOK, "hand-back --txt-owner-id=b --controller=v0.24"), "Whether there are any is not known")
}

func TestHandBackListsWhatWouldBeAbandonedOrDeleted(t *testing.T) {
	a := newAccount(t)
	c, _ := a.serve("b", "--cluster-id=one")
	long := strings.Repeat("x", 63)
	_, err := c.Sync(t.Context(), ep("", "A", "192.0.2.1"), ep(long, "A", "192.0.2.1"), ep("fine", "A", "192.0.2.1"), ep("text", "TXT", `"text"`),
		ep("pinned", "A", "192.0.2.1"), ep("protected", "A", "192.0.2.1", "webhook/protect=true"), ep("member", "A", "192.0.2.1", "id=one", "webhook/aws-weight=5"))
	require.NoError(t, err)
	labelled := func(name, labels string) []sim.RecordSet {
		return []sim.RecordSet{address(name), sim.Set("a-"+name+".example.com", "TXT", 300, `"heritage=external-dns,external-dns/owner=b,external-dns/`+labels+`"`)}
	}
	for name, labels := range map[string]string{
		"pending": "cluster=pending", "other": "cluster=two", "released": "cluster=one,external-dns/released=2100-01-01T00:00:00Z", "held": "cluster=one,external-dns/revision=r..h1234567",
	} {
		a.Put(a.zone, labelled(name, labels)...)
	}
	a.run(exitOK, "pin --txt-owner-id=b --yes pinned.example.com")
	require.Contains(t, a.run(exitFailed, "hand-back --txt-owner-id=b --controller=v0.21"), "one and two share this owner id")

	fates := func(version string) map[string]string {
		var result command.Result
		require.NoError(t, json.Unmarshal([]byte(a.run(exitProblems, "hand-back -o json --txt-owner-id=b --cluster-id=one --cluster-weight=5 --controller="+version)), &result))
		found := map[string]string{}
		for _, risk := range result.Risks {
			found[strings.TrimSuffix(risk.Name, ".example.com")] = risk.Fate
		}
		return found
	}
	want := map[string]string{
		"example.com": "abandon", long: "abandon", "text": "abandon", "pinned": "overwrite",
		"protected": "delete", "member": "delete", "pending": "delete", "other": "delete", "released": "delete", "held": "delete",
	}
	require.Equal(t, want, fates("v0.21"))
	delete(want, "text")
	require.Equal(t, want, fates("v0.22"))
}
