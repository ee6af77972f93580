package scenario_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// likeAWS makes each call take 150 ms, under AWS's rate limits.
func (w *world) likeAWS() {
	w.RateLimits(true)
	w.Latency(150 * time.Millisecond)
}

// tick syncs, whatever comes of it, and waits until a controller with this interval would do so again.
func (c *cluster) tick(interval time.Duration, wanted ...*endpoint.Endpoint) {
	next := time.Now().Add(interval)
	_, _ = c.Sync(c.w.t.Context(), wanted...)
	time.Sleep(time.Until(next))
	synctest.Wait()
}

// lacking returns the endpoints whose record is missing from example.com, or has other values.
func (w *world) lacking(wanted ...*endpoint.Endpoint) []*endpoint.Endpoint {
	zone := w.Snapshot(w.zone)
	return slices.DeleteFunc(slices.Clone(wanted), func(e *endpoint.Endpoint) bool {
		s, _ := zone.Get(e.DNSName, e.RecordType, e.SetIdentifier)
		return slices.Equal(sim.Values(s), e.Targets)
	})
}

// unreported counts the endpoints that have no problem with a cause and a reason.
func (c *cluster) unreported(endpoints ...*endpoint.Endpoint) (n int) {
	reported := map[[3]string]bool{}
	for _, p := range c.problems() {
		if p.Cause != "" && p.Reason != "" {
			reported[[3]string{p.Name, p.Type, p.ID}] = true
		}
	}
	for _, e := range endpoints {
		if !reported[[3]string{e.DNSName, e.RecordType, e.SetIdentifier}] {
			n++
		}
	}
	return n
}

func TestSoakALargeTakeOverMovesOnEverySync(t *testing.T) {
	for name, tc := range map[string]struct {
		names, sets int
		readings    sim.Readings
	}{
		"500 names among 40,000 sets":            {500, 40_000, sim.Readings{}},
		"150 names, with the first error listed": {150, 40_000, sim.Readings{FirstErrorOnly: true}},
	} {
		t.Run(name, func(t *testing.T) {
			storyUnder(t, tc.readings, func(t *testing.T, w *world) {
				// The names lie far apart, so that no page of a listing holds many of them.
				var sets []sim.RecordSet
				var wanted []*endpoint.Endpoint
				for i := range tc.sets / 2 {
					name, owner := fmt.Sprintf("n%05d", i), "c"
					if i%(tc.sets/2/tc.names) == 0 && len(wanted) < tc.names {
						owner, wanted = "a", append(wanted, ep(name, "A", ip2))
					}
					sets = append(sets, set(name, "A", ip1), claim("a-"+name, owner))
				}
				w.put(sets...)
				b := w.sidecar("b", "--take-over-from=a")
				b.tick(time.Minute)
				w.likeAWS()

				added := ep("unrelated", "A", ip3)
				wanted = append(wanted, added)
				for sync, before := 1, len(wanted); before > 0; sync++ {
					b.tick(10*time.Second, wanted...)
					left := w.lacking(wanted...)
					require.Less(t, len(left), before, "sync %d wrote nothing", sync)
					require.LessOrEqual(t, sync, 18, "%d names are left after three minutes", len(left))
					if before = len(left); sync >= 2 {
						require.Empty(t, w.lacking(added), "the unrelated name waits")
						require.Zero(t, b.unreported(left...), "names that wait are not reported")
					}
				}
				b.tick(10*time.Second, wanted...)
				b.tick(10*time.Second, wanted...)
				require.Empty(t, b.problems())
				require.Equal(t, tc.names+1, strings.Count(strings.Join(w.contents(w.zone), "\n"), "claim(b)"))
			})
		})
	}
}

func TestAFullZoneDelaysNoUpdateOrDelete(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.RemoveZone(w.zone)
		w.zone = w.AddZone("example.com", sim.Quota(2+2*3))
		b := w.sidecar("b")
		b.settle(ep("a", "A", ip1), ep("n01000x", "A", ip1), ep("z", "A", ip1))
		w.likeAWS()

		added, kept := many("n", 2_000, ip1), []*endpoint.Endpoint{ep("a", "A", ip2), ep("n01000x", "A", ip2), ep("z", "A", ip2)}
		b.tick(time.Minute, slices.Concat(added, kept)...)
		require.Empty(t, w.lacking(kept...), "updates wait behind the creates")
		b.tick(time.Minute, slices.Concat(added, kept)...)
		require.Len(t, w.lacking(added...), len(added))
		require.Zero(t, b.unreported(added...))
		b.reports("rejected", "MAX_RRSETS_BY_ZONE")

		b.tick(time.Minute, slices.Concat(added, kept[:2])...)
		require.Len(t, w.lacking(kept[2]), 1, "the delete waits behind the creates")
	})
}

func TestZonesThatDenyWritesAreReportedCheaply(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		var zones []string
		var wanted []*endpoint.Endpoint
		for i := range 10 {
			zones = append(zones, w.AddZone(fmt.Sprintf("team%d.example.org", i)))
			w.Inject(sim.Match{Op: sim.OpChange, ZoneID: zones[i]}, sim.Fault{Err: sim.ErrAccessDenied})
			for n := range 100 {
				wanted = append(wanted, ep(fmt.Sprintf("n%d.team%d.example.org", n, i), "A", ip1))
			}
		}
		w.likeAWS()
		b, healthy := w.sidecar("b"), ep("app", "A", ip1)
		b.tick(time.Minute, append(wanted, healthy)...)
		assert.Empty(t, w.lacking(healthy), "a zone that allows writes waits")
		b.tick(time.Minute, append(wanted, healthy)...)

		assert.LessOrEqual(t, w.Requests("", ""), 200)
		assert.Zero(t, b.unreported(wanted...))
		problems := b.problems()
		for _, zone := range zones {
			assert.True(t, slices.ContainsFunc(problems, func(p status.Problem) bool {
				return p.Zone == zone && p.Cause.IsFault() && strings.Contains(p.Reason, "route53:ChangeResourceRecordSets")
			}), "no problem of %s names the right", zone)
		}
	})
}

func TestAGroupThatOutgrowsABatchMoves(t *testing.T) {
	const members = 60
	story(t, func(t *testing.T, w *world) {
		group := func(target string, n int) (out []*endpoint.Endpoint) {
			for i := range n {
				out = append(out, ep("app", "CNAME", target, fmt.Sprintf("id=member-%02d", i), "aws/weight=1", fmt.Sprintf("resource=ingress/production/storefront-%02d", i)))
			}
			return out
		}
		b := w.sidecar("b")
		for n := 20; n <= members; n += 20 {
			b.settle(group(elb, n)...)
		}
		w.Reset()
		w.OnCommit(func(batch sim.Batch) {
			assert.Len(t, batch.After.Named(full("app")), 2*members, "a batch left the group short of members")
		})
		b.tick(time.Minute, group(elb2, members)...)

		zone := strings.Join(w.contents(w.zone), "\n")
		require.Equal(t, 2*members, strings.Count(zone, "alias "+elb2), "%.400s", fmt.Sprintf("%#v", b.problems()))
		require.Greater(t, len(w.Commits()), 1, "the group fits in one batch, so this tests nothing")
		b.settle(group(elb2, members)...)
		require.Empty(t, b.problems())
	})
}

func TestANameThatWasTakenComesBackWithinTwoSyncs(t *testing.T) {
	// Neither take-over changes the count of sets, so nothing but a read of the name shows it.
	for name, target := range map[string]string{"with the same target": ip1, "with a new target": ip3} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				b := w.sidecar("b", anyTakeOver)
				b.settle(ep("app", "A", ip1))
				b.rescan()
				b.settle(ep("app", "A", ip1))
				green := w.sidecar("green", anyTakeOver)
				for range 2 {
					green.sync(ep("app", "A", ip2, "webhook/take-over-from=b"))
				}
				w.holds("app A "+ip2, "a-app claim(green)")

				for range 2 {
					b.tick(10*time.Second, ep("app", "A", target, "webhook/take-over-from=green"))
				}
				w.holds("app A "+target, "a-app claim(b)")
			})
		})
	}
}

// cachingSidecar starts a cluster whose controller lists the records once an hour, and believes that its plans were applied.
func (w *world) cachingSidecar() *cluster {
	b := w.sidecar("b")
	b.reconfigure(func(cfg *externaldns.Config) { cfg.TXTCacheInterval = time.Hour })
	return b
}

func (c *cluster) namesTheCacheFlag() {
	c.w.t.Helper()
	assert.True(c.w.t, slices.ContainsFunc(c.problems(), func(p status.Problem) bool { return strings.Contains(p.Reason, "--txt-cache-interval") }),
		"no problem names --txt-cache-interval")
}

func TestAControllersCacheEndsNoProblem(t *testing.T) {
	old, added := ep("n00000", "A", ip1), ep("new", "A", ip1)
	for name, tc := range map[string]struct {
		wanted []*endpoint.Endpoint
		failed *endpoint.Endpoint
	}{
		"a create":  {[]*endpoint.Endpoint{old, added}, added},
		"an update": {[]*endpoint.Endpoint{ep("n00000", "A", ip2)}, old},
		"a delete":  {nil, old},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.seed("n", 1, "b")
				b := w.cachingSidecar()
				b.settle(old)
				w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrUnavailable})
				for sync := 1; sync <= 15; sync++ {
					b.tick(time.Minute, tc.wanted...)
					require.Zero(t, b.unreported(tc.failed), "no problem after sync %d", sync)
				}
				w.holds("n00000 A "+ip1, "a-n00000 claim(b)")
				b.namesTheCacheFlag()
				require.Zero(t, b.logged("problem ended"))
			})
		})
	}
}

func TestAControllersCacheEndsNoHold(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("n", 30, "b")
		b, all := w.cachingSidecar(), many("n", 30, ip1)
		b.settle(all...)
		for sync := 1; sync <= 15; sync++ {
			b.tick(time.Minute, all[:2]...)
			require.Len(t, b.Provider.Dump(status.DumpFilter{Summary: true}).Hold.Records, 28, "the hold after sync %d", sync)
			require.Zero(t, b.unreported(all[2:]...), "after sync %d", sync)
		}
		require.Empty(t, w.lacking(all...))
		b.reports("held", "approve-deletes")
		b.namesTheCacheFlag()
	})
}

func TestWhatTheControllerNeverAsksForIsReported(t *testing.T) {
	old, mail := ep("n00000", "A", ip1), ep("mail", "MX", "10 mx.example.org")
	for name, tc := range map[string]struct {
		narrow func(*externaldns.Config)
		wanted []*endpoint.Endpoint
		stuck  *endpoint.Endpoint
	}{
		"a type that it does not manage": {func(cfg *externaldns.Config) { cfg.ManagedDNSRecordTypes = []string{"A"} }, []*endpoint.Endpoint{old, mail}, mail},
		"a delete under upsert-only":     {func(cfg *externaldns.Config) { cfg.Policy = "upsert-only" }, nil, old},
		"an update under create-only":    {func(cfg *externaldns.Config) { cfg.Policy = "create-only" }, []*endpoint.Endpoint{ep("n00000", "A", ip2)}, old},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.seed("n", 1, "b")
				b := w.sidecar("b")
				b.settle(old)
				usual := *b.Config
				b.reconfigure(tc.narrow)
				b.tick(time.Minute, tc.wanted...)
				b.tick(time.Minute, tc.wanted...)
				w.holds("n00000 A "+ip1, "a-n00000 claim(b)")
				require.Zero(t, b.unreported(tc.stuck), "no problem after two syncs")
				require.Len(t, b.problems(), 1)
				require.EqualValues(t, "unapplied", b.problems()[0].Cause)

				b.reconfigure(func(cfg *externaldns.Config) { *cfg = usual })
				b.settle(tc.wanted...)
				require.Empty(t, b.problems())
			})
		})
	}
}
