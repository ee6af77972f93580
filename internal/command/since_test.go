package command

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)

func TestSinceIsReadAsPeopleTypeIt(t *testing.T) {
	for text, ago := range map[string]time.Duration{
		"90m": 90 * time.Minute, "1h30m": 90 * time.Minute, "1.5H": 90 * time.Minute, "30s": 30 * time.Second, " 2d ": 2 * day, "1d 12h": 36 * time.Hour,
		"2 days": 2 * day, "10 mins ago": 10 * time.Minute, "1w": 7 * day, "2026-01-10T11:00:00Z": time.Hour, "2026-01-10t12:00:00+02:00": 2 * time.Hour,
		"99999999999999999999d": 36500 * day,
	} {
		since, err := ParseSince(text, noon)
		require.NoError(t, err, text)
		require.Equal(t, ago, noon.Sub(since), text)
	}
	for _, text := range []string{"", "2", "-1h", "h", "1h30", "5ms", "1 month", "1,5h", "yesterday", "2026-01-10"} {
		_, err := ParseSince(text, noon)
		require.ErrorContains(t, err, "like 90m, 2h or 2d", text)
	}
	for _, text := range []string{"0s", "2026-01-10T13:00:00Z"} {
		_, err := ParseSince(text, noon)
		require.ErrorContains(t, err, "not in the past", text)
	}
}
