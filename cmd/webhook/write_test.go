package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// eachWrite runs a test for every command that writes, in a zone where that has one record to change.
func eachWrite(t *testing.T, test func(t *testing.T, a *account, name, line string)) {
	lines := map[string]string{
		"transfer": "--from=a theirs.example.com", "adopt": "bare.example.com", "disown": "app.example.com", "prune": "orphan.example.com",
		"undo": "--since=1h gone.example.com", "pin": "app.example.com", "unpin": "marked.example.com", "unprotect": "marked.example.com",
		"hand-back": "--controller=v0.21 old.example.com", "drain": "--from=a shared.example.com", "retire": "--from=a shared.example.com",
	}
	for _, command := range commands() {
		for _, f := range command.Flags {
			// preflight writes only test sets of its own, and approve-deletes leaves the writing to the sidecar.
			if f.Name != "yes" || command.Name == "preflight" || command.Name == "approve-deletes" {
				continue
			}
			require.Contains(t, lines, command.Name)
			t.Run(command.Name, func(t *testing.T) {
				a := newAccount(t)
				a.withJournal()
				a.own("a", "theirs")
				a.own("b", "app")
				a.Put(a.zone, address("bare"), claimSet("a-orphan", "b"), address("marked"), claimSet("a-marked", "b,external-dns/revision=r.abcdefghPN"))
				a.Put(a.zone, aliasTo("old", "A", oldLB), claimSet("a-old", "b,external-dns/cluster=one"))
				a.member("shared", "a", 90)
				a.member("shared", "b", 10)
				a.wrote(a.deleted("gone")...)
				t.Setenv("EXTERNAL_DNS_TXT_OWNER_ID", "b")
				t.Setenv("EXTERNAL_DNS_CLUSTER_ID", "one")
				test(t, a, command.Name, command.Name+" "+lines[command.Name])
			})
		}
	}
}

func TestNoCommandWritesWithoutYesOrInADryRun(t *testing.T) {
	eachWrite(t, func(t *testing.T, a *account, _, line string) {
		require.Contains(t, a.run(exitOK, line), "1 to do, 0 refused. Nothing was written; add --yes")
		require.Contains(t, a.run(exitOK, line+" --yes --dry-run"), "Nothing was written, because this is a dry run")
		t.Setenv("EXTERNAL_DNS_DRY_RUN", "true")
		require.Regexp(t, `"applied": false,\s+"dryRun": true`, a.run(exitOK, line+" --yes -o json"))
		require.Zero(t, a.Requests("", sim.OpChange))
		require.Len(t, a.history("").Changes, 1)
		require.Contains(t, a.run(exitOK, line+" --yes --no-dry-run"), "1 done")
	})
}

func TestEveryCommandLeavesATrail(t *testing.T) {
	eachWrite(t, func(t *testing.T, a *account, name, line string) {
		a.run(exitOK, line+" --yes")
		require.Len(t, a.Commits(), 1)
		require.Contains(t, a.Commits()[0].Comment, "by="+name+" owner=b cluster=one reason=")
		changes := a.history("").Changes
		require.Len(t, changes, 2)
		require.Equal(t, name, changes[1].By)
		require.False(t, changes[1].Unknown)
		require.NotEmpty(t, changes[1].ChangeID)
	})
}

func TestAJournalThatCannotBeWrittenStopsNoWrite(t *testing.T) {
	a, nowhere := newAccount(t), filepath.Join(t.TempDir(), "missing", "file")
	a.own("b", "one", "two", "three")
	require.Contains(t, a.run(exitFailed, "pin one.example.com --yes --journal=here"), "file:PATH")
	require.Regexp(t, "(?s)the journal could not be written.*missing.*1 done", a.run(exitOK, "pin one.example.com --yes --journal=file:"+nowhere))
	require.Regexp(t, "(?s)the journal could not be written.*missing.*1 done", a.run(exitOK, "pin two.example.com --yes --journal=configmap:a/b --kubeconfig="+nowhere))
	require.NotContains(t, a.run(exitOK, "pin three.example.com --yes"), "journal")
	require.Len(t, a.Commits(), 3)
}

func TestWhoseRecordsArePinned(t *testing.T) {
	a := newAccount(t)
	a.own("a", "theirs")
	a.own("b,external-dns/cluster=one", "ours")
	a.own("b,external-dns/cluster=two", "twins")
	a.Put(a.zone, address("bare"), address("prefixed"), claimSet("own.a-prefixed", "b"))
	for line, message := range map[string]string{
		"pin *":                                   "belong to a and b; name one with --from",
		"pin bare.example.com":                    "run the adopt command",
		"pin prefixed.example.com":                "--txt-prefix=own.",
		"pin nope.example.com":                    "matches no record",
		"pin --from=x *":                          "check its spelling",
		"pin --txt-owner-id=b theirs.example.com": "owns none",
	} {
		require.Contains(t, a.run(exitFailed, line+" --yes"), message, line)
	}
	pinned := func() (names []string) {
		for _, r := range a.diagnose(exitProblems, "").Pinned {
			names = append(names, strings.TrimSuffix(r.Name, ".example.com")+" "+r.Owner)
		}
		return names
	}
	require.Contains(t, a.run(exitOK, "pin * --txt-owner-id=b --cluster-id=one --yes"), "4 records that b/one does not own")
	require.Equal(t, []string{"ours b/one"}, pinned())
	a.run(exitOK, "pin theirs.example.com --yes")
	require.Contains(t, a.run(exitOK, "pin * --txt-owner-id=a --from=b --yes"), "1 done, 0 refused, 1 already so")
	require.Equal(t, []string{"ours b/one", "theirs a", "twins b/two"}, pinned())

	for _, problem := range a.diagnose(exitProblems, "--ignore=unowned,naming").Problems {
		a.run(exitOK, problem.Fix+" --yes")
	}
	require.Empty(t, pinned())
}

func TestUnprotectLetsGoOfARecordWhoseObjectIsGone(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	b, _ := a.serve("b")
	a.settle(b, ep("app", "A", "192.0.2.1", "webhook/protect=true"))
	a.settle(b)
	require.Regexp(t, "protected .*app.example.com A.*webhook unprotect app.example.com", a.run(exitProblems, "status"))
	_, command, found := strings.Cut(a.run(exitProblems, "explain app.example.com"), "if the object is gone run: ")
	require.True(t, found)
	command, _, _ = strings.Cut(command, "\n")
	require.Contains(t, a.run(exitOK, command+" --yes"), "a record that no object wants is deleted")
	a.settle(b)
	require.False(t, a.has("app"))

	a.run(exitOK, undoAll)
	require.Regexp(t, "(?s)It is pinned.*It is protected", a.run(exitOK, "explain app.example.com"))
}

func TestHoldsAreSeenFromOutsideAndApprovedOneByOne(t *testing.T) {
	a, names := newAccount(t), numbered(30)
	a.own("b", names...)
	b, _ := a.serve("b")
	syncs(t, b, names[25:]...)
	syncs(t, b, names[27:]...)
	d := a.diagnose(exitProblems, "")
	require.Len(t, d.Holds, 2)
	large, small := d.Holds[0], d.Holds[1]
	if len(large.Records) < len(small.Records) {
		large, small = small, large
	}
	require.Equal(t, []int{25, 2}, []int{len(large.Records), len(small.Records)})
	require.Regexp(t, "(?s)"+small.ID+" +b +ZPUBLIC +app0026.example.com A.*approveDeletes: \\["+small.ID+".*webhook approve-deletes --hold="+small.ID,
		a.run(exitProblems, "doctor app0025.example.com"))
	out := a.run(exitProblems, "status")
	require.Regexp(t, " and 24 more .*webhook approve-deletes --hold="+large.ID, out)
	require.Regexp(t, " and 1 more .*webhook approve-deletes --hold="+small.ID, out)
	require.Contains(t, a.run(exitProblems, "explain app0026.example.com"), "waits under the hold "+small.ID)

	a.run(exitOK, "approve-deletes --hold="+small.ID)
	syncs(t, b, names[27:]...)
	require.Equal(t, []bool{true, false}, []bool{a.has("app0000"), a.has("app0026")})
	require.Len(t, a.diagnose(exitProblems, "").Holds, 1)
}
