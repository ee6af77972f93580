package journal

import (
	"context"
	"fmt"
	"slices"
)

// History is what a journal holds.
type History struct {
	// Entries has the oldest first.
	Entries []Entry `json:"entries"`
	// Trimmed says that older entries were dropped.
	Trimmed bool `json:"trimmed,omitempty"`
	// Short says that they were dropped for lack of room, and fewer than Keep are left.
	Short bool `json:"short,omitempty"`
	// Damaged counts the parts that could not be read.
	Damaged int `json:"damaged,omitempty"`
	// Lost counts the entries that a writer gave up while it could not store them.
	Lost int `json:"lost,omitempty"`
}

// Read returns all that can be read of a journal. See also ErrNotExist and ErrLaterVersion.
func Read(ctx context.Context, s Storage) (History, error) {
	blocks, err := load(ctx, s)
	if err != nil {
		return History{}, err
	}
	h := History{Entries: []Entry{}}
	for _, b := range blocks {
		switch {
		case b.kind == trimmed:
			h.Trimmed = true
		case b.kind == lost:
			h.Lost += b.count
		case b.hasRows():
			rows, ok := b.decompress()
			if !ok {
				h.Damaged++
			}
			for _, r := range rows {
				h.Entries = append(h.Entries, r.Entry)
			}
		default:
			h.Damaged++
		}
	}
	h.Short = h.Trimmed && len(h.Entries) < Keep && h.Damaged == 0
	slices.SortStableFunc(h.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return h, nil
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
