package main

// This file has an undo take back one incident, all of it, and nothing else.

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const balancer = "lb.us-east-1.elb.amazonaws.com"

// of returns an A record of an Ingress in a namespace.
func of(namespace, name, target string, options ...string) *endpoint.Endpoint {
	return harness.Endpoint(name+".example.com", "A", target, append(options, "resource=ingress/"+namespace+"/"+name)...)
}

// newJournalled returns an account with a journal, and the controller of b's sidecar.
func newJournalled(t *testing.T, flags ...string) (*account, *harness.Controller) {
	a := newAccount(t)
	a.withJournal()
	t.Setenv("EXTERNAL_DNS_AWS_CHANGES_PER_SECOND", "100000")
	c, _ := a.serve("b", flags...)
	return a, c
}

// answers spells the address records at a name.
func (a *account) answers(name string) string {
	var out []string
	for _, s := range a.Sets(a.zone) {
		if *s.Name == name+".example.com." && s.Type != "TXT" {
			out = append(out, strings.TrimSpace(string(s.Type)+" "+strings.Join(sim.Values(s), " ")))
		}
	}
	return strings.Join(out, ", ")
}

func sinceNow() string { return " --since=" + time.Now().Format(time.RFC3339Nano) }

func TestUndoChoosesByObjectChangeAndAction(t *testing.T) {
	for _, c := range []struct{ flags, want string }{
		{"--since=1h --object=*/team/*", "1 1 2 -"},
		{"--since=1h --object=Ingress/Team/One", "1 - 2 -"},
		{"--since=1h --object=*team*,*/blog/*", "1 1 2 1"},
		{"--since=1h --action=UPDATE *", "- - 1 -"},
		{"--since=1h --action=delete *", "1 1 2 1"},
		{"--since=1h --object=*/team/* two.*", "- 1 2 -"},
		{"--change=/change/LAST", "- - 2 1"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			a, b := newJournalled(t)
			a.settle(b, of("team", "one", "192.0.2.1"), of("team", "two", "192.0.2.1"), of("shop", "pay", "192.0.2.1"), of("blog", "old", "192.0.2.1"))
			a.settle(b, of("shop", "pay", "192.0.2.2"), of("blog", "old", "192.0.2.1"))
			a.settle(b, of("shop", "pay", "192.0.2.2"))
			changes := a.history("--action=delete --object=*/blog/*").Changes
			require.Len(t, changes, 1)
			a.run(exitOK, "undo --yes "+strings.Replace(c.flags, "LAST", strings.ToLower(changes[0].ChangeID), 1))
			var got []string
			for _, name := range []string{"one", "two", "pay", "old"} {
				got = append(got, cmp.Or(strings.TrimPrefix(a.answers(name), "A 192.0.2."), "-"))
			}
			require.Equal(t, c.want, strings.Join(got, " "))
		})
	}
}

func TestABadChoiceNamesWhatTheJournalHas(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	entries := a.deleted("app", "old")
	entries[0].Object, entries[1].Object, entries[1].Time = "ingress/shop/app", "ingress/blog/old", time.Now().Add(-3*time.Hour)
	a.wrote(entries...)
	for flags, message := range map[string]string{
		"--object=*/shpo/*":          "which has ingress/blog/old, ingress/shop/app",
		"--object=[":                 "which has ingress/blog/old",
		"--object=*/shop/*,*/shpo/*": "shpo",
		"--object=*/blog/*":          "give a longer --since",
		"--change=C2":                "which has C1",
		"--action=remove *":          "which has delete",
		"--object=":                  "is empty",
	} {
		require.Contains(t, a.run(exitFailed, "undo --yes --since=1h "+flags), message)
		require.Contains(t, a.run(exitFailed, "history --since=1h "+flags), message)
	}
	require.Contains(t, a.run(exitFailed, "undo --yes --since=1h --action=delete"), "say what to undo")
	require.Empty(t, a.Batches())
}

func TestThePinOfAnUndoEndsByItselfAndThatOfPinDoesNot(t *testing.T) {
	a, b := newJournalled(t)
	all := func(target string) []*endpoint.Endpoint {
		return []*endpoint.Endpoint{of("shop", "app", target), of("shop", "kept", target), of("shop", "later", target)}
	}
	a.settle(b, all("192.0.2.1")...)
	a.settle(b, of("shop", "kept", "192.0.2.2"))
	a.run(exitOK, "pin kept.example.com --yes")
	a.run(exitOK, undoAll)
	a.run(exitOK, "pin later.example.com --yes")
	a.settle(b, all("192.0.2.3")...)
	require.Contains(t, a.run(exitProblems, "status"), "ends once an object wants it as it stands")
	require.Equal(t, "A 192.0.2.1", a.answers("app"), "it is wanted, but not as it stands")

	b, _ = a.serve("b")
	a.settle(b, all("192.0.2.1")...)
	a.settle(b, all("192.0.2.4")...)
	require.Equal(t, []string{"A 192.0.2.4", "A 192.0.2.1", "A 192.0.2.1"}, []string{a.answers("app"), a.answers("kept"), a.answers("later")})
}

func TestSoakStampsAndAFirstUndoPushNothingOut(t *testing.T) {
	enlarge := func(a *account) {
		a.RemoveZone(a.zone)
		a.AddZone("example.com", sim.ID(a.zone), sim.Quota(20_000))
	}
	a, b := newJournalled(t, "--request-deadline=10m")
	enlarge(a)
	many := want(numbered(5500)...)
	a.settle(b, append(want("vip"), many...)...)
	a.settle(b, many...)
	for range 2 {
		_, _ = b.Sync(t.Context())
	}
	a.settle(b, many...)
	require.Contains(t, a.run(exitOK, undoAll), "1 done")
	require.True(t, a.has("vip"))

	a = newAccount(t)
	enlarge(a)
	a.withJournal()
	a.fromLaptop()
	a.wrote(a.deleted(numbered(7000)...)...)
	require.Contains(t, a.run(exitOK, "undo --since=1h --yes app[3-6]*"), "4000 done")
	require.Contains(t, a.run(exitOK, undoAll), "3000 done")
}

func TestSoakANameReturnsToWhatItAnswered(t *testing.T) {
	member := func(id string) *endpoint.Endpoint { return of("shop", "vip", "192.0.2.1", "id="+id, "aws/weight=1") }
	plain, alias := of("shop", "vip", "192.0.2.1"), ep("vip", "CNAME", balancer)
	type wanted = []*endpoint.Endpoint
	for name, steps := range map[string][]wanted{
		"an A became an alias":     {{plain}, {alias}},
		"and the alias moved":      {{plain}, {alias}, {ep("vip", "CNAME", "other."+balancer)}},
		"an alias became an A":     {{alias}, {plain}},
		"an A became an AAAA":      {{plain}, {ep("vip", "AAAA", "2001:db8::1")}},
		"a member was renamed":     {{member("blue")}, {member("bleu")}},
		"an A became two members":  {{plain}, {member("one"), member("two")}},
		"an A went, and came back": {{plain}, {}, {alias}},
	} {
		for _, flags := range []string{"", " --action=update"} {
			if flags != "" && len(steps[1]) == 0 {
				continue
			}
			t.Run(name+flags, func(t *testing.T) {
				a, b := newJournalled(t)
				a.settle(b, steps[0]...)
				before, since := a.records(), sinceNow()
				for _, step := range steps[1:] {
					a.settle(b, step...)
				}
				a.Reset()
				a.run(exitOK, "undo * --yes"+since+flags)
				require.Equal(t, before, a.records())
				require.Len(t, a.Commits(), 1)

				for range 3 { // the object is still wrong
					_, _ = b.Sync(t.Context(), steps[len(steps)-1]...)
				}
				require.Equal(t, before, a.records())
				require.Contains(t, a.run(exitProblems, "status"), "an undo has put it back")
				a.settle(b, steps[0]...)
				require.Equal(t, before, a.records())
				a.run(exitOK, "status")
			})
		}
	}
}

func TestARepairedEditIsNeverPutBack(t *testing.T) {
	a, b := newJournalled(t)
	edit := func() {
		a.Put(a.zone, sim.Set("vip.example.com", "A", 300, "192.0.2.9"))
		a.run(exitOK, "explain vip.example.com") // reads it afresh
	}
	a.settle(b, of("shop", "vip", "192.0.2.1"))
	since := sinceNow()
	edit()
	a.settle(b, of("shop", "vip", "192.0.2.1"))
	require.Len(t, a.history(since).Changes, 1)
	require.Contains(t, a.run(exitOK, "undo * --yes"+since), "Nothing to do.")

	edit()
	a.settle(b, of("shop", "vip", "192.0.2.2"))
	a.run(exitOK, "undo * --yes"+since)
	require.Equal(t, "A 192.0.2.1", a.answers("vip"))
}

func TestACommandsChangeIsUndoneOnlyIfItIsNamed(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.member("app", "green", 10)
	a.member("old", "green", 10)
	a.member("old", "red", 10)
	b, _ := a.serve("blue", "--cluster-weight=90")
	a.settle(b, want("app", "vip")...)
	a.settle(b, want("app")...)
	a.run(exitOK, "drain --from=blue --yes app.example.com")
	a.run(exitOK, "retire --from=red --yes old.example.com")
	require.Regexp(t, "(?s)--action=drain takes that back.*--action=retire.*1 done", a.run(exitOK, undoAll))
	a.run(exitOK, undoAll+" --action=delete")
	require.Equal(t, []int64{90, 0, -1}, []int64{a.weightOf("vip", "blue"), a.weightOf("app", "blue"), a.weightOf("old", "red")})

	a.run(exitOK, undoAll+" --action=drain")
	require.Equal(t, []int64{90, -1}, []int64{a.weightOf("app", "blue"), a.weightOf("old", "red")})
	a.run(exitOK, "undo --yes --change="+a.history("--action=retire").Changes[0].ChangeID)
	require.EqualValues(t, 10, a.weightOf("old", "red"))
	require.Contains(t, a.run(exitFailed, undoAll+" --action=undo"), "never undone")

	moved := []*endpoint.Endpoint{ep("app", "A", "192.0.2.7"), want("vip")[0]}
	a.settle(b, want("app", "vip")...)
	since := sinceNow()
	a.settle(b, moved...)
	a.run(exitOK, "drain --from=blue --yes app.example.com")
	require.Contains(t, a.run(exitProblems, "undo * --yes"+since), "it was changed again, by drain")
	require.Zero(t, a.weightOf("app", "blue"))
}

func TestTheEndOfADrainIsNotUndoneWithoutIt(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.member("app", "green", 10)
	b, _ := a.serve("blue", "--cluster-weight=90")
	a.settle(b, want("app")...)
	a.run(exitOK, "drain --from=blue --yes *")
	a.run(exitOK, "unpin --yes *")
	a.settle(b, want("app")...)
	a.run(exitOK, undoAll)
	require.EqualValues(t, 90, a.weightOf("app", "blue"))
}

func TestADeleteIsUndoneWithItsRelease(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.member("app", "green", 10)
	b, _ := a.serve("blue", "--cluster-weight=90", "--delete-grace=1s")
	a.settle(b, want("app")...)
	require.Eventually(t, func() bool { a.settle(b); return a.weightOf("app", "blue") < 0 }, time.Minute, 50*time.Millisecond)
	a.run(exitOK, undoAll+" --action=delete")
	require.EqualValues(t, 90, a.weightOf("app", "blue"))
}

func TestOrderIsPositionAndNotTheClock(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	entries := a.deleted("vip", "vip")
	entries[1].Old.Values, entries[1].Time = []string{"192.0.2.2"}, entries[0].Time.Add(-time.Minute)
	entries[0].Action, entries[0].New, entries[0].NewClaim = "update", entries[1].Old, entries[1].OldClaim
	a.wrote(entries...)
	a.run(exitOK, "undo --since=90s * --yes")
	require.Equal(t, "A 192.0.2.1", a.answers("vip"))
}

func TestUndoSaysWhatItCannotKnow(t *testing.T) {
	a := newAccount(t)
	path := a.withJournal()
	b, _ := a.serve("b")
	a.settle(b, want("vip", "app")...)
	require.NoError(t, os.MkdirAll(path+".new/full", 0o700)) // no update can be drafted
	syncs(t, b, "app")
	for _, what := range []string{"*", "vip.example.com", "--object=*/nope/*"} {
		require.Regexp(t, "may be missing.* cannot write the journal", a.run(exitProblems, "undo --since=1h --yes "+what))
	}
	a.fromLaptop()
	require.Contains(t, a.run(exitProblems, undoAll), "No sidecar was reached to ask")
	require.False(t, a.has("vip"))
}

func TestUndoFailsOnlyForAGapInItsOwnTime(t *testing.T) {
	a := newAccount(t)
	path := a.withJournal()
	old := a.deleted("old", "older")
	old[0].Time, old[1].Time = time.Now().Add(-3*time.Hour), time.Now().Add(-2*time.Hour)
	a.wrote(old[0])
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, data[:len(data)-40], 0o600))
	a.wrote(append(old[1:], a.deleted("vip")...)...)
	a.run(exitOK, "undo --since=1h *")
	require.Regexp(t, "(?s)damaged.*2 done", a.run(exitProblems, "undo --since=4h * --yes"))
}

func TestNothingIsWrittenWithAWrongKey(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	naming := []string{"--txt-prefix=own.", "--txt-encrypt-enabled", "--txt-encrypt-aes-key=" + aesKey}
	b := a.serveNamed("b", naming)
	a.settle(b, want("vip")...)
	a.settle(b) // no claim is left to check against
	a.Reset()
	right := undoAll + " " + strings.Join(naming, " ")
	for range 2 {
		for _, wrong := range []string{strings.Replace(right, "0123", "3210", 1), undoAll + " --txt-prefix=own."} {
			require.Contains(t, a.run(exitFailed, wrong+" --any-naming"), "does not encrypt its claims as these flags do")
		}
		a.fromLaptop()
	}
	require.Empty(t, a.Batches())
	a.run(exitOK, right)
	require.True(t, a.has("vip"))
}

func TestLettingGoListsWhatIsThenDeleted(t *testing.T) {
	a, b := newJournalled(t)
	protected := func(name string) *endpoint.Endpoint { return of("shop", name, "192.0.2.1", "webhook/protect=true") }
	a.settle(b, append(want("wanted", "gone"), protected("both"), protected("guarded"))...)
	a.run(exitOK, "pin wanted.* gone.* both.* --yes")
	a.settle(b, want("wanted")...)
	doomed := regexp.MustCompile(`(\w+).example.com A +no object wants it`)
	for line, name := range map[string]string{"unpin *": "gone", "unprotect *": "guarded"} {
		out := a.run(exitOK, line)
		require.Len(t, doomed.FindAllString(out, -1), 1, out)
		require.Equal(t, name, doomed.FindStringSubmatch(out)[1])
		require.Contains(t, out, "1 record is then deleted")
	}
	a.fromLaptop()
	require.Contains(t, a.run(exitOK, "unpin *"), "it is not known which")
}

var suggestedUndo = regexp.MustCompile("`webhook (undo [^`]*)`")

func TestTheUndoThatStatusSuggestsTakesBackOnlyTheDeletes(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	private := a.AddZone("example.com", sim.Private())
	b, _ := a.serve("b", guardOff)
	var team []*endpoint.Endpoint
	for _, name := range numbered(12) {
		team = append(team, of("team", name, "192.0.2.1"))
	}
	a.settle(b, append(want("moved", "replaced", "hidden", "routine"), team...)...)
	a.settle(b, ep("moved", "A", "192.0.2.2"), ep("replaced", "CNAME", "x.example.net"), ep("hidden", "A", "192.0.2.1", "aws/hosted-zone-id="+private))
	found := suggestedUndo.FindAllStringSubmatch(strings.ReplaceAll(a.run(exitOK, "status"), "'", ""), -1)
	require.Len(t, found, 2)
	require.Contains(t, a.run(exitOK, found[1][1]+" --yes"), "24 done")
	require.Contains(t, a.run(exitOK, found[0][1]+" --yes"), "2 done")
	require.Equal(t, []string{"A 192.0.2.1", "A 192.0.2.2", "CNAME x.example.net", ""},
		[]string{a.answers("routine"), a.answers("moved"), strings.TrimSuffix(a.answers("replaced"), "."), a.answers("hidden")})
}

func TestUndoReadsOnlyTheZonesThatItNeeds(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	for _, label := range numbered(20) {
		a.Deny(a.AddZone(label + ".example.com"))
	}
	a.own("b", "kept")
	a.wrote(a.deleted("vip")...)
	require.Contains(t, a.run(exitOK, undoAll), "1 done")
}
