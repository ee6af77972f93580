package simulation

// This file ends a run with a mass delete amid routine changes, and with the undo that status suggests for it.

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

const (
	notSuggested offence = "reversible: no undo suggested"
	notUndone    offence = "reversible: incident not undone"
	overdone     offence = "reversible: undo changed another name"
)

// Of the incident's wishes, the first are changed on purpose, and the rest are lost.
const bystanders, victims = 3, 11

func (f fleet) drawIncident() {
	if !f.clusters[0].journal {
		return
	}
	for i := range bystanders + victims {
		w := f.drawWish(fmt.Sprintf("n%d.%s", i, pick(f.generator, domain, childDomain)))
		w.protect = false
		f.incident = append(f.incident, w)
	}
}

var suggestedUndo = regexp.MustCompile("`webhook undo ([^`]*)`")

func (w *world) undoAnIncident() {
	if len(w.incident) == 0 || len(w.violations) > 0 || len(w.clusters) == 0 || !w.clusters[0].journal {
		return
	}
	c := w.members[w.clusters[0].name]
	var lost []string
	wishFor := func(what wish) { w.do(step{cluster: c.name, do: doWish, wish: what}) }
	for _, what := range w.incident {
		wishFor(what)
	}
	time.Sleep(time.Hour) // so that the run's own deletes are no longer recent
	w.pause()
	w.rounds(3)
	before := w.answers()

	moved, replaced, hidden := w.incident[0], w.incident[1], w.incident[2]
	moved.value = moved.value%3 + 1
	replaced.kind = map[bool]string{true: "A", false: "CNAME"}[replaced.kind == "CNAME"]
	hidden.onlyZone = w.zonesOf(hidden)[len(w.zonesOf(hidden))-1]
	for _, what := range []wish{moved, replaced, hidden} {
		wishFor(what)
	}
	for _, what := range w.incident[bystanders:] {
		wishFor(wish{name: what.name})
		lost = append(lost, what.name)
	}
	for range 3 {
		w.rounds(2)
		w.mu.Lock()
		w.approveByCommand(c, true, append(slices.Clip(lost), hidden.name)...)
		w.mu.Unlock()
		w.rounds(2)
		time.Sleep(c.grace)
	}
	after := w.answers()
	if len(w.violations) > 0 || slices.ContainsFunc(lost, func(name string) bool { return after[name] != "" || before[name] == "" }) {
		return // they share a hold with what the run left, or never were written
	}

	var flags []string
	for _, p := range c.running.sidecar.Provider.Dump(status.DumpFilter{Summary: true}).Problems {
		flags = append(flags, suggestedUndo.FindStringSubmatch(p.Reason)...)
	}
	if flags != nil {
		w.operate(c.name, command{verb: "undo", name: everyName, from: flags[1]})
		w.rounds(2)
	}
	end := w.answers()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.counts.accidents.incidents++; flags == nil {
		w.blame(c.running, notSuggested, "%d names were deleted", len(lost))
		return
	}
	all := maps.Clone(before)
	maps.Copy(all, end)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if touched := slices.Contains(lost, name); touched && end[name] != before[name] {
			w.blame(c.running, notUndone, "%s was %q, and is %q", name, before[name], end[name])
		} else if !touched && end[name] != after[name] {
			w.blame(c.running, overdone, "%s was %q, and is %q", name, after[name], end[name])
		}
	}
}

func (w *world) rounds(n int) {
	for range n {
		w.round()
	}
}

// answers spells the records of each name, in every zone.
func (w *world) answers() map[string]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	answers := map[string]string{}
	for _, zone := range slices.Sorted(maps.Keys(w.history)) {
		z := w.now(zone)
		for _, k := range sortedKeys(z.records) {
			answers[k.name] += zone + " " + z.content(k) + "; "
		}
	}
	return answers
}
