package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
)

// withoutAAAA starts a cluster whose two containers both skip that type.
func (w *world) withoutAAAA() *cluster {
	b := w.sidecar("b", "--exclude-record-types=AAAA")
	b.reconfigure(func(cfg *externaldns.Config) { cfg.ManagedDNSRecordTypes = []string{"A", "CNAME"} })
	return b
}

// calm settles, for longer than any gap goes unreported, and demands that there is no problem.
func (c *cluster) calm(wanted ...*endpoint.Endpoint) {
	c.w.t.Helper()
	c.settle(wanted...)
	c.settle(wanted...)
	require.Empty(c.w.t, c.problems())
}

func TestAnAliasWithoutItsSkippedHalf(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		b := w.withoutAAAA()
		b.calm(ep("app", "CNAME", elb), ep("v6", "AAAA", "no address", "aws/misspelt=1"))
		w.holds("app A alias "+elb, "cname-app claim(b)")
		b.calm(ep("app", "CNAME", elb2))
		w.holds("app A alias "+elb2, "cname-app claim(b)")
		b.calm()
		w.holds()
	})
}

func TestAStoredRecordOfASkippedTypeIsLeftAlone(t *testing.T) {
	for _, owner := range []string{"b", "a"} {
		t.Run(owner, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.put(alias("app", "AAAA", elb), claim("aaaa-app", owner))
				b := w.withoutAAAA()
				b.calm(ep("app", "CNAME", elb))
				b.calm(ep("app", "CNAME", elb2))
				require.Contains(t, w.contents(w.zone), "app A alias "+elb2)
				b.calm()
				w.holds("app AAAA alias "+elb, "aaaa-app claim("+owner+")")
			})
		})
	}
}

func TestATypeThatOnlyTheSidecarSkipsIsNotWritten(t *testing.T) {
	story(t, func(_ *testing.T, w *world) {
		stored := []string{"old AAAA 2001:db8::1", "aaaa-old claim(b)"}
		w.put(set("old", "AAAA", "2001:db8::1"), claim("aaaa-old", "b"))
		b := w.sidecar("b", "--exclude-record-types=AAAA")
		b.sync(ep("app", "CNAME", elb))
		w.holds(append(stored, "app A alias "+elb, "cname-app claim(b)")...)
		b.reports("policy", "give both the same")
	})
}
