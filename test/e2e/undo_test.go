//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestADeletedNamespaceIsUndone(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		const plain, inShop = 24, 24 + 2 + 2
		p := w.pod(r)
		shop := func() {
			for i := range plain {
				p.ingress("shop", fmt.Sprint("app", i), fmt.Sprint("ip: 192.0.2.", i), `ttl: "60"`)
			}
			p.ingress("shop", "www", "hostname: "+elb)
			p.ingress("shop", "canary", "hostname: "+elb, "set-identifier: blue", `aws-weight: "5"`)
		}
		shop()
		p.ingress("blog", "blog", "ip: "+ip1)
		p.reachesRecords(inShop + 1)
		p.sync(2)
		before, began := p.records(), "--since="+time.Now().Format(time.RFC3339Nano)

		p.deleteNamespace("shop")
		p.reachesRecords(1)
		p.replace()
		p.sync(1)
		var h command.History
		require.NoError(t, json.Unmarshal([]byte(p.onLaptop(0, "history", began, podJournal, "--output=json")), &h))
		require.Len(t, h.Changes, inShop)
		require.Regexp(t, `app7.example.com A +delete.* 192.0.2.7 ttl=60 +- +ingress/shop/app7 +sidecar `, p.inPod(0, "history", "--since=1h"))

		w.Reset()
		require.Contains(t, p.onLaptop(2, "undo", began, podJournal, "*.example.com", "--yes"), podPrefix)
		require.Contains(t, p.onLaptop(0, "undo", began, podJournal, "*.example.com", "--yes", podPrefix), fmt.Sprint(inShop, " done, 0 refused"))
		require.Equal(t, before, p.records())
		p.staysUnwritten()
		require.Regexp(t, fmt.Sprint("pinned .* and ", inShop-1, " more .*webhook unpin"), p.inPod(1, "status"))

		shop()
		p.sync(4)
		w.Reset()
		p.staysUnwritten()
		require.Equal(t, before, p.records())
		require.Contains(t, p.inPod(0, "status"), "No problems.")
		require.Regexp(t, `(?s)sidecar .* undo .* ends the pin`, p.inPod(0, "history", "www.example.com"))
		p.idlesCheaply()
	})
}

var undoInStatus = regexp.MustCompile("`webhook (undo [^`]*)`")

func TestAnApprovedNamespaceIsUndoneWithOneCommandAndRestored(t *testing.T) {
	t.Parallel()
	for _, r := range releases {
		t.Run(r.version, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			in := w.prepare(0, setup{release: r})
			team := in.site("team", "team", 30)
			in.ingress(ingress{name: "pay"})
			in.upgrade()
			w.comesToAnswer(w.zone, append(atIP1("pay"), team.answers...)...)

			in.delete(team.Object)
			in.ingress(ingress{name: "pay", address: ip2})
			in.exec(0, "approve-deletes", "--hold="+in.holds(30))
			w.comesToAnswer(w.zone, "pay A "+ip2)
			in.sync(1)
			in.restartSidecar()
			undo := undoInStatus.FindStringSubmatch(in.reports("30 names were deleted"))[1]
			require.Contains(t, in.exec(0, append(strings.Fields(strings.ReplaceAll(undo, "'", "")), "--yes")...), "30 done, 0 refused")
			require.ElementsMatch(t, append(team.answers, "pay A "+ip2), w.answers(w.zone))
			in.reports("pinned", "and 29 more")
			require.Contains(t, in.exec(0, "unpin", "*"), "30 records are then deleted")

			in.site("team", "team", 30)
			require.NotContains(t, in.reports("No problems."), "NOTICE")
			in.sync(2)
			require.NotContains(t, in.exec(0, "records"), "pinned")
			require.ElementsMatch(t, append(team.answers, "pay A "+ip2), w.answers(w.zone))
		})
	}
}

// idlesCheaply demands that each of some syncs costs one Route 53 request, and no Kubernetes write.
func (p *pod) idlesCheaply() {
	const syncs, patience = 5, 30
	for i, writes := 0, int64(0); writes != p.kubeWrites.Load(); i++ { // events are paced, so some may still wait
		require.Less(p.t, i, patience, "the sidecar keeps writing to Kubernetes")
		writes = p.kubeWrites.Load()
		p.sync(1)
	}
	type cost struct{ route53, kubernetes int64 }
	marks := make(chan cost, syncs+1)
	p.atSync.Store(new(func() {
		select {
		case marks <- cost{int64(p.Requests("", "")), p.kubeWrites.Load()}:
		default:
		}
	}))
	p.sync(syncs + 1)
	last := <-marks
	require.NotZero(p.t, last.kubernetes, "the journal's writes must have been counted")
	for range syncs {
		next := <-marks
		require.Equal(p.t, cost{last.route53 + 1, last.kubernetes}, next)
		last = next
	}
}

func TestProtectionOutlivesTheIngress(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		p := w.pod(r)
		p.ingress("shop", "pay", "ip: "+ip1, `webhook-protect: "true"`)
		p.ingress("shop", "other", "ip: "+ip2)
		p.reachesRecords(2)
		lock, _ := w.Get(w.zone, "own.a-pay.example.com", "TXT", "")
		claim, _ := claim.Codec{}.Parse(sim.Values(lock)[0])
		require.True(t, claim.Protected, claim.Raw)
		w.Reset()
		p.staysUnwritten()

		p.deleteNamespace("shop")
		p.reachesRecords(1)
		p.replace()
		p.sync(4)
		w.reaches("pay A "+ip1, "own.a-pay claim(blue)")
		require.Regexp(t, "protected .*pay.example.com A.*webhook unprotect", p.inPod(1, "status"))

		p.inPod(0, "unprotect", "pay.example.com", "--yes")
		w.reaches()
	})
}
