package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/pkg/consistency"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// shapes are ways to name things. Each returns the part of the i-th name that lies before the zone.
var shapes = map[string]func(i int, random *rand.Rand) string{
	"numbered": func(i int, _ *rand.Rand) string { return fmt.Sprintf("%shost%05d", []string{"", "a-"}[i%2], i/2) },
	"nested": func(i int, _ *rand.Rand) string {
		return fmt.Sprintf("n%d.%s.%s", i, services[i%len(services)], []string{"eu", "eu-west", "eu2"}[i%3])
	},
	// Short labels of the bytes that sort around the dot, the digits and the backslash of an escape.
	"escaped": func(_ int, random *rand.Rand) string {
		pieces := []string{"*", "-", "_", "0", "9", "a", "b", "z", `\041`, `\057`, `\072`, `\100`, `\134`, `\173`, `\377`}
		labels := make([]string, 1+random.IntN(3))
		for i := range labels {
			for range 1 + random.IntN(3) {
				labels[i] += pieces[random.IntN(len(pieces))]
			}
		}
		return strings.Join(labels, ".")
	},
	// A long run that lies before the letters under one ordering of escapes, and after them under the other.
	"ambiguous": func(i int, _ *rand.Rand) string { return fmt.Sprint([]string{"9", `\173`, `\173`, "z"}[i%4], i) },
	// Names that are the very places at which a scan is split, each with more sets than a short page.
	"crowded": func(i int, _ *rand.Rand) string {
		return string("abcdefghijklmnopqrstuvwxyz"[i%26]) + strings.Repeat("a", i/26%3)
	},
}

// shaped returns n sets. Those that share a name are members of a weighted group.
func shaped(shape string, n int) []sim.RecordSet {
	random, sets := rand.New(rand.NewPCG(1, 2)), make([]sim.RecordSet, n)
	for i := range sets {
		sets[i] = sim.Weighted(sim.Set(shapes[shape](i, random)+"."+domain, "A", 300, "192.0.2.1"), fmt.Sprint(i), 1)
	}
	return sets
}

func TestSplitScanReturnsExactlyTheZone(t *testing.T) {
	t.Parallel()
	const sets = 7_500 // enough for two splits
	for shape := range shapes {
		for _, asText := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, escapes sort as text: %t", shape, asText), func(t *testing.T) {
				t.Parallel()
				simulate(t, sim.Options{Readings: sim.Readings{EscapesSortAsText: asText, IdentifiersDescend: asText}}, func(w *world) any {
					w.Put(w.zone, shaped(shape, sets)...)
					var calls, ranges atomic.Int32
					w.When(sim.Match{Op: sim.OpListSets}, func(c sim.Call) sim.Fault {
						if !c.Continues {
							ranges.Add(1)
						}
						return sim.Fault{Delay: latency, PageSize: []int{300, 7, 120, 1, 299}[calls.Add(1)%5]}
					})
					c := w.start(withSidecar, owner, nil)
					time.Sleep(interval)
					require.Greater(w.t, ranges.Load(), int32(1), "the scan was not split")
					requireViewIsZone(w, c)
					return nil
				})
			})
		}
	}
}

func requireViewIsZone(w *world, c *cluster) {
	stored := w.Sets(w.zone)
	c.Store.Read(func(snap consistency.Snapshot) {
		view := snap.Zones[0]
		for _, s := range stored {
			key := record.Key{Name: record.Name(*s.Name), Type: string(s.Type), ID: aws.ToString(s.SetIdentifier)}
			if _, ok := record.Find(view.At(key.Name), key); !ok {
				require.Fail(w.t, "the scan missed "+key.String())
			}
		}
		require.Equal(w.t, len(stored), view.Sets, "the scan has a set twice")
	})
}
