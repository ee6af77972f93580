package journal

import (
	"context"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

func harms(entries []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !e.Harms() || e.By == ByUndo })
}

func TestOldValuesOutlastEverythingElse(t *testing.T) {
	like := func(action string, change func(*Entry)) func(*cluster) []Entry {
		return func(c *cluster) []Entry {
			entries := c.host(action, record.A)
			change(&entries[0])
			return entries
		}
	}
	for name, flood := range map[string]func(*cluster) []Entry{
		"creates": like("create", func(*Entry) {}),
		"stamps":  like("update", func(e *Entry) { e.Action, e.New = "hold", e.Old }),
		"undoes":  like("update", func(e *Entry) { e.By = ByUndo }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := Memory(), newCluster()
			first := c.fill(t, s, 7000, oneUpdate)
			later := c.fill(t, s, Keep+2000, flood)
			h := read(t, s)
			require.True(t, assert.ObjectsAreEqual(first, harms(h.Entries)))
			assert.Equal(t, later[len(later)-500:], h.Entries[len(h.Entries)-500:])
			require.Len(t, h.Gaps, 1)
			assert.Equal(t, Thinned, h.Gaps[0].Why)
		})
	}
}

func TestSoakAThinJournalIsBoundedAndStaysCompact(t *testing.T) {
	s, c := File(filepath.Join(t.TempDir(), "journal")), newCluster()
	all := c.fill(t, s, 3*Keep, func(c *cluster) []Entry { return c.host(c.pick("create", "delete"), record.A) })
	h, want := read(t, s), harms(all)
	kept := harms(h.Entries)
	require.InDelta(t, Keep+maxBlockRows, len(kept), maxBlockRows)
	assert.True(t, assert.ObjectsAreEqual(want[len(want)-len(kept):], kept))
	lastDropped := want[len(want)-len(kept)-1].Time
	assert.WithinRange(t, gaps(h, Dropped)[0].End, lastDropped, lastDropped.Add(time.Second))

	c.fill(t, s, 2*Keep, func(c *cluster) []Entry { return c.host("create", record.A) })
	assert.Less(t, len(read(t, s).Entries), 2*(Keep+maxBlockRows))
}

func TestSoakWhatCameInPlaceOfAnOldValueStaysWithIt(t *testing.T) {
	s, c := Memory(), newCluster()
	replaced := c.host("delete", record.A, record.CNAME)
	replaced[1].Action, replaced[1].Old, replaced[1].New = "create", nil, replaced[1].Old
	land(t, s, append(replaced, c.host("create", record.A)...))
	c.fill(t, s, Keep+1000, func(c *cluster) []Entry { return c.host("create", record.A) })
	h := read(t, s)
	assert.Equal(t, []record.Key{replaced[0].Key, replaced[1].Key}, []record.Key{h.Entries[0].Key, h.Entries[1].Key})
	assert.True(t, h.Entries[2].Time.After(epoch.Add(time.Hour)))
}

func TestSoakRetriesAndTheNotesOfAHoldPushNoOldValueOut(t *testing.T) {
	s, c := Memory(), newCluster()
	first := c.fill(t, s, 9000, oneUpdate)
	var retried, notes []Entry
	for range 500 {
		retried = append(retried, oneUpdate(c)...)
	}
	for range 20_000 {
		note := c.host("hold", record.A)[0]
		note.Old, note.New = nil, nil
		notes = append(notes, note)
	}
	j := start(t, s)
	for range 20 {
		j.Begin(t.Context(), retried)
	}
	j.Begin(t.Context(), notes)
	require.NoError(t, j.Close(t.Context()))
	h := read(t, s)
	require.Empty(t, gaps(h, Dropped))
	assert.True(t, assert.ObjectsAreEqual(first, h.Entries[:len(first)]))
	assert.InDelta(t, 2*len(retried), len(harms(h.Entries))-len(first), float64(len(retried)), "the last attempts stay")
}

// paced is a storage that takes an update every five seconds.
type paced struct {
	*faulty
	next atomic.Int64
}

func (p *paced) Turn(updates int) time.Duration {
	return max(0, time.Until(time.Unix(0, p.next.Load()))) + time.Duration(updates-1)*5*time.Second
}

func (p *paced) Update(ctx context.Context, edit func([]byte) ([]byte, error)) error {
	p.next.Store(time.Now().Add(5 * time.Second).UnixNano())
	return p.faulty.Update(ctx, edit)
}

func TestBatchesWaitForTheirTurnAndOutcomesTakeNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &paced{faulty: &faulty{Storage: Memory()}}
		j, began := start(t, s), time.Now()
		for i, name := range numbered("a", 10) {
			w := j.Begin(t.Context(), deletes(name))
			require.Len(t, read(t, s).Entries, i+1, "it is stored before it is sent")
			w.Landed("C1")
			time.Sleep(time.Second)
		}
		require.NoError(t, j.Err())
		assert.Equal(t, 10, s.called())
		assert.Equal(t, 46*time.Second, time.Since(began))
		time.Sleep(time.Minute)
		assert.Equal(t, numbered("a", 10), names(read(t, s)))
	})
}
