package simulation

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/provider"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const (
	// longestPause outlasts every back-off, overlay, grace period and rescan interval.
	longestPause = 35 * time.Minute
	// settleRounds bounds the rounds in which clusters may still write once faults have stopped.
	settleRounds = 16
)

// settle stops the faults, syncs until a long pause and two more rounds bring no write, and applies rule 4.
func (w *world) settle() {
	w.mu.Lock()
	w.faults = nil
	w.say("faults stop")
	w.mu.Unlock()
	time.Sleep(latestLand + time.Minute)

	var writers []*process
	quiet := 0
	for round := 0; quiet < 2 && round < settleRounds; round++ {
		if quiet == 0 {
			w.pause()
		}
		if writers = w.round(); len(writers) > 0 {
			for quiet = 0; len(writers) > 0 && round < settleRounds; round++ {
				writers = w.round()
			}
		} else {
			quiet++
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if quiet < 2 {
		w.blameRestless()
		return
	}
	for _, c := range w.clusters {
		w.checkEnd(w.members[c.name])
	}
}

// pause lets a long time pass, and then has each sidecar make the rescan that is due.
func (w *world) pause() {
	time.Sleep(longestPause)
	for _, c := range w.clusters {
		if p := w.members[c.name].running; p != nil && p.sidecar != nil && p.life.Err() == nil {
			_ = p.sidecar.Store.Sync(p.life) // the sync that follows reports any failure
		}
	}
	w.awaitQuiet()
}

// round syncs each cluster in turn, and returns those that changed a zone.
func (w *world) round() (writers []*process) {
	for _, c := range w.clusters {
		time.Sleep(2 * time.Second)
		from := len(w.sends)
		w.sync(w.members[c.name])
		w.awaitQuiet()
		if slices.ContainsFunc(w.sends[from:], w.changedZone) {
			writers = append(writers, w.members[c.name].running)
		}
	}
	return writers
}

// changedZone is true of every batch of a sidecar that landed. The in-tree provider may repeat an UPSERT for ever.
func (w *world) changedZone(s *send) bool {
	if s.left == nil || !s.inTree {
		return s.left != nil
	}
	before := w.history[s.left.zone][slices.Index(w.history[s.left.zone], s.left)-1]
	return !maps.Equal(before.records, s.left.records) || !maps.EqualFunc(before.claims, s.left.claims, slices.Equal)
}

// blameRestless blames the writers of the last few batches.
func (w *world) blameRestless() {
	blamed := map[*process]bool{}
	for _, s := range slices.Backward(w.sends[max(0, len(w.sends)-2*len(w.clusters)):]) {
		if time.Since(s.at) < time.Hour && w.changedZone(s) && !blamed[s.process] {
			blamed[s.process] = true
			w.blame(s.process, restless, "it wrote at %s", w.clock(s.at))
		}
	}
}

// isMetBy reports whether a record is one that the wish asks for. With no TTL wished, any will do.
func (w wish) isMetBy(of spec, k key, r record) bool {
	return slices.ContainsFunc(w.sets(of), func(s sim.RecordSet) bool {
		want := recordOf(s, sim.Values(s))
		if want.digest = r.digest; w.ttl == 0 {
			want.ttl = r.ttl
		}
		return keyOf(s) == k && want == r
	})
}

func (w wish) hasKey(of spec, k key) bool {
	return slices.ContainsFunc(w.sets(of), func(s sim.RecordSet) bool { return keyOf(s) == k })
}

// checkEnd demands that each wanted record is stored and ours, and that we hold no other.
func (w *world) checkEnd(c *cluster) {
	p := c.running
	if p.inTree {
		w.checkEndInTree(p)
		return
	}
	w.checkVoid(c)
	for _, zone := range slices.Sorted(maps.Keys(w.history)) {
		z, wanted := w.now(zone), map[key]bool{}
		for _, name := range slices.Sorted(maps.Keys(c.wishes)) {
			wish := c.wishes[name]
			for _, s := range wish.sets(c.spec) {
				if !slices.Contains(w.zonesOf(wish), zone) {
					continue
				}
				k := keyOf(s)
				wanted[k] = true
				if claims := z.coveringWith(w.now(public), k); !wish.isMetBy(c.spec, k, z.records[k]) || !c.holds(claims) || claims[0].cluster != c.id || !claims[0].released.IsZero() || isEdited(z.records[k], claims) || !marksOf(claims).suit(wish) {
					w.checkReported(c, zone, k, "is not as wanted")
				} else {
					w.counts.correct++
				}
			}
		}
		for _, k := range sortedKeys(z.records) {
			if claims := z.coveringWith(w.now(public), k); !wanted[k] && c.holds(claims) && claims[0].cluster == c.id {
				w.checkReported(c, zone, k, "is not wanted")
			}
		}
	}
}

// checkReported demands a problem at the name, and something in a zone that bears it out.
func (w *world) checkReported(c *cluster, zone string, k key, what string) {
	problems := c.running.sidecar.Provider.Dump(provider.DumpFilter{Summary: true}).Problems
	// Where a weighted set takes one value, a TXT cannot join the untyped claim that has its set.
	if len(w.now(zone).claims[k]) > 0 && slices.ContainsFunc(problems, func(p provider.Problem) bool {
		return plainName(p.Name) == k.name && p.Cause == "rejected" && strings.Contains(p.Reason, "more than one resource record")
	}) {
		w.counts.reported++
		return
	}
	if w.isReportedAsMarked(c, k, problems) {
		w.counts.reported++
		return
	}
	problems = slices.DeleteFunc(problems, func(p provider.Problem) bool {
		return plainName(p.Name) != k.name || !slices.Contains([]string{"foreign", "unowned", "conflict", "blocked", "fight", "policy", "held"}, string(p.Cause))
	})
	// A name that was taken once, and is another's again in whole or in part, is not taken twice.
	fight := slices.ContainsFunc(problems, func(p provider.Problem) bool {
		return p.Cause == "fight" || (p.Cause == "conflict" || p.Cause == "blocked") && slices.Contains(c.running.took, k.name)
	})
	switch {
	case len(problems) == 0:
		w.blame(c.running, unreported, "%s in %s %s", k, zone, what)
	case !w.hasObstacle(c, k, fight):
		w.blame(c.running, unexplained, "%s in %s %s: %s", k, zone, what, problems[0].Reason)
	default:
		w.counts.reported++
	}
}

// hasObstacle reports whether any zone has a record at the name that the cluster cannot have.
func (w *world) hasObstacle(c *cluster, k key, fight bool) bool {
	wish := c.wishes[k.name]
	for zone := range w.history {
		z := w.now(zone)
		if wish.kind == "TXT" && !every(z.claims[key{k.name, "TXT", wish.id}], c.owns) {
			return true // the set that it would share holds another's untyped claim
		}
		for other, r := range z.records {
			claims := z.coveringWith(w.now(public), other)
			if other.name != k.name || c.holds(claims) && claims[0].cluster == c.id && (!isEdited(r, claims) || wish.hasKey(c.spec, other) && slices.Contains(w.zonesOf(wish), zone)) {
				continue
			}
			takeable := len(claims) > 0 && c.mayTake(wish, r, claims, time.Now()) && !fight && (!c.holds(claims) || !isEdited(r, claims)) ||
				len(claims) == 0 && (c.adopt == "always" || c.adopt == "matching" && wish.isMetBy(c.spec, other, r))
			// A record is taken only if it is the wanted one or cannot exist beside it. Another can still be in the way.
			if !takeable || other != k {
				return true
			}
		}
	}
	return false
}

// checkEndInTree looks for the incident: a record that the cluster wrote, that no hand has touched, and that has no claim.
func (w *world) checkEndInTree(p *process) {
	for _, zone := range slices.Sorted(maps.Keys(w.history)) {
		z := w.now(zone)
		for _, k := range sortedKeys(z.records) {
			if w.creators[zone][k] == p.name && len(z.coveringWith(w.now(public), k)) == 0 {
				w.blame(p, lost, "%s in %s", k, zone)
			}
		}
	}
}

// checkAnswer applies rule 5. A 500 with no text is a panic.
func (w *world) checkAnswer(p *process, began time.Time, err error) {
	const controllerTimeout = 15 * time.Second
	w.mu.Lock()
	defer w.mu.Unlock()
	status, answered := errors.AsType[*harness.StatusError](err)
	if took := time.Since(began); took >= controllerTimeout || err != nil && (!answered || status.Status < 500 || status.Status > 510 || status.Body == "") {
		w.blame(p, fatal, "after %s: %v", took, err)
	}
}

// checkListing demands that a record which the process created is listed, though no read has shown it yet.
func (w *world) checkListing(p *process, began time.Time, listed []*endpoint.Endpoint) {
	const overlayLimit = 5*time.Minute - time.Second
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range p.unread {
		if !c.at.Before(began) || time.Since(c.at) > overlayLimit || p.life.Err() != nil || p.neverCache {
			continue
		}
		w.counts.overlaid++
		if !slices.ContainsFunc(listed, func(ep *endpoint.Endpoint) bool { return key{ep.DNSName, ep.RecordType, ep.SetIdentifier} == c.key }) {
			w.blame(p, forgotten, "it created %s at %s", c.key, w.clock(c.at))
		}
	}
}
