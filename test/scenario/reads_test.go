package scenario_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/status"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func TestAListingTornBetweenClaimsAndRecords(t *testing.T) {
	for name, owned := range map[string]int{"in-tree": 7, "sidecar": 14} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				var wanted []*endpoint.Endpoint
				var deletes []types.Change
				for i := range 14 {
					host := []string{"", "*."}[i%2] + fmt.Sprintf("shop%d", i/2)
					wanted = append(wanted, ep(host, "CNAME", "b.example.org"))
					sets := []sim.RecordSet{set(host, "CNAME", "a.example.org"), claim("_external-dns.cname-"+host, "a")}
					w.put(sets...)
					deletes = append(deletes, sim.Delete(sets[0]), sim.Delete(sets[1]))
				}
				// The first page has the apex and the claims of the seven plain names. Then the giver's batch lands.
				w.Inject(sim.Match{Op: sim.OpListSets, Times: 1}, sim.Fault{PageSize: 2 + 7})
				w.BetweenPages(w.zone, func() { assert.NoError(t, w.Apply("a", w.zone, deletes...)) })
				b := w.sidecar("b", "--txt-prefix=_external-dns.")
				if name == "in-tree" {
					b = w.inTree("b", func(c *externaldns.Config) { c.TXTPrefix = "_external-dns." })
				}
				b.settle(wanted...)
				require.Len(t, w.contents(w.zone), 14+owned)
			})
		})
	}
}

func TestAWriteOverlaysStaleReads(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("old", "A", ip1))
		thaw := w.Freeze(w.zone)
		w.Reset()
		b.settle(ep("new", "A", ip1))
		require.Len(t, w.Batches(), 1)
		require.Positive(t, b.metric("stale_views_total"))
		require.NotEmpty(t, b.Provider.Dump(status.DumpFilter{}).Zones[0].Unconfirmed)
		thaw()
		b.settle(ep("new", "A", ip1))
		require.Len(t, w.Batches(), 1)
		require.Zero(t, b.metric("unconfirmed_writes"))
	})
}

func TestTheOverlayEndsAfterFiveMinutes(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		b := w.sidecar("b")
		w.Inject(sim.Match{Op: sim.OpChange, Times: 1}, sim.Fault{After: func() { w.Remove(w.zone, set("app", "A"), claim("a-app", "b")) }})
		b.settle(ep("app", "A", ip1))
		w.holds()
		time.Sleep(5 * time.Minute)
		b.settle(ep("app", "A", ip1))
		w.holds("app A 192.0.2.1", "a-app claim(b)")
	})
}

func TestAScanThatBeganEarlierDoesNotUndoAWrite(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle()
		w.Inject(sim.Match{Op: sim.OpListSets, Times: 1}, sim.Fault{ReplyDelay: 12 * time.Second})
		b.rescan()
		began := time.Now()
		b.sync(ep("app", "A", ip1))
		require.Less(t, time.Since(began), 5*time.Second, "the sync waited for the rescan (virtual time)")
		time.Sleep(15 * time.Second)
		records, err := b.hook.Records(t.Context())
		require.NoError(t, err)
		require.Len(t, records, 1)
	})
}

func TestOnlyAnUnexplainedCountStartsARescan(t *testing.T) {
	for name, readings := range map[string]sim.Readings{"fresh count": {}, "count a minute old": {StaleRecordCount: true}} {
		t.Run(name, func(t *testing.T) {
			storyUnder(t, readings, func(t *testing.T, w *world) {
				b, wanted := w.sidecar("b"), many("app", 3, ip1)
				minutes := func(n int) {
					for range n {
						b.sync(wanted...)
						time.Sleep(time.Minute)
					}
				}
				minutes(3)
				require.Zero(t, b.metric("scans_total", "count"))
				w.put(set("other", "A", ip1))
				minutes(4)
				require.EqualValues(t, 1, b.metric("scans_total", "count"))
			})
		})
	}
}

func TestAForeignClaimAtAWantedNameIsReadOnEverySync(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 2, "a")
		b, wanted := w.sidecar("b"), many("app", 1, ip2)
		b.settle(wanted...)
		b.reports("foreign", "owned by a")
		require.EqualValues(t, 1, b.metric("wanted_records", "foreign"))
		require.Positive(t, b.metric("invalidations_total", "name"))

		w.put(claim("a-app00000", "b", "cluster=pending")) // the count of sets does not move
		b.settle(wanted...)
		w.holds("app00000 A 192.0.2.2", "a-app00000 claim(b)", "app00001 A 192.0.2.1", "a-app00001 claim(a)")
		require.Empty(t, b.problems())
		require.Equal(t, 1, b.logged("msg=problem cause=foreign"))
		require.Equal(t, 1, b.logged(`msg="problem ended" cause=foreign`))

		w.Reset()
		b.sync(wanted...)
		require.Equal(t, 1, w.Requests("", ""), "a foreign name that we do not want costs nothing")
	})
}

func TestAZoneWithAForeignClaimIsNeverCachedOnRequest(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.AddZone("example.org")
		w.seed("app", 1, "a")
		b := w.sidecar("b", "--invalidate-on-foreign=zone")
		b.sync()
		w.put(set("app00000", "A", ip3))
		w.Reset()
		records, err := b.hook.Records(t.Context())
		require.NoError(t, err)
		require.Equal(t, endpoint.Targets{ip3}, records[0].Targets)
		require.Equal(t, 1, w.Requests("", sim.OpListSets), "the other zone stays cached")

		w.Deny(w.zone)
		records, err = b.hook.Records(t.Context())
		require.NoError(t, err)
		require.Empty(t, records)
	})
}

func TestShortPagesAndLargeGroups(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.ShortPages(3)
		var wanted []*endpoint.Endpoint
		for i := range 8 {
			wanted = append(wanted, ep("app", "A", ip1, fmt.Sprint("id=", i), "aws/weight=1"), ep(fmt.Sprintf("*.%d", i), "A", ip1))
		}
		b := w.sidecar("b")
		b.settle(wanted...)
		require.Zero(t, b.metric("stale_views_total"))
		b.restart()
		b.settle(wanted...)
		require.Len(t, w.Commits(), 1)
	})
}

func TestAnUnreadableZoneIsNotTakenForEmpty(t *testing.T) {
	faults := map[string]sim.Fault{"denied": {Err: sim.ErrAccessDenied}, "silent": {Hang: true}}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				other := w.AddZone("example.org")
				w.Put(other, set("hand.example.org", "A", ip3))
				mend := w.Inject(sim.Match{ZoneID: other, Op: sim.OpListSets}, fault)
				b := w.sidecar("b", "--adopt=always")
				b.settle(ep("app", "A", ip1))
				w.holds("app A 192.0.2.1", "a-app claim(b)")
				require.NoError(t, b.Provider.Ready())

				time.Sleep(time.Minute)
				began := time.Now()
				b.refused("zone_unreadable", "example.org", ep("app", "A", ip2), ep("new.example.org", "A", ip1), ep("x.example.org", "A", ip1, "resource=ingress/a/a"))
				require.Len(t, b.problems(), 1, "one for the zone, and none for its names")
				require.Less(t, time.Since(began), 2*time.Second, "the bad zone delayed the good one (virtual time)")
				w.holds("app A 192.0.2.2", "a-app claim(b)")
				require.Len(t, w.contents(other), 1)

				mend()
				time.Sleep(time.Minute)
				b.sync(ep("app", "A", ip2))
				b.settle(ep("app", "A", ip2), ep("new.example.org", "A", ip1))
				require.Len(t, w.contents(other), 3)
				require.Empty(t, b.problems())
			})
		})
	}
}

func TestWithAWSDownEveryAnswerComesInTime(t *testing.T) {
	for name, fail := range map[string]func(*sim.Sim) func(){"outage": (*sim.Sim).Outage, "hang": (*sim.Sim).Hang} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				b := w.sidecar("b")
				for _, stage := range []string{"cold", "warm"} {
					mend := fail(w.Sim)
					for range 2 {
						began := time.Now()
						_, err := b.hook.Records(t.Context())
						requireStatus(t, http.StatusServiceUnavailable, err)
						require.Error(t, b.create(ep(stage, "A", ip1)))
						require.LessOrEqual(t, time.Since(began), 20*time.Second, "two deadlines (virtual time)")
					}
					require.Equal(t, http.StatusOK, get(b.Health(), "/healthz").Code)
					if stage == "cold" {
						require.Contains(t, get(b.Health(), "/readyz").Body.String(), "cannot be listed")
						require.Equal(t, 1, b.logged("msg=problem cause=zone_unreadable"))
					}
					mend()
					time.Sleep(2 * time.Minute)
					b.settle(ep("app", "A", ip1))
					require.Equal(t, http.StatusOK, get(b.Health(), "/readyz").Code)
				}
			})
		})
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.Inject(sim.Match{Op: sim.OpChange, Times: 2}, sim.Fault{Err: sim.ErrPriorRequest})
		w.Inject(sim.Match{Op: sim.OpListSets, Times: 2}, sim.Fault{Err: sim.ErrThrottling})
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		require.EqualValues(t, 4, b.metric("throttles_total"))
		w.wrote("CREATE a-app claim(b); CREATE app A 192.0.2.1")

		w.Throttle(0)
		b.sync(ep("app", "A", ip1)) // the cache answers
	})
}

func TestClosingLetsTheBatchInFlightFinish(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--aws-batch-change-size=2")
		b.settle()
		w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Delay: 3 * time.Second})
		answered := make(chan error)
		go func() { answered <- b.create(many("app", 2, ip1)...) }()
		synctest.Wait()
		b.Store.Close()
		requireStatus(t, http.StatusServiceUnavailable, <-answered)
		w.holds("app00000 A 192.0.2.1", "a-app00000 claim(b)")
	})
}

func TestANewPlanStopsWhatIsLeftOfTheOld(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 10, "b")
		b := w.sidecar("b", "--aws-batch-change-size=2")
		slow := w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Delay: 4 * time.Second})
		_, err := b.try()
		requireStatus(t, http.StatusServiceUnavailable, err)
		_, err = b.hook.AdjustEndpoints(many("app", 10, ip1))
		require.NoError(t, err)
		time.Sleep(time.Minute)
		require.Len(t, w.Commits(), 3, "two landed in time, and one was in flight")
		slow()
		b.settle(many("app", 10, ip1)...)
		require.Len(t, w.contents(w.zone), 20)
	})
}
