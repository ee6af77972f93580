package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestStatusSpellsTheChartsValuesAndHasAll(t *testing.T) {
	a := newAccount(t)
	a.own("green", numbered(30)...)
	c, _ := a.serve("blue", "--chart")
	syncs(t, c, numbered(30)...)
	text := a.run(exitProblems, "status")
	require.Contains(t, text, "and 29 more")
	require.Equal(t, 1, strings.Count(text, "`takeOverFrom: [green]`"))
	require.Equal(t, 30, strings.Count(a.run(exitProblems, "status --all"), "`takeOverFrom: [green]`"))
	require.Contains(t, a.run(exitProblems, "explain "+numbered(1)[0]+".example.com"), "`takeOverFrom: [green]`")

	a.run(exitOK, regexp.MustCompile("`(webhook transfer [^`]*)`").FindStringSubmatch(text)[1]+" --yes")
	syncs(t, c, numbered(30)...)
	require.Contains(t, a.run(exitProblems, "status"), "and 28 more")
}

func TestHistoryHasALostName(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	c, _ := a.serve("blue")
	a.settle(c, want("app")...)
	a.Put(a.zone, claimSet("a-app", "green"))
	a.run(exitOK, "explain app.example.com") // reads it afresh
	a.settle(c, want("app")...)
	require.Regexp(t, `app.example.com A +lost .* green has taken it`, a.run(exitOK, "history"))
	require.Contains(t, a.run(exitOK, "undo --since=1h *"), "Nothing to do")
}

func TestDrainsAreNoFight(t *testing.T) {
	a := newAccount(t)
	a.member("app", "green", 10)
	c, _ := a.serve("blue", "--cluster-weight=90")
	syncs(t, c, "app")
	for range 4 {
		a.run(exitOK, "drain --from=blue --yes *")
		require.Zero(t, a.weightOf("app", "blue"))
		a.run(exitOK, "unpin --yes *")
		syncs(t, c, "app")
		require.EqualValues(t, 90, a.weightOf("app", "blue"))
	}
	a.run(exitOK, "status")
}

func TestADrainNeedsAMemberThatIsWanted(t *testing.T) {
	for _, mark := range []string{".h1234567", ",external-dns/released=2100-01-01T00:00:00Z"} {
		a := newAccount(t)
		a.member("app", "blue", 90)
		a.member("app", "green", 10, mark)
		require.Contains(t, a.run(exitProblems, "drain --from=blue --yes *"), "members that are no longer wanted")
		require.EqualValues(t, 90, a.weightOf("app", "blue"))
		a.member("app", "red", 10)
		a.run(exitOK, "drain --from=blue --yes *")
	}
}

func TestATransferEndsADrain(t *testing.T) {
	a := newAccount(t)
	a.member("app", "blue", 90)
	a.member("app", "green", 10)
	a.run(exitOK, "drain --from=blue --yes *")
	require.Contains(t, a.run(exitOK, "transfer --from=blue --to=green --yes *"), "ends its drain")
	require.Zero(t, a.weightOf("app", "blue"), "its target is still blue's")
	c, _ := a.serve("green")
	_, err := c.Sync(t.Context(), ep("app", "A", "192.0.2.2", "id=blue", "aws/weight=90"), ep("app", "A", "192.0.2.1", "id=green", "aws/weight=10"))
	require.NoError(t, err)
	require.EqualValues(t, 90, a.weightOf("app", "blue"))
}

func TestAnEmptyFlagIsRefused(t *testing.T) {
	a := newAccount(t)
	a.own("blue", "app")
	t.Setenv("EXTERNAL_DNS_TXT_OWNER_ID", "blue")
	for _, line := range []string{"disown --from=", "pin --from=", "prune --from=", "disown --zone=", "disown --type=", "adopt --to="} {
		require.Contains(t, a.run(exitFailed, line+" --yes *"), "is empty", line)
	}
	require.Contains(t, a.run(exitFailed, "approve-deletes --hold= --yes"), "is empty")
	require.Empty(t, a.Commits())
}

func TestTheDoctorSuggestsTheWholePrefix(t *testing.T) {
	a := newAccount(t)
	const lb = "lb.us-east-1.elb.amazonaws.com"
	a.Put(a.zone, aliasTo("app", "A", lb), aliasTo("app", "AAAA", lb), claimSet("_edns.cname-app", "blue"), claimSet("_edns.aaaa-app", "blue"))
	text := a.run(exitProblems, "doctor")
	require.Contains(t, text, "--txt-prefix=_edns.\n")
	require.NotContains(t, text, "prefix=_edns.a")
}

func TestTheDoctorsSharesLeaveOutAFailingMember(t *testing.T) {
	a := newAccount(t)
	id := a.managedCheck(time.Hour, "blue.example.net", blueOne...)
	a.checked("app", id)
	shares := func(code int) []float64 {
		d := a.diagnose(code, "")
		return []float64{d.Shares[0].Percent, d.Shares[1].Percent}
	}
	require.Equal(t, []float64{90, 10}, shares(exitOK))
	a.SetHealth(id, false)
	require.Equal(t, []float64{0, 100}, shares(exitProblems))
	require.Contains(t, a.run(exitProblems, "doctor"), "Connection timed out")
	a.deny(sim.OpCheckStatus)
	require.Contains(t, a.run(exitOK, "doctor"), "route53:GetHealthCheckStatus")
}

func TestALongCellPadsNoOther(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	var entries []journal.Entry
	for _, name := range numbered(501) {
		s := record.Set{Key: record.Key{Name: name + ".example.com", Type: "A"}, TTL: 300, Values: []string{"192.0.2.1"}}
		entries = append(entries, journal.Entry{Zone: a.zone, Key: s.Key, Action: "create", By: "sidecar", New: &s})
	}
	for i := range 400 {
		entries[0].New.Values = append(entries[0].New.Values, fmt.Sprintf("10.0.%d.%d", i/200, i%200))
	}
	a.wrote(entries...)
	require.Less(t, len(a.run(exitOK, "history")), 150_000)
	require.Contains(t, a.run(exitOK, "history --all"), "10.0.0.199")
}

func TestARoleSessionNamesTheOwnerAndAFailureTheRegion(t *testing.T) {
	a := newAccount(t)
	t.Setenv("AWS_REGION", "")
	sessions := make(chan string, 100)
	a.When(sim.Match{Op: sim.OpAssumeRole}, func(c sim.Call) sim.Fault {
		sessions <- c.Session
		return sim.Fault{Err: sim.ErrAccessDenied}
	})
	text := a.run(exitFailed, "pin --txt-owner-id=team/blue --cluster-id=eu --aws-assume-role=arn:aws:iam::222222222222:role/dns *")
	require.Contains(t, text, "STS was called in us-east-1, as it is unless AWS_REGION")
	require.Equal(t, "external-dns-team_blue@eu", <-sessions)
}
