package simulation

// This file is the operator who approves holds. It approves none that is for edited records.

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
)

// approvals are those that one process has been given, by command or by flag.
type approvals struct {
	approvedAt map[string]time.Time // by the id of the hold
	// approvedKeys has the records of those holds, until they are wanted again. Some may have no stamp.
	approvedKeys map[key]bool
	// wasApproved keeps those that a command has named.
	wasApproved map[key]bool
}

func (a approvals) hasApproved(id string, by time.Time) bool {
	at, ok := a.approvedAt[id]
	return ok && !at.After(by)
}

func (a approvals) awaits(id string) bool { return !a.hasApproved(id, time.Now()) }

// heldDeletes returns what the status command shows: the records of each hold, by its id.
func (p *process) heldDeletes() map[string][]key {
	held := map[string][]key{}
	for _, hold := range p.sidecar.Provider.Dump(status.DumpFilter{Summary: true}).Holds {
		for _, k := range hold.Records {
			if forEdits := strings.HasPrefix(hold.ID, "e"); !forEdits {
				held[hold.ID] = append(held[hold.ID], key{plainName(k.Name), k.Type, k.ID})
			}
		}
	}
	return held
}

// approveByCommand approves the first or all of the holds that the sidecar shows. With names,
// it approves only those that hold no other. The caller holds the lock.
func (w *world) approveByCommand(c *cluster, all bool, names ...string) {
	p := c.running
	if p == nil || p.sidecar == nil || p.life.Err() != nil {
		return
	}
	held := p.heldDeletes()
	for _, id := range slices.Sorted(maps.Keys(held)) {
		if names != nil && !every(held[id], func(k key) bool { return slices.Contains(names, k.name) }) {
			continue
		}
		_, err := p.sidecar.Provider.ApproveDeletes(id)
		require.NoError(w.t, err)
		w.say("%s is told to approve %s: %v", p.actor, id, held[id])
		p.approvedAt[id], c.lastApproved, c.shifts = time.Now(), time.Now(), nil
		for _, k := range held[id] {
			p.approvedKeys[k], p.wasApproved[k] = true, true
			c.endPromises(k)
		}
		if !all {
			return
		}
	}
}

// approveByFlag adds the holds that the zones show to the flag, and restarts the sidecar. The caller holds the lock.
func (w *world) approveByFlag(c *cluster) {
	known := len(c.approveFlag)
	for _, zone := range slices.Sorted(maps.Keys(w.history)) {
		z := w.now(zone)
		for _, at := range sortedKeys(z.claims) {
			for _, id := range marksOf(those(z.claims[at], c.owns)).holds {
				if !slices.Contains(c.approveFlag, id) {
					c.approveFlag = append(c.approveFlag, id)
				}
			}
		}
	}
	if len(c.approveFlag) > known {
		w.say("%s %s=%s", c.name, doApproveByFlag, strings.Join(c.approveFlag, ","))
		c.lastApproved = time.Now()
		w.kill(c.running)
	}
}

// approveLast approves the holds that a settled run is left with, and demands that it settles again.
func (w *world) approveLast() {
	if w.lastApproval == "" || len(w.violations) > 0 {
		return
	}
	time.Sleep(time.Second)
	approved := false
	for _, c := range w.clusters {
		w.do(step{cluster: c.name, do: w.lastApproval})
		approved = approved || w.members[c.name].lastApproved.Equal(time.Now())
	}
	if approved {
		w.settle()
	}
}
