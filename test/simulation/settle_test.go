package simulation

import (
	"errors"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/external-dns/endpoint"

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
				k := keyOf(s)
				if !slices.Contains(w.zonesOf(wish), zone) || w.staysPrivate(c, zone, k) {
					continue
				}
				wanted[k] = true
				if claims := z.coveringWith(w.now(public), k); !wish.isMetBy(c.spec, k, z.records[k]) || !c.holds(claims) || !p.hasStamped(claims[0]) || !claims[0].released.IsZero() || isEdited(z.records[k], claims) || !marksOf(claims).suit(wish) {
					w.checkReported(c, zone, k, "is not as wanted")
				} else {
					w.counts.correct++
				}
			}
		}
		for _, k := range sortedKeys(z.records) {
			if claims := z.coveringWith(w.now(public), k); wanted[k] || !c.holds(claims) || claims[0].cluster != c.id {
				continue
			} else if p.hasStamped(claims[0]) || claims[0].autoID == "" && (isEdited(z.records[k], claims) || claims[0].hold != "") {
				w.checkReported(c, zone, k, "is not wanted")
			} else if !slices.Contains([]string{"MX", "TXT"}, k.kind) || !slices.Contains(z.standard(k, ""), claims[0]) {
				w.checkNeverWanted(c, zone, k)
			}
		}
	}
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
