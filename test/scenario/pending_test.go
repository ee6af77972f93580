package scenario_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func aliasTo(name, target string) *endpoint.Endpoint {
	return ep(name, "A", full(target), "alias=true")
}

func TestAnAliasWaitsForATargetOfAnEarlierSync(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b, wanted := w.sidecar("b", "--aws-batch-change-size=2"), many("n", 8, ip1)
		w.slowWrites()
		b.tick(10*time.Second, wanted...)
		wanted = append(wanted, aliasTo("www", "n00007"))
		b.tick(time.Minute, wanted...)
		require.Len(t, w.Batches(), len(w.Commits()), "%#v", b.problems())
	})
}

func TestAnAliasWaitsForATargetThatIsASuspect(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.Restrict("b", sim.Policy{Names: []string{"*n0*", "*www*"}})
		b := w.sidecar("b")
		for range 2 {
			b.tick(10*time.Second, append(many("n", 4, ip1), ep("denied", "A", ip1), aliasTo("www", "n00003"))...)
		}
		require.Contains(t, w.contents(w.zone), "www A alias n00003.example.com", "%#v", b.problems())
	})
}

func TestAnAliasMovesBeforeItsOldTargetGoes(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--aws-batch-change-size=4")
		b.settle(ep("old", "A", ip1), ep("new", "A", ip2), aliasTo("www", "old"))
		w.OnCommit(func(batch sim.Batch) {
			www, _ := batch.After.Get(full("www"), "A", "")
			assert.NotEmpty(t, batch.After.Named(*www.AliasTarget.DNSName), "www points at nothing")
		})
		b.tick(time.Minute, append(many("n", 6, ip1), ep("new", "A", ip2), aliasTo("www", "new"))...)
	})
}

func TestTheRestOfAGroupThatIsWantedAgainIsNotDeleted(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		var group []*endpoint.Endpoint
		b := w.sidecar("b")
		for i := range 100 {
			if group = append(group, ep("app", "CNAME", elb, fmt.Sprintf("id=m%02d", i), "aws/weight=1", "resource=ingress/production/"+strings.Repeat("x", 60))); i%25 == 24 {
				b.settle(group...)
			}
		}
		time.Sleep(time.Minute)
		w.Reset()
		w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Delay: 12 * time.Second})
		_, _ = b.try()
		require.Empty(t, w.Commits(), "the first batch is in flight")
		_, err := b.hook.AdjustEndpoints(slices.Clone(group))
		require.NoError(t, err)
		time.Sleep(time.Minute)
		require.Equal(t, 1, len(w.Commits()), "%d sets are left", len(w.contents(w.zone)))
	})
}

func TestTheEndOfAGraceIsNoFault(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--delete-grace=3m")
		b.settle(ep("app", "A", ip1))
		for range 6 {
			b.tick(time.Minute)
		}
		w.holds()
		require.Zero(t, b.logged("cause=unapplied"))
	})
}

func TestAHandoverIsNotUnapplied(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		a, b := w.sidecar("a"), w.sidecar("b")
		a.settle(ep("app", "A", ip1))
		for range 3 {
			b.tick(time.Minute, ep("app", "A", ip2))
		}
		a.settle()
		b.settle(ep("app", "A", ip2))
		w.holds("app A "+ip2, "a-app claim(b)")
		require.Zero(t, b.logged("cause=unapplied"))
	})
}

func TestApprovedDeletesAreNotUnapplied(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.seed("n", 1, "b")
		b := w.sidecar("b", "--deletion-guard-names=0")
		for range 3 {
			b.tick(time.Minute)
		}
		_, err := b.Provider.ApproveDeletes("")
		require.NoError(t, err)
		for _, p := range b.problems() {
			require.NotEqualValues(t, "unapplied", p.Cause, p.Reason)
		}
	})
}

func TestAnAdjustWhoseAnswerIsTooLargeIsNoSuccess(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--max-body-size=300")
		for range 3 {
			_, err := b.try(ep("app", "CNAME", elb))
			require.ErrorContains(t, err, "adjusted endpoints are over")
		}
		assert.Zero(t, b.metric("last_success_timestamp_seconds", "sync"))
		assert.Zero(t, b.metric("last_success_timestamp_seconds", "progress"))
		b.reports("too_large", "--max-body-size")
	})
}

func TestANameStaysInvalidUntilItHasBeenRead(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b", anyTakeOver)
		b.settle(ep("app", "A", ip1))
		b.rescan()
		b.settle(ep("app", "A", ip1))
		w.put(set("app", "A", ip2), claim("a-app", "green"))
		back := ep("app", "A", ip1, "webhook/take-over-from=green")
		b.tick(10*time.Second, back)
		mend := w.Deny(w.zone)
		b.tick(10*time.Second, back)
		mend()
		for range 4 {
			b.tick(10*time.Second, back)
		}
		require.Empty(t, w.lacking(back), "%#v", b.problems())
	})
}
