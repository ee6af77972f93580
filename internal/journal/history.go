package journal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// History is what a journal holds.
type History struct {
	// Entries is in the order in which they were stored, whatever the writers' clocks said.
	Entries []Entry
	Gaps    []Gap
}

// Gap is entries that a journal lacks.
type Gap struct {
	Why Lack
	// Count is their number, where that is known.
	Count int
	// End is a time that none of them is later than. It is zero if they may be the newest.
	End time.Time
}

// Lack is why there is a gap.
type Lack int

// The lacks.
const (
	Dropped Lack = iota // the journal was full
	Thinned             // likewise, but no undo needs them
	Damaged             // they cannot be read
	Lost                // their writer could not store them
)

// GapsSince returns those that may hide a change since a time.
func (h History) GapsSince(since time.Time) []Gap {
	return slices.DeleteFunc(slices.Clone(h.Gaps), func(g Gap) bool { return !g.End.IsZero() && g.End.Before(since) })
}

// Read returns all that can be read of a journal. See also ErrNotExist and ErrLaterVersion.
func Read(ctx context.Context, s Storage) (History, error) {
	blocks, err := load(ctx, s)
	if err != nil {
		return History{}, err
	}
	h, count := History{}, 0
	for _, b := range blocks {
		if b.hasRows() {
			count += min(b.count, maxBlockRows)
		}
	}
	h.Entries = make([]Entry, 0, count)
	for _, b := range blocks {
		var rows []row
		if b.hasRows() {
			rows, _ = b.decompress()
		}
		if len(rows) == 0 && (b.count > 0 || !b.hasRows()) {
			h.Gaps = append(h.Gaps, b.gap())
		}
		for i := len(h.Gaps) - 1; i >= 0 && len(rows) > 0; i-- {
			h.Gaps[i].End = cmp.Or(h.Gaps[i].End, rows[0].Time)
		}
		for _, r := range rows {
			h.Entries = append(h.Entries, r.Entry)
		}
	}
	return h, nil
}

// gap is what a block stands for that has no rows to give.
func (b block) gap() (g Gap) {
	switch {
	case b.kind == lost:
		g = Gap{Why: Lost, Count: b.count}
	case b.kind != trimmed:
		return Gap{Why: Damaged}
	case b.count > 0:
		g.Why = Thinned
	}
	if b.note > 0 {
		g.End = time.Unix(b.note, 0).UTC()
	}
	return g
}

// Read returns all that can be read of the journal. A nil Journal has no entries.
func (j *Journal) Read(ctx context.Context) (History, error) {
	if j == nil {
		return History{}, nil
	}
	return Read(ctx, j.storage)
}

func load(ctx context.Context, s Storage) ([]block, error) {
	data, err := s.Load(ctx)
	if err != nil {
		return nil, err
	}
	blocks, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", s, err)
	}
	return blocks, nil
}
