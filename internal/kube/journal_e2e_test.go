//go:build e2e

package kube

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/kubetest"
)

func TestJournalOnARealAPIServer(t *testing.T) {
	cluster := kubetest.Start(t)
	cluster.Namespace(t, "dns")
	admin := cluster.AdminKubeconfig(t)
	storage := func(t *testing.T, kubeconfig, name string) journal.Storage {
		s, err := Access{Kubeconfig: kubeconfig}.Journal(journal.Location{Namespace: "dns", Name: name}.String())
		require.NoError(t, err)
		return s
	}
	open := func(t *testing.T, s journal.Storage) *journal.Journal {
		j := journal.New(s, journal.Options{Log: slog.New(slog.DiscardHandler)})
		t.Cleanup(func() { _ = j.Close(context.Background()) })
		return j
	}
	stored := func(t *testing.T, name string) *corev1.ConfigMap {
		m := new(corev1.ConfigMap)
		require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: "dns", Name: name}, m))
		return m
	}
	put := func(t *testing.T, s journal.Storage, data []byte) error {
		return s.Update(t.Context(), func(old []byte) ([]byte, error) { return append(old, data...), nil })
	}
	entry := func(name string) []journal.Entry { return []journal.Entry{{Key: record.Key{Name: name}}} }
	names := func(t *testing.T, s journal.Storage) (names []string) {
		h, err := journal.Read(t.Context(), s)
		require.NoError(t, err)
		for _, e := range h.Entries {
			assert.False(t, e.Unknown, e.Name)
			names = append(names, e.Name)
		}
		return names
	}

	t.Run("writers at once, from its creation on, lose nothing", func(t *testing.T) {
		var want []string
		var writers sync.WaitGroup
		for writer := range 3 {
			j := open(t, storage(t, admin, "shared"))
			var mine []string
			for i := range 10 {
				mine = append(mine, fmt.Sprint(writer, "-", i))
			}
			want = append(want, mine...)
			writers.Go(func() {
				for _, name := range mine {
					j.Begin(t.Context(), entry(name)).Landed("C1")
				}
				assert.NoError(t, j.Close(t.Context()))
			})
		}
		writers.Wait()
		assert.ElementsMatch(t, want, names(t, storage(t, admin, "shared")))
	})

	t.Run("a check creates it, and then writes nothing", func(t *testing.T) {
		s := storage(t, admin, "checked")
		_, err := s.Load(t.Context())
		require.ErrorIs(t, err, journal.ErrNotExist)
		require.NoError(t, s.Check(t.Context()))
		before := stored(t, "checked")
		require.NoError(t, s.Check(t.Context()))
		assert.Equal(t, before, stored(t, "checked"))
		assert.Empty(t, before.BinaryData)
	})

	t.Run("its capacity fits, beside what others put there", func(t *testing.T) {
		cluster.Apply(t, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: dns, name: full, labels: {a: b}}, data: {note: hello}}")
		s := storage(t, admin, "full")
		require.NoError(t, put(t, s, make([]byte, s.Capacity())))
		m := stored(t, "full")
		assert.Len(t, m.BinaryData[journalKey], s.Capacity())
		assert.Equal(t, map[string]string{"a": "b"}, m.Labels)
		assert.Equal(t, map[string]string{"note": "hello"}, m.Data)
		assert.ErrorContains(t, put(t, s, make([]byte, 2<<10)), "a ConfigMap of its own")
	})

	t.Run("it is made again after a deletion", func(t *testing.T) {
		s := storage(t, admin, "deleted")
		require.NoError(t, put(t, s, []byte("old")))
		require.NoError(t, cluster.Client.Delete(t.Context(), stored(t, "deleted")))
		require.NoError(t, put(t, s, []byte("new")))
		assert.Equal(t, "new", string(stored(t, "deleted").BinaryData[journalKey]))
	})

	t.Run("an immutable one fails the check", func(t *testing.T) {
		m := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "dns", Name: "immutable"}, Immutable: new(true)}
		require.NoError(t, cluster.Client.Create(t.Context(), m))
		assert.ErrorContains(t, storage(t, admin, "immutable").Check(t.Context()), "immutable; delete it")
	})

	t.Run("entries wait for the right to update", func(t *testing.T) {
		require.NoError(t, storage(t, admin, "later").Check(t.Context()))
		account := cluster.ServiceAccount(t, "dns", "reader")
		cluster.Grant(t, account, "dns", "", "configmaps", "get")
		s := storage(t, account.Kubeconfig, "later")
		j := open(t, s)
		require.ErrorContains(t, j.Check(t.Context()), "resourceNames: [later]")
		j.Begin(t.Context(), entry("a")).Landed("C1")
		require.Empty(t, names(t, s))

		cluster.Grant(t, account, "dns", "", "configmaps", "update")
		require.Eventually(t, func() bool { return j.Err() == nil }, patience, tick)
		assert.Equal(t, []string{"a"}, names(t, s))
	})
}
