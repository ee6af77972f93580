package provider

import (
	"log/slog"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/metrics"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
)

func withoutZones() *Provider {
	log, m := slog.New(slog.DiscardHandler), metrics.New()
	return New(Options{Store: consistency.New(consistency.Options{Log: log, Metrics: m}), Random: rand.Float64, Log: log, Metrics: m})
}

// behindWriter calls f while write waits for the store's lock, and so keeps every new reader out.
func behindWriter(store *consistency.Store, write, f func()) {
	written := make(chan struct{})
	store.Read(func(consistency.Snapshot) {
		go func() {
			defer close(written)
			write()
		}()
		for store.TryRead(func(consistency.Snapshot) {}) {
			runtime.Gosched()
		}
		f()
	})
	<-written
}

// If Ready waits, this test never ends.
func TestReadyRepeatsItsAnswerWhileTheStoreIsLocked(t *testing.T) {
	p := withoutZones()
	before := p.Ready()
	require.ErrorContains(t, before, "not been listed yet")
	behindWriter(p.opts.Store, func() { p.opts.Store.Hint("Z1") }, func() { require.Same(t, before, p.Ready()) })
}
