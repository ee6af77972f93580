package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	beginWait      = 2 * time.Second        // the longest that the storage may delay a batch, beyond its turn
	outcomeDelay   = 500 * time.Millisecond // how long an outcome waits for a Begin to be stored with
	attemptTimeout = 15 * time.Second
	retryMin       = time.Second
	retryMax       = 30 * time.Second
	// spareTurns is how many updates an outcome leaves to batches. Until the storage has those to spare, it waits for one.
	spareTurns = 5
)

// Options holds what a Journal needs besides its storage.
type Options struct {
	// Log is told when the journal starts and stops failing. Nil means slog.Default().
	Log *slog.Logger
}

// Journal writes entries to a storage. It is safe for concurrent use. A nil Journal does nothing.
type Journal struct {
	storage Storage
	log     *slog.Logger
	writer  string
	life    context.Context // ends when Close stops waiting
	cancel  context.CancelFunc
	hurry   chan struct{} // ends the worker's pause

	describe atomic.Pointer[func(id string) *Check]

	mu       sync.Mutex // never held while the storage is called
	serial   int64
	backlog  backlog
	err      error
	closed   bool
	doubt    bool          // a gap of unknown size is to be stored
	worker   chan struct{} // closed when the worker ends; nil while there is none
	progress chan struct{} // closed, and replaced, after each attempt
}

// New returns a journal without calling the storage. It runs a goroutine only while it has work.
func New(s Storage, o Options) *Journal {
	j := &Journal{
		storage:  s,
		log:      cmp.Or(o.Log, slog.Default()),
		writer:   rand.Text()[:12],
		hurry:    make(chan struct{}, 1),
		progress: make(chan struct{}),
	}
	j.life, j.cancel = context.WithCancel(context.Background())
	return j
}

// Begin stores the entries of a batch as Unknown, and is called just before the batch is sent.
// It waits for its turn and two seconds at most, and not at all while Err is set.
// An entry without a time gets the present.
func (j *Journal) Begin(ctx context.Context, entries []Entry) *Write {
	if j == nil || len(entries) == 0 {
		return nil
	}
	w := newWrite(j, entries)
	patience := time.NewTimer(j.storage.Turn(2) + beginWait) // an update may be under way
	defer patience.Stop()

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil
	}
	j.serial++
	w.id = writeID{j.writer, j.serial}
	j.backlog.add(w)
	j.work()
	if j.err == nil {
		j.wake()
	}
	for late := false; w.queued && j.err == nil && ctx.Err() == nil; {
		if late {
			j.setErr(fmt.Errorf("the journal %s took over %s to write, so changes do not wait for it; "+
				"check its API server or disk", j.storage, beginWait))
			break
		}
		progress := j.progress
		j.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		case <-patience.C:
			late = true
		}
		j.mu.Lock()
	}
	return w
}

// Err says why the journal cannot be written, and how to fix that. It is nil when all is well.
func (j *Journal) Err() error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

// Check finds out whether the journal can be written, and creates it if need be. A failure sets
// Err, and the check is then repeated in the background until it passes. The journal then
// gets a gap, since an earlier process may have ended with entries that it could not store.
func (j *Journal) Check(ctx context.Context) error {
	if j == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	err := j.check(ctx)

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return err
	}
	if err != nil || j.backlog.empty() { // otherwise the next attempt decides
		j.setErr(err)
	}
	if err != nil {
		j.doubt = true
		j.work()
	} else if j.worker != nil {
		j.wake()
	}
	return err
}

func (j *Journal) check(ctx context.Context) error {
	if _, err := load(ctx, j.storage); err != nil && !errors.Is(err, ErrNotExist) {
		return err
	}
	return j.storage.Check(ctx)
}

// Close makes a last attempt to store what waits, and says if that failed. Later writes are ignored.
func (j *Journal) Close(ctx context.Context) error {
	if j == nil {
		return nil
	}
	defer j.cancel()
	j.mu.Lock()
	j.closed = true
	worker := j.worker
	if j.backlog.empty() {
		j.cancel() // at most a check is under way
	}
	j.wake()
	j.mu.Unlock()
	if worker != nil {
		select {
		case <-worker:
		case <-ctx.Done():
		}
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.backlog.empty() {
		return nil
	}
	return fmt.Errorf("the journal lacks %d changes or their outcome: %w", j.backlog.entries+j.backlog.lost,
		cmp.Or(j.err, ctx.Err(), context.Canceled))
}

// setErr needs the lock.
func (j *Journal) setErr(err error) {
	switch {
	case err != nil && (j.err == nil || j.err.Error() != err.Error()):
		j.log.Warn("the journal cannot be written; changes go on, and wait in memory", "error", err)
	case err == nil && j.err != nil:
		j.log.Info("the journal can be written again", "journal", j.storage.String())
	}
	j.err = err
	close(j.progress)
	j.progress = make(chan struct{})
}

func (j *Journal) wake() {
	select {
	case j.hurry <- struct{}{}:
	default:
	}
}

// work starts the worker unless it runs. It needs the lock.
func (j *Journal) work() {
	if j.worker != nil {
		return
	}
	done := make(chan struct{})
	j.worker = done
	go func() {
		defer close(done)
		for pause, more := outcomeDelay, true; more; {
			select {
			case <-time.After(max(pause, j.storage.Turn(spareTurns))):
			case <-j.hurry:
			}
			if turn := j.storage.Turn(1); turn > 0 {
				select {
				case <-time.After(turn):
				case <-j.life.Done():
				}
			}
			var failing bool
			failing, more = j.attempt()
			if failing {
				pause = min(max(2*pause, retryMin), retryMax)
			} else {
				pause = outcomeDelay
			}
		}
	}()
}

// attempt stores the backlog, or without one checks a failing storage. It says whether the worker goes on.
func (j *Journal) attempt() (failing, more bool) {
	j.mu.Lock()
	select {
	case <-j.hurry: // whoever asked is served now
	default:
	}
	last, doubt, err := j.closed, j.doubt, j.err
	taken := j.backlog.take()
	j.mu.Unlock()

	ctx, cancel := context.WithTimeout(j.life, attemptTimeout)
	defer cancel()
	if len(taken.writes) > 0 || taken.lost > 0 || doubt && !last {
		err = j.store(ctx, taken, doubt)
	} else if err != nil && !last {
		err = j.check(ctx)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil {
		j.backlog.stored(taken)
		j.doubt = j.doubt && !doubt
		if slices.ContainsFunc(j.backlog.writes, func(w *Write) bool { return !w.tried }) {
			j.wake() // begun while Err was set, so with no hurry
		}
	}
	j.setErr(err)
	more = !last && j.life.Err() == nil && (err != nil || !j.backlog.empty())
	if !more {
		j.worker = nil
	}
	return err != nil, more
}

func (j *Journal) store(ctx context.Context, taken snapshot, doubt bool) error {
	loss := block{kind: lost, count: taken.lost, payload: fmt.Append(nil, j.writer, taken.serial)}
	if doubt {
		loss.note = time.Now().Unix() + 1
	}
	return j.storage.Update(ctx, func(old []byte) ([]byte, error) {
		data, err := edit(old, taken.revisions(), loss, j.storage.Capacity(), time.Now())
		if err != nil {
			return nil, fmt.Errorf("%s %w", j.storage, err)
		}
		return data, nil
	})
}
