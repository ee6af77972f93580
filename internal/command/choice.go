package command

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/survey"
)

// Choice says which of a journal's entries are meant. What is empty leaves none out.
type Choice struct {
	survey.Selection
	Since time.Time
	// Objects has globs, in which * spans slashes too. Changes has Route 53's ids.
	Objects, Changes, Actions []string
}

// criterion is one of the flags that choose.
type criterion struct {
	flag   string
	values []string
	// of returns what an entry has, in the way that a user would give it.
	of      func(journal.Entry) string
	matches func(value, has string) bool
}

func (c Choice) criteria() []criterion {
	return []criterion{
		{"object", c.Objects, func(e journal.Entry) string { return e.Object }, matchesObject},
		{"change", c.Changes, func(e journal.Entry) string { return e.ChangeID }, matchesChange},
		{"action", c.Actions, actionOf, matchesWord},
	}
}

func matchesWord(value, has string) bool {
	return has != "" && strings.EqualFold(strings.TrimSpace(value), has)
}

func matchesChange(value, has string) bool {
	return matchesWord(value[strings.LastIndex(value, "/")+1:], has)
}

func matchesObject(glob, has string) bool {
	flat := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", "\x00") }
	ok, _ := path.Match(flat(strings.TrimSpace(glob)), flat(has)) // a malformed one matches nothing, which is reported
	return ok && has != ""
}

// actionOf gives a command's change that command's name. A delete after which the name goes on answering is an update.
func actionOf(e journal.Entry) string {
	switch {
	case e.By != journal.BySidecar:
		return e.By
	case plan.IsSuperseded(e.Reason):
		return string(plan.Update)
	}
	return e.Action
}

// matcher returns the test of all but the time and the selection.
func (c Choice) matcher() func(journal.Entry) bool {
	criteria := c.criteria()
	return func(e journal.Entry) bool {
		return !slices.ContainsFunc(criteria, func(k criterion) bool {
			return len(k.values) > 0 && !slices.ContainsFunc(k.values, func(v string) bool { return k.matches(v, k.of(e)) })
		})
	}
}

type zonedName struct{ zone, name string }

// inTime says which entries are since the time. After a name's first, all of its are, though a clock may have stepped back.
func (c Choice) inTime(entries []journal.Entry) []bool {
	timely, begun := make([]bool, len(entries)), map[zonedName]bool{}
	for i, e := range entries {
		if at := (zonedName{e.Zone, e.Name}); begun[at] || !e.Time.Before(c.Since) {
			timely[i], begun[at] = true, true
		}
	}
	return timely
}

// check takes a value that matches no entry for a mistake, in the value or in the time.
func (c Choice) check(entries []journal.Entry) error {
	timely := c.inTime(entries)
	for _, k := range c.criteria() {
		for _, value := range k.values {
			what := fmt.Sprintf("--%s=%s", k.flag, display.Quote(display.Clip(value)))
			last := lastIndex(entries, func(e journal.Entry) bool { return k.matches(value, k.of(e)) })
			switch {
			case last < 0:
				return fmt.Errorf("%s matches no change in the journal, which has %s", what, k.examples(entries))
			case !timely[last]:
				return c.tooOld(what, entries[last])
			}
		}
	}
	return nil
}

func (c Choice) tooOld(what string, last journal.Entry) error {
	return fmt.Errorf("%s matches no change since %s, and its last was at %s; give a longer --since",
		what, display.TimeText(c.Since), display.TimeText(last.Time))
}

func lastIndex(entries []journal.Entry, test func(journal.Entry) bool) int {
	for i, e := range slices.Backward(entries) {
		if test(e) {
			return i
		}
	}
	return -1
}

// examples lists what the newest entries have.
func (k criterion) examples(entries []journal.Entry) string {
	var found []string
	for _, e := range slices.Backward(entries) {
		switch has := display.Quote(display.Clip(k.of(e))); {
		case k.of(e) == "" || slices.Contains(found, has):
		case len(found) == display.Few:
			return strings.Join(found, ", ") + " and older ones; the history command lists them"
		default:
			found = append(found, has)
		}
	}
	return cmp.Or(strings.Join(found, ", "), "no "+k.flag+" at all")
}
