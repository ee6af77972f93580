package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func (a *account) steps(line string) []command.Step {
	a.t.Helper()
	var result command.Result
	require.NoError(a.t, json.Unmarshal([]byte(a.run(exitOK, line+" -o json")), &result))
	return result.Steps
}

// doesAsPlanned demands that a command's plan writes nothing, and lists just what the command then does.
func (a *account) doesAsPlanned(line string) []command.Step {
	a.t.Helper()
	a.Reset()
	planned := a.steps(line)
	require.Empty(a.t, a.Batches())
	require.Equal(a.t, planned, a.steps(line+" --yes"))
	return planned
}

func TestSoakAHundredMembersGoInSeveralBatches(t *testing.T) {
	for _, line := range []string{"transfer --from=blue --to=green --new-owner", "pin", "disown --from=blue"} {
		t.Run(line, func(t *testing.T) {
			a := newAccount(t)
			for i := range 100 {
				id, text := fmt.Sprint("m", i), "blue,external-dns/resource=ingress/shop/"+strings.Repeat("x", 160)
				a.Put(a.zone, sim.Weighted(address("www"), id, 1), sim.Weighted(claimSet("a-www", text), id, 1))
				a.Put(a.zone, sim.Weighted(sim.Set("www.example.com", "AAAA", 300, "2001:db8::1"), id, 1), sim.Weighted(claimSet("aaaa-www", text), id, 1))
			}
			require.Len(t, a.doesAsPlanned(line+" www.example.com"), 200)
			require.Greater(t, len(a.Commits()), 1)
		})
	}
}

func TestAPlanShowsTheWritesToTheParentZone(t *testing.T) {
	a := newAccount(t)
	a.Put(a.AddZone("sub.example.com"), address("sub"))
	a.Put(a.zone, claimSet("a-sub", "blue"))
	var zones []string
	for _, step := range a.doesAsPlanned("transfer --from=blue --to=green --new-owner sub.example.com") {
		zones = append(zones, step.Zone)
	}
	require.Contains(t, zones, a.zone)
	require.Equal(t, "green", a.ownerOf("sub"))
}

func TestAliasesAndTheirTargetsGoInOneOrder(t *testing.T) {
	a := newAccount(t)
	zone, journal := a.AddZone("example.org", sim.AliasTargetCheck()), " --aws-batch-change-size=2 --journal=file:"+t.TempDir()+"/journal"
	// By name, the middle of the chain comes first.
	a.Put(zone, sim.Set("b.example.org", "A", 300, "192.0.2.1"),
		sim.Alias("a.example.org", "A", "b.example.org", zone, false), sim.Alias("c.example.org", "A", "a.example.org", zone, false))
	for _, name := range []string{"a-a", "a-b", "a-c"} {
		a.Put(zone, sim.Set(name+".example.org", "TXT", 300, `"heritage=external-dns,external-dns/owner=blue"`))
	}
	for _, line := range []string{"retire --from=blue --take-down *", "undo --since=1h --action=retire --any-naming *"} {
		a.doesAsPlanned(line + journal)
		require.Equal(t, a.Commits(), a.Batches(), line)
	}
	require.Len(t, a.Snapshot(zone).Named("c.example.org"), 1)
}

func TestACommandForOneZoneReadsOnlyItsKin(t *testing.T) {
	a := newAccount(t)
	a.own("green", "elsewhere")
	zone := a.AddZone("example.org")
	for i := range 50 {
		a.AddZone(fmt.Sprintf("t%d.example.org", i))
		a.AddZone(fmt.Sprintf("other%d.example", i))
	}
	a.Put(zone, sim.Set("app.example.org", "A", 300, "192.0.2.1"),
		sim.Set("a-app.example.org", "TXT", 300, `"heritage=external-dns,external-dns/owner=blue"`))
	a.run(exitOK, "pin --zone=example.org app.example.org")
	require.Equal(t, 1, a.Requests("", sim.OpListSets))
	a.run(exitOK, "transfer --zone=example.org --from=blue --to=green app.example.org") // only another zone knows green
}
