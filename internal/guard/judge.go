// Package guard holds back deletes until an operator approves them. It has no I/O and no clock.
//
// [Judge] is the rule: our records, a sync's deletes with their reasons, and the recent past go in, and
// what is held, and why, comes out. [State] carries that past and the holds from one sync to the next.
package guard

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// Limits says how much may be deleted.
type Limits struct {
	// Deletes are held if they take more than Names names, and more than Percent of ours.
	Names, Percent int
	// Window, if not 0, also applies both to what we have lost in that time, net.
	Window time.Duration
	// ByZone and ByNamespace also apply them to each zone or namespace alone.
	ByZone, ByNamespace bool
}

// IsOff reports whether no new hold begins.
func (l Limits) IsOff() bool { return l.Percent >= 100 }

func (l Limits) arePassed(lost, of int) bool { return lost > l.Names && lost*100 > of*l.Percent }

// fewestInAll is the number of names from which the loss of all is suspect.
const fewestInAll = 3

// Record is one of ours, and its object, written like ingress/shop/web.
type Record struct {
	record.Place
	Object string
}

// anywhere is the same for the copies of a record in every zone. Those of a split horizon differ in their object.
func (r Record) anywhere() Record { return Record{r.In(""), r.Object} }

// Reason is what a record's object says of its delete.
type Reason uint8

// The reasons.
const (
	// Unknown: there is no object to ask, or it does not spell out the host.
	Unknown Reason = iota
	// Given: the object has gone or changed, or gives another record at the name.
	Given
	// Lacking: the object still names the host, and nothing says that the record should go.
	Lacking
	// Awaited: Kubernetes has not answered yet.
	Awaited
	// Replaced: a wanted record takes its place, so nothing is lost.
	Replaced
)

// Delete is the delete of a record from one zone.
type Delete struct {
	Record
	Reason Reason
	// Stamps has the ids of the holds that its claims carry.
	Stamps []string
	// Edit, if not empty, stands for a value that someone else has given the record, and Revision
	// for the claim that it was found under. An approval is for that value alone.
	Edit, Revision string
	// Uncounted is set if the record is none of [Sync.Ours], so that only a stamp or an edit can hold it.
	Uncounted bool
}

// Sync is what one sync of the controller asks for.
type Sync struct {
	Now time.Time
	// Ours yields the records that could be deleted. It is walked only if that can change the verdict.
	Ours    iter.Seq[Record]
	Deletes []Delete
	// Added has the records that the sync gives us.
	Added []Record
}

// Ground is why a delete is held. Those with the same ground share a hold.
type Ground struct {
	// OfObject is set if the hold ends once the object gives a reason.
	OfObject bool
	Text     string
}

var stillNamed = Ground{OfObject: true, Text: "its object still names it, so the object has lost its address, " +
	"or a filter of the controller hides it; the hold ends once it is wanted again, " +
	"or the object goes or drops the name"}

// Judge returns the deletes that must wait for approval. It is given no record that is held already.
// A record is held in all the zones that it is to leave, or in none, so the result names no zone.
func Judge(l Limits, s Sync, past Past) map[Record]Ground {
	held := map[Record]Ground{}
	if l.IsOff() {
		return held
	}
	passed, losesAll := l.measure(s, past)
	for _, d := range s.Deletes {
		if d.Reason == Lacking {
			held[d.anywhere()] = stillNamed
		}
	}
	hold := func(d Delete, text string) {
		if _, has := held[d.anywhere()]; !has && text != "" && d.Reason != Replaced {
			held[d.anywhere()] = Ground{Text: text}
		}
	}
	for _, d := range s.Deletes {
		for scope := range l.scopes(d.Record) {
			hold(d, passed[scope])
		}
		if d.Reason == Unknown {
			hold(d, losesAll)
		}
	}
	return held
}

// measure says, of each scope in which a threshold is passed, how. It also says so if every name goes.
func (l Limits) measure(s Sync, past Past) (passed map[scope]string, losesAll string) {
	lost := l.newCensus()
	for _, d := range s.Deletes {
		if d.Reason != Replaced {
			lost.add(d.Record)
		}
	}
	if lost.names[all] == 0 {
		return nil, ""
	}
	for _, r := range past.justHeld {
		lost.add(r)
	}
	mayLoseAll := lost.names[all] >= fewestInAll &&
		slices.ContainsFunc(s.Deletes, func(d Delete) bool { return d.Reason == Unknown })
	if !mayLoseAll && lost.names[all]+len(past.events) <= l.Names && len(past.peaks) == 0 {
		return nil, ""
	}

	ours := l.newCensus()
	for r := range s.Ours {
		ours.add(r)
	}
	for _, d := range s.Deletes {
		ours.add(d.Record)
	}
	for _, r := range past.justHeld {
		ours.add(r)
	}
	left := ours.clone()
	for _, d := range s.Deletes {
		left.remove(d.Place)
	}
	for _, r := range past.justHeld {
		left.remove(r.Place)
	}
	if mayLoseAll && left.names[all] == 0 && lost.names[all] == ours.names[all] {
		losesAll = fmt.Sprintf("one sync would delete all of our %d names, and no object says why", lost.names[all])
	}
	for _, r := range s.Added {
		left.add(r)
	}

	passed = map[scope]string{}
	for in, n := range lost.names {
		if l.arePassed(n, ours.names[in]) {
			passed[in] = fmt.Sprintf("one sync would delete %d of our %d names%s", n, ours.names[in], in.where())
		}
	}
	if l.Window == 0 {
		return passed, losesAll
	}
	for in, peak := range past.highest(ours) {
		if passed[in] == "" && l.arePassed(peak-left.names[in], peak) {
			passed[in] = fmt.Sprintf("our names%s would shrink from %d to %d within %s",
				in.where(), peak, left.names[in], l.Window)
		}
	}
	return passed, losesAll
}
