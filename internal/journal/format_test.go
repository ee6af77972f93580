package journal

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// varied uses every field of an entry. testdata/version1 holds it, so it must not change.
func varied() []Entry {
	web := record.Key{Name: "web.example.com", Type: record.A, ID: "blue"}
	text := record.Key{Name: `*.\100.example.com`, Type: record.TXT}
	alias := &record.Set{Key: web, HealthCheck: "0a1b", Routing: &record.Routing{Policy: record.Weighted, Weight: 7},
		Alias: &record.Alias{Target: "lb.eu-west-1.elb.amazonaws.com", Zone: "Z32O12XQLNTSW2", EvaluateHealth: true}}
	near := &record.Set{Key: web, TTL: 60, Values: []string{"192.0.2.2", "192.0.2.1"}, TrafficPolicy: true,
		Routing: &record.Routing{Policy: record.Geoproximity, HasBias: true, Origin: record.Origin{Latitude: "1.5", Longitude: "-2"}}}
	ours := &Claim{Owner: "blue", Cluster: "east", Resource: "ingress/shop/web"}
	return []Entry{
		{Time: epoch, Zone: "Z1", Key: web, Action: "create", Reason: "wanted", Object: "ingress/shop/web", By: "sidecar",
			New: alias, NewClaim: ours, ChangeID: "C1"},
		{Time: epoch.Add(time.Nanosecond), Zone: "Z1", Key: web, Action: "update", Object: "service/shop/web", By: "undo",
			Old: alias, New: near, OldClaim: ours, ChangeID: "C2",
			NewClaim: &Claim{Owner: "green", Hold: "a1b2c3d4", Protected: true, Pinned: true, Released: epoch.Add(time.Hour)}},
		{Time: epoch.Add(time.Minute), Zone: "Z2", Key: text, Action: "delete", By: "sidecar", Unknown: true, OldClaim: ours,
			Old: &record.Set{Key: record.Key{Name: text.Name, Type: "SPF"}, Values: []string{`"a \"b\" <é>" "\377"`, ""}}},
		{Time: epoch.Add(time.Hour), Zone: "Z2", Key: text, Action: "clear", By: "sidecar", OldClaim: &Claim{}},
	}
}

// sample has a block of each kind, with one of the varied entries in each that has rows.
func sample(t testing.TB) []block {
	blocks := []block{{kind: trimmed}, {kind: lost, count: 3, payload: []byte("WRITER0")}}
	for i, k := range []kind{sealed, open, pending, open} {
		made, err := cut([]row{{varied()[i], writeID{"WRITER", int64(i)}}}, block{kind: k})
		require.NoError(t, err)
		blocks = append(blocks, made...)
	}
	return blocks
}

func TestEveryFieldIsKept(t *testing.T) {
	var rows []row
	for i, e := range varied() {
		rows = append(rows, row{e, writeID{"WRITER", int64(7 - i)}})
	}
	payload, err := compress(rows)
	require.NoError(t, err)
	got, ok := block{count: len(rows), payload: payload}.decompress()
	require.True(t, ok)
	assert.Equal(t, rows, got)
}

func TestVersion1IsReadAndAppendedTo(t *testing.T) {
	data, err := os.ReadFile("testdata/version1")
	require.NoError(t, err)
	s := holding(data)
	want := History{Entries: varied(), Gaps: []Gap{{Dropped, 0, epoch}, {Lost, 3, epoch}}}
	require.Equal(t, want, read(t, s))

	more := deletes("a")
	more[0].Time, more[0].ChangeID = epoch.AddDate(1, 0, 0), "C1"
	land(t, s, more)
	want.Entries = append(want.Entries, more...)
	assert.Equal(t, want, read(t, s))
}

func TestAnEntryAsJSON(t *testing.T) {
	text, err := json.Marshal(varied()[0])
	require.NoError(t, err)
	assert.JSONEq(t, `{"time": "2026-03-01T12:00:00Z", "zone": "Z1", "name": "web.example.com", "type": "A", "setIdentifier": "blue",
		"action": "create", "reason": "wanted", "object": "ingress/shop/web", "by": "sidecar", "changeId": "C1",
		"new": {"name": "web.example.com", "type": "A", "setIdentifier": "blue", "healthCheck": "0a1b", "routing": {"policy": "weighted", "weight": 7},
			"alias": {"target": "lb.eu-west-1.elb.amazonaws.com", "zone": "Z32O12XQLNTSW2", "evaluateTargetHealth": true}},
		"newClaim": {"owner": "blue", "cluster": "east", "resource": "ingress/shop/web"}}`, string(text))
}

func TestWhatIsNotOursIsNeverOverwritten(t *testing.T) {
	for text, want := range map[string]error{
		signature + "2\nanything":   ErrLaterVersion,
		signature + "10\n":          ErrLaterVersion,
		signature + "one\n":         errForeign,
		"apiVersion: v1\nusers: []": errForeign,
	} {
		s := holding([]byte(text))
		_, err := Read(t.Context(), s)
		assert.ErrorIs(t, err, want)
		assert.ErrorContains(t, err, "choose another --journal")

		j := start(t, s)
		assert.ErrorIs(t, j.Check(t.Context()), want)
		j.Begin(t.Context(), deletes("a")).Landed("C1")
		assert.ErrorIs(t, j.Close(t.Context()), want)
		assert.Equal(t, text, string(bytesOf(t, s)))
	}
}

func TestSoakAJournalCutAtAnyByteKeepsItsWholeBlocks(t *testing.T) {
	blocks := sample(t)
	data := render(blocks)
	for length := 1; length < len(data); length++ {
		whole := 0
		for i, b := range blocks {
			if b.hasRows() && sizeOf(blocks[:i+1])-blockHead <= length {
				whole++
			}
		}
		s := holding(data[:length])
		h := read(t, s)
		require.Equal(t, varied()[:whole], h.Entries, length)
		require.Equal(t, 1, len(gaps(h, Damaged)), length)

		land(t, s, deletes("later"))
		h = read(t, s)
		require.Len(t, h.Entries, whole+1, length)
		require.Equal(t, 1, len(gaps(h, Damaged)), "the damage at %d is remembered", length)
	}
}

func TestAChangedByteCostsOneBlock(t *testing.T) {
	data := render(sample(t))
	for at := len(firstLine()); at < len(data); at++ {
		changed := bytes.Clone(data)
		changed[at] ^= 0x10
		h := read(t, holding(changed))
		require.Equal(t, 1, len(gaps(h, Damaged)), at)
		require.GreaterOrEqual(t, len(h.Entries), len(varied())-1, at)
		require.Subset(t, varied(), h.Entries, at)
	}
}

// FuzzPayload gives a block with a good checksum any content.
func FuzzPayload(f *testing.F) {
	for _, b := range sample(f) {
		f.Add(byte(b.kind), uint8(b.count), b.payload)
	}
	f.Add(byte(open), uint8(2), sample(f)[2].payload)
	f.Fuzz(func(t *testing.T, k byte, count uint8, payload []byte) {
		s := holding(render([]block{{kind: kind(k), count: int(count), payload: payload}}))
		before := read(t, s)
		land(t, s, deletes(numbered("a", maxBlockRows)...), deletes("later"))
		after := read(t, s)
		assert.Len(t, after.Entries, len(before.Entries)+maxBlockRows+1)
		assert.Equal(t, len(gaps(before, Damaged)), len(gaps(after, Damaged)))
		assert.True(t, slices.Contains(names(after), "later"))
	})
}
