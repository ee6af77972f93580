package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const app = "app." + domain

func sidecars(specs ...spec) schedule {
	for i := range specs {
		specs[i].owner = specs[i].name
	}
	return schedule{clusters: specs}
}

// story plays a script with no random faults, lets it settle, and demands that no rule is broken.
func story(t *testing.T, s schedule, tell func(*world)) (*world, result) {
	t.Helper()
	var end *world
	r := inWorld(t, s, func(w *world) {
		w.setFaults(nil)
		tell(w)
		w.settle()
		w.checkJournals()
		end = w
	})
	if *show {
		t.Log("\n" + r.transcript())
	}
	require.Empty(t, r.violations, r.transcript())
	return end, r
}

// asks changes a wish and syncs.
func (w *world) asks(cluster string, what wish) {
	w.do(step{cluster: cluster, do: doWish, wish: what})
	w.syncs(cluster)
}

// syncs syncs once, and lets any rescan end.
func (w *world) syncs(cluster string) {
	time.Sleep(time.Second)
	w.sync(w.members[cluster])
	w.awaitQuiet()
}

// rescan lets a sidecar notice a changed count of sets, without a sync of its controller.
func (w *world) rescan(cluster string) {
	p := w.members[cluster].running
	require.NoError(w.t, p.sidecar.Store.Sync(p.life))
	w.awaitQuiet()
}

func (w *world) hand(do action, what wish) { w.do(step{zone: public, do: do, wish: what}) }

// stale makes reads show an old version of a zone: at the given names, or else at all.
func (w *world) stale(old *state, names ...string) {
	isOld := func(s sim.RecordSet) bool { return len(names) == 0 || slices.Contains(names, brief(keyOf(s).name)) }
	w.setFaults(func(p *process, call sim.Call) (sim.Fault, *state) {
		if call.Op != sim.OpListSets || call.ZoneID != old.zone {
			return sim.Fault{}, nil
		}
		scratch := sim.New(sim.Options{})
		zone := scratch.AddZone(apexOf(old.zone))
		scratch.Put(zone, slices.DeleteFunc(w.Sets(old.zone), isOld)...)
		scratch.Put(zone, slices.DeleteFunc(old.snapshot.Sets(), func(s sim.RecordSet) bool { return !isOld(s) })...)
		if len(names) > 0 {
			p.reads = append(p.reads, read{state: w.now(old.zone)})
		}
		return sim.Fault{From: scratch.Snapshot(zone)}, old
	})
}

// staleUntilWritten is stale until the next batch lands.
func (w *world) staleUntilWritten(old *state, names ...string) {
	w.stale(old, names...)
	w.OnCommit(func(sim.Batch) { w.setFaults(nil) })
}

// contents describes each record of a zone, and each claim that covers none.
func (w *world) contents(zone string) (out []string) {
	z := w.now(zone)
	for _, k := range sortedKeys(z.records) {
		out = append(out, k.String()+" "+z.records[k].data+" of "+holders(z.covering(k)))
	}
	for _, at := range sortedKeys(z.claims) {
		if z.isOrphan(z.claims[at][0]) {
			out = append(out, "orphan "+brief(at.name))
		}
	}
	return out
}
