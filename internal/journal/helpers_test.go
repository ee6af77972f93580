package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// deletes returns an entry for each name.
func deletes(names ...string) []Entry {
	var entries []Entry
	for _, name := range names {
		key := record.Key{Name: name, Type: record.A}
		entries = append(entries, Entry{Time: epoch, Zone: "Z1", Key: key, Action: "delete", By: "sidecar",
			Old: &record.Set{Key: key, TTL: 300, Values: []string{"192.0.2.1"}}})
	}
	return entries
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func start(t testing.TB, s Storage) *Journal {
	j := New(s, Options{Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = j.Close(context.Background()) })
	return j
}

// land stores each batch as landed, through a journal of its own.
func land(t testing.TB, s Storage, batches ...[]Entry) {
	t.Helper()
	j := start(t, s)
	for _, entries := range batches {
		j.Begin(t.Context(), entries).Landed("C1")
	}
	require.NoError(t, j.Close(t.Context()))
}

func read(t testing.TB, s Storage) History {
	t.Helper()
	h, err := Read(t.Context(), s)
	require.NoError(t, err)
	return h
}

// names lists the entries, with a question mark on those that are unknown.
func names(h History) []string {
	names := []string{}
	for _, e := range h.Entries {
		if e.Unknown {
			e.Name += "?"
		}
		names = append(names, e.Name)
	}
	return names
}

func holding(data []byte) Storage { return &memory{data: data, exists: true} }

func bytesOf(t testing.TB, s Storage) []byte {
	t.Helper()
	data, err := s.Load(t.Context())
	require.NoError(t, err)
	return data
}

type fault int

const (
	well fault = iota
	refusing
	hanging
	losingAnswers // the update is made, and reported as failed
)

var errDown = errors.New("the storage is down")

// faulty is a storage whose updates and checks can be made to fail.
type faulty struct {
	Storage
	mu    sync.Mutex
	fault fault
	calls int
}

func (f *faulty) set(to fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = to
}

func (f *faulty) called() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

func (f *faulty) call(ctx context.Context, do func() error) error {
	f.mu.Lock()
	f.calls++
	fault := f.fault
	f.mu.Unlock()
	switch fault {
	case well:
		return do()
	case hanging:
		<-ctx.Done()
	case losingAnswers:
		_ = do()
	}
	return errDown
}

func (f *faulty) Update(ctx context.Context, edit func([]byte) ([]byte, error)) error {
	return f.call(ctx, func() error { return f.Storage.Update(ctx, edit) })
}

func (f *faulty) Check(ctx context.Context) error {
	return f.call(ctx, func() error { return f.Storage.Check(ctx) })
}

func gaps(h History, why Lack) []Gap {
	return slices.DeleteFunc(slices.Clone(h.Gaps), func(g Gap) bool { return g.Why != why })
}
