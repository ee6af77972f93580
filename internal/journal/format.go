package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
)

const (
	version   = 1
	signature = "external-dns-route53-webhook journal "
	// blockMark starts each block, so that a reader finds the next one after damage.
	blockMark = "\xffBLK"
	// blockHead is the length of mark, checksum, kind, count, time and length.
	blockHead = len(blockMark) + 4 + 1 + 4 + 8 + 4
)

// ErrLaterVersion is wrapped by the error about a journal whose format is newer than this program.
var ErrLaterVersion = errors.New("a later release wrote it")

var errForeign = errors.New("is not a journal, and is left as it is; choose another --journal")

type kind byte

const (
	pending kind = 'P' // rows of one write whose outcome is awaited
	open    kind = 'O' // rows that later ones may join
	sealed  kind = 'S' // rows that are not compressed again
	trimmed kind = 'T' // older entries were dropped; with a count, only those that no undo needs
	lost    kind = 'L' // count entries, or if 0 perhaps some, were never stored; the payload tells one loss from another
	damaged kind = 'D' // bytes that could not be read were here
	end     kind = 'E' // nothing was cut off
)

// block is the unit of compression, of damage and of trimming.
type block struct {
	kind  kind
	count int
	// note is, of a sealed block, how many of its rows an undo needs. Of a pending one it is when
	// it was stored, and of a gap when that ends, in Unix seconds. It is 0 where that is not known.
	note    int64
	payload []byte
	rows    []row // in place of payload, while the block is edited
}

func (b block) hasRows() bool { return b.kind == pending || b.kind == open || b.kind == sealed }

func (b block) size() int {
	if b.kind == 0 && b.payload == nil {
		return 0
	}
	return blockHead + len(b.payload)
}

func firstLine() string { return signature + strconv.Itoa(version) + "\n" }

// parse splits a journal into blocks, and decompresses none. An error continues a sentence that names the place.
func parse(data []byte) ([]block, error) {
	if len(data) == 0 {
		return nil, nil
	}
	rest, ok := bytes.CutPrefix(data, []byte(firstLine()))
	if !ok && !bytes.HasPrefix([]byte(firstLine()), data) {
		return nil, refuse(data)
	}
	var blocks []block
	whole := false
	for len(rest) > 0 {
		b, ok := parseBlock(rest)
		whole = ok && b.kind == end
		if !ok {
			blocks = markDamage(blocks)
			next := bytes.Index(rest[1:], []byte(blockMark))
			if next < 0 {
				break
			}
			rest = rest[1+next:]
			continue
		}
		if !whole {
			blocks = append(blocks, b)
		}
		rest = rest[b.size():]
	}
	if !whole {
		blocks = markDamage(blocks)
	}
	return blocks, nil
}

func refuse(data []byte) error {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	number, signed := bytes.CutPrefix(line, []byte(signature))
	if v, err := strconv.Atoi(string(number)); signed && err == nil && v > version {
		return fmt.Errorf("has format %d, and this release knows only %d: %w; use that release, "+
			"or choose another --journal",
			v, version, ErrLaterVersion)
	}
	return errForeign
}

func markDamage(blocks []block) []block {
	if n := len(blocks); n > 0 && blocks[n-1].kind == damaged {
		return blocks
	}
	return append(blocks, block{kind: damaged})
}

func parseBlock(data []byte) (block, bool) {
	if len(data) < blockHead || !bytes.HasPrefix(data, []byte(blockMark)) {
		return block{}, false
	}
	be := binary.BigEndian
	size := uint64(blockHead) + uint64(be.Uint32(data[21:]))
	if size > uint64(len(data)) || be.Uint32(data[4:]) != crc32.ChecksumIEEE(data[8:size]) {
		return block{}, false
	}
	return block{
		kind: kind(data[8]), count: int(be.Uint32(data[9:])), note: int64(be.Uint64(data[13:])),
		payload: data[blockHead:size],
	}, true
}

// render is the inverse of parse.
func render(blocks []block) []byte {
	data := append(make([]byte, 0, sizeOf(blocks)), firstLine()...)
	for _, b := range blocks {
		data = appendBlock(data, b)
	}
	return appendBlock(data, block{kind: end})
}

func appendBlock(data []byte, b block) []byte {
	be, start := binary.BigEndian, len(data)
	data = append(append(data, blockMark...), 0, 0, 0, 0, byte(b.kind))
	data = be.AppendUint32(data, uint32(b.count))
	data = be.AppendUint64(data, uint64(b.note))
	data = be.AppendUint32(data, uint32(len(b.payload)))
	data = append(data, b.payload...)
	be.PutUint32(data[start+4:], crc32.ChecksumIEEE(data[start+8:]))
	return data
}

// sizeOf is the length of what render returns.
func sizeOf(blocks []block) int {
	size := len(firstLine()) + blockHead
	for _, b := range blocks {
		size += b.size()
	}
	return size
}
