//go:build e2e

package kube

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

var churnFor = flag.Duration("churn", 0, "how long TestWhatAFullJournalCostsEtcd writes")

// It writes batches as fast as the journal lets it:
//
//	go test -tags e2e ./internal/kube -v -timeout 0 -run CostsEtcd -churn=1h
func TestWhatAFullJournalCostsEtcd(t *testing.T) {
	if *churnFor == 0 {
		t.Skip("-churn runs this")
	}
	cluster := kubetest.Start(t)
	cluster.Namespace(t, "dns")
	storage, err := Access{Kubeconfig: cluster.AdminKubeconfig(t)}.Journal(journal.Location{Namespace: "dns", Name: "journal"}.String())
	require.NoError(t, err)
	j := journal.New(storage, journal.Options{})
	write := func(n int) {
		entries := make([]journal.Entry, n)
		for i := range entries {
			old := &record.Set{Key: record.Key{Name: "app.example.com", Type: record.TXT}}
			for range 20 {
				old.Values = append(old.Values, fmt.Sprint(rand.Uint64()))
			}
			entries[i] = journal.Entry{Key: old.Key, Action: "delete", By: journal.BySidecar, Old: old}
		}
		j.Begin(t.Context(), entries).Landed("C1")
		require.NoError(t, j.Err())
	}
	mib := func(metric string) (n float64) {
		answer, err := http.Get(cluster.EtcdURL() + "/metrics")
		require.NoError(t, err)
		defer answer.Body.Close()
		text, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		_, rest, _ := strings.Cut(string(text), "\n"+metric+" ")
		_, err = fmt.Sscan(rest, &n)
		require.NoError(t, err, metric)
		return n / (1 << 20)
	}
	for range 12 {
		write(500)
	}
	const put, size = "etcd_debugging_mvcc_total_put_size_in_bytes", "etcd_mvcc_db_total_size_in_bytes"
	before, largest, batches := mib(put), 0.0, 0
	for end := time.Now().Add(*churnFor); time.Now().Before(end); batches++ {
		write(1)
		largest = max(largest, mib(size))
		time.Sleep(time.Second)
	}
	data, err := storage.Load(t.Context())
	require.NoError(t, err)
	t.Logf("a journal of %d KiB: %d batches wrote %.0f MiB in %s, and etcd's database grew to %.0f MiB",
		len(data)>>10, batches, mib(put)-before, *churnFor, largest)
	require.NoError(t, j.Close(t.Context()))
	require.Less(t, largest, 2048.0/8, "of the default quota")
}
