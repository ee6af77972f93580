package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/command"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/kube"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	undoAll  = "undo --since=1h * --yes"
	guardOff = "--deletion-guard-percent=100"
	aesKey   = "0123456789abcdef0123456789abcdef"
)

// withJournal gives every later command, and sidecar, one journal.
func (a *account) withJournal() string {
	path := filepath.Join(a.t.TempDir(), "journal")
	a.t.Setenv("EXTERNAL_DNS_JOURNAL", "file:"+path)
	return path
}

// fromLaptop makes later commands know of no owner, and reach no sidecar.
func (a *account) fromLaptop() {
	a.t.Setenv("EXTERNAL_DNS_TXT_OWNER_ID", "")
	a.t.Setenv("EXTERNAL_DNS_LISTEN_ADDRESS", strings.TrimPrefix(os.Getenv("AWS_ENDPOINT_URL"), "http://"))
}

func (a *account) history(flags string) (h command.History) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.run(exitOK, "history -o json "+flags)), &h))
	return h
}

// settle syncs, and waits until the journal has each outcome.
func (a *account) settle(c *harness.Controller, wanted ...*endpoint.Endpoint) {
	a.t.Helper()
	for range 3 {
		_, err := c.Sync(a.t.Context(), wanted...)
		require.NoError(a.t, err)
	}
	storage, err := kube.Access{}.Journal(os.Getenv("EXTERNAL_DNS_JOURNAL"))
	require.NoError(a.t, err)
	require.Eventually(a.t, func() bool {
		all, err := journal.Read(a.t.Context(), storage)
		return err == nil && !slices.ContainsFunc(all.Entries, func(e journal.Entry) bool { return e.Unknown })
	}, time.Minute, 20*time.Millisecond)
}

// records spells the sets of every zone that are not claims.
func (a *account) records() (out []string) {
	codec, err := claim.NewCodec(aesKey, false)
	require.NoError(a.t, err)
	for _, zone := range a.Zones() {
		for _, s := range a.Sets(zone.ID) {
			if !slices.ContainsFunc(sim.Values(s), func(value string) bool { _, is := codec.Parse(value); return is }) {
				out = append(out, zone.ID+" "+sim.Format(s))
			}
		}
	}
	return out
}

// wrote puts changes of the last minute in the journal, as b's sidecar would have.
func (a *account) wrote(entries ...journal.Entry) {
	storage, err := kube.Access{}.Journal(os.Getenv("EXTERNAL_DNS_JOURNAL"))
	require.NoError(a.t, err)
	j := journal.New(storage, journal.Options{})
	for batch := range slices.Chunk(entries, 500) {
		j.Begin(a.t.Context(), batch).Landed("C1")
	}
	require.NoError(a.t, j.Close(a.t.Context()))
}

// deleted returns the entries that say that A records of b's were deleted.
func (a *account) deleted(names ...string) (entries []journal.Entry) {
	for _, name := range names {
		s := record.Set{Key: record.Key{Name: name + ".example.com", Type: record.A}, TTL: 300, Values: []string{"192.0.2.1"}}
		entries = append(entries, journal.Entry{
			Time: time.Now().Add(-time.Minute), Zone: a.zone, Key: s.Key, Action: "delete", By: "sidecar", Old: &s,
			OldClaim: &journal.Claim{Owner: "b", Resource: "ingress/shop/" + name},
		})
	}
	return entries
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("app%04d", i))
	}
	return names
}

func ep(name, recordType, targets string, options ...string) *endpoint.Endpoint {
	return harness.Endpoint(strings.TrimPrefix(name+".example.com", "."), recordType, targets, append(options, "resource=ingress/shop/web")...)
}

func TestHistoryShowsEachChange(t *testing.T) {
	a := newAccount(t)
	require.Contains(t, a.run(exitFailed, "history"), "--journal=configmap:NAMESPACE/NAME")
	require.Contains(t, a.run(exitFailed, "history --journal=here"), "file:PATH")
	path := a.withJournal()
	require.Contains(t, a.run(exitFailed, "history"), path)

	b, _ := a.serve("b")
	a.settle(b, ep("app", "A", "192.0.2.1"), ep("other", "A", "192.0.2.1"))
	a.settle(b, ep("app", "A", "192.0.2.2"))
	a.run(exitOK, "pin app.example.com --yes")
	hostile := a.deleted("hostile")
	hostile[0].Object, hostile[0].Time = "ingress/\x1b[2J\u202e\tx", time.Now().Add(-48*time.Hour)
	a.wrote(hostile...)
	a.fromLaptop()
	a.Reset()

	table := a.run(exitOK, "history APP.example.com. --since=1d")
	require.Regexp(t, `Z +ZPUBLIC +app.example.com A +update +192.0.2.1 ttl=300 +192.0.2.2 ttl=300 +ingress/shop/web +sidecar +\S*C\w+ +\S`, table)
	require.Regexp(t, `pin +192.0.2.2 ttl=300 +\(only the claim changed\) +ingress/shop/web +pin `, table)
	require.NotContains(t, table, "other")
	require.Len(t, a.history("--since=1d").Changes, 5)
	require.Len(t, a.history("--since=3d").Changes, 6)
	require.Empty(t, a.history("--type=txt").Changes)
	for _, format := range []string{"table", "json"} {
		require.False(t, strings.ContainsAny(a.run(exitOK, "history --output="+format), "\x1b\u202e\t"))
	}
	require.Contains(t, a.run(exitFailed, "history --since=2"), "like 90m")
	require.Zero(t, a.Requests("", ""))
}
