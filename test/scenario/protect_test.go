package scenario_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

const protect = "webhook/protect=true"

func TestAProtectedRecordOutlivesItsObject(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b", "--delete-grace=1s")
		b.settle(ep("app", "CNAME", elb))
		b.settle(ep("app", "CNAME", elb, "webhook/protect= True "))
		b.settle(ep("app", "CNAME", elb2, protect))
		require.Empty(t, b.problems())
		stored := []string{"app A alias " + elb2, "app AAAA alias " + elb2, "cname-app claim(b)", "aaaa-app claim(b)"}

		b.restart()
		b.sync()
		w.Reset()
		b.sync()
		require.Equal(t, 1, w.Requests("", ""))
		b.reports("protected", "webhook unprotect app.example.com")
		b.refused("blocked", "it is protected", ep("app", "CNAME", "x.org"))
		b.refused("protected", "it goes with", ep("app", "A", ip1, protect))

		c := w.sidecar("c", "--take-over-from=b")
		_, _ = c.try(ep("app", "CNAME", elb))
		c.reports("foreign", "owned by b, and protected")
		require.Error(t, c.create(ep("app", "A", ip1)))
		w.holds(stored...)

		b.settle(ep("app", "CNAME", elb2, "webhook/protect=false"))
		require.Empty(t, b.problems())
		b.sync()
		b.sync()
		b.sync()
		w.holds()
	})
}

func TestProtectionReachesEveryZone(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		private := w.AddZone("example.com", sim.Private())
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1))
		mend := w.Inject(sim.Match{Op: sim.OpChange, ZoneID: private}, sim.Fault{Err: sim.ErrUnavailable})
		b.refused("write_failed", "", ep("app", "A", ip1, protect))
		mend()
		b.settle(ep("app", "A", ip1, protect))
		b.sync()
		require.Equal(t, []int{1, 1}, []int{w.count("app"), w.countIn(private, "app")})
	})
}

func TestProtectionThatCannotBeHadIsReported(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1, protect))
		b.refused("invalid", `webhook-protect is "forever"; it must be true or false`, ep("app", "A", ip1, "webhook/protect=forever"))
		b.sync()
		require.Equal(t, 1, w.count("app"))

		plain := w.sidecar("p", "--registry=noop", "--policy=upsert-only")
		plain.sync(ep("web", "A", ip1, protect))
		plain.reports("ignored", "the record is not protected")
	})
}

func TestNoLabelForgesAMark(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b, forged := w.sidecar("b"), ep("app", "A", ip1, "resource=x,external-dns/revision=a.bPN.h1111111")
		forged.Labels["revision"], forged.Labels["hold"], forged.Labels["pinned"] = "a.bPN.h1111111", "h1111111", "true"
		b.sync(forged)
		b.settle()
		w.holds()
	})
}

var revisionLabel = regexp.MustCompile(`revision=\w(\w+\.[0-9a-v]+)N?`)

// pin marks a claim as the pin command would, or with "" as unpin would.
func (w *world) pin(claimName, flag string) {
	for _, s := range w.Sets(w.zone) {
		if strings.HasPrefix(*s.Name, claimName+".") {
			w.put(set(claimName, "TXT", revisionLabel.ReplaceAllString(sim.Values(s)[0], "revision=x${1}"+flag)))
		}
	}
}

func TestAPinHoldsThoughTheSidecarHasNotSeenIt(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		b := w.sidecar("b")
		b.settle(ep("app", "A", ip1), ep("web", "A", ip1))
		w.pin("a-app", "N")
		w.pin("a-web", "N")
		b.sync(ep("app", "A", ip2))
		b.sync(ep("app", "A", ip2))
		w.holds("app A "+ip1, "a-app claim(b)", "web A "+ip1, "a-web claim(b)")
		require.Len(t, b.problems(), 2, "and no alarm of a twin")
		b.reports("pinned", "webhook unpin app.example.com")

		w.pin("a-app", "")
		b.sync(ep("app", "A", ip2))
		require.Contains(t, w.contents(w.zone), "app A "+ip2, "a pin in the way of a change is watched")

		b.settle(ep("app", "A", ip2), ep("web", "A", ip1))
		require.Len(t, b.problems(), 1, "a pin is reported even if the record is as wanted")
		w.Reset()
		b.sync(ep("app", "A", ip2), ep("web", "A", ip1))
		require.Equal(t, 1, w.Requests("", ""))
	})
}
