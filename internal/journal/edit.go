package journal

import (
	"bytes"
	"slices"
	"time"
)

const (
	maxBlockRows  = 500
	maxBlockBytes = 48 << 10
	maxOpenBlocks = 16
	// pendingLife is how long an outcome is awaited. One that comes later is still stored.
	pendingLife = 10 * time.Minute
)

// revision is a write as it is to be stored.
type revision struct {
	id      writeID
	rows    []row // none if it failed
	pending bool
	repeat  bool // an earlier revision may have been stored
}

// edit returns the journal with the revisions in it, after the note of a loss if there is one.
func edit(data []byte, revisions []revision, loss block, capacity int, now time.Time) ([]byte, error) {
	blocks, err := parse(data)
	if err != nil {
		return nil, err
	}
	for i, b := range blocks {
		if b.kind == pending && now.Sub(time.Unix(b.note, 0)).Abs() > pendingLife {
			blocks[i].kind, blocks[i].note = open, 0
		}
	}
	if i := slices.IndexFunc(blocks,
		func(b block) bool { return b.kind == lost && bytes.Equal(b.payload, loss.payload) }); i >= 0 {
		blocks[i] = loss
	} else if loss.count > 0 || loss.note > 0 {
		blocks = append(blocks, loss)
	}
	if blocks, err = pack(place(blocks, revisions, now)); err != nil {
		return nil, err
	}
	blocks, err = trim(blocks, capacity)
	return render(blocks), err
}

// place puts each revision where the earlier one of its write is, or else at the end.
func place(blocks []block, revisions []revision, now time.Time) []block {
	sought, placed := map[writeID]revision{}, map[writeID]bool{}
	for _, r := range revisions {
		if r.repeat {
			sought[r.id] = r
		}
	}
	// A write may span blocks, so the search ends at the first block without any of those found.
	for i := len(blocks) - 1; i >= 0 && len(sought) > 0; i-- {
		if !blocks[i].hasRows() {
			continue
		}
		rows, _ := blocks[i].decompress()
		if slices.ContainsFunc(rows, func(r row) bool { _, ok := sought[r.write]; return ok }) {
			blocks = slices.Replace(blocks, i, i+1, revise(rows, sought, placed, now)...)
		} else if len(placed) == len(sought) {
			break
		}
	}
	for _, r := range revisions {
		if !placed[r.id] {
			blocks = append(blocks, r.block(now))
		}
	}
	return blocks
}

// revise returns what becomes of a block that holds rows of sought writes.
func revise(rows []row, sought map[writeID]revision, placed map[writeID]bool, now time.Time) []block {
	var blocks []block
	for _, old := range rows {
		r, ok := sought[old.write]
		switch {
		case !ok:
			blocks = append(blocks, block{kind: open, rows: []row{old}})
		case !placed[r.id]:
			blocks, placed[r.id] = append(blocks, r.block(now)), true
		}
	}
	return blocks
}

func (r revision) block(now time.Time) block {
	if r.pending {
		return block{kind: pending, note: now.Unix(), rows: r.rows}
	}
	return block{kind: open, rows: r.rows}
}

// pack joins neighbouring open blocks, and compresses the rows that were edited.
func pack(blocks []block) ([]block, error) {
	blocks = slices.DeleteFunc(blocks, func(b block) bool {
		return b.hasRows() && b.payload == nil && len(b.rows) == 0
	})
	var packed []block
	for len(blocks) > 0 {
		n := joinable(blocks)
		run := blocks[:n]
		blocks = blocks[n:]
		if n == 1 && run[0].rows == nil {
			packed = append(packed, run[0])
			continue
		}
		var rows []row
		for _, b := range run {
			more, ok := b.decompress()
			if !ok {
				packed = markDamage(packed)
			}
			rows = append(rows, more...)
		}
		made, err := cut(rows, run[0])
		if err != nil {
			return nil, err
		}
		packed = append(packed, made...)
	}
	return packed, nil
}

// joinable returns how many of the first blocks are to be compressed together. Open blocks gather
// for a while before they are joined, so that most updates compress only their own rows.
func joinable(blocks []block) int {
	n, edited, rows := 0, 0, 0
	for ; n < len(blocks) && blocks[n].kind == open; n++ {
		rows += blocks[n].count + len(blocks[n].rows)
		if edited == n && blocks[n].rows != nil {
			edited++
		}
	}
	if n > maxOpenBlocks || rows > maxBlockRows {
		return n
	}
	return max(1, edited)
}

// cut compresses rows into blocks like the model. Of open blocks, all but the last are sealed.
func cut(rows []row, model block) ([]block, error) {
	var blocks []block
	for n := maxBlockRows; len(rows) > 0; {
		n = min(n, len(rows))
		payload, err := compress(rows[:n])
		if err != nil {
			return nil, err
		}
		if len(payload) > maxBlockBytes && n > 1 {
			n = max(1, n*maxBlockBytes/len(payload)*9/10)
			continue
		}
		b := block{kind: model.kind, count: n, note: model.note, payload: payload}
		if b.kind == open && len(rows) > n {
			b.kind, b.note = sealed, int64(len(needed(rows[:n], func(int) bool { return true })))
		}
		rows = rows[n:]
		blocks = append(blocks, b)
	}
	return blocks, nil
}
