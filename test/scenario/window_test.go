package scenario_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	claims "github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func once(t *testing.T, tell func(*testing.T, *world)) { storyUnder(t, sim.Readings{}, tell) }

func TestTheWindow(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b, all := w.sidecar("b", w.journal()), many("app", 80, ip1)
		b.settle(all...)
		b.settle(all[:40]...)
		b.restart()
		b.sync(all[:20]...)
		b.reports("held", "would shrink from 80 to 20 within 1h")
		b.restart()
		b.sync(all[:1]...)
		require.Equal(t, 40, w.count("app"))
		require.Len(t, w.contents(w.zone), 80, "the guard has no set of its own")

		b.approve()
		b.settle(all[:1]...)
		b.restart()
		b.settle()
		require.Empty(t, b.faults(), "the approval accepted the smaller size")
		w.holds()
	})
}

func TestPreviewChurnNeedsNoApproval(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		b, steady := w.sidecar("b", w.journal()), in("shop", many("app", 10, ip1))
		for i := range 30 {
			preview := fmt.Sprint("pr", i, "-")
			b.settle(slices.Concat(steady, in(preview+"ns", many(preview, 15, ip1)))...)
			if i%7 == 0 {
				b.restart()
			}
		}
		require.Equal(t, 15, w.count("pr"))
		require.Empty(t, b.faults())
	})
}

func TestEachMemberCounts(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		var members []*endpoint.Endpoint
		for i := range 600 {
			members = append(members, ep(fmt.Sprint("app", i/30), "A", ip1, fmt.Sprint("id=m", i%30), "webhook/aws-weight=1"))
		}
		b := w.sidecar("b")
		b.settle(members...)
		_, _ = b.try(members[0])
		time.Sleep(time.Minute)
		b.sync(members[0])
		require.Equal(t, 600, w.count("app"))
		b.reports("held", "599 of our 600")
	})
}

func TestALostNamespaceHoldsUpNoOther(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		b, shop, rest := w.sidecar("b"), in("shop", many("shop", 60, ip1)), in("rest", many("app", 140, ip1))
		b.settle(slices.Concat(shop, rest)...)
		b.sync(rest[1:]...)
		b.restart()
		b.sync(rest[2:]...)
		require.Equal(t, []int{60, 138}, []int{w.count("shop"), w.count("app")})
		require.Len(t, b.problems(), 60)
	})
}

func TestRoutineDeletesFlowAgainAfterAHold(t *testing.T) {
	for end, left := range map[string]int{"approved": 38, "restored": 99, "an hour old": 99} {
		t.Run(end, func(t *testing.T) {
			once(t, func(t *testing.T, w *world) {
				b, all := w.sidecar("b"), many("app", 100, ip1)
				b.settle(all...)
				b.sync(all[:40]...)
				b.sync(all[1:40]...)
				require.Equal(t, 100, w.count("app"))
				switch end {
				case "approved":
					b.approve()
					b.sync(all[1:40]...)
					b.sync(all[2:40]...)
				case "restored":
					b.sync(all[2:]...)
				default:
					time.Sleep(time.Hour)
					b.sync(all[2:40]...)
				}
				require.Equal(t, left, w.count("app"))
			})
		})
	}
}

func TestWhatCannotBeDeletedMakesNoLossLookSmall(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		b, kept := w.sidecar("b"), many("kept", 100, ip1)
		for _, e := range kept {
			e.SetProviderSpecificProperty("webhook/protect", "true")
		}
		b.settle(slices.Concat(kept, many("app", 30, ip1))...)
		b.sync(slices.Concat(kept, many("app", 1, ip1))...)
		b.reports("held", "29 of our 30")
	})
}

func TestAPlainProviderCountsOnlyWhatTheControllerTakesForItsOwn(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--registry=noop")
		b.settle(many("app", 30, ip1)...)
		for i := range 100 {
			w.put(set(fmt.Sprint("theirs", i), "MX", "10 mail.example.org"))
		}
		b.Config.ManagedDNSRecordTypes = []string{"A"}
		b.rescan()
		b.sync(many("app", 1, ip1)...)
		b.reports("held", "29 of our 30")
	})
}

func TestAHoldThatRoute53HasNotTakenOutlivesARestart(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b, all := w.sidecar("b", w.journal(), "--deletion-guard-window=0"), many("app", 30, ip1)
		b.settle(all...)
		mend := w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Err: sim.ErrUnavailable})
		_, _ = b.try(all[:1]...)
		id := b.standing()[0].ID
		_, _ = b.try(all[:25]...)
		b.restart()
		mend()
		b.sync(all[:25]...)
		require.Equal(t, 30, w.count("app"))
		require.Equal(t, id, b.standing()[0].ID)

		b.restart()
		b.sync(all[1:25]...)
		require.Equal(t, 29, w.count("app"), "one that was wanted again is under no hold")
	})
}

func TestAStampedHoldIsInTheJournalOnce(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		w.seed("app", 30, "b")
		b := w.sidecar("b", w.journal())
		b.sync()
		time.Sleep(2 * time.Second)
		history, err := b.Journal.Read(t.Context())
		require.NoError(t, err)
		require.Len(t, history.Entries, 30)
		require.False(t, history.Entries[0].Unknown)
	})
}

func TestEachWaitForAStampHasItsOwnTime(t *testing.T) {
	once(t, func(t *testing.T, w *world) {
		org := w.AddZone("example.org")
		b, all := w.sidecar("b"), many("app", 30, ip1)
		b.settle(all...)
		w.Inject(sim.Match{Op: sim.OpChange, ZoneID: w.zone}, sim.Fault{Err: sim.ErrUnavailable})
		for range 2 {
			b.refused("write_failed", "until the new hold is stamped", ep("typo.example.org", "A", ip1))
			require.Zero(t, w.countIn(org, "typo"))
			b.sync(all...)
			time.Sleep(time.Hour)
		}
	})
}

func TestStoredPeaksAreHonouredAndRemoved(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.seed("app", 40, "b")
		key := claims.PeaksKey("b", "", record.Zone{Name: "example.com"})
		w.put(set(key.Name, "TXT", `"names=80 until=`+time.Now().Add(time.Hour).UTC().Format(time.RFC3339)+` in=all"`))
		b := w.sidecar("b")
		b.sync(many("app", 39, ip1)...)
		b.reports("held", "would shrink from 80 to 39")
		require.Equal(t, 1, w.count("_guard"))
		time.Sleep(time.Hour)
		b.sync(many("app", 40, ip1)...)
		require.False(t, slices.ContainsFunc(w.contents(w.zone), func(s string) bool { return strings.HasPrefix(s, "_guard") }))
		require.Empty(t, b.problems())
	})
}
