package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
)

const anyTakeOver = "--take-over-annotation=all"

func TestTheTakeOverAnnotationCountsOnlyWhereItIsAllowed(t *testing.T) {
	taker := func(resource string) *endpoint.Endpoint {
		return ep("app", "A", ip2, "webhook/take-over-from=a", "resource="+resource)
	}
	for _, c := range []struct {
		flag, resource string
		taken          bool
	}{
		{"", "ingress/shop/app", false},
		{"all", "ingress/shop/app", true},
		{" Shop, edge", "ingress/shop/app", true},
		{"edge", "ingress/shop/edge", false},
		{"edge", "node/edge", false},
		{"edge", "", false},
		{"OFF", "ingress/off/app", false},
	} {
		t.Run(c.flag+" "+c.resource, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				w.put(set("app", "A", ip1), claim("a-app", "a"))
				b := w.sidecar("b")
				if c.flag != "" {
					b.restart("--take-over-annotation=" + c.flag)
				}
				b.keepSyncing(3, taker(c.resource))
				if c.taken {
					w.holds("app A 192.0.2.2", "a-app claim(b)")
					require.Empty(t, b.problems())
					return
				}
				b.reports("ignored", "--take-over-annotation does not allow it here")
				b.reports("foreign", "")
				require.Error(t, b.create(taker(c.resource)), "nor in an apply that was adjusted before a restart")
				w.holds("app A 192.0.2.1", "a-app claim(a)")

				b.restart("--take-over-from=a")
				b.keepSyncing(3, taker(c.resource))
				w.holds("app A 192.0.2.2", "a-app claim(b)")
			})
		})
	}
}
