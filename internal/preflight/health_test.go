package preflight_test

import (
	"context"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/preflight"
	ours "github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/route53"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

func withChecks(t *testing.T, tell func(*testing.T, *world)) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.adjust = func(o *preflight.Options) { o.HealthChecks, o.RemoveLeftovers = true, true }
		tell(t, w)
	})
}

func TestHealthChecksAreCheckedOnlyIfTheyAreManaged(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w *world) {
		w.runClean().passes(t)
		require.Zero(t, w.Requests("", sim.OpListChecks)+w.Requests("", sim.OpCreateCheck)+w.Requests("", sim.OpDeleteCheck))
	})
	withChecks(t, func(t *testing.T, w *world) {
		w.AddHealthCheck("someone's")
		o := w.runClean()
		o.passes(t)
		require.Subset(t, o.with(preflight.Passed), []string{"list-health-checks", "create-health-check", "delete-health-check", "health-check-reference"})
		require.Len(t, w.HealthChecks(), 1)
		require.Len(t, w.DeletedHealthChecks(), 1)
		require.Empty(t, w.DeletedHealthChecks()[0].InUse)
	})
}

func TestEachRightToHealthChecksIsNamedAndNothingIsLeft(t *testing.T) {
	for op, right := range map[sim.Op]string{sim.OpListChecks: "list-health-checks", sim.OpCreateCheck: "create-health-check", sim.OpDeleteCheck: "delete-health-check"} {
		withChecks(t, func(t *testing.T, w *world) {
			w.Inject(sim.Match{Op: op}, sim.Fault{Err: sim.ErrAccessDenied})
			o := w.runClean()
			require.Equal(t, []string{right}, o.with(preflight.Failed))
			require.Contains(t, o.text, "Fix: allow route53:"+string(op))
			require.Empty(t, w.HealthChecks())
		})
	}
	withChecks(t, func(t *testing.T, w *world) {
		w.HealthCheckQuota(0)
		require.Contains(t, w.runClean().text, "create-health-check failed: the account is at its quota")
	})
}

// forgetful makes a new check for every create.
type forgetful struct {
	*sim.Client
	creates int
}

func (f *forgetful) CreateHealthCheck(ctx context.Context, in *route53.CreateHealthCheckInput, _ ...func(*route53.Options)) (*route53.CreateHealthCheckOutput, error) {
	if f.creates++; f.creates > 1 {
		in.CallerReference = new("again")
	}
	return f.Client.CreateHealthCheck(ctx, in)
}

func TestARepeatedCreateThatMakesASecondCheckFails(t *testing.T) {
	withChecks(t, func(t *testing.T, w *world) {
		w.proxy = func(ours.API) ours.API { return &forgetful{Client: w.Client(caller)} }
		require.Equal(t, []string{"health-check-reference"}, w.runClean().with(preflight.Failed))
		require.Empty(t, w.HealthChecks())
	})
}

func TestTheTestCheckIsRemovedAfterALostReplyOrByTheNextRun(t *testing.T) {
	withChecks(t, func(t *testing.T, w *world) {
		mend := w.Inject(sim.Match{Op: sim.OpCreateCheck}, sim.Fault{LoseReply: true})
		require.Error(t, w.runClean().err)
		require.Len(t, w.DeletedHealthChecks(), 1)
		require.Empty(t, w.HealthChecks())
		mend()

		mend = w.Inject(sim.Match{Op: sim.OpDeleteCheck, Skip: 1}, sim.Fault{Err: sim.ErrUnavailable})
		require.Equal(t, []string{"clean-up-health-check"}, w.runClean().with(preflight.Failed))
		mend()
		require.Contains(t, w.runClean().text, "  health check "+w.HealthChecks()[0].ID)
		time.Sleep(10 * time.Minute)
		w.runClean().passes(t)
		require.Empty(t, w.HealthChecks())
	})
}
