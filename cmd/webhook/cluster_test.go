package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// memberSets returns a weighted A record, with the owner as its set identifier, and its claim as a sidecar writes it.
func memberSets(name, owner string, weight int64, marks ...string) []sim.RecordSet {
	digest := record.Set{TTL: 300, Values: []string{"192.0.2.1"}, Routing: &record.Routing{Policy: record.Weighted, Weight: weight}}.Digest()
	return []sim.RecordSet{
		sim.Weighted(address(name), owner, weight),
		sim.Weighted(claimSet("a-"+name, owner+",external-dns/revision=r."+digest+strings.Join(marks, "")), owner, weight),
	}
}

func (a *account) member(name, owner string, weight int64, marks ...string) {
	a.Put(a.zone, memberSets(name, owner, weight, marks...)...)
}

// weightOf returns that of an A record, or -1 if it is not there.
func (a *account) weightOf(name, id string) int64 {
	if s, ok := a.Get(a.zone, name+".example.com", "A", id); ok {
		return *s.Weight
	}
	return -1
}

// tracesOf spells the sets that mention a text.
func (a *account) tracesOf(text string) (out []string) {
	for _, zone := range a.Zones() {
		for _, s := range a.Sets(zone.ID) {
			if strings.Contains(sim.Format(s), text) {
				out = append(out, sim.Format(s))
			}
		}
	}
	return out
}

func (a *account) list(flags string) (l command.Listing) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.run(exitOK, "records -o json "+flags)), &l))
	return l
}

func TestADeadClusterIsDrainedAndRetiredAndBothAreUndone(t *testing.T) {
	a := newAccount(t)
	a.AddZone("example.com", sim.Private())
	a.withJournal()
	t.Setenv("EXTERNAL_DNS_AWS_CHANGES_PER_SECOND", "100000")
	wanted := func(lb string) []*endpoint.Endpoint {
		return []*endpoint.Endpoint{ep("", "CNAME", lb), ep("app", "CNAME", lb), ep("*.wild", "A", "192.0.2.1"), ep("docs", "CNAME", "x.example.net")}
	}
	green, _ := a.serve("green", "--cluster-weight=10")
	a.settle(green, wanted(newLB)...)
	onlyGreen := a.records()
	blue, _ := a.serve("blue", "--cluster-weight=90", "--cluster-id=one")
	a.settle(blue, wanted(oldLB)...)
	both := a.records()
	a.fromLaptop()

	require.Regexp(t, `app.example.com +AAAA +one +ZPUBLIC +blue/one +90 +active +ingress/shop/web +alias old.us-east-1`, a.run(exitOK, "records --from=blue"))
	require.Contains(t, a.run(exitOK, "drain --from=blue/one * --yes"), "12 done, 0 refused")
	require.Regexp(t, `app.example.com +A +one +ZPUBLIC +blue/one +0 \(was 90\) +drained`, a.run(exitOK, "records APP.example.com."))
	require.Contains(t, a.run(exitOK, "drain --from=blue * --yes"), "Nothing to do: 12 records are already so")
	a.run(exitOK, undoAll+" --action=drain")
	require.Equal(t, both, a.records())

	a.run(exitOK, "drain --from=blue * --yes")
	require.Contains(t, a.run(exitOK, "retire --from=blue * --yes"), "12 done, 0 refused")
	require.Equal(t, onlyGreen, a.records())
	require.Empty(t, a.tracesOf("blue"))
	require.Contains(t, a.run(exitFailed, "retire --from=blue * --yes"), `no claim names the owner "blue"`)
	a.Reset()
	a.settle(green, wanted(newLB)...)
	require.Empty(t, a.Batches(), "the renewed claims are still green's")

	a.run(exitOK, undoAll+" --action=drain,retire")
	require.Equal(t, both, a.records())
	restored := a.list("--from=blue/one").Records
	require.Len(t, restored, 12)
	require.Equal(t, []string{"pinned"}, restored[0].States)
}

func TestADrainedClusterThatComesBackStaysDrained(t *testing.T) {
	a := newAccount(t)
	a.member("app", "green", 10)
	blue, _ := a.serve("blue", "--cluster-weight=90")
	syncs(t, blue, "app")
	a.run(exitOK, "drain --from=blue * --yes --listen-address=127.0.0.1:0") // so its cache is stale
	for _, wanted := range [][]*endpoint.Endpoint{{ep("app", "A", "192.0.2.7")}, nil, want("app"), want("app")} {
		_, err := blue.Sync(t.Context(), wanted...)
		require.NoError(t, err)
		require.Zero(t, a.weightOf("app", "blue"))
	}
	restarted, _ := a.serve("blue", "--cluster-weight=90")
	syncs(t, restarted, "app")
	require.Zero(t, a.weightOf("app", "blue"))
	require.Regexp(t, "pinned .*webhook unpin app.example.com., which also ends a drain", a.run(exitProblems, "status"))

	a.run(exitOK, "unpin * --yes")
	syncs(t, restarted, "app")
	require.EqualValues(t, 90, a.weightOf("app", "blue"))
	require.Zero(t, a.list("--from=blue").Records[0].FormerWeight)
}

func TestDrainSaysWhereTrafficGoesOn(t *testing.T) {
	a := newAccount(t)
	a.member("alone", "blue", 90)
	a.member("standby", "blue", 90)
	a.member("standby", "green", 0)
	a.member("zeros", "blue", 0)
	a.member("zeros", "green", 0)
	a.own("blue", "simple")
	a.Put(a.zone, sim.Latency(address("near"), "x", "eu-west-1"), sim.Latency(claimSet("a-near", "blue"), "x", "eu-west-1"),
		sim.Weighted(address("own"), "x", 9), sim.Weighted(claimSet("a-own", "blue"), "x", 9), sim.Weighted(address("own"), "y", 1), sim.Weighted(claimSet("a-own", "blue"), "y", 1))
	for name, line := range map[string]string{
		"alone": "drain .*only member", "standby": "refuse .*share the traffic equally", "zeros": "drain .*still gets its share",
		"simple": `refuse .*no weight \(simple\)`, "near": `refuse .*latency=eu-west-1`, "own": "refuse .*every member is blue's",
	} {
		require.Regexp(t, line, a.run(exitProblems, "drain --from=blue --yes "+name+".example.com"))
	}
	require.Equal(t, []int64{0, 90, 9}, []int64{a.weightOf("alone", "blue"), a.weightOf("standby", "blue"), a.weightOf("own", "x")})
	require.Contains(t, a.run(exitProblems, "drain --from=blue --yes *"), "0 done, 5 refused, 2 still get traffic.")
}

func TestAMemberWhoseCheckWasDeletedIsDrainedAndRetired(t *testing.T) {
	a := newAccount(t)
	a.AddHealthCheck("deleted", "kept")
	a.checked("app", "deleted")
	a.checked("fine", "kept")
	a.RemoveHealthCheck("deleted")
	require.Regexp(t, "(?s)app.example.com.*without its health check deleted.*2 done", a.run(exitOK, "drain --from=blue * --yes"))
	records := a.list("--from=blue").Records
	require.Equal(t, []string{"192.0.2.1 ttl=300 weight=0", "192.0.2.1 ttl=300 weight=0 health-check=kept"}, []string{records[0].Data(), records[1].Data()})
	a.run(exitOK, "retire --from=blue * --yes")
	require.Empty(t, a.tracesOf("blue"))
}

func TestRetireLetsNoNameStopResolvingUnasked(t *testing.T) {
	a := newAccount(t)
	for name, marks := range map[string]string{"live": "", "drained": "N", "held": ".h1234567", "released": ",external-dns/released=2100-01-01T00:00:00Z"} {
		a.member(name, "blue", 90)
		a.member(name, "green", 0, marks)
	}
	a.own("blue", "simple")
	for name, other := range map[string]string{"geo": "FR", "geo-default": "*"} {
		a.Put(a.zone, sim.Geo(address(name), "x", "DE"), sim.Geo(claimSet("a-"+name, "blue"), "x", "DE"), sim.Geo(address(name), "y", other))
	}
	for name, survivor := range map[string]string{"v4": "A", "v6": "AAAA"} {
		a.Put(a.zone, sim.Weighted(aliasTo(name, "A", oldLB), "blue", 1), sim.Weighted(aliasTo(name, "AAAA", oldLB), "blue", 1),
			sim.Weighted(claimSet("cname-"+name, "blue"), "blue", 1), sim.Weighted(aliasTo(name, survivor, newLB), "green", 1))
	}
	a.Put(a.AddZone("example.com", sim.Private(), sim.ID("ZPRIVATE")), memberSets("live", "blue", 90)...)

	require.Contains(t, a.run(exitProblems, "retire --from=blue * --yes"), "add --take-down")
	var left []string
	for _, r := range a.list("--from=blue").Records {
		left = append(left, strings.TrimSuffix(r.Name, ".example.com")+" "+r.Type+" "+r.Zone)
	}
	require.Equal(t, []string{"drained A ZPUBLIC", "geo A ZPUBLIC", "held A ZPUBLIC", "live A ZPRIVATE", "released A ZPUBLIC", "simple A ZPUBLIC", "v6 A ZPUBLIC", "v6 AAAA ZPUBLIC"}, left)
	a.run(exitOK, "retire --from=blue v6.example.com --type=A --take-down --yes")
	require.Len(t, a.list("--from=blue").Records, 6, "the AAAA goes with its A")
	require.Contains(t, a.run(exitOK, "retire --from=blue * --take-down --yes"), "no live record answers in its place")
	require.Empty(t, a.tracesOf("blue"))
}

func TestRetireFailsIfTheSurvivorGoesMeanwhile(t *testing.T) {
	written := memberSets("app", "green", 10)
	inTree := []sim.RecordSet{written[0], sim.Weighted(claimSet("a-app", "green"), "green", 10)}
	for name, c := range map[string]struct {
		survivor []sim.RecordSet
		readings sim.Readings
	}{
		"a sidecar's, though guards go unchecked": {written, sim.Readings{IdenticalPairUnchecked: true}},
		"the in-tree provider's":                  {survivor: inTree},
		"nobody's":                                {survivor: written[:1]},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccountWith(t, sim.Options{Readings: c.readings})
			a.member("app", "blue", 90)
			a.Put(a.zone, c.survivor...)
			var deletes []types.Change
			for _, s := range c.survivor {
				deletes = append(deletes, sim.Delete(s))
			}
			a.RivalWrite("green", a.zone, deletes...)
			require.Contains(t, a.run(exitProblems, "retire --from=blue * --yes"), "no live record would answer")
			require.EqualValues(t, 90, a.weightOf("app", "blue"))
		})
	}
}

func TestRetireNeedsTheFullNameOfWhatMayNotBeItsToDelete(t *testing.T) {
	a := newAccount(t)
	for name, marks := range map[string]string{"pinned": "N", "held": ".h1234567", "released": ",external-dns/released=2100-01-01T00:00:00Z", "protected": "P", "reweighted": "", "remade": ""} {
		a.member(name, "blue", 90, marks)
	}
	a.Put(a.zone, sim.Weighted(address("reweighted"), "blue", 0), sim.Weighted(sim.Set("remade.example.com", "A", 300, "192.0.2.9"), "blue", 90),
		address("old"), sim.Set("old.example.com", "MX", 300, "10 mail.example.net"), claimSet("old", "blue"), address("both"), claimSet("a-both", "blue", "green"))
	require.Regexp(t, "(?s)both.*claimed by blue and green.*MX.*another record.*is protected.*changed or remade", a.run(exitProblems, "retire --from=blue * --take-down"))
	require.Contains(t, a.run(exitProblems, "retire --from=blue protected.* remade.* both.* re* pinned.* held.* --take-down --yes"), "4 done, 3 refused")
	require.Contains(t, a.run(exitProblems, "retire --from=blue * --take-down --yes"), "0 done, 5 refused", "without its A, the MX would get a firm claim")
	a.run(exitOK, "retire --from=blue protected.example.com remade.example.com old.example.com --take-down --yes")
	require.Len(t, a.tracesOf("blue"), 1)
	require.True(t, a.has("both"))
}

func TestRetireClearsAwayWhatElseTheOwnerLeft(t *testing.T) {
	a := newAccount(t)
	peaks := func(owner, cluster string) sim.RecordSet {
		key := claim.PeaksKey(owner, cluster, record.Zone{Name: "example.com"})
		return sim.Set(key.Name+".", "TXT", 300, `"names=9 until=2100-01-01T00:00:00Z in=all"`)
	}
	a.own("blue,external-dns/cluster=one", "first", "second")
	a.own("blue,external-dns/cluster=two", "twin")
	a.own("blue", "unstamped")
	a.own("green", "taken")
	a.Put(a.zone, claimSet("taken", "blue,external-dns/cluster=one"), claimSet("a-gone", "blue,external-dns/cluster=one"), claimSet("a-lost", "green"), peaks("blue", "one"), peaks("blue", "two"))

	a.run(exitOK, "retire --from=blue/one first.example.com --take-down --yes")
	require.Len(t, a.tracesOf("_guard-peaks-"), 2)
	require.Regexp(t, "(?s)_guard-peaks-.*1 record of blue with no cluster's stamp.*4 to do", a.run(exitOK, "retire --from=blue/one * --take-down"))
	require.Contains(t, a.run(exitOK, "retire --from=blue/one * --take-down --yes"), "4 done")
	require.Empty(t, a.tracesOf("cluster=one"))
	require.Equal(t, []string{sim.Format(peaks("blue", "two"))}, a.tracesOf("_guard-peaks-"))
	require.Equal(t, []string{"green", "green", "blue", "blue"}, []string{a.ownerOf("taken"), a.ownerOf("lost"), a.ownerOf("twin"), a.ownerOf("unstamped")})

	a.Put(a.zone, peaks("blue", "one")) // as a run leaves it that is killed near its end
	require.Contains(t, a.run(exitOK, "retire --from=blue/one * --yes"), "1 done")
}

func TestRetireDeletesAnAliasBeforeItsTarget(t *testing.T) {
	a := newAccount(t)
	zone := a.AddZone("example.org", sim.AliasTargetCheck())
	a.Put(zone, sim.Set("a.example.org", "A", 300, "192.0.2.1"), sim.Alias("b.example.org", "A", "a.example.org", zone, false), sim.Alias("c.example.org", "A", "b.example.org", zone, false))
	for _, name := range []string{"a-a", "a-b", "a-c"} {
		a.Put(zone, sim.Set(name+".example.org", "TXT", 300, `"heritage=external-dns,external-dns/owner=blue"`))
	}
	a.run(exitOK, "retire --from=blue * --take-down --yes --aws-batch-change-size=2")
	require.Empty(t, a.tracesOf("blue"))
}

func TestARetiredClusterThatIsAliveMakesItsRecordsAgain(t *testing.T) {
	a := newAccount(t)
	a.member("app", "green", 10)
	blue, _ := a.serve("blue", "--cluster-weight=90")
	syncs(t, blue, "app")
	require.Contains(t, a.run(exitOK, "retire --from=blue * --yes"), "it creates its records anew")
	syncs(t, blue, "app")
	require.Equal(t, []int64{90, 10}, []int64{a.weightOf("app", "blue"), a.weightOf("app", "green")})
	a.run(exitOK, "status")
}

func TestTheClusterCommandsNameEachMistake(t *testing.T) {
	a := newAccount(t)
	a.own("blue", "app")
	a.own("green", "other")
	a.Put(a.zone, address("prefixed"), claimSet("own.a-prefixed", "red"))
	for line, message := range map[string]string{
		"*": "--from", "--from= *": "--from is empty", "--from=blue": "patterns", "--from=bleu *": "check its spelling",
		"--from=blue nope.example.com": "matches no record", "--from=blue other.example.com": "owns none", "--from=red *": "--txt-prefix=own.",
	} {
		require.Contains(t, a.run(exitFailed, "drain --yes "+line), message, line)
		require.Contains(t, a.run(exitFailed, "retire --yes --take-down "+line), message, line)
	}
	require.Contains(t, a.run(exitFailed, "records --from=bleu"), "check its spelling")
	require.Contains(t, a.run(exitFailed, "records nope.*"), "matches no record")
	require.Contains(t, a.run(exitOK, "records"), "--txt-prefix=own. would show")
	a.Deny(a.AddZone("example.org"))
	require.Regexp(t, "(?s)app.example.com.*cannot read zone example.org", a.run(exitProblems, "records"))
	require.Zero(t, a.Requests("", sim.OpChange))
}

func TestSoakALargeClusterIsRetiredThroughAnInterruptionAndARejection(t *testing.T) {
	a, names := newAccount(t), numbered(400)
	t.Setenv("EXTERNAL_DNS_AWS_CHANGES_PER_SECOND", "100000")
	for _, name := range names {
		a.member(name, "blue", 90)
		a.member(name, "green", 10)
	}
	a.member("many", "green", 10)
	for _, id := range numbered(99) {
		a.Put(a.zone, sim.Weighted(address("many"), id, 1), sim.Weighted(claimSet("a-many", "blue,external-dns/resource="+strings.Repeat("x", 190)), id, 1))
	}
	a.Protect(a.zone, "app0200.example.com", "A")
	require.Contains(t, a.run(exitProblems, "drain --from=blue * --yes"), "498 done, 1 refused")

	a.Reset()
	ctx, interrupt := context.WithCancel(t.Context())
	a.OnCommit(func(sim.Batch) { interrupt() })
	var out bytes.Buffer
	require.Equal(t, exitFailed, run(ctx, strings.Fields("retire --from=blue * --yes"), console{&out, &out}))
	left := len(a.list("--from=blue").Records)
	require.True(t, left > 1 && left < 499, left)
	require.Contains(t, a.run(exitProblems, "retire --from=blue * --yes"), fmt.Sprintf("%d done, 1 refused", left-1))
	require.Len(t, a.tracesOf("blue"), 2)
	require.False(t, slices.ContainsFunc(names, func(name string) bool { return a.weightOf(name, "green") != 10 }))
}
