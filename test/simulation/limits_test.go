package simulation

import (
	"fmt"
	"slices"
)

// limit is a breach of a rule that no batch can prevent. Each is recognised by
// a narrow predicate here, counted apart from violations, and shown by a test.
type limit string

const (
	// hiddenClaim: a batch can demand that a set is as it was read, but not that one stays absent.
	hiddenClaim limit = "hidden claim"
	// hiddenRecord: nor can it demand that a claim which it swaps covers just the records that were read, if someone writes without a fence.
	hiddenRecord limit = "hidden record"
	// parentClaim: a batch cannot span zones, so the claim of a child zone's apex in the parent fences nothing.
	parentClaim limit = "claim in the parent zone"
	// tornHeal: a process that first meets its claim in a torn read may pair it with a later record, and heal that.
	tornHeal limit = "healed from a torn read"
	// spareOrphan: a batch that changes only claims cannot demand that their records exist.
	spareOrphan limit = "spare orphan claim"
	// keptClaim: healing and adopting are checked after the fact, and a fault can spoil the check.
	keptClaim limit = "claim not given back"
)

func (w *world) excuse(l limit, format string, args ...any) {
	w.counts.limits = tally(w.counts.limits, l)
	w.say("LIMIT %s: %s", l, fmt.Sprintf(format, args...))
}

// couldNotKnow reports whether claims that a batch missed were hidden from it. All of this must hold:
//   - the batch is fenced by another claim of the record, and does not touch these;
//   - someone has written to the record or its claims without a fence; or else every claim is ours, and one was swapped;
//   - the process has lately been served a version of the zone without them.
func (v verdict) couldNotKnow(k key, missed []claim) bool {
	fenced := slices.ContainsFunc(slices.Concat(v.before.covering(k), v.after.covering(k)), func(c claim) bool { return v.deleted[c.at] || v.put[c.at] })
	harmless := v.holds(v.before.covering(k)) && len(missed) < len(v.before.covering(k))
	return fenced && (harmless || v.isDisturbed(v.before, k.name)) && every(missed, func(c claim) bool {
		return !v.deleted[c.at] && !v.put[c.at] && slices.ContainsFunc(v.lately(c.zone), func(z *state) bool { return z.claims[c.at] == nil })
	})
}

func (w *world) isDisturbed(z *state, name string) bool {
	for at := range w.disturbed {
		if at[0] == z.zone && (at[1] == name || z.mayName(at[1], name)) {
			return true
		}
	}
	return false
}

// couldNotSee reports whether a record, which the batch left alone, was hidden from it. All of this must hold:
//   - the batch swapped or deleted its claim as it had read it;
//   - that claim can cover several records, or the record was absent when the sender's probe was answered;
//   - a person wrote it, or an in-tree neighbour;
//   - the process has lately been served a version of the zone without the record as it is.
func (v verdict) couldNotSee(k key, gone []claim) bool {
	probe := v.probed[v.before.zone]
	if own := v.foundAbsent[probed{v.before.zone, k}]; own != nil && own.sync == v.send.sync {
		probe = own // where Route 53 names one problem at a time, the proof takes several requests
	}
	cameAfterProbe := probe != nil && probe.sync == v.send.sync && probe.met.records[k] == record{}
	return len(gone) > 0 && v.unfencedRecords[v.before.zone][k] && every(gone, func(c claim) bool {
		return (c.at.name != v.before.ownName(k) || cameAfterProbe) && v.deleted[c.at] && slices.ContainsFunc(v.lately(c.zone), func(z *state) bool {
			return z.records[k] != v.before.records[k]
		})
	})
}

// lately returns the versions of a zone that the process's view may rest on: those
// served since the start of its last scan but one, because the last may not have ended.
func (s *send) lately(zone string) (out []*state) {
	scans := 0
	for _, r := range slices.Backward(s.process.reads[:s.reads]) {
		if r.zone != zone {
			continue
		}
		if out = append(out, r.state); r.startsScan {
			if scans++; scans == 2 {
				break
			}
		}
	}
	return out
}

// judgeUnderParents judges a record. A child zone's apex with no claim in its own zone
// is at a limit if the batch is wrong, but right by a version of the parent that the process has read.
func (v verdict) judgeUnderParents(k key) {
	violations, lines := len(v.violations), len(v.lines)
	v.judgeRecord(k)
	if len(v.violations) == violations || v.before.zone != child || k.name != childDomain || len(v.before.covering(k)) > 0 {
		return
	}
	for _, v.parent = range append(v.lately(public), v.parent) {
		v.violations, v.lines = v.violations[:violations], v.lines[:lines]
		if v.judgeRecord(k); len(v.violations) == violations {
			v.excuse(parentClaim, "%s was judged by the parent zone as at %s", k, v.clock(v.parent.since))
			return
		}
	}
}

// guess is a claim that was put on a record with nothing to fence it: a heal or an adoption.
// If no row of the table allowed it as the zone really was, it has an offence, and must be given back.
type guess struct {
	*send
	offence
	detail string
	key    key
}

func (v verdict) noteGuess(k key, had, come []claim) {
	v.counts.adoptions++
	g := guess{send: v.send, key: k}
	switch {
	case len(had) > 0 && had[0].zone != v.after.zone && (v.holds(had) || slices.ContainsFunc(v.wishes(k.name), func(w wish) bool { return v.mayTake(w, had, v.at.Add(-longestWait)) })):
	case len(had) > 0:
		g.offence, g.detail = stolen, fmt.Sprintf("%s was held by %s", k, holders(had))
	case v.mayClaim(v.send, v.after, k):
	case v.lostItsCover(k):
		v.excuse(hiddenRecord, "%s was an alias under a cname- claim when it was read", k)
	case v.sawTorn(k):
		v.excuse(tornHeal, "%s never had our claim as it is now", k)
	default:
		g.offence, g.detail = seized, fmt.Sprintf("%s was nobody's, and not as it had been read", k)
	}
	v.disturbed[[2]string{v.after.zone, k.name}] = true
	for _, c := range come {
		if !v.before.has(c) && (v.unfenced[c] == nil || g.offence != "") {
			v.unfenced[c] = &g
		}
	}
}

// mayClaim reports whether an unowned record may be adopted or healed.
func (w *world) mayClaim(s *send, z *state, k key) bool {
	r := z.records[k]
	matches := slices.ContainsFunc(s.wishes(k.name), func(w wish) bool { return w.isMetBy(s.spec, k, r) })
	if s.wants(k.name) && s.adopt == "always" || s.adopt == "matching" && matches {
		return true
	}
	// Healing needs the process to have seen, or written, the record as it is and claimed by us.
	seen := s.seen(z.zone)
	for _, c := range w.sends[:s.number] {
		if c.process == s.process && c.left != nil && c.left.zone == z.zone {
			seen = append(seen, c.left)
		}
	}
	return s.wants(k.name) && slices.ContainsFunc(seen, func(old *state) bool {
		return old.records[k] == r && (s.holds(old.covering(k)) || z.zone == child && slices.ContainsFunc(s.seen(public), func(parent *state) bool {
			return s.holds(old.coveringWith(parent, k))
		}))
	})
}

// lostItsCover reports whether a record that the batch leaves alone has just lost its cname- claim. All of this must hold:
//   - a person or an in-tree neighbour wrote the A record at its name, whose being an alias decides what cname- covers;
//   - the process has lately been served a version in which that claim covered it;
//   - the batch swaps the claim as it was there.
func (v verdict) lostItsCover(k key) bool {
	return v.unfencedRecords[v.after.zone][key{k.name, "A", k.id}] && slices.ContainsFunc(v.lately(v.after.zone), func(z *state) bool {
		return slices.ContainsFunc(z.covering(k), func(c claim) bool {
			return c.at.name == z.naming.claimName(k.name, "CNAME") && v.before.has(c) && v.deleted[c.at]
		})
	})
}

// joinsAnOldClaim reports whether an orphan was meant as the typed claim of a record that had only an older one. All of this must hold:
//   - the process has lately been served a record whose typed claim has this name;
//   - the batch does not write that record, and swaps its untyped or its cname- claim.
func (v verdict) joinsAnOldClaim(c claim) bool {
	return slices.ContainsFunc(v.lately(c.zone), func(z *state) bool {
		for k, r := range z.records {
			cname, untyped := key{z.naming.claimName(k.name, "CNAME"), "TXT", k.id}, key{z.naming.claimName(k.name, ""), "TXT", k.id}
			typed := c.at == key{z.ownName(k), "TXT", k.id} || r.alias && c.at == cname
			if typed && !v.put[k] && (v.deleted[untyped] && v.put[untyped] || r.alias && v.deleted[cname] && v.put[cname]) {
				return true
			}
		}
		return false
	})
}

// sawTorn reports whether a wanted record may have looked ours. All of this must hold:
//   - the process has been served the record as it is;
//   - in another version it was served a claim of ours for it, however long ago: a sighting lasts;
//   - it could not know which record that claim was written for: another process wrote it.
func (v verdict) sawTorn(k key) bool {
	seen := v.seen(v.after.zone)
	unvouched := func(c claim) bool {
		s := v.written[c]
		return s == nil || s.process != v.process
	}
	return v.wants(k.name) && slices.ContainsFunc(seen, func(z *state) bool { return z.records[k] == v.after.records[k] }) &&
		slices.ContainsFunc(seen, func(z *state) bool { return v.holds(z.covering(k)) && unvouched(z.covering(k)[0]) })
}

func (v verdict) givesBack(c claim) bool {
	return v.unfenced[c] != nil && v.unfenced[c].process == v.process
}

// reviewGuesses closes the wrong guesses that a batch has removed, made right or built upon.
func (w *world) reviewGuesses(v verdict) {
	for c, g := range w.guesses() {
		switch {
		case c.zone != v.after.zone || g.offence == "" || g.send == v.send:
		case v.after.has(c):
			if g.holds(v.after.covering(g.key)) && w.mayClaim(g.send, v.after, g.key) {
				g.offence = ""
			}
		case v.send != nil && v.name == g.name && !v.inTree && (v.put[c.at] || v.deleted[g.key]):
			w.closeGuess(c, g)
		default:
			g.offence = ""
		}
	}
}

// closeGuess judges a wrong guess that was kept. Only a fault after it was sent excuses that.
func (w *world) closeGuess(c claim, g *guess) {
	// The check of a child zone's apex reads the parent too.
	if g.troubled(c.zone) || c.zone == child && g.key.name == childDomain && g.troubled(public) {
		w.excuse(keptClaim, "%s", g.detail)
	} else {
		w.blame(g.process, g.offence, "%s, and the claim %s was not given back", g.detail, c.at)
	}
	g.offence = ""
}
