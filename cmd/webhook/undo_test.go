package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestUndoPutsBackEveryKindOfRecord(t *testing.T) {
	const oldLB, newLB = "old.us-east-1.elb.amazonaws.com", "new.us-east-1.elb.amazonaws.com"
	good := []*endpoint.Endpoint{
		ep("", "A", "192.0.2.1"), ep("*.wild", "A", "192.0.2.1"), ep("moved", "A", "192.0.2.1|192.0.2.2", "ttl=60"), ep("replaced", "A", "192.0.2.1"),
		ep("lb", "CNAME", oldLB), ep("lb-moved", "CNAME", oldLB), ep("was-cname", "CNAME", "x.example.net"), ep("text", "TXT", `"v=spf1 -all"`),
		ep("z-target", "A", "192.0.2.1"), ep("m-alias", "A", "z-target.example.com", "alias=true"), ep("b-alias", "A", "m-alias.example.com", "alias=true"),
		ep("near", "A", "192.0.2.1", "id=one", "webhook/aws-geoproximity-region=us-east-1", "webhook/aws-geoproximity-bias=10"),
		ep("split", "CNAME", oldLB, "id=blue", "webhook/aws-weight=95"), ep("split", "CNAME", oldLB, "id=green", "webhook/aws-weight=5"),
		harness.Endpoint("app.example.org", "A", "192.0.2.1"),
	}
	bad := []*endpoint.Endpoint{ep("moved", "A", "192.0.2.3"), ep("replaced", "CNAME", "x.example.net"), ep("lb-moved", "CNAME", newLB), ep("was-cname", "CNAME", newLB)}

	for name, naming := range map[string][]string{"plain": nil, "encrypted": {"--txt-prefix=own.", "--txt-encrypt-enabled", "--txt-encrypt-aes-key=" + aesKey}} {
		t.Run(name, func(t *testing.T) {
			a, flags := newAccount(t), " "+strings.Join(naming, " ")
			a.AddZone("example.org")
			a.AddZone("example.com", sim.Private())
			a.withJournal()
			t.Setenv("EXTERNAL_DNS_AWS_CHANGES_PER_SECOND", "100000")
			b := a.serveNamed("b", naming, guardOff)
			a.settle(b, good...)
			before, began := a.records(), time.Now().Format(time.RFC3339Nano)
			require.Greater(t, len(before), 40)
			a.settle(b, bad...)
			require.Less(t, len(a.records()), 20)

			a.Reset()
			undo := "undo * --aws-batch-change-size=4 --since=" + began + flags
			plan := a.run(exitOK, undo)
			require.Empty(t, a.Batches())
			done := a.run(exitOK, undo+" --yes")
			require.Equal(t, before, a.records())
			require.Len(t, a.Commits(), len(a.Batches()), "none was rejected")
			require.Equal(t, strings.Count(plan, ".example."), strings.Count(done, ".example."), "the plan has every step")
			require.NotContains(t, done, "No sidecar was reached")

			a.Reset()
			require.Contains(t, a.run(exitOK, undo+" --yes"), "Nothing to do")
			_, err := b.Sync(t.Context(), bad...)
			require.ErrorContains(t, err, "stands in the way: an undo has put it back")
			a.settle(b)
			out := a.run(exitProblems, "status")
			require.Contains(t, out, "the command takes more names, or a pattern")
			require.Less(t, strings.Count(out, "\n"), 30, out)
			require.Empty(t, a.Batches())

			a.settle(b, good...)
			require.Equal(t, before, a.records())
			require.Contains(t, a.run(exitOK, "status"), "No problems.")
			a.run(exitOK, "doctor"+flags)
		})
	}
}

// serveNamed is serve with a prefix and a key on both sides, if naming is not empty.
func (a *account) serveNamed(owner string, naming []string, args ...string) *harness.Controller {
	c, _ := a.serve(owner, append(args, naming...)...)
	if len(naming) == 0 {
		return c
	}
	cfg := harness.ControllerConfig(owner)
	cfg.TXTPrefix, cfg.TXTEncryptEnabled, cfg.TXTEncryptAESKey = "own.", true, aesKey
	c, err := harness.NewController(cfg, &harness.Webhook{Handler: forwardTo(os.Getenv("EXTERNAL_DNS_LISTEN_ADDRESS"))})
	require.NoError(a.t, err)
	return c
}

func TestUndoPutsBackMoreMembersThanFitInABatch(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	var entries []journal.Entry
	for _, id := range numbered(100) {
		for _, recordType := range []string{record.A, record.AAAA} {
			e := a.deleted("many")[0]
			e.Type, e.ID, e.OldClaim.Resource = recordType, id, "ingress/shop/"+strings.Repeat("x", 60)
			e.Old = &record.Set{Key: e.Key, Routing: &record.Routing{Policy: record.Weighted, Weight: 1},
				Alias: &record.Alias{Target: "old.us-east-1.elb.amazonaws.com.", Zone: "Z35SXDOTRQ7X7K"}}
			entries = append(entries, e)
		}
	}
	a.wrote(entries...)
	require.Contains(t, a.run(exitOK, "undo --since=1h * --type=A"), "200 to do, 0 refused")
	require.Contains(t, a.run(exitOK, undoAll+" --type=A"), "200 done, 0 refused")
	require.Greater(t, len(a.Commits()), 1)
	require.Len(t, a.diagnose(exitProblems, "").Pinned, 200)
}

func TestUndoWritesAnAliasAfterEachOfItsTargets(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	entries := a.deleted("fork", "fork", "middle", "target")
	for i, target := range []string{"middle", "target", "target"} {
		e := &entries[i]
		e.Old = &record.Set{Alias: &record.Alias{Target: target + ".example.com.", Zone: a.zone}}
		if i < 2 {
			e.ID, e.Old.Routing = fmt.Sprint(i), &record.Routing{Policy: record.Weighted, Weight: 1}
		}
		e.Old.Key = e.Key
	}
	a.wrote(entries...)
	require.Contains(t, a.run(exitOK, undoAll+" --aws-batch-change-size=2"), "4 done")
	require.Len(t, a.Batches(), 3, "none was rejected")
}

func TestUndoSavesAReleasedRecordAndLeavesNewOnes(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.own("b", "app")
	b, _ := a.serve("b", "--delete-grace=1h")
	a.settle(b, want("new")...)
	require.Regexp(t, `(?s)pin +ZPUBLIC +app.example.com A +its release is withdrawn.*Left alone: 1 record that was created`, a.run(exitOK, undoAll))
	a.settle(b, want("new")...)
	explanation := a.run(exitProblems, "explain app.example.com")
	require.Contains(t, explanation, "webhook unpin app.example.com")
	require.NotContains(t, explanation, "was released")
	require.True(t, a.has("new"))
}

func TestUndoLeavesWhatOthersHaveChanged(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.own("b", "edited", "taken", "racing", "fine")
	b, _ := a.serve("b")
	a.settle(b, ep("edited", "A", "192.0.2.2"), ep("taken", "A", "192.0.2.2"), ep("racing", "A", "192.0.2.2"), ep("fine", "A", "192.0.2.2"))
	a.Put(a.zone, sim.Set("edited.example.com", "A", 300, "192.0.2.9"), claimSet("a-taken", "c"))
	a.RivalWrite("c", a.zone, sim.Upsert(claimSet("a-racing", "c")))
	printed := a.run(exitProblems, undoAll)
	require.Regexp(t, `(?s)edited.* set it to 192.0.2.9.*racing.* passed to c .*taken.* passed to c .*1 done, 3 refused`, printed)
	for name, value := range map[string]string{"edited": "192.0.2.9", "taken": "192.0.2.2", "racing": "192.0.2.2", "fine": "192.0.2.1"} {
		s, _ := a.Get(a.zone, name+".example.com", "A", "")
		require.Equal(t, []string{value}, sim.Values(s), name)
	}
}

func TestUndoWithoutClaimsSaysThatNothingIsPinned(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	entries := a.deleted("app")
	entries[0].OldClaim = nil
	a.wrote(entries...)
	require.Contains(t, a.run(exitOK, undoAll), "cannot be pinned")
	require.True(t, a.has("app"))
	require.Empty(t, a.ownerOf("app"))
}

func TestUndoChoosesByPatternTypeZoneAndTime(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	entries := a.deleted("old", "one", "two", "far")
	entries[0].Time, entries[3].Zone = time.Now().Add(-3*time.Hour), "ZGONE"
	a.wrote(entries...)
	for line, message := range map[string]string{
		"undo *":                                 "--since",
		"undo --since=1h":                        "patterns",
		"undo --since=soon *":                    "like 90m",
		"undo --since=1h --journal= *":           "no journal is named",
		"undo --since=1h old.example.com":        "give a longer --since",
		"undo --since=1h one.example.com nope.*": `"nope.*" matches no change`,
		"undo --since=1h far.example.com":        "zone ZGONE, which cannot be seen",
	} {
		require.Contains(t, a.run(exitFailed, line+" --yes"), message, line)
	}
	a.AddZone("example.org")
	for _, narrowed := range []string{"--type=TXT", "--zone=example.org"} {
		require.Contains(t, a.run(exitOK, undoAll+" "+narrowed), "Nothing to do")
	}
	require.Contains(t, a.run(exitOK, "undo --since=1h one.example.com --yes"), "notices within its --zone-rescan-interval")
	require.False(t, a.has("two"))
	require.Contains(t, a.Commits()[0].Comment, "by=undo owner=b ")
	require.Contains(t, a.run(exitProblems, undoAll+" --exclude-domains=two.example.com"), "zone ZGONE are not undone")
	require.Equal(t, []bool{false, true, false}, []bool{a.has("old"), a.has("one"), a.has("two")})
}

func TestAnUndoWhoseWriteGetsNoAnswerCanBeRunAgain(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.wrote(a.deleted("app")...)
	a.HoldWrites(1)
	require.Contains(t, a.run(exitProblems, undoAll), "it is decided again if you run the command again")
	require.True(t, a.history("").Changes[1].Unknown)
	require.Contains(t, a.run(exitOK, undoAll), "1 done")
	require.True(t, a.has("app"))
}

func TestSoakUndoSaysThatTheJournalWasTrimmed(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.wrote(a.deleted(numbered(journal.Keep + 1000)...)...)
	require.Regexp(t, "(?s)dropped its older entries.*1 to do", a.run(exitProblems, "undo --since=1h app9999.example.com"))
	require.Regexp(t, "(?s)matches no change.*dropped its older entries", a.run(exitProblems, "undo --since=1h app0000.example.com"))
}

func TestUndoRefusesTheWrongNaming(t *testing.T) {
	codec, err := claim.NewCodec(aesKey, true)
	require.NoError(t, err)
	secret, err := codec.Format(claim.Claim{Owner: "b"})
	require.NoError(t, err)
	const key = "--txt-encrypt-aes-key=" + aesKey
	encrypted := func(name string) sim.RecordSet { return sim.Set(name+".example.com", "TXT", 300, secret) }
	for name, c := range map[string]struct {
		survivor, claim      sim.RecordSet
		given, message, more string
	}{
		"prefix":             {address("kept"), claimSet("own.a-kept", "b"), "", "--txt-prefix=own.", "--txt-prefix=own."},
		"needless prefix":    {address("kept"), claimSet("a-kept", "b"), "--txt-prefix=own.", "naming flags", "--txt-prefix="},
		"suffix":             {address("kept"), claimSet("a-kept-own", "b"), "", "--txt-suffix=-own", "--txt-suffix=-own"},
		"wildcard":           {address("*"), claimSet("a-any", "b"), "", "--txt-wildcard-replacement=any", "--txt-wildcard-replacement=any"},
		"key":                {address("kept"), encrypted("a-kept"), "", "--txt-encrypt-aes-key", key + " --txt-encrypt-enabled"},
		"encryption":         {address("kept"), encrypted("a-kept"), key, "give --txt-encrypt-enabled", "--txt-encrypt-enabled"},
		"prefix and key":     {address("kept"), encrypted("own.a-kept"), "", "the journal says", key + " --txt-encrypt-enabled --txt-prefix=own."},
		"a neighbour's only": {address("kept"), claimSet("own.a-kept", "c"), "", "--any-naming", "--any-naming"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			a.withJournal()
			a.Put(a.zone, c.survivor, c.claim)
			if name == "wildcard" {
				a.own("b", "plain")
			}
			entries := a.deleted("kept", "*.gone")
			entries[0].Old, entries[0].OldClaim, entries[0].New, entries[0].NewClaim = nil, nil, entries[0].Old, entries[0].OldClaim
			a.wrote(entries[map[bool]int{true: 0, false: 1}[name == "prefix and key"]:]...)
			require.Contains(t, a.run(exitFailed, undoAll+" "+c.given), c.message)
			require.Empty(t, a.Batches())
			require.Contains(t, a.run(exitOK, undoAll+" "+c.given+" "+c.more), "1 done")
		})
	}
}

func TestUndoSaysWhenItCannotCheckTheNaming(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.wrote(a.deleted("app")...)
	require.Contains(t, a.run(exitOK, "undo --since=1h *"), "named like a-app.example.com, and not encrypted")

	a.Put(a.zone, address("theirs"), claimSet("own.a-theirs", "c"))
	a.serve("b")
	require.NotContains(t, a.run(exitOK, "undo --since=1h *"), "naming", "the sidecar has the same flags")
	a.run(exitFailed, "undo --since=1h * --txt-suffix=-x")
}

func TestSoakALargeUndoSurvivesAnInterruptionAndRejections(t *testing.T) {
	a, names := newAccount(t), numbered(5000)
	a.withJournal()
	a.wrote(a.deleted(names...)...)
	t.Setenv("EXTERNAL_DNS_AWS_CHANGES_PER_SECOND", "100000")
	// Route 53 names the first culprit. The others take more requests to find than one sync may spend.
	rejected := []string{"app0000", "app3000", "app3400", "app3800", "app4200", "app4600"}
	a.Protect(a.zone, rejected[0]+".example.com", "A")
	a.When(sim.Match{Op: sim.OpChange}, func(call sim.Call) (f sim.Fault) {
		if slices.ContainsFunc(call.Changes, func(c types.Change) bool {
			label, _, _ := strings.Cut(*c.ResourceRecordSet.Name, ".")
			return slices.Contains(rejected[1:], label)
		}) {
			f.Err = &types.InvalidChangeBatch{Messages: []string{"refused"}, Message: new("refused")}
		}
		return f
	})

	ctx, interrupt := context.WithCancel(t.Context())
	a.OnCommit(func(sim.Batch) {
		if len(a.Commits()) == 5 {
			interrupt()
		}
	})
	var out bytes.Buffer
	require.Equal(t, exitFailed, run(ctx, strings.Fields(undoAll), console{&out, &out}))
	require.Contains(t, out.String(), "run the command again")
	restored := len(a.records()) - 2
	require.True(t, restored > 0 && restored < 3000, restored)

	printed := a.run(exitProblems, undoAll)
	require.Contains(t, printed, fmt.Sprintf("%d done, 6 refused, %d already so.", 4994-restored, restored))
	require.Equal(t, rejected, slices.DeleteFunc(names, a.has))
	require.Len(t, a.diagnose(exitProblems, "").Pinned, 4994)
}
