package journal

import (
	"bytes"
	"slices"
	"time"
)

const (
	// Keep is the number of entries that a journal keeps, if they fit.
	Keep = 10000

	maxBlockRows  = 500
	maxBlockBytes = 48 << 10
	maxOpenBlocks = 16
	// reserve is the room that only pending blocks may use, so that they push no entry out.
	reserve = 128 << 10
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

// edit returns the journal with the revisions in it, after the note of a loss if that counts any entry.
func edit(data []byte, revisions []revision, loss block, capacity int, now time.Time) ([]byte, error) {
	blocks, err := parse(data)
	if err != nil {
		return nil, err
	}
	for i, b := range blocks {
		if b.kind == pending && now.Sub(time.Unix(b.begun, 0)).Abs() > pendingLife {
			blocks[i].kind, blocks[i].begun = open, 0
		}
	}
	if i := slices.IndexFunc(blocks,
		func(b block) bool { return b.kind == lost && bytes.Equal(b.payload, loss.payload) }); i >= 0 {
		blocks[i] = loss
	} else if loss.count > 0 {
		blocks = append(blocks, loss)
	}
	if blocks, err = pack(place(blocks, revisions, now)); err != nil {
		return nil, err
	}
	return render(trim(blocks, capacity)), nil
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
		return block{kind: pending, begun: now.Unix(), rows: r.rows}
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
		b := block{kind: model.kind, count: n, begun: model.begun, payload: payload}
		rows = rows[n:]
		if b.kind == open && len(rows) > 0 {
			b.kind = sealed
		}
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// trim drops the oldest blocks while the rest has enough entries, or there is no room.
func trim(blocks []block, capacity int) []block {
	size, awaited, count := sizeOf(blocks)+blockHead, 0, 0 // with the block that says so
	for _, b := range blocks {
		awaited, count = awaited+b.awaitedBytes(), count+b.settledRows()
	}
	n := 0
	for i, b := range blocks {
		full := size-awaited > capacity-reserve || size > capacity
		if !full && b.kind != trimmed && count-b.settledRows() < Keep {
			break
		}
		if full || b.hasRows() { // a note of loss or damage stays as long as the rows after it
			n = i + 1
		}
		size = size - b.size()
		awaited = awaited - b.awaitedBytes()
		count = count - b.settledRows()
	}
	if n == 0 {
		return blocks
	}
	return slices.Replace(blocks, 0, n, block{kind: trimmed})
}

func (b block) awaitedBytes() int {
	if b.kind == pending {
		return b.size()
	}
	return 0
}

func (b block) settledRows() int {
	if b.kind == open || b.kind == sealed {
		return b.count
	}
	return 0
}
