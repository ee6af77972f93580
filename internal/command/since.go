package command

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
)

var (
	durationPart = regexp.MustCompile(`(\d+(?:\.\d+)?|\.\d+) *([a-z]+)[ ,]*`)
	units        = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute,
		"min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
	}
)

const day = 24 * time.Hour

// ParseSince reads --since: how long ago, like 90m or 2d, or a time as the history command prints it.
func ParseSince(text string, now time.Time) (time.Time, error) {
	since, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(text)))
	if err != nil {
		ago, ok := parseDuration(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), " ago"))
		if !ok {
			return time.Time{}, fmt.Errorf("--since is %q; give a length of time like 90m, 2h or 2d, or a time like %s",
				text, display.TimeText(now))
		}
		since = now.Add(-ago)
	}
	if !since.Before(now) {
		return time.Time{}, fmt.Errorf("--since is %q, which is not in the past; it is now %s",
			text, display.TimeText(now))
	}
	return since, nil
}

func parseDuration(text string) (time.Duration, bool) {
	const longest = 100 * 365 * day
	var sum float64
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		word := part[2]
		if len(word) > len("ms") {
			word = strings.TrimSuffix(word, "s")
		}
		n, err := strconv.ParseFloat(part[1], 64)
		if err != nil || units[word] == 0 {
			return 0, false
		}
		sum += n * float64(units[word])
	}
	return time.Duration(min(sum, float64(longest))), text != "" && durationPart.ReplaceAllString(text, "") == ""
}
