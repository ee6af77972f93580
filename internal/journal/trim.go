package journal

import (
	"cmp"
	"slices"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// A journal that is full is first thinned, which leaves only the entries that an undo needs. Then its oldest are dropped.

const (
	// Keep is how many of the newest entries a journal keeps, and how many of the newest that an undo needs, if they fit.
	Keep = 10000
	// reserve is the room that only pending blocks may use, so that they push no entry out.
	reserve = 128 << 10
	// recent is the room of the newest entries, which are not thinned. The deletion guard recalls them.
	recent = 64 << 10
)

// needed returns the rows with an old value that a write did away with, and those that came in their place.
// An undo is never undone, so its own are not among them. Nor is one of unknown outcome that was sent again.
func needed(rows []row, isRepeated func(index int) bool) (kept []row) {
	type nameIn struct {
		writeID
		name string
	}
	harmed := map[nameIn]bool{}
	for _, r := range rows {
		if r.By != ByUndo && r.Harms() {
			harmed[nameIn{r.write, r.Name}] = true
		}
	}
	for i, r := range rows {
		if harmed[nameIn{r.write, r.Name}] && (r.Harms() || !r.IsOfClaimOnly()) && (!r.Unknown || !isRepeated(i)) {
			kept = append(kept, r)
		}
	}
	return kept
}

// attempt is equal for the entries that ask for the same change.
type attempt struct {
	record.Place
	old, next uint64
}

func attemptOf(r row) attempt {
	fingerprint := func(s *record.Set) uint64 { return cmp.Or(s, &record.Set{}).Fingerprint() }
	return attempt{r.In(r.Zone), fingerprint(r.Old), fingerprint(r.New)}
}

// trimmer is a journal that is being cut to size. A block that it has emptied has no kind.
type trimmer struct {
	blocks           []block
	capacity         int
	dropped, thinned block
	// size and awaited are the bytes of the whole, and of the pending blocks.
	size, awaited int
	// last has where each attempt was last made, as the indexes of a block and a row. Few trims need it.
	last map[attempt][2]int
}

func trim(blocks []block, capacity int) ([]block, error) {
	t := &trimmer{blocks: blocks, capacity: capacity, size: sizeOf(blocks) + 2*blockHead} // with the blocks that say so
	for i, b := range blocks {
		t.awaited += b.awaitedBytes()
		if b.kind == trimmed {
			if t.put(i, block{}); b.count == 0 {
				t.dropped = b
			} else {
				t.thinned = b
			}
		}
	}
	if err := t.thinOldest(); err != nil {
		return nil, err
	}
	t.dropOldest()
	return slices.DeleteFunc(append([]block{t.dropped, t.thinned}, t.blocks...), func(b block) bool { return b.kind == 0 }), nil
}

func (t *trimmer) isFull() bool { return t.size-t.awaited > t.capacity-reserve || t.size > t.capacity }

func (t *trimmer) put(i int, b block) {
	t.size += b.size() - t.blocks[i].size()
	t.awaited += b.awaitedBytes() - t.blocks[i].awaitedBytes()
	t.blocks[i] = b
}

func (t *trimmer) thinOldest() (err error) {
	laterRows, laterBytes := 0, 0
	for _, b := range t.blocks {
		if b.isSettled() {
			laterRows, laterBytes = laterRows+b.count, laterBytes+b.size()
		}
	}
	for i := 0; i < len(t.blocks) && err == nil; i++ {
		if b := t.blocks[i]; b.isSettled() {
			laterRows -= b.count
			if !b.isThin() && (laterRows >= Keep || laterBytes > recent && t.isFull()) {
				err = t.thin(i)
			}
			laterBytes -= b.size()
		}
	}
	for i := 0; i < len(t.blocks) && t.size > t.capacity && err == nil; i++ {
		if t.blocks[i].kind == pending {
			err = t.thin(i)
		}
	}
	return err
}

// thin leaves a block only the rows that an undo needs. A settled one is sealed, and takes in a small one before it.
func (t *trimmer) thin(i int) error {
	b := t.blocks[i]
	all, ok := b.decompress()
	if !ok {
		t.put(i, block{kind: damaged})
		return nil
	}
	rows := needed(all, func(j int) bool { return t.lastOf(all[j]) != [2]int{i, j} })
	if len(rows) < len(all) {
		t.thinned = block{kind: trimmed, count: 1, note: max(t.thinned.note, endOf(all))}
	}
	if before := t.before(i); before >= 0 && b.isSettled() && len(rows) > 0 && t.blocks[before].isThin() &&
		t.blocks[before].count+len(rows) <= maxBlockRows && t.blocks[before].size() < maxBlockBytes/4 {
		if earlier, ok := t.blocks[before].decompress(); ok {
			rows = append(earlier, rows...)
			t.put(before, block{})
		}
	}
	var err error
	b.count = len(rows)
	if b.isSettled() {
		b.kind, b.note = sealed, int64(b.count)
	}
	if b.payload, err = compress(rows); b.count == 0 {
		b = block{}
	}
	t.put(i, b)
	return err
}

// before returns the index of the nearest earlier block, or -1.
func (t *trimmer) before(i int) int {
	for i--; i >= 0 && t.blocks[i].kind == 0; i-- {
	}
	return i
}

func (t *trimmer) lastOf(r row) [2]int {
	if t.last == nil {
		t.last = map[attempt][2]int{}
		for i, b := range t.blocks {
			rows, _ := b.decompress() // a block with none has nothing to say
			for j, r := range rows {
				t.last[attemptOf(r)] = [2]int{i, j}
			}
		}
	}
	return t.last[attemptOf(r)]
}

// dropOldest drops blocks while the rest has enough that an undo needs, or there is no room.
func (t *trimmer) dropOldest() {
	later := 0
	for _, b := range t.blocks {
		later += b.neededRows()
	}
	for i, b := range t.blocks {
		if later -= b.neededRows(); b.kind == 0 {
			continue
		}
		if !t.isFull() && later < Keep {
			return
		}
		t.put(i, block{})
		rows, _ := b.decompress()
		t.dropped = block{kind: trimmed, note: max(t.dropped.note, endOf(rows))}
		if !b.hasRows() { // a gap, which ends where the next entry is
			t.dropped.note = 0
		}
	}
}

// endOf returns the first Unix second that is later than all the rows.
func endOf(rows []row) (end int64) {
	for _, r := range rows {
		end = max(end, r.Time.Unix()+1)
	}
	return end
}

func (b block) isSettled() bool { return b.kind == open || b.kind == sealed }
func (b block) isThin() bool    { return b.kind == sealed && b.neededRows() == b.count }

// neededRows may count too few.
func (b block) neededRows() int {
	if b.kind == sealed {
		return int(b.note)
	}
	return 0
}

func (b block) awaitedBytes() int {
	if b.kind == pending {
		return b.size()
	}
	return 0
}
