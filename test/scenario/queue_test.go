package scenario_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// slowWrites makes each write take 4 s, so that an apply of more than two batches outlasts its request.
func (w *world) slowWrites() (stop func()) {
	return w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Delay: 4 * time.Second})
}

func TestAQueuedDeleteThatIsWantedAgainIsNotSent(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.seed("n", 8, "b")
		b, back := w.sidecarWith(newKubernetes(""), "b", "--aws-batch-change-size=2"), ep("n00006", "A", ip1)
		w.slowWrites()
		_, err := b.try()
		requireStatus(t, http.StatusServiceUnavailable, err)

		// No apply follows, so only the adjust can take the delete out of the queue.
		_, err = b.hook.AdjustEndpoints([]*endpoint.Endpoint{back})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		w.holds("n00006 A "+ip1, "a-n00006 claim(b)")
		require.Len(t, w.Batches(), 7)
	})
}

func TestQueuedDeletesStopOnceTheGuardHolds(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.seed("n", 40, "b")
		b, all := w.sidecar("b", "--aws-batch-change-size=2"), many("n", 40, ip1)
		w.slowWrites()
		_, err := b.try(all[8:]...)
		requireStatus(t, http.StatusServiceUnavailable, err)
		b.tick(time.Minute)
		b.reports("held", "approve-deletes")
		require.Len(t, w.lacking(all...), 3, "two landed in time, and one was in flight")
	})
}

func TestTheSearchForCulpritsKeepsToItsBudgetAndResumes(t *testing.T) {
	const budget = 40
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		// IAM denies every name that ends in 7, and does not say which.
		var allowed []string
		for _, digit := range "012345689" {
			allowed = append(allowed, "*"+string(digit)+".example.com")
		}
		w.Restrict("b", sim.Policy{Names: allowed})
		b, wanted := w.sidecar("b", "--aws-requests-per-second=1000"), many("n", 120, ip1)
		culprits := slices.DeleteFunc(slices.Clone(wanted), func(e *endpoint.Endpoint) bool { return e.DNSName[len("n0000")] != '7' })

		syncs := 0
		for before := len(wanted); before > len(culprits); syncs++ {
			w.Reset()
			b.tick(10*time.Second, wanted...)
			left := w.lacking(wanted...)
			require.LessOrEqual(t, w.Requests("", sim.OpChange), 1+budget)
			require.Less(t, len(left), before, "sync %d landed nothing", syncs+1)
			require.Zero(t, b.unreported(left...))
			if syncs > 0 {
				require.Less(t, len(w.Batches()[0].Changes), 2*before, "the search began again with all that was left")
			}
			before = len(left)
		}
		require.Greater(t, syncs, 1, "one sync's budget was enough, so this tests nothing")
		require.Equal(t, culprits, w.lacking(wanted...))
	})
}

func TestAKnownWeightedSiblingCostsNoRequest(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		w.sidecar("a").settle(ep("app", "A", ip1, "id=a", "aws/weight=1"))
		b, member := w.sidecar("b"), ep("app", "A", ip2, "id=b", "aws/weight=1")
		b.settle(member)
		b.settle(member)
		w.Reset()
		for range 3 {
			b.tick(10*time.Second, member)
		}
		require.Zero(t, w.Requests("b", sim.OpListSets)+w.Requests("b", sim.OpChange))
		require.Len(t, w.contents(w.zone), 4)
		require.Empty(t, b.problems())
	})
}

func TestReadinessAndAdjustingDoNotWaitForAWrite(t *testing.T) {
	storyUnder(t, sim.Readings{}, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		mend := w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Hang: true})
		defer mend()
		_, err := b.try(ep("app", "A", ip1))
		requireStatus(t, http.StatusServiceUnavailable, err)

		began := time.Now()
		require.Equal(t, http.StatusOK, get(b.Health(), "/readyz").Code)
		adjusted, err := b.hook.AdjustEndpoints(many("n", 2, ip1))
		require.NoError(t, err)
		require.Len(t, adjusted, 2)
		require.Zero(t, time.Since(began))
		require.True(t, b.Store.Queued()[w.zone].Names[full("app")], "the write has ended, so this tests nothing")
	})
}
