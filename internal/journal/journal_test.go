package journal

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bubble runs a test in virtual time, with a journal on a storage that can be made to fail.
func bubble(t *testing.T, test func(*testing.T, *Journal, *faulty)) {
	synctest.Test(t, func(t *testing.T) {
		s := &faulty{Storage: Memory()}
		test(t, start(t, s), s)
	})
}

func TestEntriesAreStoredBeforeTheBatchAndSettledAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := File(filepath.Join(t.TempDir(), "journal"))
		j := start(t, s)
		first, second := j.Begin(t.Context(), deletes("a", "b")), j.Begin(t.Context(), deletes("c"))
		j.Begin(t.Context(), deletes("d"))
		last := j.Begin(t.Context(), deletes("e"))
		require.Equal(t, []string{"a?", "b?", "c?", "d?", "e?"}, names(read(t, s)))

		last.Landed("")
		second.Failed()
		first.Landed("C1")
		first.Failed()
		time.Sleep(time.Second)
		h := read(t, s)
		assert.Equal(t, []string{"a", "b", "d?", "e"}, names(h))
		assert.Equal(t, "C1", h.Entries[1].ChangeID)
	})
}

func TestAnOutcomeSharesTheNextUpdateAndIdlenessCostsNothing(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		time.Sleep(time.Hour)
		require.Zero(t, s.called())
		for _, name := range numbered("a", 5) {
			j.Begin(t.Context(), deletes(name)).Landed("C1")
		}
		time.Sleep(time.Hour)
		require.NoError(t, j.Close(t.Context()))
		assert.Equal(t, 6, s.called())
	})
}

func TestAnOutcomeThatComesLateIsStored(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		a, b := j.Begin(t.Context(), deletes("a")), j.Begin(t.Context(), deletes(numbered("b", 2*maxBlockRows)...))
		time.Sleep(2 * pendingLife)
		later := numbered("c", 3*maxBlockRows)
		land(t, s, deletes(later...))
		a.Landed("C1")
		b.Failed()
		require.NoError(t, j.Close(t.Context()))
		assert.Equal(t, append([]string{"a"}, later...), names(read(t, s)))
	})
}

func TestAStorageThatHangsDelaysOneBatchByTwoSeconds(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		s.set(hanging)
		began := time.Now()
		j.Begin(t.Context(), deletes("a")).Landed("C1")
		require.ErrorContains(t, j.Err(), "took over 2s")
		j.Begin(t.Context(), deletes("b")).Landed("C2")
		require.Equal(t, 2*time.Second, time.Since(began))

		s.set(well)
		time.Sleep(time.Minute)
		assert.NoError(t, j.Err())
		assert.Equal(t, []string{"a", "b"}, names(read(t, s)))
	})
}

func TestBeginEndsWithItsContext(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		s.set(hanging)
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		j.Begin(ctx, deletes("a"))
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestEntriesWaitOutAFailureAndAreStoredOnce(t *testing.T) {
	for name, fault := range map[string]fault{"refused": refusing, "answer lost": losingAnswers} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, j *Journal, s *faulty) {
				s.set(fault)
				began := time.Now()
				j.Begin(t.Context(), deletes("a")).Landed("C1")
				b := j.Begin(t.Context(), deletes("b"))
				j.Begin(t.Context(), deletes("c"))
				require.Zero(t, time.Since(began))
				time.Sleep(10 * time.Minute)
				b.Failed()
				require.ErrorIs(t, j.Err(), errDown)
				assert.Less(t, s.called(), 30, "retries back off")

				s.set(well)
				time.Sleep(retryMax + time.Second)
				assert.NoError(t, j.Err())
				assert.Equal(t, []string{"a", "c?"}, names(read(t, s)))
			})
		})
	}
}

func TestTheBacklogIsBoundedAndTheLossIsRecorded(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		s.set(refusing)
		for i := range 12 {
			j.Begin(t.Context(), deletes(numbered(fmt.Sprint(i, "-"), 1000)...)).Landed("C1")
		}
		for range 3 {
			j.Begin(t.Context(), deletes(numbered("failed", 1000)...)).Failed()
		}
		s.set(losingAnswers)
		time.Sleep(5 * time.Second)
		s.set(well)
		require.NoError(t, j.Close(t.Context()))
		h := read(t, s)
		assert.Equal(t, []Gap{{Lost, 2000, epoch}}, h.Gaps)
		assert.Equal(t, Keep, len(h.Entries))
		assert.Equal(t, "2-0", h.Entries[0].Name)
	})
}

func TestTheBacklogIsBoundedInBytes(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		s.set(refusing)
		large := deletes("a")
		large[0].Old.Values = []string{strings.Repeat("x", 1<<20)}
		for range 20 {
			j.Begin(t.Context(), large).Landed("C1")
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		assert.Len(t, j.backlog.writes, 16)
	})
}

func TestAFailedCheckIsRepeatedUntilItPasses(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		s.set(refusing)
		require.ErrorIs(t, j.Check(t.Context()), errDown)
		time.Sleep(time.Minute)
		require.ErrorIs(t, j.Err(), errDown)

		s.set(well)
		time.Sleep(time.Minute)
		require.NoError(t, j.Err())
		calls := s.called()
		time.Sleep(time.Hour)
		assert.Equal(t, calls, s.called())
		h := read(t, s)
		assert.Empty(t, h.Entries)
		assert.Len(t, h.GapsSince(time.Now().Add(-2*time.Hour)), 1, "an earlier process may have lost some")
		assert.Empty(t, h.GapsSince(time.Now().Add(-time.Hour)))
	})
}

func TestCloseSaysWhatItCouldNotStore(t *testing.T) {
	for _, fault := range []fault{refusing, hanging} {
		bubble(t, func(t *testing.T, j *Journal, s *faulty) {
			s.set(fault)
			j.Begin(t.Context(), deletes("a", "b")).Landed("C1")
			began := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			require.ErrorContains(t, j.Close(ctx), "lacks 2 changes")
			assert.LessOrEqual(t, time.Since(began), time.Second)
			assert.Nil(t, j.Begin(t.Context(), deletes("c")))
		})
	}
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	var want []string
	var zones sync.WaitGroup
	journals := []*Journal{start(t, File(path)), start(t, File(path)), start(t, File(path))}
	for i := range 9 {
		mine := numbered(fmt.Sprint(i, "-"), 10)
		want = append(want, mine...)
		zones.Go(func() {
			for _, name := range mine {
				journals[i%3].Begin(t.Context(), deletes("failed")).Failed()
				journals[i%3].Begin(t.Context(), deletes(name)).Landed("C1")
			}
		})
	}
	zones.Wait()
	for _, j := range journals {
		require.NoError(t, j.Close(t.Context()))
	}
	assert.ElementsMatch(t, want, names(read(t, File(path))))
}

func TestEntriesAreCopiedDatedAndReadInTheOrderOfStoring(t *testing.T) {
	bubble(t, func(t *testing.T, j *Journal, s *faulty) {
		land(t, s, deletes("later"))
		entries := deletes("now")
		entries[0].Time = time.Time{}
		w := j.Begin(t.Context(), entries)
		entries[0].Name, entries[0].Old.TTL = "reused", 1
		w.Landed("C1")
		require.NoError(t, j.Close(t.Context()))
		h := read(t, s)
		require.Equal(t, []string{"later", "now"}, names(h))
		assert.Equal(t, time.Now().UTC(), h.Entries[1].Time)
		assert.EqualValues(t, 300, h.Entries[1].Old.TTL)
	})
}

func TestNilDoesNothing(t *testing.T) {
	var j *Journal
	w := j.Begin(t.Context(), deletes("a"))
	assert.Nil(t, w)
	w.Landed("C1")
	w.Failed()
	assert.NoError(t, j.Check(t.Context()))
	assert.NoError(t, j.Err())
	assert.NoError(t, j.Close(t.Context()))
}
