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
	misdigested offence = "paired: claim does not have its record's digest"
	unswapped   offence = "fenced: claim not swapped"
	reused      offence = "fenced: revision not fresh"
	stolen      offence = "no-theft: foreign record taken"
	seized      offence = "no-theft: unowned record taken"
	editDeleted offence = "no-theft: edited record deleted"
	unproven    offence = "no-theft: firm claim on a record that nothing showed"
	givenAway   offence = "no-theft: record given to another"
	premature   offence = "no-theft: deleted too soon"
	lingering   offence = "convergent: void claim not removed"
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
	put           map[key]bool // a CREATE or an UPSERT
	upserted      map[key]bool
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
			for _, c := range b.Changes {
				if k := keyOf(*c.ResourceRecordSet); w.now(b.ZoneID).records[k] == (record{}) {
					s.foundAbsent[place{b.ZoneID, k}] = s
				}
			}
		}
		return
	}
	v := verdict{world: w, before: w.now(b.ZoneID), after: stateOf(b.ZoneID, b.After, w.namings()...), parent: w.now(public), deleted: map[key]bool{}, put: map[key]bool{}, upserted: map[key]bool{}}
	w.history[b.ZoneID] = append(w.history[b.ZoneID], v.after)
	for _, c := range b.Changes {
		if k := keyOf(*c.ResourceRecordSet); c.Action == "DELETE" {
			v.deleted[k] = true
		} else {
			v.put[k], v.upserted[k] = true, c.Action == "UPSERT"
		}
	}
	if number, err := strconv.Atoi(b.Comment); err == nil {
		v.send = w.sends[number]
		if v.found, v.left = v.before, v.after; v.command != nil {
			v.judgeCommand()
		} else {
			v.judge()
		}
	} else {
		w.counts.handEdits++
	}
	v.judgeMarks()
	v.judgeReasons()
	v.judgePromises()
	v.noteDisturbances()
}

func (v verdict) judge() {
	v.counts.batches++
	if seen := v.seen(v.before.zone); len(seen) > 0 && seen[len(seen)-1] != v.before {
		v.counts.raced++
	}
	records := maps.Clone(v.before.records)
	maps.Copy(records, v.after.records)
	for _, k := range sortedKeys(records) {
		v.underParents(k, func(v verdict) { v.judgeRecord(k) })
	}
	v.noteTakenWhileGone()
	for _, at := range sortedKeys(v.after.claims) {
		for _, c := range v.after.claims[at] {
			if !v.before.has(c) && !v.inTree {
				v.judgeNewClaim(c)
			}
		}
	}
}

// noteTakenWhileGone finds the take-overs of records that had just gone. Route 53 may not check a DELETE and CREATE of one set.
func (v verdict) noteTakenWhileGone() {
	for _, k := range sortedKeys(v.deleted) {
		_, existed := v.before.records[k]
		wasAnothers := func(at key) bool {
			return v.deleted[at] && at.id == k.id && v.before.mayName(at.name, k.name) && !v.holds(v.before.claims[at])
		}
		if !existed && v.before.claims[k] == nil && slices.ContainsFunc(sortedKeys(v.before.claims), wasAnothers) {
			v.took = append(v.took, k.name)
		}
	}
}

func (v verdict) judgeRecord(k key) {
	was, existed := v.before.records[k]
	is, exists := v.after.records[k]
	had, has := v.before.coveringWith(v.parent, k), v.after.coveringWith(v.parent, k)
	written := was != is || v.upserted[k]
	if v.inTree && exists && !inZone(v.namingOf(v.spec).claimName(k.name, k.kind), apexOf(v.after.zone)) {
		return // it cannot claim an apex at all, which has nothing to do with timing
	}
	if written && exists {
		v.creators[v.after.zone][k] = v.name
		if !slices.ContainsFunc(has, func(c claim) bool { return v.owns(c) && (v.inTree || v.put[c.at] && c.zone == v.after.zone) }) {
			v.blame(v.process, unclaimed, "%s is claimed by %s", k, holders(has))
		} else if !v.inTree && !slices.ContainsFunc(has, func(c claim) bool { return v.owns(c) && c.digest == is.digest && !c.tentative }) {
			v.blame(v.process, misdigested, "%s has the digest %s", k, is.digest)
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
		v.excuseHidden(k, missed, verdict.judgeRecord)
		return
	}
	if len(missed) > 0 {
		v.blame(v.process, unswapped, "%s changed, and its claim %s was not swapped", k, missed[0].at)
	}
	v.judgeTaking(k, had)
	if _, exists := v.after.records[k]; exists {
		return
	}
	typed, shared := v.before.ranks(k)
	for _, c := range those(slices.Concat(typed, shared), func(c claim) bool {
		// A leftover of another holder, or of another record, was not this record's claim.
		return slices.Contains(had, c) || slices.ContainsFunc(had, c.agrees) && c.isFor(v.before.records[k])
	}) {
		for _, left := range v.after.claims[c.at] {
			if v.after.isOrphan(left) && (v.inTree || !v.after.isSpare(left, k.name)) { // a later sync must remove a spare one
				v.blame(v.process, leftBehind, "%s is gone, and %s is not", k, c.at)
			}
		}
	}
	if !v.inTree && v.holds(had) && isEdited(v.before.records[k], had) {
		v.blame(v.process, editDeleted, "%s is not what its claim was written for", k)
	}
	if v.inTree || !v.holds(had) {
		return
	}
	switch c := had[0]; {
	case v.makesWay(k):
	case c.cluster != v.id:
		v.blame(v.process, premature, "%s was never stamped", k)
	case v.replaces(k):
	case v.at.Before(c.released) || v.grace > 0 && c.released.IsZero():
		v.blame(v.process, premature, "%s had not had its grace period", k)
	}
}

// judgeTaking asks for a row of the table that lets the batch have the record.
func (v verdict) judgeTaking(k key, had []claim) {
	switch {
	case v.holds(had):
	case v.inTree && len(had) > 0 && v.owns(had[0]): // its registry reads only the most specific claim
	case len(had) == 0 && (v.inTree || !v.mayOverwrite(k)):
		v.blame(v.process, seized, "%s was nobody's", k)
	case len(had) > 0 && (v.inTree || !v.mayTakeNow(k, had)):
		v.blame(v.process, stolen, "%s was held by %s", k, holders(had))
	case len(had) > 0:
		v.counts.takeOvers++
		v.took = append(v.took, k.name)
	}
}

// mayTakeNow judges a batch that changes only claims by the record that it was written for: nothing can demand that one.
func (v verdict) mayTakeNow(k key, had []claim) bool {
	r := v.before.records[k]
	if has := v.after.covering(k); r == v.after.records[k] && len(has) > 0 && !has[0].lacksDigest() {
		r.digest = has[0].digest
	}
	return slices.ContainsFunc(v.wishes(k.name), func(w wish) bool {
		return v.needs(w, k) && v.mayTake(w, r, had, v.at.Add(-longestWait))
	})
}

// longestWait is how long a batch may be retried after it was decided. A release counts as of the decision.
const longestWait = time.Minute

// mayTake reports whether a foreign record is released, or named by a take-over setting, and is neither protected nor pinned.
func (s spec) mayTake(w wish, r record, claims []claim, at time.Time) bool {
	named := func(c claim) bool {
		return s.owns(c) || slices.ContainsFunc([]string{s.takeFrom, w.takeFrom}, func(from string) bool { return from == c.owner || from == c.holder() })
	}
	released := oneHolder(claims) && !isEdited(r, claims) && every(claims, func(c claim) bool { return at.Before(c.released) })
	return !marksOf(claims).keep() && (every(claims, named) || released)
}

// judgeNewHolder judges a batch that leaves a record alone, and changes its claims.
func (v verdict) judgeNewHolder(k key, had, has []claim) {
	gone := those(had, func(c claim) bool { return !slices.Contains(has, c) })
	come := those(has, func(c claim) bool { return !v.before.has(c) && c.zone == v.after.zone })
	kept := those(had, v.after.has)
	switch {
	case holders(had) == holders(has) || v.holds(had) && v.holds(has):
	case v.inTree && len(has) == 0:
		v.blame(v.process, stripped, "%s was held by %s", k, holders(had))
	case v.inTree:
		v.judgeTaking(k, had)
	case len(come) == 0 && every(gone, func(c claim) bool { return v.givesBack(k, c) }):
		v.counts.givenBack++
	case len(has) == 0 && v.wasNeverTheirs(k, had):
	case len(had) > 0 && v.holds(has) && v.mayTakeNow(k, had) && every(had, func(c claim) bool { return v.deleted[c.at] || c.zone != v.after.zone }):
		v.judgeTaking(k, had)
	case v.cameAfterProbe(k) && len(has) == 0:
		v.excuse(lateRecord, "%s went from %s to nobody", k, holders(had))
	case v.cameAfterProbe(k) && v.leavesToItsMaker(k, has):
		v.excuse(lateNeighbour, "%s went from %s to %s", k, holders(had), holders(has))
	case v.couldNotSee(k, had) || len(had) == 0 && !v.mayClaim(k) && v.couldNotSeeItsA(k, come):
		v.excuse(hiddenRecord, "%s went from %s to %s", k, holders(had), holders(has))
	case len(has) == 0 && v.seemedVoid(k, had):
		v.excuse(tentativeClaim, "%s went from %s to nobody", k, holders(had))
	case len(has) == 0:
		v.blame(v.process, stripped, "%s was held by %s", k, holders(had))
	case len(had) == 0 && every(come, v.owns):
		v.judgeClaiming(k, come)
	case len(kept) > 0 && v.couldNotKnow(k, kept):
		v.excuseHidden(k, kept, verdict.judgeRecord)
	case !slices.ContainsFunc(has, v.owns) && !every(has, func(c claim) bool { return slices.ContainsFunc(had, c.agrees) }):
		v.blame(v.process, givenAway, "%s went from %s to %s", k, holders(had), holders(has))
	case slices.ContainsFunc(has, v.owns) || !every(gone, v.owns):
		v.judgeTaking(k, had)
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
	case c.tentative: // a later sync must remove it
	case (v.deleted[c.at] || v.movesTo(c)) && !v.touchesRecordOf(c): // it was an orphan before, because a person deleted its record
	default:
		v.blame(v.process, leftBehind, "%s covers nothing", c.at)
	}
}

// movesTo reports whether a claim succeeds one of its holder that the batch deletes, and that another naming has for the same record.
func (v verdict) movesTo(c claim) bool {
	for _, name := range allNames {
		for _, kind := range []string{"A", "AAAA", "CNAME", "MX", "TXT"} {
			names := v.after.ownNames(key{name: name, kind: kind})
			if slices.Contains(names, c.at.name) && slices.ContainsFunc(v.before.under(names, c.at.id), func(old claim) bool { return v.deleted[old.at] && old.agrees(c) }) {
				return true
			}
		}
	}
	return false
}

func (v verdict) touchesRecordOf(c claim) bool {
	for k, r := range v.after.records {
		if v.before.records[k] != r && k.id == c.at.id && v.after.isOwnName(c.at.name, k) {
			return true
		}
	}
	return false
}
