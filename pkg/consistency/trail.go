package consistency

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/journal"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// Every batch leaves a trail: a comment that CloudTrail shows, and entries in the journal.

// Writer says who writes.
type Writer struct {
	// By is "sidecar", or the name of a command.
	By             string
	Owner, Cluster string
	// Cipher is that of its claims.
	Cipher string
}

// comment fits in Route 53's 256 characters, with some of the reason at least.
func (w Writer) comment(reason string) string {
	return fmt.Sprintf("%.256s", fmt.Sprintf("external-dns-route53-webhook by=%s owner=%.80s cluster=%.80s reason=%s",
		w.By, w.Owner, w.Cluster, reason))
}

func writesOf(batch []*work) (writes []plan.Outcome) {
	for _, w := range batch {
		for _, o := range w.plan.Outcomes {
			if o.Writes() {
				writes = append(writes, o)
			}
		}
	}
	return writes
}

// summary counts records by action, as in "create 2, delete 1".
func summary(writes []plan.Outcome) string {
	counts := map[plan.Action]int{}
	for _, o := range writes {
		counts[o.Action]++
	}
	var parts []string
	for _, action := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(action, " ", counts[action]))
	}
	return strings.Join(parts, ", ")
}

// beginJournal stores a batch's changes before it is sent, so that a kill cannot lose their old values.
func (r *worker) beginJournal(writes []plan.Outcome) *journal.Write {
	if r.opts.Journal == nil || len(writes) == 0 {
		return nil
	}
	entries, now := make([]journal.Entry, len(writes)), time.Now()
	for i, o := range writes {
		entries[i] = journal.Entry{
			Time: now, Zone: r.zone.ID, Key: o.Key, Action: string(o.Action), Reason: o.Reason,
			Object: o.Object(), By: r.opts.Writer.By, Cipher: r.opts.Writer.Cipher,
			Old: o.Old.Set, New: o.New.Set, OldClaim: journalled(o.Old.Claim), NewClaim: journalled(o.New.Claim),
		}
	}
	return r.opts.Journal.Begin(r.life, entries)
}

func journalled(c *claim.Claim) *journal.Claim {
	if c == nil {
		return nil
	}
	return &journal.Claim{
		Owner: c.Owner, Cluster: c.Cluster, AutoID: c.AutoID, Resource: c.Resource, Hold: c.Hold,
		Protected: c.Protected, Pinned: c.Pinned, Released: c.Released,
	}
}
