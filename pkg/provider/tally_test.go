package provider

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A task that a later sync has taken on goes on deciding, under the store's lock, while its first apply ends.
func TestAnApplyEndsWithoutBlockingADecision(t *testing.T) {
	p := withoutZones()
	apply, free := &tally{Provider: p}, false
	apply.surprise("Z1")
	behindWriter(p.opts.Store, func() { apply.close(true) }, func() {
		if free = apply.mu.TryLock(); free {
			apply.mu.Unlock()
		}
	})
	require.True(t, free, "a decision that meets a surprise would wait for ever")
}
