package journal

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// cluster makes up changes. No hostname, load balancer or change id comes twice, which is the worst for compression.
type cluster struct {
	*rand.Rand
	now time.Time
}

func newCluster() *cluster { return &cluster{rand.New(rand.NewPCG(1, 2)), epoch} }

func (c *cluster) text(digits string, n int) string {
	out := make([]byte, n)
	for i := range out {
		out[i] = digits[c.IntN(len(digits))]
	}
	return string(out)
}

func (c *cluster) pick(from ...string) string { return from[c.IntN(len(from))] }
func (c *cluster) hex(n int) string           { return c.text("0123456789abcdef", n) }
func (c *cluster) changeID() string {
	return "C0" + c.text("0123456789", 7) + c.text("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", 12)
}

func (c *cluster) word() string {
	return c.pick("checkout", "payments", "search", "catalog", "identity", "billing", "gateway", "reports", "storefront", "inventory",
		"shipping", "ledger", "notify", "mobile", "partner", "admin", "media", "pricing", "reviews", "orders")
}

// host returns the entries for one hostname, with an alias of each type.
func (c *cluster) host(action string, types ...string) []Entry {
	namespace, app := c.word()+"-"+c.pick("prod", "staging", "preview"), fmt.Sprintf("%s-%s-pr-%d", c.word(), c.word(), c.IntN(10000))
	balancer := func() *record.Alias {
		target := c.pick(
			fmt.Sprintf("k8s-%.8s-%.8s-%s-%s.elb.eu-west-1.amazonaws.com", namespace, app, c.hex(10), c.hex(16)),
			fmt.Sprintf("k8s-%.8s-%.8s-%s-%d.eu-west-1.elb.amazonaws.com", namespace, app, c.hex(10), c.Int32()),
			fmt.Sprintf("a%s-%d.eu-west-1.elb.amazonaws.com", c.hex(31), c.Int32()))
		return &record.Alias{Target: target, Zone: "Z32O12XQLNTSW2", EvaluateHealth: true}
	}
	from, to, object := balancer(), balancer(), "ingress/"+namespace+"/"+app
	claim := &Claim{Owner: "production-eu-west-1", Cluster: "blue", Resource: object}
	var entries []Entry
	for _, typ := range types {
		e := Entry{Time: c.now, Zone: "Z0123456789ABCDEFGHIJ", Action: action, Reason: "wanted", Object: object, By: "sidecar",
			Key: record.Key{Name: app + "." + namespace + ".eu-west-1.platform.example.com", Type: typ}}
		if action != "create" {
			e.Old, e.OldClaim = &record.Set{Key: e.Key, Alias: from}, claim
		}
		if action != "delete" {
			e.New, e.NewClaim = &record.Set{Key: e.Key, Alias: to}, claim
		}
		entries = append(entries, e)
	}
	return entries
}

func (c *cluster) anyAction() string { return c.pick("create", "update", "delete") }

// bigText returns a change between two keys of 2,048 bits, as in DKIM.
func (c *cluster) bigText() []Entry {
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	e := c.host("update", record.TXT)
	e[0].Old = &record.Set{Key: e[0].Key, TTL: 300, Values: []string{c.text(base64, 392)}}
	e[0].New = &record.Set{Key: e[0].Key, TTL: 300, Values: []string{c.text(base64, 392)}}
	return e
}

// fill stores n entries or a few more, a minute or so between batches, and returns them.
func (c *cluster) fill(t testing.TB, s Storage, n int, batch func(*cluster) []Entry) []Entry {
	var all []Entry
	for len(all) < n {
		var revisions []revision
		for goal := min(n, len(all)+300); len(all) < goal; {
			c.now = c.now.Add(time.Duration(c.Int64N(int64(2 * time.Minute))))
			r, id := revision{id: writeID{"WRITER", int64(len(all))}}, c.changeID()
			for _, e := range batch(c) {
				e.ChangeID = id
				r.rows, all = append(r.rows, row{e, r.id}), append(all, e)
			}
			revisions = append(revisions, r)
		}
		require.NoError(t, s.Update(t.Context(), func(old []byte) ([]byte, error) {
			data, err := edit(old, revisions, block{}, s.Capacity(), c.now)
			require.LessOrEqual(t, len(data), s.Capacity())
			return data, err
		}))
	}
	return all
}

func oneUpdate(c *cluster) []Entry { return c.host("update", record.A) }

func TestSoakAConfigMapKeepsTenThousandChanges(t *testing.T) {
	for name, batch := range map[string]func(*cluster) []Entry{
		"one change in a batch": func(c *cluster) []Entry { return c.host(c.anyAction(), record.A) },
		"one update in a batch": oneUpdate,
		"A and AAAA in a batch": func(c *cluster) []Entry { return c.host(c.anyAction(), record.A, record.AAAA) },
		"250 updates in a batch": func(c *cluster) (entries []Entry) {
			for range 250 {
				entries = append(entries, oneUpdate(c)...)
			}
			return entries
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := Memory()
			all := newCluster().fill(t, s, Keep+1400, batch)
			h := read(t, s)
			t.Logf("%d entries in %d KiB, %d bytes each", len(h.Entries), len(bytesOf(t, s))>>10, len(bytesOf(t, s))/len(h.Entries))
			require.GreaterOrEqual(t, len(h.Entries), Keep)
			assert.Less(t, len(h.Entries), len(all))
			assert.NotEmpty(t, h.Gaps)
			assert.True(t, assert.ObjectsAreEqual(all[len(all)-Keep:], h.Entries[len(h.Entries)-Keep:]), "the newest are kept")
		})
	}
}

func TestSoakLargeValuesShortenTheJournalAndItSaysSo(t *testing.T) {
	s := Memory()
	all := newCluster().fill(t, s, 2000, (*cluster).bigText)
	h := read(t, s)
	t.Logf("%d entries in %d KiB", len(h.Entries), len(bytesOf(t, s))>>10)
	assert.Len(t, gaps(h, Dropped), 1)
	assert.Greater(t, len(h.Entries), 1000)
	assert.Equal(t, all[len(all)-1], h.Entries[len(h.Entries)-1])
}

func TestSoakAFailedWritePushesNothingOut(t *testing.T) {
	for name, full := range map[string]struct {
		entries int
		batch   func(*cluster) []Entry
	}{"of entries": {Keep + 400, func(*cluster) []Entry { return deletes("a") }}, "of bytes": {2000, (*cluster).bigText}} {
		t.Run("a journal full "+name, func(t *testing.T) {
			s, c := Memory(), newCluster()
			c.fill(t, s, full.entries, full.batch)
			before := bytesOf(t, s)
			var large []Entry
			for range record.MaxBatch.Changes {
				large = append(large, oneUpdate(c)...)
			}
			j := start(t, s)
			w := j.Begin(t.Context(), large)
			require.Greater(t, len(bytesOf(t, s)), len(before)+maxBlockBytes)
			w.Failed()
			require.NoError(t, j.Close(t.Context()))
			assert.True(t, slices.Equal(before, bytesOf(t, s)))
		})
	}
}

func TestSoakWritesThatNeverSettleAreCompressedAndBounded(t *testing.T) {
	var data []byte
	for i := range 100 {
		r := revision{id: writeID{"WRITER", int64(i)}, pending: true, rows: []row{{Entry: deletes("a")[0]}}}
		var err error
		data, err = edit(data, []revision{r}, block{}, ConfigMapCapacity, epoch.Add(time.Duration(i)*time.Hour))
		require.NoError(t, err)
	}
	assert.Len(t, read(t, holding(data)).Entries, 100)
	assert.Less(t, len(data), 5000)

	c := newCluster()
	flood := revision{pending: true}
	for range 2000 {
		flood.rows = append(flood.rows, row{Entry: c.bigText()[0]})
	}
	data, err := edit(data, []revision{flood}, block{}, ConfigMapCapacity, epoch)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(data), ConfigMapCapacity)
	assert.Greater(t, len(read(t, holding(data)).Entries), 1000)
}

// Sealed blocks that cannot be decompressed come through, so nothing has tried to.
func TestAppendingLeavesSealedBlocksAlone(t *testing.T) {
	opaque := block{kind: sealed, count: maxBlockRows, payload: []byte("not deflate")}
	s := holding(render([]block{opaque, opaque}))
	land(t, s, deletes("a"), deletes(numbered("b", maxBlockRows)...))
	blocks, err := parse(bytesOf(t, s))
	require.NoError(t, err)
	require.Len(t, blocks, 4)
	assert.Equal(t, []block{opaque, opaque}, blocks[:2])
}

// BenchmarkBegin measures what a full journal adds to a batch, without the storage's own time.
func BenchmarkBegin(b *testing.B) {
	s, c := Memory(), newCluster()
	c.fill(b, s, Keep, oneUpdate)
	j := start(b, s)
	for b.Loop() {
		j.Begin(b.Context(), oneUpdate(c)).Landed(c.changeID())
	}
}
