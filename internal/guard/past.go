package guard

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Past is what has happened to our records within the window.
type Past struct {
	// events has the oldest first.
	events []event
	// justHeld has records that an earlier process held at an unknown time. It may have been killed
	// before it had stamped the rest of that sync's deletes, so they count as part of the next one.
	justHeld []Record
	peaks    []peak
}

// event says that a record came, or else that it went or was held.
type event struct {
	Record
	at   time.Time
	came bool
}

// note adds events. A record that came before any went can never matter.
func (p *Past) note(at time.Time, came bool, records ...Record) {
	if came && len(p.events) == 0 {
		return
	}
	for _, r := range records {
		p.events = append(p.events, event{r, at, came})
	}
}

// noteWent keeps one event for a delete that fails, and so is asked again and again.
func (p *Past) noteWent(at time.Time, records []Record) {
	if len(records) == 0 {
		return
	}
	again := map[record.Place]bool{}
	for _, r := range records {
		again[r.Place] = true
	}
	for _, e := range p.events {
		if e.came {
			delete(again, e.Place)
		}
	}
	p.events = slices.DeleteFunc(p.events, func(e event) bool { return again[e.Place] })
	p.note(at, false, records...)
}

// forget drops what no longer counts.
func (p *Past) forget(now time.Time, window time.Duration) {
	first := slices.IndexFunc(p.events, func(e event) bool { return !e.came && now.Sub(e.at) < window })
	if first < 0 {
		p.events = nil
	} else {
		p.events = p.events[first:]
	}
	p.peaks = slices.DeleteFunc(p.peaks, func(k peak) bool { return !k.counts(now, window) })
}

// highest returns the most names that each scope has had. It uses up the census of the present, by walking it back.
func (p Past) highest(ours census) map[scope]int {
	most := maps.Clone(ours.names)
	for _, e := range slices.Backward(p.events) {
		if e.came {
			ours.remove(e.Place)
			continue
		}
		ours.add(e.Record)
		for in := range ours.limits.scopes(e.Record) {
			most[in] = max(most[in], ours.names[in])
		}
	}
	for _, k := range p.peaks {
		most[k.scope] = max(most[k.scope], k.names)
	}
	return most
}

// peak is a value of the TXT set in which version 0.2 kept how many names a scope had.
type peak struct {
	scope
	names int
	until time.Time
}

var storedPeak = regexp.MustCompile(`^names=(\d{1,9}) until=(\S+) in=(?:all|(zone|namespace) ([\w.-]{1,70}))$`)

func parsePeak(value string) (peak, bool) {
	parts, _ := record.Unquote(value)
	m := storedPeak.FindStringSubmatch(strings.Join(parts, ""))
	if m == nil {
		return peak{}, false
	}
	names, _ := strconv.Atoi(m[1]) // the pattern has checked it
	until, err := time.Parse(time.RFC3339, m[2])
	return peak{scope{m[3], m[4]}, names, until}, err == nil
}

// counts allows for an end that was rounded up by an eighth of the window, by a clock that was a minute ahead.
// A peak that ends later was stored under a longer window.
func (k peak) counts(now time.Time, window time.Duration) bool {
	return window > 0 && k.until.After(now) && k.until.Sub(now) <= window+window/8+time.Minute
}
