//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// failsSoftly waits until the controller has lived through two more failed syncs.
func (c *controller) failsSoftly() {
	c.t.Helper()
	count := func() int { return strings.Count(c.Log(), "consecutive soft errors:") }
	goal := count() + 2
	require.NoError(c.t, c.Await("two soft errors", func() bool { return count() >= goal }))
}

func TestTheControllerSurvivesRefusals(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		w.Put(w.zone, sim.Set("manual.example.com", "A", 300, ip2))
		sidecar := w.sidecar("blue")
		c := r.withSidecar(t, sidecar, "blue", newSource(t,
			ep("good", "A", ip1),
			ep("manual", "CNAME", "host.example.net"),
			ep("weight", "A", ip1, "id=blue", "webhook/aws-weight=five"),
			ep("check", "A", ip1, "id=blue", "webhook/aws-weight=5", "webhook/aws-health-check-id=missing"),
		))
		c.failsSoftly()
		require.ElementsMatch(t, []string{"good A " + ip1, "a-good claim(blue)", "manual A " + ip2}, w.contents())
		require.Regexp(t, `cause=invalid.*weight\.example\.com`, sidecar.Log())
		require.Regexp(t, `cause=rejected.*check\.example\.com`, sidecar.Log())

		c.want(ep("weight", "A", ip1, "id=blue", "webhook/aws-weight=5"))
		w.reaches("weight A "+ip1+" id=blue weight=5", "a-weight claim(blue) id=blue weight=5", "manual A "+ip2)
	})
}

func TestTheControllerSurvivesWhenAWSDoesNot(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*sim.Sim) func(){"outage": (*sim.Sim).Outage, "hang": (*sim.Sim).Hang} {
		t.Run(name, func(t *testing.T) {
			eachRelease(t, func(t *testing.T, w *world, r release) {
				restore := fail(w.Sim)
				sidecar := w.sidecar("blue", "--request-deadline=1s")
				c := r.withSidecar(t, sidecar, "blue", newSource(t, ep("app", "A", ip1)))
				c.failsSoftly()
				_, err := process.Get(sidecar.HealthURL() + "/healthz")
				require.NoError(t, err)
				_, err = process.Get(sidecar.HealthURL() + "/readyz")
				require.ErrorContains(t, err, "503")

				restore()
				w.reaches("app A "+ip1, "a-app claim(blue)")
				require.NoError(t, sidecar.AwaitURL(sidecar.HealthURL()+"/readyz"))

				c.between(func() { // again, now with a warm cache and a change to make
					restore = fail(w.Sim)
					c.want(ep("app", "A", ip2))
				})
				c.failsSoftly()
				restore()
				w.reaches("app A "+ip2, "a-app claim(blue)")
				c.syncs(0)
			})
		})
	}
}

// Both keep their defaults here: the sidecar's deadline must beat the controller's timeout.
func TestTheDefaultDeadlineOutrunsTheController(t *testing.T) {
	eachRelease(t, func(t *testing.T, w *world, r release) {
		restore := w.Inject(sim.Match{Op: sim.OpChange}, sim.Fault{Hang: true})
		c := r.withSidecar(t, w.sidecar("blue"), "blue", newSource(t, ep("app", "A", ip1)))
		require.NoError(t, c.Await("a 503", func() bool { return strings.Contains(c.Log(), "503") }))
		restore()
		w.reaches("app A "+ip1, "a-app claim(blue)")
		c.syncs(0)
	})
}
