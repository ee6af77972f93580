package main

import (
	"context"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// inKubernetes is a sidecar of the owner b, and a cluster that says the same of all its objects.
type inKubernetes struct {
	*harness.Controller
	sidecar *sidecar.Sidecar
	uid     string
	finding atomic.Value
}

func (*inKubernetes) Settings(context.Context, kube.Ref) (map[string]string, error) { return nil, nil }

func (*inKubernetes) Event(_, _, _, _ string) {}

func (*inKubernetes) EventsErr() error { return nil }

func (k *inKubernetes) ClusterUID(context.Context) (string, error) { return k.uid, nil }

func (k *inKubernetes) Examine(context.Context, kube.Question) kube.Finding {
	return k.finding.Load().(kube.Finding)
}

// serveIn starts one, and points later commands at it.
func (a *account) serveIn(uid string, finding kube.Finding, args ...string) *inKubernetes {
	t, k := a.t, &inKubernetes{uid: uid}
	k.finding.Store(finding)
	t.Setenv("EXTERNAL_DNS_TXT_OWNER_ID", "b")
	cfg, err := config.ParseServe(append(args, "--txt-owner-id=b")...)
	require.NoError(t, err)
	k.sidecar, err = sidecar.New(t.Context(), cfg, sidecar.World{Objects: k})
	require.NoError(t, err)
	t.Cleanup(k.sidecar.Close)
	server := httptest.NewServer(k.sidecar.Webhook())
	t.Cleanup(server.Close)
	t.Setenv("EXTERNAL_DNS_LISTEN_ADDRESS", strings.TrimPrefix(server.URL, "http://"))
	k.Controller, err = harness.NewController(harness.ControllerConfig("b"), &harness.Webhook{Handler: k.sidecar.Webhook()})
	require.NoError(t, err)
	return k
}

// suggested returns the first use of a command in what was printed.
func suggested(t *testing.T, command, printed string) string {
	t.Helper()
	found := regexp.MustCompile(`webhook ` + command + " [^`\n]*").FindString(printed)
	require.NotEmpty(t, found, printed)
	return found
}

func TestEachKindOfHoldSaysWhy(t *testing.T) {
	for letter, c := range map[string]struct {
		finding     kube.Finding
		names       int
		why, doctor string
	}{
		"h": {kube.Gone, 25, "one sync would delete 25 of our 25 names", "too many were to go"},
		"o": {kube.NamesHost, 1, "its object still names it", "their objects still name them"},
		"e": {kube.Gone, 1, "someone has changed or remade it", ""},
	} {
		for _, adviser := range []string{"status", "approve-deletes"} {
			t.Run(letter+" "+adviser, func(t *testing.T) {
				a := newAccount(t)
				k := a.serveIn("one", c.finding)
				syncs(t, k.Controller, numbered(c.names)...)
				if letter == "e" {
					a.Put(a.zone, sim.Set("app0000.example.com", "A", 300, "192.0.2.9"))
					a.run(exitOK, "explain app0000.example.com") // reads it afresh
				}
				syncs(t, k.Controller)
				syncs(t, k.Controller)

				require.Contains(t, a.run(exitProblems, "explain app0000.example.com"), c.why)
				if c.doctor != "" {
					require.Contains(t, a.run(exitProblems, "doctor"), c.doctor)
				}
				printed := a.run(map[string]int{"status": exitProblems, "approve-deletes": exitOK}[adviser], adviser)
				require.Regexp(t, `(?s)`+c.why+`.*--hold=`+letter, printed)
				require.Regexp(t, `app0000.example.com .* ingress/shop/app0000\n`, printed)

				a.run(exitOK, suggested(t, "approve-deletes", printed))
				syncs(t, k.Controller)
				require.False(t, a.has("app0000"))
				require.Contains(t, a.run(exitOK, "status"), "No problems.")
			})
		}
	}
}

func TestStatusShowsADeleteThatWaitsForKubernetes(t *testing.T) {
	a := newAccount(t)
	k := a.serveIn("one", kube.Unanswered)
	syncs(t, k.Controller, "app")
	syncs(t, k.Controller)
	syncs(t, k.Controller)
	for _, command := range []string{"status", "explain app.example.com"} {
		require.Regexp(t, `queued +ZPUBLIC +app.example.com A .*waits until Kubernetes says`, a.run(exitProblems, command))
	}
	require.Contains(t, a.run(exitFailed, "approve-deletes"), "no deletes are held")

	k.finding.Store(kube.Gone)
	syncs(t, k.Controller)
	require.False(t, a.has("app"))
	a.run(exitOK, "status")
}

func TestARecordThatThisClusterNeverWantedHasAWayOut(t *testing.T) {
	a := newAccount(t)
	old := a.serveIn("old", kube.NamesHost)
	syncs(t, old.Controller, "app", "left")
	syncs(t, old.Controller, "app")
	require.NotContains(t, a.run(exitProblems, "doctor"), "twin")
	k := a.serveIn("rebuilt", kube.Gone)
	for range 3 {
		syncs(t, k.Controller, "app")
	}
	require.Regexp(t, `twin +ZPUBLIC +left.example.com A .*has never wanted it`, a.run(exitProblems, "status"))
	require.Contains(t, a.run(exitProblems, "doctor"), "2 clusters have records under the owner id b")
	require.NotContains(t, a.run(exitOK, "explain app.example.com"), "retire")

	explained := a.run(exitProblems, "explain left.example.com")
	require.NotContains(t, explained, "approve-deletes", "the hold is the old cluster's")
	a.run(exitOK, suggested(t, "retire", explained)+" --yes")
	syncs(t, k.Controller, "app")
	require.Equal(t, []bool{true, false}, []bool{a.has("app"), a.has("left")})
	a.run(exitOK, "status")
	require.NotContains(t, a.run(exitOK, "doctor"), "twin")
}

func TestTheGuardsEntriesAreNoWrites(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	a.own("b", "app")
	flag := "--journal=" + os.Getenv("EXTERNAL_DNS_JOURNAL")
	k := a.serveIn("", kube.NamesHost, flag)
	syncs(t, k.Controller, "app")
	mend := a.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrAccessDenied})
	_, _ = k.Sync(t.Context()) // the stamp fails
	printed := a.run(exitOK, "history")
	require.Regexp(t, `hold \(o\w{7} begins\) .*\(nothing was written\) .*its object still names it`, printed)

	mend()
	syncs(t, k.Controller, "app")
	k.sidecar.Close()
	printed = a.run(exitOK, "history")
	require.Regexp(t, `keep .*\(nothing was written\) .*ends its hold`, printed)
	require.NotContains(t, printed, "outcome unknown")
	for _, since := range []string{"1h", time.Now().UTC().Format(time.RFC3339Nano)} {
		require.Contains(t, a.run(exitFailed, "undo app.example.com --yes --since="+since), "matches no change in the journal")
	}
}

func TestCommandsKeepTheAutomaticID(t *testing.T) {
	a := newAccount(t)
	a.withJournal()
	k := a.serveIn("one", kube.Gone, "--journal="+os.Getenv("EXTERNAL_DNS_JOURNAL"))
	member := ep("shared", "A", "192.0.2.1", "webhook/aws-weight=5").WithSetIdentifier("b")
	alias := ep("lb", "CNAME", "lb-1.eu-west-1.elb.amazonaws.com")
	a.settle(k.Controller, member, alias, ep("changed", "A", "192.0.2.1"), ep("deleted", "A", "192.0.2.1"))
	a.settle(k.Controller, member, alias, ep("changed", "A", "192.0.2.2"))
	k.sidecar.Close()
	a.fromLaptop()

	for _, c := range []struct {
		code int
		line string
	}{
		{exitOK, "hand-back --txt-owner-id=b --controller=v0.24.0 lb.example.com"},
		{exitOK, "hand-back --txt-owner-id=b --controller=v0.21.0 lb.example.com"},
		{exitOK, "undo --since=1h changed.example.com deleted.example.com"},
		{exitOK, "pin --from=b lb.example.com"},
		{exitProblems, "drain --from=b shared.example.com"}, // it is the only member
		{exitOK, "unpin --from=b *"},
	} {
		a.run(c.code, c.line+" --yes")
		for _, s := range a.Sets(a.zone) {
			if s.Type == "TXT" {
				require.Contains(t, sim.Format(s), "-"+claim.NewAutoID("one")+".", c.line)
			}
		}
	}
	require.True(t, a.has("deleted"))
	require.Len(t, a.tracesOf("-lb."), 3, "hand-back has added a claim")
}
