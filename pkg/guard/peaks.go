package guard

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/record"
)

const (
	// A peak lasts until the next of so many steps in a window, so steady churn stores it that often at most.
	stepsInWindow = 8
	// storedPeaks is how many fit in one batch beside those that they replace. The highest are stored.
	storedPeaks = 130
)

// peak is how many names a scope had before a delete, and until when that counts.
type peak struct {
	scope Scope
	names int
	until time.Time
}

// peaks keeps, for each scope, the peaks that no higher one outlasts.
type peaks struct {
	window  time.Duration
	byScope map[Scope][]peak
	// accepted has the holds whose approval has ended the peaks of a scope, and ended the latest of those peaks.
	accepted map[[2]string]bool
	ended    map[Scope]time.Time
}

func newPeaks(window time.Duration) peaks {
	return peaks{window: window, byScope: map[Scope][]peak{}, accepted: map[[2]string]bool{}, ended: map[Scope]time.Time{}}
}

func (p *peaks) until(now time.Time) time.Time {
	step := max(time.Second, (p.window / stepsInWindow).Truncate(time.Second))
	return now.Add(p.window + step - 1).Truncate(step)
}

func (p *peaks) note(scope Scope, names int, now time.Time) {
	p.add(peak{scope, names, p.until(now)}, now)
}

func (p *peaks) add(next peak, now time.Time) {
	covers := func(a, b peak) bool { return a.names >= b.names && !a.until.Before(b.until) }
	known := p.byScope[next.scope]
	if p.window > 0 && next.until.After(now) && !slices.ContainsFunc(known, func(k peak) bool { return covers(k, next) }) {
		p.byScope[next.scope] = append(slices.DeleteFunc(known, func(k peak) bool { return covers(next, k) || !k.until.After(now) }), next)
	}
}

// of returns the most names that a scope has had within the window.
func (p *peaks) of(scope Scope, now time.Time) (names int) {
	for _, k := range p.byScope[scope] {
		if k.until.After(now) {
			names = max(names, k.names)
		}
	}
	return names
}

// accept starts the window anew where an approved hold deletes: its operator has accepted the smaller size.
func (p *peaks) accept(hold string, scopes []Scope, now time.Time) {
	for _, scope := range scopes {
		if key := [2]string{hold, string(scope)}; p.window > 0 && !p.accepted[key] {
			p.accepted[key], p.ended[scope] = true, p.until(now)
			delete(p.byScope, scope)
		}
	}
}

var storedPeak = regexp.MustCompile(`^names=(\d{1,9}) until=(\S+) in=([\w .-]{1,80})$`)

// merge takes in stored values. One that outlasts the window was stored under a longer one, and does not count.
func (p *peaks) merge(values []string, now time.Time) {
	for _, value := range values {
		parts, _ := record.Unquote(value)
		m := storedPeak.FindStringSubmatch(strings.Join(parts, ""))
		if m == nil {
			continue
		}
		names, _ := strconv.Atoi(m[1])
		until, err := time.Parse(time.RFC3339, m[2])
		if scope := Scope(m[3]); err == nil && until.After(p.ended[scope]) && !until.After(p.until(now.Add(clockSkew))) {
			p.add(peak{scope, names, until}, now)
		}
	}
}

// clockSkew is how far the clock of the pod before may have been ahead.
const clockSkew = time.Minute

// values spells the peaks that still count as the values of a TXT set, sorted.
func (p *peaks) values(now time.Time) (values []string) {
	maps.DeleteFunc(p.byScope, func(scope Scope, _ []peak) bool { return p.of(scope, now) == 0 })
	all := slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(p.byScope))...), func(k peak) bool { return !k.until.After(now) })
	slices.SortFunc(all, func(a, b peak) int { return cmp.Or(b.names-a.names, cmp.Compare(a.scope, b.scope)) })
	for _, k := range all[:min(len(all), storedPeaks)] {
		values = append(values, record.Quote(fmt.Sprintf("names=%d until=%s in=%s", k.names, k.until.UTC().Format(time.RFC3339), k.scope)))
	}
	slices.Sort(values)
	return values
}
