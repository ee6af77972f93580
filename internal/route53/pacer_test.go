package route53

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestThrottlingSpacesOnlyBackgroundRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPacer(10, 100, func() float64 { return 0.5 })
		waited := func(priority Priority) time.Duration {
			began := time.Now()
			require.NoError(t, p.wait(t.Context(), priority, 0))
			return time.Since(began)
		}
		for range 12 {
			waited(Background)
			p.slowDown()
		}
		require.LessOrEqual(t, waited(Urgent), time.Second)
		waited(Background)
		require.Equal(t, longestGap, waited(Background))

		for range 30 {
			waited(Background)
			p.speedUp()
		}
		require.Zero(t, waited(Background), "successes did not end the spacing")
	})
}
