package simulation

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// This file demands a reason for each delete, and that the cluster has once wanted the record.

const (
	unreasoned  offence = "no-theft: deleted while its object names it"
	neverWanted offence = "no-theft: deleted by a cluster that never wanted it"
)

// autoID is the checker's own reading of the automatic id.
func (p *process) autoID() string {
	if p.uid == "" || p.id != "" || p.inTree {
		return ""
	}
	sum := sha256.Sum256([]byte(p.uid))
	return strings.ToLower(base32.HexEncoding.EncodeToString(sum[:])[:6])
}

// hasStamped reports whether a claim of the process's owner says that its cluster has wanted the record.
func (p *process) hasStamped(c claim) bool {
	return c.cluster == p.id && (p.autoID() == "" || c.autoID == p.autoID())
}

// unwantedObject returns the object that a record's claim names, if it has been there, unwanted
// and unchanged, from before every sync that the batch may belong to until now.
func (v verdict) unwantedObject(p passage) (object, bool) {
	c := v.members[v.name]
	now := c.objects[p.name]
	stays := v.uid != "" && now.fate != deleted && !c.moved[p.name] && p.had[0].resource == now.resource
	for i := v.send.sync; i == v.send.sync || i > 0 && v.overran[i]; i-- {
		stays = stays && v.objectsAt[i][p.name] == now
	}
	return now, stays
}

// isReasoned reports whether the record's holds may have been ended by its object.
func (v verdict) isReasoned(p passage) bool {
	_, stays := v.unwantedObject(p)
	return !stays && every(p.was.holds, func(id string) bool { return id[0] == 'o' || v.hasApproved(id, v.at) })
}

// mayBeApproved reports whether an approval may cover a record that has no stamp in this zone: a command has named it,
// or the flag has the id of its stamp in another zone, or of a hold that the journal may have it under.
func (v verdict) mayBeApproved(k key) bool {
	flag := v.members[v.name].approveFlag
	for _, versions := range v.history {
		for _, z := range versions {
			if slices.ContainsFunc(marksOf(z.covering(k)).holds, func(id string) bool { return slices.Contains(flag, id) }) {
				return true
			}
		}
	}
	return v.wasApproved[k] || len(flag) > 0 && v.journalOf != ""
}

func (v verdict) judgeReasons() {
	if v.send == nil || v.inTree || v.command != nil {
		return
	}
	for _, p := range v.passages() {
		if !v.holds(p.had) || p.exists && !p.isReleased() || v.makesWay(p.key) {
			continue
		}
		if p.exists && isEdited(v.after.records[p.key], p.had) {
			continue // the released claim is another record's, so it lets nobody take or delete this one
		}
		followsItsA := p.kind == "AAAA" && v.everWanted[key{p.name, "A", p.id}]
		if v.autoID() != "" && !v.everWanted[p.key] && !followsItsA {
			v.blame(v.process, neverWanted, "%s has the automatic id %q", p.key, p.had[0].autoID)
		}
		isStamped := len(p.was.holds) > 0 // a stamp is judged as one
		if o, stays := v.unwantedObject(p); stays && o.fate == hidden && !isStamped && p.had[0].released.IsZero() && !v.mayBeApproved(p.key) {
			v.blame(v.process, unreasoned, "%s is named by %s", p.key, o.resource)
		}
	}
}

// checkNeverWanted demands the problem `twin` for a record of the cluster's owner id that it neither wants nor may delete.
func (w *world) checkNeverWanted(c *cluster, zone string, k key) {
	if !slices.ContainsFunc(c.running.problems(), func(p status.Problem) bool {
		return key{plainName(p.Name), p.Type, p.ID} == k && p.Zone == zone && p.Cause == "twin"
	}) {
		w.blame(c.running, unreported, "%s in %s was never wanted", k, zone)
	}
	w.counts.accidents.neverWanted++
}

func inKubernetes(names ...string) schedule {
	var clusters []spec
	for _, name := range names {
		clusters = append(clusters, spec{name: name, kubernetes: true})
	}
	s := sidecars(clusters...)
	for i := range s.clusters {
		s.clusters[i].owner = "a"
	}
	return s
}

func TestARecordStaysUntilItsObjectGoes(t *testing.T) {
	_, r := story(t, inKubernetes("a"), func(w *world) {
		w.declares("A", "api cart")
		w.syncs("a")
		w.do(step{cluster: "a", do: doWish, wish: wish{name: "api." + domain}, fate: hidden})
		w.do(step{cluster: "a", do: doWish, wish: wish{name: "cart." + domain}, fate: retaken})
		w.syncs("a")
		w.restarts("a")
		require.Equal(w.t, []string{"api A 192.0.2.1 of a"}, w.contents(public))
		w.declares("", "api")
		w.syncs("a")
		require.Empty(w.t, w.contents(public))
	})
	require.Equal(t, 1, r.counts.accidents.reasoned)
}

func TestTwinsKeepEachOthersRecords(t *testing.T) {
	w, r := story(t, inKubernetes("a", "b"), func(w *world) {
		w.asks("a", wish{name: "api." + domain, kind: "A", value: 1})
		w.asks("b", wish{name: "cart." + domain, kind: "A", value: 2})
	})
	require.Len(t, w.contents(public), 2)
	require.Equal(t, 2, r.counts.accidents.neverWanted)
}

func TestACopyThatAStaleReadHidIsJudgedBeforeItGoes(t *testing.T) {
	s := inKubernetes("a")
	s.zones = []string{private}
	w, _ := story(t, s, func(w *world) {
		empty := w.now(private)
		w.declares("A", "api")
		w.syncs("a")
		w.do(step{cluster: "a", do: doWish, wish: wish{name: "api." + domain}, fate: hidden})
		w.setFaults(func(_ *process, call sim.Call) (sim.Fault, *state) {
			if call.Op == sim.OpListSets && call.ZoneID == private && isScan(call) {
				return sim.Fault{From: empty.snapshot}, empty
			}
			return sim.Fault{}, nil
		})
		w.restarts("a")
		w.syncs("a")
	})
	require.Len(t, w.contents(private), 1)
}

func TestAStaleReadOfAReleaseIsNoReason(t *testing.T) {
	s := inKubernetes("a")
	s.clusters[0].grace = time.Minute
	w, _ := story(t, s, func(w *world) {
		w.declares("A", "api")
		w.syncs("a")
		w.declares("", "api")
		w.syncs("a")
		released := w.now(public)
		w.declares("A", "api")
		w.syncs("a")
		time.Sleep(2 * time.Minute)
		w.do(step{cluster: "a", do: doWish, wish: wish{name: "api." + domain}, fate: hidden})
		w.setFaults(func(_ *process, call sim.Call) (sim.Fault, *state) {
			if call.Op == sim.OpListSets && isScan(call) {
				return sim.Fault{From: released.snapshot}, released
			}
			return sim.Fault{}, nil
		})
		w.restarts("a")
		w.syncs("a")
	})
	require.Len(t, w.contents(public), 1)
}
