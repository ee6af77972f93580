package simulation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// offence is a way to break a rule. It starts with the rule's name.
type offence string

const (
	unclaimed   offence = "paired: written without its claim"
	stripped    offence = "paired: left without a claim"
	leftBehind  offence = "paired: claim left without a record"
	unswapped   offence = "fenced: claim not swapped"
	reused      offence = "fenced: revision not fresh"
	stolen      offence = "no-theft: foreign record taken"
	seized      offence = "no-theft: unowned record taken"
	givenAway   offence = "no-theft: record given to another"
	premature   offence = "no-theft: deleted too soon"
	forgotten   offence = "convergent: own write not listed"
	restless    offence = "convergent: still writing"
	unreported  offence = "convergent: wrong and not reported"
	unexplained offence = "convergent: wrong for no good cause"
	lost        offence = "convergent: own record left unowned"
	fatal       offence = "isolated: answer kills the controller"
)

type violation struct {
	offence
	detail string
}

func (v violation) String() string { return string(v.offence) + ": " + v.detail }

// blame records a violation by a sidecar, and only counts one by the in-tree provider. The caller holds the lock.
func (w *world) blame(p *process, o offence, format string, args ...any) {
	if p.inTree {
		w.counts.inTree = tally(w.counts.inTree, o)
		w.say("in-tree %s: %s", o, fmt.Sprintf(format, args...))
		return
	}
	v := violation{o, p.actor + ": " + fmt.Sprintf(format, args...)}
	w.violations = append(w.violations, v)
	w.say("VIOLATION %s", v)
}

// verdict is the judging of one applied batch.
type verdict struct {
	*world
	*send
	before, after *state
	parent        *state
	deleted       map[key]bool // the sets of which the batch has a DELETE
	put           map[key]bool // and a CREATE or an UPSERT
}

// checkBatch judges a batch by rules 1 to 3.
func (w *world) checkBatch(b sim.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.say("%s", b)
	if b.Err != nil {
		w.counts.rejected++
		_, considered := errors.AsType[*types.InvalidChangeBatch](b.Err)
		if number, err := strconv.Atoi(b.Comment); err == nil && considered && every(b.Changes, func(c types.Change) bool { return c.Action == "DELETE" }) {
			s := w.sends[number]
			s.met, s.probed[b.ZoneID] = w.now(b.ZoneID), s
			for _, c := range b.Changes {
				if k := keyOf(*c.ResourceRecordSet); s.met.records[k] == (record{}) {
					s.foundAbsent[probed{b.ZoneID, k}] = s
				}
			}
		}
		return
	}
	v := verdict{world: w, before: w.now(b.ZoneID), after: stateOf(b.ZoneID, b.After, w.naming), parent: w.now(public), deleted: map[key]bool{}, put: map[key]bool{}}
	w.history[b.ZoneID] = append(w.history[b.ZoneID], v.after)
	for _, c := range b.Changes {
		if k := keyOf(*c.ResourceRecordSet); c.Action == "DELETE" {
			v.deleted[k] = true
		} else {
			v.put[k] = true
		}
	}
	if number, err := strconv.Atoi(b.Comment); err == nil {
		v.send = w.sends[number]
		if v.left = v.after; v.command != nil {
			v.judgeCommand()
		} else {
			v.judge()
		}
	} else {
		w.counts.handEdits++
	}
	v.noteDisturbances()
	w.reviewGuesses(v)
}

func (v verdict) judge() {
	v.counts.batches++
	if seen := v.seen(v.before.zone); len(seen) > 0 && seen[len(seen)-1] != v.before {
		v.counts.raced++
	}
	records := maps.Clone(v.before.records)
	maps.Copy(records, v.after.records)
	for _, k := range sortedKeys(records) {
		v.judgeUnderParents(k)
	}
	for _, at := range sortedKeys(v.after.claims) {
		for _, c := range v.after.claims[at] {
			if !v.before.has(c) && !v.inTree {
				v.judgeNewClaim(c)
			}
		}
	}
}

func (v verdict) judgeRecord(k key) {
	was, existed := v.before.records[k]
	is, exists := v.after.records[k]
	had, has := v.before.coveringWith(v.parent, k), v.after.coveringWith(v.parent, k)
	// A TXT set is rewritten whole when only a claim in it changes.
	written := was != is || v.put[k] && k.kind != "TXT"
	if v.inTree && exists && !inZone(v.naming.claimName(k.name, k.kind), apexOf(v.after.zone)) {
		return // it cannot claim an apex at all, which has nothing to do with timing
	}
	if written && exists {
		v.creators[v.after.zone][k] = v.name
		if !slices.ContainsFunc(has, func(c claim) bool { return v.owns(c) && (v.inTree || v.put[c.at] && c.zone == v.after.zone) }) {
			v.blame(v.process, unclaimed, "%s is claimed by %s", k, holders(has))
		}
	}
	switch {
	case !existed:
		v.created = append(v.created, creation{zone: v.after.zone, key: k})
	case written:
		v.judgeChange(k, had)
	case !slices.Equal(had, has):
		v.judgeNewHolder(k, had, has)
	}
}

// judgeChange judges the change or the delete of a live record.
func (v verdict) judgeChange(k key, had []claim) {
	missed := slices.DeleteFunc(slices.Clone(had), func(c claim) bool { return c.zone != v.before.zone || v.deleted[c.at] && !v.after.has(c) })
	if len(missed) > 0 && !v.inTree && v.couldNotKnow(k, missed) {
		v.excuse(hiddenClaim, "%s has a claim of %s at %s", k, holders(missed), missed[0].at)
		return
	}
	if len(missed) > 0 {
		v.blame(v.process, unswapped, "%s changed, and its claim %s was not swapped", k, missed[0].at)
	}
	v.judgeTaking(k, had)
	if _, exists := v.after.records[k]; exists {
		return
	}
	for _, c := range had {
		for _, left := range v.after.claims[c.at] {
			if v.after.isOrphan(left) {
				v.blame(v.process, leftBehind, "%s is gone, and %s is not", k, c.at)
			}
		}
	}
	// Only a replacement is free of the grace period, and may remove a record that was never stamped.
	if v.inTree || !v.holds(had) || v.wants(k.name) {
		return
	}
	switch c := had[0]; {
	case c.cluster != v.id:
		v.blame(v.process, premature, "%s was never stamped", k)
	case v.at.Before(c.released) || v.grace > 0 && c.released.IsZero():
		v.blame(v.process, premature, "%s had not had its grace period", k)
	}
}

// judgeTaking asks for a row of the table that lets the batch have the record.
func (v verdict) judgeTaking(k key, had []claim) {
	switch {
	case v.holds(had):
	case v.inTree && len(had) > 0 && v.owns(had[0]): // its registry reads only the most specific claim
	case len(had) == 0 && (v.inTree || v.adopt != "always" || !v.wants(k.name)):
		v.blame(v.process, seized, "%s was nobody's", k)
	case len(had) > 0 && (v.inTree || !slices.ContainsFunc(v.wishes(k.name), func(w wish) bool { return v.mayTake(w, had, v.at.Add(-longestWait)) })):
		v.blame(v.process, stolen, "%s was held by %s", k, holders(had))
	case len(had) > 0:
		v.counts.takeOvers++
		v.took = append(v.took, k.name)
	}
}

// longestWait is how long a batch may be retried after it was decided. A release counts as of the decision.
const longestWait = time.Minute

// mayTake reports whether a foreign record is released, or named by a take-over setting.
func (s spec) mayTake(w wish, claims []claim, at time.Time) bool {
	named := func(c claim) bool {
		return s.owns(c) || slices.ContainsFunc([]string{s.takeFrom, w.takeFrom}, func(from string) bool { return from == c.owner || from == c.holder() })
	}
	oneHolder := every(claims, func(c claim) bool {
		return c.owner == claims[0].owner && (c.unstamped() || c.cluster == claims[0].cluster)
	})
	return w.kind != "" && (every(claims, named) || oneHolder && at.Before(claims[0].released))
}

// judgeNewHolder judges a batch that leaves a record alone, and changes its claims.
func (v verdict) judgeNewHolder(k key, had, has []claim) {
	gone := slices.DeleteFunc(slices.Clone(had), func(c claim) bool { return slices.Contains(has, c) })
	come := slices.DeleteFunc(slices.Clone(has), func(c claim) bool { return slices.Contains(had, c) })
	swapped := slices.ContainsFunc(gone, func(c claim) bool { return c.zone == v.after.zone && !v.after.has(c) })
	switch {
	case len(gone) > 0 && every(gone, v.givesBack) && every(come, v.before.has):
		v.counts.givenBack++
	case holders(had) == holders(has) || v.holds(had) && v.holds(has):
	case !v.inTree && v.couldNotSee(k, gone):
		v.excuse(hiddenRecord, "%s went from %s to %s", k, holders(had), holders(has))
	case !v.inTree && k.kind == "AAAA" && len(gone) > 0 && every(gone, v.after.has) && v.couldNotKnow(key{k.name, "A", k.id}, gone):
		v.excuse(hiddenClaim, "%s shared the claim at %s with its A", k, gone[0].at)
	case len(has) == 0:
		v.blame(v.process, stripped, "%s was held by %s", k, holders(had))
	case !v.inTree && !swapped && every(come, v.owns):
		v.noteGuess(k, had, come)
	case !slices.ContainsFunc(has, v.owns):
		if !every(has, func(c claim) bool {
			return slices.ContainsFunc(had, func(h claim) bool { return h.holder() == c.holder() })
		}) {
			v.blame(v.process, givenAway, "%s went from %s to %s", k, holders(had), holders(has))
		} else if !every(gone, v.owns) {
			v.judgeTaking(k, gone)
		}
	default:
		missed := slices.DeleteFunc(slices.Clone(had), func(c claim) bool { return !v.after.has(c) })
		if !v.inTree && len(missed) > 0 && v.couldNotKnow(k, missed) {
			v.excuse(hiddenClaim, "%s has a claim of %s at %s", k, holders(missed), missed[0].at)
		} else {
			v.judgeTaking(k, had)
		}
	}
}

func (v verdict) judgeNewClaim(c claim) {
	if v.written[c] != nil || c.revision == "" {
		v.blame(v.process, reused, "%s at %s", c.text, c.at)
	}
	v.written[c] = v.send
	// The claim that a child zone's apex has in the parent follows its record in a second batch.
	follows := c.zone == public && slices.Contains(v.zones, child) && v.after.mayName(c.at.name, childDomain)
	switch {
	case !v.after.isOrphan(c) || follows:
	case v.touchesRecordOf(c):
		v.blame(v.process, leftBehind, "%s covers nothing", c.at)
	case v.deleted[c.at]: // it was an orphan before, because a person deleted its record
	case v.joinsAnOldClaim(c):
		v.excuse(spareOrphan, "%s covers nothing", c.at)
	default:
		v.unfenced[c] = &guess{send: v.send, offence: leftBehind, detail: c.at.String() + " covers nothing"}
	}
}

func (v verdict) touchesRecordOf(c claim) bool {
	for k, r := range v.after.records {
		if v.before.records[k] != r && k.id == c.at.id && c.at.name == v.after.ownName(k) {
			return true
		}
	}
	return false
}

// noteDisturbances marks the names at which someone wrote who does not keep the rules.
func (v verdict) noteDisturbances() {
	fenced := v.send != nil && !v.inTree
	for k := range v.put {
		v.unfencedRecords[v.after.zone][k] = !fenced
	}
	if fenced {
		return
	}
	for _, changed := range []map[key]bool{v.put, v.deleted} {
		for k := range changed {
			v.disturbed[[2]string{v.after.zone, k.name}] = true
			if v.send == nil {
				maps.DeleteFunc(v.creators[v.after.zone], func(r key, _ string) bool { return r == k || v.after.mayName(k.name, r.name) })
			}
		}
	}
}
